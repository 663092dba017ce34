"""Any graph, with the explained node or link marked, and a shape per type of nodes."""

from typing import Any

import networkx as nx
import numpy as np
from matplotlib.axes import Axes
from matplotlib.collections import LineCollection
from matplotlib.patches import Circle, FancyArrowPatch

from gnnxai.drawing.picture import HALO, INK, Picture, shorten

MAX_ARROWS = 300
MARK = "#1f78b4"
_SHAPES = "os^DvPX<>ph"
_TINTS = ("#ffffff", "#9fd3c0", "#b9c6ef", "#dfb8e0", "#7f7f7f")


def layout(picture: Picture) -> dict[int, np.ndarray]:
    graph = nx.Graph(picture.edges)
    graph.add_nodes_from(picture.nodes)
    nx.add_path(graph, picture.centres)
    if len(graph) > 400:
        return nx.spring_layout(graph, seed=0)
    lengths = dict(nx.shortest_path_length(graph))
    far = 1 + max(max(row.values()) for row in lengths.values())
    distances = {u: {v: lengths[u].get(v, far) for v in graph} for u in graph}
    start = nx.spring_layout(graph, seed=0)
    return nx.kamada_kawai_layout(graph, dist=distances, pos=start) if len(graph) > 2 else start


def _draw_nodes(picture: Picture, points: np.ndarray, crowded: bool, ax: Axes) -> None:
    types, discs = np.array(picture.types or [""] * len(points)), picture.discs()
    for number, kind in enumerate(sorted({*types})):
        own, shape = types == kind, _SHAPES[number % len(_SHAPES)]
        size = np.full(len(points), 5 + 9 * bool(kind) if crowded else 30)
        colour = _TINTS[number % len(_TINTS)]
        style: dict[str, Any] = {"marker": shape, "edgecolors": INK, "lw": 0.6}
        size = size * (2.5 + 4 * discs[1]) if discs else size
        ax.scatter(
            points[own, 0],
            points[own, 1],
            s=size[own],
            c=discs[0][own] if discs else colour,
            zorder=3,
            gid="nodes",
            **style,
        )
        if kind:  # a label that starts with an underscore would be left out
            label = " " + kind.replace("$", r"\$")
            ax.scatter([], [], c="white" if discs else colour, label=label, **style)


def draw_network(picture: Picture, ax: Axes) -> None:
    place = layout(picture)
    crowded = len(picture.nodes) > 60
    arrows = not picture.tied and len(picture.edges) <= MAX_ARROWS
    strokes = picture.strokes(merge=not arrows)
    for stroke in strokes:
        start, end = place[stroke.source], place[stroke.dest]
        if stroke.source == stroke.dest:
            ring = (start[0], start[1] + 0.06)
            ax.add_patch(Circle(ring, 0.06, fill=False, color=stroke.colour, lw=stroke.width))
        elif arrows:
            arrow = FancyArrowPatch(
                tuple(start),
                tuple(end),
                arrowstyle="-|>",
                connectionstyle="arc3,rad=0.12",
                shrinkB=5,
            )
            arrow.set(color=stroke.colour, linewidth=0.6 * stroke.width, mutation_scale=9)
            ax.add_patch(arrow)
    if not arrows:
        lines = [[place[stroke.source], place[stroke.dest]] for stroke in strokes]
        widths = [stroke.width - 0.9 * crowded for stroke in strokes]
        ax.add_collection(
            LineCollection(lines, colors=[s.colour for s in strokes], linewidths=widths)
        )
    _draw_nodes(picture, np.array([place[node] for node in picture.nodes]), crowded, ax)
    names, labelled = picture.notes.get("names"), {*picture.centres, *picture.best_nodes()}
    few = len(picture.nodes) <= (15 if names else 60)
    for node, own in zip(picture.nodes, picture.ids, strict=True):
        if few or (names and node in labelled):
            ax.annotate(
                shorten(str(names[node] if names else own), 24),
                tuple(place[node]),
                (9, 8) if node in picture.centres else (5, 5),
                path_effects=[HALO],
                textcoords="offset points",
                fontsize=7,
                parse_math=False,
                zorder=5,
            )
    if picture.centres:
        ends = np.array([place[node] for node in picture.centres])
        if len(ends) == 2:
            ax.plot(*ends.T, ":", color=MARK, lw=1.5, zorder=2.5)
        label = "explained node" if len(ends) == 1 else "explained link"
        look: dict[str, Any] = {"facecolors": "none", "edgecolors": MARK, "lw": 2}
        ax.scatter(ends[:, 0], ends[:, 1], 330, **look, zorder=4, gid="centres")
        ax.scatter([], [], 80, **look, label=label)
    ax.margins(0.08)
    ax.set_aspect("equal", adjustable="datalim")
