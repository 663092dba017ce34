"""From an explanation to the plain numbers that `gnnxai.drawing` takes."""

from pathlib import Path
from typing import TYPE_CHECKING

import torch
from torch import Tensor

from gnnxai.core.exports.frames import feature_names, given_names
from gnnxai.core.exports.ranking import MOST_MARKED, shown_level
from gnnxai.core.system.errors import require_count

if TYPE_CHECKING:
    from matplotlib.axes import Axes
    from matplotlib.figure import Figure

    from gnnxai.core.explanation import Explanation

_WORDS = ("tokens", "names", "predicates")
# An instance with more nodes or edges than the first two is drawn by its best edges alone.
MAX_NODES, MAX_EDGES, BEST = 400, 4000, 30


def _shown(result: "Explanation") -> tuple[Tensor, Tensor]:
    """Which candidate edges are drawn, and which nodes of the instance."""
    batch = result.instances
    ends = batch.graph.edge_index[:, batch.candidates]
    if batch.candidate_nodes.sum() <= MAX_NODES and ends.size(1) <= MAX_EDGES:
        return torch.ones_like(ends[0], dtype=torch.bool), batch.candidate_nodes
    best, nodes = result.ranks.double().mean(0).argsort()[:BEST], batch.graph.central.clone()
    if result.level == "edges":
        edges = torch.isin(batch.unit[batch.candidates], best)
        return edges, nodes.index_fill_(0, ends[:, edges].flatten(), True)
    nodes[batch.candidate_nodes.nonzero()[best, 0]] = True
    return nodes[ends].all(0), nodes


def plot(
    result: "Explanation", path: str | Path | None, ax: "Axes | None", top_k: int | None
) -> "Figure":
    from gnnxai.drawing import Picture, draw, draw_bars
    from gnnxai.drawing.picture import shorten

    if top_k is not None:
        require_count("top_k", top_k, 0)
    title = result.method + (f" ({result.approximation})" if result.approximation else "")
    if names := given_names(result):
        title = f"{shorten(names[0], 50)}: {title}"
    result = result.at(shown_level(result))
    if result.level == "features":
        heights = result.raw.ranked(result.items).cpu().numpy()
        return draw_bars(feature_names(result), heights, top_k or 15, title, ax, path)
    batch, graph, by_nodes = result.instances, result.instances.graph, result.level == "nodes"
    k = min(MOST_MARKED, max(1, result.items.num_units // 4)) if top_k is None else top_k
    (edges, nodes), notes = _shown(result), graph.store.notes[int(graph.graph_rows[0])]
    among, chosen = nodes[batch.candidate_nodes], result.top_k(k)
    if not among.all() or not edges.all():
        title += f"\nthe best {BEST} of {result.items.num_units:,} {result.level}"
    ends = batch.node_ids[graph.edge_index[:, batch.candidates[edges]]]
    types, scores = result.node_types, result.node_scores
    picture = Picture(
        nodes=batch.node_ids[nodes].tolist(),
        edges=[(u, v) for u, v in ends.T.tolist()],
        edge_ids=result.edge_ids[edges].tolist(),
        scores=None if by_nodes else result.scores[:, edges].cpu().numpy(),
        node_scores=None if scores is None else scores[:, among].cpu().numpy(),
        chosen=chosen[:, among if by_nodes else edges].cpu().numpy(),
        top_k=k,
        only_top=top_k is not None,
        tied=bool((batch.unit_size > 1).any()),
        centres=[] if graph.centre is None else batch.node_ids[graph.centre.flatten()].tolist(),
        ids=result.node_ids[among].tolist(),
        types=types and [kind for kind, drawn in zip(types, among.tolist(), strict=True) if drawn],
        notes=notes | {key: [*map(str, notes[key])] for key in _WORDS if key in notes},
        title=title,
        is_mask=bool(result.explainer and result.explainer.learns_mask),
    )
    return draw(picture, ax, path)
