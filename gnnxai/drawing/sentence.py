"""Sentences as text, with an arc per edge."""

import numpy as np
from matplotlib.axes import Axes

from gnnxai.drawing.picture import INK, Picture

INCHES_PER_LETTER = 0.078


def letters(tokens: list[str]) -> np.ndarray:
    return np.array([len(str(token)) + 1.6 for token in tokens])


def draw_sentence(picture: Picture, ax: Axes) -> None:
    tokens = picture.notes["tokens"]
    widths = letters(tokens)
    middle = widths.cumsum() - widths / 2
    angle = np.linspace(0, np.pi, 40)
    for stroke in picture.strokes(merge=True):
        left, right = sorted(middle[[stroke.source, stroke.dest]])
        x = (left + right) / 2 + (right - left) / 2 * np.cos(angle)
        ax.plot(x, (right - left) ** 0.6 * np.sin(angle), color=stroke.colour, lw=stroke.width)
    ax.scatter(middle, np.zeros(len(middle)), s=8, c=INK, zorder=3, gid="nodes")
    if discs := picture.discs():
        ax.scatter(
            middle, np.zeros(len(middle)), s=60 + 90 * discs[1], c=discs[0], lw=0, zorder=2.5
        )
    for position, token in zip(middle, tokens, strict=True):
        ax.annotate(
            token,
            (position, 0),
            (0, -6),
            textcoords="offset points",
            ha="center",
            va="top",
            size=9,
            parse_math=False,
        )
    top = max(ax.get_ylim()[1], 1)
    ax.set(xlim=(0, widths.sum()), ylim=(-0.2 * top, top))
