"""An explanation as a pandas frame or a NetworkX graph."""

from typing import TYPE_CHECKING, Any

import numpy as np
import torch
from torch import Tensor

from gnnxai.core.exports.groups import group_names
from gnnxai.core.graphs.items import NodeItems
from gnnxai.core.graphs.types import label

if TYPE_CHECKING:
    import networkx as nx
    import pandas as pd

    from gnnxai.core.explanation import Explanation


def features(result: "Explanation") -> list[tuple[str | None, str | int]]:
    """Each feature's type of nodes, and its name from `feature_names` or else its column."""
    store = result.instances.graph.store
    given = store.notes[int(result.instances.graph.graph_rows[0])].get("feature_names")
    named: dict[Any, Any] = {None: given} if store.types is None else given or {}
    kinds = (None,) if store.types is None else store.types.nodes
    return [
        (kind, name)
        for kind, width in zip(kinds, store.feature_widths, strict=True)
        for name in (named[kind] if len(named.get(kind) or ()) == width > 0 else range(width))
    ]


def notes_of(result: "Explanation") -> list[dict[str, Any]]:
    graph = result.instances.graph
    return [graph.store.notes[row] for row in graph.graph_rows.tolist()]


def given_names(result: "Explanation") -> list[str] | None:
    """Each whole graph's `name`, if any has one."""
    names = [str(notes.get("name", "")) for notes in notes_of(result)]
    return names if any(names) and result.instances.graph.centre is None else None


def feature_names(result: "Explanation") -> list[str]:
    known = features(result)
    return [f"{f'{k}: ' * bool(k)}{'feature ' * isinstance(n, int)}{n}" for k, n in known]


def _picked(values: list[Any] | None, places: Tensor) -> np.ndarray | None:
    return None if values is None else np.array(values, dtype=object)[places.cpu().numpy()]


def _names(result: "Explanation") -> dict[str, Any]:
    """The columns that say which item a row is about."""
    items, batch = result.items, result.instances
    if not isinstance(items, NodeItems):
        types, (source, dest) = result.edge_types, result.edge_index
        found = {"edge_id": result.edge_ids, "source": source, "target": dest}
        return {"edge_type": None if types is None else np.array([*map(label, types)])} | found
    known = features(result)
    kinds, names = [kind for kind, _ in known], [name for _, name in known]
    if items.level == "features":
        number = torch.arange(len(known), device=batch.device).repeat(len(result))
        typed = batch.graph.store.types
        return {"node_type": typed and _picked(kinds, number), "feature": _picked(names, number)}
    node, column = items.free[batch.candidate_nodes].nonzero().T
    named: dict[str, Any] = {
        "node_type": _picked(result.node_types, node),
        "node_id": result.node_ids[node],
    }
    if items.level == "nodes":
        return named
    numbers = batch.graph.node_types[batch.candidate_nodes][node]
    return named | {"feature": _picked(names, batch.graph.store.feature_numbers[numbers, column])}


def _optional(result: "Explanation", owner: Tensor, unit: Tensor) -> dict[str, Any]:
    raw, names = result.raw, None
    if raw.grouped is not None:
        names = _picked(group_names(result.instances, result.level), unit)
    return {
        "standard_error": result.standard_errors,
        "group_name": names,
        "in_subgraph": None if raw.sizes is None else result.ranks[:, unit] < raw.sizes[:, owner],
    }


def to_frame(result: "Explanation") -> "pd.DataFrame":
    import pandas as pd

    batch, (owner, unit) = result.instances, result.columns()
    effects = result.raw.per_item(result.items, effects=True)
    columns = {
        "instance": batch.ids[owner],
        "name": _picked(given_names(result), owner),
        "seed": np.array(result.seeds)[:, None],
        **_names(result),
        "score": result.raw.ranked(result.items)[:, unit].float(),
        "rank": result.ranks[:, unit],
        "effect": None if effects is None else effects[:, unit],
        "group": np.array(groups)
        if result.level == "edges" and (groups := result.groups)
        else None,
        **_optional(result, owner, unit),
    }
    arrays = {k: v.cpu().numpy() if isinstance(v, Tensor) else v for k, v in columns.items()}
    shape = len(result.seeds), len(unit)
    flat = {k: np.broadcast_to(v, shape).flatten() for k, v in arrays.items() if v is not None}
    return pd.DataFrame(flat).infer_objects()


def to_networkx(result: "Explanation") -> "nx.DiGraph":
    import networkx as nx

    batch, types, ids = result.instances, result.node_types, result.node_ids.tolist()
    nodes = ids if types is None else [*zip(types, ids, strict=True)]
    place = batch.candidate_nodes.cumsum(0) - 1
    ends = place[batch.graph.edge_index[:, batch.candidates]].T.tolist()
    pairs = [(nodes[u], nodes[v]) for u, v in ends]
    graph = nx.DiGraph() if len(set(pairs)) == len(pairs) else nx.MultiDiGraph()
    graph.add_nodes_from(nodes)
    if result.node_scores is not None:
        means = result.node_scores.mean(0).tolist()
        nx.set_node_attributes(graph, dict(zip(nodes, means, strict=True)), "score")
    if batch.graph.centre is not None:
        centres = tuple(nodes[n] for n in place[batch.graph.centre.flatten()].tolist())
        graph.graph["centre"] = centres if len(centres) > 1 else centres[0]
    scores, relations = result.scores.cpu().numpy().T, result.edge_types
    for number, (pair, edge_id) in enumerate(zip(pairs, result.edge_ids.tolist(), strict=True)):
        about: dict[str, Any] = {"edge_id": edge_id}
        about |= {"score": float(scores[number].mean()), "std": float(scores[number].std())}
        about |= {"edge_type": relations[number]} if relations else {}
        graph.add_edge(*pair, **about)
    return graph
