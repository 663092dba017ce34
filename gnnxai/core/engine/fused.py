"""A program as one differentiable function of the mask, the inputs and the weights."""

from collections.abc import Callable, Mapping
from functools import cached_property
from typing import Any
from weakref import WeakKeyDictionary

import numpy as np
import torch
import torch.nn.functional as F
from torch import Tensor
from torch.autograd.function import Function, once_differentiable

from gnnxai.core.engine import interpreter as op
from gnnxai.core.engine.interpreter import LANES, Machine
from gnnxai.core.engine.layout import Layout, arrange, normalise
from gnnxai.core.engine.lowering import Code, lower
from gnnxai.core.engine.program import LEVELS, Program, Step, UnfusableError, evaluate, in_order
from gnnxai.core.graphs.graph import Graph
from gnnxai.core.graphs.store import Store

# The fixed steps are kept for a whole input up to this many rows, which is 64 MiB.
MAX_SHARED_ROWS = 500_000
_NOTHING = np.empty((0, LANES), np.float32)


def _array(tensor: Tensor) -> np.ndarray:
    return tensor.detach().contiguous().numpy()


def _aligned(rows: int, make: Callable[..., Tensor] = torch.zeros) -> np.ndarray:
    """Rows that start at a cache line, which NumPy's need not."""
    return make(rows, LANES, dtype=torch.float32, device="cpu").numpy()


def _tables(leaves: list[Step], attribute: Any) -> tuple[Tensor, np.ndarray]:
    """The leaves' slots one below another, and where each starts."""
    blocks = [block for value in evaluate(leaves, attribute) for block in value.split(LANES, 1)]
    padded = [F.pad(block, (0, LANES - block.size(1))) for block in blocks]
    table = padded[0].contiguous() if len(padded) == 1 else torch.cat(padded)
    return table, np.cumsum([0, *map(len, blocks)])


class Compiled:
    """The code for some of a program's values."""

    def __init__(self, program: Program, once: list[Step], each: list[Step]) -> None:
        self.program, self.code = program, lower(once, each)
        self.inputs = {s.name: s.level for s in in_order(self.code.leaves) if s.kind == "input"}
        self.hops = max(1, int(self.code.rows.max()) - 2)
        self.schemes = np.array(self.code.schemes, np.float32).reshape(-1, 4)
        self.shared: WeakKeyDictionary[Store, tuple[Tensor, np.ndarray]] = WeakKeyDictionary()

    @cached_property
    def parameters(self) -> Tensor:
        return self.code.parameters().detach()

    def table_of(self, store: Store) -> tuple[Tensor, np.ndarray] | None:
        def stored(name: str) -> Tensor:
            return getattr(store, self.inputs[name])[name]

        if store not in self.shared:
            counts = {level: len(stored(name)) for name, level in self.inputs.items()}
            rows = sum(counts[s.level] * -(-s.width // LANES) for s in self.code.leaves)
            if rows > MAX_SHARED_ROWS:
                return None
            self.shared[store] = _tables(self.code.leaves, stored)
        return self.shared[store]


class Fused:
    """Compiled code on one graph. It serves one thread.

    Args:
        centres: Per member, the only node whose rows are wanted; None for all nodes.
        items: Per edge, its place in a mask, or -1; None for the edge's own place.
    """

    def __init__(
        self,
        compiled: Compiled,
        graph: Graph,
        centres: Tensor | None = None,
        items: Tensor | None = None,
        deletes: bool = False,
    ) -> None:
        self.compiled, self.store, self.deletes = compiled, graph.store, deletes
        source, dest = _array(graph.edge_index)
        centre = np.empty(0, np.int64) if centres is None else _array(centres)
        *arrays, edges, nodes, repeats = arrange(
            source, dest, _array(graph.node_ptr), centre, compiled.hops
        )
        schemes, name = compiled.schemes, compiled.program.weights
        if repeats and schemes[:, 1].any():
            raise UnfusableError("a node has several loops, which GCN's normaliser merges")
        if not arrays[0][:, 2].all():
            raise UnfusableError("an instance has no nodes")
        self.places = {"graph": np.arange(len(graph)), "edge": edges, "node": nodes}
        self.stored = {level: _array(getattr(graph, f"{level}_rows")) for level in LEVELS}
        given = np.ones(len(edges), np.float32)
        if name is not None:
            given = _array(graph.store.edge[name][graph.edge_rows[edges]].float()).reshape(-1)
        item = edges if items is None else _array(items)[edges]
        self.size = int(item.max(initial=-1)) + 1
        constants = (np.empty((len(schemes), len(rows)), np.float32) for rows in (edges, nodes))
        self.layout = Layout(*arrays, item, given, schemes, *constants)  # type: ignore[call-arg]

        largest = np.diff(self.layout.starts, axis=0).max(0)
        self.edge = np.empty((2, len(schemes), largest[1]), np.float32)
        self.node = np.empty((5, len(schemes), largest[2]), np.float32)
        normalise(self.layout, np.ones(self.size, np.float32), self.edge, self.node)
        self.ops, self.room = self._placed(compiled.code)

    def _placed(self, code: Code) -> tuple[np.ndarray, np.ndarray]:
        """The instructions with each slot as its first row, and the room for values and slopes."""
        sizes = self.layout.counts.max(0)[code.rows]
        first, ops = np.cumsum(sizes) - sizes, code.ops.copy()
        ops[:, [op.OUT, op.A]] = first[ops[:, [op.OUT, op.A]]]
        named = (ops[:, op.KIND, None] == (op.SPREAD_PAIRS, op.SHRINK, op.ACTIVATE)).any(1)
        ops[named, op.B] = first[ops[named, op.B]]
        return ops, _aligned(2 * int(sizes.sum()), torch.empty).reshape(2, -1, LANES)

    def _rows(self, level: str) -> np.ndarray:
        """The rows in the store."""
        return self.stored[level][self.places[level]]

    def _own_table(self, replaced: Mapping[str, Tensor]) -> tuple[Tensor, Machine]:
        def attribute(name: str) -> Tensor:
            level = self.compiled.inputs[name]
            if name in replaced:
                return replaced[name].index_select(0, torch.from_numpy(self.places[level]))
            stored = getattr(self.store, level)[name]
            return stored.index_select(0, torch.from_numpy(self._rows(level)))

        origins = [np.arange(len(self.places[level])) for level in LEVELS]
        return self._machine(*_tables(self.compiled.code.leaves, attribute), origins)

    def _machine(
        self, table: Tensor, starts: np.ndarray, origins: list[np.ndarray]
    ) -> tuple[Tensor, Machine]:
        firsts = np.cumsum([0, *map(len, origins)])
        tables = _array(table), starts, np.concatenate(origins), firsts
        parameters = _array(self.compiled.parameters)
        return table, Machine(self.ops, parameters, *tables, *self.room, self.edge, self.node)  # type: ignore[call-arg]

    @cached_property
    def ready(self) -> tuple[Tensor, Machine]:
        """The table and the machine for the graph's own attributes."""
        shared = self.compiled.table_of(self.store)
        if shared is None:
            return self._own_table({})
        levels = self.compiled.inputs.values()
        origins = [self._rows(k) if k in levels else self.places[k][:0] for k in LEVELS]
        return self._machine(*shared, origins)

    def __call__(
        self,
        masks: Tensor | None = None,
        replaced: Mapping[str, Tensor] | None = None,
        learns: bool = False,
    ) -> list[Tensor]:
        """The compiled values under each row of `masks`, with those rows one below another.

        With `learns`, the weights are read afresh and get gradients.
        """
        table, machine = self._own_table(replaced or {}) if replaced or learns else self.ready
        parameters = self.compiled.code.parameters() if learns else self.compiled.parameters
        if masks is None:
            masks = table.new_ones(1, self.size)
        if masks.size(1) < self.size:
            raise ValueError(f"Expected {self.size} mask values; got {masks.size(1)}.")
        machine = machine._replace(parameters=_array(parameters)) if learns else machine
        found = _Run.apply(masks.float(), table, parameters, self, machine)
        widths = self.compiled.code.widths
        return [
            part
            for joined, sizes in zip(found, widths, strict=True)
            for part in (joined.split(sizes, 1) if len(sizes) > 1 else [joined][: len(sizes)])
        ]


class _Run(Function):
    @staticmethod
    def forward(
        ctx: Any, masks: Tensor, table: Tensor, parameters: Tensor, fused: Fused, machine: Machine
    ) -> Any:
        rows, widths = fused.layout.starts[-1, ::2], fused.compiled.code.widths
        ctx.shapes = [(len(masks), n, sum(w)) for n, w in zip(rows, widths, strict=True)]
        ctx.save_for_backward(masks)
        ctx.arguments = machine, fused.layout, _array(masks), fused.deletes
        outputs = [np.empty(shape, np.float32) for shape in ctx.shapes]
        op.run(*ctx.arguments, *outputs, False, _NOTHING, _NOTHING, _NOTHING)
        return tuple(torch.from_numpy(a.reshape(len(a) * a.shape[1], a.shape[2])) for a in outputs)

    @staticmethod
    @once_differentiable
    def backward(ctx: Any, *slopes: Tensor) -> Any:
        (masks,), machine, wanted = ctx.saved_tensors, ctx.arguments[0], ctx.needs_input_grad
        given = [_array(s).reshape(shape) for s, shape in zip(slopes, ctx.shapes, strict=True)]
        found = [
            np.zeros(masks.shape, np.float32),
            _aligned(len(machine.table)) if wanted[1] else _NOTHING,
            _aligned(len(machine.parameters)) if wanted[2] else _NOTHING,
        ]
        op.run(*ctx.arguments, *given, True, *found)
        return *(torch.from_numpy(a) if w else None for a, w in zip(found, wanted)), None, None  # noqa: B905
