"""Explaining and scoring through the cache."""

from contextlib import suppress
from dataclasses import dataclass
from typing import Any

import torch
from torch import Tensor

from gnnxai.core.explainer import Explainer, storable
from gnnxai.core.explanation import Explanation
from gnnxai.core.graphs.instances import Instances
from gnnxai.core.metric import Metric, measured
from gnnxai.core.model.target import Target
from gnnxai.core.running import check_method, run
from gnnxai.core.saving import packed
from gnnxai.core.scores import Scores
from gnnxai.core.system.errors import UnsupportedError
from gnnxai.core.system.storage import Bundle, cached, entry, load_bundle
from gnnxai.datasets.base import Dataset
from gnnxai.runner.config import Job
from gnnxai.runner.data import instances_of, truth_of, usual_instances
from gnnxai.runner.keys import key_of

_FIT = "#"  # what the names of a fitted explainer's tensors start with


@dataclass(frozen=True)
class Bench:
    """A target with its instances: what the explainer and the baselines share."""

    target: Target
    key: str  # of the trained target and its data
    instances: Instances
    truth: Tensor | None
    explained: int | None = None  # the class; None is each instance's predicted one
    fit_on: Instances | None = None

    @staticmethod
    def of(dataset: Dataset, target: Target, key: str, ids: list[int], job: Job) -> "Bench":
        checked, instances = instances_of(dataset, target, ids, job)
        fit_on, truth = None, truth_of(dataset, instances, job.level)
        if isinstance(job.instances, list):
            other, fit_on = instances_of(dataset, target, usual_instances(dataset), job)
            checked = checked.having(checked.traits.joined(other.traits))
        return Bench(checked, key, instances, truth, job.class_among(dataset.classes), fit_on)

    def _classes(self, instances: Instances | None) -> Tensor | None:
        if instances is None or self.explained is None:
            return None
        return torch.full_like(instances.ids, self.explained)

    def explain(self, job: Job, fitted: Explainer | None = None) -> tuple[Explanation, str]:
        """The result, and its key. `fitted` is the job's explainer, from an earlier run."""
        explainer, seeds, device = job.build_explainer(), tuple(job.seeds), self.target.device
        check_method(self.target, self.instances, explainer)

        def compute() -> Bundle:
            given = self._classes(self.instances), self.fit_on, self._classes(self.fit_on)
            result = run(
                self.target, self.instances, fitted or explainer, seeds, *given, quiet=True
            )
            meta: dict[str, Any] = {"warnings": list(result.warnings), "seconds": result.seconds}
            meta |= {"backend": result.backend, "level": result.level, "signed": result.signed}
            tensors = {**result.raw.tensors(), "classes": result.classes}
            if not explainer.fitted:
                with suppress(UnsupportedError):  # a user's class that only pickle could store
                    meta["fit"], weights = packed(result.explainer, storable)
                    tensors |= {_FIT + name: tensor for name, tensor in weights.items()}
            return meta, tensors

        key = key_of(
            __name__,
            target=self.key,
            method=job.method,
            ids=self.instances.ids.tolist(),
            options=[seeds, job.directed is True, device.type, self.explained],
            fit=[self.fit_on and self.fit_on.ids, fitted and packed(fitted, storable)],
        )
        meta, stored = cached("scores", key, compute)
        tensors = {name: tensor.to(device) for name, tensor in stored.items() if name[0] != _FIT}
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
            signed=meta["signed"],
        ), key

    @staticmethod
    def fit_of(key: str) -> Bundle | None:
        """The fitted explainer behind the scores of this key, as `Explainer.save` writes it."""
        meta, stored = load_bundle(entry("scores", key))
        weights = {name[1:]: tensor for name, tensor in stored.items() if name[0] == _FIT}
        return (meta["fit"], weights) if "fit" in meta else None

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
