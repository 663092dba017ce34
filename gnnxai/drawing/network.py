"""Any graph, with the explained node marked."""

import networkx as nx
import numpy as np
from matplotlib.axes import Axes
from matplotlib.collections import LineCollection
from matplotlib.patches import Circle, FancyArrowPatch

from gnnxai.drawing.picture import INK, Picture

MAX_ARROWS = 300


def layout(picture: Picture) -> dict[int, np.ndarray]:
    graph = nx.Graph(picture.edges)
    graph.add_nodes_from(picture.nodes)
    if len(graph) > 400:
        return nx.spring_layout(graph, seed=0)
    lengths = dict(nx.shortest_path_length(graph))
    far = 1 + max(max(row.values()) for row in lengths.values())
    distances = {u: {v: lengths[u].get(v, far) for v in graph} for u in graph}
    start = nx.spring_layout(graph, seed=0)
    return nx.kamada_kawai_layout(graph, dist=distances, pos=start) if len(graph) > 2 else start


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
    points = np.array([place[node] for node in picture.nodes])
    ax.scatter(
        points[:, 0],
        points[:, 1],
        s=5 if crowded else 30,
        c="white",
        edgecolors=INK,
        lw=0.6,
        zorder=3,
        gid="nodes",
    )
    names = picture.notes.get("names")
    for node in () if crowded else picture.nodes:
        label = str(names[node] if names else node)
        ax.annotate(
            label,
            tuple(place[node]),
            (4, 4),
            textcoords="offset points",
            fontsize=7,
            parse_math=False,
        )
    if picture.centre is not None:
        x, y = place[picture.centre]
        ax.scatter(
            x,
            y,
            s=190,
            marker="*",
            c="#1f78b4",
            edgecolors="white",
            zorder=4,
            label="explained node",
        )
    ax.set_aspect("equal", adjustable="datalim")
