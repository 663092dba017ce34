"""A model on one graph, as a function from masks to outputs, on either back end."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import TYPE_CHECKING, NamedTuple

import torch
import torch.nn.functional as F
from torch import Tensor

from gnnxai.core.engine.fused import Compiled, Fused
from gnnxai.core.engine.pooling import Pools, readout
from gnnxai.core.engine.program import Program, Step, UnfusableError
from gnnxai.core.graphs.graph import Graph

if TYPE_CHECKING:
    from gnnxai.core.model.target import Target

WANTS = ("logits", "readout", "nodes")
Replaced = Mapping[str, Tensor] | None


class Output(NamedTuple):
    logits: Tensor  # [instances, classes], or the values of a regression
    embeddings: list[Tensor]  # per layer, [nodes, width]
    pools: Pools  # what the model pooled, for losses to reuse


class Pooled(Output):
    """An output whose `embeddings` are the readout."""


def _pooled(kind: str, layers: tuple[Step, ...]) -> Step:
    joined = layers[0].then("cat", *layers[1:], width=sum(layer.width for layer in layers))
    return joined.then(kind, level="graph")


@dataclass(eq=False)
class Kernel:
    """A program, with its code for each thing that may be wanted of it."""

    program: Program
    known: dict[tuple[str, bool], Compiled] = field(default_factory=dict)

    def compiled(self, wants: str, every_row: bool) -> Compiled:
        if (wants, every_row) not in self.known:
            output, layers = self.program.output, self.program.embeddings
            once, each = ([], [output]) if every_row else ([output], [])
            if wants == "pooled":  # what the model pools, in place of its output
                each = [pool.inputs[0] for pool in self.program.pools]
            elif wants == "nodes" or (wants == "readout" and every_row):
                each += layers
            elif wants == "readout" and output.level == "node":
                once += layers
            elif wants == "readout" and layers:
                once += [_pooled("max", layers), _pooled("mean", layers)]
            self.known[wants, every_row] = Compiled(self.program, once, each)
        return self.known[wants, every_row]


class Bound:
    """What `Target.bind` returns. It serves one thread."""

    def __init__(
        self, target: "Target", graph: Graph, meaning: str, wants: str, items: Tensor | None
    ) -> None:
        self.target, self.graph = target, graph
        self.meaning, self.wants, self.items = meaning, wants, items
        self.copies: dict[int, Bound] = {}
        # Whether one node's or link's rows are all that is read of each member.
        self.centred = graph.centre is not None and len(graph.centre) == len(graph)
        self.centred &= wants != "nodes"
        self.fused: Fused | None = None
        try:
            every_row = graph.centre is not None and not self.centred
            compiled = target.kernel(graph.store).compiled(wants, every_row)
            centres = graph.centre if self.centred else None
            self.fused = Fused(compiled, graph, centres, items, meaning == "weight")
        except UnfusableError as error:
            self.reason = str(error)

    def __call__(self, mask: Tensor | None = None, replaced: Replaced = None) -> Output:
        masks = mask if mask is None or mask.dim() == 2 else mask[None]
        if masks is not None and len(masks) > 1 and (replaced or self.fused is None):
            return self._of_copies(masks, replaced)
        if self.fused is None:
            return self._by_layers(masks, replaced, self.reason)
        if self.fused.compiled.program.weights in (replaced or ()):
            return self._by_layers(masks, replaced, "the method varies the graph's own weights")
        self.target.backends.add("fused")
        rows, *embeddings = self.fused(masks, replaced)
        graph = self.graph
        if graph.centre is not None and not self.centred:

            def at_centres(values: Tensor) -> Tensor:
                return values.unflatten(0, (-1, graph.num_nodes))[:, graph.centre].flatten(0, 1)

            rows = at_centres(rows)
            embeddings = embeddings if self.wants == "nodes" else [*map(at_centres, embeddings)]
        rows = self.fused.compiled.program.finished(rows)
        kind = Pooled if self.wants == "readout" else Output
        return kind(self.target.logits(rows), embeddings, {})

    def _per_edge(self, masks: Tensor) -> Tensor:
        if self.items is None:
            return masks
        places = self.items.remainder(masks.size(1) + 1)  # -1 becomes the place of the padding
        return F.pad(masks, (0, 1), value=1).index_select(1, places)

    def _of_copies(self, masks: Tensor, replaced: Replaced) -> Output:
        """Runs that cannot share the graph, as one run of as many copies."""
        if len(masks) not in self.copies:
            members = torch.arange(len(self.graph), device=self.graph.device)
            graph = self.graph.take(members.repeat(len(masks)))[0]
            self.copies[len(masks)] = self.target.bind(graph, self.meaning, self.wants)
        return self.copies[len(masks)](self._per_edge(masks).reshape(-1), replaced)

    def _by_layers(self, masks: Tensor | None, replaced: Replaced, reason: str) -> Output:
        graph = self.graph
        self.target.backends.add(f"layers: {reason}")
        reach = self.target.traits.reach if self.centred else 0
        mask = None if masks is None else self._per_edge(masks).reshape(-1)
        output = self.target.by_layers(
            graph, mask, self.meaning, replaced, None, reach, self.wants != "logits"
        )
        if self.wants != "readout":
            return output
        return Pooled(output.logits, readout(output.embeddings, graph, output.pools), {})
