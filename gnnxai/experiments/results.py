"""The records of an experiment's cells, and numbers drawn from them."""

from dataclasses import dataclass
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
import torch

from gnnxai.core.explanation import Explanation
from gnnxai.core.system.errors import DataError
from gnnxai.core.system.storage import load_bundle
from gnnxai.experiments.spec import Cell, Key
from gnnxai.metrics.shd import directed_ranks, distances
from gnnxai.runner.record import SCORES, VALUES, Record, read_record
from gnnxai.runner.status import Status

Measure = dict[str, Any]  # metric, label, and optionally at, scale, format, mean_only, worst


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
        try:
            return Outcome(folders, [read_record(folder) for folder in folders], cell.note)
        except DataError:
            absent = any(Status.read(folder).state == "absent" for folder in folders)
            return Outcome([], [], "not run: data absent" if absent else "not run: the job failed")

    def count(self, flag: str) -> int:
        return sum(bool(record[flag]) for record in self.records)

    def flags(self, consistency: bool = False) -> list[str]:
        """What a reader has to know about this cell's numbers."""
        first, total = self.records[0], len(self.records)
        weak = sum(record["target"]["below_floor"] for record in self.records)
        sampled = first["instances"] < first["instances_available"]
        found = [
            sampled and f"{first['instances']} of {first['instances_available']} instances",
            self.note,
            first["approximation"],
            self.count("collapsed")
            and f"collapsed on {self.count('collapsed')} of {total} targets",
            consistency and self.count("deterministic") and "deterministic",
            weak and f"{weak} of {total} targets below the accuracy floor",
        ]
        return [flag for flag in found if isinstance(flag, str)]

    def per_seed(self, measure: Measure) -> list[np.ndarray]:
        """Per target, `[seeds]`, or `[seeds, points]` for a whole curve."""
        name = measure["metric"]
        if name == "shd_across_targets":
            return self._across_targets(measure["at"])
        if name == "accuracy":
            targets = [record["target"] for record in self.records]
            on = measure.get("at")
            return [
                np.array([t["accuracy_on"][on] if on else t["accuracy"]["test"]]) for t in targets
            ]
        summaries = [
            record["metrics"][name] for record in self.records if name in record["metrics"]
        ]
        return [_point(np.array(s["per_seed"], dtype=float), s, measure) for s in summaries]

    def _across_targets(self, top: int) -> list[np.ndarray]:
        """SHD between each seed on one target and the next seed on the next target."""
        ranked = [directed_ranks(Explanation.load(folder / SCORES)) for folder in self.folders]
        if len(ranked) < 2:
            return [np.array([np.nan])]
        count, owner, found = self.records[0]["instances"], ranked[0][1], []
        for (first, _), (second, _) in zip(ranked, [*ranked[1:], ranked[0]], strict=True):
            pairs = zip(first, second.roll(1, 0), strict=True)
            found.append(
                torch.stack(
                    [distances(a, b, owner, count, top)[:, -1].mean() for a, b in pairs]
                ).numpy()
            )
        return found

    def per_instance(self, measure: Measure) -> dict[int, float]:
        """On the first target, each instance's mean over seeds."""
        tensors = load_bundle(self.folders[0] / VALUES)[1]
        if measure["metric"] not in tensors or measure["metric"] == "time":  # one time for all
            return {}
        summary = self.records[0]["metrics"][measure["metric"]]
        values = _point(tensors[measure["metric"]].double().nanmean(0).numpy(), summary, measure)
        return dict(zip(tensors["instances"].tolist(), values.tolist(), strict=True))

    def undefined(self, measure: Measure) -> tuple[int, int]:
        """How many of the measure's values do not exist, and how many there would be."""
        summaries = [record["metrics"].get(measure["metric"], {}) for record in self.records]
        # Contrastivity has one value for each other class.
        each = 1
        if self.records and measure["metric"] == "contrastivity":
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
        if measure.get("worst"):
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
    at = measure.get("at")
    if at is None:
        return values
    return values.mean(-1) if at == "mean" else values[..., summary["x"].index(at)]


Results = dict[Key, Outcome]
