"""The records of an experiment's cells, and numbers drawn from them."""

from collections import Counter
from contextlib import suppress
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

from gnnxai.core.explanation import Explanation
from gnnxai.core.metric import Quantity
from gnnxai.core.system.errors import DataError, require
from gnnxai.core.system.storage import load_bundle
from gnnxai.experiments.intervals import defined_mean
from gnnxai.experiments.spec import Cell, Key, Measure
from gnnxai.runner.record import (
    SCORES,
    VALUES,
    Record,
    instances_in,
    metrics_of,
    quantities,
    read_record,
)
from gnnxai.runner.status import Status

ACCURACY = "accuracy"  # the one measure that is of the target, and comes from no metric
FAILED = "not run: the job failed"


class Estimate(NamedTuple):
    mean: float
    seeds: float | None  # the standard deviation between seeds, pooled over targets
    targets: float | None  # the standard deviation between the targets' means
    per_target: dict[int, float]  # by `target_seed`, where the measure is defined
    undefined: int
    higher_is_better: bool

    @property
    def worst(self) -> float:
        return (min if self.higher_is_better else max)(self.per_target.values())


@dataclass(frozen=True)
class Outcome:
    """One cell: the records of the targets that finished, or none and the reason."""

    folders: list[Path]
    records: list[Record]
    note: str | None = None
    lost: int = 0  # targets whose job did not finish

    @staticmethod
    def read(cell: Cell, folders: list[Path]) -> "Outcome":
        if cell.skip:
            return Outcome([], [], f"not run: {cell.skip}")
        # A job that failed may have left the record of earlier data in its folder.
        states, found = {folder: Status.read(folder).state for folder in folders}, {}
        for folder in (folder for folder, state in states.items() if state == "done"):
            with suppress(DataError):
                found[folder] = read_record(folder)
        if found:
            return Outcome([*found], [*found.values()], cell.note, len(folders) - len(found))
        return Outcome(
            [], [], "not run: data absent" if {*states.values()} == {"absent"} else FAILED
        )

    @property
    def failed(self) -> bool:
        return self.note == FAILED or self.lost > 0

    @property
    def seeds(self) -> list[int]:
        """Of the targets."""
        return [record["config"]["target_seed"] for record in self.records]

    @cached_property
    def _quantities(self) -> dict[str, Quantity]:
        return quantities(self.records[0]) if self.records else {}

    def quantity(self, measure: Measure) -> Quantity:
        return self._quantities.get(measure.metric, Quantity())

    def count(self, flag: str) -> int:
        return sum(bool(record[flag]) for record in self.records)

    def flags(self, consistency: bool = False) -> list[str]:
        """What a reader has to know about this cell's numbers."""
        first, total = self.records[0], len(self.records)
        weak = sum(record["target"]["below_floor"] for record in self.records)
        sampled = first["instances"] < first["instances_available"]
        doubts = Counter(doubt for record in self.records for doubt in record.get("doubts", ()))
        found = [
            self.lost and f"only {total} of {total + self.lost} targets: the other jobs failed",
            sampled and f"{first['instances']} of {first['instances_available']} instances",
            self.note,
            first["approximation"],
            # Those on a user's file are about single rows, and stay in each run's log.
            *(() if first["dataset"].get("summary") else first["dataset"].get("warnings", ())),
            self.count("collapsed")
            and f"collapsed on {self.count('collapsed')} of {total} targets",
            *(
                f"{doubt[0].lower()}{doubt[1:]} on {n} of {total} targets"
                for doubt, n in doubts.items()
            ),
            consistency and self.count("deterministic") and "deterministic",
            weak and f"{weak} of {total} targets below the accuracy floor",
        ]
        return [flag for flag in found if isinstance(flag, str)]

    def per_seed(self, measure: Measure) -> list[np.ndarray]:
        """Per target, `[seeds]`, or `[seeds, points]` for a whole curve."""
        name = measure.metric
        if self.quantity(measure).across_targets:
            return self._across_targets(measure)
        if name == ACCURACY:
            targets = [record["target"] for record in self.records]
            on = measure.at
            return [
                np.array([t["accuracy_on"][on] if on else t["accuracy"]["test"]]) for t in targets
            ]
        summaries = [record["metrics"].get(name) for record in self.records]
        if not all(summaries):
            return []
        return [_point(np.array(s["per_seed"], dtype=float), s, measure) for s in summaries]

    def _across_targets(self, measure: Measure) -> list[np.ndarray]:
        if len(self.folders) < 2:
            return [np.array([np.nan])]
        metric = next(m for m in metrics_of(self.records[0]) if measure.metric in m.quantities())
        results = [Explanation.load(folder / SCORES) for folder in self.folders]
        return [values.numpy() for values in metric.across_targets(results, measure.at)]

    def sample(self, measure: Measure) -> tuple[dict[int, np.ndarray], object, float]:
        """Per target `[seeds, instances]`; which instances they are; and their share of all.

        The instances of a whole data set, and those that share one value, are one column.
        """
        first, name = self.records[0], measure.metric
        share, quantity = first["instances"] / first["instances_available"], self.quantity(measure)
        apart = name in first["metrics"] and quantity.per_instance
        if share == 1 or not apart:
            values = [runs[:, None] for runs in self.per_seed(measure)]
            return dict(zip(self.seeds, values, strict=False)), None, 1.0
        stored = (load_bundle(folder / VALUES)[1][name].double() for folder in self.folders)
        values = [_point(each.numpy(), first["metrics"][name], measure) for each in stored]
        which = instances_in(self.folders[0], first)
        return dict(zip(self.seeds, values, strict=True)), which, share

    def higher_is_better(self, measure: Measure) -> bool:
        summary = self.records[0]["metrics"].get(measure.metric, {})
        return summary.get("higher_is_better", not self.quantity(measure).between_seeds)

    def undefined(self, measure: Measure) -> tuple[int, int]:
        """How many of the measure's values do not exist, and how many there would be."""
        summaries = [record["metrics"].get(measure.metric, {}) for record in self.records]
        each = 1
        if self.quantity(measure).per_other_class:
            each = len(self.records[0]["dataset"]["classes"]) - 1
        runs = (
            len(s.get("per_seed", ())) * r["instances"]
            for s, r in zip(summaries, self.records, strict=True)
        )
        return sum(summary.get("undefined", 0) for summary in summaries), each * sum(runs)

    def estimate(self, measure: Measure) -> Estimate | None:
        """None where the cell was not run, or the measure is undefined for most instances."""
        missing, total = self.undefined(measure)
        if 2 * missing > total or not self.records:
            return None
        pairs = zip(self.seeds, self.per_seed(measure), strict=False)
        runs = {seed: kept for seed, values in pairs if len(kept := values[~np.isnan(values)])}
        if not runs:
            return None
        higher = self.higher_is_better(measure)
        if measure.worst:
            each = {seed: float((min if higher else max)(values)) for seed, values in runs.items()}
            return Estimate((min if higher else max)(each.values()), None, None, each, 0, higher)
        each = {seed: float(values.mean()) for seed, values in runs.items()}
        means, several = np.array([*each.values()]), all(len(v) > 1 for v in runs.values())
        return Estimate(
            float(means.mean()),
            float(np.mean([v.var(ddof=1) for v in runs.values()]) ** 0.5) if several else None,
            float(means.std(ddof=1)) if len(means) > 1 else None,
            each,
            missing,
            higher,
        )


def _point(values: np.ndarray, summary: dict[str, Any], measure: Measure) -> np.ndarray:
    """A curve's value at `at`, or with `at: mean` its mean height."""
    at = measure.at
    if at is None:
        return values
    known = "x" in summary and at in (*summary["x"], "mean")
    require(known, f"{measure.metric} has no point {at!r}.")
    return values.mean(-1) if at == "mean" else values[..., summary["x"].index(at)]


Results = dict[Key, Outcome]


def paired(
    first: Outcome, second: Outcome | float, measure: Measure, ratio: bool = False
) -> tuple[dict[int, np.ndarray], float]:
    """The differences on each target that both define, and the instances' share of all.

    They are `[seeds, instances]`. An axis that the two sides do not share is averaged first.
    """
    ours, which, share = first.sample(measure)
    if isinstance(second, Outcome):
        theirs, others, _ = second.sample(measure)
    else:
        theirs, others = dict.fromkeys(ours, np.full((1, 1), second / measure.scale)), which
    found = {}
    for seed in (seed for seed in ours if seed in theirs):
        a, b = ours[seed], theirs[seed]
        if which != others:
            a, b = (defined_mean(side, 1)[:, None] for side in (a, b))
        if len(a) != len(b):
            b, a = (defined_mean(b, 0)[None], a) if len(b) < len(a) else (b, defined_mean(a, 0))
        difference = np.log(a / b) if ratio else (a - b) * measure.scale
        if not np.isnan(difference).all():
            found[seed] = difference
    return found, share if which == others else 1.0


def uneven(results: Results, column: str) -> dict[str, int]:
    """Each row's number of instances if the column's rows differ in their instances; else empty."""
    ran = {row: o for (row, name), o in results.items() if name == column and o.records}
    differ = len({instances_in(o.folders[0], o.records[0]) for o in ran.values()}) > 1
    return {row: outcome.records[0]["instances"] for row, outcome in ran.items() if differ}
