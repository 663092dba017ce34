"""What all figures share."""

from collections.abc import Sequence
from pathlib import Path
from typing import Any

import numpy as np
from matplotlib.artist import Artist
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from gnnxai.core.system.storage import atomic

COLOURS = ("#0072b2", "#e69f00", "#009e73", "#d55e00", "#cc79a7", "#56b4e9", "#5d3a9b", "#8c6d31")
GREY = "#555555"
REFERENCES = {"random": ":", "random, directions tied": "-.", "prior": "--"}


def band(
    ax: Axes, x: Sequence[float], mean: np.ndarray, std: np.ndarray, label: str, number: int
) -> None:
    """A line with a band of one standard deviation. Reference rows are grey."""
    style = REFERENCES.get(label.lower())
    colour = GREY if style else COLOURS[number % len(COLOURS)]
    ax.plot(x, mean, style or "-o", color=colour, label=label.replace("$", r"\$"), ms=2.5, lw=1.5)
    ax.fill_between(x, mean - std, mean + std, color=colour, alpha=0.14, lw=0)
    ax.grid(alpha=0.25)
    ax.spines[["top", "right"]].set_visible(False)


def legend(figure: Figure, columns: int = 4, keys: Sequence[Artist] = ()) -> None:
    entries: dict[str, Any] = {str(key.get_label()): key for key in keys}
    for ax in figure.axes:
        handles, labels = ax.get_legend_handles_labels()
        entries |= dict(zip(labels, handles, strict=True))
    if entries:
        below: Any = "outside lower center"
        figure.legend(
            entries.values(),
            entries,
            loc=below,
            ncols=columns,
            frameon=False,
            fontsize=9,
        )


def save(figure: Figure, stem: Path, formats: Sequence[str] = ("png", "pdf")) -> None:
    for kind in formats:
        with atomic(stem.with_name(f"{stem.name}.{kind}")) as scratch:
            figure.savefig(scratch, format=kind, dpi=120, bbox_inches="tight")
