"""The papers' size and entropy terms."""

from dataclasses import dataclass

import torch.nn.functional as F
from torch import Tensor

from gnnxai.core.graphs.instances import Instances
from gnnxai.core.ops.per_run import PerRun, require_factor, weighed
from gnnxai.core.system.errors import require_number
from gnnxai.sparsity.base import Sparsity


@dataclass(frozen=True, kw_only=True)
class Penalty(Sparsity):
    """The papers' penalties on each instance's mask.

    Args:
        size: The factor of the mask's sum over directed edges.
        entropy: The factor of its mean entropy.
    """

    size: float | PerRun = 0.005
    entropy: float = 1.0

    def __post_init__(self) -> None:
        require_factor("sparsity.size", self.size)
        require_number("sparsity.entropy", self.entropy)

    def mask(self, logits: Tensor, instances: Instances, step: int) -> tuple[Tensor, Tensor]:
        mask = logits.sigmoid()
        entropy = (F.softplus(logits) - mask * logits) @ instances.unit_share.to(logits.dtype)
        return mask, weighed(mask * instances.unit_size, self.size).add(entropy, alpha=self.entropy)

    def scores(self, logits: Tensor, instances: Instances) -> Tensor:
        return logits.double().sigmoid()
