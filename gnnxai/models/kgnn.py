"""Causal Screening's target for social networks."""

from torch import Tensor, nn
from torch_geometric.nn import GraphConv

from gnnxai.models.base import MeanHead, Shape, check_size


class KGNN(nn.Module):
    """The first-order k-GNN of Morris et al.: `GraphConv` layers."""

    def __init__(self, shape: Shape, hidden: int = 32, layers: int = 3) -> None:
        super().__init__()
        check_size(hidden, layers)
        widths = [shape.width("kgnn"), *[hidden] * (layers - 1)]
        self.convs = nn.ModuleList(GraphConv(width, hidden) for width in widths)
        self.head = MeanHead(shape, hidden)

    def forward(self, x: Tensor, edge_index: Tensor, batch: Tensor | None = None) -> Tensor:
        for conv in self.convs:
            x = conv(x, edge_index).relu()
        return self.head(x, batch)
