"""The floor that every method has to beat."""

from dataclasses import dataclass

from torch import Tensor

from gnnxai.core.explainer import Seeds
from gnnxai.core.graphs.instances import Instances
from gnnxai.core.graphs.items import items_of
from gnnxai.core.model.target import Target
from gnnxai.core.ops.seeding import seed_keys, uniform
from gnnxai.core.scores import Scores
from gnnxai.explainers.shared.features import float_features
from gnnxai.explainers.shared.levelled import Levelled


@dataclass(frozen=True, kw_only=True)
class Random(Levelled):
    """Uniform scores.

    Args:
        level: "edges", "nodes", "features" or "attributes".
    """

    def check(self, target: Target, instances: Instances) -> None:
        if self.level in ("features", "attributes"):
            float_features(target, instances, f"Random at the level of {self.level}")

    def explain(
        self, target: Target, instances: Instances, classes: Tensor, seeds: Seeds
    ) -> Scores | Tensor:
        items = items_of(instances, self.level)
        values = uniform(seed_keys(items.unit_keys, seeds), step=-2)
        return values if self.level == "edges" else Scores.of(items, values)
