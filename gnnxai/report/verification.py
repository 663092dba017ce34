"""A sample of the cells in a folder of results, and their comparison with new runs."""

import random
from collections.abc import Sequence
from dataclasses import replace
from itertools import groupby, zip_longest
from pathlib import Path
from typing import TYPE_CHECKING, NamedTuple

import numpy as np

from gnnxai.core.system.errors import DataError, require, require_count
from gnnxai.core.system.spreadsheet import from_csv
from gnnxai.experiments.intervals import ALPHA, fresh
from gnnxai.experiments.results import Outcome
from gnnxai.experiments.spec import Experiment, Key, Measure, Targets
from gnnxai.report.markup import Table

if TYPE_CHECKING:
    import pandas as pd

# On a measure's own scale. The same weights may differ by rounding. Other weights are allowed a
# point at least, since a cell at its ceiling has no spread to go by.
ROUNDING, POINT = 1e-3, 0.01


class Sampled(NamedTuple):
    experiment: Experiment  # with the targets to run
    key: Key
    stored: "pd.DataFrame"  # its lines of the experiment's `-targets.csv`


def _stored(experiment: Experiment, folder: Path) -> "pd.DataFrame":
    """The values per target, once they are known to give the table's means."""
    import pandas as pd

    path, names = folder / f"{experiment.name}-targets.csv", ["row", "column", "measure"]
    texts = dict.fromkeys([*names, "weights"], from_csv)
    try:
        frame = pd.read_csv(path, converters=texts)
        if experiment.kind in ("table", "leaderboard"):
            table = pd.read_csv(folder / f"{experiment.name}.csv", converters=texts)
            both = table.join(frame.groupby(names)["value"].mean(), names, how="inner")
            both = both[~both["measure"].isin([m.name for m in experiment.measures if m.worst])]
            wrong = both[~np.isclose(both["mean"], both["value"], 1e-4, 1e-5)]
            require(wrong.empty, f"they do not give the mean of {wrong[names].values.tolist()}")
        return frame
    except (OSError, ValueError, KeyError) as error:
        raise DataError(f"Cannot verify the values in {path}: {error}.") from error


def _alone(measure: Measure) -> bool:
    """Whether a run on one target can repeat it."""
    return not (measure.worst or measure.metric == "time")


def sample(experiments: Sequence[Experiment], folder: Path, count: int, seed: int) -> list[Sampled]:
    """`count` cells, each on one of its own targets unless the command has chosen others.

    Experiments take turns, so that a large one does not crowd out the rest.
    """
    require_count("cells", count)
    require_count("sample", seed, 0)
    cells, draw = [], random.Random(seed)
    for experiment in experiments:
        if (folder / f"{experiment.name}-targets.csv").exists():
            frame, known = _stored(experiment, folder), experiment.cells()
            frame = frame[frame["measure"].isin([m.name for m in experiment.measures if _alone(m)])]
            for key, lines in frame.groupby(["row", "column"], sort=False):
                if key in known and not known[key].slow and lines["target_seed"].nunique() > 1:
                    own = Targets(1, draw.choice(lines["target_seed"].tolist()))
                    chosen = experiment.chosen or own
                    cells.append(Sampled(replace(experiment, chosen=chosen), key, lines))
    require(cells, f"{folder} holds no values per target. Run an experiment first, such as table2.")
    groups = [[*own] for _, own in groupby(cells, lambda cell: cell.experiment.name)]
    turns = zip_longest(*(draw.sample(own, len(own)) for own in draw.sample(groups, len(groups))))
    return [cell for turn in turns for cell in turn if cell][:count]


def compared(cells: Sequence[tuple[Sampled, Outcome, bool]]) -> tuple[Table, list[str]]:
    """A line for each measure of each cell, and those that do not agree.

    A target with the stored weights must give the stored value. But a cell that is flagged as
    learning amplifies rounding, so it may move by a point, or by the spread between its seeds.
    Other targets must have a mean inside the cell's interval for so many new ones, whose level
    is corrected for the number of lines.
    """
    checks = [
        (cell, outcome, learns, measure, lines)
        for cell, outcome, learns in cells
        for measure in cell.experiment.measures
        if len(lines := cell.stored[cell.stored["measure"] == measure.name]) > 1
        and not outcome.quantity(measure).across_targets
    ]
    rows = []
    for cell, outcome, learns, measure, lines in checks:
        estimate, form = outcome.estimate(measure), measure.format
        now = np.nan if estimate is None else estimate.mean * measure.scale
        same = lines[lines["weights"].isin([r["target"]["weights"] for r in outcome.records])]
        if len(same) == len(outcome.records):
            then, half, basis = same["value"].mean(), ROUNDING * measure.scale, "the same weights"
            if learns and estimate:
                half = max(POINT, estimate.seeds or 0) * measure.scale
        else:
            expected = fresh(lines["value"].to_numpy(), len(outcome.records))
            then, high = expected.mean, expected.interval(ALPHA / len(checks))[1]
            half = max(high - then, POINT * measure.scale)
            basis = f"{len(outcome.records)} other target(s)"
        place = [cell.experiment.name, *cell.key, measure.name]
        numbers = [f"{then:{form}} ± {half:{form}}", f"{now:{form}}"]
        rows.append([*place, basis, *numbers, "agrees" if abs(now - then) <= half else "DIFFERS"])
    header = ["experiment", "row", "column", "measure", "on", "stored", "now", ""]
    return Table(header, rows), [", ".join(row) for row in rows if row[-1] != "agrees"]
