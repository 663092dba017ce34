"""Passing a graph to a model's `forward`."""

import inspect
from collections.abc import Mapping
from typing import Any

from torch import Tensor, nn
from torch_geometric.data import Batch, Data

from gnnxai.core.graphs.graph import Graph
from gnnxai.core.system.errors import GnnxaiError, UnsupportedError

_ALIASES = {"edge_weights": "edge_weight", "batch_index": "batch", "edge_attrs": "edge_attr"}


class Signature:
    """Passes a graph to `forward` by the names of its parameters, or as one `Data`."""

    def __init__(self, model: nn.Module) -> None:
        found = inspect.signature(model.forward).parameters.values()
        named = [p for p in found if p.kind not in (p.VAR_POSITIONAL, p.VAR_KEYWORD)]
        self.names = [p.name for p in named]
        self.required = [p.name for p in named if p.default is p.empty]
        if {"x_dict", "edge_index_dict"} & set(self.names):
            raise UnsupportedError(
                "The model is heterogeneous, which no method supports yet. Every method works on "
                "a model of `data.to_homogeneous()`."
            )
        if {"edge_label_index", "pos_edge_index"} & set(self.names):
            raise UnsupportedError(
                "The model predicts links, which no method supports yet. Every method works on a "
                "node or graph model, such as one that scores a link's enclosing subgraph."
            )
        self.takes_data = "edge_index" not in self.names and bool(named) and len(self.required) <= 1
        if "edge_index" not in self.names and not self.takes_data:
            raise UnsupportedError(
                f"The model's forward({', '.join(self.names)}) must have a parameter named "
                "edge_index, or take one Data object."
            )

    def arguments(self, graph: Graph, replaced: Mapping[str, Tensor]) -> dict[str, Any]:
        def value(name: str) -> Any:
            if name in ("edge_index", "batch"):
                return getattr(graph, name)
            if name in ("batch_size", "num_graphs"):
                return len(graph)
            if name == "ptr":
                return graph.node_ptr
            return replaced[name] if name in replaced else graph.attribute(name)

        if self.takes_data:
            store = graph.store
            names = ["edge_index", "batch", "ptr", *store.node, *store.edge, *store.graph]
            data = Batch(_base_cls=Data, **{name: value(name) for name in names})
            data.num_nodes, data._num_graphs = graph.num_nodes, len(graph)
            return {self.names[0]: data}
        given = {name: value(_ALIASES.get(name, name)) for name in self.names}
        if given[self.names[0]] is None:  # the features go first, whatever they are called
            given[self.names[0]] = value("x")
        for name in self.required:
            if given[name] is None and name not in ("x", "edge_attr", "edge_weight"):
                raise GnnxaiError(
                    f"The model's forward needs `{name}`, and the graphs have no tensor of that "
                    "name. Add it to each Data object, or give the parameter a default."
                )
        return {k: v for k, v in given.items() if v is not None or k in self.required}
