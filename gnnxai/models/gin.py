"""Causal Screening's target for molecules."""

from torch import Tensor, nn
from torch_geometric.nn import GINConv, GINEConv

from gnnxai.models.base import MeanHead, Shape, check_size


class GIN(nn.Module):
    """GIN with batch norm, and with edge features where the data has them."""

    def __init__(self, shape: Shape, hidden: int = 32, layers: int = 2) -> None:
        super().__init__()
        check_size(hidden, layers)
        self.embed = nn.Linear(shape.width("gin"), hidden)
        self.embed_edges = nn.Linear(shape.edge_features, hidden) if shape.edge_features else None
        conv = GINEConv if shape.edge_features else GINConv
        self.convs = nn.ModuleList(
            conv(
                nn.Sequential(
                    nn.Linear(hidden, 2 * hidden), nn.ReLU(), nn.Linear(2 * hidden, hidden)
                )
            )
            for _ in range(layers)
        )
        self.norms = nn.ModuleList(nn.BatchNorm1d(hidden) for _ in range(layers))
        self.head = MeanHead(shape, hidden)

    def forward(
        self,
        x: Tensor,
        edge_index: Tensor,
        edge_attr: Tensor | None = None,
        batch: Tensor | None = None,
    ) -> Tensor:
        x = self.embed(x)
        extra = [] if self.embed_edges is None else [self.embed_edges(edge_attr)]
        for conv, norm in zip(self.convs, self.norms, strict=True):
            x = norm(conv(x, edge_index, *extra)).relu()
        return self.head(x, batch)
