"""The state of one forward pass, shared by the layers of a target's private copy."""

from collections.abc import Hashable
from dataclasses import dataclass, field
from typing import Any

from torch import Tensor

from gnnxai.core.engine.pooling import Pools
from gnnxai.core.graphs.graph import Graph
from gnnxai.core.graphs.types import Relation

MEANINGS = ("message", "weight")


@dataclass(eq=False)
class Piece:
    """A layer's embeddings, or in a typed graph those of one type of nodes."""

    tensor: Tensor
    depth: int
    kind: str | None = None
    axis: int = 0  # of the nodes


@dataclass(eq=False)
class Call:
    graph: Graph
    mask: Tensor | None = None  # one value per edge
    meaning: str = "message"
    pieces: list[Piece] = field(default_factory=list)
    tracked: Tensor | None = None  # a zero that is added to each piece, to give it a gradient
    given: dict[Any, tuple[Any, ...]] = field(default_factory=dict)  # each layer's arguments
    # Per id of an edge list that the model cut from another: it, the other, and the columns.
    cuts: dict[int, tuple[Tensor, Tensor, Any]] = field(default_factory=dict)
    relations: dict[Relation, Tensor] = field(default_factory=dict)  # their parts of the mask
    # Per sum over a graph's nodes, what was summed. `pooled` replaces the sums, in call order.
    summed: list[Tensor] = field(default_factory=list)
    pooled: list[Tensor] | None = None
    pools: Pools = field(default_factory=dict)
    pools_by_max: bool = False
    # What the checks read: each propagation's edges and result, and whether any ran backwards.
    steps: list[tuple[Any, Any]] = field(default_factory=list)
    reverses: bool = False
    shared: dict[Hashable, Any] = field(default_factory=dict)
    # If not 0, the first layer runs on the nodes within so many hops of the centres, and each
    # propagation takes one hop off. A layer's own call then has the whole one, and its nodes there.
    reach: int = 0
    outer: "tuple[Call, Tensor] | None" = None
    inner: "Call | None" = None  # that layer's call, while it runs


class Slot:
    """Where instrumented layers find the current call."""

    call: Call
