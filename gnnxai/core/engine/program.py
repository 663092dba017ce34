"""A model as a graph of a few kinds of steps, each of which works within one instance."""

from collections import Counter
from collections.abc import Callable, Collection, Iterable, Mapping
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import NamedTuple

import torch
import torch.nn.functional as F
from torch import Tensor

LEVELS = ("graph", "edge", "node")
POOLS = ("sum", "mean", "max")
SUM, MEAN, SYMMETRIC = range(3)


class UnfusableError(Exception):
    """The reason why a model cannot run as one kernel."""


class Scheme(NamedTuple):
    """How a propagation weighs its edges."""

    kind: int = SUM
    loop: float = 0.0  # the weight of the loop that a node without one gets
    gain: float = 1.0
    weighted: bool = False  # whether the graph's own edge weights count


@dataclass(frozen=True, eq=False)
class Step:
    """A matrix with a row per graph, edge or node.

    The kinds are "input", "linear", "affine" (by column), "add", "cat", "relu", "activation",
    "unit" (rows of length one), "spread" (along edges, with GINE's edge term as a second input),
    and the poolings "sum", "mean" and "max".
    """

    kind: str
    level: str
    width: int
    inputs: tuple["Step", ...] = ()
    name: str = ""  # of an input
    weight: Tensor | None = None
    bias: Tensor | None = None
    code: int = 0  # of an activation, in `ops.activations`
    numbers: tuple[float | Tensor, ...] = ()  # an activation's parameters, or the ε of unit rows
    function: Callable[[Tensor], Tensor] | None = None  # the activation or unit rows, in torch
    scheme: Scheme = field(default_factory=Scheme)

    def then(self, kind: str, *others: "Step", **fields: object) -> "Step":
        base = Step(kind, self.level, self.width, (self, *others))
        return replace(base, **fields)  # type: ignore[arg-type]

    @cached_property
    def fixed(self) -> bool:
        """Whether each row depends on the same row of the inputs alone, and so on no mask."""
        own = self.kind not in ("spread", *POOLS)
        return own and all(step.fixed for step in self.inputs)

    @cached_property
    def hops(self) -> int:
        return (self.kind == "spread") + max((step.hops for step in self.inputs), default=0)


@dataclass(frozen=True, eq=False)
class Program:
    output: Step
    embeddings: tuple[Step, ...]
    tail: str | None = None  # "softmax" or "log_softmax", which torch applies to the output
    weights: str | None = None  # the attribute that holds the graph's own edge weights

    @cached_property
    def pools(self) -> list[Step]:
        return [step for step in in_order([self.output]) if step.kind in POOLS]

    def finished(self, output: Tensor) -> Tensor:
        return output if self.tail is None else getattr(output, self.tail)(1)


def in_order(outputs: Iterable[Step], known: Collection[Step] = ()) -> list[Step]:
    """The steps that these need beyond the `known` ones, each after its inputs."""
    found = dict.fromkeys(known)
    waiting = [step for step in outputs if step not in found][::-1]
    while waiting:
        missing = [step for step in waiting[-1].inputs if step not in found]
        if missing:
            waiting += missing[::-1]
        else:
            found[waiting.pop()] = None
    return list(found)[len(known) :]


def readers(outputs: list[Step]) -> Counter[Step]:
    """How often each step is read."""
    return Counter([*outputs, *(read for step in in_order(outputs) for read in step.inputs)])


def evaluate(
    outputs: list[Step], attribute: Callable[[str], Tensor], known: Mapping[Step, Tensor] = {}
) -> list[Tensor]:
    """Steps that work row by row on attributes and `known` values, in torch."""
    values = dict(known)
    for step in in_order(outputs, known):
        given = [values[read] for read in step.inputs]
        if step.kind == "input":
            value = attribute(step.name)
            value = value.reshape(len(value), step.width).float()
        elif step.kind == "cat":
            value = torch.cat(given, dim=1)
        elif step.kind == "add":
            value = given[0] + given[1]
        elif step.kind == "linear":
            assert step.weight is not None
            value = F.linear(given[0], step.weight, step.bias)
        elif step.kind == "affine":
            value = given[0] if step.weight is None else given[0] * step.weight
            value = value if step.bias is None else value + step.bias
        else:
            value = (step.function or torch.relu)(given[0])
        values[step] = value
    return [values[step] for step in outputs]


def _product_first(weight: Tensor, step: Step) -> Step | None:
    """`step` times a matrix, with the product moved to the fixed steps, if it commutes."""
    if step.fixed:
        return step.then("linear", width=len(weight), weight=weight)
    if not (step.kind == "add" or (step.kind == "spread" and len(step.inputs) == 1)):
        return None
    moved = [_product_first(weight, read) for read in step.inputs]
    if None in moved:
        return None
    return replace(step, width=len(weight), inputs=tuple(filter(None, moved)))


def simplified(outputs: list[Step]) -> list[Step]:
    """The same values, with the first layer's product computed before any edge is passed."""
    new: dict[Step, Step] = {}
    for step in in_order(outputs):
        new[step] = replace(step, inputs=tuple(new[read] for read in step.inputs))
        if step.kind == "linear" and step.weight is not None and step.hops == 1:
            moved = _product_first(step.weight, new[step].inputs[0])
            if moved is not None:
                new[step] = moved if step.bias is None else moved.then("affine", bias=step.bias)
    return [new[step] for step in outputs]
