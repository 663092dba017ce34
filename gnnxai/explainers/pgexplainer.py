"""PGExplainer (Luo et al. 2020): one MLP maps the embeddings at an edge to its mask logit."""

from collections.abc import Callable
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
from gnnxai.core.ops.segments import pack
from gnnxai.core.scores import Doubt, Scores
from gnnxai.core.system.errors import require, require_choice, require_count, require_number
from gnnxai.core.system.progress import progress
from gnnxai.explainers.shared.adam import Adam
from gnnxai.explainers.shared.features import (
    column_scale,
    embeddings,
    end_features,
    hops_from_centre,
)
from gnnxai.explainers.shared.mask_learning import MaskLearner
from gnnxai.explainers.shared.objective import Objective
from gnnxai.explainers.shared.peers import with_peers

_gate = torch.ops.aten.threshold_backward.grad_input
STEPS_PER_EPOCH = 16
MAX_BATCH = 64
MAX_PIECE = 500_000  # edges in one pass; a larger batch adds up the gradients of several


class _Network(NamedTuple):
    """One two-layer MLP per seed, stacked so that the seeds share every pass."""

    mean: Tensor
    std: Tensor
    first: Tensor
    first_bias: Tensor
    second: Tensor
    second_bias: Tensor

    def inputs(self, h: Tensor, instances: Instances) -> tuple[Tensor, Tensor | None]:
        """Per unit its two ends and a 1, and per instance its centre or link's ends."""
        graph = instances.graph
        require(h.size(1) == len(self.mean), "This PGExplainer was fitted to other layers=.")
        h = (h - self.mean) / self.std
        ends = end_features(h, instances)
        if graph.centre is None:
            return torch.cat([*ends, h.new_ones(instances.num_units, 1)], dim=1), None
        # A column per instance picks its centre's share of the layer, which all its units have.
        centres = torch.cat([graph.at_centres(h), h.new_ones(len(instances), 1)], dim=1)
        if len(centres) > centres.size(1):
            return torch.cat([*ends, centres[instances.unit_owner]], dim=1), None
        picks = torch.eye(len(centres), device=h.device)[instances.unit_owner]
        return torch.cat([*ends, picks], dim=1), centres

    def __call__(
        self, inputs: Tensor, centres: Tensor | None
    ) -> tuple[Tensor, Callable[[Tensor], None]]:
        """The logits, and what adds their slopes to the weights' gradients."""
        first, ends = torch.cat([self.first, self.first_bias], dim=1), 2 * len(self.mean)
        if centres is not None:
            first = torch.cat([first[:, :ends], first[:, ends:] @ centres.T], dim=1)
        hidden = (first @ inputs.T).relu_().view(len(self.second), self.second.size(2), len(inputs))

        def backward(slope: Tensor) -> None:
            # Both layers' gradients come from one product, as `hidden` is linear where it is not 0.
            _gate(slope[:, None].expand_as(hidden), hidden, 0, grad_input=hidden)
            summed = hidden.flatten(0, 1) @ inputs
            second = (summed * first).sum(1)
            if centres is not None:
                summed = torch.cat([summed[:, :ends], summed[:, ends:] @ centres], dim=1)
            summed *= self.second.view(-1, 1)
            found = summed[:, :-1], summed[:, -1], second, slope.sum(1)
            for weight, gradient in zip(self[2:], found, strict=True):
                gradient = gradient.contiguous().view_as(weight)
                weight.grad = gradient if weight.grad is None else weight.grad.add_(gradient)

        return torch.baddbmm(self.second_bias, self.second, hidden).squeeze(1), backward


class _Piece(NamedTuple):
    """A training batch, or as much of it as fits in one pass."""

    objective: Objective
    inputs: tuple[Tensor, Tensor | None]
    batch_size: int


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
            original log-probabilities, and "l1+ce" their sum.
        loss_weight: The factor of that loss.
        align: An alignment from `gnnxai.align`, or None.
        sparsity: A rule from `gnnxai.sparsity`.
        hidden: The width of the network.
        batch_size: Instances per training step. None takes a sixteenth of them, at most 64.
        temperature: Of the relaxed Bernoulli samples, in the first and the last epoch. None is
            (5, 2), or (20, 10) for a weight mask under a budget.
        distance: For nodes and links, whether the network also reads each end's hops from them.
            None is true under a budget.
        peers: For node tasks, also fit on up to so many other nodes that are predicted as the
            same classes, within 100,000 edges in all. None is 256 for a weight mask under a
            budget, and else 0.
    """

    fits_classes: ClassVar[bool | None] = True

    epochs: int = 30
    hidden: int = 64
    batch_size: int | None = None
    temperature: tuple[float, float] | None = None
    distance: bool | None = None
    peers: int | None = None

    def __post_init__(self) -> None:
        super().__post_init__()
        require_count("hidden", self.hidden)
        if self.batch_size is not None:
            require_count("batch_size", self.batch_size)
        require_choice("distance", self.distance, (True, False, None))
        if self.peers is not None:
            require_count("peers", self.peers, 0)
        given = (1, 1) if self.temperature is None else self.temperature
        pair = isinstance(given, list | tuple) and len(given) == 2
        require(pair, "temperature must be two numbers: the first and the last.")
        for value in given:
            require_number("temperature", value, 1e-3)

    @property
    def fitted(self) -> bool:
        return self.fit_record is not None

    def _rows(self, target: Target, instances: Instances) -> Tensor:
        """What the network reads of each node."""
        h, graph = embeddings(target, instances), instances.graph
        reads = self.rule.reads_distance if self.distance is None else self.distance
        if graph.centre is None or not reads:
            return h
        return torch.cat([h, hops_from_centre(graph)[:, None].to(h)], dim=1)

    def _network(self, target: Target, instances: Instances, seeds: Seeds) -> _Network:
        h = self._rows(target, instances)[instances.candidate_nodes]
        width = h.size(1) * {"graph": 2, "node": 3, "link": 4}[target.task]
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
        weights = [w.detach().to(h.dtype).contiguous() for w in weights]
        return _Network(*column_scale(h), *weights)

    def fit(self, target: Target, instances: Instances, classes: Tensor, seeds: Seeds) -> Self:
        method = self.aligned(target, instances)
        meaning = self.meaning(target, bool(instances.graph.featureless.all()))
        peers = self.rule.peers(meaning) if self.peers is None else self.peers
        explained, (instances, classes) = instances, with_peers(target, instances, classes, peers)
        network = self._network(target, instances, seeds)
        # The batches are the same for every seed and epoch, so their constants are computed once.
        size = self.batch_size or min(MAX_BATCH, -(-len(instances) // STEPS_PER_EPOCH))
        pieces: list[_Piece] = []
        batches, keys = [], [instances.unit_keys[:0]]
        for index in instances.keys.argsort(stable=True).tensor_split(-(-len(instances) // size)):
            start = len(pieces)
            for run in pack(instances.graph.costs[index] * len(seeds), MAX_PIECE):
                part, wanted = instances.select(index[run]), classes[index[run]]
                if part.num_units:
                    objective = Objective(method, target, part, wanted, len(seeds), meaning)
                    inputs = network.inputs(self._rows(target, part), part)
                    pieces.append(_Piece(objective, inputs, len(index)))
                    keys.append(part.unit_keys)
            batches.append(range(start, len(pieces)))
        # Trials side by side repeat the seeds, and so the noise.
        draws = seed_keys(torch.cat(keys), tuple(dict.fromkeys(seeds)))

        lr = 0.003 if self.lr is None else self.lr
        optimiser = Adam(network[2:], lr, self.weight_decay)
        first, last = self.temperature or self.rule.temperatures(meaning)
        order, step = np.random.default_rng(0), 0
        for epoch in progress(range(self.epochs), "Fitting PGExplainer"):
            temperature = first * (last / first) ** (epoch / max(1, self.epochs - 1))
            noise = uniform(draws, epoch).logit_().split([*map(len, keys[1:])] or [0], dim=1)
            for number in order.permutation(len(batches)):
                for place in batches[number]:
                    objective, inputs, count = pieces[place]
                    logits, backward = network(*inputs)
                    logits.view(-1, *noise[place].shape).add_(noise[place]).div_(temperature)
                    backward(objective.gradient(logits, step) / (temperature * count))
                optimiser.step()
                step += 1
        assert method.fit_record is not None
        warnings = method.fit_record.warnings
        # An instance that gave no gradient is still scored by what the others taught.
        if all(piece.objective.unreached().all() for piece in pieces):
            everywhere = {Doubt.UNREACHED: torch.ones_like(explained.ids, dtype=torch.bool)}
            warnings += tuple(doubts.warnings(everywhere, explained, seeds))
        weights = {name: tensor.detach() for name, tensor in network._asdict().items()}
        return method.with_fit(Fit(seeds, weights, meaning, warnings))

    def explain(
        self, target: Target, instances: Instances, classes: Tensor, seeds: Seeds
    ) -> Scores:
        fit = self.fit_record
        assert fit is not None
        network = _Network(**{name: w.to(instances.device) for name, w in fit.weights.items()})
        rows = slice(None) if seeds == fit.seeds else [fit.seeds.index(seed) for seed in seeds]
        last = (self.temperature or self.rule.temperatures(str(fit.meaning)))[1]

        def score(part: Instances, _: Tensor) -> Scores:
            logits = network(*network.inputs(self._rows(target, part), part))[0][rows] / last
            return Scores(torch.stack([self.rule.scores(row, part) for row in logits]))

        return in_chunks(score, instances, classes, len(fit.seeds))
