"""Gem's distillation: prune each instance to a small connected subgraph, edge by edge."""

import numpy as np
import torch
from scipy.sparse import coo_array
from scipy.sparse.csgraph import connected_components
from torch import Tensor

from gnnxai.core import segments
from gnnxai.core.instances import Instances
from gnnxai.core.target import Target
from gnnxai.explainers.trials import leave_one_out


def _main_component(instances: Instances, kept: Tensor) -> Tensor:
    """The kept units in each instance's largest component, or in its centre's."""
    graph = instances.graph
    source, dest = instances.unit_ends[:, kept].cpu().numpy()
    matrix = coo_array((np.ones(len(source), np.int8), (source, dest)), (graph.num_nodes,) * 2)
    label = torch.from_numpy(connected_components(matrix, directed=False)[1]).long().to(kept.device)
    anchor = graph.centre
    if anchor is None:
        anchor = segments.first_best(torch.bincount(label)[label].float(), graph.batch, len(graph))
    return kept & (label[instances.unit_ends[0]] == label[anchor][instances.unit_owner])


@torch.no_grad()
def distill(target: Target, instances: Instances, classes: Tensor, size: int) -> Tensor:
    """Per unit, the loss that its deletion would add, scaled to a maximum of 1; 0 if pruned."""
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
        logits = target.predict(part.graph.keep(part.to_edges(remains), drop_isolated=True))
        excess = -target.support(logits.double(), classes[index]) - best[index]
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
