"""Measured gains against published ones: a small panel per claim, a line per data set."""

import textwrap
from collections.abc import Sequence

from matplotlib.figure import Figure
from matplotlib.lines import Line2D

from gnnxai.experiments.intervals import OUTCOMES
from gnnxai.experiments.verdicts import Verdict
from gnnxai.report import style

COLOURS = dict(zip(OUTCOMES, ("#007a4d", "#3b9fd6", "#d55e00", "#9c0f48", "#858585"), strict=True))
ACROSS = 5


def forest(judged: Sequence[Verdict]) -> Figure | None:
    """Of the claims for which a paper prints a gain; None if there is none."""
    claims: dict[tuple[str, str], list[Verdict]] = {}
    for each in judged:
        if each.published is not None:
            claims.setdefault((each.experiment, each.claim), []).append(each)
    if not claims:
        return None
    panels, across = [*claims.values()], min(ACROSS, len(claims))
    bands = [panels[start : start + across] for start in range(0, len(panels), across)]
    heights = [max(map(len, band)) for band in bands]
    size = max(7, 2.7 * across), 0.12 * sum(heights) + 0.52 * len(bands) + 0.3
    figure = Figure(size, layout="constrained")
    grid = figure.add_gridspec(len(bands), across, height_ratios=heights)
    for number, lines in enumerate(panels):
        ax = figure.add_subplot(grid[divmod(number, across)])
        ax.axvline(0, color="#bbbbbb", lw=0.8)
        for y, each in enumerate(lines):
            ours, colour = [each.low or 0, each.gain or 0, each.high or 0], COLOURS[each.verdict]
            face = "white" if each.no_room else colour
            ax.plot(ours, [y] * 3, "-o", color=colour, mfc=face, markevery=[1], ms=4.5, lw=1.8)
            ax.plot(each.published or 0, y, "x", color="black", ms=4.5)
        ax.set_yticks(range(len(lines)), [each.column for each in lines], parse_math=False)
        ax.set_ylim(len(lines) - 0.4, -0.6)
        title = textwrap.fill(lines[0].claim, 44, max_lines=2, placeholder=" ...")
        ax.set_title(title, fontsize=8, loc="right", pad=2, parse_math=False)
        ax.tick_params(labelsize=7.5, length=2, pad=1)
        ax.locator_params(axis="x", nbins=4)
        ax.margins(x=0.08)
        ax.spines[["top", "right"]].set_visible(False)
    keys = [
        Line2D([], [], marker="o", color=colour, label=name) for name, colour in COLOURS.items()
    ]
    keys.append(Line2D([], [], marker="o", ls="", color="grey", mfc="white", label="no room left"))
    keys.append(Line2D([], [], marker="x", ls="", color="black", label="published gain"))
    style.legend(figure, len(keys), keys)
    return figure
