"""The other side of the benchmark: a user's model, and the usual ways to explain it."""

import copy
from collections.abc import Iterator, Sequence
from typing import Any

import torch
import torch.nn.functional as F
from torch import Tensor, nn
from torch_geometric import explain as pyg
from torch_geometric.data import Data
from torch_geometric.loader import DataLoader
from torch_geometric.nn import GCNConv, global_max_pool, global_mean_pool

from gnnxai.datasets import Dataset


class UserGCN(nn.Module):
    """Three stock layers of width 20, concatenated, as a user would write them."""

    def __init__(self, features: int, classes: int, pools: bool) -> None:
        super().__init__()
        self.convs = nn.ModuleList(GCNConv(width, 20) for width in (features, 20, 20))
        self.head, self.pools = nn.Linear(120 if pools else 60, classes), pools

    def forward(self, x: Tensor, edge_index: Tensor, batch: Tensor | None = None) -> Tensor:
        layers = []
        for conv in self.convs:
            x = conv(x, edge_index).relu()
            layers.append(x)
        x = torch.cat(layers, dim=1)
        if self.pools:
            x = torch.cat([global_max_pool(x, batch), global_mean_pool(x, batch)], dim=1)
        return self.head(x)


def trained(model: nn.Module, dataset: Dataset, epochs: int, device: str) -> nn.Module:
    """A short training: the timings need plausible weights, not a good model."""
    optimiser = torch.optim.Adam(model.to(device).parameters(), 0.01)
    for _ in range(epochs):
        for batch in DataLoader(dataset.graphs, 128, shuffle=True):
            batch = batch.to(device)
            extra = {} if isinstance(model, UserGCN) else {"edge_attr": batch.edge_attr}
            optimiser.zero_grad()
            F.cross_entropy(
                model(batch.x, batch.edge_index, batch=batch.batch, **extra), batch.y
            ).backward()
            optimiser.step()
    return model.eval()


def _calls(graphs: Sequence[Data], nodes: Sequence[int] | None) -> Iterator[dict[str, Any]]:
    for graph in graphs:
        extra = {} if graph.batch is None else {"batch": graph.batch}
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
    for call in _calls(graphs, nodes):
        explainer(**call)


def pyg_pgexplainer(
    model: nn.Module, graphs: Sequence[Data], nodes: Sequence[int] | None = None
) -> None:
    algorithm = pyg.PGExplainer(epochs=30, lr=0.003).to(graphs[0].x.device)
    explainer, calls = (
        _explainer(model, algorithm, "phenomenon", nodes),
        list(_calls(graphs, nodes)),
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
