"""What an explainer returns."""

from dataclasses import dataclass, fields

import torch
from torch import Tensor

GROUPS = ("strong", "redundant", "irrelevant", "unscreened")


@dataclass(frozen=True)
class Scores:
    """What an explainer returns. The first axis is the seed; one row stands for every seed."""

    units: Tensor  # [seeds, units]; higher is more important
    effects: Tensor | None = None  # [seeds, units]
    groups: Tensor | None = None  # [seeds, units], positions in GROUPS
    nodes: Tensor | None = None  # [seeds, nodes]
    features: Tensor | None = None  # [seeds, instances, features]
    feature_effects: Tensor | None = None  # [seeds, instances, features]
    node_effects: Tensor | None = None  # [seeds, nodes]

    def tensors(self) -> dict[str, Tensor]:
        found = {field.name: getattr(self, field.name) for field in fields(self)}
        return {name: tensor for name, tensor in found.items() if tensor is not None}

    @staticmethod
    def join(parts: list["Scores"], dim: int = 1) -> "Scores":
        """Join chunks of instances, or with `dim=0` runs of seeds."""
        columns = [part.tensors() for part in parts]
        return Scores(**{name: torch.cat([c[name] for c in columns], dim) for name in columns[0]})
