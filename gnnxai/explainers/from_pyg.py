"""Any of PyG's explanation algorithms, under gnnxai's seeds and metrics."""

import copy
from contextlib import suppress
from dataclasses import dataclass, field, replace
from typing import Any, ClassVar

import torch
from torch import Tensor, nn
from torch_geometric import explain as pyg

from gnnxai.core.engine.engine import snapshot
from gnnxai.core.explainer import Explainer, Seeds
from gnnxai.core.exports.to_pyg import MASK_TYPES
from gnnxai.core.graphs.graph import Graph
from gnnxai.core.graphs.instances import Instances
from gnnxai.core.graphs.items import NodeItems
from gnnxai.core.model.target import Target
from gnnxai.core.ops.seeding import seed_keys, seeded
from gnnxai.core.scores import Scores
from gnnxai.core.system.errors import UnsupportedError, require, require_choice
from gnnxai.core.system.progress import progress
from gnnxai.explainers.shared import pyg_quirks
from gnnxai.explainers.shared.features import float_features

_LEVELS = {kind: level for level, kind in MASK_TYPES.items()}


def _plain(mask_type: Any) -> Any:
    return getattr(mask_type, "value", mask_type)  # PyG has an enum too


class _Adapter(nn.Module):
    """A fresh copy of the model behind `forward(x, edge_index)`, returning logits."""

    graph: Graph

    def __init__(self, target: Target) -> None:
        super().__init__()
        self.model, self.target = pyg_quirks.maskable(snapshot(target.model)), target

    def forward(self, x: Tensor, edge_index: Tensor) -> Tensor:
        graph = self.graph
        raw = self.model(**self.target.signature.arguments(graph, {"x": x}))
        if graph.task == "node":  # PyG picks the row
            graph = replace(graph, centre=torch.arange(graph.num_nodes, device=graph.device))
        return self.target.logits(self.target.rows(raw, graph))


@dataclass(frozen=True, kw_only=True)
class FromPyG(Explainer):
    """Runs a copy of a PyG algorithm on one instance at a time. Tied directions get their mean.

    PyG's PGExplainer is first trained on the explained instances, once per seed. Its PGMExplainer
    scores a node 1 − p, for the p-value of that node's test.

    Args:
        algorithm: Any `ExplainerAlgorithm`.
        node_mask_type: The node mask to ask for: "object" becomes `node_scores`,
            "common_attributes" `feature_scores`, and "attributes" `attribute_scores`.
        edge_mask_type: "object", or None for a result at the node mask's level.
        level: "edges" ranks edges by the mean of their ends in a node mask, so that a method
            without an edge mask can be compared with those that have one.
    """

    uses_masks: ClassVar[bool] = True

    algorithm: pyg.ExplainerAlgorithm = field(default_factory=pyg.GNNExplainer)
    node_mask_type: str | None = None
    edge_mask_type: str | None = "object"
    level: str | None = None

    def __post_init__(self) -> None:
        known = isinstance(self.algorithm, pyg.ExplainerAlgorithm)
        require(known, f"algorithm must be a PyG ExplainerAlgorithm; got {self.algorithm!r}.")
        require_choice("node_mask_type", _plain(self.node_mask_type), (None, *_LEVELS))
        require_choice("edge_mask_type", _plain(self.edge_mask_type), (None, "object"))
        require(self.node_mask_type or self.edge_mask_type, "Ask for a node mask or an edge mask.")
        by_ends = () if self._masked == "features" else ("edges",)
        require_choice("level", self.level, [*dict.fromkeys((None, self._masked, *by_ends))])

    @property
    def _masked(self) -> str:
        return "edges" if self.edge_mask_type else _LEVELS[_plain(self.node_mask_type)]

    @property
    def scored_level(self) -> str:
        return self.level or self._masked

    @property
    def approximation(self) -> str | None:
        altered = isinstance(self.algorithm, pyg.GraphMaskExplainer)
        return "PyG's version, which normalises the model's messages" if altered else None

    def _connected(self, target: Target, model: _Adapter) -> pyg.Explainer:
        """A copy of the algorithm, asked about the class if it can be, and else the model's."""
        mode = "regression" if target.regression else "multiclass_classification"
        level = "edge" if target.task == "link" else target.task
        config = {"mode": mode, "task_level": level, "return_type": "raw"}
        blind = isinstance(self.algorithm, pyg.AttentionExplainer)  # it would log an error first
        masks = self.node_mask_type, self.edge_mask_type
        for kind in ("phenomenon", "model")[blind:]:
            with suppress(ValueError):
                algorithm = copy.deepcopy(self.algorithm).to(target.device)
                return pyg.Explainer(model, algorithm, kind, config, *masks)
        raise UnsupportedError(
            f"PyG's {type(self.algorithm).__name__} does not support a {target.task} task with "
            f"node_mask_type={masks[0]!r} and edge_mask_type={masks[1]!r}."
        )

    def check(self, target: Target, instances: Instances) -> None:
        name = f"PyG's {type(self.algorithm).__name__}"
        if self.edge_mask_type:
            target.require_masks(name)
        if instances.graph.store.types or (self.edge_mask_type and target.traits.rewires):
            raise UnsupportedError(
                "PyG's masks assume that layers see all edges in the input's order, and this "
                "model splits or reorders them, or adds its own. GNNExplainer would work."
            )
        if self.node_mask_type:
            float_features(target, instances, name, flat=True)
        pyg_quirks.require_usable(self.algorithm, target.model)
        self._connected(target, _Adapter(target))

    def _scores(self, part: Instances, found: pyg.Explanation) -> Scores:
        edges = found.get("edge_mask", torch.zeros_like(part.unit)).detach().float()
        scores = Scores((part.to_units(edges) / part.unit_size)[None])
        if not self.node_mask_type:
            return scores
        items = NodeItems(part, _LEVELS[_plain(self.node_mask_type)])
        mask = found.node_mask.detach().float()
        if "pgm_stats" in found:  # its mask marks only a twentieth of the nodes
            mask = (1 - found.pgm_stats.to(mask))[:, None].expand(items.free.shape)
        values = mask[0] if items.level == "features" else mask[items.free]
        of_nodes = Scores.of(items, values[None])
        units = (scores if self.edge_mask_type else of_nodes).units
        return replace(of_nodes, units=units, level=self.scored_level)

    def _run(self, target: Target, parts: list[Instances], classes: Tensor, seed: int) -> Scores:
        model = _Adapter(target)

        def arguments(explainer: pyg.Explainer, i: int) -> dict[str, Any]:
            model.graph = graph = parts[i].graph
            index = int(graph.centre) if graph.task == "node" and graph.centre is not None else None
            rows = 1 if index is None else graph.num_nodes
            found: dict[str, Any] = {"x": graph.attribute("x"), "edge_index": graph.edge_index}
            found["index"] = index
            if pyg_quirks.is_pgm(self.algorithm):
                found["target"] = pyg_quirks.prepare_pgm(
                    explainer.algorithm, found["x"], graph.task
                )
            if found.get("target") is None and explainer.explanation_type.value == "phenomenon":
                return found | {"target": classes[i].expand(rows, *classes.shape[1:])}
            own = target.regression or target.decide(target.predict(graph)) == classes[i]
            require(
                own, f"PyG's {type(self.algorithm).__name__} explains the predicted class only."
            )
            return found

        asked = [i for i, part in enumerate(parts) if part.num_units or self.node_mask_type]
        trained = None
        if isinstance(self.algorithm, pyg.PGExplainer):
            with seeded(seed):
                trained = self._connected(target, model)
                trained.algorithm.reset_parameters()
                for epoch in range(trained.algorithm.epochs):
                    for i in asked:
                        trained.algorithm.train(epoch, model, **arguments(trained, i))
        found = [Scores(torch.zeros(1, 0, device=target.device))] * len(parts)
        for i in progress(asked, "Explaining"):
            with pyg_quirks.seeded_with_numpy(int(seed_keys(parts[i].keys, (seed,))) % 2**63):
                if trained is None:  # an algorithm may leave state in the model
                    model = _Adapter(target)
                explainer = trained or self._connected(target, model)
                found[i] = self._scores(parts[i], explainer(**arguments(explainer, i)))
        return Scores.join(found)

    def explain(
        self, target: Target, instances: Instances, classes: Tensor, seeds: Seeds
    ) -> Scores:
        members = torch.arange(len(instances), device=instances.device).split(1)
        parts = [instances.select(index) for index in members]
        return Scores.join([self._run(target, parts, classes, seed) for seed in seeds], 0)
