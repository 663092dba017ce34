"""What an explainer returns."""

from dataclasses import dataclass, field, fields, replace
from enum import Enum
from typing import Any

import torch
from torch import Tensor

from gnnxai.core.graphs.instances import Instances
from gnnxai.core.graphs.items import LEVELS, Items, NodeItems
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
    UNCHANGED = (
        "No counterfactual was found",
        "so there is no subgraph, and the scores are only the effects of single edges",
    )
    INDIFFERENT = (
        "Deleting edges leaves the model's output unchanged",
        "so the edge scores may mean nothing",
    )


@dataclass(frozen=True)
class Scores:
    """What an explainer returns. The first axis is the seed; one row stands for every seed.

    Args:
        units: `[seeds, units]`; higher is more important.
        effects: `[seeds, units]`, each unit's causal effect.
        groups: `[seeds, units]`, as places in ("strong", "redundant", "irrelevant", "unscreened").
        nodes: `[seeds, nodes]`, over all nodes of `instances.graph`.
        features: `[seeds, instances, features]`.
        feature_effects: In the shape of `features`.
        node_effects: In the shape of `nodes`.
        doubts: Per reason that only the method can tell, `[seeds, instances]`. Each is a warning.
        attributes: `[seeds, nodes, columns of x]`.
        attribute_effects: In the shape of `attributes`.
        level: What the method ranks, and metrics judge: "edges", "nodes", "features" or
            "attributes".
        errors: The standard errors of `units`, where those are sampled.
        node_errors: In the shape of `nodes`.
        sizes: `[seeds, instances]`, how many of the level's best items are the answer; 0 for none.
        minimal: `[seeds, instances]`, whether no smaller answer exists.
        grouped: `[seeds, instances]`, present if the scores are shares of named groups.
    """

    units: Tensor
    effects: Tensor | None = None
    groups: Tensor | None = None
    nodes: Tensor | None = None
    features: Tensor | None = None
    feature_effects: Tensor | None = None
    node_effects: Tensor | None = None
    doubts: dict[Doubt, Tensor] = field(default_factory=dict)
    attributes: Tensor | None = None
    attribute_effects: Tensor | None = None
    level: str = "edges"
    errors: Tensor | None = None
    node_errors: Tensor | None = None
    sizes: Tensor | None = None
    minimal: Tensor | None = None
    grouped: Tensor | None = None

    @staticmethod
    def of(
        items: Items, values: Tensor, effects: Tensor | None = None, errors: Tensor | None = None
    ) -> "Scores":
        """From `[seeds, items]`. Nodes and features sum attributes, and edges average ends."""
        if isinstance(items, Instances):
            return Scores(values, effects, errors=errors)
        part, level = items.instances, items.level
        found: dict[str, Any] = {level: _laid_out(items, values, 0), "level": level}
        if effects is not None:
            found[f"{level[:-1]}_effects"] = _laid_out(items, effects, torch.nan)
        if errors is not None:
            found["node_errors"] = _laid_out(items, errors, 0)
        if level == "features":
            return Scores(values.new_zeros(len(values), part.num_units), **found)
        if level == "attributes":
            features = NodeItems(part, "features")
            found["features"] = _laid_out(features, features.summed(found[level]), 0)
            found["nodes"] = found[level].sum(2)
        return Scores(found["nodes"][:, part.unit_ends].mean(1), **found)

    def per_item(self, items: Items, effects: bool = False) -> Tensor | None:
        """The scores at the level of `items`, or their effects, as `[seeds, items]`."""
        if isinstance(items, Instances):
            return self.effects if effects else self.units
        values = getattr(self, f"{items.level[:-1]}_effects" if effects else items.level)
        if values is None or items.level == "features":
            return None if values is None else values.flatten(1)
        return values.flatten(1)[:, items.free.flatten()]

    def ranked(self, items: Items) -> Tensor:
        """`per_item`, for a level that has scores."""
        values = self.per_item(items)
        assert values is not None
        return values

    @property
    def levels(self) -> list[str]:
        """Those that have scores."""
        edges = self.feature_effects is None and self.level != "features"
        edges |= self.nodes is not None
        return ["edges"] * edges + [name for name in LEVELS[1:] if getattr(self, name) is not None]

    def tensors(self) -> dict[str, Tensor]:
        found = {field.name: getattr(self, field.name) for field in fields(self)}
        return {name: tensor for name, tensor in found.items() if isinstance(tensor, Tensor)}

    def select(self, instances: Instances, index: Tensor) -> "Scores":
        """The scores of `instances.select(index)`."""
        units, nodes = instances.units_of(index), spans(instances.node_ptr, index)[0]
        columns = dict.fromkeys(("units", "effects", "groups", "errors"), units)
        columns |= dict.fromkeys(
            ("nodes", "node_effects", "node_errors", "attributes", "attribute_effects"), nodes
        )
        columns |= dict.fromkeys(
            ("features", "feature_effects", "sizes", "minimal", "grouped"), index
        )
        cut: dict[str, Any] = {k: values[:, columns[k]] for k, values in self.tensors().items()}
        return replace(self, **cut, doubts={k: hit[:, index] for k, hit in self.doubts.items()})

    @staticmethod
    def join(parts: list["Scores"], dim: int = 1) -> "Scores":
        """Join chunks of instances, or with `dim=0` runs of seeds."""
        first, columns = parts[0], [part.tensors() for part in parts]
        joined: dict[str, Any] = {k: torch.cat([c[k] for c in columns], dim) for k in columns[0]}
        doubts = {k: torch.cat([part.doubts[k] for part in parts], dim) for k in first.doubts}
        return replace(first, **joined, doubts=doubts)


def _laid_out(items: NodeItems, values: Tensor, context: float) -> Tensor:
    if items.level == "features":
        return values.view(len(values), len(items), items.count)
    table = items.spread(values, context)
    return table[..., 0] if items.level == "nodes" else table
