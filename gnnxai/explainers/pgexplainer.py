"""PGExplainer (Luo et al. 2020): one MLP maps the embeddings at an edge to its mask logit."""

from dataclasses import dataclass
from functools import partial
from typing import ClassVar, NamedTuple, Self

import numpy as np
import torch
from torch import Tensor

from gnnxai.core import doubts
from gnnxai.core.explainer import Seeds, in_chunks
from gnnxai.core.fit import Fit
from gnnxai.core.graphs.instances import Instances
from gnnxai.core.model.target import Target
from gnnxai.core.ops.seeding import built, private_stream, seed_keys, uniform
from gnnxai.core.scores import Doubt, Scores
from gnnxai.core.system.errors import require, require_count, require_number
from gnnxai.core.system.progress import progress
from gnnxai.explainers.shared.adam import Adam
from gnnxai.explainers.shared.features import column_scale, embeddings, end_features
from gnnxai.explainers.shared.mask_learning import MaskLearner, Objective

STEPS_PER_EPOCH = 16
MAX_BATCH = 64


class _Network(NamedTuple):
    """One two-layer MLP per seed, stacked so that the seeds share every pass."""

    mean: Tensor
    std: Tensor
    first: Tensor
    first_bias: Tensor
    second: Tensor
    second_bias: Tensor

    def inputs(self, target: Target, instances: Instances) -> Tensor:
        """Per unit: its two ends, and the centre of a node task."""
        graph = instances.graph
        h = embeddings(target, graph)
        require(h.size(1) == len(self.mean), "This PGExplainer was fitted to other layers=.")
        h = (h - self.mean) / self.std
        parts = end_features(h, instances)
        if graph.centre is not None:
            parts.append(h[graph.centre[instances.unit_owner]])
        return torch.cat(parts, dim=1)

    def __call__(self, inputs: Tensor) -> Tensor:
        _, _, first, first_bias, second, second_bias = self
        hidden = torch.addmm(first_bias, first, inputs.T).relu_()
        hidden = hidden.view(len(second), second.size(2), len(inputs))
        return torch.baddbmm(second_bias, second, hidden).squeeze(1)


@dataclass(frozen=True, kw_only=True)
class PGExplainer(MaskLearner):
    """Learns one network for all instances. Scores are its mask's values, in [0, 1].

    Args:
        epochs: Passes over the instances.
        lr: Adam's rate. None is 0.003.
        weight_decay: Adam's weight decay.
        mask: "message" scales messages and keeps the normalisers, as PyG does. "weight"
            renormalises, so that 0 equals deletion. None is "message", except under a budget
            where all nodes of the fitted graphs have the same features.
        loss: "ce" is cross-entropy with the explained class. "l1" is the L1 distance to the
            original log-probabilities.
        loss_weight: The factor of that loss.
        align: An alignment from `gnnxai.align`, or None.
        sparsity: A rule from `gnnxai.sparsity`.
        hidden: The width of the network.
        batch_size: Instances per training step. None takes a sixteenth of them, at most 64.
        temperature: Of the relaxed Bernoulli samples, in the first and the last epoch. None is
            (5, 2), or (1, 0.4) for a weight mask under a budget.
    """

    fits_classes: ClassVar[bool | None] = True

    epochs: int = 30
    hidden: int = 64
    batch_size: int | None = None
    temperature: tuple[float, float] | None = None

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
        return self.fit_record is not None

    def _network(self, target: Target, instances: Instances, seeds: Seeds) -> _Network:
        h = embeddings(target, instances.graph)[instances.candidate_nodes]
        width = h.size(1) * (2 if instances.graph.centre is None else 3)
        drawn = []
        for seed in seeds:
            with private_stream(seed):
                sizes = (width, self.hidden), (self.hidden, 1)
                drawn.append([built(partial(torch.nn.Linear, *size), h.device) for size in sizes])
        weights = [
            torch.cat([first.weight for first, _ in drawn]),
            torch.cat([first.bias for first, _ in drawn])[:, None],
            torch.stack([second.weight for _, second in drawn]) * (not self.rule.starts_level),
            torch.stack([second.bias for _, second in drawn])[:, None],
        ]
        weights = [w.detach().to(h.dtype).contiguous().requires_grad_() for w in weights]
        return _Network(*column_scale(h), *weights)

    def fit(self, target: Target, instances: Instances, classes: Tensor, seeds: Seeds) -> Self:
        method = self.aligned(target, instances)
        meaning = self.meaning(target, bool(instances.graph.featureless.all()))
        network = self._network(target, instances, seeds)
        # The batches are the same for every seed and epoch, so their constants are computed once.
        size = self.batch_size or min(MAX_BATCH, -(-len(instances) // STEPS_PER_EPOCH))
        batches = []
        for index in instances.keys.argsort(stable=True).tensor_split(-(-len(instances) // size)):
            pieces = []
            for run in instances.select(index).chunks(len(seeds), 500_000):
                part = instances.select(index[run])
                if part.num_units:
                    objective = Objective(
                        method, target, part, classes[index[run]], len(seeds), meaning
                    )
                    keys = seed_keys(part.unit_keys, seeds)
                    pieces.append((objective, network.inputs(target, part), keys, len(index)))
            batches.append(pieces)

        lr = 0.003 if self.lr is None else self.lr
        optimiser = Adam(network[2:], lr, self.weight_decay)
        first, last = self.temperature or self.rule.temperatures(meaning)
        order, step = np.random.default_rng(0), 0
        for epoch in progress(range(self.epochs), "Fitting PGExplainer"):
            temperature = first * (last / first) ** (epoch / max(1, self.epochs - 1))
            for number in order.permutation(len(batches)):
                for objective, inputs, keys, count in batches[number]:
                    logits = (network(inputs) + uniform(keys, epoch).logit()) / temperature
                    (objective(logits, step) / count).backward()
                optimiser.step()
                step += 1
        assert method.fit_record is not None
        warnings = method.fit_record.warnings
        # An instance that gave no gradient is still scored by what the others taught.
        if all(piece[0].unreached().all() for pieces in batches for piece in pieces):
            everywhere = {Doubt.UNREACHED: torch.ones_like(instances.ids, dtype=torch.bool)}
            warnings += tuple(doubts.warnings(everywhere, instances, seeds))
        weights = {name: tensor.detach() for name, tensor in network._asdict().items()}
        return method.with_fit(Fit(seeds, weights, meaning, warnings))

    def explain(
        self, target: Target, instances: Instances, classes: Tensor, seeds: Seeds
    ) -> Scores:
        fit = self.fit_record
        assert fit is not None
        network = _Network(**{name: w.to(instances.device) for name, w in fit.weights.items()})
        rows = [fit.seeds.index(seed) for seed in seeds]
        last = (self.temperature or self.rule.temperatures(str(fit.meaning)))[1]

        def score(part: Instances, _: Tensor) -> Scores:
            logits = network(network.inputs(target, part))[rows] / last
            return Scores(torch.stack([self.rule.scores(row, part) for row in logits]))

        return in_chunks(score, instances, classes)
