"""Node instances: each node's k hops as candidates, with the context that keeps it exact."""

from collections.abc import Sequence
from dataclasses import replace
from functools import cached_property

import numpy as np
import torch
from torch import Tensor

from gnnxai.core.graphs.graph import Graph
from gnnxai.core.graphs.instances import Instances
from gnnxai.core.ops.seeding import mix

# From cheapest to safest. "incoming" keeps the degrees that GCN's normaliser reads, "incident"
# serves models that also read out-degrees or one more hop, and "whole" serves any model.
CONTEXTS = ("incoming", "incident", "whole")
POPULATION = 2000


def _ranges(ptr: np.ndarray, rows: np.ndarray) -> np.ndarray:
    counts = ptr[rows + 1] - ptr[rows]
    return np.arange(counts.sum()) + np.repeat(ptr[rows] - np.cumsum(counts) + counts, counts)


class Neighbourhoods:
    """An index of one graph. After building it, a node costs what its neighbourhood costs."""

    def __init__(self, whole: Instances, both_ways: bool) -> None:
        self.whole, self.both_ways = whole, both_ways
        self.source, self.dest = whole.graph.edge_index.cpu().numpy()
        self.unit = whole.unit.cpu().numpy()
        self.size = whole.graph.num_nodes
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
        return np.union1d(incoming, order[_ranges(ptr, nodes)])

    def _with_ends(self, nodes: np.ndarray, edges: np.ndarray) -> np.ndarray:
        return np.unique(np.concatenate([nodes, self.source[edges], self.dest[edges]]))

    def _crop(self, centre: int, hops: int, context: str | None) -> tuple[np.ndarray, ...]:
        near = np.array([centre])
        for _ in range(hops):
            near = self._with_ends(near, self._edges_at(near, self.both_ways))
        edges = self._edges_at(near, self.both_ways)
        if context == "incident":
            edges = self._edges_at(self._with_ends(near, edges), True)
        elif context == "whole":
            edges = np.arange(len(self.source))
        inside = np.isin(self.source[edges], near) & np.isin(self.dest[edges], near)
        if context is None:
            edges, inside = edges[inside], inside[inside]
        nodes = np.arange(self.size) if context == "whole" else self._with_ends(near, edges)
        return nodes, edges, inside

    def cut(self, centres: Sequence[int], hops: int, context: str | None) -> Instances:
        whole, device = self.whole, self.whole.device
        parts: dict[str, list[np.ndarray]] = {}
        node_count = unit_count = 0
        for number, centre in enumerate(centres):
            nodes, edges, inside = self._crop(centre, hops, context)
            units, local = np.unique(self.unit[edges[inside]], return_inverse=True)
            unit = np.full(len(edges), -1)
            unit[inside] = local + unit_count
            ends = np.stack([self.source[edges], self.dest[edges]])
            unit_count += len(units)
            for name, value in {
                "nodes": nodes,
                "edges": edges,
                "edge_index": np.searchsorted(nodes, ends) + node_count,
                "batch": np.full(len(nodes), number),
                "centre": np.searchsorted(nodes, [centre]) + node_count,
                "unit": unit,
                "units": units,
                "unit_centre": np.full(len(units), centre),
                "unit_ptr": np.array([unit_count] if number else [0, unit_count]),
            }.items():
                parts.setdefault(name, []).append(value)
            node_count += len(nodes)

        def tensor(array: np.ndarray) -> Tensor:
            return torch.from_numpy(array).to(device)

        t = {name: tensor(np.concatenate(values, axis=-1)) for name, values in parts.items()}
        ids = np.asarray(centres, dtype=np.int64)
        zeros = torch.zeros(len(ids), dtype=torch.long, device=device)
        edge_rows = whole.graph.edge_rows[t["edges"]]
        unit_keys = mix(whole.unit_keys[t["units"]].cpu().numpy(), t["unit_centre"].cpu().numpy())
        graph = Graph(
            whole.graph.store,
            t["edge_index"],
            t["batch"],
            t["nodes"],
            edge_rows,
            zeros,
            t["centre"],
        )
        sample = np.random.default_rng(0).choice(self.size, min(self.size, POPULATION), False)
        return Instances(
            graph,
            unit=t["unit"],
            unit_ptr=t["unit_ptr"],
            unit_keys=tensor(unit_keys),
            keys=tensor(mix(ids, int(whole.keys[0]))),
            ids=tensor(ids),
            node_ids=t["nodes"],
            edge_ids=edge_rows,
            input_sizes=whole.input_sizes[zeros],
            population=replace(whole.graph, centre=tensor(np.sort(sample))),
        )
