"""Molecules as skeletal formulas. RDKit places the atoms; without it a plain layout does."""

import logging

import numpy as np
from matplotlib.axes import Axes

from gnnxai.drawing.network import layout
from gnnxai.drawing.picture import HALO, INK, Picture

_COLOURS = {"O": "#d7191c", "N": "#2b5fd9", "S": "#b8860b", "H": "#777777", "P": "#e6550d"}
_COLOURS |= dict.fromkeys(("F", "Cl", "Br", "I"), "#1a9641")
Bonds = dict[tuple[int, int], int]
Formula = tuple[list[str], list[str], Bonds, np.ndarray]  # elements, labels, bond orders, places


def _plain(picture: Picture) -> tuple[list[str], Bonds]:
    orders = picture.notes.get("bond_orders")
    bonds = {
        (min(edge), max(edge)): int(orders[i]) if orders else 1
        for edge, i in zip(picture.edges, picture.edge_ids, strict=True)
    }
    return picture.notes.get("elements") or [str(node) for node in picture.nodes], bonds


def _with_rdkit(picture: Picture) -> Formula | None:
    try:
        from gnnxai.chemistry.structure import formula, of_graph
    except ImportError:
        return None
    molecule = of_graph(picture.notes, len(picture.nodes), _plain(picture)[1])
    if molecule is None:
        logging.getLogger("gnnxai").warning(
            "The nodes drawn are not the atoms of the graph's molecule in their order, so they are "
            "shown without its formula."
        )
    return molecule and formula(molecule)


def draw_molecule(picture: Picture, ax: Axes) -> None:
    formula = _with_rdkit(picture)
    if formula is None:
        (elements, bonds), found = _plain(picture), layout(picture)
        formula = elements, elements, bonds, np.array([found[node] for node in picture.nodes])
    elements, labels, bonds, place = formula
    if discs := picture.discs():
        colours, sizes = discs[0], 260 + 280 * discs[1]
        ax.scatter(place[:, 0], place[:, 1], sizes, colours, lw=0, zorder=2.1, gid="scores")
    for stroke in () if picture.scores is None else picture.strokes(merge=True):
        ends = place[[stroke.source, stroke.dest]]
        ax.plot(*ends.T, color=stroke.colour, lw=2.5 + 1.3 * stroke.width, solid_capstyle="round")
    for (u, v), order in bonds.items():
        side = (place[v] - place[u])[::-1] * (0.14, -0.14)
        for line in range(max(order, 1)):
            ax.plot(
                *(place[[u, v]] + side * (line - (order - 1) / 2)).T, color=INK, lw=0.8, zorder=2.2
            )
    ax.scatter(place[:, 0], place[:, 1], s=3, c=INK, zorder=3, gid="nodes")
    grounds = discs[0] if discs else ["white"] * len(place)
    for (x, y), element, label, ground in zip(place, elements, labels, grounds, strict=True):
        if label != "C":
            colour, size = _COLOURS.get(element, INK), 6 if label == "H" else 8
            ax.text(
                x,
                y,
                label,
                color=colour,
                size=size,
                ha="center",
                va="center",
                bbox={"boxstyle": "round,pad=0.08", "fc": ground, "ec": "none"},
                path_effects=[HALO],
                parse_math=False,
            )
    ax.margins(0.08 if discs else 0.05)
    ax.set_aspect("equal", adjustable="datalim")
