"""What the gradient methods share: the input that stands for an edge, and the output explained."""

import torch
from torch import Tensor

from gnnxai.core.graphs.graph import Graph
from gnnxai.core.graphs.instances import Instances
from gnnxai.core.model.target import Target
from gnnxai.core.ops.segments import maximum
from gnnxai.core.scores import Doubt
from gnnxai.core.system.errors import require_choice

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


def logits_at(target: Target, graph: Graph, at: Tensor, features: bool, meaning: str) -> Tensor:
    """The output with these values as the edges' features, or as their weights."""
    if features:
        return target.bind(graph)(replaced={"edge_attr": at}).logits
    return target.bind(graph, meaning)(at).logits


@torch.enable_grad()
def edge_gradient(
    target: Target, graph: Graph, classes: Tensor, at: Tensor, features: bool, meaning: str
) -> Tensor:
    """`[edges, width]`: the gradient by edge features or by edge weights, at the values `at`."""
    at = at.clone().requires_grad_()
    logits = logits_at(target, graph, at, features, meaning)
    (gradient,) = torch.autograd.grad(explained_output(target, logits, classes).sum(), at)
    return gradient.flatten(1) if gradient.dim() > 1 else gradient[:, None]


def edge_values(graph: Graph, features: bool) -> Tensor:
    values = graph.attribute("edge_attr") if features else None
    return torch.ones(graph.num_edges, device=graph.device) if values is None else values


def faint(
    target: Target, instances: Instances, classes: Tensor, sizes: Tensor
) -> dict[Doubt, Tensor]:
    """Where gradients of these per-unit sizes are no more than the rounding of the logits."""
    logits = target.predict(instances.graph).double()
    floor = 2e-7 * logits.nan_to_num(0, 0, 0).abs().amax(1).clamp(min=1)
    if not target.regression:  # log p moves by 1 − p times as much as the log-odds
        floor = floor * (-target.log_odds(logits, classes)).sigmoid()
    return {Doubt.FAINT: (maximum(sizes, instances.unit_owner, len(instances)) <= floor)[None]}


def settled(values: Tensor, instances: Instances) -> Tensor:
    """`[units]` with each instance's values that differ only by rounding made equal.

    Symmetric edges then tie on every device, and the hash orders them.
    """
    order = values.argsort(stable=True)
    order = order[instances.unit_owner[order].argsort(stable=True)]
    rising, place = values[order], torch.arange(len(order), device=order.device)
    near = rising.diff(prepend=rising[:1]).abs() <= 1e-5 * rising.abs()
    near &= place > instances.unit_ptr[instances.unit_owner]
    first = place.masked_fill(near, 0).cummax(0).values
    return torch.empty_like(values).index_copy_(0, order, rising[first])
