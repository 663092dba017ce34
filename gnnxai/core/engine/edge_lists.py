"""Which of our edges a layer sees, however the model has cut, sorted or extended their list."""

from collections.abc import Mapping
from typing import Any

import torch
from torch import Tensor

from gnnxai.core.engine.call import Call
from gnnxai.core.graphs.collate import occurrence
from gnnxai.core.graphs.graph import Graph
from gnnxai.core.graphs.typed import relation_of, split
from gnnxai.core.system.errors import UnsupportedError

TURNED = slice(None)  # in `Call.cuts`, the columns of a list that was turned round
_OWN = "it passes messages on edges of its own making, as hierarchical pooling does"
_PARALLEL = "it merges or separates parallel edges"


def is_edge_list(edge_index: Any) -> bool:
    """Whether a layer's edges are a `[2, edges]` tensor, and not a sparse matrix."""
    return isinstance(edge_index, Tensor) and edge_index.layout == torch.strided


def note_cut(call: Call, name: str, args: Any, out: Any) -> None:
    """Remember `edges[:, columns]` and `edges.flip(0)`."""
    if len(args) != 2 or not is_ours(call, args[0]):
        return
    if name == "flip" and isinstance(args[1], int | list | tuple) and args[1] in (0, [0], (0,)):
        call.cuts[id(out)] = out, args[0], TURNED
    elif isinstance(args[1], tuple) and len(args[1]) == 2:
        rows, columns = args[1]
        whole = isinstance(rows, slice) and rows == slice(None)
        if whole and isinstance(columns, Tensor) and columns.dim() == 1:
            call.cuts[id(out)] = out, args[0], columns


def origin(call: Call, edges: Any) -> tuple[Any, bool]:
    """The list that `edges` was cut from in the end, and whether it was turned round."""
    turned = False
    while id(edges) in call.cuts:
        _, edges, columns = call.cuts[id(edges)]
        turned ^= columns is TURNED
    return edges, turned


def is_ours(call: Call, edges: Any) -> bool:
    """Whether it is a list that the model got, or was cut from one."""
    source = origin(call, edges)[0]
    return source is call.graph.edge_index or relation_of(call.graph, source) is not None


def _columns(call: Call, edges: Tensor, values: Tensor) -> Tensor:
    """Our edges' values, for the columns of a list that `is_ours`."""
    if id(edges) in call.cuts:
        _, parent, columns = call.cuts[id(edges)]
        return _columns(call, parent, values)[columns]
    if (relation := relation_of(call.graph, edges)) is None:
        return values
    known = call.relations if values is call.mask else {}
    if relation not in known:
        known[relation] = values.index_select(0, split(call.graph).rows[relation])
    return known[relation]


def _alike(graph: Graph) -> Tensor | None:
    """A number per edge, shared by parallel ones of the same categories; None if none is shared."""
    pairs = graph.edge_index[1] * graph.num_nodes + graph.edge_index[0]
    if not (pairs[1:] == pairs[:-1]).any():
        return None
    columns = [pairs[:, None]]
    for name, values in graph.store.edge.items():
        categories = not values.is_floating_point() or bool(((values == 0) | (values == 1)).all())
        if categories and not name.startswith("#"):
            columns.append(values[graph.edge_rows].reshape(len(pairs), -1).long())
    return torch.cat(columns, 1).unique(dim=0, return_inverse=True)[1]


def _masked(call: Call, edges: Tensor) -> Tensor:
    """The mask for a list that `is_ours`."""
    assert call.mask is not None
    source, turned = origin(call, edges)
    call.reverses |= turned
    graph = call.graph
    if (
        source is not edges
        and (alike := graph.constant("alike", lambda: _alike(graph))) is not None
    ):
        # Of equal parallel edges a model that keeps one would keep the other in its place.
        had, has = (_columns(call, each, alike) for each in (source, edges))
        if (had.bincount()[has] != has.bincount()[has])[edges[0] != edges[1]].any():
            raise UnsupportedError(_PARALLEL)
    return _columns(call, edges, call.mask)


def _match(call: Call, given: Tensor, edge_index: Tensor) -> Tensor:
    """For each edge that a layer sees, its place in `given`; that list's length for a new loop."""
    size = call.graph.num_nodes
    ours, places = (given[1] * size + given[0]).sort(stable=True)
    padded = torch.cat([ours, ours.new_full((1,), -1)])
    source, dest = edge_index.long()
    keys = dest * size + source
    ordered, order = keys.sort(stable=True)
    nth = torch.empty_like(keys)
    nth[order] = torch.from_numpy(occurrence(ordered.cpu().numpy())).to(keys.device)

    def find(wanted: Tensor, offset: Tensor | int) -> Tensor:
        position = (torch.searchsorted(ours, wanted) + offset).clamp(max=len(ours))
        return torch.where(padded[position] == wanted, position, len(ours))

    found, loop = find(keys, nth), source == dest
    seen = torch.searchsorted(ordered, keys, right=True) - torch.searchsorted(ordered, keys)
    if ((find(keys, seen) < len(ours)) & ~loop).any():
        raise UnsupportedError(_PARALLEL)
    lost = (found == len(ours)) & ~loop
    if lost.any():
        found = torch.where(lost, find(source * size + dest, 0), found)
        found = torch.where(lost & (found == len(ours)), find(keys, 0), found)
        call.reverses = True
    if ((found == len(ours)) & ~loop).any() or (edge_index >= size).any():
        raise UnsupportedError(_OWN)
    return torch.cat([places, places.new_full((1,), len(ours))])[found]


def _of_all_relations(call: Call, given: Any, edge_index: Tensor) -> Tensor:
    """The mask for a layer that joins a dict of relations, each with its ids shifted."""
    for value in given:
        lists = [*value.values()] if isinstance(value, Mapping) else []
        sizes = [each.size(1) for each in lists if is_ours(call, each)]
        if sizes and len(sizes) == len(lists) and sum(sizes) == edge_index.size(1):
            shifts = (edge_index - torch.cat(lists, 1)).split(sizes, 1)
            if all(bool((shift == shift[:, :1]).all()) for shift in shifts):
                return torch.cat([_masked(call, each) for each in lists])
    raise UnsupportedError(_OWN)


def mask_for(call: Call, layer: Any, edge_index: Any) -> Tensor:
    """The mask in the layer's own edge order."""
    if not is_edge_list(edge_index):
        raise UnsupportedError("it passes messages through a sparse matrix")
    if is_ours(call, edge_index):
        return _masked(call, edge_index)
    graph, arguments = call.graph, call.given.get(layer, ())
    plain = graph.edge_index if graph.store.types is None else None
    given = next((value for value in arguments if is_ours(call, value)), plain)
    if given is None:
        return _of_all_relations(call, arguments, edge_index)
    key = "match", layer, relation_of(graph, given)
    known = graph.cache.get(key)
    same = known and (known[0] is given or torch.equal(known[0], given))
    if known is None or not same or not torch.equal(known[1], edge_index):
        known = graph.cache[key] = given, edge_index, _match(call, given, edge_index)
    mask = _masked(call, given)
    return torch.cat([mask, mask.new_ones(1)]).index_select(0, known[2])
