"""What the gradient methods share: the input that they vary, and the output explained."""

from typing import NamedTuple

import torch
from torch import Tensor

from gnnxai.core.graphs.graph import Graph
from gnnxai.core.graphs.instances import Instances
from gnnxai.core.graphs.items import Items, NodeItems
from gnnxai.core.model.target import Target
from gnnxai.core.ops.segments import maximum
from gnnxai.core.scores import Doubt
from gnnxai.core.system.errors import require_choice
from gnnxai.explainers.shared.features import reads_features

EDGE_INPUTS = ("auto", "features", "weights")


def uses_edge_features(target: Target, instances: Instances, choice: str = "auto") -> bool:
    """Whether edges are varied through `edge_attr`. "auto": if the model reads float ones."""
    require_choice("edge_input", choice, EDGE_INPUTS)
    reads = False
    if choice != "weights":
        graph = instances.graph.take(instances.graph.edge_ptr.diff().argmax()[None])[0]
        features = graph.attribute("edge_attr")
        if features is not None and features.is_floating_point():
            with torch.enable_grad():
                replaced = {"edge_attr": features.clone().requires_grad_()}
                reads = target.by_layers(graph, None, "message", replaced).logits.requires_grad
    require_choice(
        "With this model and data, edge_input", choice, EDGE_INPUTS[:: 1 if reads else 2]
    )
    return reads


def explained_output(target: Target, logits: Tensor, classes: Tensor) -> Tensor:
    """log p(class), in double precision so that a confident prediction keeps its gradient."""
    return logits.sum(1) if target.regression else target.support(logits.double(), classes)


class Input(NamedTuple):
    """What a gradient is taken by: an attribute, or with None a weight per edge."""

    name: str | None
    meaning: str = "message"

    @staticmethod
    def of(
        target: Target, instances: Instances, level: str, choice: str, meaning: str = "message"
    ) -> "Input":
        if level != "edges":
            return Input("x")
        return Input(
            "edge_attr" if uses_edge_features(target, instances, choice) else None, meaning
        )

    def check(self, target: Target, instances: Instances, method: str) -> None:
        if self.name is None:
            target.require_masks(method, self.meaning)
        elif self.name == "x":
            reads_features(target, instances, method)

    def values(self, graph: Graph) -> Tensor:
        values = None if self.name is None else graph.attribute(self.name)
        return torch.ones(graph.num_edges, device=graph.device) if values is None else values

    def scaled(self, instances: Instances, factors: Tensor) -> Tensor:
        """The values, with those of each instance's candidates times its factor."""
        graph, values = instances.graph, self.values(instances.graph)
        if self.name == "x":
            scale = torch.where(instances.candidate_nodes, factors[graph.batch], 1)
        else:
            scale = instances.to_edges(factors[instances.unit_owner])
        return values * scale.view(-1, *[1] * (values.dim() - 1)).to(values.dtype)

    def logits(self, target: Target, graph: Graph, at: Tensor) -> Tensor:
        if self.name is None:
            return target.bind(graph, self.meaning)(at).logits
        return target.bind(graph)(replaced={self.name: at}).logits

    @torch.enable_grad()
    def gradient(self, target: Target, graph: Graph, classes: Tensor, at: Tensor) -> Tensor:
        """`[rows, width]`, at the values `at`."""
        at = at.clone().requires_grad_()
        output = explained_output(target, self.logits(target, graph, at), classes)
        (gradient,) = torch.autograd.grad(output.sum(), at)
        return gradient.flatten(1) if gradient.dim() > 1 else gradient[:, None]


def summed(items: Items, values: Tensor) -> Tensor:
    """`[rows, width]` of the input, summed within each item."""
    return items.summed(values) if isinstance(items, NodeItems) else items.to_units(values.sum(1))


def faint(
    target: Target, graph: Graph, items: Items, classes: Tensor, sizes: Tensor
) -> dict[Doubt, Tensor]:
    """Where gradients of these per-unit sizes are no more than the rounding of the logits."""
    logits = target.predict(graph).double()
    floor = 2e-7 * logits.nan_to_num(0, 0, 0).abs().amax(1).clamp(min=1)
    if not target.regression:  # log p moves by 1 − p times as much as the log-odds
        floor = floor * (-target.log_odds(logits, classes)).sigmoid()
    return {Doubt.FAINT: (maximum(sizes, items.unit_owner, len(items)) <= floor)[None]}


def settled(values: Tensor, instances: Items) -> Tensor:
    """`[units]` with each instance's values that differ only by rounding made equal.

    Symmetric edges and nodes then tie on every device, and the hash orders them.
    """
    if isinstance(instances, NodeItems) and instances.level != "nodes":
        return values
    order = values.argsort(stable=True)
    order = order[instances.unit_owner[order].argsort(stable=True)]
    rising, place = values[order], torch.arange(len(order), device=order.device)
    near = rising.diff(prepend=rising[:1]).abs() <= 1e-5 * rising.abs()
    near &= place > instances.unit_ptr[instances.unit_owner]
    first = place.masked_fill(near, 0).cummax(0).values
    return torch.empty_like(values).index_copy_(0, order, rising[first])
