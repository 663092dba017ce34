"""CXPlain (Schwab and Karlen 2019): learn to predict leave-one-out effects."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import ClassVar

import torch
import torch.nn.functional as F
from torch import Tensor, nn

from gnnxai.core.graphs.instances import Instances
from gnnxai.core.model.target import Target
from gnnxai.core.ops.seeding import built
from gnnxai.core.ops.segments import log_softmax, total
from gnnxai.core.system.errors import require_count, require_number
from gnnxai.explainers.shared.features import column_scale, embeddings, end_features, graph_means
from gnnxai.explainers.shared.learned import Learned, descend, shuffled
from gnnxai.explainers.shared.trials import leave_one_out


def _inputs(target: Target, instances: Instances, classes: Tensor) -> Tensor:
    """Per unit: the target's embeddings of its ends and of its instance, and the class."""
    graph = instances.graph
    h = embeddings(target, instances)
    whole = graph_means(h, graph) if graph.centre is None else graph.at_centres(h)
    if not target.regression:
        count = target.predict(graph.take(classes.new_zeros(1))[0]).size(1)
        whole = torch.cat([whole, F.one_hot(classes, count)], dim=1)
    return torch.cat([*end_features(h, instances), whole[instances.unit_owner]], dim=1)


class _Network(nn.Module):
    mean: Tensor
    std: Tensor

    def __init__(self, mean: Tensor, std: Tensor, hidden: int) -> None:
        super().__init__()
        self.register_buffer("mean", mean.clone())
        self.register_buffer("std", std.clone())
        self.layers = nn.Sequential(
            *(nn.Linear(len(mean), hidden), nn.ReLU()),
            *(nn.Linear(hidden, hidden), nn.ReLU(), nn.Linear(hidden, 1)),
        )

    def forward(self, inputs: Tensor) -> Tensor:
        return self.layers((inputs - self.mean) / self.std)[:, 0]


@dataclass(frozen=True, kw_only=True)
class CXPlain(Learned):
    """One network, fitted by KL to each edge's share of its instance's leave-one-out losses.

    An instance's scores add up to 1.

    Args:
        epochs: Passes over the instances.
        lr: Adam's rate.
        hidden: The width of the network.
        batch_size: Instances per update.
    """

    deletes_edges: ClassVar[bool] = True

    epochs: int = 100
    lr: float = 0.01
    hidden: int = 32
    batch_size: int = 64

    def __post_init__(self) -> None:
        for name in ("epochs", "hidden", "batch_size"):
            require_count(name, getattr(self, name))
        require_number("lr", self.lr)

    def trainer(
        self, target: Target, instances: Instances, classes: Tensor
    ) -> Callable[[], nn.Module]:
        owner, count = instances.unit_owner, len(instances)
        rises = leave_one_out(target, instances, classes).clamp(min=0)
        shares = (rises / total(rises, owner, count)[owner].clamp(min=1e-300)).float()
        inputs = _inputs(target, instances, classes)

        def train() -> nn.Module:
            network = built(lambda: _Network(*column_scale(inputs), self.hidden), instances.device)
            optimiser = torch.optim.Adam(network.parameters(), self.lr, fused=True)
            for _ in range(self.epochs if len(inputs) else 0):
                for index in shuffled(count, instances.device).split(self.batch_size):
                    units = instances.units_of(index)
                    predicted = log_softmax(network(inputs[units]), owner[units], count)
                    descend(optimiser, -(shares[units] * predicted).sum() / len(index))
            return network

        return train

    def blank(self, weights: dict[str, Tensor]) -> nn.Module:
        return _Network(weights["mean"], weights["std"], self.hidden)

    def score(
        self, network: nn.Module, target: Target, instances: Instances, classes: Tensor
    ) -> Tensor:
        logits = network(_inputs(target, instances, classes)).double()
        return log_softmax(logits, instances.unit_owner, len(instances)).exp()
