"""A disjoint union of graphs: what a model is called on."""

from collections.abc import Callable, Hashable
from dataclasses import dataclass, field, replace
from functools import cached_property, partial
from typing import Any, TypeVar

import torch
from torch import Tensor

from gnnxai.core.graphs.store import IDS, Store, is_label
from gnnxai.core.graphs.types import TYPE
from gnnxai.core.ops.segments import pointers, spans
from gnnxai.core.system.errors import UnsupportedError

T = TypeVar("T")


@dataclass(frozen=True, eq=False)
class Graph:
    """Members lie one after another, and edges are sorted by destination, then source."""

    store: Store
    edge_index: Tensor
    batch: Tensor
    node_rows: Tensor
    edge_rows: Tensor
    graph_rows: Tensor
    centre: Tensor | None  # what is predicted: `[count]` nodes, `[count, 2]` links, or None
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
        """Each member's share of memory, in edges."""
        return self.edge_ptr.diff() + self.node_ptr.diff() * self.store.node_cost

    def constant(self, key: Hashable, compute: Callable[[], T]) -> T:
        """Compute something that depends only on this graph once."""
        if key not in self.cache:
            return self.cache.setdefault(key, compute())  # of two threads' values, one stands
        return self.cache[key]

    def at_centres(self, rows: Tensor) -> Tensor:
        """Of `[..., nodes, width]`, each centre's row; for a link, both ends' side by side."""
        assert self.centre is not None
        found = rows.index_select(-2, self.centre.flatten())
        return found.reshape(*rows.shape[:-2], len(self.centre), -1)

    @property
    def task(self) -> str:
        return "graph" if self.centre is None else ("node", "link")[self.centre.dim() - 1]

    @cached_property
    def central(self) -> Tensor:
        """Which nodes are centres."""
        marked = torch.zeros_like(self.batch, dtype=torch.bool)
        return marked if self.centre is None else marked.index_fill_(0, self.centre.flatten(), True)

    @cached_property
    def node_types(self) -> Tensor:
        types = self.store.node.get(TYPE)
        return torch.zeros_like(self.batch) if types is None else types[self.node_rows]

    def __getstate__(self) -> dict[str, Any]:
        return vars(self) | {"cache": {}}  # it refers to the layers of running models

    def attribute(self, name: str) -> Tensor | None:
        """An attribute of the input's graphs, for these members. Labels and truth give None."""
        return None if is_label(name) else self.model_input(name)

    def model_input(self, name: str) -> Tensor | None:
        """An attribute as a PyG batch of these members would hold it. For the model alone."""
        if ("input", name) not in self.cache:
            found = self._rows(name)
            if found is None:
                return None
            values, owner = found
            if name in self.store.points_at:
                values = self._places(name, values, owner())
            axis = self.store.axes.get(name)
            self.cache["input", name] = values.movedim(0, axis) if axis else values
        return self.cache["input", name]

    def _rows(self, name: str) -> tuple[Tensor, Callable[[], Tensor]] | None:
        """An attribute's rows, and what gives the member of each."""
        store, members = self.store, partial(torch.arange, len(self), device=self.device)
        if name in store.node:
            return store.node[name].index_select(0, self.node_rows), lambda: self.batch
        if name in store.edge:
            return store.edge[name].index_select(0, self.edge_rows), lambda: self.edge_owner
        if name in store.graph:
            return store.graph[name].index_select(0, self.graph_rows), members
        if name not in store.ragged:
            return None
        if name in store.unbatchable and len(self) > 1:
            raise UnsupportedError(f"`{name}` has another shape in each graph.")
        parts = [store.ragged[name][row] for row in self.graph_rows.tolist()]
        lengths = torch.tensor([len(part) for part in parts], device=self.device)
        return torch.cat(parts), partial(torch.repeat_interleave, lengths)

    def _places(self, name: str, values: Tensor, owner: Tensor) -> Tensor:
        """Where the nodes or edges that an index attribute points at now are."""
        level = self.store.points_at[name]
        if level == "node":
            keys = (self.batch << 32) + self.store.node[IDS][self.node_rows]
        else:
            keys = (self.edge_owner << 32) + self.store.edge[IDS][self.edge_rows]
        wanted = (owner << 32).view(-1, *[1] * (values.dim() - 1)) + values
        if not torch.isin(wanted, keys).all():
            raise UnsupportedError(
                f"`{name}` points at {level}s that were deleted or cut away. Let the model find "
                "them from edge_index, or use a method that masks edges."
            )
        keys, order = keys.sort()
        return order[torch.searchsorted(keys, wanted.contiguous())].to(values.dtype)

    @cached_property
    def pointed_at(self) -> Tensor:
        """The nodes that an index attribute names."""
        marked = torch.zeros_like(self.batch, dtype=torch.bool)
        for name, level in self.store.points_at.items():
            if level == "node" and (places := self.model_input(name)) is not None:
                marked[places.long()] = True
        return marked

    @cached_property
    def spared(self) -> Tensor:
        """The nodes that no deletion of edges drops: those pointed at, and those with no edge."""
        bare = torch.ones_like(self.batch, dtype=torch.bool)
        return bare.index_fill_(0, self.edge_index.reshape(-1), False) | self.pointed_at

    @cached_property
    def featureless(self) -> Tensor:
        """Per member, whether all nodes of its input graph have the same `x`."""
        same = torch.ones(len(self), dtype=torch.bool, device=self.device)
        x = self.store.node.get("x")
        if x is None or self.centre is not None:
            return same & self.store.featureless
        first = self.node_rows[self.node_ptr[:-1]]
        for rows, owner in zip(self.node_rows.split(4096), self.batch.split(4096), strict=True):
            same[owner[(x[rows] != x[first[owner]]).reshape(len(rows), -1).any(1)]] = False
        return same

    def with_edges(self, chosen: Tensor) -> "Graph":
        """The same nodes with these edges, in this order."""
        edge_index = torch.stack([row.index_select(0, chosen) for row in self.edge_index])
        return replace(
            self, edge_index=edge_index, edge_rows=self.edge_rows.index_select(0, chosen)
        )

    def with_features(self, x: Tensor) -> "Graph":
        """The same graphs with another `x`."""
        node = {k: x if k == "x" else v[self.node_rows] for k, v in self.store.node.items()}
        rows = torch.arange(self.num_nodes, device=self.device)
        return replace(self, store=replace(self.store, node=node), node_rows=rows)

    def renumbered(self, number: Tensor) -> "Graph":
        """The same graphs with node `i` at `number[i]`, which must lie in the same member."""
        ends = number[self.edge_index]
        moved = replace(self, edge_index=ends, node_rows=self.node_rows[number.argsort()])
        return moved.with_edges((ends[1] * self.num_nodes + ends[0]).argsort(stable=True))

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
            None if self.centre is None else (self.centre[index].t() + shift).t(),
        )
        return graph, nodes, edges

    def touched(self, edges: Tensor) -> Tensor:
        """Which nodes have one of the marked edges."""
        marked = torch.zeros_like(self.batch, dtype=torch.bool)
        return marked.index_fill_(0, self.edge_index[:, edges].reshape(-1), True)

    def keep(self, edges: Tensor, drop_isolated: bool = False) -> "Graph":
        """Really delete the unmarked edges, and on request the nodes that lose their last one.

        A member that loses every edge keeps its nodes, since a model needs something to read.
        Node tasks keep all nodes: an isolated one cannot reach the centre anyway.
        """
        graph = self.with_edges(edges.nonzero()[:, 0])
        if not drop_isolated or self.centre is not None:
            return graph
        stays = (graph.edge_ptr.diff() == 0).index_select(0, self.batch) | self.spared
        stays.index_fill_(0, graph.edge_index.reshape(-1), True)
        return graph.keep_nodes(stays) if self.store.types is None else graph.dropping(~stays)

    def dropping(self, nodes: Tensor) -> "Graph":
        """Delete the marked nodes, which must have no edges, but for those that a model needs.

        Those are the ones pointed at, and a member's first of a type that would have none left.
        """
        stays, count = ~nodes | self.pointed_at, len(self.store.feature_widths)
        group = self.batch * count + self.node_types
        place = torch.arange(self.num_nodes, device=self.device) + self.num_nodes * ~stays
        first = place.new_full((len(self) * count,), 2 * self.num_nodes)
        return self.keep_nodes(
            stays | (place == first.scatter_reduce(0, group, place, "amin")[group])
        )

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
