"""Alignment by an estimate of mutual information (Zhao et al. 2023)."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, field, replace
from functools import partial
from typing import Self

import torch
import torch.nn.functional as F
from torch import Tensor

from gnnxai.align.base import Alignment
from gnnxai.core.explainer import population
from gnnxai.core.graphs.instances import Instances
from gnnxai.core.model.target import Output, Target
from gnnxai.core.ops.per_run import weighed
from gnnxai.core.system.errors import require_count

HIDDEN, BATCH, DROPOUT, RATE = 32, 128, 0.1, 0.01
Critic = tuple[Tensor, ...]  # its two layers' weights and biases


def _judged(critic: Sequence[Tensor], first: Tensor, second: Tensor) -> Tensor:
    """The log-odds that two embeddings are of one instance."""
    return F.linear(F.linear(torch.cat([first, second], -1), *critic[:2]).relu(), *critic[2:])[
        ..., 0
    ]


@torch.enable_grad()
def _trained(vectors: Tensor, steps: int) -> Critic:
    """On the CPU, so that it is the same for any device."""
    rows, draws = vectors.float().cpu(), torch.Generator("cpu").manual_seed(0)
    rand = partial(torch.rand, generator=draws, device="cpu")
    shapes = (HIDDEN, 2 * rows.size(1)), (HIDDEN,), (1, HIDDEN), (1,)
    critic = [((2 * rand(shape) - 1) / shape[-1] ** 0.5).requires_grad_() for shape in shapes]
    optimiser = torch.optim.Adam(critic, RATE, fused=True)
    for _ in range(steps):
        own, other = rows[(rand(2, BATCH) * len(rows)).long()]
        noisy = own * (rand(own.shape) >= DROPOUT) / (1 - DROPOUT)
        loss = F.softplus(-_judged(critic, noisy, own)) + F.softplus(_judged(critic, noisy, other))
        optimiser.zero_grad()
        loss.mean().backward()
        optimiser.step()
    return tuple(weight.detach() for weight in critic)


@dataclass(frozen=True, kw_only=True)
class MutualInformation(Alignment):
    """softplus(−T(ĥ, h)), for a fixed critic T that tells an instance's embedding from others'.

    Each compared vector has a critic of its own, which learns from the wider data: the same
    vector with a tenth of its entries dropped is a match, and another instance's is not.

    Args:
        weight: λ.
        scope: "readout" or "nodes", as for `Embedding`.
        normalize: Give the critic vectors with a total variance of 1.
        steps: Of Adam, for each critic.
    """

    steps: int = 500
    critics: tuple[Critic, ...] = field(default=(), repr=False, compare=False)

    def __post_init__(self) -> None:
        super().__post_init__()
        require_count("align.steps", self.steps)

    def _unit(self, vectors: list[Tensor]) -> list[Tensor]:
        return [v.float() / s**0.5 for v, s in zip(vectors, self.scales or (), strict=True)]

    def fit(self, target: Target, instances: Instances) -> Self:
        scaled = self.scaled(sample := self.sample(target, instances))
        sample = scaled._unit(sample)
        key = "critics", self.steps, *(hash(v.cpu().numpy().tobytes()) for v in sample)
        found = population(instances).constant(
            key, lambda: [_trained(v, self.steps) for v in sample]
        )
        return replace(scaled, critics=tuple(found))

    def bind(
        self, target: Target, instances: Instances, classes: Tensor
    ) -> Callable[[Output], Tensor]:
        graph, rows = instances.graph, self.rows(instances)
        critics = [[weight.to(graph.device) for weight in critic] for critic in self.critics]
        with torch.no_grad():
            original = self._unit(self.vectors(graph, target.bind(graph, wants=self.scope)(), rows))

        def loss(output: Output) -> Tensor:
            runs, masked = [], self._unit(self.vectors(graph, output, rows))
            for critic, new, old in zip(critics, masked, original, strict=True):
                new = new.unflatten(0, (-1, len(old)))
                runs.append(F.softplus(-_judged(critic, new, old.expand_as(new))).sum(1))
            return weighed(torch.stack(runs).sum(0), self.weight)

        return loss
