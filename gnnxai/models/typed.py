"""A target for the nodes or links of a typed graph."""

from typing import Any, NamedTuple, NoReturn

import torch
from torch import Tensor, nn
from torch_geometric.data import HeteroData
from torch_geometric.nn import GraphConv, HeteroConv

from gnnxai.core.system.errors import UnsupportedError, require
from gnnxai.models.base import check_size


class TypedShape(NamedTuple):
    """What a model has to know about a typed data set."""

    task: str
    widths: dict[str, int]  # of each type's features
    relations: list[tuple[str, str, str]]
    about: Any  # the type of nodes or the relation to predict for
    classes: int  # or 1, for a value

    def width(self, model: str) -> NoReturn:
        raise UnsupportedError(f"model={model} cannot read typed graphs. Use model=typed.")

    @property
    def features(self) -> NoReturn:
        raise UnsupportedError("This model cannot read typed graphs. Use model=typed.")


class TypedNet(nn.Module):
    """An encoder per type, then layers with a mean `GraphConv` per relation.

    A link's head reads both ends and their product.
    """

    def __init__(self, shape: TypedShape, hidden: int = 32, layers: int = 2) -> None:
        super().__init__()
        check_size(hidden, layers)
        require(isinstance(shape, TypedShape), "model=typed is for typed graphs.")
        self.about = shape.about
        self.encoders = nn.ModuleDict({k: nn.Linear(w, hidden) for k, w in shape.widths.items()})
        self.convs = nn.ModuleList(
            HeteroConv({r: GraphConv(hidden, hidden, "mean") for r in shape.relations})
            for _ in range(layers)
        )
        self.head = nn.Linear(hidden * (3 if shape.task == "link" else 1), shape.classes)

    def forward(self, data: HeteroData) -> Tensor:
        x = {kind: encode(data[kind].x).relu() for kind, encode in self.encoders.items()}
        weights = data.collect("edge_weight", allow_empty=True)
        for conv in self.convs:
            x = conv(x, data.edge_index_dict, edge_weight_dict=weights)
            x = {kind: rows.relu() for kind, rows in x.items()}
        if isinstance(self.about, str):
            return self.head(x[self.about])
        pairs = zip(self.about[::2], data[self.about].edge_label_index, strict=True)
        first, second = (x[kind][ends] for kind, ends in pairs)
        return self.head(torch.cat([first, second, first * second], 1))
