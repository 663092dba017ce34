"""Instances of nodes and links: k hops as candidates, with the context that keeps them exact."""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import replace
from functools import cached_property, partial
from typing import NamedTuple

import numpy as np
import torch
from torch import Tensor

from gnnxai.core.graphs.graph import Graph
from gnnxai.core.graphs.instances import Deferred, Instances, require_size
from gnnxai.core.ops.seeding import mix
from gnnxai.core.ops.segments import pack, pointers
from gnnxai.core.system.errors import UnsupportedError

# From cheapest to safest. "incoming" keeps the degrees that GCN's normaliser reads, "incident"
# serves models that also read out-degrees or one more hop, and "whole" serves any model.
CONTEXTS = ("incoming", "incident", "whole")
POPULATION = 2000
# In edges over all instances: above the first they are cut part by part, and above the second
# nothing may ask for all of them at once.
MAX_HELD, MAX_JOINED = 4_000_000, 50_000_000
_SMALLER = "Leave it out, or explain it in a sample of the graph, as NeighborLoader draws."


class _Crop(NamedTuple):
    nodes: np.ndarray
    edges: np.ndarray
    inside: np.ndarray  # per edge, whether it is a candidate
    units: np.ndarray


def _distinct(values: np.ndarray, limit: int) -> np.ndarray:
    """`np.unique` of values below `limit`. Where they are many, marking beats sorting."""
    if 64 * len(values) < limit:
        return np.unique(values)
    marked = np.zeros(limit, dtype=bool)
    marked[values] = True
    return np.flatnonzero(marked)


def _ranges(ptr: np.ndarray, rows: np.ndarray) -> np.ndarray:
    counts = ptr[rows + 1] - ptr[rows]
    return np.arange(counts.sum()) + np.repeat(ptr[rows] - np.cumsum(counts) + counts, counts)


class Neighbourhoods:
    """An index of one graph. After building it, a node costs what its neighbourhood costs.

    `ends` has, for each id of an instance, its node or its link's two. By default a node is its id.
    """

    def __init__(self, whole: Instances, both_ways: bool, ends: np.ndarray | None = None) -> None:
        self.whole, self.both_ways = whole, both_ways
        self.source, self.dest = whole.graph.edge_index.cpu().numpy()
        self.unit, self.unit_keys = whole.unit.cpu().numpy(), whole.unit_keys.cpu().numpy()
        self.size = whole.graph.num_nodes
        self.ends = np.arange(self.size) if ends is None else ends
        self.in_ptr = np.r_[0, np.cumsum(np.bincount(self.dest, minlength=self.size))]

    @cached_property
    def _outgoing(self) -> tuple[np.ndarray, np.ndarray]:
        ptr = np.r_[0, np.cumsum(np.bincount(self.source, minlength=self.size))]
        return ptr, np.argsort(self.source, kind="stable")

    def _edges_at(self, nodes: np.ndarray, both_ways: bool) -> np.ndarray:
        incoming = _ranges(self.in_ptr, nodes)
        if not both_ways:
            return incoming
        ptr, order = self._outgoing
        return _distinct(np.r_[incoming, order[_ranges(ptr, nodes)]], len(order))

    def _with_ends(self, nodes: np.ndarray, edges: np.ndarray) -> np.ndarray:
        return _distinct(np.concatenate([nodes, self.source[edges], self.dest[edges]]), self.size)

    def crop(self, centre: int, hops: int, context: str | None) -> _Crop:
        near = np.unique(self.ends[centre])
        for _ in range(hops):
            near = self._with_ends(near, self._edges_at(near, self.both_ways))
        edges = self._edges_at(near, self.both_ways)
        if context == "incident":
            edges = self._edges_at(self._with_ends(near, edges), True)
        elif context == "whole":
            edges = np.arange(len(self.source))
        is_near = np.zeros(self.size, dtype=bool)
        is_near[near] = True
        inside = is_near[self.source[edges]] & is_near[self.dest[edges]]
        if context is None:
            edges, inside = edges[inside], inside[inside]
        inside = inside & (self.unit[edges] >= 0)
        name = "Node" if self.ends.ndim == 1 else "Link"
        require_size(f"{name} {centre}'s neighbourhood of {hops} hops", len(edges), _SMALLER)
        nodes = np.arange(self.size) if context == "whole" else self._with_ends(near, edges)
        return _Crop(nodes, edges, inside, _distinct(self.unit[edges[inside]], len(self.unit)))

    def _tensor(self, array: np.ndarray) -> Tensor:
        return torch.from_numpy(array).to(self.whole.device)

    @cached_property
    def population(self) -> Graph:
        """Nodes of the explained type; or edges between the links' types, and as many non-edges."""
        draw, pool = np.random.default_rng(0), self.ends
        if pool.ndim == 2:
            types, edges = self.whole.graph.node_types.cpu().numpy(), np.c_[self.source, self.dest]
            like = np.r_[edges[(types[edges] == types[pool[-1]]).all(1)], pool[-1:]]
            pool = np.r_[like, np.c_[like[:, 0], draw.permutation(like[:, 1])]]
        sample = draw.choice(len(pool), min(len(pool), POPULATION), False)
        return replace(self.whole.graph, centre=self._tensor(pool[np.sort(sample)]))

    def cut(self, centres: Sequence[int], hops: int, context: str | None) -> Instances:
        """The nodes' instances. If they are too many to hold, each part is cut when it is used."""
        crops, sizes, edges = [], [], 0
        for centre in centres:
            crops.append(self.crop(centre, hops, context))
            sizes.append([len(crops[-1].nodes), len(crops[-1].edges), len(crops[-1].units)])
            edges += sizes[-1][1]
            if edges > MAX_HELD and len(centres) > 1:
                crops.clear()
        if crops:
            return self.joined(centres, crops, (hops, context))
        return Parted(self, (list(centres), hops, context), self._tensor(np.array(sizes)))

    def first(self, how: tuple[int, str | None], centres: list[int], edges: int) -> Instances:
        """The instances of the first nodes, up to the one with which they pass `edges`."""
        crops = []
        for centre in centres:
            crops.append(self.crop(centre, *how))
            if (edges := edges - len(crops[-1].edges)) < 0:
                break
        return self.joined(centres[: len(crops)], crops, how)

    def joined(
        self, centres: Sequence[int], crops: Iterable[_Crop], how: tuple[int, str | None]
    ) -> Instances:
        whole, tensor = self.whole, self._tensor
        parts: dict[str, list[np.ndarray]] = {}
        node_count = unit_count = 0
        ids = np.asarray(centres, dtype=np.int64)
        ends = self.ends[ids]
        salts = ends if ends.ndim == 1 else ends[:, 0] * self.size + ends[:, 1]
        place, local = np.empty(self.size, np.int64), np.empty(len(self.unit), np.int64)
        for number, crop in enumerate(crops):
            nodes, edges, inside, units = crop
            place[nodes] = np.arange(node_count, node_count := node_count + len(nodes))
            local[units] = np.arange(unit_count, unit_count := unit_count + len(units))
            for name, value in {
                "nodes": nodes,
                "edges": edges,
                "edge_index": np.stack([place[self.source[edges]], place[self.dest[edges]]]),
                "batch": np.full(len(nodes), number),
                "centre": place[ends[[number]]].T,
                "unit": np.where(inside, local[self.unit[edges]], -1),
                "unit_keys": mix(self.unit_keys[units], salts[number]),
                "unit_ptr": np.array([unit_count] if number else [0, unit_count]),
            }.items():
                parts.setdefault(name, []).append(value)

        t = {name: tensor(np.concatenate(parts.pop(name), axis=-1)) for name in list(parts)}
        zeros = torch.zeros(len(ids), dtype=torch.long, device=whole.device)
        edge_rows = whole.graph.edge_rows[t["edges"]]
        structure = t["edge_index"], t["batch"], t["nodes"], edge_rows, zeros, t["centre"].t()
        return Instances(
            Graph(whole.graph.store, *structure),
            unit=t["unit"],
            unit_ptr=t["unit_ptr"],
            unit_keys=t["unit_keys"],
            keys=tensor(mix(salts, int(whole.keys[0]))),
            ids=tensor(ids),
            node_ids=t["nodes"],
            edge_ids=edge_rows,
            input_sizes=whole.input_sizes[zeros],
            population=self.population,
            others=partial(self.first, how) if self.ends.shape == (self.size,) else None,
        )


class Parted(Deferred):
    """Instances that keep only their sizes, and are cut again for each use."""

    def __init__(
        self, index: Neighbourhoods, how: tuple[list[int], int, str | None], sizes: Tensor
    ) -> None:
        nodes, edges, units = sizes.T
        super().__init__(
            partial(_whole, index, *how, int(edges.sum())),
            ids=torch.tensor(how[0], device=sizes.device),
            unit_ptr=pointers(units),
            num_units=int(units.sum()),
            node_ptr=pointers(nodes),
            costs=edges + nodes * index.whole.graph.store.node_cost,
            population=index.population,
            _cut=partial(index.cut, hops=how[1], context=how[2]),
        )

    def select(self, index: Tensor) -> Instances:
        return self._cut(self.ids[index].tolist())

    def parts(self) -> Iterator[tuple[Tensor, Instances]]:
        return ((index, self.select(index)) for index in pack(self.costs, MAX_HELD // 8))


def _whole(
    index: Neighbourhoods, centres: list[int], hops: int, context: str | None, edges: int
) -> Instances:
    if edges > MAX_JOINED:
        raise UnsupportedError(
            f"This needs all {len(centres):,} neighbourhoods at once. They have {edges:,} directed "
            f"edges, and {MAX_JOINED:,} is the most. Fit on fewer nodes with fit_on=, or take a "
            "part of the result, as in result[:10]."
        )
    return index.joined(
        centres, (index.crop(centre, hops, context) for centre in centres), (hops, context)
    )
