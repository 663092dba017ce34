"""A graph attention network."""

from torch import Tensor, nn
from torch_geometric.nn import GATConv

from gnnxai.core.system.errors import UnsupportedError, require
from gnnxai.models.base import MeanHead, Shape, check_size


class GAT(nn.Module):
    def __init__(self, shape: Shape, hidden: int = 32, layers: int = 3, heads: int = 4) -> None:
        super().__init__()
        check_size(hidden, layers)
        require(heads > 0 and hidden % heads == 0, "model.heads must divide model.hidden.")
        if shape.constant:
            raise UnsupportedError(
                "model=gat averages its neighbours, so on this data set's constant features it "
                "cannot see any structure. Use gcn, gin or kgnn."
            )
        widths = [shape.width("gat"), *[hidden] * (layers - 1)]
        self.convs = nn.ModuleList(GATConv(width, hidden // heads, heads) for width in widths)
        self.head = MeanHead(shape, hidden)

    def forward(self, x: Tensor, edge_index: Tensor, batch: Tensor | None = None) -> Tensor:
        for conv in self.convs:
            x = conv(x, edge_index).relu()
        return self.head(x, batch)
