"""What is drawn, and how scores become colours and widths."""

from dataclasses import dataclass
from functools import cached_property
from typing import Any, NamedTuple

import numpy as np
from matplotlib.cm import ScalarMappable
from matplotlib.colors import LinearSegmentedColormap, Normalize

INK = "#222222"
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


@dataclass(frozen=True)
class Picture:
    nodes: list[int]
    edges: list[tuple[int, int]]
    edge_ids: list[int]
    scores: np.ndarray  # [seeds, edges]
    chosen: np.ndarray  # [seeds, edges], whether the edge is in that seed's top k
    top_k: int
    only_top: bool  # leave the other edges grey
    tied: bool
    centre: int | None
    notes: dict[str, Any]
    title: str

    @cached_property
    def scale(self) -> ScalarMappable:
        mean = self.scores.mean(0) if self.edges else np.zeros(1)
        low, high = float(mean.min()), float(mean.max())
        if low < 0:
            return ScalarMappable(Normalize(min(low, -high), max(-low, high)), _SIGNED)
        return ScalarMappable(
            Normalize(low, high) if high > low else Normalize(0, 2 * high or 1), _WARM
        )

    def strokes(self, merge: bool) -> list[Stroke]:
        """Weakest first. With `merge`, a pair of nodes shows its stronger direction."""
        found = {}
        columns = zip(self.edges, self.scores.mean(0), self.chosen.mean(0), strict=True)
        for (u, v), score, agreement in sorted(columns, key=lambda c: (c[2] > 0, abs(c[1]))):
            colour = "#dcdcdc" if self.only_top and not agreement else self.scale.to_rgba(score)
            key = (min(u, v), max(u, v)) if merge else (u, v)
            found[key] = Stroke(u, v, float(score), colour, width_for(float(agreement)))
        return sorted(found.values(), key=lambda stroke: (stroke.width, abs(stroke.score)))
