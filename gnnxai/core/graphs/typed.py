"""A flat graph split by type, as a typed model takes it."""

import math
from collections.abc import Mapping
from typing import NamedTuple

import torch
from torch import Tensor

from gnnxai.core.graphs.graph import Graph
from gnnxai.core.graphs.types import TYPE, Column, Kind, Relation


class Split(NamedTuple):
    rows: dict[Kind, Tensor]  # per type, its nodes or edges in the flat graph
    place: Tensor  # per node, its number among those of its type
    edge_index: dict[Relation, Tensor]


def _split(graph: Graph) -> Split:
    store, place = graph.store, torch.empty_like(graph.batch)
    assert store.types is not None
    nodes, edges = store.node[TYPE][graph.node_rows], store.edge[TYPE][graph.edge_rows]
    rows: dict[Kind, Tensor] = {}
    for number, kind in enumerate(store.types.nodes):
        rows[kind] = (nodes == number).nonzero()[:, 0]
        place[rows[kind]] = torch.arange(len(rows[kind]), device=graph.device)
    lists = {}
    for number, relation in enumerate(store.types.relations):
        rows[relation] = (edges == number).nonzero()[:, 0]
        lists[relation] = place[graph.edge_index[:, rows[relation]]]
    return Split(rows, place, lists)


def split(graph: Graph) -> Split:
    return graph.constant("split", lambda: _split(graph))


def relation_of(graph: Graph, edges: object) -> Relation | None:
    """The relation whose `edge_index` this very tensor is."""
    lists = {} if graph.store.types is None else split(graph).edge_index
    return next((relation for relation, own in lists.items() if own is edges), None)


def by_type(graph: Graph, name: str, replaced: Mapping[str, Tensor]) -> dict[Kind, Tensor]:
    """An attribute, for the types that have it."""
    store, rows = graph.store, split(graph).rows
    assert store.types is not None

    def of(column: Column) -> Tensor:
        level, chosen = "node" if isinstance(column.kind, str) else "edge", rows[column.kind]
        values = replaced.get(column.stored)
        if values is None:
            values = getattr(store, level)[column.stored]
            chosen = getattr(graph, f"{level}_rows")[chosen]
        table = values.reshape(len(values), math.prod(values.shape[1:]))
        own = table[:, : math.prod(column.shape)].index_select(0, chosen)
        return own.view(len(chosen), *column.shape)

    found = {}
    for column in (column for column in store.types.columns if column.name == name):
        key = "input", name, column.kind
        if column.stored not in replaced and key not in graph.cache:
            graph.cache[key] = of(column)
        found[column.kind] = of(column) if column.stored in replaced else graph.cache[key]
    return found
