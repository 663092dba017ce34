"""A control for node tasks: how far the model's predictions alone give the motif away."""

from dataclasses import dataclass

from torch import Tensor

from gnnxai.core.explainer import Explainer, Seeds
from gnnxai.core.graphs.instances import Instances
from gnnxai.core.model.target import Target
from gnnxai.core.system.errors import UnsupportedError
from gnnxai.explainers.shared.peers import node_predictions


@dataclass(frozen=True, kw_only=True)
class SameClass(Explainer):
    """An edge scores 1 if both its ends are predicted as the explained class, and else 0.

    It explains nothing, as it never changes an edge.
    """

    def check(self, target: Target, instances: Instances) -> None:
        if instances.others is None or target.regression:
            raise UnsupportedError("same_class is defined for the classes of untyped nodes only.")

    def explain(
        self, target: Target, instances: Instances, classes: Tensor, seeds: Seeds
    ) -> Tensor:
        predicted = node_predictions(target, instances)[instances.graph.node_rows]
        return (predicted[instances.unit_ends] == classes[instances.unit_owner]).all(0)
