"""An explanation as PyG's own, which its metrics and plots accept."""

from typing import TYPE_CHECKING, Any

import torch
from torch import Tensor
from torch_geometric import explain as pyg

from gnnxai.core.engine.signature import PAIRS
from gnnxai.core.graphs.typed import by_type, split
from gnnxai.core.graphs.types import SIZES, TYPE

if TYPE_CHECKING:
    from gnnxai.core.explanation import Explanation

# PyG's `node_mask_type` for each level.
MASK_TYPES = {"nodes": "object", "features": "common_attributes", "attributes": "attributes"}


def _scattered(count: int, ids: Tensor, values: Tensor) -> Tensor:
    return values.new_zeros(count, *values.shape[1:]).index_copy(0, ids, values)


def _node_masks(result: "Explanation", counts: list[int]) -> list[Tensor | None]:
    """Per type of nodes, the mask at the result's level, or else its finest."""
    batch, raw = result.instances, result.raw
    widths = batch.graph.store.feature_widths
    offered = (level for level in ("attributes", "nodes", "features") if level in raw.levels)
    level = next(offered, None) if result.level == "edges" else result.level
    if level is None:
        return [None] * len(counts)
    values = getattr(raw, level).mean(0).float()
    if level == "features":
        return [mask if mask.numel() else None for mask in values.split(widths, 1)]
    values, masks = values[batch.candidate_nodes], []
    for number, (count, width) in enumerate(zip(counts, widths, strict=True)):
        own = batch.graph.node_types[batch.candidate_nodes] == number
        rows = values[own, None] if level == "nodes" else values[own, :width]
        masks.append(_scattered(count, result.node_ids[own], rows))
    return [mask if mask.size(1) else None for mask in masks]


def _edge_masks(result: "Explanation", counts: list[int]) -> list[Tensor | None]:
    """Per relation. Scores that only repeat those of the ends are no mask."""
    if result.level != "edges":
        return [None] * len(counts)
    graph, scores, ids = result.instances.graph, result.scores.mean(0), result.edge_ids
    types = torch.zeros_like(ids)
    if graph.store.types is not None:
        types = graph.store.edge[TYPE][graph.edge_rows[result.instances.candidates]]
    return [_scattered(n, ids[types == t], scores[types == t]) for t, n in enumerate(counts)]


def _about(result: "Explanation", rows: int) -> dict[str, Any]:
    """The row of the output that is explained, and a `target` with as many rows."""
    task, classes = result.instances.graph.task, result.classes
    if task != "node":
        return {"target": classes, PAIRS: result.links}
    return {
        "target": classes.expand(rows, *classes.shape[1:]).clone(),
        "index": result.instances.ids,
    }


def _plain(result: "Explanation", data: Any) -> pyg.Explanation:
    graph, (nodes, edges) = result.instances.graph, result.instances.input_sizes[0].tolist()
    found = {
        "node_mask": _node_masks(result, [nodes])[0],
        "edge_mask": _edge_masks(result, [edges])[0],
    }
    found |= _about(result, nodes)
    if data is None and graph.centre is not None:
        return pyg.Explanation(**found, num_nodes=nodes)
    graph = graph.with_edges(graph.edge_rows.argsort())

    def value(name: str) -> Any:
        if name in (PAIRS, "batch"):
            return found[PAIRS] if name == PAIRS else graph.batch.new_zeros(nodes)
        if data is not None:
            return getattr(data, name, None)
        held = graph.edge_index if name == "edge_index" else graph.attribute(name)
        return None if held is None else held.clone()

    extra = {
        name: v for name, source in result.keywords.items() if (v := value(source)) is not None
    }
    found |= {"x": value("x"), "edge_index": value("edge_index"), **extra}
    explanation = pyg.Explanation(**found, num_nodes=nodes)
    explanation._model_args = [*extra]
    return explanation


def _typed(result: "Explanation", data: Any) -> pyg.HeteroExplanation:
    graph, found = result.instances.graph, pyg.HeteroExplanation()
    types = graph.store.types
    assert types is not None
    sizes = graph.store.graph[SIZES][graph.graph_rows[0]].tolist()
    nodes, edges = sizes[: len(types.nodes)], sizes[len(types.nodes) :]
    for kind, count, mask in zip(types.nodes, nodes, _node_masks(result, nodes), strict=True):
        found[kind].num_nodes, found[kind].node_mask = count, mask
    for relation, mask in zip(types.relations, _edge_masks(result, edges), strict=True):
        found[relation].edge_mask = mask
    if data is not None:
        inputs = {name: data.collect(name, True) for name in ("x", "edge_index")}
    elif graph.centre is None:
        graph = graph.with_edges(graph.edge_rows.argsort())
        inputs = {"x": by_type(graph, "x", {}), "edge_index": split(graph).edge_index}
    else:
        inputs = {}
    for name, values in inputs.items():
        found.set_value_dict(name, values)
    rows = dict(zip(types.nodes, nodes, strict=True)).get(str(types.about), 1)
    for name, value in _about(result, rows).items():
        if value is not None:
            found[name] = value
    return found


def converted(result: "Explanation", data: Any) -> pyg.Explanation | pyg.HeteroExplanation:
    return (_plain if result.instances.graph.store.types is None else _typed)(result, data)
