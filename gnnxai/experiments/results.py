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
    per_target: np.ndarray
    undefined: int


@dataclass(frozen=True)
class Outcome:
    """One cell. It has a record for every target, or none and the reason."""

    folders: list[Path]
    records: list[Record]
    note: str | None = None

    @staticmethod
    def read(cell: Cell, folders: list[Path]) -> "Outcome":
        if cell.skip:
            return Outcome([], [], f"not run: {cell.skip}")
        # A job that failed may have left the record of earlier data in its folder.
        states = {Status.read(folder).state for folder in folders}
        with suppress(DataError):
            if states == {"done"}:
                return Outcome(folders, [read_record(folder) for folder in folders], cell.note)
        absent = states - {"done"} == {"absent"}
        return Outcome([], [], "not run: data absent" if absent else FAILED)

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
            sampled and f"{first['instances']} of {first['instances_available']} instances",
            self.note,
            first["approximation"],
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
        summaries = [
            record["metrics"][name] for record in self.records if name in record["metrics"]
        ]
        return [_point(np.array(s["per_seed"], dtype=float), s, measure) for s in summaries]

    def _across_targets(self, measure: Measure) -> list[np.ndarray]:
        if len(self.folders) < 2:
            return [np.array([np.nan])]
        metric = next(m for m in metrics_of(self.records[0]) if measure.metric in m.quantities())
        results = [Explanation.load(folder / SCORES) for folder in self.folders]
        return [values.numpy() for values in metric.across_targets(results, measure.at)]

    def per_instance(self, measure: Measure) -> dict[int, float]:
        """On the first target, each instance's mean over seeds."""
        tensors = load_bundle(self.folders[0] / VALUES)[1]
        if measure.metric not in tensors or not self.quantity(measure).per_instance:
            return {}
        summary = self.records[0]["metrics"][measure.metric]
        values = _point(tensors[measure.metric].double().nanmean(0).numpy(), summary, measure)
        return dict(zip(tensors["instances"].tolist(), values.tolist(), strict=True))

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
        if 2 * missing > total:
            return None
        runs = (
            [values[~np.isnan(values)] for values in self.per_seed(measure)] if self.records else []
        )
        if not runs or not all(len(values) for values in runs):
            return None
        means = np.array([values.mean() for values in runs])
        if measure.worst:
            return Estimate(float(np.concatenate(runs).min()), None, None, means, 0)
        several = all(len(values) > 1 for values in runs)
        return Estimate(
            float(means.mean()),
            float(np.sqrt(np.mean([values.var(ddof=1) for values in runs]))) if several else None,
            float(means.std(ddof=1)) if len(means) > 1 else None,
            means,
            missing,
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


def uneven(results: Results, column: str) -> dict[str, int]:
    """Each row's number of instances if the column's rows differ in their instances; else empty."""
    ran = {row: o for (row, name), o in results.items() if name == column and o.records}
    differ = len({instances_in(o.folders[0], o.records[0]) for o in ran.values()}) > 1
    return {row: outcome.records[0]["instances"] for row, outcome in ran.items() if differ}
