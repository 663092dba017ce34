"""Explainers that train one network of their own per seed."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import ClassVar, Self

import torch
from torch import Tensor, nn

from gnnxai.core.explainer import Explainer, Seeds, in_chunks
from gnnxai.core.fit import Fit
from gnnxai.core.graphs.instances import Instances
from gnnxai.core.model.target import Target
from gnnxai.core.ops.seeding import built, private_stream, stream
from gnnxai.core.scores import Scores
from gnnxai.core.system.progress import progress


@dataclass(frozen=True, kw_only=True)
class Learned(Explainer):
    fits_classes: ClassVar[bool | None] = True

    @property
    def fitted(self) -> bool:
        return self.fit_record is not None

    def trainer(
        self, target: Target, instances: Instances, classes: Tensor
    ) -> Callable[[], nn.Module]:
        """Do the work that seeds share, and return what trains one network under a seed."""
        raise NotImplementedError

    def blank(self, weights: dict[str, Tensor]) -> nn.Module:
        """An untrained network of the shape that these weights have."""
        raise NotImplementedError

    def score(
        self, network: nn.Module, target: Target, instances: Instances, classes: Tensor
    ) -> Tensor:
        raise NotImplementedError

    def fit(self, target: Target, instances: Instances, classes: Tensor, seeds: Seeds) -> Self:
        train = self.trainer(target, instances, classes)
        weights: dict[str, Tensor] = {}
        for seed in progress(seeds, f"Fitting {type(self).__name__}"):
            with private_stream(seed):
                weights |= train().state_dict(prefix=f"{seed}/")
        return self.with_fit(Fit(seeds, weights))

    def _network(self, seed: int, device: torch.device) -> nn.Module:
        assert self.fit_record is not None
        stored, prefix = self.fit_record.weights.items(), f"{seed}/"
        weights = {k.removeprefix(prefix): w for k, w in stored if k.startswith(prefix)}
        with private_stream(seed):
            network = built(lambda: self.blank(weights), device)
        network.load_state_dict(weights)
        return network.eval().requires_grad_(False)

    def explain(
        self, target: Target, instances: Instances, classes: Tensor, seeds: Seeds
    ) -> Scores:
        networks = [self._network(seed, instances.device) for seed in seeds]

        @torch.no_grad()
        def score(part: Instances, wanted: Tensor) -> Scores:
            return Scores(
                torch.stack([self.score(network, target, part, wanted) for network in networks])
            )

        return in_chunks(score, instances, classes, limit=200_000)


def shuffled(count: int, device: torch.device) -> Tensor:
    return torch.randperm(count, **stream()).to(device)


def descend(optimiser: torch.optim.Optimizer, loss: Tensor, clip: float | None = None) -> None:
    optimiser.zero_grad()
    loss.backward()
    if clip:
        nn.utils.clip_grad_norm_(optimiser.param_groups[0]["params"], clip, foreach=True)
    optimiser.step()
