"""What the built-in models share."""

from typing import NamedTuple

from torch import Tensor, nn
from torch_geometric.nn import global_mean_pool

from gnnxai.core.system.errors import UnsupportedError, require_count


class Shape(NamedTuple):
    """What a model has to know about a data set."""

    task: str
    features: tuple[int, ...]  # of one node: (width,), or (channels, height, width) for a crop
    edge_features: int
    classes: int
    constant: bool = False  # whether all nodes have the same features

    def width(self, model: str) -> int:
        if len(self.features) != 1:
            raise UnsupportedError(f"model={model} cannot read image crops. Use model=appnp.")
        return self.features[0]


def check_size(hidden: int, layers: int) -> None:
    require_count("model.hidden", hidden)
    require_count("model.layers", layers)


class MeanHead(nn.Module):
    """Mean pooling for graph tasks, then a two-layer MLP."""

    def __init__(self, shape: Shape, hidden: int) -> None:
        super().__init__()
        self.pools = shape.task == "graph"
        self.mlp = nn.Sequential(
            nn.Linear(hidden, hidden), nn.ReLU(), nn.Linear(hidden, shape.classes)
        )

    def forward(self, x: Tensor, batch: Tensor | None) -> Tensor:
        return self.mlp(global_mean_pool(x, batch) if self.pools else x)
