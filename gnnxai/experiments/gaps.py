"""Where we fall short of a paper, and the finding that speaks to each such place."""

from collections.abc import Sequence
from typing import NamedTuple

from gnnxai.experiments.intervals import HOLDS, OUTCOMES
from gnnxai.experiments.results import ACCURACY, Results
from gnnxai.experiments.spec import Experiment, Finding, Measure
from gnnxai.experiments.verdicts import Verdict

_ACCURACY = Measure(ACCURACY, miss=0.03)  # the last of a data set's statistics


class Gap(NamedTuple):
    experiment: str
    of: str  # "cell" or "gain"
    row: str
    column: str
    metric: str
    ours: float
    published: float
    claim: str = ""
    no_room: bool = False

    def is_in(self, finding: Finding) -> bool:
        picks = finding.rows, finding.columns, finding.measures
        named = zip((self.row, self.column, self.metric), picks, strict=True)
        same = self.experiment == finding.experiment and self.of in finding.of
        return same and all(names is None or name in names for name, names in named)


def gaps(experiment: Experiment, results: Results, judged: Sequence[Verdict]) -> list[Gap]:
    """Cells that are worse than published by more than `miss`, and published gains not found."""
    if experiment.kind == "gap":
        return []
    measures = {8: _ACCURACY} if experiment.kind == "statistics" else {}
    found = []
    for key, outcome in results.items():
        for number, measure in (measures or dict(enumerate(experiment.measures))).items():
            theirs, estimate = experiment.printed(key, number), outcome.estimate(measure)
            if measure.miss is not None and isinstance(theirs, int | float) and estimate:
                ours = estimate.mean * measure.scale
                if (theirs - ours if estimate.higher_is_better else ours - theirs) > measure.miss:
                    found.append(Gap(experiment.name, "cell", *key, measure.metric, ours, theirs))
    for v in judged:
        if v.verdict in OUTCOMES and v.verdict != HOLDS and (v.published or 0) > 0:
            about = str(v.row), v.column, str(v.metric), v.gain or 0.0, v.published or 0.0
            found.append(Gap(experiment.name, "gain", *about, v.claim, v.no_room))
    return found
