"""Both ways between gnnxai and `torch_geometric.explain`."""

from typing import Any

import torch
from torch import Tensor, nn
from torch_geometric.data import Data
from torch_geometric.explain import ExplainerAlgorithm, Explanation

from gnnxai.api import explain
from gnnxai.core.explainer import Explainer
from gnnxai.core.model.target import Target
from gnnxai.core.system.errors import UnsupportedError, require
from gnnxai.explainers import FromPyG

__all__ = ["FromPyG", "ToPyG"]

_OUTPUTS = {"raw": "logits", "log_probs": "log_probs", "probs": "probs"}


class ToPyG(ExplainerAlgorithm):
    """A gnnxai explainer as the `algorithm` of PyG's `Explainer`. It gives an `[edges]` mask.

    A learned explainer is fitted on each call's instances unless it was fitted before. For
    several nodes, an edge gets its largest score.

    Args:
        explainer: The method.
        seed: Its one seed.
        directed: Whether each column of `edge_index` is scored by itself.
    """

    def __init__(self, explainer: Explainer, seed: int = 0, directed: bool = False) -> None:
        super().__init__()
        self.explainer, self.seed, self.directed = explainer, seed, directed

    def supports(self) -> bool:
        if self.model_config.task_level.value == "edge":
            raise UnsupportedError("No gnnxai method supports link prediction yet.")
        wanted = self.explainer_config
        require(
            wanted.edge_mask_type is not None and wanted.node_mask_type is None,
            'gnnxai explains edges: use edge_mask_type="object" and node_mask_type=None.',
        )
        return True

    def forward(
        self,
        model: nn.Module,
        x: Tensor,
        edge_index: Tensor,
        *,
        target: Tensor,
        index: int | Tensor | None = None,
        **kwargs: Any,
    ) -> Explanation:
        if not isinstance(edge_index, Tensor):
            raise UnsupportedError("No gnnxai method supports heterogeneous graphs yet.")
        config = self.model_config
        regression, task = config.mode.value == "regression", config.task_level.value
        wrapped = Target(
            model, task, "regression" if regression else _OUTPUTS[config.return_type.value]
        )
        batch = kwargs.pop("batch", None)
        for name, value in kwargs.items():
            known = isinstance(value, Tensor | None) or name == "batch_size"
            require(known, f"Only tensors can be passed on to the model; `{name}` is not one.")
        data = Data(
            x=x, edge_index=edge_index, **{k: v for k, v in kwargs.items() if torch.is_tensor(v)}
        )
        rows = torch.arange(len(target) if target.dim() else 1, device=edge_index.device)
        rows = rows if index is None else rows[index].reshape(-1)
        classes = None if regression else target.reshape(-1)[rows].long()

        graphs, columns = [data], None
        if task == "graph" and batch is not None:
            graphs = [data.subgraph(batch == row) for row in rows]
            for name, value in data:  # what has a row per graph is not cut by `subgraph`
                per_graph = value.dim() and len(value) == int(batch.max()) + 1
                if (
                    per_graph
                    and name != "edge_index"
                    and not (data.is_node_attr(name) or data.is_edge_attr(name))
                ):
                    for graph, row in zip(graphs, rows, strict=True):
                        graph[name] = value[row, None]
            columns = [(batch[edge_index[0]] == row).nonzero()[:, 0] for row in rows]
        result = explain(
            wrapped,
            graphs,
            self.explainer,
            seeds=self.seed,
            nodes=rows if task == "node" else None,
            classes=classes,
            directed=self.directed,
        )
        ids = result.edge_ids if columns is None else torch.cat(columns)
        mask = torch.zeros(edge_index.size(1), device=edge_index.device)
        mask.scatter_reduce_(0, ids, result.scores[0].float(), "amax", include_self=False)
        return Explanation(edge_mask=mask)
