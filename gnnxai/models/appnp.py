"""Causal Screening's target for scene graphs."""

from torch import Tensor, nn
from torch_geometric.nn import APPNP

from gnnxai.core.system.errors import require_number
from gnnxai.models.base import MeanHead, Shape, check_size


def _encoder(features: tuple[int, ...], hidden: int) -> nn.Module:
    if len(features) == 1:
        return nn.Sequential(nn.Linear(features[0], hidden), nn.ReLU(), nn.Linear(hidden, hidden))
    return nn.Sequential(
        nn.Conv2d(features[0], 8, 3, stride=2, padding=1),
        nn.ReLU(),
        nn.Conv2d(8, 16, 3, stride=2, padding=1),
        nn.ReLU(),
        nn.AdaptiveAvgPool2d(5),
        nn.Flatten(),
        nn.Linear(16 * 25, hidden),
    )


class APPNPNet(nn.Module):
    """An encoder (a CNN for image crops, else an MLP), then `layers` steps of APPNP."""

    def __init__(self, shape: Shape, hidden: int = 32, layers: int = 2, alpha: float = 0.8) -> None:
        super().__init__()
        check_size(hidden, layers)
        require_number("model.alpha", alpha, 0, 1)
        self.encoder = _encoder(shape.features, hidden)
        self.propagation = APPNP(layers, alpha)
        self.head = MeanHead(shape, hidden)

    def forward(self, x: Tensor, edge_index: Tensor, batch: Tensor | None = None) -> Tensor:
        return self.head(self.propagation(self.encoder(x), edge_index).relu(), batch)
