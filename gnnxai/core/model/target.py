"""The model to explain."""

import copy
import threading
import zlib
from collections.abc import Callable, Mapping, Sequence
from contextlib import AbstractContextManager
from dataclasses import dataclass
from functools import cached_property
from typing import Any, NamedTuple

import torch
from torch import Tensor, nn

from gnnxai.core.engine.call import Call
from gnnxai.core.engine.engine import Engine, snapshot
from gnnxai.core.engine.pooling import Pools
from gnnxai.core.engine.signature import Signature
from gnnxai.core.graphs.graph import Graph
from gnnxai.core.graphs.instances import chunk_limit
from gnnxai.core.ops.seeding import seeded
from gnnxai.core.ops.segments import pack
from gnnxai.core.system.errors import (
    GnnxaiError,
    UnsupportedError,
    require,
    require_choice,
    require_count,
)

OUTPUTS = ("logits", "log_probs", "probs", "regression")
DELETING = "CausalScreening, ClusterScreening, CXPlain, Gem and RGExplainer only delete edges"


class Output(NamedTuple):
    logits: Tensor  # [instances, classes], or the values of a regression
    embeddings: list[Tensor]  # per layer, [nodes, width]
    pools: Pools  # what the model pooled, for losses to reuse


@dataclass
class Traits:
    """What the checks found out about a model."""

    checked: bool = False
    fast: bool = True
    batchable: bool = True
    hops: int | None = None
    both_ways: bool = False
    no_masks: str | None = None  # the reason, if masks do not reach the model
    weights_delete: bool = True
    rewires: bool = False  # whether layers see other edges than the input's, loops apart
    warnings: tuple[str, ...] = ()


class Target:
    """A PyG module with its task and output kind. The module is copied and never touched again.

    Args:
        task: "graph" or "node".
        output: "logits", "log_probs", "probs" or "regression". One column means two classes.
        hops: How far a node's prediction reaches. Found from the model by default.
        layers: The modules, or their names, whose outputs are the embeddings. By default every
            `MessagePassing` layer, after the normalisation and activation that follow it.
        device: Where to compute. By default, where the model is.
        fast: Whether stock layers run as sparse products. The results are the same.
    """

    def __init__(
        self,
        model: nn.Module,
        task: str,
        output: str = "logits",
        *,
        hops: int | None = None,
        layers: Sequence[str | nn.Module] | None = None,
        device: str | torch.device | None = None,
        fast: bool = True,
    ) -> None:
        require(isinstance(model, nn.Module), f"Expected a torch module; got {type(model)}.")
        if task in ("edge", "link"):
            raise UnsupportedError(
                "No method supports link prediction yet. Every method works on a node or graph "
                "model, such as one that scores a link's enclosing subgraph."
            )
        require_choice("task", task, ("graph", "node"))
        require_choice("output", output, OUTPUTS)
        if hops is not None:
            require_count("hops", hops)
        names = {module: name for name, module in model.named_modules()}
        self.layers = None
        if layers is not None:
            self.layers = [names.get(x, "?") if isinstance(x, nn.Module) else x for x in layers]
            for name in self.layers:
                require_choice("Each of layers", name, [n for n in names.values() if n])
        self.task, self.output = task, output
        self.signature = Signature(model)
        self.model = snapshot(model)
        tensors = [*self.model.parameters(), *self.model.buffers()]
        self.device = torch.device(device or (tensors[0].device if tensors else "cpu"))
        self.model.to(self.device)
        self.traits = Traits(fast=fast, hops=hops)
        self._local = threading.local()

    @property
    def regression(self) -> bool:
        return self.output == "regression"

    @property
    def engine(self) -> Engine:
        engine = getattr(self._local, "engine", None)
        if engine is None or engine.fast != self.traits.fast:
            engine = Engine(snapshot(self.model), self.layers, self.traits.fast)
            self._local.engine = engine
        return engine

    @cached_property
    def fingerprint(self) -> int:
        """A checksum of the weights."""
        tensors = (t.float().cpu().contiguous().numpy() for t in self.model.parameters())
        return zlib.crc32(b"".join(tensor.tobytes() for tensor in tensors))

    def __getstate__(self) -> dict[str, Any]:
        return {name: value for name, value in vars(self).items() if name != "_local"}

    def __setstate__(self, state: dict[str, Any]) -> None:
        vars(self).update(state, _local=threading.local())

    def rows(self, raw: Any, graph: Graph) -> Tensor:
        """The model's raw output with one row per instance."""
        if not isinstance(raw, Tensor):
            raise UnsupportedError(
                f"The model returns a {type(raw).__name__}. Wrap it to return the prediction alone."
            )
        count = len(graph) if self.task == "graph" else graph.num_nodes
        if count == 1 and raw.dim() < 2:
            raw = raw.reshape(1, -1)
        if raw.dim() not in (1, 2) or len(raw) != count:
            raise UnsupportedError(
                f"With task={self.task!r} the model must return one row per {self.task} ({count} "
                f"here), but it returns shape {tuple(raw.shape)}."
            )
        raw = raw if raw.dim() == 2 else raw[:, None]
        return raw if graph.centre is None else raw.index_select(0, graph.centre)

    def logits(self, rows: Tensor) -> Tensor:
        """Any output kind as logits with one column per class."""
        if self.regression:
            return rows
        if rows.size(1) == 1:
            if self.output == "logits":
                return torch.cat([torch.zeros_like(rows), rows], dim=1)
            rows = rows.exp() if self.output == "log_probs" else rows
            return torch.cat([1 - rows, rows], dim=1).clamp(min=1e-30).log()
        return rows.clamp(min=1e-30).log() if self.output == "probs" else rows

    def run(
        self,
        graph: Graph,
        mask: Tensor | None = None,
        meaning: str = "message",
        replaced: Mapping[str, Tensor] | None = None,
        mode: AbstractContextManager[Any] | None = None,
    ) -> Output:
        """One forward pass, with an optional weight per edge and attributes `replaced`."""
        if self.traits.batchable or len(graph) == 1:
            call = Call(graph, mask, meaning)
            raw = self.engine(call, replaced, mode)
            return Output(self.logits(self.rows(raw, graph)), call.embeddings, call.pools)
        outputs = []
        for index in torch.arange(len(graph), device=graph.device).split(1):
            member, nodes, edges = graph.take(index)
            cut = {
                k: v[nodes if k in graph.store.node else edges] for k, v in (replaced or {}).items()
            }
            outputs.append(
                self.run(member, None if mask is None else mask[edges], meaning, cut, mode)
            )
        layers = zip(*(output.embeddings for output in outputs), strict=True)
        return Output(torch.cat([o.logits for o in outputs]), [torch.cat(h) for h in layers], {})

    @torch.no_grad()
    def map(self, graph: Graph, read: Callable[[Graph, Output], Sequence[Tensor]]) -> list[Tensor]:
        """Run `graph` chunk by chunk, and join what `read` takes from each."""
        chunks = pack(graph.costs, 2 * chunk_limit(graph.device))
        parts = [graph] if len(chunks) == 1 else (graph.take(index)[0] for index in chunks)
        results = [read(part, self.run(part)) for part in parts]
        return [torch.cat(column) for column in zip(*results, strict=True)]

    def predict(self, graph: Graph) -> Tensor:
        return self.map(graph, lambda _, output: [output.logits])[0]

    def decide(self, logits: Tensor) -> Tensor:
        """What is explained by default: the predicted classes, or a regression's values."""
        return logits if self.regression else logits.argmax(1)

    def support(self, logits: Tensor, classes: Tensor) -> Tensor:
        """Per instance, log p(class); for a regression, minus the squared change."""
        if self.regression:
            return -(logits - classes).square().sum(1)
        return logits.log_softmax(1).gather(1, classes[:, None])[:, 0]

    def log_odds(self, logits: Tensor, classes: Tensor) -> Tensor:
        """Orders outputs as `support` does, but does not saturate."""
        if self.regression:
            return self.support(logits, classes)
        others = logits.scatter(1, classes[:, None], -torch.inf).logsumexp(1)
        return logits.gather(1, classes[:, None])[:, 0] - others

    def margin(self, logits: Tensor, classes: Tensor) -> Tensor:
        """The class's logit above the mean of the others; for a regression, its summed values."""
        if self.regression:
            return logits.sum(1)
        own = logits.gather(1, classes[:, None])[:, 0]
        return own - (logits.sum(1) - own) / (logits.size(1) - 1)

    def require_masks(self, method: str, meaning: str = "message") -> None:
        if self.traits.no_masks:
            raise UnsupportedError(
                f"{method} needs edge masks, which do not reach this model: "
                f"{self.traits.no_masks}. {DELETING}, and would work."
            )
        if meaning == "weight" and not self.traits.weights_delete:
            raise UnsupportedError(
                f"{method} cannot use mask=weight: in this model a weight of 0 does not equal "
                f"deleting the edge. Use mask=message. {DELETING}, and would work too."
            )

    def reinitialised(self, seed: int) -> "Target":
        """The same architecture with fresh random weights."""
        other = copy.copy(self)
        vars(other).pop("fingerprint", None)
        other.model, other.traits = snapshot(self.model).cpu(), copy.copy(self.traits)
        before = [weight.clone() for weight in other.model.parameters()]
        if not before:
            raise GnnxaiError("The model has no weights to re-initialise.")
        # The offset keeps these weights apart from those that training started with.
        with seeded(1_000_003 + seed):
            for module in other.model.modules():
                if callable(reset := getattr(module, "reset_parameters", None)):
                    reset()
            for weight, old in zip(other.model.parameters(), before, strict=True):
                if weight.dim() > 1 and torch.equal(weight, old):
                    nn.init.xavier_uniform_(weight)
        other.model.to(self.device)
        return other
