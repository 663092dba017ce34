"""Before explaining, find out what a model does instead of assuming it.

Every call probes on its own graphs, so nothing that an earlier call saw can decide a later one.
"""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from functools import partial
from typing import Any

import torch
from torch import Tensor
from torch_geometric.data import Data, HeteroData

from gnnxai.core.engine.call import MEANINGS, Call
from gnnxai.core.engine.edge_lists import is_edge_list, is_ours
from gnnxai.core.engine.readout import Readout
from gnnxai.core.graphs.graph import Graph
from gnnxai.core.graphs.instances import Instances
from gnnxai.core.graphs.neighbourhoods import Parted
from gnnxai.core.model.target import Target
from gnnxai.core.model.tolerance import FAILURES, UNCHANGED, agree, close
from gnnxai.core.model.traits import Traits
from gnnxai.core.ops import segments
from gnnxai.core.ops.seeding import uniform
from gnnxai.core.system.errors import GnnxaiError, UnsupportedError, listed, log, require

PROBE = 4
Findings = dict[str, Any]
_TASKS = "If its columns are independent tasks, choose one with column=."
_OWN_EDGES = (
    "Deleting edges does not reach the model: it ignores the edge_index that it is given, or "
    "makes or keeps edges of its own. No edge explanation of it would mean anything."
)


def require_defined(target: Target, logits: Tensor, ids: Tensor) -> None:
    bad = ids[~target.defined(logits)].tolist()
    if bad:
        raise GnnxaiError(
            f"The model's output is NaN or infinite on the unchanged input, for {listed(bad)}."
        )


def probes(instances: Instances) -> Tensor:
    """A few instances of middling size, with edges if any has them, and the one with the hub."""
    if isinstance(instances, Parted):  # of large ones, one has to do
        return instances.costs.argsort(stable=True)[len(instances) // 2, None]
    graph = instances.graph
    edges = graph.edge_ptr.diff()
    order = edges.argsort(stable=True)[min(int((edges == 0).sum()), len(edges) - 1) :]
    hub = graph.batch[torch.bincount(graph.edge_index[1], minlength=1).argmax()]
    return torch.cat([order[max(0, (len(order) - PROBE) // 2) :][:PROBE], hub[None]]).unique()


class _Watch(Readout):
    """Notes whether the model reads its edges, and which tensors come from a sigmoid."""

    def __init__(self, call: Call) -> None:
        super().__init__(call, fuse=False)
        self.reads_edges = False
        self.squashed: list[tuple[str, Tensor]] = []

    def __torch_function__(
        self, func: Callable[..., Any], types: Any, args: Any = (), kwargs: Any = None
    ) -> Any:
        given = [*args, *(kwargs or {}).values()]
        flat = [x for item in given for x in (item if isinstance(item, list | tuple) else [item])]
        self.reads_edges |= any(is_ours(self.call, item) for item in flat)
        out = func(*args, **(kwargs or {}))
        if getattr(func, "__name__", "") in ("sigmoid", "softmax"):
            self.squashed.append((func.__name__, out))
        return out


def _check_output_kind(target: Target, raw: Tensor, rows: Tensor, watch: _Watch) -> None:
    squashed = next((name for name, t in watch.squashed if t.data_ptr() == raw.data_ptr()), None)
    if target.output == "logits" and squashed:
        tasks = f" {_TASKS}" * (squashed == "sigmoid" and rows.size(1) > 1)
        raise GnnxaiError(f'The model ends in a {squashed}. Pass output="probs" to Target.{tasks}')
    if target.output in ("probs", "log_probs"):
        probs = rows.exp() if target.output == "log_probs" else rows
        require(
            probs.min() >= 0 and probs.max() <= 1 + 1e-5,
            f'The model\'s output is not {target.output}. For raw scores pass output="logits".',
        )
        require(
            rows.size(1) == 1 or bool(((probs.sum(1) - 1).abs() < 1e-3).all()),
            f"The model's output is not {target.output} of classes: they do not add up to 1. "
            f'{_TASKS} For raw scores pass output="logits".',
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


@contextmanager
def _on_unchanged_input(graph: Graph) -> Iterator[None]:
    try:
        yield
    except GnnxaiError:
        raise
    except FAILURES as error:
        typed = ", whose tensors it gets in dicts by type" * (graph.store.types is not None)
        raise GnnxaiError(f"The model fails on the unchanged input{typed}: {error}") from error


def _holds(probe: Callable[[], bool]) -> bool:
    try:
        return probe()
    except FAILURES:
        return False


def _half(graph: Graph) -> Tensor:
    """About half of the edges, with both directions, so that the hub loses some but not all."""
    low, high = graph.edge_index.sort(0).values
    pairs, dest = low * graph.num_nodes + high, graph.edge_index[1]
    at_hub = pairs[dest == torch.bincount(dest).argmax()]
    return ((uniform(pairs) > 0.4) | (pairs == at_hub[-1])) & (pairs != at_hub[0])


def _deletion(target: Target, graph: Graph, expected: Tensor, reads_edges: bool) -> Findings:
    call = Call(graph.keep(torch.zeros(graph.num_edges, dtype=torch.bool, device=graph.device)))
    try:
        out = target.rows(target.engine(call), graph)
    except FAILURES as error:
        return {"no_deletion": str(error)}
    own = [e for e, _ in call.steps if not is_edge_list(e)]
    keeps_edges = not own and any((e[0] != e[1]).any() for e, _ in call.steps)
    if close(out, expected, UNCHANGED) and (keeps_edges or not reads_edges):
        return {"no_edges": _OWN_EDGES}
    return {}


def _masks(target: Target, graph: Graph, expected: Tensor) -> Findings:
    call = Call(graph, torch.ones(graph.num_edges, device=graph.device, requires_grad=True))
    try:
        with torch.enable_grad():
            out = target.rows(target.engine(call), graph)
    except FAILURES as error:
        return {"no_masks": str(error)}
    given = graph.edge_index[:, graph.edge_index[0] != graph.edge_index[1]]
    rewires = graph.store.types is not None or any(
        not torch.equal(e[:, e[0] != e[1]], given) for e, _ in call.steps
    )
    found: Findings = {"both_ways": call.reverses, "rewires": rewires}
    if not call.steps or not out.requires_grad:
        reason = "it propagates outside PyG's MessagePassing layers, or without gradients"
        return found | {"no_masks": reason}
    if not close(out.detach(), expected, 1e-4):
        return found | {"no_masks": "a mask of ones changes its output"}
    hops = target.traits.hops or _chain_length(out, [step for _, step in call.steps]) or None
    found["hops"] = hops
    if graph.store.types is not None:
        slopes = torch.autograd.grad(out, [*call.relations.values()], out, allow_unused=True)
        used = {r for r, slope in zip(call.relations, slopes, strict=True) if slope is not None}
        relations = enumerate(graph.store.types.relations)
        found["idle"] = frozenset(number for number, each in relations if each not in used)
    return found


def _weights_delete(target: Target, graph: Graph) -> bool:
    kept = _half(graph)
    masked = target.run(graph, kept.float(), "weight").logits
    return close(masked, target.run(graph.keep(kept)).logits, 1e-4)


def _is_batchable(target: Target, graph: Graph, alone: Tensor) -> bool:
    """Whether members give the same outputs beside others as they do alone."""
    index = torch.arange(len(graph), device=graph.device)
    # The extra member lacks its edges and goes first. So even one graph shows statistics over the
    # whole batch, and indices that read the first member.
    joined = graph.take(torch.cat([index[-1:], index]))[0]
    if not target.traits.no_deletion:
        joined = joined.keep(joined.edge_owner > 0)
    elif len(graph) == 1:
        return False
    return close(target.run(joined).logits[1:], alone)


def _drops_nodes(target: Target, graph: Graph, alone: Tensor) -> bool:
    """Whether the model takes fewer nodes, and gives none a role by its position."""
    start, sizes = graph.node_ptr[graph.batch], graph.node_ptr.diff()[graph.batch]
    place = torch.arange(graph.num_nodes, device=graph.device) - start
    if target.traits.no_edges:
        target.run(graph.with_edges(place[:0]).dropping(place % 2 == 1))
    else:
        target.run(graph.keep(_half(graph), drop_isolated=True))
    shuffled = segments.ranks(uniform(place), graph.batch, graph.node_ptr, place)
    return all(
        close(target.run(graph.renumbered(start + moved)).logits, alone, 1e-4)
        for moved in ((place + 1) % sizes, shuffled)
    )


@torch.no_grad()
def check(target: Target, instances: Instances) -> Traits:
    """The model's traits on a few instances, or a refusal with the reason."""
    graph = instances.graph
    target = target.having(target.declared, warnings=tuple(target.signature.unreached(graph.store)))
    largest = graph.edge_ptr.diff().argmax()[None]
    first = graph.take(largest)[0]

    def stock() -> tuple[Tensor, Tensor, _Watch]:
        arguments = target.signature.arguments(first, {})
        with _on_unchanged_input(first), _Watch(Call(first)) as watch:
            raw = target.plain(**arguments)
        first.cache.clear()
        return target.selected(raw, first), target.rows(raw, first), watch

    def copies_agree() -> bool:
        return close(target.rows(target.engine(Call(first)), first), expected, 1e-4)

    raw, expected, watch = stock()
    require_defined(target, target.logits(expected), instances.ids[largest])
    _check_output_kind(target, raw, expected, watch)
    target = target.having(one_column=expected.size(1) == 1)
    if target.regression and expected.size(1) > 1:
        together = (
            f"The model's {expected.size(1)} outputs are explained together, and gradient methods "
            "take their sum. To explain one, pass column= to Target."
        )
        target = target.having(warnings=(*target.traits.warnings, together))
    if (fused := target.bind(graph).fused) is not None:
        # A program is batchable, takes masks and deletions, and reads no order of nodes or edges.
        ours = _comparable(target, target.predict(first))
        if close(ours, _comparable(target, target.logits(expected)), 1e-4):
            hops = target.traits.hops or fused.compiled.program.output.hops
            return target.having(hops=hops).traits
        target = target.having(unfused="the kernel disagrees with the model")
    if not close(stock()[1], expected):
        raise UnsupportedError(
            "The model gives different outputs for one input even in eval mode. Look for dropout "
            "without training=self.training, or for state that forward changes."
        )
    if target.traits.fast and not _holds(copies_agree):
        log.warning("The fast path disagrees with this model, so PyG's own layers are used.")
        target = target.having(fast=False)
    if not target.traits.fast and not copies_agree():
        raise UnsupportedError("A copy of the model does not give the model's outputs.")
    if first.num_edges:
        target = target.having(**_deletion(target, first, expected, watch.reads_edges))
    elif not target.signature.takes_edges and (
        "pos" in graph.store.node or not target.signature.takes_data
    ):
        target = target.having(no_edges=_OWN_EDGES)
    if target.traits.no_edges:
        if graph.centre is not None:  # the given edges do not tell what a node depends on
            raise UnsupportedError(_OWN_EDGES)
        target = target.having(no_masks="it does not use the given edges")
    elif first.num_edges:
        target = target.having(**_masks(target, first, expected))
    with _on_unchanged_input(graph):
        alone = target.having(batchable=False).run(graph).logits
    require_defined(target, alone, instances.ids)
    if not _holds(lambda: _is_batchable(target, graph, alone)):
        log.warning("The model mixes the graphs of a batch, so they are run one at a time.")
        target = target.having(batchable=False)
    if first.num_edges and not target.traits.no_masks:
        target = target.having(weights_delete=_holds(lambda: _weights_delete(target, graph)))
    if (first.num_edges or target.traits.no_edges) and graph.centre is None:
        target = target.having(drops_nodes=_holds(lambda: _drops_nodes(target, graph, alone)))
    return target.traits


def _in_given_order(graph: Graph) -> Graph:
    order = graph.edge_rows.argsort(stable=True)
    return graph.with_edges(order[graph.edge_owner[order].argsort(stable=True)])


def _comparable(target: Target, logits: Tensor) -> Tensor:
    """The logarithm of a rounded probability would show differences that are not there."""
    return logits.softmax(1) if target.output in ("probs", "log_probs") else logits


@torch.no_grad()
def confirm_order(target: Target, graph: Graph, ids: Tensor) -> Traits:
    """Compare every output on our sorted edges with that on the edges in the order given."""
    target = target.watched()
    with _on_unchanged_input(graph):
        ours = target.predict(graph)
    require_defined(target, ours, ids)
    if target.backends == {"fused"}:
        return target.traits
    theirs = target.predict(_in_given_order(graph))
    differs = ~agree(_comparable(target, ours), _comparable(target, theirs), 1e-3)
    if not differs.any():
        return target.traits
    where = listed(ids[differs].tolist())
    finding = f"The model's output depends on the order of the edges, for {where}."
    # Rounding can tip a tie, as in top-k pooling. That touches few outputs, and those a little.
    same_class = not target.regression and torch.equal(ours.argmax(1), theirs.argmax(1))
    if same_class and differs.double().mean() < 0.1:
        return target.having(warnings=(*target.traits.warnings, finding)).traits
    doubtful = [
        name for name in graph.store.edge if "edge" not in name and name in graph.store.names
    ]
    hints = [
        f" `{name}` was sorted with them; if it is per graph, give it shape [1, ...]."
        for name in doubtful
    ]
    raise UnsupportedError(
        f"{finding} gnnxai sorts and deletes edges, so the model must find an edge's reverse or "
        f"its neighbours from edge_index or from an index attribute.{''.join(hints)}"
    )


@torch.no_grad()
def find_reach(target: Target, instances: Instances, expected: Tensor) -> int:
    """The fewest hops of rows on which layers still give the nodes' outputs; 0 if none do."""
    if target.task == "graph" or target.traits.both_ways:
        return 0
    graph = instances.select(probes(instances)).graph
    if graph.store.types is not None or target.bind(graph).fused is not None:
        return 0
    call = Call(graph.take(instances.ids.new_zeros(1))[0])
    target.engine(call)
    mask = 0.2 + 0.8 * uniform(graph.edge_rows)
    meanings = () if target.traits.no_masks else MEANINGS

    def values(reach: int, meaning: str) -> Tensor:
        output = target.having(reach=reach).bind(graph, meaning, "readout")(mask)
        return torch.cat([output.logits, *output.embeddings], dim=1)

    def suffices(reach: int) -> bool:
        masked = all(close(values(reach, meaning), values(0, meaning)) for meaning in meanings)
        return masked and close(target.having(reach=reach).outputs(instances), expected)

    # A layer that reads its neighbours' degrees needs one hop more.
    tried = (len(call.steps), len(call.steps) + 1) if call.steps else ()
    return next((reach for reach in tried if _holds(partial(suffices, reach))), 0)


@torch.no_grad()
def confirm_inputs(target: Target, graph: Graph, data: Data | HeteroData, name: str) -> None:
    """Compare our output for one graph with the model's own on the user's `Data` object."""
    arguments = target.signature.as_given(data, graph)
    with _on_unchanged_input(graph):
        raw = target.plain(**arguments)
    theirs = target.logits(target.rows(raw, graph))
    ours = target.predict(_in_given_order(graph))
    if not close(_comparable(target, ours), _comparable(target, theirs), 1e-3):
        others = sorted(set(data.keys()) - {"edge_index", *graph.store.names})
        raise UnsupportedError(
            f"The model gives another output for {name} as it was given than for its tensors "
            "alone. Make whatever it reads a dense tensor in every graph. Not passed on: "
            f"{', '.join(others) or 'nothing'}."
        )
