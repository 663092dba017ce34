"""A disjoint union of graphs: what a model is called on."""

from collections.abc import Callable, Hashable
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Any, TypeVar

import torch
from torch import Tensor

from gnnxai.core.ops.segments import pointers, spans

T = TypeVar("T")


@dataclass(frozen=True, eq=False)
class Store:
    """The input's attributes by level. Graphs hold row numbers, so cutting them copies none."""

    node: dict[str, Tensor]
    edge: dict[str, Tensor]
    graph: dict[str, Tensor]
    notes: list[dict[str, Any]]  # per input graph, what drawings use: atoms, words, names

    @cached_property
    def featureless(self) -> bool:
        """Whether all nodes have the same `x`."""
        x = self.node.get("x")
        return x is None or all(bool((rows == x[0]).all()) for rows in x.split(4096))


@dataclass(frozen=True, eq=False)
class Graph:
    """Members lie one after another, and edges are sorted by destination, then source."""

    store: Store
    edge_index: Tensor
    batch: Tensor
    node_rows: Tensor
    edge_rows: Tensor
    graph_rows: Tensor
    centre: Tensor | None  # the nodes whose outputs are read; None for graph tasks
    cache: dict[Hashable, Any] = field(default_factory=dict, init=False, repr=False)

    def __len__(self) -> int:
        return self.graph_rows.shape[0]

    @cached_property
    def num_nodes(self) -> int:
        return len(self.batch)

    @cached_property
    def num_edges(self) -> int:
        return len(self.edge_rows)

    @property
    def device(self) -> torch.device:
        return self.batch.device

    @cached_property
    def node_ptr(self) -> Tensor:
        return pointers(torch.bincount(self.batch, minlength=len(self)))

    @cached_property
    def edge_owner(self) -> Tensor:
        return self.batch.index_select(0, self.edge_index[1])

    @cached_property
    def edge_ptr(self) -> Tensor:
        return pointers(torch.bincount(self.edge_owner, minlength=len(self)))

    @cached_property
    def costs(self) -> Tensor:
        """Each member's share of memory, in edges. Wide features count as more edges."""
        width = sum(t[:1].numel() for t in self.store.node.values())
        return self.edge_ptr.diff() + self.node_ptr.diff() * (1 + width // 128)

    def constant(self, key: Hashable, compute: Callable[[], T]) -> T:
        """Compute something that depends only on this graph once."""
        if key not in self.cache:
            self.cache[key] = compute()
        return self.cache[key]

    def attribute(self, name: str) -> Tensor | None:
        for level, rows in (
            (self.store.node, self.node_rows),
            (self.store.edge, self.edge_rows),
            (self.store.graph, self.graph_rows),
        ):
            if name in level:
                if name not in self.cache:
                    self.cache[name] = level[name].index_select(0, rows)
                return self.cache[name]
        return None

    def take(self, index: Tensor) -> tuple["Graph", Tensor, Tensor]:
        """The chosen members (repeats allowed), and where their nodes and edges came from."""
        nodes, batch, node_ptr = spans(self.node_ptr, index)
        edges, owner, _ = spans(self.edge_ptr, index)
        shift = node_ptr[:-1] - self.node_ptr[index]
        edge_shift = shift.index_select(0, owner)
        graph = Graph(
            self.store,
            torch.stack([row.index_select(0, edges) + edge_shift for row in self.edge_index]),
            batch,
            self.node_rows.index_select(0, nodes),
            self.edge_rows.index_select(0, edges),
            self.graph_rows[index],
            None if self.centre is None else self.centre[index] + shift,
        )
        return graph, nodes, edges

    def touched(self, edges: Tensor) -> Tensor:
        """Which nodes have one of the marked edges."""
        marked = torch.zeros_like(self.batch, dtype=torch.bool)
        return marked.index_fill_(0, self.edge_index[:, edges].reshape(-1), True)

    def keep(self, edges: Tensor, drop_isolated: bool = False) -> "Graph":
        """Really delete the unmarked edges, and on request the nodes that are left with none.

        A member that loses every edge keeps its nodes, since a model needs something to read.
        Node tasks keep all nodes: an isolated one cannot reach the centre anyway.
        """
        kept = edges.nonzero()[:, 0]
        edge_index = torch.stack([row.index_select(0, kept) for row in self.edge_index])
        graph = replace(self, edge_index=edge_index, edge_rows=self.edge_rows.index_select(0, kept))
        if not drop_isolated or self.centre is not None:
            return graph
        bare = (graph.edge_ptr.diff() == 0).index_select(0, self.batch)
        return graph.keep_nodes(bare.index_fill_(0, edge_index.reshape(-1), True))

    def keep_nodes(self, nodes: Tensor) -> "Graph":
        """Delete the unmarked nodes, which must have no edges."""
        number = nodes.cumsum(0) - 1
        kept = nodes.nonzero()[:, 0]
        return replace(
            self,
            edge_index=number.index_select(0, self.edge_index.reshape(-1)).view(2, -1),
            batch=self.batch.index_select(0, kept),
            node_rows=self.node_rows.index_select(0, kept),
            centre=None if self.centre is None else number[self.centre],
        )
