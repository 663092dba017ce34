"""Occlusion: the effect of deleting each item alone."""

from dataclasses import dataclass
from typing import ClassVar

import torch
from torch import Tensor

from gnnxai.core.explainer import Seeds
from gnnxai.core.graphs.instances import Instances
from gnnxai.core.graphs.items import items_of
from gnnxai.core.model.deleting import Subsets
from gnnxai.core.model.target import Target
from gnnxai.core.scores import Scores
from gnnxai.core.system.errors import require_count
from gnnxai.explainers.shared import games
from gnnxai.explainers.shared.features import float_features
from gnnxai.explainers.shared.gradients import settled
from gnnxai.explainers.shared.levelled import Levelled


@dataclass(frozen=True, kw_only=True)
class Occlusion(Levelled):
    """How much log p(class), or a regression's output, falls without an item.

    Args:
        level: "edges", whose nodes stay; "nodes", but for a centre, which scores 0; or
            "features" and "attributes", which become zero.
        max_items: Refuse an instance with more. Each is a pass of the model.
    """

    deletes_edges: ClassVar[bool] = True
    signed: ClassVar[bool] = True

    max_items: int = 20_000

    def __post_init__(self) -> None:
        super().__post_init__()
        require_count("max_items", self.max_items)

    def check(self, target: Target, instances: Instances) -> None:
        if self.level in ("features", "attributes"):
            float_features(target, instances, f"Occlusion of {self.level}", flat=True)
        then = f"max_items={self.max_items}. Raise it, or use IntegratedGradients."
        sizes = items_of(instances, self.level).unit_ptr.diff()
        games.require_at_most(instances, sizes, self.level, self.max_items, then)

    def explain(
        self, target: Target, instances: Instances, classes: Tensor, seeds: Seeds
    ) -> Scores:
        def score(part: Instances, wanted: Tensor) -> Scores:
            subsets = Subsets(target, part, self.level)
            items, place = subsets.items, games.places(subsets.items)
            logits = subsets.logits(int(items.unit_ptr.diff().max()) + 1, lambda n: place != n)
            games.require_defined(target, logits, part)
            read = target.margin if target.regression else target.support
            values = games.over_runs(read, logits, wanted)[:, items.unit_owner]
            falls = values[-1] - torch.take_along_dim(values, place[None], 0)[0]
            return Scores.of(items, settled(falls, items)[None])

        sizes = items_of(instances, self.level).unit_ptr.diff()
        return games.by_size(score, instances, classes, sizes)
