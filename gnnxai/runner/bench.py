"""Explaining and scoring through the cache."""

from dataclasses import dataclass
from typing import Any

from torch import Tensor

from gnnxai.core.explanation import Explanation
from gnnxai.core.graphs.instances import Instances
from gnnxai.core.metric import Metric, measured
from gnnxai.core.model.target import Target
from gnnxai.core.running import check_method, run
from gnnxai.core.scores import Scores
from gnnxai.core.system.storage import Bundle, cached
from gnnxai.datasets.base import Dataset
from gnnxai.runner.config import Job
from gnnxai.runner.data import instances_of, truth_of
from gnnxai.runner.keys import key_of


@dataclass(frozen=True)
class Bench:
    """A target with its instances: what the explainer and the baselines share."""

    target: Target
    key: str  # of the trained target and its data
    instances: Instances
    truth: Tensor | None

    @staticmethod
    def of(dataset: Dataset, target: Target, key: str, ids: list[int], job: Job) -> "Bench":
        target, instances = instances_of(dataset, target, ids, job)
        return Bench(target, key, instances, truth_of(dataset, instances, job.level))

    def explain(self, job: Job) -> tuple[Explanation, str]:
        """The result, and its key."""
        explainer, seeds, device = job.build_explainer(), tuple(job.seeds), self.target.device
        check_method(self.target, self.instances, explainer)

        def compute() -> Bundle:
            result = run(self.target, self.instances, explainer, seeds, quiet=True)
            meta: dict[str, Any] = {"warnings": list(result.warnings), "seconds": result.seconds}
            meta |= {"backend": result.backend, "level": result.level}
            return meta, {**result.raw.tensors(), "classes": result.classes}

        key = key_of(
            __name__,
            target=self.key,
            method=job.method,
            ids=self.instances.ids.tolist(),
            options=[seeds, job.directed is True, device.type],
        )
        meta, stored = cached("scores", key, compute)
        tensors = {name: tensor.to(device) for name, tensor in stored.items()}
        classes = tensors.pop("classes")
        return Explanation(
            self.instances,
            Scores(**tensors, doubts={}, level=meta["level"]),
            classes,
            seeds,
            type(explainer).__name__,
            explainer,
            tuple(meta["warnings"]),
            explainer.approximation,
            meta["seconds"],
            model=self.target.fingerprint,
            backend=meta["backend"],
            keywords=self.target.signature.keywords,
        ), key

    def score(self, job: Job, result: Explanation, scores_key: str) -> Bundle:
        """Every metric's summaries and per-instance values."""
        summaries: dict[str, Any] = {}
        values: dict[str, Tensor] = {}
        for name, metric in job.build_metrics().items():

            def compute(metric: Metric = metric) -> Bundle:
                found = measured(metric, self.target, result, self.truth).items()
                return {k: v.summary() for k, v in found}, {k: v.values for k, v in found}

            key = key_of(scores=scores_key, metric=job.metric[name], truth=self.truth)
            summary, tensors = cached("metrics", key, compute)
            summaries |= summary
            values |= tensors
        return summaries, values
