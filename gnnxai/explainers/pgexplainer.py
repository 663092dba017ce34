"""PGExplainer (Luo et al. 2020): one MLP maps the embeddings at an edge to its mask logit."""

from dataclasses import dataclass, field, replace
from typing import NamedTuple, Self

import numpy as np
import torch
from torch import Tensor

from gnnxai.core.explainer import Seeds, in_chunks
from gnnxai.core.graphs.instances import Instances
from gnnxai.core.model.target import Target
from gnnxai.core.ops.seeding import seed_keys, seeded, uniform
from gnnxai.core.scores import Scores
from gnnxai.core.system.errors import require, require_count, require_number
from gnnxai.core.system.progress import progress
from gnnxai.explainers.shared.adam import Adam
from gnnxai.explainers.shared.features import column_scale, embeddings, end_features, fitted_rows
from gnnxai.explainers.shared.mask_learning import MaskLearner, Objective

STEPS_PER_EPOCH = 16
MAX_BATCH = 64


class _Network(NamedTuple):
    """One two-layer MLP per seed, stacked so that the seeds share every pass."""

    seeds: Seeds
    mean: Tensor
    std: Tensor
    weights: list[Tensor]

    def inputs(self, target: Target, instances: Instances) -> Tensor:
        """Per unit: its two ends, and the centre of a node task."""
        graph = instances.graph
        h = embeddings(target, graph)
        require(h.size(1) == len(self.mean), "This PGExplainer was fitted to another model.")
        h = (h - self.mean) / self.std
        parts = end_features(h, instances)
        if graph.centre is not None:
            parts.append(h[graph.centre[instances.unit_owner]])
        return torch.cat(parts, dim=1)

    def __call__(self, inputs: Tensor) -> Tensor:
        first, first_bias, second, second_bias = self.weights
        hidden = torch.addmm(first_bias, first, inputs.T).relu_()
        hidden = hidden.view(len(second), second.size(2), len(inputs))
        return torch.baddbmm(second_bias, second, hidden).squeeze(1)


@dataclass(frozen=True, kw_only=True)
class PGExplainer(MaskLearner):
    """
    Args:
        batch_size: Instances per training step. None takes a sixteenth of them, at most 64.
        temperature: Of the relaxed Bernoulli samples, in the first and the last epoch. None is
            (5, 2), or (1, 0.4) for a weight mask under a budget, which is deletion only near 0
            and 1.
    """

    epochs: int = 30
    hidden: int = 64
    batch_size: int | None = None
    temperature: tuple[float, float] | None = None
    network: _Network | None = field(default=None, repr=False, compare=False)

    def __post_init__(self) -> None:
        super().__post_init__()
        require_count("hidden", self.hidden)
        if self.batch_size is not None:
            require_count("batch_size", self.batch_size)
        given = (1, 1) if self.temperature is None else self.temperature
        pair = isinstance(given, list | tuple) and len(given) == 2
        require(pair, "temperature must be two numbers: the first and the last.")
        for value in given:
            require_number("temperature", value, 1e-3)

    @property
    def fitted(self) -> bool:
        return self.network is not None

    @property
    def fitted_seeds(self) -> Seeds:
        return () if self.network is None else self.network.seeds

    def _temperatures(self, target: Target, instances: Instances) -> tuple[float, float]:
        deletes = self.budgeted and self.meaning(target, instances) == "weight"
        return self.temperature or ((1.0, 0.4) if deletes else (5.0, 2.0))

    def _network(self, target: Target, instances: Instances, seeds: Seeds) -> _Network:
        h = embeddings(target, instances.graph)[instances.candidate_nodes]
        width = h.size(1) * (2 if instances.graph.centre is None else 3)
        drawn = []
        for seed in seeds:
            with seeded(seed), torch.device("cpu"):
                drawn.append((torch.nn.Linear(width, self.hidden), torch.nn.Linear(self.hidden, 1)))
        weights = [
            torch.cat([first.weight for first, _ in drawn]),
            torch.cat([first.bias for first, _ in drawn])[:, None],
            # Under a budget every edge starts equal, so no seed begins with a wrong ranking.
            torch.stack([second.weight for _, second in drawn]) * (not self.budgeted),
            torch.stack([second.bias for _, second in drawn])[:, None],
        ]
        weights = [w.detach().to(h.device).contiguous().requires_grad_() for w in weights]
        return _Network(seeds, *column_scale(h), weights)

    def fit(self, target: Target, instances: Instances, classes: Tensor, seeds: Seeds) -> Self:
        method = replace(self, align=self.fit_aligner(target, instances))
        network = self._network(target, instances, seeds)
        # The batches are the same for every seed and epoch, so their constants are computed once.
        size = self.batch_size or min(MAX_BATCH, -(-len(instances) // STEPS_PER_EPOCH))
        batches = []
        for index in instances.keys.argsort(stable=True).tensor_split(-(-len(instances) // size)):
            pieces = []
            for run in instances.select(index).chunks(len(seeds), 500_000):
                part = instances.select(index[run])
                if part.num_units:
                    objective = Objective(method, target, part, classes[index[run]], len(seeds))
                    keys = seed_keys(part.unit_keys, seeds)
                    pieces.append((objective, network.inputs(target, part), keys, len(index)))
            batches.append(pieces)

        lr = 0.003 if self.lr is None else self.lr
        optimiser = Adam(network.weights, lr, self.weight_decay)
        first, last = self._temperatures(target, instances)
        order, step = np.random.default_rng(0), 0
        for epoch in progress(range(self.epochs), "Fitting PGExplainer"):
            temperature = first * (last / first) ** (epoch / max(1, self.epochs - 1))
            for number in order.permutation(len(batches)):
                for objective, inputs, keys, count in batches[number]:
                    logits = (network(inputs) + uniform(keys, epoch).logit()) / temperature
                    (objective(logits, step) / count).backward()
                optimiser.step()
                step += 1
        return replace(
            method, network=network._replace(weights=[w.detach() for w in network.weights])
        )

    def explain(
        self, target: Target, instances: Instances, classes: Tensor, seeds: Seeds
    ) -> Scores:
        network = self.network
        assert network is not None
        rows = fitted_rows("PGExplainer", network.seeds, seeds)
        last = self._temperatures(target, instances)[1]

        def score(part: Instances, _: Tensor) -> Scores:
            logits = network(network.inputs(target, part))[rows] / last
            return Scores(torch.stack([self.sparsity.scores(row, part) for row in logits]))

        return in_chunks(score, instances, classes)
