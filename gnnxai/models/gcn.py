"""The consistency paper's target."""

import torch
import torch.nn.functional as F
from torch import Tensor, nn
from torch_geometric.nn import GCNConv, global_max_pool, global_mean_pool

from gnnxai.core.system.errors import require_choice
from gnnxai.models.base import Shape, check_size


class GCN(nn.Module):
    """Concatenated GCN layers and a linear head; graph tasks pool by maximum and mean.

    `norm` follows each layer: "l2" (unit rows), "batch" or "none". With constant features a GCN
    sees only small differences of degree, and without a norm often stays at the majority class.
    """

    def __init__(self, shape: Shape, hidden: int = 20, layers: int = 3, norm: str = "l2") -> None:
        super().__init__()
        check_size(hidden, layers)
        require_choice("model.norm", norm, ("l2", "batch", "none"))
        self.pools, self.unit_rows = shape.task == "graph", norm == "l2"
        self.norms = nn.ModuleList(
            nn.BatchNorm1d(hidden) if norm == "batch" else nn.Identity() for _ in range(layers)
        )
        widths = [shape.width("gcn"), *[hidden] * (layers - 1)]
        self.convs = nn.ModuleList(GCNConv(width, hidden) for width in widths)
        self.head = nn.Linear(hidden * layers * (2 if self.pools else 1), shape.classes)

    def forward(self, x: Tensor, edge_index: Tensor, batch: Tensor | None = None) -> Tensor:
        parts = []
        for conv, norm in zip(self.convs, self.norms, strict=True):
            x = norm(conv(x, edge_index))
            x = (F.normalize(x, dim=1) if self.unit_rows else x).relu()
            parts += [global_max_pool(x, batch), global_mean_pool(x, batch)] if self.pools else [x]
        return self.head(torch.cat(parts, dim=1))
