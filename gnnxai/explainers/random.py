"""The floor that every method has to beat."""

from dataclasses import dataclass

from torch import Tensor

from gnnxai.core.explainer import Explainer, Seeds
from gnnxai.core.graphs.instances import Instances
from gnnxai.core.model.target import Target
from gnnxai.core.ops.seeding import seed_keys, uniform


@dataclass(frozen=True, kw_only=True)
class Random(Explainer):
    """Uniform scores."""

    def explain(
        self, target: Target, instances: Instances, classes: Tensor, seeds: Seeds
    ) -> Tensor:
        return uniform(seed_keys(instances.unit_keys, seeds), step=-2)
