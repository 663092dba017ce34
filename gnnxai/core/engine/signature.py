"""Passing a graph to a model's `forward`."""

import inspect
from collections.abc import Callable, Mapping
from contextlib import suppress
from functools import partial
from typing import Any

import torch
from torch import Tensor, nn
from torch_geometric.data import Batch, Data, HeteroData

from gnnxai.core.graphs.graph import Graph
from gnnxai.core.graphs.store import Store, is_label
from gnnxai.core.graphs.typed import by_type, split
from gnnxai.core.graphs.types import Types
from gnnxai.core.ops.segments import pointers
from gnnxai.core.system.errors import GnnxaiError, UnsupportedError, require, require_choice

PAIRS = "edge_label_index"
_ALIASES = {"edge_weights": "edge_weight", "batch_index": "batch", "edge_attrs": "edge_attr"}
_ALIASES |= {"adj_t": "edge_index"}
_STRUCTURE = ("edge_index", "batch", "ptr", "batch_size", "num_graphs", PAIRS)


def _may_be_tensor(parameter: inspect.Parameter) -> bool:
    hint = parameter.annotation
    open_ = parameter.default is None or parameter.default is parameter.empty
    return open_ and (hint is parameter.empty or "Tensor" in str(hint) or "Any" in str(hint))


def _suits(parameter: str, name: str, store: Store) -> bool:
    """Whether a parameter's name suggests that it could be meant for this attribute."""
    values = store.edge.get(name)
    if "weight" in parameter:
        return values is not None and values.is_floating_point() and values[:1].numel() == 1
    if any(word in parameter for word in ("edge", "bond")):
        return values is not None
    return parameter not in ("size", "dim_size")


def _pairs(graph: Graph) -> Tensor:
    assert graph.centre is not None
    ends = graph.centre.T.contiguous()
    return ends if graph.store.types is None else split(graph).place[ends]


def _plain_value(
    graph: Graph, replaced: Mapping[str, Tensor], count: Callable[[int], int], name: str
) -> Any:
    if name in ("edge_index", "batch"):
        return getattr(graph, name)
    if name in ("batch_size", "num_graphs"):
        return count(len(graph))
    if name == "ptr":
        return graph.node_ptr
    if name == PAIRS and graph.task == "link":
        return _pairs(graph)
    return replaced[name] if name in replaced else graph.model_input(name)


def _typed_value(
    graph: Graph, replaced: Mapping[str, Tensor], count: Callable[[int], int], name: str
) -> Any:
    """A dict by type, but for what belongs to the whole graph."""
    parts, types = split(graph), graph.store.types
    assert types is not None
    if name == "edge_index":
        return dict(parts.edge_index)
    if name in ("batch", "ptr"):
        batch = {kind: graph.batch[parts.rows[kind]] for kind in types.nodes}
        counts = {kind: each.bincount(minlength=len(graph)) for kind, each in batch.items()}
        return batch if name == "batch" else {k: pointers(each) for k, each in counts.items()}
    return by_type(graph, name, replaced) or _plain_value(graph, replaced, count, name)


def _typed_data(graph: Graph, value: Callable[[str], Any]) -> HeteroData:
    data, store = Batch(_base_cls=HeteroData), graph.store
    assert store.types is not None
    for kind in store.types.nodes:
        data[kind].num_nodes = len(split(graph).rows[kind])
    for name in {"edge_index", "batch", "ptr", *(column.name for column in store.types.columns)}:
        data.set_value_dict(name, value(name))
    for name in (name for name in store.names if name in store.graph or name in store.ragged):
        with suppress(UnsupportedError):
            data[name] = graph.model_input(name)
    if graph.task == "link":
        data[store.types.about][PAIRS] = _pairs(graph)
    data._num_graphs = len(graph)
    return data


class Signature:
    """Passes a graph to `forward` by the names of its parameters, or as one `Data`."""

    def __init__(self, model: nn.Module, inputs: Mapping[str, str | None] | None = None) -> None:
        found = inspect.signature(model.forward).parameters.values()
        named = [p for p in found if p.kind not in (p.VAR_POSITIONAL, p.VAR_KEYWORD)]
        self.names = [p.name for p in named]
        self.required = [p.name for p in named if p.default is p.empty]
        self.tensors = [p.name for p in named[1:] if _may_be_tensor(p)]
        self.takes_keywords = any(p.kind is p.VAR_KEYWORD for p in found)
        self.inputs = dict(inputs or {})
        for parameter in () if self.takes_keywords else self.inputs:
            require_choice("Each key of inputs", parameter, self.names)
        # Per parameter, the attribute that it gets.
        stems = {name: name.removesuffix("_dict") for name in self.names}
        self.sources = {name: _ALIASES.get(s, s) for name, s in stems.items()} | self.inputs
        self.takes_edges = "edge_index" in self.sources.values()
        # A model of points finds its own edges.
        points = "pos" in self.sources.values() or self.required[1:] == ["batch"]
        by_name = self.takes_edges or points
        self.takes_data = not by_name and bool(named) and len(self.required) <= 1
        if not by_name and not self.takes_data:
            raise UnsupportedError(
                f"The model's forward({', '.join(self.names)}) must have a parameter named "
                "edge_index or pos, or take one Data object. For another name, pass "
                'inputs={"name": "edge_index"} to Target.'
            )
        require(not (self.takes_data and inputs), "A model that takes one Data needs no inputs=.")

    @property
    def taken(self) -> frozenset[str] | None:
        """The attributes that can reach the model; None if all can."""
        return None if self.takes_data else frozenset({"x", *filter(None, self.sources.values())})

    @property
    def keywords(self) -> dict[str, str]:
        """The attribute of each parameter after the first two, which PyG passes by name."""
        return {name: source for name, source in [*self.sources.items()][2:] if source}

    def unreached(self, store: Store) -> list[str]:
        """Warn of tensors that `forward` could take and does not get; refuse if it needs them."""
        if self.taken is None:
            left_out = [why for name, why in store.left_out.items() if not is_label(name)]
            return [f"{why}, so it does not reach the model." for why in left_out]
        names = [*dict.fromkeys(name.partition("/")[0] for name in store.names)]
        present = {*_STRUCTURE, *names}
        for parameter, name in self.sources.items():
            if name in store.left_out:
                raise GnnxaiError(f"{store.left_out[name]}, which the model's forward takes.")
            if parameter in self.inputs and name is not None and name not in present:
                raise GnnxaiError(f"inputs= names `{name}`, and the graphs have no such tensor.")
        settled = self.taken | set(self.inputs)
        spare = [name for name in names if name not in settled and not is_label(name)]
        # Weights are often kept in `edge_attr`, which a model may accept and not read.
        weights = ["edge_attr"] if "edge_attr" in store.edge else []
        warnings = []
        for parameter in self.tensors:
            if parameter in self.inputs or self.sources[parameter] in present:
                continue
            offered = spare + (weights if self.sources[parameter] == "edge_weight" else [])
            if fitting := [name for name in offered if _suits(parameter, name, store)]:
                warnings.append(_unpassed(f"`{parameter}`", parameter, fitting))
                require(parameter not in self.required, warnings[-1])
        if self.takes_keywords and spare:
            warnings.append(_unpassed("**kwargs", spare[0], spare))
        return warnings

    def arguments(
        self, graph: Graph, replaced: Mapping[str, Tensor], count: Callable[[int], int] = int
    ) -> dict[str, Any]:
        types = graph.store.types
        value = partial(_plain_value if types is None else _typed_value, graph, replaced, count)
        if not self.takes_data:
            return self._named(value, types)
        if types is not None:
            return {self.names[0]: _typed_data(graph, value)}
        found = {}
        for name in ("edge_index", "batch", "ptr", PAIRS, *graph.store.names):
            # The model may not read what a crop or a batch cannot hold. If it does, the checks
            # see another output, and widen the crop or run graphs one at a time.
            optional = graph.store.points_at.get(name) != "edge"
            with suppress(*[UnsupportedError] * optional):
                found[name] = value(name)
        data = Batch(_base_cls=Data, **found)
        data.num_nodes, data._num_graphs = count(graph.num_nodes), count(len(graph))
        return {self.names[0]: data}

    def as_given(self, data: Data | HeteroData, graph: Graph) -> dict[str, Any]:
        """The arguments for one graph by way of PyG's own batch, with no step of ours."""
        needed = None if self.taken is None else self.taken | {"edge_index", "num_nodes"}
        others = [] if needed is None else [key for key in data.keys() if key not in needed]  # noqa: SIM118
        with torch.device("cpu"):
            batch = Batch.from_data_list([data], exclude_keys=others).to(graph.device)
        for store in batch.stores:
            if "edge_index" in store:
                store.edge_index = store.edge_index.long()
        types = graph.store.types
        found: dict[str, Any] = {"batch_size": 1, "num_graphs": 1}
        if graph.task == "link":
            found[PAIRS] = _pairs(graph)
            (batch if types is None else batch[types.about])[PAIRS] = found[PAIRS]
        if self.takes_data:
            return {self.names[0]: batch}
        if types is None:
            return self._named((batch.to_dict() | found).get, None)
        found = dict(batch._global_store) | found
        return self._named(lambda k: found.get(k, batch.collect(k, True) or None), types)

    def _named(self, value: Callable[[str], Any], types: Types | None) -> dict[str, Any]:
        given = {k: None if name is None else value(name) for k, name in self.sources.items()}
        if types is None:
            typed = "edge_index_dict" in given
            require(not typed, "The model takes edge_index_dict, so it needs a HeteroData.")
        elif given.get(f"{PAIRS}_dict") is not None:
            given[f"{PAIRS}_dict"] = {types.about: given[f"{PAIRS}_dict"]}
        first = self.names[0]
        if given[first] is None and first not in self.inputs:
            given[first] = value("x")  # the features go first, whatever they are called
        for name in self.required:
            if given[name] is None and self.sources[name] == PAIRS:
                raise GnnxaiError(f'The model\'s forward needs `{name}`. Pass task="link".')
            optional = ("x", "x_dict", "edge_attr", "edge_weight", *self.inputs)
            if given[name] is None and name not in optional:
                raise GnnxaiError(
                    f"The model's forward needs `{name}`, and the graphs have no tensor of that "
                    f'name. Add it to each Data object, or pass inputs={{"{name}": ...}} to Target.'
                )
        return {k: v for k, v in given.items() if v is not None or k in self.required}


def _unpassed(what: str, parameter: str, names: list[str]) -> str:
    listed = ", ".join(f"`{name}`" for name in dict.fromkeys(names))
    return (
        f"The model's forward takes {what}, which gets nothing, while the graphs have {listed}. "
        f'Pass inputs={{"{parameter}": "{names[0]}"}} to Target, or inputs={{"{parameter}": None}} '
        "if the model runs without it."
    )
