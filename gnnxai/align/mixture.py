"""Alignment by membership in a Gaussian mixture around the anchors (Zhao et al. 2023)."""

from collections.abc import Callable
from dataclasses import dataclass

import torch
from torch import Tensor

from gnnxai.align.anchor import Anchor
from gnnxai.core.graphs.instances import Instances
from gnnxai.core.model.target import Output, Target
from gnnxai.core.ops.per_run import weighed


def _memberships(distances: Tensor) -> Tensor:
    """Each row's width is the distance to its nearest anchor. Nothing learns through a scale."""
    weights = (-(distances / distances.detach().amin(1, True)).square()).exp()
    return weights / (weights.detach().sum(1, True) + 1e-3)


@dataclass(frozen=True, kw_only=True)
class GaussianMixture(Anchor):
    """The mean over anchors of q·log(q/q̂), for the memberships q before masking and q̂ after.

    Args:
        weight: λ.
        scope: "readout" or "nodes", as for `Anchor`.
        normalize: Has no effect, since memberships have no scale.
        groups: About how many anchors to find.
    """

    def bind(
        self, target: Target, instances: Instances, classes: Tensor
    ) -> Callable[[Output], Tensor]:
        positions = self.positions(instances)
        with torch.no_grad():
            whole = target.bind(instances.graph, wants=self.scope)()
            original = [*map(_memberships, positions(whole))]

        def loss(output: Output) -> Tensor:
            runs = []
            for q, distances in zip(original, positions(output), strict=True):
                masked = _memberships(distances).unflatten(0, (-1, len(q)))
                runs.append((q.xlogy(q) - q * (masked + 1e-4).log()).mean(2).sum(1))
            return weighed(torch.stack(runs).sum(0), self.weight)

        return loss
