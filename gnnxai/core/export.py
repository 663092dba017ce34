"""An explanation as a frame, a graph, a PyG object or a picture. `Explanation` documents each."""

from pathlib import Path
from typing import TYPE_CHECKING, Any

import torch

from gnnxai.core.system.errors import require

if TYPE_CHECKING:
    import networkx as nx
    import pandas as pd
    from matplotlib.axes import Axes
    from matplotlib.figure import Figure
    from torch_geometric.explain import Explanation as PyGExplanation

    from gnnxai.core.explanation import Explanation

_WORDS = ("tokens", "names", "predicates")


def _single(result: "Explanation", method: str) -> None:
    require(len(result) == 1, f"{method}() takes one instance: use result[i].{method}().")


def to_frame(result: "Explanation") -> "pd.DataFrame":
    import pandas as pd

    batch = result.instances
    source, dest = result.edge_index
    columns = {
        "instance": batch.ids[batch.graph.edge_owner[batch.candidates]],
        "seed": torch.tensor(result.seeds, device=batch.device)[:, None],
        "edge_id": result.edge_ids,
        "source": source,
        "target": dest,
        "score": result.scores,
        "rank": result.per_edge(result.ranks),
    }
    if result.raw.effects is not None:
        columns["effect"] = result.per_edge(result.raw.effects)
    shape = columns["score"].shape
    frame = pd.DataFrame({k: v.expand(shape).flatten().cpu().numpy() for k, v in columns.items()})
    if groups := result.groups:
        frame["group"] = [group for row in groups for group in row]
    return frame


def to_networkx(result: "Explanation") -> "nx.DiGraph":
    import networkx as nx

    _single(result, "to_networkx")
    pairs = [tuple(pair) for pair in result.edge_index.T.tolist()]
    graph = nx.DiGraph() if len(set(pairs)) == len(pairs) else nx.MultiDiGraph()
    graph.add_nodes_from(result.node_ids.tolist())
    if result.instances.graph.centre is not None:
        graph.graph["centre"] = int(result.instances.ids[0])
    scores = result.scores.cpu().numpy().T
    for (u, v), edge_id, values in zip(pairs, result.edge_ids.tolist(), scores, strict=True):
        graph.add_edge(u, v, edge_id=edge_id, score=float(values.mean()), std=float(values.std()))
    return graph


def to_pyg(result: "Explanation", data: Any = None) -> "PyGExplanation":
    from torch_geometric.explain import Explanation as PyGExplanation

    _single(result, "to_pyg")
    nodes, edges = result.instances.input_sizes[0].tolist()
    scores = result.scores.mean(0)
    found = {"edge_mask": scores.new_zeros(edges).index_copy(0, result.edge_ids, scores)}
    if result.node_scores is not None:
        mean = result.node_scores.mean(0)
        found["node_mask"] = mean.new_zeros(nodes).index_copy(0, result.node_ids, mean)[:, None]
    elif result.raw.features is not None:
        found["node_mask"] = result.raw.features.mean(0)
    graph = result.instances.graph
    if graph.centre is None:
        found["edge_index"] = result.edge_index
        if (x := graph.attribute("x")) is not None:
            found["x"] = x.clone()
    else:
        found["index"] = result.instances.ids
        if data is not None:
            found |= {"x": data.x, "edge_index": data.edge_index}
    return PyGExplanation(**found, target=result.classes, num_nodes=nodes)


def plot(
    result: "Explanation",
    path: str | Path | None = None,
    *,
    ax: "Axes | None" = None,
    top_k: int | None = None,
) -> "Figure":
    from gnnxai.drawing import Picture, draw

    _single(result, "plot")
    batch = result.instances
    k = min(6, max(1, batch.num_units // 4)) if top_k is None else top_k
    notes = batch.graph.store.notes[int(batch.graph.graph_rows[0])]
    picture = Picture(
        nodes=result.node_ids.tolist(),
        edges=[(u, v) for u, v in result.edge_index.T.tolist()],
        edge_ids=result.edge_ids.tolist(),
        scores=result.scores.cpu().numpy(),
        chosen=result.top_k(k).cpu().numpy(),
        top_k=k,
        only_top=top_k is not None,
        tied=bool((batch.unit_size > 1).any()),
        centre=None if batch.graph.centre is None else int(batch.ids[0]),
        notes=notes | {k: [*map(str, notes[k])] for k in _WORDS if k in notes},
        title=result.method + (f" ({result.approximation})" if result.approximation else ""),
    )
    return draw(picture, ax, path)
