"""From a program's steps to the interpreter's instructions.

The interpreter knows only slots: matrices that are padded to `LANES` columns. A wider value is
several slots, so concatenation is free. A slot is the sum of the instructions that write to it.
"""

from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from typing import NamedTuple

import numpy as np
import torch
from torch import Tensor

from gnnxai.core.engine import interpreter as op
from gnnxai.core.engine.interpreter import LANES
from gnnxai.core.engine.program import (
    LEVELS,
    Scheme,
    Step,
    UnfusableError,
    in_order,
    readers,
    simplified,
)

# Wider layers are bound by the matrix product, where torch is at least as fast.
MAX_WIDTH = 128
_ZEROS, _ONES = 0, 1  # the first rows of the parameters, and the first values of their sources


class _Term(NamedTuple):
    kind: int
    a: int = 0
    b: int = 0
    size: int = 0
    weight: int = 0
    bias: int = _ZEROS


@dataclass(frozen=True)
class _Block:
    """Some columns of a value: a slot, or terms that later steps may still add to."""

    width: int
    level: str
    terms: tuple[_Term, ...] = ()
    slot: int | None = None


@dataclass
class Code:
    """The instructions for some outputs. Columns of `ops` are named in the interpreter."""

    ops: np.ndarray = field(default_factory=lambda: np.empty(0))
    schemes: list[Scheme] = field(default_factory=list)
    # Per slot, its column in a layout's counts: the graph, the edges, or nodes by hops.
    rows: np.ndarray = field(default_factory=lambda: np.empty(0))
    leaves: list[Step] = field(default_factory=list)  # fixed steps, which torch computes
    sources: list[Tensor] = field(default_factory=list)
    gather: Tensor = field(default_factory=Tensor)  # the parameters, as places in the sources
    widths: tuple[list[int], list[int]] = field(default_factory=lambda: ([], []))

    def parameters(self) -> Tensor:
        joined = torch.cat([source.reshape(-1) for source in self.sources])
        return joined.index_select(0, self.gather).view(-1, LANES)


class _Lowering:
    def __init__(self) -> None:
        self.code = Code(sources=[torch.tensor([0.0, 1.0], device="cpu")])
        self.rows = [np.zeros((1, LANES), np.int64), np.ones((1, LANES), np.int64)]
        self.loads: list[list[int]] = []
        self.ops: list[list[int]] = []
        self.levels: list[str] = []
        self.starts: dict[int, int] = {}

    def places(self, tensor: Tensor) -> np.ndarray:
        if id(tensor) not in self.starts:
            self.starts[id(tensor)] = sum(source.numel() for source in self.code.sources)
            self.code.sources.append(tensor)
        return self.starts[id(tensor)] + np.arange(tensor.numel()).reshape(tensor.shape)

    def parameter(self, *matrices: np.ndarray, padding: int = _ZEROS) -> int:
        """The first row of these, padded and one after another."""
        first = sum(map(len, self.rows))
        for matrix in map(np.atleast_2d, matrices):
            self.rows.append(np.full((len(matrix), LANES), padding))
            self.rows[-1][:, : matrix.shape[1]] = matrix
        return first

    def columns(self, value: float | Tensor, blocks: Sequence[_Block]) -> list[np.ndarray]:
        ends = np.cumsum([block.width for block in blocks])
        tensor = value if isinstance(value, Tensor) else torch.tensor([float(value)], device="cpu")
        return np.split(np.broadcast_to(self.places(tensor).reshape(-1), ends[-1]), ends[:-1])

    def slot(self, level: str) -> int:
        self.levels.append(level)
        return len(self.levels) - 1

    def seal(self, block: _Block, relu: bool = False) -> _Block:
        if block.slot is not None and not relu:
            return block
        terms, slot = self.terms(block), self.slot(block.level)
        for place, (kind, *rest) in enumerate(terms, 1):
            self.ops.append([kind, slot, *rest, place > 1, relu and place == len(terms)])
        return replace(block, terms=(), slot=slot)

    def read(self, block: _Block) -> int:
        slot = self.seal(block).slot
        assert slot is not None
        return slot

    def terms(self, block: _Block) -> tuple[_Term, ...]:
        return block.terms or (_Term(op.SCALE, self.read(block), weight=_ONES),)

    def biased(self, blocks: list[_Block], bias: Tensor | None) -> list[_Block]:
        if bias is None:
            return blocks
        found = []
        for block, places in zip(blocks, self.columns(bias, blocks), strict=True):
            if all(term.bias for term in block.terms):
                block = self.seal(block)
            terms = sorted(self.terms(block), key=lambda term: term.bias)
            terms[0] = terms[0]._replace(bias=self.parameter(places))
            found.append(_Block(block.width, block.level, tuple(terms)))
        return found

    def leaf(self, step: Step) -> list[_Block]:
        blocks = []
        for width in _widths(step.width):
            blocks.append(_Block(width, step.level, slot=self.slot(step.level)))
            level = LEVELS.index(step.level)
            load = _Term(op.LOAD, size=level, weight=len(self.loads))
            self.loads.append([load.kind, len(self.levels) - 1, *load[1:], 0, 0])
        self.code.leaves.append(step)
        return blocks

    def linear(self, step: Step, blocks: list[_Block]) -> list[_Block]:
        assert step.weight is not None
        slots, found = [self.read(block) for block in blocks], []
        ends = np.cumsum([block.width for block in blocks])[:-1]
        for rows in np.split(self.places(step.weight), range(LANES, step.width, LANES)):
            terms = [
                _Term(op.LINEAR, slot, len(rows), tile.shape[1], self.parameter(tile.T, tile))
                for slot, tile in zip(slots, np.split(rows, ends, axis=1), strict=True)
            ]
            found.append(_Block(len(rows), step.level, tuple(terms)))
        return self.biased(found, step.bias)

    def unit(self, step: Step, blocks: list[_Block]) -> list[_Block]:
        slots, eps = [self.read(block) for block in blocks], float(step.numbers[0])
        squares = [
            _Term(op.SQUARES, slot, weight=self.parameter(np.ones(block.width, np.int64)))
            for slot, block in zip(slots, blocks, strict=True)
        ]
        length = self.read(_Block(1, step.level, tuple(squares)))
        floor = self.parameter(self.columns(eps, blocks)[0])
        terms = [_Term(op.SHRINK, slot, length, weight=floor) for slot in slots]
        return [_Block(b.width, b.level, (t,)) for b, t in zip(blocks, terms, strict=True)]

    def lower(self, step: Step, given: list[list[_Block]]) -> list[_Block]:
        blocks, kind = given[0], step.kind
        if kind == "cat":
            return [block for blocks in given for block in blocks]
        if len({tuple(block.width for block in blocks) for blocks in given}) > 1:
            raise UnfusableError("the model adds matrices that are joined from different widths")
        if kind == "add":
            pairs = zip(*given, strict=True)
            return [_Block(a.width, a.level, self.terms(a) + self.terms(b)) for a, b in pairs]
        if kind in ("linear", "unit"):
            return getattr(self, kind)(step, blocks)
        if kind == "relu":
            return [self.seal(block, relu=True) for block in blocks]
        if kind == "affine" and step.weight is None:
            return self.biased(blocks, step.bias)
        numbers = [step.weight] if step.weight is not None else [*step.numbers, 0, 0, 0][:3]
        found = []
        for place, block in enumerate(blocks):
            term = _Term(0, self.read(block))
            if kind in ("affine", "activation"):
                rows = [self.columns(number, blocks)[place] for number in numbers]
                # Ones keep an activation finite in the columns that nothing reads.
                term = term._replace(weight=self.parameter(*rows, padding=_ONES))
            if kind == "activation":
                term = term._replace(kind=op.ACTIVATE, b=self.slot(block.level), size=step.code)
            elif kind == "spread":
                if step.scheme not in self.code.schemes:
                    self.code.schemes.append(step.scheme)
                term = term._replace(kind=op.SPREAD, size=self.code.schemes.index(step.scheme))
                if len(given) > 1:
                    term = term._replace(kind=op.SPREAD_PAIRS, b=self.read(given[1][place]))
            else:
                kinds = {"affine": op.SCALE, "max": op.MAX, "sum": op.TOTAL, "mean": op.TOTAL}
                term = term._replace(kind=kinds[kind], size=kind == "mean")
            block = _Block(block.width, step.level, (term,))
            found.append(self.seal(block) if kind in ("activation", "max") else block)
        return self.biased(found, step.bias)

    def finish(self) -> Code:
        """Give each slot the fewest rows that its readers need."""
        ops, levels = np.array(self.loads + self.ops, np.int64), self.levels
        hops = np.zeros(len(levels), np.int64)
        for kind, out, a, b, *_ in self.ops[::-1]:
            needed = 0 if kind == op.STORE else hops[out]
            hops[a] = max(hops[a], needed + (kind in (op.SPREAD, op.SPREAD_PAIRS)))
            if kind in (op.ACTIVATE, op.SHRINK):
                hops[b] = max(hops[b], needed)
        code, leaf = self.code, np.isin(ops[:, op.A], [load[op.OUT] for load in self.loads])
        code.rows = np.array([LEVELS.index(level) for level in levels]) + hops
        stored = np.minimum(code.rows[ops[:, op.A]], 2)
        rows = np.where(ops[:, op.KIND] == op.STORE, stored, code.rows[ops[:, op.OUT]])
        code.ops = np.column_stack([ops, rows, leaf])
        code.gather = torch.from_numpy(np.concatenate(self.rows).reshape(-1))
        return code


def _widths(width: int) -> list[int]:
    return [min(LANES, width - start) for start in range(0, width, LANES)]


def lower(once: Sequence[Step], each: Sequence[Step] = ()) -> Code:
    """Code that stores one row of each step in `once` per instance, and every row of `each`."""
    outputs, lowering = simplified([*once, *each]), _Lowering()
    uses, values = readers(outputs), dict[Step, list[_Block]]()

    def value(step: Step) -> list[_Block]:
        if step not in values:
            values[step] = lowering.leaf(step)
        return values[step]

    for step in in_order(outputs):
        if not step.fixed:
            if (
                step.kind in ("linear", "spread")
                and step.level == "node"
                and step.width > MAX_WIDTH
            ):
                raise UnfusableError(f"a layer is wider than {MAX_WIDTH}")
            blocks = lowering.lower(step, [value(read) for read in step.inputs])
            values[step] = blocks if uses[step] == 1 else [*map(lowering.seal, blocks)]
    for place, step in enumerate(outputs):
        widths = lowering.code.widths[place >= len(once)]
        column = sum(widths)
        widths.append(step.width)
        for block in value(step):
            term = _Term(op.STORE, lowering.read(block), place >= len(once), block.width, column)
            lowering.ops.append([term.kind, term.a, *term[1:], 1, 0])
            column += block.width
    return lowering.finish()
