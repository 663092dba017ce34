"""The things to explain, batched."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass, replace
from functools import cached_property, partial
from typing import Any

import torch
from torch import Tensor

from gnnxai.core.graphs.graph import Graph
from gnnxai.core.ops.segments import owners, pack, pointers, spans, total
from gnnxai.core.system.errors import UnsupportedError
from gnnxai.core.system.parallel import workers

# Large enough to hide Python's overhead per step, small enough for a CPU's last cache.
CHUNK_EDGES = 48_000
GPU_FACTOR = 20
MAX_EDGES = 10_000_000  # of one instance, whose explanation then takes about 3 GB


@dataclass(frozen=True, eq=False)
class Instances:
    """Graphs, or the neighbourhoods of nodes or links, as one union.

    A *unit* is what gets one score: an edge together with its reverse, or a single edge when
    directions are not tied. Edges with `unit == -1` are fixed context beyond the model's hops.
    """

    graph: Graph
    unit: Tensor  # [edges]
    unit_ptr: Tensor  # [instances + 1]
    unit_keys: Tensor  # [units], a hash of content that keys noise and breaks ties
    keys: Tensor  # [instances]
    ids: Tensor  # [instances], the graph's or link's position in the input, or the node
    node_ids: Tensor  # [nodes], in the input graph
    edge_ids: Tensor  # [edges], the column of the input's edge_index
    input_sizes: Tensor  # [instances, 2], the input graph's numbers of nodes and edges
    population: Graph | None = None  # the wider data, for anchors and surrogate models
    # Where every node is an instance: from nodes and a number of edges, the first ones that fit it.
    others: Callable[[list[int], int], "Instances"] | None = None

    def __len__(self) -> int:
        return len(self.ids)

    @property
    def device(self) -> torch.device:
        return self.ids.device

    @cached_property
    def num_units(self) -> int:
        return len(self.unit_keys)

    @cached_property
    def node_ptr(self) -> Tensor:
        return self.graph.node_ptr

    @cached_property
    def costs(self) -> Tensor:
        return self.graph.costs

    def parts(self) -> Iterator[tuple[Tensor, "Instances"]]:
        """Runs of instances that may be held at once, with their places. Mostly there is one."""
        yield torch.arange(len(self), device=self.device), self

    @cached_property
    def unit_owner(self) -> Tensor:
        return owners(self.unit_ptr)

    @cached_property
    def candidates(self) -> Tensor:
        """Positions of the scored edges, by instance and then in the input's order."""
        found = (self.unit >= 0).nonzero()[:, 0]
        found = found[self.edge_ids[found].argsort(stable=True)]
        return found[self.graph.edge_owner[found].argsort(stable=True)]

    @cached_property
    def unit_size(self) -> Tensor:
        """How many directed edges each unit has."""
        return torch.bincount(self._slot, minlength=self.num_units + 1)[:-1].float()

    @cached_property
    def unit_share(self) -> Tensor:
        """Each unit's share of its instance's directed edges."""
        return self.unit_size / total(self.unit_size, self.unit_owner, len(self))[self.unit_owner]

    @cached_property
    def unit_ends(self) -> Tensor:
        """`[2, units]`: source and destination of each unit's first edge."""
        position = torch.arange(len(self.unit), device=self.device)
        first = position.new_full((self.num_units + 1,), len(position))
        return self.graph.edge_index[:, first.scatter_reduce(0, self._slot, position, "amin")[:-1]]

    @cached_property
    def candidate_nodes(self) -> Tensor:
        """Which nodes are not mere context."""
        if self.graph.centre is None:
            return torch.ones_like(self.graph.batch, dtype=torch.bool)
        return self.graph.touched(self.unit >= 0) | self.graph.central

    @cached_property
    def _slot(self) -> Tensor:
        return torch.where(self.unit < 0, self.num_units, self.unit)

    def to_edges(self, values: Tensor, context: float = 1) -> Tensor:
        """Spread per-unit values (last axis) over the edges."""
        padded = torch.cat([values, values.new_full((*values.shape[:-1], 1), context)], dim=-1)
        return padded.index_select(-1, self._slot)

    def to_units(self, values: Tensor) -> Tensor:
        """Sum per-edge values (last axis) within each unit."""
        summed = values.new_zeros(*values.shape[:-1], self.num_units + 1)
        return summed.index_add(-1, self._slot, values)[..., :-1]

    def keeping(self, kept: Tensor, drop: bool) -> Graph:
        """Without the unmarked units, and with `drop` without nodes that lose their last edge."""
        return self.graph.keep(self.to_edges(kept), drop)

    def among(self, edges: Tensor) -> "Instances":
        """With only the units that have a marked edge. The other edges become context."""
        kept = self.to_units(edges.long()) > 0
        counts = total(kept.long(), self.unit_owner, len(self))
        unit = self.to_edges(torch.where(kept, kept.cumsum(0) - 1, -1), -1)
        return replace(self, unit=unit, unit_ptr=pointers(counts), unit_keys=self.unit_keys[kept])

    def units_of(self, index: Tensor) -> Tensor:
        return spans(self.unit_ptr, index)[0]

    def select(self, index: Tensor) -> "Instances":
        """The chosen instances, in that order; repeats are allowed."""
        graph, nodes, edges = self.graph.take(index)
        units, _, unit_ptr = spans(self.unit_ptr, index)
        unit = self.unit[edges]
        shift = (unit_ptr[:-1] - self.unit_ptr[index])[graph.edge_owner]
        return Instances(
            graph,
            torch.where(unit < 0, -1, unit + shift),
            unit_ptr,
            self.unit_keys[units],
            self.keys[index],
            self.ids[index],
            self.node_ids[nodes],
            self.edge_ids[edges],
            self.input_sizes[index],
            self.population,
            self.others,
        )

    def repeat(self, times: int) -> "Instances":
        """All instances, `times` over, so that per-unit values reshape to `[times, units]`."""
        index = torch.arange(len(self), device=self.device)
        if times == 1:
            return self
        return Deferred(
            partial(self.select, index.repeat(times)),
            ids=self.ids.repeat(times),
            unit_ptr=pointers(self.unit_ptr.diff().repeat(times)),
            unit_size=self.unit_size.repeat(times),
            num_units=self.num_units * times,
            population=self.population,
        )

    def chunks(self, copies: int = 1, limit: int | None = None) -> list[Tensor]:
        """Runs of instances that fit the memory bound when each is held `copies` times."""
        costs, limit = self.costs * copies, limit or chunk_limit(self.device)
        whole, cores = int(costs.sum()), workers(self.device)
        if cores > 1 and whole > limit // 3:  # as many for each core
            limit = -(-whole // (cores * -(-whole // (cores * limit))))
        return pack(costs, limit)


class Deferred(Instances):
    """Instances that are built only once something beyond what is `known` is asked of them."""

    def __init__(self, build: Callable[[], Instances], **known: Any) -> None:
        vars(self).update(known, _build=build)

    def __getattr__(self, name: str) -> Any:
        if name not in Instances.__dataclass_fields__:
            raise AttributeError(name)
        vars(self).update(vars(self._build()))
        return vars(self)[name]


def chunk_limit(device: torch.device) -> int:
    return CHUNK_EDGES * (1 if device.type == "cpu" else GPU_FACTOR)


def require_size(name: str, edges: int, advice: str) -> None:
    if edges > MAX_EDGES:
        raise UnsupportedError(
            f"{name} has {edges:,} directed edges, and an instance may have {MAX_EDGES:,}. {advice}"
        )
