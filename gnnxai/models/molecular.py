"""The default target for a user's molecules."""

import torch
from torch import Tensor, nn
from torch_geometric.nn import GINConv, GINEConv, global_add_pool, global_mean_pool

from gnnxai.models.base import Shape, check_size

TYPICAL_ATOMS = 20


class Molecular(nn.Module):
    """GIN with residual layers. It pools by sum as well as mean, as many properties go by size."""

    def __init__(self, shape: Shape, hidden: int = 64, layers: int = 3) -> None:
        super().__init__()
        check_size(hidden, layers)
        self.pools = shape.task == "graph"
        self.embed = nn.Linear(shape.width("molecular"), hidden)
        self.embed_edges = nn.Linear(shape.edge_features, hidden) if shape.edge_features else None
        conv = GINEConv if shape.edge_features else GINConv
        self.convs = nn.ModuleList(
            conv(nn.Sequential(nn.Linear(hidden, hidden), nn.ReLU(), nn.Linear(hidden, hidden)))
            for _ in range(layers)
        )
        self.norms = nn.ModuleList(nn.BatchNorm1d(hidden) for _ in range(layers))
        self.head = nn.Sequential(
            nn.Linear(hidden * (1 + self.pools), hidden),
            nn.ReLU(),
            nn.Linear(hidden, shape.classes),
        )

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
            x = x + norm(conv(x, edge_index, *extra)).relu()
        if self.pools:
            x = torch.cat(
                [global_add_pool(x, batch) / TYPICAL_ATOMS, global_mean_pool(x, batch)], 1
            )
        return self.head(x)
