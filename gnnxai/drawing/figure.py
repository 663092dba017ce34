"""Chooses the kind of drawing, and adds the colour bar and legend."""

from pathlib import Path

from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.lines import Line2D

from gnnxai.drawing.molecule import draw_molecule
from gnnxai.drawing.network import draw_network
from gnnxai.drawing.picture import Picture, width_for
from gnnxai.drawing.sentence import INCHES_PER_LETTER, draw_sentence, letters


def size_for(notes: dict) -> tuple[float, float]:
    if "tokens" in notes:
        return max(5.0, 1.3 + INCHES_PER_LETTER * float(letters(notes["tokens"]).sum())), 2.7
    return 5.0, 4.2


def draw(picture: Picture, ax: Axes | None = None, path: str | Path | None = None) -> Figure:
    notes = picture.notes if picture.centre is None else {}
    if ax is None:  # not through pyplot, which would keep every figure alive
        ax = Figure(size_for(notes), layout="constrained").add_subplot()
    figure = ax.get_figure(root=True)
    assert figure is not None
    if "tokens" in notes:
        draw_sentence(picture, ax)
    elif "elements" in notes or "smiles" in notes:
        draw_molecule(picture, ax)
    else:
        draw_network(picture, ax)
    ax.set_axis_off()
    ax.set_title(picture.title, fontsize=10, parse_math=False)
    seeds = len(picture.scores)
    bar = figure.colorbar(picture.scale, ax=ax, shrink=0.7, fraction=0.04, pad=0.02)
    bar.set_label("score" if seeds == 1 else f"mean score, {seeds} seeds", fontsize=8)
    bar.ax.tick_params(labelsize=7)
    top = f"top {picture.top_k}"
    labels = (top, "other") if seeds == 1 else (f"{top} for every seed", "for none")
    widths = [
        Line2D([], [], color="#888888", lw=width_for(share), label=label)
        for share, label in zip((1, 0), labels, strict=True)
    ]
    handles = [*widths, *ax.get_legend_handles_labels()[0]]
    ax.legend(
        handles=handles,
        loc="upper center",
        bbox_to_anchor=(0.5, 0),
        ncols=3,
        fontsize=7,
        frameon=False,
    )
    if path is not None:
        Path(path).parent.mkdir(parents=True, exist_ok=True)
        figure.savefig(path, dpi=150)
    return figure
