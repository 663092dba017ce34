"""Before explaining, find out what a model does instead of assuming it."""

from collections.abc import Callable
from typing import Any

import torch
from torch import Tensor

from gnnxai.core.engine.call import Call
from gnnxai.core.engine.engine import Engine, snapshot
from gnnxai.core.engine.readout import Readout
from gnnxai.core.graphs.graph import Graph
from gnnxai.core.model.target import Target
from gnnxai.core.ops.seeding import uniform
from gnnxai.core.system.errors import GnnxaiError, UnsupportedError, log, require


def close(first: Tensor, second: Tensor, tolerance: float = 1e-5) -> bool:
    """Equal up to float rounding, which grows with the outputs' size."""
    scale = float(second.abs().max().clamp(min=1)) if second.numel() else 1.0
    return first.shape == second.shape and bool(((first - second).abs() <= tolerance * scale).all())


class _Watch(Readout):
    """Notes whether the model reads its edges, and which tensors come from a sigmoid."""

    def __init__(self, call: Call) -> None:
        super().__init__(call, fuse=False)
        self.reads_edges = False
        self.squashed: list[Tensor] = []

    def __torch_function__(
        self, func: Callable[..., Any], types: Any, args: Any = (), kwargs: Any = None
    ) -> Any:
        given = [*args, *(kwargs or {}).values()]
        flat = [x for item in given for x in (item if isinstance(item, list | tuple) else [item])]
        self.reads_edges |= any(item is self.call.graph.edge_index for item in flat)
        out = func(*args, **(kwargs or {}))
        if getattr(func, "__name__", "") in ("sigmoid", "softmax"):
            self.squashed.append(out)
        return out


def _check_output_kind(target: Target, raw: Tensor, rows: Tensor, watch: _Watch) -> None:
    if not rows.isfinite().all() and not (target.output == "log_probs" and not rows.isnan().any()):
        raise GnnxaiError("The model's output is NaN or infinite on the unchanged input.")
    if target.output == "logits" and any(t.data_ptr() == raw.data_ptr() for t in watch.squashed):
        raise GnnxaiError('The model ends in a softmax or sigmoid. Pass output="probs" to Target.')
    if target.output in ("probs", "log_probs"):
        probs = rows.exp() if target.output == "log_probs" else rows
        adds_up = rows.size(1) == 1 or bool(((probs.sum(1) - 1).abs() < 1e-3).all())
        require(
            adds_up and probs.min() >= 0 and probs.max() <= 1 + 1e-5,
            f'The model\'s output is not {target.output}. For raw scores pass output="logits".',
        )


def _chain_length(output: Tensor, steps: list[Any]) -> int:
    """The most propagations on any path through the autograd graph."""
    marked = {step for step in steps if step is not None}
    depth: dict[Any, int] = {None: 0}
    stack: list[Any] = [output.grad_fn]
    while stack:
        node = stack.pop()
        if node not in depth:
            parents = [parent for parent, _ in node.next_functions]
            waiting = [parent for parent in parents if parent not in depth]
            if waiting:
                stack += [node, *waiting]
            else:
                depth[node] = (node in marked) + max((depth[p] for p in parents), default=0)
    return depth[output.grad_fn]


def _check_masks(target: Target, graph: Graph, expected: Tensor) -> None:
    traits = target.traits
    call = Call(graph, torch.ones(graph.num_edges, device=graph.device, requires_grad=True))
    try:
        with torch.enable_grad():
            out = target.rows(target.engine(call), graph)
    except UnsupportedError as error:
        traits.no_masks = str(error)
        return
    traits.both_ways = call.reverses
    given = graph.edge_index[:, graph.edge_index[0] != graph.edge_index[1]]
    traits.rewires = any(not torch.equal(e[:, e[0] != e[1]], given) for e, _ in call.steps)
    if not call.steps or not out.requires_grad:
        traits.no_masks = "it propagates outside PyG's MessagePassing layers, or without gradients"
        return
    if not close(out.detach(), expected, 1e-4):
        traits.no_masks = "a mask of ones changes its output"
        return
    traits.hops = traits.hops or _chain_length(out, [step for _, step in call.steps]) or None

    low, high = graph.edge_index.sort(0).values  # both directions of an edge go together
    pairs = low * graph.num_nodes + high
    kept = (uniform(pairs) > 0.4) & (pairs != pairs[0])
    try:
        masked = target.run(graph, kept.float(), "weight").logits
        traits.weights_delete = close(masked, target.run(graph.keep(kept)).logits, 1e-4)
    except (RuntimeError, UnsupportedError):
        traits.weights_delete = False


def _check_deletion(target: Target, graph: Graph, expected: Tensor, reads_edges: bool) -> None:
    call = Call(graph.keep(torch.zeros(graph.num_edges, dtype=torch.bool, device=graph.device)))
    try:
        out = target.rows(target.engine(call), graph)
    except (RuntimeError, IndexError, ValueError, AssertionError) as error:
        raise UnsupportedError(
            f"The model fails on a graph whose edges are deleted ({error}). It must take its "
            "edges, and their attributes, from its arguments, and accept a graph with none."
        ) from error
    if not close(out, expected, 1e-6):
        return
    own = [e for e, _ in call.steps if not isinstance(e, Tensor) or e.layout != torch.strided]
    if not reads_edges or any((e[0] != e[1]).any() for e, _ in call.steps if not own):
        raise UnsupportedError(
            "Deleting edges does not reach the model: it ignores the edge_index that it is given, "
            "or keeps an adjacency of its own. No edge explanation of it would mean anything."
        )
    target.traits.warnings += (
        "Deleting every edge leaves the model's output unchanged on the first batch, so its edge "
        "scores may mean nothing.",
    )


def _is_batchable(target: Target, graph: Graph, alone: Tensor) -> bool:
    """Whether members give the same outputs beside others as they do alone."""
    index = torch.arange(len(graph), device=graph.device)
    # The extra member differs from the rest, so that statistics over the whole batch show up.
    joined = graph.take(torch.cat([index, index[:1]]))[0]
    joined = joined.keep(joined.edge_owner < len(graph))
    try:
        return close(target.run(joined).logits[:-1], alone)
    except (RuntimeError, IndexError, ValueError, AssertionError):
        return False


@torch.no_grad()
def check(target: Target, graph: Graph) -> None:
    """Fill in `target.traits` from a few members, or refuse the model with the reason."""
    traits = target.traits
    first = graph.take(graph.edge_ptr.diff().argmax()[None])[0]
    plain = snapshot(target.model)

    def stock(member: Graph) -> tuple[Tensor, Tensor, _Watch]:
        arguments = target.signature.arguments(member, {})
        try:
            with _Watch(Call(member)) as watch:
                raw = plain(**arguments)
        except (RuntimeError, IndexError, TypeError, AttributeError, AssertionError) as error:
            raise GnnxaiError(f"The model fails on the unchanged input: {error}") from error
        member.cache.clear()
        return raw, target.rows(raw, member), watch

    raw, expected, watch = stock(first)
    _check_output_kind(target, raw, expected, watch)
    if not close(stock(first)[1], expected):
        raise UnsupportedError(
            "The model gives different outputs for one input even in eval mode. Look for dropout "
            "without training=self.training, or for state that forward changes."
        )
    if traits.fast and not close(target.rows(target.engine(Call(first)), first), expected, 1e-4):
        log.warning("The fast path disagrees with this model, so PyG's own layers are used.")
        traits.fast = False
    if not traits.fast:
        copied = Engine(snapshot(target.model), fast=False)(Call(first))
        if not close(target.rows(copied, first), expected, 1e-4):
            raise UnsupportedError("A copy of the model does not give the model's outputs.")
    if first.num_edges:
        _check_deletion(target, first, expected, watch.reads_edges)
        _check_masks(target, first, expected)
    members = torch.arange(len(graph), device=graph.device).split(1)
    alone = torch.cat([target.run(graph.take(index)[0]).logits for index in members])
    traits.batchable = _is_batchable(target, graph, alone)
    if not traits.batchable:
        log.warning("The model mixes the graphs of a batch, so they are run one at a time.")
    traits.checked = first.num_edges > 0
