"""What an explainer returns."""

from dataclasses import dataclass, field, fields
from enum import Enum

import torch
from torch import Tensor

from gnnxai.core.graphs.instances import Instances
from gnnxai.core.ops.segments import spans

GROUPS = ("strong", "redundant", "irrelevant", "unscreened")


class Doubt(Enum):
    """A reason why an instance's ranking may be noise: the finding, and what follows from it."""

    COLLAPSED = (
        "The mask collapsed to all zeros or all ones",
        "so its ranking is unreliable. Change the size penalty, or use the budget",
    )
    FLAT = "The scores are all equal", "up to rounding, so they rank nothing"
    FAINT = "The gradients are at rounding level", "so the scores are noise"
    UNMOVED = (
        "The ranking is still that of the random start",
        "so it says nothing of the model. Lower the size penalty, or use more epochs or the budget",
    )
    UNREACHED = "No gradient arrived from the model", "so the mask learned nothing of it"
    INCOMPLETE = (
        "The attributions do not add up to the change in the output",
        "so the path has a jump or is too steep for its steps. Raise steps, or use screening",
    )
    UNDEFINED = (
        "The model's output is NaN or infinite for some subgraphs",
        "which were taken last and have no effect",
    )
    SATURATED = (
        "The output is saturated",
        'so rounding hides what edges do. Let the model return logits, with output="logits"',
    )
    INDIFFERENT = (
        "Deleting edges leaves the model's output unchanged",
        "so the edge scores may mean nothing",
    )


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
    # Where only the method can tell, as [seeds, instances]. They become the result's warnings.
    doubts: dict[Doubt, Tensor] = field(default_factory=dict)

    @property
    def ranks_edges(self) -> bool:
        return self.feature_effects is None

    def tensors(self) -> dict[str, Tensor]:
        found = {field.name: getattr(self, field.name) for field in fields(self)}
        return {name: tensor for name, tensor in found.items() if isinstance(tensor, Tensor)}

    def select(self, instances: Instances, index: Tensor) -> "Scores":
        """The scores of `instances.select(index)`."""
        units, nodes = instances.units_of(index), spans(instances.node_ptr, index)[0]
        columns = dict.fromkeys(("units", "effects", "groups"), units)
        columns |= dict.fromkeys(("nodes", "node_effects"), nodes)
        columns |= dict.fromkeys(("features", "feature_effects"), index)
        cut = {name: values[:, columns[name]] for name, values in self.tensors().items()}
        return Scores(**cut, doubts={doubt: hit[:, index] for doubt, hit in self.doubts.items()})

    @staticmethod
    def join(parts: list["Scores"], dim: int = 1) -> "Scores":
        """Join chunks of instances, or with `dim=0` runs of seeds."""
        columns = [part.tensors() for part in parts]
        return Scores(
            **{name: torch.cat([c[name] for c in columns], dim) for name in columns[0]},
            doubts={k: torch.cat([part.doubts[k] for part in parts], dim) for k in parts[0].doubts},
        )
