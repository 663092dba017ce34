"""GNNExplainer (Ying et al. 2019): a free mask per instance."""

from dataclasses import dataclass, replace
from functools import partial
from typing import Self

import torch.nn.functional as F
from torch import Tensor

from gnnxai.core.explainer import Seeds, in_chunks
from gnnxai.core.graphs.instances import Instances
from gnnxai.core.model.target import Target
from gnnxai.core.ops.seeding import normal, seed_keys
from gnnxai.core.ops.segments import total
from gnnxai.core.scores import Scores
from gnnxai.core.system.errors import require_choice
from gnnxai.explainers.shared.adam import Adam
from gnnxai.explainers.shared.features import float_features
from gnnxai.explainers.shared.mask_learning import MaskLearner, Objective


@dataclass(frozen=True, kw_only=True)
class GNNExplainer(MaskLearner):
    """`feature_mask` also learns one mask over the feature columns of each instance.

    Under the penalty the mask starts from noise. Under a budget it starts from zero logits, so
    every seed gives the same scores.
    """

    feature_mask: bool = False

    def __post_init__(self) -> None:
        super().__post_init__()
        require_choice("feature_mask", self.feature_mask, (True, False))

    @property
    def fitted(self) -> bool:
        return self.align is None or self.align.fitted

    def check(self, target: Target, instances: Instances) -> None:
        super().check(target, instances)
        if self.feature_mask:
            float_features(instances, "A feature mask", flat=True)

    def fit(self, target: Target, instances: Instances, classes: Tensor, seeds: Seeds) -> Self:
        return replace(self, align=self.fit_aligner(target, instances))

    def explain(
        self, target: Target, instances: Instances, classes: Tensor, seeds: Seeds
    ) -> Scores:
        seeds = seeds[:1] if self.budgeted else seeds
        return in_chunks(
            partial(self._optimise, target, seeds=seeds), instances, classes, len(seeds)
        )

    def _optimise(
        self, target: Target, instances: Instances, classes: Tensor, seeds: Seeds
    ) -> Scores:
        objective = Objective(self, target, instances, classes, len(seeds))
        graph = objective.instances.graph
        nodes = total(instances.candidate_nodes.float(), instances.graph.batch, len(instances))
        spread = 0 if self.budgeted else (2 / nodes).sqrt()[instances.unit_owner]
        logits = (normal(seed_keys(instances.unit_keys, seeds)) * spread).requires_grad_()
        x = graph.attribute("x") if self.feature_mask else None
        columns = logits.new_zeros(len(graph), 0 if x is None else x.size(1), requires_grad=True)

        lr = self.lr if self.lr is not None else 0.05 if self.budgeted else 0.01
        optimiser = Adam([logits, columns], lr, self.weight_decay)
        for step in range(self.epochs if instances.num_units or x is not None else 0):
            if x is None:
                loss = objective(logits, step)
            else:
                kept = columns.sigmoid()
                loss = objective(logits, step, {"x": x * kept[graph.batch]})
                entropy = F.softplus(columns) - kept * columns
                loss = loss + (kept + 0.1 * entropy).mean(1).sum()
            loss.backward()
            optimiser.step()

        scores = self.sparsity.scores(logits.detach().flatten(), objective.instances)
        features = columns.detach().sigmoid().unflatten(0, (len(seeds), -1))
        return Scores(scores.view_as(logits), features=None if x is None else features)
