"""Explainers that train one network of their own per seed."""

from collections.abc import Callable
from dataclasses import dataclass, field, replace
from typing import Self

import torch
from torch import Tensor, nn

from gnnxai.core.explainer import Explainer, Seeds, in_chunks
from gnnxai.core.graphs.instances import Instances
from gnnxai.core.model.target import Target
from gnnxai.core.ops.seeding import seeded
from gnnxai.core.scores import Scores
from gnnxai.core.system.progress import progress
from gnnxai.explainers.shared.features import fitted_rows


@dataclass(frozen=True, kw_only=True)
class Learned(Explainer):
    networks: dict[int, nn.Module] = field(default_factory=dict, repr=False, compare=False)

    @property
    def fitted(self) -> bool:
        return bool(self.networks)

    @property
    def fitted_seeds(self) -> Seeds:
        return tuple(self.networks)

    def trainer(
        self, target: Target, instances: Instances, classes: Tensor
    ) -> Callable[[], nn.Module]:
        """Do the work that seeds share, and return what trains one network under a seed."""
        raise NotImplementedError

    def score(
        self, network: nn.Module, target: Target, instances: Instances, classes: Tensor
    ) -> Tensor:
        raise NotImplementedError

    def fit(self, target: Target, instances: Instances, classes: Tensor, seeds: Seeds) -> Self:
        train = self.trainer(target, instances, classes)
        networks = {}
        for seed in progress(seeds, f"Fitting {type(self).__name__}"):
            with seeded(seed):
                networks[seed] = train().eval().requires_grad_(False)
        return replace(self, networks=networks)

    def explain(
        self, target: Target, instances: Instances, classes: Tensor, seeds: Seeds
    ) -> Scores:
        fitted_rows(type(self).__name__, self.fitted_seeds, seeds)

        @torch.no_grad()
        def score(part: Instances, wanted: Tensor) -> Scores:
            return Scores(
                torch.stack([self.score(self.networks[s], target, part, wanted) for s in seeds])
            )

        return in_chunks(score, instances, classes, limit=200_000)


def shuffled(count: int, device: torch.device) -> Tensor:
    return torch.randperm(count, device="cpu").to(device)


def descend(optimiser: torch.optim.Optimizer, loss: Tensor, clip: float | None = None) -> None:
    optimiser.zero_grad()
    loss.backward()
    if clip:
        nn.utils.clip_grad_norm_(optimiser.param_groups[0]["params"], clip, foreach=True)
    optimiser.step()
