"""ATT: the attention of a separate network that is trained to agree with the target."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import ClassVar

import torch
import torch.nn.functional as F
from torch import Tensor, nn
from torch_geometric.nn import GATConv, global_max_pool, global_mean_pool

from gnnxai.core.explainer import population
from gnnxai.core.graphs.graph import Graph
from gnnxai.core.graphs.instances import Instances
from gnnxai.core.model.target import Target
from gnnxai.core.ops.seeding import built
from gnnxai.core.system.errors import require_count, require_number
from gnnxai.explainers.shared.features import node_features
from gnnxai.explainers.shared.learned import Learned, descend, shuffled


class _Network(nn.Module):
    def __init__(self, features: int, outputs: int, doubled: bool, method: "Attention") -> None:
        super().__init__()
        width = method.hidden * method.heads
        self.embed = nn.Linear(features, width)
        self.convs = nn.ModuleList(
            GATConv(width, method.hidden, method.heads, add_self_loops=False)
            for _ in range(method.layers)
        )
        self.head = nn.Linear(width * (2 if doubled else 1), outputs)

    def forward(self, graph: Graph) -> tuple[Tensor, Tensor]:
        """Predictions, and each edge's attention averaged over layers and heads."""
        h = self.embed(graph.constant("att", lambda: node_features(graph))).relu()
        loops = torch.arange(graph.num_nodes, device=graph.device).expand(2, -1)
        edges, attention = torch.cat([graph.edge_index, loops], dim=1), []
        for conv in self.convs:
            h, (_, weights) = conv(h, edges, return_attention_weights=True)
            h = F.elu(h)
            attention.append(weights[: graph.num_edges].mean(1))
        if graph.centre is None:
            h = torch.cat([global_max_pool(h, graph.batch), global_mean_pool(h, graph.batch)], 1)
        h = h if graph.centre is None else graph.at_centres(h)
        return self.head(h), torch.stack(attention).mean(0)


@dataclass(frozen=True, kw_only=True)
class Attention(Learned):
    """An edge scores its mean attention in a GAT that is trained on the target's predictions.

    It trains on the wider data, and its scores do not depend on the class.

    Args:
        steps: Updates of Adam.
        lr: Adam's rate.
        hidden: The width of each head.
        heads: Attention heads per layer.
        layers: The depth of the network.
        batch_size: Graphs per update.
    """

    fits_classes: ClassVar[bool | None] = False

    steps: int = 500
    lr: float = 0.01
    hidden: int = 8
    heads: int = 2
    layers: int = 3
    batch_size: int = 64

    def __post_init__(self) -> None:
        for name in ("steps", "hidden", "heads", "layers", "batch_size"):
            require_count(name, getattr(self, name))
        require_number("lr", self.lr)

    def trainer(
        self, target: Target, instances: Instances, classes: Tensor
    ) -> Callable[[], nn.Module]:
        data = population(instances)
        logits = target.predict(data)
        labels, pools = target.decide(logits), data.centre is None
        features = node_features(instances.graph.take(instances.ids.new_zeros(1))[0]).size(1)
        doubled = target.task != "node"  # two poolings, or a link's two ends
        criterion = F.mse_loss if target.regression else F.cross_entropy

        def train() -> nn.Module:
            network = built(lambda: _Network(features, logits.size(1), doubled, self), data.device)
            optimiser = torch.optim.Adam(network.parameters(), self.lr, fused=True)
            for _ in range(self.steps):
                index = shuffled(len(data), data.device)[: self.batch_size]
                graph, wanted = (data.take(index)[0], labels[index]) if pools else (data, labels)
                descend(optimiser, criterion(network(graph)[0], wanted))
            return network

        return train

    def blank(self, weights: dict[str, Tensor]) -> nn.Module:
        outputs, width = weights["head.weight"].shape
        doubled = width > self.hidden * self.heads
        return _Network(weights["embed.weight"].size(1), outputs, doubled, self)

    def score(
        self, network: nn.Module, target: Target, instances: Instances, classes: Tensor
    ) -> Tensor:
        graph = instances.graph
        if graph.centre is None:
            attention = network(graph)[1]
        else:  # a crop would change the attention near its border
            whole = population(instances)
            attention = network(whole)[1][whole.edge_rows.argsort()][graph.edge_rows]
        return instances.to_units(attention) / instances.unit_size
