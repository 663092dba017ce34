"""The other side of the benchmark: a user's model, and the usual ways to explain it."""

import copy
from collections.abc import Iterator, Sequence
from typing import Any

import numpy as np
import torch
import torch.nn.functional as F
from torch import Tensor, nn
from torch_geometric import explain as pyg
from torch_geometric.data import Data, HeteroData
from torch_geometric.loader import DataLoader
from torch_geometric.nn import GCNConv, SAGEConv, global_max_pool, global_mean_pool, to_hetero
from torch_geometric.utils import to_undirected

from gnnxai.models import GIN


class UserGCN(nn.Module):
    """Three stock layers, concatenated, as a user would write them."""

    def __init__(
        self, features: int, classes: int, pools: bool, layer: Any = GCNConv, width: int = 20
    ) -> None:
        super().__init__()
        self.convs = nn.ModuleList(layer(size, width) for size in (features, width, width))
        self.head, self.pools = nn.Linear(width * (6 if pools else 3), classes), pools

    def forward(self, x: Tensor, edge_index: Tensor, batch: Tensor | None = None) -> Tensor:
        layers = []
        for conv in self.convs:
            x = conv(x, edge_index).relu()
            layers.append(x)
        x = torch.cat(layers, dim=1)
        if self.pools:
            x = torch.cat([global_max_pool(x, batch), global_mean_pool(x, batch)], dim=1)
        return self.head(x)


class Residual(nn.Module):
    """Another style: an encoder, then layers with batch norm, GELU and residual sums."""

    def __init__(self, features: int, classes: int, layer: Any) -> None:
        super().__init__()
        self.embed, self.head = nn.Linear(features, 32), nn.Linear(32, classes)
        self.convs = nn.ModuleList(layer(32, 32) for _ in range(3))
        self.norms = nn.ModuleList(nn.BatchNorm1d(32) for _ in range(3))

    def forward(self, x: Tensor, edge_index: Tensor, batch: Tensor | None = None) -> Tensor:
        x = self.embed(x)
        for conv, norm in zip(self.convs, self.norms, strict=True):
            x = x + F.gelu(norm(conv(x, edge_index)))
        return self.head(global_mean_pool(x, batch))


class UserLinks(nn.Module):
    """Two GCN layers and a dot product, as in PyG's example of link prediction."""

    def __init__(self, features: int) -> None:
        super().__init__()
        self.first, self.second = GCNConv(features, 32), GCNConv(32, 32)

    def forward(self, x: Tensor, edge_index: Tensor, edge_label_index: Tensor) -> Tensor:
        z = self.second(self.first(x, edge_index).relu(), edge_index)
        return (z[edge_label_index[0]] * z[edge_label_index[1]]).sum(1)


class _Sage(nn.Module):
    def __init__(self, features: int, classes: int) -> None:
        super().__init__()
        self.embed = nn.Linear(features, 32)
        self.first, self.second = SAGEConv(32, 32), SAGEConv(32, classes)

    def forward(self, x: Tensor, edge_index: Tensor) -> Tensor:
        return self.second(self.first(self.embed(x).relu(), edge_index).relu(), edge_index)


class UserTyped(nn.Module):
    """An encoder and two SAGE layers, through `to_hetero`, read at the films."""

    def __init__(self, graph: HeteroData) -> None:
        super().__init__()
        self.body = to_hetero(_Sage(graph["movie"].num_features, 3), graph.metadata())

    def forward(self, x_dict: dict[str, Tensor], edge_index_dict: dict[Any, Tensor]) -> Tensor:
        return self.body(x_dict, edge_index_dict)["movie"]


def pyg_link(model: nn.Module, graph: Data, pair: Tensor) -> None:
    config = {"mode": "binary_classification", "task_level": "edge", "return_type": "raw"}
    explainer = pyg.Explainer(
        copy.deepcopy(model), pyg.GNNExplainer(epochs=100), "model", config, edge_mask_type="object"
    )
    explainer(graph.x, graph.edge_index, edge_label_index=pair)


def pyg_typed(model: nn.Module, graph: HeteroData, film: int) -> None:
    explainer = _explainer(model, pyg.GNNExplainer(epochs=100), "model", True)
    explainer(graph.x_dict, graph.edge_index_dict, index=film)


def heavy_tailed() -> Data:
    """100,000 nodes and nearly a million directed edges, whose largest degree is about 10,000."""
    weights = np.arange(1, 100_001) ** -0.75
    ends = np.random.default_rng(0).choice(100_000, (2, 500_000), p=weights / weights.sum())
    return Data(x=torch.randn(100_000, 16), edge_index=to_undirected(torch.from_numpy(ends)))


def _edge_features(model: nn.Module, graph: Data) -> dict[str, Tensor]:
    return {"edge_attr": graph.edge_attr} if isinstance(model, GIN) else {}


def trained(model: nn.Module, graphs: Sequence[Data], epochs: int, device: str) -> nn.Module:
    """A short training: the timings need plausible weights, not a good model."""
    optimiser = torch.optim.Adam(model.to(device).parameters(), 0.01)
    for _ in range(epochs):
        for batch in DataLoader(graphs, 128, shuffle=True):
            batch = batch.to(device)
            extra = _edge_features(model, batch)
            optimiser.zero_grad()
            F.cross_entropy(
                model(batch.x, batch.edge_index, batch=batch.batch, **extra), batch.y
            ).backward()
            optimiser.step()
    return model.eval()


def _calls(
    model: nn.Module, graphs: Sequence[Data], nodes: Sequence[int] | None
) -> Iterator[dict[str, Any]]:
    for graph in graphs:
        extra = {} if graph.batch is None else {"batch": graph.batch}
        extra |= _edge_features(model, graph)
        for node in nodes or [None]:  # type: ignore[list-item]
            yield {"x": graph.x, "edge_index": graph.edge_index, "index": node, **extra}


def _explainer(model: nn.Module, algorithm: Any, kind: str, nodes: object) -> pyg.Explainer:
    level = "node" if nodes else "graph"
    config = {"mode": "multiclass_classification", "task_level": level, "return_type": "raw"}
    return pyg.Explainer(copy.deepcopy(model), algorithm, kind, config, edge_mask_type="object")


def pyg_gnnexplainer(
    model: nn.Module, graphs: Sequence[Data], nodes: Sequence[int] | None = None
) -> None:
    explainer = _explainer(model, pyg.GNNExplainer(epochs=100), "model", nodes)
    for call in _calls(model, graphs, nodes):
        explainer(**call)


def pyg_pgexplainer(
    model: nn.Module, graphs: Sequence[Data], nodes: Sequence[int] | None = None
) -> None:
    algorithm = pyg.PGExplainer(epochs=30, lr=0.003).to(graphs[0].x.device)
    explainer, calls = (
        _explainer(model, algorithm, "phenomenon", nodes),
        list(_calls(model, graphs, nodes)),
    )
    for call in calls:
        call["target"] = model(call["x"], call["edge_index"]).argmax(1)
    for epoch in range(30):
        for call in calls:
            algorithm.train(epoch, explainer.model, **call)
    for call in calls:
        explainer(**call)


@torch.no_grad()
def screening_loop(model: nn.Module, graph: Data, scores: Tensor) -> int:
    """One forward pass per candidate. Counts the steps at which `scores` took a worse edge.

    It follows the order of `scores`, so that a tie between symmetric edges is not a difference.
    """
    label = int(model(graph.x, graph.edge_index, graph.edge_attr).argmax())
    order, worse = scores.argsort(descending=True).tolist(), 0
    for step in range(len(order)):
        values = []
        for candidate in order[step:]:
            edges = torch.tensor([*order[:step], candidate], device=scores.device)
            nodes, edge_index = graph.edge_index[:, edges].unique(return_inverse=True)
            logits = model(graph.x[nodes], edge_index, graph.edge_attr[edges])[0]
            values.append(float(logits[label] - logits[1 - label]))
        worse += values[0] < max(values) - 2e-5 * max(1, abs(max(values)))
    return worse
