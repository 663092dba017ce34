"""Alignment by distances to anchors: the centres of the data's clusters of embeddings."""

import random
from collections.abc import Callable
from dataclasses import dataclass, field, replace
from typing import Self

import numpy as np
import torch
from torch import Tensor

from gnnxai.align.base import Alignment
from gnnxai.core.explainer import population
from gnnxai.core.graphs.instances import Instances
from gnnxai.core.model.target import Output, Target
from gnnxai.core.system.errors import require_count

MAX_POINTS = 1000


def _search(distances: np.ndarray, wanted: int) -> tuple[int, float, int]:
    """DBSCAN's number of groups, radius and minimum size that come nearest to `wanted` groups.

    DBSCAN joins core points as single linkage does, so one linkage counts the groups at every
    radius: the core points so far, less the joins so far.
    """
    from scipy.cluster.hierarchy import linkage
    from scipy.spatial.distance import squareform

    best = (0, 0.0, 1)
    for least in (n for n in (10, 4) if n < len(distances)):
        core = np.partition(distances, least - 1, axis=1)[:, least - 1]
        reach = np.maximum(distances, np.maximum.outer(core, core))
        joins = linkage(squareform(reach, checks=False), "single")[:, 2]
        radii = np.sort(core)[::-1]
        groups = np.searchsorted(radii[::-1], radii, "right") - np.searchsorted(
            joins, radii, "right"
        )
        # Of the radii that are near enough, the largest leaves the least noise.
        pick = np.maximum(np.abs(groups - wanted), wanted // 10).argmin()
        if abs(groups[pick] - wanted) < abs(best[0] - wanted):
            best = int(groups[pick]), float(radii[pick]), least
        if abs(best[0] - wanted) <= wanted // 4:
            break
    return best


def find_anchors(points: Tensor, wanted: int) -> tuple[Tensor, str | None]:
    """About `wanted` DBSCAN centres, and a note if k-means had to stand in."""
    state = random.getstate()  # this import is slow, and draws from the user's generator
    from sklearn.cluster import DBSCAN, KMeans

    random.setstate(state)
    sample = points.double().cpu().numpy().round(5)
    sample = sample[np.sort(np.random.default_rng(0).permutation(len(sample))[:MAX_POINTS])]
    rows = torch.from_numpy(sample)
    distances = torch.cdist(rows, rows).fill_diagonal_(0).numpy().round(6)
    found, radius, least = _search(distances, wanted)
    note = None
    if wanted / 2 <= found <= wanted * 2:
        groups = DBSCAN(radius + 1e-9, min_samples=least, metric="precomputed").fit_predict(
            distances
        )
    else:
        size = min(wanted, len(np.unique(sample, axis=0)))
        note = (
            f"No DBSCAN radius gives about {wanted} groups (the nearest gives {found}), so the "
            f"anchors are {size} k-means centres."
        )
        groups = KMeans(size, n_init=1, random_state=0).fit_predict(sample)
    centres = np.stack(
        [sample[groups == group].mean(0) for group in np.unique(groups[groups >= 0])]
    )
    return torch.from_numpy(centres).to(points), note


def _distances(vectors: Tensor, anchors: Tensor, squares: Tensor) -> Tensor:
    """Euclidean distances by one product. The floor keeps the gradient finite at an anchor."""
    cross = torch.addmm(squares, vectors, anchors.T, alpha=-2)
    return (cross + vectors.square().sum(1, keepdim=True)).clamp(min=1e-12).sqrt()


@dataclass(frozen=True, kw_only=True)
class Anchor(Alignment):
    """The mean over anchors of the squared change in distance to each.

    Args:
        weight: λ.
        scope: "readout" compares the centre node per layer, or a graph's max- and mean-pooled
            layers. "nodes" compares every node at every layer (Equation 4).
        normalize: Divide each term by the total variance of its embeddings.
        groups: About how many anchors to find.
    """

    groups: int = 20
    anchors: tuple[Tensor, ...] = field(default=(), repr=False, compare=False)
    warnings: tuple[str, ...] = field(default=(), repr=False, compare=False)

    def __post_init__(self) -> None:
        super().__post_init__()
        require_count("align.groups", self.groups)

    def fit(self, target: Target, instances: Instances) -> Self:
        sample = self.sample(target, instances)
        # Tuning fits many explainers to one target; the clustering is the same for all.
        key = "anchors", self.groups, *(hash(v.double().cpu().numpy().tobytes()) for v in sample)
        source = population(instances)
        found = source.constant(key, lambda: [find_anchors(v, self.groups) for v in sample])
        notes = tuple(dict.fromkeys(note for _, note in found if note))
        return replace(self.scaled(sample), anchors=tuple(a for a, _ in found), warnings=notes)

    def positions(self, instances: Instances) -> Callable[[Output], list[Tensor]]:
        """From an output, each vector's distances to its anchors."""
        graph, rows = instances.graph, self.rows(instances)
        # Double precision: the product form of a distance cancels badly near an anchor.
        anchors = [
            (a, a.square().sum(1)) for a in (a.to(graph.device).double() for a in self.anchors)
        ]

        def positions(output: Output) -> list[Tensor]:
            vectors = self.vectors(graph, output, rows)
            return [_distances(v.double(), *a) for v, a in zip(vectors, anchors, strict=True)]

        return positions

    def bind(
        self, target: Target, instances: Instances, classes: Tensor
    ) -> Callable[[Output], Tensor]:
        assert self.scales is not None
        factors = [1 / (s * len(a)) for s, a in zip(self.scales, self.anchors, strict=True)]
        positions = self.positions(instances)
        with torch.no_grad():
            original = positions(target.bind(instances.graph, wants=self.scope)())
        return lambda output: self.distance(positions(output), original, factors)
