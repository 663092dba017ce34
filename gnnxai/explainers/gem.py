"""Gem (Lin et al. 2021): a graph auto-encoder trained on distilled explanations."""

import copy
from collections.abc import Callable
from dataclasses import dataclass
from typing import ClassVar, NamedTuple

import numpy as np
import torch
import torch.nn.functional as F
from scipy.sparse import coo_array
from scipy.sparse.csgraph import connected_components
from torch import Tensor, nn

from gnnxai.core.explainer import in_chunks
from gnnxai.core.graphs.graph import Graph
from gnnxai.core.graphs.instances import Instances
from gnnxai.core.model.target import Target
from gnnxai.core.ops import segments
from gnnxai.core.ops.seeding import built, stream
from gnnxai.core.ops.segments import gram_norm, total
from gnnxai.core.scores import Scores
from gnnxai.core.system.errors import require_count, require_number
from gnnxai.explainers.shared.features import hops_from_centre, node_features
from gnnxai.explainers.shared.learned import Learned, descend, shuffled
from gnnxai.explainers.shared.skeleton import skeleton, smooth
from gnnxai.explainers.shared.trials import leave_one_out, losses

COLOURS = 61


def _main_component(instances: Instances, kept: Tensor) -> Tensor:
    """The kept units in each instance's largest component, or in its centres'."""
    graph = instances.graph
    source, dest = instances.unit_ends[:, kept].cpu().numpy()
    matrix = coo_array((np.ones(len(source), np.int8), (source, dest)), (graph.num_nodes,) * 2)
    label = torch.from_numpy(connected_components(matrix, directed=False)[1]).long().to(kept.device)
    anchor = graph.centre
    if anchor is None:
        anchor = segments.first_best(torch.bincount(label)[label].float(), graph.batch, len(graph))
    return kept & torch.isin(label[instances.unit_ends[0]], label[anchor.flatten()])


@torch.no_grad()
def distill(target: Target, instances: Instances, classes: Tensor, size: int) -> Tensor:
    """Prune each instance to a small connected subgraph, edge by edge.

    Per unit, the loss that its deletion would add, scaled to a maximum of 1; 0 if pruned.
    """
    owner, count = instances.unit_owner, len(instances)

    def by_increasing(values: Tensor) -> Tensor:
        return segments.ranks(-values, owner, instances.unit_ptr, instances.unit_keys)

    weights = torch.zeros(instances.num_units, dtype=torch.float64, device=instances.device)
    kept = torch.ones_like(owner, dtype=torch.bool)
    best = -target.support(target.predict(instances.graph).double(), classes)
    turn = by_increasing(leave_one_out(target, instances, classes))
    for step in range(int(instances.unit_ptr.diff().max())):
        tried = (turn == step).nonzero()[:, 0]
        index = owner[tried]
        part, units = instances.select(index), instances.units_of(index)
        remains = _main_component(part, kept[units] & (turn[units] != step))
        logits = target.predict(part.graph.keep(part.to_edges(remains), target.drops(True)))
        excess = losses(target, logits.double(), classes[index], part.ids) - best[index]
        kept[tried], weights[tried] = excess > 0, excess.clamp(min=0)
        best[index] += excess.clamp(max=0)

    turn = by_increasing(torch.where(kept, weights, torch.inf))
    for step in range(int(segments.total(kept.long(), owner, count).max())):
        left = segments.total(
            _main_component(instances, kept & (turn != step)).long(), owner, count
        )
        kept &= (turn != step) | (left < size)[owner]
    weights = weights * _main_component(instances, kept)
    return (weights / segments.maximum(weights, owner, count)[owner].clamp(min=1e-300)).float()


class _Batch(NamedTuple):
    graph: Graph
    features: Tensor
    ends: Tensor  # of each unit, among the graph's nodes
    owner: Tensor


def _batch(instances: Instances) -> _Batch:
    """Features plus hops from the centre, or plus a hashed Weisfeiler–Lehman colour."""
    graph = skeleton(instances)
    x = node_features(instances.graph)[graph.node_rows]
    if graph.centre is None:
        own = (x[:, :-1].argmax(1) + 1 if x.size(1) > 1 else torch.ones_like(graph.batch)) * 7919
        around = total(own[graph.edge_index[0]] ** 2 % 104729, graph.edge_index[1], len(x))
        extra = F.one_hot((own + around) % COLOURS, COLOURS)
    else:
        extra = F.one_hot(hops_from_centre(graph, 4), 5)
    ends = (instances.candidate_nodes.cumsum(0) - 1)[instances.unit_ends]
    return _Batch(graph, smooth(graph, torch.cat([x, extra], dim=1)), ends, instances.unit_owner)


class _Encoder(nn.Module):
    def __init__(self, features: int) -> None:
        super().__init__()
        self.first, self.second = nn.Linear(features, 32), nn.Linear(32, 32)
        self.latent = nn.Linear(32, 2 * 16)

    def forward(self, batch: _Batch) -> Tensor:
        h = self.second(smooth(batch.graph, self.first(batch.features).relu())).relu()
        mean, log_std = self.latent(smooth(batch.graph, h)).chunk(2, dim=1)
        if not self.training:
            return mean
        return mean + torch.randn(mean.shape, **stream()).to(mean) * (log_std - 2).exp()


def _inner(z: Tensor, ends: Tensor) -> Tensor:
    return (z.index_select(0, ends[0]) * z.index_select(0, ends[1])).sum(1)


def _loss(z: Tensor, batch: _Batch, weights: Tensor) -> Tensor:
    """The mean squared error of ZZᵀ against weights + I over all node pairs, less a constant."""
    graph, count = batch.graph, len(batch.graph)
    matched = total(2 * weights * _inner(z, batch.ends), batch.owner, count)
    matched = matched + total(z.square().sum(1), graph.batch, count)
    return ((gram_norm(z, graph.batch, count) - 2 * matched) / graph.node_ptr.diff() ** 2).mean()


@dataclass(frozen=True, kw_only=True)
class Gem(Learned):
    """An edge scores the inner product of its ends' codes.

    A setting left at None takes the authors' value for the task.

    Args:
        size: K, the edges that distillation keeps: 6 for nodes and links, 20 for graphs.
        epochs: Passes over the instances: 100 or 300.
        lr: Adam's rate: 0.003 or 0.01.
        batch_size: Instances per update: 32 or 128.
    """

    deletes_edges: ClassVar[bool] = True

    size: int | None = None
    epochs: int | None = None
    lr: float | None = None
    batch_size: int | None = None

    def __post_init__(self) -> None:
        for name in ("size", "epochs", "batch_size"):
            if getattr(self, name) is not None:
                require_count(name, getattr(self, name))
        if self.lr is not None:
            require_number("lr", self.lr)

    def trainer(
        self, target: Target, instances: Instances, classes: Tensor
    ) -> Callable[[], nn.Module]:
        nodes = target.task != "graph"
        size = self.size or (6 if nodes else 20)

        def distilled(part: Instances, wanted: Tensor) -> Scores:
            return Scores(distill(target, part, wanted, size)[None])

        found = in_chunks(distilled, instances, classes, limit=100_000)

        def labelled(index: Tensor) -> tuple[_Batch, Tensor]:
            return _batch(instances.select(index)), found.units[0, instances.units_of(index)]

        def train() -> nn.Module:
            order, held = shuffled(len(instances), instances.device), len(instances) // 10
            validation = labelled(order[:held] if held else order)
            batches = [
                labelled(i) for i in order[held:].split(self.batch_size or (32 if nodes else 128))
            ]
            network = built(lambda: _Encoder(validation[0].features.size(1)), instances.device)
            optimiser = torch.optim.Adam(
                network.parameters(), self.lr or (0.003 if nodes else 0.01), fused=True
            )
            best, state = torch.inf, copy.deepcopy(network.state_dict())
            for _ in range(self.epochs or (100 if nodes else 300)):
                for batch, weights in batches:
                    descend(optimiser, _loss(network.train()(batch), batch, weights), clip=1.0)
                with torch.no_grad():
                    loss = float(_loss(network.eval()(validation[0]), *validation))
                if loss < best:
                    best, state = loss, copy.deepcopy(network.state_dict())
            network.load_state_dict(state)
            return network

        return train

    def blank(self, weights: dict[str, Tensor]) -> nn.Module:
        return _Encoder(weights["first.weight"].size(1))

    def score(
        self, network: nn.Module, target: Target, instances: Instances, classes: Tensor
    ) -> Tensor:
        batch = _batch(instances)
        return _inner(network(batch), batch.ends)
