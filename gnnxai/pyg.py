"""Both ways between gnnxai and `torch_geometric.explain`."""

import inspect
from collections.abc import Mapping
from dataclasses import replace
from typing import Any

import torch
from torch import Tensor, nn
from torch_geometric.data import Data, HeteroData
from torch_geometric.explain import ExplainerAlgorithm, Explanation, HeteroExplanation

from gnnxai import api
from gnnxai.core.engine.signature import PAIRS
from gnnxai.core.explainer import Explainer
from gnnxai.core.exports.to_pyg import MASK_TYPES
from gnnxai.core.model.target import Target
from gnnxai.core.system.errors import DataError, UnsupportedError, require
from gnnxai.explainers import FromPyG
from gnnxai.explainers.shared.levelled import Levelled

__all__ = ["FromPyG", "ToPyG"]

_OUTPUTS = {"raw": "logits", "log_probs": "log_probs", "probs": "probs"}
# Per type, or under None for a plain graph: the input's nodes or edges that a graph has.
Places = dict[Any, Tensor]


def _by_type(value: Any) -> dict[Any, Any]:
    return dict(value) if isinstance(value, Mapping) else {None: value}


def _graph(x: Any, edge_index: Any, given: Mapping[str, Any]) -> Data | HeteroData:
    if not isinstance(edge_index, Mapping):
        return Data(x=x, edge_index=edge_index, **given)
    data = HeteroData()
    for name, value in {"x": x, "edge_index": edge_index, **given}.items():
        if isinstance(value, Mapping):
            data.set_value_dict(name, value)
        else:
            data[name] = value
    return data


def _member(data: Any, batch: Any, row: int) -> tuple[Data | HeteroData, Places]:
    """One graph of a batch."""
    batches, typed = _by_type(batch), isinstance(data, HeteroData)
    count = 1 + max(int(each.max()) for each in batches.values() if len(each))
    places = {kind: (each == row).nonzero()[:, 0] for kind, each in batches.items()}
    graph, edges = data.subgraph(places if typed else places[None]), {}
    for kind, ends in (data.edge_index_dict if typed else {None: data.edge_index}).items():
        sides = (None, None) if kind is None else kind[::2]
        first, second = (batches[side][end] for side, end in zip(sides, ends, strict=True))
        if len(across := (first != second).nonzero()):
            raise DataError(f"By `batch`, edge {int(across[0])} joins two graphs.")
        edges["edges", kind] = (first == row).nonzero()[:, 0]
    whole = data._global_store if typed else data._store
    for name, value in whole.items():  # what has a row per graph is not cut by `subgraph`
        per_graph = isinstance(value, Tensor) and value.dim() and len(value) == count
        rows = () if typed else (data.num_nodes, data.num_edges)
        if per_graph and name != "edge_index" and count not in rows:
            graph[name] = value[row, None]
    return graph, {("nodes", kind): each for kind, each in places.items()} | edges


class ToPyG(ExplainerAlgorithm):
    """A gnnxai explainer as the `algorithm` of PyG's `Explainer`.

    It runs once for an edge mask, and once at the level of a node mask. A learned explainer is
    fitted on each call's instances unless it was fitted before. Each index is explained by itself,
    and the mask has the largest score.

    Args:
        explainer: The method.
        seed: Its one seed.
        directed: Whether each column of `edge_index` is scored by itself.
        about: In a typed graph, the type of nodes or the relation that the model predicts for. It
            is needed where the shapes do not tell.
    """

    def __init__(
        self,
        explainer: Explainer,
        seed: int = 0,
        directed: bool = False,
        about: str | tuple[str, str, str] | None = None,
    ) -> None:
        super().__init__()
        self.explainer, self.seed, self.directed, self.about = explainer, seed, directed, about

    def _runs(self) -> list[tuple[Explainer, list[str]]]:
        """Each explainer to run, and the levels that it gives."""
        config, method = self.explainer_config, self.explainer
        levels = ["edges"] * (config.edge_mask_type is not None)
        kind = config.node_mask_type and config.node_mask_type.value
        levels += [level for level, name in MASK_TYPES.items() if name == kind]
        both = getattr(method, "feature_mask", False) and {*levels} <= {"edges", "features"}
        if both or not isinstance(method, Levelled):
            return [(method, levels)]
        plain: dict[str, Any] = {"feature_mask": False} if hasattr(method, "feature_mask") else {}
        changes: dict[str, dict[str, Any]] = {each: plain | {"level": each} for each in levels}
        return [(replace(method, **change), [level]) for level, change in changes.items()]

    def supports(self) -> bool:
        return bool(self._runs())

    def _about(self, data: HeteroData, rows: int, pairs: Tensor | None) -> Any:
        if self.about is not None:
            return self.about
        counts = {kind: data[kind].num_nodes for kind in data.node_types}
        fitting: dict[Any, Any] = {kind: kind for kind, count in counts.items() if count == rows}
        if pairs is not None:
            first, second = pairs.amax(1).tolist()
            forward = [r for r in data.edge_types if not r[1].startswith("rev_")]
            fitting = {r[::2]: r for r in forward if first < counts[r[0]] and second < counts[r[2]]}
        if len(fitting) != 1:
            raise UnsupportedError(
                f"Cannot tell which type the model predicts for; {[*fitting.values()]} would fit. "
                "Pass about= to ToPyG."
            )
        return next(iter(fitting.values()))

    def _wrapped(self, model: nn.Module, names: list[str], column: int | None) -> Target:
        config, found = (
            self.model_config,
            inspect.signature(getattr(model, "_orig_mod", model).forward),
        )
        task = {"edge": "link"}.get(config.task_level.value, config.task_level.value)
        output = (
            "regression"
            if config.mode.value == "regression"
            else _OUTPUTS[config.return_type.value]
        )
        # PyG passes the first two by position, and the others by name.
        inputs = dict(zip(found.parameters, ("x", "edge_index"), strict=False))
        inputs |= {name: name.removesuffix("_dict") for name in names}
        return Target(model, task, output, inputs=inputs, column=column)

    def forward(
        self,
        model: nn.Module,
        x: Any,
        edge_index: Any,
        *,
        target: Tensor,
        index: int | Tensor | None = None,
        **kwargs: Any,
    ) -> Explanation | HeteroExplanation:
        mode, task = self.model_config.mode.value, self.model_config.task_level.value
        given = {name: value for name, value in kwargs.items() if value is not None}
        for name, value in given.items():
            known = all(map(torch.is_tensor, _by_type(value).values())) or name == "batch_size"
            require(known, f"Only tensors can be passed on to the model; `{name}` is not one.")
        stems = {name.removesuffix("_dict"): value for name, value in given.items()}
        batch, pairs = stems.pop("batch", None), stems.pop(PAIRS, None) if task == "edge" else None
        stems.pop("batch_size", None)
        require(task != "edge" or torch.is_tensor(pairs), f"A link task needs {PAIRS}=.")
        pairs = None if pairs is None else pairs.reshape(2, -1)
        data, tasks = _graph(x, edge_index, stems), 1
        if mode == "binary_classification":  # PyG lists all tasks of a row, and then the next row
            with torch.no_grad():
                tasks = model(x, edge_index, **kwargs).shape[1:].numel()
        wanted = target.reshape(-1) if mode != "regression" or not target.dim() else target
        entries = torch.arange(len(wanted), device=target.device)
        entries = entries if index is None else entries[index].reshape(-1)
        about = None
        if isinstance(data, HeteroData) and task != "graph":
            about = self._about(data, len(wanted) // tasks, pairs)

        masks: dict[Any, Tensor] = {}
        for column in (entries % tasks).unique().tolist():
            own = entries[entries % tasks == column]
            rows, wrapped = (
                own // tasks,
                self._wrapped(model, [*given], column if tasks > 1 else None),
            )
            members: list[tuple[Any, Places]] = [(data, {})]
            options: dict[str, Any] = {"seeds": self.seed, "directed": self.directed}
            options["classes"] = wanted[own].float() if mode == "regression" else wanted[own].long()
            if task != "graph":
                asked = rows if pairs is None else pairs[:, rows]
                options[f"{wrapped.task}s"] = asked if about is None else (about, asked)
            elif batch is not None:
                members = [_member(data, batch, row) for row in rows.tolist()]
            for method, levels in self._runs():
                result = api.explain(wrapped, [graph for graph, _ in members], method, **options)
                for number, one in enumerate(result):
                    for level in levels:
                        _merge(masks, one.at(level), data, members[number % len(members)][1])
        found = HeteroExplanation() if isinstance(data, HeteroData) else Explanation()
        for (name, kind), mask in masks.items():
            (found if kind is None else found[kind])[name] = mask.nan_to_num(neginf=0)
        return found


def _merge(masks: dict[Any, Tensor], one: Any, data: Any, places: Places) -> None:
    """Keep the larger scores. What is no candidate of any instance stays at minus infinity."""
    name, part = ("edge_mask", "edges") if one.level == "edges" else ("node_mask", "nodes")
    field = "units" if one.level == "edges" else one.level
    ones = replace(one, raw=replace(one.raw, **{field: torch.ones_like(getattr(one.raw, field))}))
    scores, scored = (each.to_pyg() for each in (one, ones))
    typed = isinstance(data, HeteroData)
    for kind in scores.collect(name, True) if typed else [None]:
        own, marked = (each[kind][name] if typed else each[name] for each in (scores, scored))
        whole, common = data[kind] if typed else data, one.level == "features"
        count = 1 if common else whole.num_edges if part == "edges" else whole.num_nodes
        mask = masks.setdefault((name, kind), own.new_full((count, *own.shape[1:]), -torch.inf))
        rows = slice(None) if common else places.get((part, kind), slice(None))
        mask[rows] = mask[rows].maximum(own.masked_fill(marked == 0, -torch.inf))
