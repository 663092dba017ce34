"""An experiment's numbers for programs: a line per cell and measure, and one per target."""

import numpy as np

from gnnxai.experiments.intervals import fresh
from gnnxai.experiments.results import Results, uneven
from gnnxai.experiments.spec import Experiment

Lines = list[list[object]]
FRESH = 5
_CELLS = (
    "row column measure mean std_seeds std_targets published targets seeds instances undefined "
    "notes profile worst_target accuracy fresh_low fresh_high"
)
_TARGETS = "row column measure target_seed value accuracy weights profile"


def by_cell(experiment: Experiment, results: Results) -> Lines:
    """`fresh_low` to `fresh_high` holds the mean of five new targets, 95 times in 100."""
    lines: Lines = [[*_CELLS.split()]]
    differ = {column: bool(uneven(results, column)) for column in experiment.columns}
    for key, outcome in results.items():
        for number, measure in enumerate(experiment.measures):
            line: dict[str, object] = {"row": key[0], "column": key[1], "measure": measure.name}
            line |= {"published": experiment.printed(key, number), "profile": experiment.profile}
            line["notes"] = outcome.note
            if records := outcome.records:
                flags = outcome.flags(True) + ["rows differ in their instances"] * differ[key[1]]
                line |= {
                    "targets": len(records),
                    "seeds": len(records[0]["config"]["seeds"]),
                    "instances": records[0]["instances"],
                    "undefined": outcome.undefined(measure)[0],
                    "notes": "; ".join(flags),
                    "accuracy": float(np.mean([r["target"]["accuracy"]["test"] for r in records])),
                }
            if found := outcome.estimate(measure):
                values = {"mean": found.mean, "std_seeds": found.seeds}
                values |= {"std_targets": found.targets, "worst_target": found.worst}
                if found.targets is not None:
                    expected = fresh(np.array([*found.per_target.values()]), FRESH)
                    values["fresh_low"], values["fresh_high"] = expected.interval()
                line |= {name: v * measure.scale for name, v in values.items() if v is not None}
            lines.append([line.get(name) for name in _CELLS.split()])
    return lines


def by_target(experiment: Experiment, results: Results) -> Lines:
    lines: Lines = [[*_TARGETS.split()]]
    for key, outcome in results.items():
        targets = {r["config"]["target_seed"]: r["target"] for r in outcome.records}
        for measure in experiment.measures:
            found = outcome.estimate(measure)
            for seed, value in found.per_target.items() if found else ():
                about = targets[seed]["accuracy"]["test"], targets[seed].get("weights")
                lines.append(
                    [*key, measure.name, seed, value * measure.scale, *about, experiment.profile]
                )
    return lines
