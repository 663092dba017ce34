"""The model to explain."""

import copy
import hashlib
import threading
from collections.abc import Callable, Hashable, Mapping, Sequence
from contextlib import AbstractContextManager
from dataclasses import replace
from typing import Any

import torch
from torch import Tensor, nn
from torch_geometric.nn.conv import MessagePassing

from gnnxai.core.engine.call import MEANINGS, Call
from gnnxai.core.engine.engine import Engine, snapshot
from gnnxai.core.engine.program import UnfusableError
from gnnxai.core.engine.signature import Signature
from gnnxai.core.graphs.graph import Graph
from gnnxai.core.graphs.instances import Instances, chunk_limit
from gnnxai.core.graphs.store import Store
from gnnxai.core.model.binding import WANTS, Bound, Kernel, Output
from gnnxai.core.model.fusing import fuse
from gnnxai.core.model.tolerance import computing
from gnnxai.core.model.traits import Traits
from gnnxai.core.ops.seeding import drawing, private_stream, seeded
from gnnxai.core.ops.segments import pack
from gnnxai.core.system.devices import has_float64
from gnnxai.core.system.errors import (
    GnnxaiError,
    UnsupportedError,
    log,
    require,
    require_choice,
    require_count,
)

OUTPUTS = ("logits", "log_probs", "probs", "regression")
DELETING = "CausalScreening, ClusterScreening, CXPlain, Gem and RGExplainer only delete edges"


def _fingerprint(model: nn.Module, task: str) -> str:
    """A hash of the task, the kinds of propagation, the weights and the buffers."""
    layers = [m for m in model.modules() if isinstance(m, MessagePassing)]
    kinds = [(type(layer).__name__, type(layer.aggr_module).__name__) for layer in layers]
    digest = hashlib.sha256(repr((task, kinds)).encode())
    for tensor in (*model.parameters(), *model.buffers()):
        if not nn.parameter.is_lazy(tensor) and tensor.layout == torch.strided:
            digest.update(tensor.float().cpu().numpy().tobytes())
    return digest.hexdigest()[:16]


def _transient() -> dict[str, Any]:
    return {"_local": threading.local(), "kernels": {}, "backends": set()}


class Target:
    """A PyG module with its task and output kind. The module is copied and never touched again.

    Args:
        model: Its `forward` takes one `Data`, or tensors by the names that they have in a `Data`.
        task: "graph" or "node".
        output: "logits", "log_probs", "probs" or "regression". One column means two classes.
        hops: How far a node's prediction reaches. Found from the model by default.
        layers: The modules, or their names, whose outputs are the embeddings. By default every
            `MessagePassing` layer, after the normalisation and activation that follow it.
        device: Where to compute. By default, where the model is; for Apple's MPS, the CPU.
        fast: Whether stock layers run as one kernel, or else as sparse products. The results are
            the same.
        inputs: Per parameter of `forward`, the attribute of `Data` that it gets where their names
            differ, or None for nothing.

    Example:
        target = Target(model, "node", inputs={"edge_weight": "edge_attr"})
    """

    _local: threading.local
    kernels: dict[Hashable, Kernel | str]  # per kind of input, or the reason why there is none
    backends: set[str]  # those that have run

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
        inputs: Mapping[str, str | None] | None = None,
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
        valid = isinstance(inputs, Mapping) and all(
            isinstance(v, str | None) for v in inputs.values()
        )
        require(valid or inputs is None, "inputs must map parameters to names of attributes.")
        names = {module: name for name, module in model.named_modules()}
        self.layers = None
        if layers is not None:
            self.layers = [names.get(x, "?") if isinstance(x, nn.Module) else x for x in layers]
            for name in self.layers:
                require_choice("Each of layers", name, [n for n in names.values() if n])
        self.task, self.output = task, output
        self.signature = Signature(model, inputs)
        self.model = snapshot(model)
        tensors = [*self.model.parameters(), *self.model.buffers()]
        try:
            self.device = torch.device(device or (tensors[0].device if tensors else "cpu"))
            if not has_float64(self.device):
                log.warning("%s has no float64, so gnnxai computes on the CPU.", self.device)
                self.device = torch.device("cpu")
            self.model.to(self.device)
        except (RuntimeError, AssertionError, TypeError) as error:
            raise GnnxaiError(f"Cannot use device={device!r}: {error}") from error
        self.fingerprint = _fingerprint(self.model, task)
        # Each call checks afresh from `declared`, and works on a view with its own findings.
        self.declared = self.traits = Traits(fast=fast, hops=hops)
        vars(self).update(_transient())

    @property
    def regression(self) -> bool:
        return self.output == "regression"

    def having(self, traits: Traits | None = None, **findings: Any) -> "Target":
        """A view of the same model with other traits."""
        view = object.__new__(type(self))
        vars(view).update(vars(self), traits=replace(traits or self.traits, **findings))
        return view

    def computing(self) -> AbstractContextManager[None]:
        """The block in which to run the model, for results that repeat on its device."""
        return computing(self.model, self.device)

    def watched(self) -> "Target":
        """A view whose `backends` tell what runs from now on."""
        view = self.having()
        view.backends = set()
        return view

    def _per_thread(self, name: str, make: Callable[[nn.Module], Any]) -> Any:
        if not hasattr(self._local, name):
            setattr(self._local, name, make(snapshot(self.model)))
        return getattr(self._local, name)

    @property
    def engine(self) -> Engine:
        fast = self.traits.fast
        return self._per_thread(
            "fast" if fast else "hooked",
            lambda model: Engine(model, self.layers, fast, self.signature),
        )

    @property
    def plain(self) -> nn.Module:
        """A copy of the model with nothing of ours in it."""
        return self._per_thread("plain", lambda model: model)

    def __getstate__(self) -> dict[str, Any]:
        return {name: value for name, value in vars(self).items() if name not in _transient()}

    def __setstate__(self, state: dict[str, Any]) -> None:
        vars(self).update(state, **_transient())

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

    def kernel(self, store: Store) -> Kernel:
        """The model as one kernel for these inputs. `UnfusableError` says why there is none."""
        if not self.declared.fast:
            raise UnfusableError("fast=False")
        if self.device.type != "cpu":
            raise UnfusableError("the kernel runs on the CPU only")
        if store.schema not in self.kernels:
            self.kernels[store.schema] = fuse(self, store)
        found = self.kernels[store.schema]
        if isinstance(found, str) or self.traits.unfused:
            raise UnfusableError(self.traits.unfused or found)
        return found

    def bind(
        self,
        graph: Graph,
        meaning: str = "message",
        wants: str = "logits",
        items: Tensor | None = None,
    ) -> Bound:
        """The model on `graph`, as a differentiable function `(mask=None, replaced=None)`.

        This is the quickest way to run it. A mask is `[edges]`, or `[runs, edges]` for outputs
        whose rows are run after run. Attributes that are `replaced` have rows for every run.

        Args:
            graph: The instances' union.
            meaning: Of the mask: "message" keeps the normalisers, and "weight" renormalises.
            wants: What the output's `embeddings` must hold beside `logits`: nothing for "logits",
                `[nodes, width]` per layer for "nodes", or for "readout" each layer at the centres,
                or else all layers' maxima and their means over each graph.
            items: `[edges]`, each edge's place in the mask, or -1 if it is not masked. With
                `instances.unit`, masks are per unit.
        """
        require_choice("meaning", meaning, MEANINGS)
        require_choice("wants", wants, WANTS)
        return Bound(self, graph, meaning, wants, items)

    def run(
        self,
        graph: Graph,
        mask: Tensor | None = None,
        meaning: str = "message",
        replaced: Mapping[str, Tensor] | None = None,
        mode: AbstractContextManager[Any] | None = None,
    ) -> Output:
        """One pass through the layers, with an optional `[edges]` weight and attributes `replaced`.

        It is slower than `bind`, and lets gradients be taken by the embeddings.

        Returns:
            `logits` as `[instances, classes]`, and `embeddings` as `[nodes, width]` per layer.
        """
        self.backends.add("layers: the method looks inside the model")
        return self.by_layers(graph, mask, meaning, replaced, mode)

    def by_layers(
        self,
        graph: Graph,
        mask: Tensor | None,
        meaning: str,
        replaced: Mapping[str, Tensor] | None,
        mode: AbstractContextManager[Any] | None = None,
        reach: int = 0,
    ) -> Output:
        if self.traits.batchable or len(graph) == 1:
            call = Call(graph, mask, meaning, reach=reach)
            raw = self.engine(call, replaced, mode)
            return Output(self.logits(self.rows(raw, graph)), call.embeddings, call.pools)
        outputs = []
        for index in torch.arange(len(graph), device=graph.device).split(1):
            member, nodes, edges = graph.take(index)
            cut = {
                k: v[nodes if k in graph.store.node else edges] for k, v in (replaced or {}).items()
            }
            own = None if mask is None else mask[edges]
            outputs.append(self.by_layers(member, own, meaning, cut, mode, reach))
        layers = zip(*(output.embeddings for output in outputs), strict=True)
        return Output(torch.cat([o.logits for o in outputs]), [torch.cat(h) for h in layers], {})

    @torch.no_grad()
    def map(
        self, graph: Graph, read: Callable[[Graph, Output], Sequence[Tensor]], wants: str = "nodes"
    ) -> list[Tensor]:
        """Run `graph` chunk by chunk, and join what `read` takes from each."""
        chunks = pack(graph.costs, 2 * chunk_limit(graph.device))
        parts = [graph] if len(chunks) == 1 else (graph.take(index)[0] for index in chunks)
        results = [read(part, self.bind(part, wants=wants)()) for part in parts]
        return [torch.cat(column) for column in zip(*results, strict=True)]

    def predict(self, graph: Graph) -> Tensor:
        """Logits as `[instances, classes]`, or a regression's values, in bounded memory."""
        return self.map(graph, lambda _, output: [output.logits], "logits")[0]

    def outputs(self, instances: Instances) -> Tensor:
        """`predict` for instances, which need not fit in memory together."""
        return torch.cat([self.predict(part.graph) for _, part in instances.parts()])

    def defined(self, logits: Tensor) -> Tensor:
        """Per instance, whether the output is a prediction: no NaN, and nothing infinite.

        Only a log-probability may be minus infinity.
        """
        return (
            logits.amax(-1).isfinite() if self.output == "log_probs" else logits.isfinite().all(-1)
        )

    def saturated(self, logits: Tensor) -> Tensor:
        """Per instance, whether its probabilities are too near 0 or 1 to show a change."""
        if self.output not in ("probs", "log_probs" if self.traits.one_column else None):
            return torch.zeros_like(logits[:, 0], dtype=torch.bool)
        rest = logits.topk(2).values[:, 1]  # `logits` stops at 1e-30, which is e to the −69
        # A single column is p, and 1 − p is lost long before a small probability is.
        return torch.where(self.traits.one_column & (logits.argmax(1) == 1), rest < -12, rest < -69)

    def drops(self, wanted: bool) -> bool:
        """Whether a method that wants to drop nodes may do so."""
        return wanted and self.traits.drops_nodes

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
        instead = "" if self.traits.no_deletion else f" {DELETING}, and would work."
        if self.traits.no_masks:
            raise UnsupportedError(
                f"{method} needs edge masks, which do not reach this model: "
                f"{self.traits.no_masks}.{instead}"
            )
        if meaning == "weight" and not self.traits.weights_delete:
            raise UnsupportedError(
                f"{method} cannot use mask=weight: in this model a weight of 0 does not equal "
                f"deleting the edge. Use mask=message.{instead}"
            )

    def require_deletion(self, method: str) -> None:
        if self.traits.no_deletion:
            instead = (
                "" if self.traits.no_masks else " GNNExplainer only masks them, and would work."
            )
            raise UnsupportedError(
                f"{method} deletes edges, and the model fails on a graph whose edges are deleted "
                f"({self.traits.no_deletion}). It must take its edges, and their attributes, from "
                f"its arguments, and accept a graph with none.{instead}"
            )

    def reinitialised(self, seed: int) -> "Target":
        """The same architecture with fresh random weights."""
        other = copy.copy(self)
        other.model = snapshot(self.model).cpu()
        before = [weight.clone() for weight in other.model.parameters()]
        if not before:
            raise GnnxaiError("The model has no weights to re-initialise.")
        # The offset keeps these weights apart from those that training started with.
        with seeded(1_000_003 + seed), private_stream(1_000_003 + seed), drawing():
            for module in other.model.modules():
                if callable(reset := getattr(module, "reset_parameters", None)):
                    reset()
            for weight, old in zip(other.model.parameters(), before, strict=True):
                if weight.dim() > 1 and torch.equal(weight, old):
                    nn.init.xavier_uniform_(weight)
        other.model.to(self.device)
        other.fingerprint = _fingerprint(other.model, self.task)
        return other
