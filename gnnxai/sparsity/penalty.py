"""The papers' size and entropy terms."""

from dataclasses import dataclass

import torch.nn.functional as F
from torch import Tensor

from gnnxai.core.graphs.instances import Instances
from gnnxai.core.ops.segments import total
from gnnxai.core.system.errors import require_number
from gnnxai.sparsity.base import Sparsity


@dataclass(frozen=True, kw_only=True)
class Penalty(Sparsity):
    """The papers' penalties on each instance's mask.

    Args:
        size: The factor of the mask's sum over directed edges.
        entropy: The factor of its mean entropy.
    """

    size: float = 0.005
    entropy: float = 1.0

    def __post_init__(self) -> None:
        require_number("sparsity.size", self.size)
        require_number("sparsity.entropy", self.entropy)

    def mask(self, logits: Tensor, instances: Instances, step: int) -> tuple[Tensor, Tensor]:
        def weights() -> tuple[Tensor, Tensor]:
            edges, owner = instances.unit_size, instances.unit_owner
            share = edges / total(edges, owner, len(instances))[owner]
            return (self.size * edges).to(logits), (self.entropy * share).to(logits)

        size, share = instances.graph.constant(self, weights)
        mask = logits.sigmoid()
        entropy = F.softplus(logits) - mask * logits
        return mask, mask @ size + entropy @ share

    def scores(self, logits: Tensor, instances: Instances) -> Tensor:
        return logits.double().sigmoid()
