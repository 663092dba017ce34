"""A target for links."""

from torch import Tensor, nn
from torch_geometric.nn import GCNConv

from gnnxai.core.system.errors import require
from gnnxai.models.base import Shape, check_size


class LinkGCN(nn.Module):
    """GCN layers, and a linear head on the product of both ends' embeddings."""

    def __init__(self, shape: Shape, hidden: int = 32, layers: int = 2) -> None:
        super().__init__()
        check_size(hidden, layers)
        require(shape.task == "link", f"model=link_gcn is for links, and not for {shape.task}s.")
        widths = [shape.width("link_gcn"), *[hidden] * (layers - 1)]
        self.convs = nn.ModuleList(GCNConv(width, hidden) for width in widths)
        self.head = nn.Linear(hidden, shape.classes)

    def forward(self, x: Tensor, edge_index: Tensor, edge_label_index: Tensor) -> Tensor:
        for depth, conv in enumerate(self.convs):
            x = conv(x.relu() if depth else x, edge_index)
        return self.head(x[edge_label_index[0]] * x[edge_label_index[1]])
