"""Alignment by distances to anchors: the centres of the data's clusters of embeddings."""

import itertools
from collections.abc import Callable
from dataclasses import dataclass, field, replace
from typing import Self

import numpy as np
import torch
from torch import Tensor

from gnnxai.align.base import Alignment
from gnnxai.core.errors import require_count
from gnnxai.core.instances import Instances
from gnnxai.core.target import Output, Target

MAX_POINTS = 2000


def find_anchors(points: Tensor, wanted: int) -> tuple[Tensor, str | None]:
    """DBSCAN centres at the radius that comes nearest to `wanted` groups, and any fallback taken."""
    from scipy.spatial.distance import pdist, squareform
    from sklearn.cluster import DBSCAN, KMeans

    sample = points.double().cpu().numpy()
    sample = sample[np.sort(np.random.default_rng(0).permutation(len(sample))[:MAX_POINTS])]
    distinct, counts = np.unique(sample.round(5), axis=0, return_counts=True)
    distances = squareform(pdist(distinct))
    nearest = np.sort(distances, axis=1)[:, 1:10].ravel()
    radii = np.quantile(nearest, np.linspace(0.02, 0.98, 16)) if len(nearest) else ()
    groups, best = np.full(len(distinct), -1), (-np.inf, 0)
    for least, radius in itertools.product((10, 4), radii):
        scan = DBSCAN(eps=radius, min_samples=least, metric="precomputed")
        labels = scan.fit_predict(distances, sample_weight=counts)
        found = labels.max() + 1
        # Of radii that give about as many groups, the one that leaves the least noise.
        merit = -max(abs(found - wanted), wanted // 4), counts[labels >= 0].sum()
        if merit > best:
            groups, best = labels, merit
    note = None
    if not wanted / 2 <= groups.max() + 1 <= wanted * 2:
        size = min(wanted, len(distinct))
        note = (
            f"No DBSCAN radius gives about {wanted} groups (the nearest gives {groups.max() + 1}), "
            f"so the anchors are {size} k-means centres."
        )
        means = KMeans(size, n_init=1, random_state=0)
        groups = means.fit_predict(distinct, sample_weight=counts)
    members = [groups == group for group in np.unique(groups[groups >= 0])]
    centres = np.stack([np.average(distinct[m], axis=0, weights=counts[m]) for m in members])
    return torch.from_numpy(centres).to(points), note


def _distances(vectors: Tensor, anchors: Tensor, squares: Tensor) -> Tensor:
    """Euclidean distances by one product. The floor keeps the gradient finite at an anchor."""
    cross = torch.addmm(squares, vectors, anchors.T, alpha=-2)
    return (cross + vectors.square().sum(1, keepdim=True)).clamp(min=1e-12).sqrt()


@dataclass(frozen=True, kw_only=True)
class Anchor(Alignment):
    """The mean over about `groups` anchors of the squared change in distance to each."""

    groups: int = 20
    anchors: tuple[Tensor, ...] = field(default=(), repr=False, compare=False)
    warnings: tuple[str, ...] = field(default=(), repr=False, compare=False)

    def __post_init__(self) -> None:
        super().__post_init__()
        require_count("align.groups", self.groups)

    def fit(self, target: Target, instances: Instances) -> Self:
        sample = self.sample(target, instances)
        # Tuning fits many explainers to one target; the clustering is the same for all.
        key = "anchors", self.groups, *(hash(v.cpu().numpy().tobytes()) for v in sample)
        source = instances.graph if instances.population is None else instances.population
        found = source.constant(key, lambda: [find_anchors(v, self.groups) for v in sample])
        notes = tuple(dict.fromkeys(note for _, note in found if note))
        return replace(self.scaled(sample), anchors=tuple(a for a, _ in found), warnings=notes)

    def bind(
        self, target: Target, instances: Instances, classes: Tensor
    ) -> Callable[[Output], Tensor]:
        assert self.scales is not None
        graph, rows = instances.graph, self.rows(instances)
        # Double precision: the product form of a distance cancels badly near an anchor.
        anchors = [(a.double(), a.double().square().sum(1)) for a in self.anchors]
        factors = [
            self.weight / (s * len(a)) for s, a in zip(self.scales, self.anchors, strict=True)
        ]

        def positions(output: Output) -> list[Tensor]:
            vectors = self.vectors(graph, output, rows)
            return [_distances(v.double(), *a) for v, a in zip(vectors, anchors, strict=True)]

        with torch.no_grad():
            original = positions(target.run(graph))

        def loss(output: Output) -> Tensor:
            terms = zip(positions(output), original, factors, strict=True)
            return torch.stack([(new - old).square().sum() * f for new, old, f in terms]).sum()

        return loss
