"""The model to explain."""

import copy
import hashlib
import re
import threading
from collections.abc import Callable, Hashable, Mapping, Sequence
from contextlib import AbstractContextManager
from dataclasses import replace
from typing import Any

import torch
from torch import Tensor, nn
from torch_geometric.nn.conv import MessagePassing

from gnnxai.core.engine.call import MEANINGS, Call
from gnnxai.core.engine.embeddings import assembled
from gnnxai.core.engine.engine import Engine, snapshot
from gnnxai.core.engine.program import UnfusableError
from gnnxai.core.engine.signature import PAIRS, Signature
from gnnxai.core.graphs.graph import Graph
from gnnxai.core.graphs.instances import Instances, chunk_limit
from gnnxai.core.graphs.store import Store
from gnnxai.core.model.binding import WANTS, Bound, Kernel, Output
from gnnxai.core.model.fusing import fuse
from gnnxai.core.model.outputs import OUTPUTS, Reading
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

DELETING = "CausalScreening, ClusterScreening, CXPlain and Gem only delete edges"
BY_NODES = 'CausalScreening(level="nodes") deletes nodes'


def _picks(select: Callable[[Any], Any]) -> object:
    """The names and constants by which a function picks, which are the same in any process."""
    if (code := getattr(select, "__code__", None)) is None:
        return re.sub(r" at 0x\w+", "", repr(select))
    cells = [cell.cell_contents for cell in select.__closure__ or ()]
    values = (*code.co_consts, *cells, *(select.__defaults__ or ()))
    return code.co_names, [value for value in values if isinstance(value, str | int)]


def _fingerprint(target: "Target") -> str:
    """A hash of the task, the chosen output, the kinds of propagation, weights and buffers."""
    model, task, chosen = target.model, target.task, target.select and _picks(target.select)
    if chosen or target.column is not None:
        task += repr((chosen, target.column))
    layers = [m for m in model.modules() if isinstance(m, MessagePassing)]
    kinds = [(type(layer).__name__, type(layer.aggr_module).__name__) for layer in layers]
    digest = hashlib.sha256(repr((task, kinds)).encode())
    for tensor in (*model.parameters(), *model.buffers()):
        if not nn.parameter.is_lazy(tensor) and tensor.layout == torch.strided:
            digest.update(tensor.float().cpu().numpy().tobytes())
    return digest.hexdigest()[:16]


def _transient() -> dict[str, Any]:
    return {"_local": threading.local(), "kernels": {}, "backends": set()}


class Target(Reading):
    """A PyG module with its task and output kind. The module is copied and never touched again.

    Args:
        model: Its `forward` takes one `Data`, or tensors by the names that they have in a `Data`.
            For a `HeteroData` each is a dict by type, and a name may end in `_dict`.
        task: "graph", "node" or "link". A link model takes `edge_label_index`, and returns a row
            for each of its pairs.
        output: "logits", "log_probs", "probs" or "regression". One column means two classes.
        hops: How far the prediction for a node or link reaches. Found from the model by default.
        layers: The modules, or their names, whose outputs are the embeddings. By default every
            `MessagePassing` layer, after the normalisation and activation that follow it.
        device: Where to compute. By default, where the model is; for Apple's MPS, the CPU.
        fast: Whether stock layers run as one kernel, or else as sparse products. The results are
            the same.
        inputs: Per parameter of `forward`, the attribute of `Data` that it gets where their names
            differ, or None for nothing.
        select: From a dict, tuple or other object that the model returns, the prediction.
        column: The one column that is the whole output: a yes/no task of several, or one value.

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
        select: Callable[[Any], Any] | None = None,
        column: int | None = None,
    ) -> None:
        require(isinstance(model, nn.Module), f"Expected a torch module; got {type(model)}.")
        model = getattr(model, "_orig_mod", model)  # what `torch.compile` wraps
        require_choice("task", task, ("graph", "node", "link"))
        require(select is None or callable(select), "select must be a function of the output.")
        if column is not None:
            require_count("column", column, 0)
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
        self.task, self.output, self.select, self.column = task, output, select, column
        self.signature = signature = Signature(model, inputs)
        if task == "link" and not (signature.takes_data or PAIRS in signature.sources.values()):
            raise UnsupportedError(
                f"With task='link' the model's forward({', '.join(signature.names)}) must have a "
                f'parameter named {PAIRS}. For another name, pass inputs={{"name": "{PAIRS}"}}.'
            )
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
        self.fingerprint = _fingerprint(self)
        # Each call checks afresh from `declared`, and works on a view with its own findings.
        self.declared = self.traits = Traits(fast=fast, hops=hops)
        vars(self).update(_transient())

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

    def kernel(self, store: Store) -> Kernel:
        """The model as one kernel for these inputs. `UnfusableError` says why there is none."""
        if not self.declared.fast:
            raise UnfusableError("fast=False")
        if self.device.type != "cpu":
            raise UnfusableError("the kernel runs on the CPU only")
        if self.task == "link" or store.types is not None:
            raise UnfusableError("the kernel lacks links and typed graphs")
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

        It is slower than `bind`, and lets gradients be taken by a plain model's embeddings.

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
        embeds: bool = True,
    ) -> Output:
        if self.traits.batchable or len(graph) == 1:
            call = Call(graph, mask, meaning, reach=reach)
            raw = self.engine(call, replaced, mode)
            pieces = call.pieces if embeds else []
            embeddings = assembled(graph, pieces, [piece.tensor for piece in pieces])
            return Output(self.logits(self.rows(raw, graph)), embeddings, call.pools)
        outputs = []
        for index in torch.arange(len(graph), device=graph.device).split(1):
            member, nodes, edges = graph.take(index)
            cut = {
                k: v[nodes if k in graph.store.node else edges] for k, v in (replaced or {}).items()
            }
            own = None if mask is None else mask[edges]
            outputs.append(self.by_layers(member, own, meaning, cut, mode, reach, embeds))
        layers = zip(*(output.embeddings for output in outputs), strict=True)
        return Output(torch.cat([o.logits for o in outputs]), [torch.cat(h) for h in layers], {})

    @torch.enable_grad()
    def slopes(self, graph: Graph, classes: Tensor) -> tuple[list[Tensor], list[Tensor]]:
        """Each layer's embeddings, and the gradient of the classes' `margin` by them."""
        self.backends.add("layers: the method looks inside the model")
        if not self.traits.batchable and len(graph) > 1:
            members = torch.arange(len(graph), device=graph.device).split(1)
            each = [self.slopes(graph.take(index)[0], classes[index]) for index in members]
            joined = [
                [*map(torch.cat, zip(*side, strict=True))] for side in zip(*each, strict=True)
            ]
            return joined[0], joined[1]
        call = Call(graph, tracked=torch.zeros((), device=graph.device, requires_grad=True))
        margin = self.margin(self.logits(self.rows(self.engine(call), graph)), classes).sum()
        values = [piece.tensor for piece in call.pieces]
        if not margin.requires_grad or not values:
            return [], []
        slopes = torch.autograd.grad(margin, values, materialize_grads=True)
        values = [value.detach() for value in values]
        return assembled(graph, call.pieces, values), assembled(graph, call.pieces, slopes)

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

    def drops(self, wanted: bool) -> bool:
        """Whether a method that wants to drop nodes may do so."""
        return wanted and self.traits.drops_nodes

    def require_edges(self, method: str) -> None:
        if self.traits.no_edges:
            raise UnsupportedError(
                f"{method} is about edges. {self.traits.no_edges}"
                + f" {BY_NODES}, and would work." * self.traits.drops_nodes
            )

    def require_masks(self, method: str, meaning: str = "message") -> None:
        self.require_edges(method)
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

    def require_deletion(self, method: str, level: str = "edges", drops: bool = True) -> None:
        if level in ("features", "attributes"):
            return
        if level == "edges" or not self.drops(drops):
            self.require_edges(method if level == "edges" else f"Where nodes stay, {method}")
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
        other.fingerprint = _fingerprint(other)
        return other
