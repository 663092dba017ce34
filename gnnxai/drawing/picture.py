"""What is drawn, and how scores become colours and widths."""

from dataclasses import dataclass
from functools import cached_property
from typing import Any, NamedTuple

import numpy as np
from matplotlib.cm import ScalarMappable
from matplotlib.colors import LinearSegmentedColormap, Normalize, to_rgba
from matplotlib.patheffects import withStroke

INK, GREY = "#222222", "#dcdcdc"
HALO = withStroke(linewidth=2.2, foreground="white")  # keeps a label legible on any colour
_WARM = LinearSegmentedColormap.from_list("warm", ["#dcdcdc", "#fdc171", "#ef6534", "#a50f15"])
_SIGNED = LinearSegmentedColormap.from_list("signed", ["#2166ac", "#dcdcdc", "#b2182b"])


class Stroke(NamedTuple):
    source: int
    dest: int
    score: float
    colour: Any
    width: float


def width_for(agreement: float) -> float:
    return 1.3 + 4.7 * agreement


def shorten(text: str, most: int) -> str:
    return text if len(text) <= most else text[: most - 1] + "…"


def scale_of(values: np.ndarray) -> ScalarMappable:
    """From grey to red; or, if any value is negative, from blue to red with grey at zero."""
    low, high = (float(values.min()), float(values.max())) if values.size else (0.0, 0.0)
    if low < 0:
        return ScalarMappable(Normalize(min(low, -high), max(-low, high)), _SIGNED)
    return ScalarMappable(
        Normalize(low, high) if high > low else Normalize(0, 2 * high or 1), _WARM
    )


@dataclass(frozen=True)
class Picture:
    nodes: list[int]
    edges: list[tuple[int, int]]
    edge_ids: list[int]
    scores: np.ndarray | None  # [seeds, edges]; None if the nodes are what is ranked
    node_scores: np.ndarray | None  # [seeds, nodes]
    chosen: np.ndarray  # [seeds, edges or nodes], whether it is in that seed's top k
    top_k: int
    only_top: bool  # leave the others grey
    tied: bool
    centres: list[int]
    ids: list[int]  # what the user calls each node
    types: list[str] | None  # of each node
    notes: dict[str, Any]
    title: str
    is_mask: bool = False

    @cached_property
    def scale(self) -> ScalarMappable:
        shown = [each.mean(0) for each in (self.scores, self.node_scores) if each is not None]
        values = np.concatenate(shown)
        # A mask that is near zero everywhere, or near one, must not be stretched over all colours.
        collapsed = self.is_mask and (values.max(initial=0) < 0.1 or values.min(initial=1) > 0.9)
        return scale_of(np.array([0.0, 1.0]) if collapsed else values)

    def best_nodes(self) -> list[int]:
        """Those in the first seed's top k, or at an edge that is."""
        places = np.flatnonzero(self.chosen[0])
        if self.scores is None:
            return [self.nodes[place] for place in places]
        return [node for place in places for node in self.edges[place]]

    def strokes(self, merge: bool) -> list[Stroke]:
        """Weakest first. With `merge`, a pair of nodes shows its stronger direction."""
        found, none = {}, np.zeros(len(self.edges))
        values = (none, none) if self.scores is None else (self.scores.mean(0), self.chosen.mean(0))
        columns = zip(self.edges, *values, strict=True)
        for (u, v), score, agreement in sorted(columns, key=lambda c: (c[2] > 0, abs(c[1]))):
            grey = self.scores is None or (self.only_top and not agreement)
            key = (min(u, v), max(u, v)) if merge else (u, v)
            colour = GREY if grey else self.scale.to_rgba(score)
            found[key] = Stroke(u, v, float(score), colour, width_for(float(agreement)))
        return sorted(found.values(), key=lambda stroke: (stroke.width, abs(stroke.score)))

    def discs(self) -> tuple[np.ndarray, np.ndarray] | None:
        """Each node's colour and the seeds' agreement on it, if nodes have scores to show."""
        if self.node_scores is None or (self.only_top and self.scores is not None):
            return None
        colours = self.scale.to_rgba(self.node_scores.mean(0))
        agreement = self.chosen.mean(0) if self.scores is None else np.zeros(len(colours))
        if self.only_top:
            colours[agreement == 0] = to_rgba(GREY)
        return colours, agreement
