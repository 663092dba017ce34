"""GNNExplainer (Ying et al. 2019): a free mask per instance."""

from dataclasses import dataclass, replace
from functools import partial
from typing import ClassVar, Self

import torch
import torch.nn.functional as F
from torch import Tensor

from gnnxai.core.explainer import Seeds, in_chunks
from gnnxai.core.graphs.instances import Instances
from gnnxai.core.graphs.items import NodeItems, items_of
from gnnxai.core.model.target import Target
from gnnxai.core.ops.seeding import normal, seed_keys
from gnnxai.core.ops.segments import rank_correlation, total
from gnnxai.core.scores import Doubt, Scores
from gnnxai.core.system.errors import require, require_choice
from gnnxai.core.system.progress import stoppable
from gnnxai.explainers.shared.adam import Adam
from gnnxai.explainers.shared.features import float_features, reads_features
from gnnxai.explainers.shared.levelled import Levelled
from gnnxai.explainers.shared.mask_learning import MaskLearner
from gnnxai.explainers.shared.objective import Objective


@dataclass(frozen=True, kw_only=True)
class GNNExplainer(MaskLearner, Levelled):
    """Learns a mask for each instance. Scores are its values, in [0, 1].

    Under the penalty the mask starts from noise. Under a budget it starts from zero logits, so
    every seed gives the same scores.

    Args:
        level: What the mask is over: "edges", or in `x` its rows ("nodes"), its columns
            ("features") or its entries ("attributes").
        epochs: Steps of Adam.
        lr: Adam's rate. None is 0.01, or 0.05 under a budget.
        weight_decay: Adam's weight decay.
        mask: "message" scales messages and keeps the normalisers, as PyG does. "weight"
            renormalises, so that 0 equals deletion. None is "message", except under a budget
            where all nodes of an instance's graph have the same features.
        loss: "ce" is cross-entropy with the explained class. "l1" is the L1 distance to the
            original log-probabilities, and "l1+ce" their sum.
        loss_weight: The factor of that loss.
        align: An alignment from `gnnxai.align`, or None.
        sparsity: A rule from `gnnxai.sparsity`.
        feature_mask: Also learn one mask over the feature columns of each instance, which becomes
            `feature_scores`.
    """

    fits_classes: ClassVar[bool | None] = False

    feature_mask: bool = False

    def __post_init__(self) -> None:
        MaskLearner.__post_init__(self)
        Levelled.__post_init__(self)
        require_choice("feature_mask", self.feature_mask, (True, False))
        alone = self.level == "edges" or not self.feature_mask
        require(alone, 'feature_mask goes with level="edges". Use level="features" by itself.')

    @property
    def fitted(self) -> bool:
        return self.align is None or self.fit_record is not None

    def check(self, target: Target, instances: Instances) -> None:
        if self.level != "edges":
            reads_features(target, instances, f"A mask over {self.level}")
            return
        super().check(target, instances)
        if self.feature_mask:
            float_features(target, instances, "A feature mask", flat=True)

    def fit(self, target: Target, instances: Instances, classes: Tensor, seeds: Seeds) -> Self:
        return self.aligned(target, instances)

    def explain(
        self, target: Target, instances: Instances, classes: Tensor, seeds: Seeds
    ) -> Scores:
        # Seeds repeat only for trials side by side, whose runs differ even from a level start.
        seeds = seeds[:1] if self.rule.starts_level and len(set(seeds)) == len(seeds) else seeds
        varied, plain = (self.meaning(target, featureless) for featureless in (False, True))

        def optimised(part: Instances, wanted: Tensor, meaning: str) -> Scores:
            optimise = partial(self._optimise, target, seeds=seeds, meaning=meaning)
            return in_chunks(optimise, part, wanted, len(seeds))

        if varied == plain or instances.graph.featureless.all():
            return optimised(instances, classes, plain)
        if not instances.graph.featureless.any():
            return optimised(instances, classes, varied)
        # Each instance takes the meaning that suits its own graph.
        groups = [(instances.graph.featureless == kind).nonzero()[:, 0] for kind in (False, True)]
        parts = [
            optimised(instances.select(index), classes[index], meaning)
            for index, meaning in zip(groups, (varied, plain), strict=True)
        ]
        order = torch.cat(groups)
        return Scores.join(parts).select(instances.select(order), order.argsort())

    def _learn(self, objective: Objective, start: Tensor) -> tuple[Tensor, Tensor | None]:
        """The final logits, and the feature mask."""
        lr = self.rule.rate if self.lr is None else self.lr
        if objective.descent is not None:
            return objective.descent.optimised(start, self.epochs, lr, self.weight_decay), None
        logits, copies = start.clone().requires_grad_(), objective.instances
        x = NodeItems(copies, "features") if self.feature_mask else None
        columns = logits.new_zeros(len(copies), 0 if x is None else x.count, requires_grad=True)
        optimiser = Adam([logits, columns], lr, self.weight_decay)
        for step in stoppable(range(self.epochs if start.numel() or x is not None else 0)):
            if x is None:
                loss = objective(logits, step)
            else:
                kept = columns.sigmoid()
                loss = objective(logits, step, {"x": x.masked(kept.flatten())})
                entropy = F.softplus(columns) - kept * columns
                loss = loss + (kept + 0.1 * entropy).mean(1).sum()
            loss.backward()
            optimiser.step()
        features = None if x is None else columns.detach().sigmoid().unflatten(0, (len(start), -1))
        return logits.detach(), features

    def _optimise(
        self, target: Target, instances: Instances, classes: Tensor, seeds: Seeds, meaning: str
    ) -> Scores:
        objective = Objective(
            self, target, instances, classes, len(seeds), meaning, self.feature_mask
        )
        items = items_of(instances, self.level)
        owner, level = items.unit_owner, self.rule.starts_level
        start = torch.zeros(len(seeds), items.num_units, device=instances.device)
        if not level:
            nodes = total(instances.candidate_nodes.float(), instances.graph.batch, len(instances))
            start = normal(seed_keys(items.unit_keys, seeds)) * (2 / nodes).sqrt()[owner]
        logits, features = self._learn(objective, start)
        doubts = {Doubt.UNREACHED: objective.unreached()}
        if not level:  # fewer than five edges keep their order by chance too often
            likeness = rank_correlation(start, logits, owner, len(instances))
            doubts[Doubt.UNMOVED] = (likeness > 0.99) & (items.unit_ptr.diff() >= 5)
        found = Scores.of(
            items, self.rule.scores(logits.flatten(), objective.items).view_as(logits)
        )
        return replace(
            found, features=found.features if features is None else features, doubts=doubts
        )
