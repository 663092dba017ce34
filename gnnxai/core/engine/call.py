"""The state of one forward pass, shared by the layers of a target's private copy."""

from collections.abc import Hashable
from dataclasses import dataclass, field
from typing import Any

from torch import Tensor

from gnnxai.core.engine.pooling import Pools
from gnnxai.core.graphs.graph import Graph

MEANINGS = ("message", "weight")


@dataclass(eq=False)
class Call:
    graph: Graph
    mask: Tensor | None = None  # one value per edge
    meaning: str = "message"
    embeddings: list[Tensor] = field(default_factory=list)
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


class Slot:
    """Where instrumented layers find the current call."""

    call: Call
