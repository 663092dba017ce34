"""Chooses the kind of drawing, and adds the colour bar and legend."""

from pathlib import Path
from typing import Any

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.lines import Line2D

from gnnxai.drawing.molecule import draw_molecule
from gnnxai.drawing.network import draw_network
from gnnxai.drawing.picture import INK, Picture, scale_of, shorten, width_for
from gnnxai.drawing.sentence import INCHES_PER_LETTER, draw_sentence, letters


def size_for(notes: dict) -> tuple[float, float]:
    if "tokens" in notes:
        return max(5.0, 1.3 + INCHES_PER_LETTER * float(letters(notes["tokens"]).sum())), 2.7
    return 5.0, 4.2


def _key(picture: Picture, share: float) -> dict[str, Any]:
    if picture.scores is None:
        return {"ls": "", "marker": "o", "ms": 6 + 4 * share}
    return {"lw": width_for(share)}


def _saved(figure: Figure, path: str | Path | None) -> Figure:
    if path is not None:
        Path(path).parent.mkdir(parents=True, exist_ok=True)
        figure.savefig(path, dpi=150)
    return figure


def draw_bars(
    names: list[str],
    scores: np.ndarray,
    top: int,
    title: str,
    ax: Axes | None,
    path: str | Path | None,
) -> Figure:
    """The features whose mean over `[seeds, features]` is largest in size."""
    mean = scores.mean(0)
    best = np.argsort(-np.abs(mean), kind="stable")[:top]
    if ax is None:
        ax = Figure((5.0, max(2.2, 1 + 0.22 * len(best))), layout="constrained").add_subplot()
    spread = scores.std(0)[best] if len(scores) > 1 else None
    ax.barh(range(len(best)), mean[best], xerr=spread, color=scale_of(mean).to_rgba(mean[best]))
    ax.set_yticks(
        range(len(best)), [shorten(names[n], 40) for n in best], fontsize=8, parse_math=False
    )
    ax.set_ylim(len(best) - 0.4, -0.6)
    ax.axvline(0, color=INK, lw=0.8)
    ax.spines[["top", "right"]].set_visible(False)
    ax.locator_params(axis="x", nbins=5)
    label = "score" if spread is None else f"mean score ± std, {len(scores)} seeds"
    ax.set_xlabel(
        label + f" (top {len(best)} of {len(mean):,})" * (len(best) < len(mean)), fontsize=8
    )
    ax.set_title(title, fontsize=10, parse_math=False)
    figure = ax.get_figure(root=True)
    assert figure is not None
    return _saved(figure, path)


def draw(picture: Picture, ax: Axes | None = None, path: str | Path | None = None) -> Figure:
    notes = {} if picture.centres or picture.types else picture.notes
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
    seeds = len(picture.chosen)
    bar = figure.colorbar(picture.scale, ax=ax, shrink=0.7, fraction=0.04, pad=0.02)
    bar.set_label("score" if seeds == 1 else f"mean score, {seeds} seeds", fontsize=8)
    bar.ax.tick_params(labelsize=7)
    top = f"top {picture.top_k}"
    labels = (top, "other") if seeds == 1 else (f"{top} for every seed", "for none")
    widths = [
        Line2D([], [], color="#888888", label=label, **_key(picture, share))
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
    return _saved(figure, path)
