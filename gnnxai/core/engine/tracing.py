"""One forward pass of an unmodified model, recorded as a `Program`.

The program holds for every graph, because the model's own code learns nothing of the traced one:
reading a value, or a number of nodes or edges, ends the trace as an unknown step does.
"""

import sys
from collections.abc import Callable
from functools import partial
from typing import Any

import torch
from torch import Tensor, nn
from torch.overrides import TorchFunctionMode
from torch_geometric.nn import APPNP, GCNConv, GINConv, GINEConv, GraphConv, SAGEConv
from torch_geometric.nn.conv import MessagePassing

from gnnxai.core.engine.program import MEAN, SUM, SYMMETRIC, Program, Scheme, Step, UnfusableError
from gnnxai.core.engine.readout import FOLLOWED
from gnnxai.core.engine.rules import RULES, Value
from gnnxai.core.engine.signature import Signature
from gnnxai.core.graphs.graph import Graph

LAYERS = (GCNConv, APPNP, GraphConv, SAGEConv, GINConv, GINEConv)
_HARMLESS = {"dim", "ndim", "dtype", "device", "layout", "requires_grad"}
_HARMLESS |= {"is_floating_point", "is_cuda", "is_cpu", "is_sparse", "is_contiguous"}
_SIZES = {"size", "shape", "__len__", "numel"}
_COMPARISONS = ("lt", "le", "gt", "ge", "eq", "ne")
_RENAMED = {"__radd__": "add", "__rmul__": "mul", "__truediv__": "div", "__itruediv__": "div"}


def _asked_by_user() -> bool:
    """Whether the nearest caller outside torch is the model's own code, and not PyG's."""
    frame: Any = sys._getframe()
    while (name := frame.f_globals.get("__name__", "")) == __name__ or name.startswith("torch."):
        frame = frame.f_back
    return not name.startswith("torch_geometric.")


def _tensors(values: Any) -> list[Tensor]:
    if isinstance(values, list | tuple):
        return [tensor for value in values for tensor in _tensors(value)]
    return [values] if isinstance(values, Tensor) else []


class _Count(int):
    """A number of nodes or graphs, which the model may pass on and not compute with."""

    tracer: "_Tracer"


def _watch(name: str) -> None:
    def method(self: _Count, *others: Any) -> Any:
        self.tracer.reads_size()
        found = getattr(int, name)(self, *others)
        return self.tracer.count(found) if type(found) is int else found

    setattr(_Count, name, method)


for _name in (*_COMPARISONS, "bool", "float", "add", "sub", "mul", "truediv", "floordiv", "pow"):
    for _form in {f"__{_name}__", f"__r{_name}__"} & set(vars(int)):
        _watch(_form)


class _Tracer(TorchFunctionMode):
    """Knows a tensor by its storage, so that a write through one view reaches all."""

    def __init__(self, graph: Graph) -> None:
        super().__init__()
        self.graph = graph
        self.known: dict[int, tuple[Tensor, Value]] = {}
        self.embeddings: list[Tensor] = []
        self.weights: str | None = None
        self.reason: str | None = None  # kept, in case the model catches the error

    def refuse(self, reason: str) -> UnfusableError:
        self.reason = self.reason or reason
        return UnfusableError(self.reason)

    def reads_size(self) -> None:
        if _asked_by_user():
            raise self.refuse("the model reads its number of nodes, edges or graphs")

    def count(self, number: int) -> int:
        counted = _Count(number)
        counted.tracer = self
        return counted

    @staticmethod
    def _key(tensor: Tensor) -> int:
        with torch._C.DisableTorchFunction():
            return tensor.untyped_storage().data_ptr() if tensor.layout == torch.strided else 0

    def note(self, tensor: Tensor, value: Value) -> Tensor:
        self.known[self._key(tensor)] = tensor, value
        return tensor

    def value(self, given: Any) -> Any:
        """What a tensor stands for; anything else, and a constant, stands for itself."""
        if isinstance(given, list | tuple):
            return [self.value(item) for item in given]
        if isinstance(given, Tensor) and self._key(given) in self.known:
            return self.known[self._key(given)][1]
        return given

    def __torch_function__(
        self, func: Callable[..., Any], types: Any, args: Any = (), kwargs: Any = None
    ) -> Any:
        kwargs, name = kwargs or {}, getattr(func, "__name__", "")
        name = func.__self__.__name__ if name == "__get__" else name  # type: ignore[attr-defined]
        given = _tensors([*args, *kwargs.values()])
        if any(isinstance(item, _Count) for item in (*args, *kwargs.values())):
            self.reads_size()
        traced = [tensor for tensor in given if self._key(tensor) in self.known]
        if not traced or name in _HARMLESS:
            return func(*args, **kwargs)
        if name in _SIZES or (name == "__int__" and self.value(args[0]) == "last"):
            axis = [*args[1:], *kwargs.values()] if name == "size" else []
            matrix = isinstance(self.value(args[0]), Step) and args[0].dim() == 2
            if not (matrix and axis in ([1], [-1])):
                self.reads_size()
            return func(*args, **kwargs)
        plain = _RENAMED.get(name, name.removeprefix("__i").strip("_"))
        values = self.value(args), {key: self.value(item) for key, item in kwargs.items()}
        out = func(*args, **kwargs)
        try:
            found = RULES[plain](out, *values[0], **values[1]) if plain in RULES else None
        except TypeError:  # arguments that the rule does not know
            found = None
        if isinstance(found, Step):  # nothing may be broadcast across rows, or turned round
            shapes = [t.shape for t in traced if isinstance(self.value(t), Step)]
            flat = found.width == 1 and out.dim() == 1
            same = all(s[0] == len(out) for s in shapes) or found.kind in ("sum", "max")
            found = found if same and (flat or out.shape[1:] == (found.width,)) else None
        if found is None or (not isinstance(found, str) and out.dtype != torch.float32):
            raise self.refuse(f"the kernel lacks this use of `{name}`")
        if name in FOLLOWED and self.embeddings and args and args[0] is self.embeddings[-1]:
            self.embeddings[-1] = out
        return self.note(out, found)

    def spread(self, x: Any, edges: Any, weight: Any, scheme: Scheme, *term: Any) -> Tensor:
        """Only shapes matter in a trace, so the result is any tensor like `x`."""
        step, given, extra = self.value(x), self.value(weight), self.value(term)
        if edges is not self.graph.edge_index or getattr(step, "level", None) != "node":
            raise self.refuse("a layer gets other edges or rows than the graph's")
        if weight is not None:
            plain = isinstance(given, Step) and given.kind == "input" and given.level == "edge"
            if not plain or given.width != 1 or self.weights not in (None, given.name):
                raise self.refuse("the model computes its own edge weights")
            self.weights, scheme = given.name, scheme._replace(weighted=True)
        if any(getattr(e, "level", None) != "edge" or e.width != step.width for e in extra):
            raise self.refuse("GINEConv gets no matrix of edge features")
        with torch._C.DisableTorchFunction():
            out = torch.zeros_like(x)
        return self.note(out, step.then("spread", *extra, scheme=scheme))

    def record(self, _module: nn.Module, _inputs: Any, out: Any) -> None:
        out = out[0] if isinstance(out, tuple) else out
        step = self.value(out)
        if isinstance(step, Step) and step.level == "node" and out.dim() == 2:
            self.embeddings.append(out)


def _normalising(
    tracer: _Tracer, layer: Any, x: Any, edge_index: Any, edge_weight: Any = None
) -> Tensor:
    # PyG's `improved` only takes effect when weights are given.
    loop = 2.0 if getattr(layer, "improved", False) and edge_weight is not None else 1.0
    scheme = Scheme(SYMMETRIC, loop * layer.add_self_loops) if layer.normalize else Scheme()
    if isinstance(layer, GCNConv):
        h = tracer.spread(layer.lin(x), edge_index, edge_weight, scheme)
        return h if layer.bias is None else h + layer.bias
    if layer.training and layer.dropout:
        raise tracer.refuse("APPNP drops edges")
    h, kept = x, x * layer.alpha
    for _ in range(layer.K):
        h = tracer.spread(h, edge_index, edge_weight, scheme._replace(gain=1 - layer.alpha)) + kept
    return h


def _propagate(
    tracer: _Tracer, layer: Any, edge_index: Any, size: Any = None, **given: Any
) -> Tensor:
    if size is not None:
        raise tracer.refuse("a layer gets other edges or rows than the graph's")
    term = [given["edge_attr"]] if isinstance(layer, GINEConv) else []
    term = [layer.lin(term[0])] if term and layer.lin is not None else term
    scheme = Scheme(MEAN if layer.aggr == "mean" else SUM)
    return tracer.spread(given["x"][0], edge_index, given.get("edge_weight"), scheme, *term)


def unknown_layer(model: nn.Module) -> str | None:
    """Why the layers alone rule the kernel out, if they do."""
    for layer in model.modules():
        if isinstance(layer, MessagePassing):
            name, sums = type(layer).__name__, ("add", "sum")
            aggregations = sums if isinstance(layer, GCNConv | APPNP) else (*sums, "mean")
            if type(layer) not in LAYERS:
                return f"the kernel lacks {name}"
            if layer.explain is False:
                return f"its {name} takes no mask"
            if layer.flow != "source_to_target" or layer.aggr not in aggregations:
                return f"the kernel lacks this {name}'s aggregation or flow"
    return None


def trace(
    model: nn.Module,
    signature: Signature,
    graph: Graph,
    layers: list[str] | None = None,
    select: Callable[[Any], Any] | None = None,
    column: int | None = None,
) -> Program:
    """Run `model`, which is of no use afterwards, on a `graph` of several members.

    `select` and `column` pick the output, as they do for a `Target`.
    """
    if reason := unknown_layer(model):
        raise UnfusableError(reason)
    tracer = _Tracer(graph)
    passing = [layer for layer in model.modules() if isinstance(layer, MessagePassing)]
    for layer in passing:
        if isinstance(layer, GCNConv | APPNP):
            layer.forward = partial(_normalising, tracer, layer)
        else:
            layer.propagate = partial(_propagate, tracer, layer)
    for layer in passing if layers is None else map(model.get_submodule, layers):
        layer.register_forward_hook(tracer.record)

    arguments = signature.arguments(graph, {}, tracer.count)
    for structure in (graph.edge_index, graph.node_ptr):
        tracer.note(structure, "opaque")
    tracer.note(graph.batch, "batch")
    store = graph.store
    for name in store.names:
        if (tensor := graph.cache.get(("input", name))) is not None:
            level = next((k for k in ("node", "edge", "graph") if name in getattr(store, k)), None)
            usual = level and tensor.dim() < 3 and name not in (*store.axes, *store.points_at)
            step = Step("input", str(level), tensor[:1].numel(), name=name)
            tracer.note(tensor, step if usual and tensor.numel() else "opaque")
    with tracer, torch.no_grad():
        raw = model(**arguments)
        found = tracer.value(select(raw) if select else raw)
    output, tail = found if isinstance(found, tuple) else (found, None)
    if tracer.reason or not isinstance(output, Step) or not output.hops:
        raise tracer.refuse("the output does not come from stock layers")
    if column is not None:
        if tail:
            raise tracer.refuse("the kernel lacks one column of a softmax")
        weight = torch.eye(output.width, device="cpu")[[column]]
        output = output.then("linear", width=1, weight=weight)
    embeddings = tuple(tracer.value(tracer.embeddings))
    return Program(output, embeddings, tail, tracer.weights)
