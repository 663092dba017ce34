"""From `HeteroData` to one flat graph whose nodes and edges know their types."""

import math
from collections.abc import Collection, Sequence
from typing import Any

import torch
from torch import Tensor
from torch_geometric.data import Data, HeteroData

from gnnxai.core.graphs.store import Store, build_store, is_label, require_finite
from gnnxai.core.graphs.types import PLACE, SIZES, TWIN, TYPE, Column, Kind, Relation, Types
from gnnxai.core.system.errors import DataError

_STRUCTURE = ("edge_index", "batch", "ptr", "num_nodes")


def edge_list(edges: Any, name: str) -> Tensor:
    if not isinstance(edges, Tensor) or edges.dim() != 2 or len(edges) != 2:
        raise DataError(f"{name} needs an edge_index of shape [2, edges].")
    if edges.is_floating_point() and edges.numel():
        raise DataError(f"{name}: edge_index holds {edges.dtype}; node ids must be integers.")
    return edges.as_subclass(Tensor).long()


def _node_counts(data: HeteroData, kinds: Sequence[str], name: str) -> dict[str, int]:
    counts = {kind: data[kind].num_nodes if kind in data.node_types else 0 for kind in kinds}
    for kind, count in counts.items():
        if count is None:
            raise DataError(f"{name}: nodes of type {kind!r} have no x. Set their num_nodes.")
    if not sum(counts.values()):
        raise DataError(f"{name} has no nodes.")
    return counts


def _edges(data: HeteroData, relation: Relation, counts: dict[str, int], name: str) -> Tensor:
    if relation not in data.edge_types or "edge_index" not in data[relation]:
        return torch.empty(2, 0, dtype=torch.long, device="cpu")
    edges = edge_list(data[relation].edge_index, f"{name}, {relation}").cpu()
    for ends, kind in zip(edges, relation[::2], strict=True):
        if kind not in counts:
            raise DataError(f"{name}: {relation} joins nodes of type {kind!r}, and has none.")
        if len(outside := ends[(ends < 0) | (ends >= counts[kind])]):
            raise DataError(
                f"{name}: {relation} has an edge at {kind} {int(outside[0])}, but those ids run "
                f"from 0 to {counts[kind] - 1}."
            )
    return edges


def _twins(edges: dict[Relation, Tensor]) -> dict[Relation, Relation]:
    """Each relation's edges turned round, if some relation has just those."""

    def keys(first: Tensor, second: Tensor) -> Tensor:
        return ((first << 32) + second).sort().values

    def unlikeness(pair: tuple[Relation, Relation]) -> int:
        a, b = pair[0][1], pair[1][1]
        return 0 if f"rev_{a}" == b or f"rev_{b}" == a else 1 if pair[0] == pair[1] else 2

    found: dict[Relation, Relation] = {}
    pairs = [(a, b) for a in edges for b in edges if a[::2] == b[::-2] and a <= b]
    for a, b in sorted(pairs, key=unlikeness):
        free = a not in found and b not in found
        if free and torch.equal(keys(*edges[a]), keys(*edges[b].flip(0))):
            found[a], found[b] = b, a
    return found


def _attributes(
    graphs: Sequence[HeteroData],
    counts: list[dict[Any, int]],
    names: Sequence[str],
    taken: Collection[str] | None,
) -> dict[tuple[Kind, str], list[Tensor | None]]:
    """Per type and name, each graph's tensor with a row per node or edge."""
    found: dict[tuple[Kind, str], list[Tensor | None]] = {}
    for number, (data, sizes) in enumerate(zip(graphs, counts, strict=True)):
        for kind, store in (*data.node_items(), *data.edge_items()):
            for key, value in store.items() if kind in sizes else ():
                hidden = key in _STRUCTURE or (
                    is_label(key) and not (taken is None or key in taken)
                )
                if hidden or not isinstance(value, Tensor) or value.layout != torch.strided:
                    continue
                if value.shape[:1] == (sizes[kind],):
                    found.setdefault((kind, key), [None] * len(graphs))[number] = value.detach()
                elif key in ("x", "edge_attr", "edge_weight"):
                    raise DataError(
                        f"{names[number]}: `{key}` of {kind!r} has shape {tuple(value.shape)}; "
                        f"expected {sizes[kind]} rows."
                    )
    return found


def _joined(
    graphs: Sequence[HeteroData],
    counts: list[dict[Any, int]],
    names: Sequence[str],
    taken: Collection[str] | None,
) -> tuple[dict[str, Tensor], list[Column]]:
    """The flat attributes of nodes, or of edges. Types that share a name and dtype share one."""
    found, columns = _attributes(graphs, counts, names, taken), []
    groups: dict[tuple[str, torch.dtype], dict[Kind, tuple[int, ...]]] = {}
    for (kind, key), values in found.items():
        first = next(value for value in values if value is not None)
        for name, value, count in zip(names, values, counts, strict=True):
            if count[kind] and (value is None or value.shape[1:] != first.shape[1:]):
                raise DataError(f"{name}: `{key}` of {kind!r} is missing, or has another shape.")
            if value is not None and value.is_floating_point() and not is_label(key):
                require_finite(key, f"{kind!r}", [value], [name])
        groups.setdefault((key, first.dtype), {})[kind] = tuple(first.shape[1:])

    flat, kinds = {}, list(counts[0])
    sizes = torch.tensor([[*each.values()] for each in counts], device="cpu").long().flatten()
    starts = (sizes.cumsum(0) - sizes).view(len(graphs), -1).tolist()
    for key, dtype in sorted(groups, key=lambda group: not group[1].is_floating_point):
        shapes = groups[key, dtype]
        # Explainers vary `edge_attr` in place of the edges, so it must cover them all.
        partial = key == "edge_attr" and len(shapes) < len(kinds)
        stored = f"{key}/{dtype}" if key in flat or partial else key
        same = len({*shapes.values()}) == 1
        shape = next(iter(shapes.values())) if same else (max(map(math.prod, shapes.values())),)
        table = torch.zeros(int(sizes.sum()), math.prod(shape), dtype=dtype, device="cpu")
        for kind, own in shapes.items():
            columns.append(Column(kind, key, stored, own))
            for value, start in zip(found[kind, key], starts, strict=True):
                if value is not None and len(value):
                    rows = table[start[kinds.index(kind)] :][: len(value)]
                    rows[:, : math.prod(own)] = value.reshape(len(value), -1)
        flat[stored] = table.view(len(table), *shape)
    flat[TYPE] = torch.arange(len(kinds), device="cpu").repeat(len(graphs)).repeat_interleave(sizes)
    place = torch.arange(len(flat[TYPE]), device="cpu")
    flat[PLACE] = place - (sizes.cumsum(0) - sizes).repeat_interleave(sizes)
    return flat, columns


def _notes(data: HeteroData, counts: dict[str, int]) -> dict[str, Any]:
    stores = dict(data.node_items())
    names = {kind: stores.get(kind, {}).get("names") for kind in counts}
    features = {k: [*map(str, s.feature_names)] for k, s in stores.items() if "feature_names" in s}
    found: dict[str, Any] = {"feature_names": features}
    if any(isinstance(given, list) for given in names.values()):
        each = (g if isinstance(g := names[k], list) else range(n) for k, n in counts.items())
        found["names"] = [str(name) for given in each for name in given]
    return found


def flatten(
    graphs: Sequence[HeteroData],
    names: Sequence[str],
    device: torch.device,
    taken: Collection[str] | None,
    about: Kind | None,
) -> tuple[list[dict[str, Any]], Store]:
    """Per graph its `edge_index`, `num_nodes` and `x`, type after type; and the store of all."""
    kinds = tuple(dict.fromkeys(kind for data in graphs for kind in data.node_types))
    linked = (r for data in graphs for r, store in data.edge_items() if "edge_index" in store)
    relations = tuple(dict.fromkeys(linked))
    if not relations:
        raise DataError(f"{names[0]} needs a relation with an edge_index.")
    items: list[dict[str, Any]] = []
    nodes, edges, twins = [], [], []
    for data, name in zip(graphs, names, strict=True):
        counts = _node_counts(data, kinds, name)
        lists = {relation: _edges(data, relation, counts, name) for relation in relations}
        first = {kind: sum([*counts.values()][:place]) for place, kind in enumerate(kinds)}
        moved = [e + e.new_tensor([[first[r[0]]], [first[r[2]]]]) for r, e in lists.items()]
        items.append({"edge_index": torch.cat(moved, 1), "num_nodes": sum(counts.values())})
        nodes.append(counts)
        edges.append({relation: each.size(1) for relation, each in lists.items()})
        twin = {a: relations.index(b) for a, b in _twins(lists).items()}
        twins += [e.new_full((e.size(1),), twin.get(r, -1)) for r, e in lists.items()]

    node, of_nodes = _joined(graphs, nodes, names, taken)
    edge, of_edges = _joined(graphs, edges, names, taken)
    edge[TWIN] = torch.cat(twins)
    if "x" in node:
        for item, x in zip(items, node["x"].split([i["num_nodes"] for i in items]), strict=True):
            item["x"] = x
    # What belongs to a whole graph is stored as a plain graph's would be.
    wholes = [dict(data._global_store) for data in graphs]
    unsized = torch.full((len(graphs), 2), -1, device="cpu").numpy()
    rest = build_store([Data()] * len(graphs), wholes, unsized, names, device, taken)
    sizes = [[*n.values(), *e.values()] for n, e in zip(nodes, edges, strict=True)]
    return items, Store(
        {name: values.to(device) for name, values in node.items()},
        {name: values.to(device) for name, values in edge.items()},
        rest.graph | {SIZES: torch.tensor(sizes, device=device)},
        [_notes(data, counts) for data, counts in zip(graphs, nodes, strict=True)],
        rest.ragged,
        axes=rest.axes,
        types=Types(kinds, relations, (*of_nodes, *of_edges), about),
    )
