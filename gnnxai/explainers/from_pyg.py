"""Any of PyG's explanation algorithms, under gnnxai's seeds and metrics."""

import copy
from dataclasses import dataclass, field
from typing import ClassVar

import torch
from torch import Tensor, nn
from torch_geometric import explain as pyg

from gnnxai.core.engine.engine import snapshot
from gnnxai.core.explainer import Explainer, Seeds
from gnnxai.core.graphs.graph import Graph
from gnnxai.core.graphs.instances import Instances
from gnnxai.core.model.target import Target
from gnnxai.core.ops.seeding import seed_keys, seeded
from gnnxai.core.system.errors import UnsupportedError, require, require_choice
from gnnxai.core.system.progress import progress


class _Adapter(nn.Module):
    """A fresh copy of the model behind `forward(x, edge_index)`, returning logits."""

    graph: Graph

    def __init__(self, target: Target) -> None:
        super().__init__()
        self.model, self.target = snapshot(target.model), target

    def forward(self, x: Tensor, edge_index: Tensor) -> Tensor:
        raw = self.model(**self.target.signature.arguments(self.graph, {"x": x}))
        rows = self.graph.num_nodes if self.target.task == "node" else 1
        return self.target.logits(raw.reshape(rows, -1))


@dataclass(frozen=True, kw_only=True)
class FromPyG(Explainer):
    """Runs a copy of a PyG algorithm on one instance at a time. Tied directions get their mean.

    PyG's PGExplainer is first trained on the explained instances, once per seed.

    Args:
        algorithm: Any `ExplainerAlgorithm` that gives an edge mask.
        node_mask_type: Passed to PyG's `Explainer`, for algorithms that need one.
    """

    uses_masks: ClassVar[bool] = True

    algorithm: pyg.ExplainerAlgorithm = field(default_factory=pyg.GNNExplainer)
    node_mask_type: str | None = None

    def __post_init__(self) -> None:
        known = isinstance(self.algorithm, pyg.ExplainerAlgorithm)
        require(known, f"algorithm must be a PyG ExplainerAlgorithm; got {self.algorithm!r}.")
        kind = getattr(self.node_mask_type, "value", self.node_mask_type)  # PyG has an enum too
        require_choice("node_mask_type", kind, (None, "object", "common_attributes", "attributes"))

    def check(self, target: Target, instances: Instances) -> None:
        target.require_masks(f"PyG's {type(self.algorithm).__name__}")
        if target.traits.rewires:
            raise UnsupportedError(
                "PyG's masks assume that layers see the edges in the input's order, and this "
                "model reorders them or adds its own. gnnxai's own explainers would work."
            )

    def _run(self, target: Target, parts: list[Instances], classes: Tensor, seed: int) -> Tensor:
        model = _Adapter(target)

        def connected(algorithm: pyg.ExplainerAlgorithm) -> pyg.Explainer:
            mode = "regression" if target.regression else "multiclass_classification"
            config = {"mode": mode, "task_level": target.task, "return_type": "raw"}
            return pyg.Explainer(
                model, algorithm, "phenomenon", config, self.node_mask_type, "object"
            )

        def arguments(i: int) -> dict[str, object]:
            model.graph = graph = parts[i].graph
            rows = 1 if graph.centre is None else graph.num_nodes
            return {
                "x": graph.attribute("x"),
                "edge_index": graph.edge_index,
                "target": classes[i].expand(rows, *classes.shape[1:]),
                "index": None if graph.centre is None else int(graph.centre),
            }

        linked = [i for i, part in enumerate(parts) if part.num_units]
        trained = None
        if isinstance(self.algorithm, pyg.PGExplainer):
            with seeded(seed):
                trained = connected(copy.deepcopy(self.algorithm).to(target.device))
                trained.algorithm.reset_parameters()
                for epoch in range(trained.algorithm.epochs):
                    for i in linked:
                        trained.algorithm.train(epoch, model, **arguments(i))
        scores = [torch.zeros(0, device=target.device)]
        for i in progress(linked, "Explaining"):
            with seeded(int(seed_keys(parts[i].keys, (seed,))) % 2**63):
                if trained is None:  # an algorithm may leave state in the model
                    model = _Adapter(target)
                explainer = trained or connected(copy.deepcopy(self.algorithm))
                mask = explainer(**arguments(i)).edge_mask.detach().float()
            scores.append(parts[i].to_units(mask) / parts[i].unit_size)
        return torch.cat(scores)

    def explain(
        self, target: Target, instances: Instances, classes: Tensor, seeds: Seeds
    ) -> Tensor:
        members = torch.arange(len(instances), device=instances.device).split(1)
        parts = [instances.select(index) for index in members]
        return torch.stack([self._run(target, parts, classes, seed) for seed in seeds])
