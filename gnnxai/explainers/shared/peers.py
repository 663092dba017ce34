"""Other nodes that are predicted like the explained ones, for a learned explainer to fit on."""

from dataclasses import replace

import torch
from torch import Tensor

from gnnxai.core.explainer import population
from gnnxai.core.graphs.instances import Instances
from gnnxai.core.model.target import Target
from gnnxai.core.ops.seeding import uniform

MAX_EDGES = 100_000  # of the instances and their peers together


def node_predictions(target: Target, instances: Instances) -> Tensor:
    """The predicted class of every node in the instances' graph."""
    whole = population(instances)
    everywhere = replace(whole, centre=torch.arange(whole.num_nodes, device=whole.device))
    return target.decide(target.predict(everywhere))


def with_peers(
    target: Target, instances: Instances, classes: Tensor, count: int
) -> tuple[Instances, Tensor]:
    """The instances and a seeded sample of up to `count` peers, with the class asked of each."""
    room = count and not target.regression and int(instances.costs.sum()) < MAX_EDGES
    if not room or instances.others is None:
        return instances, classes
    predicted, own = node_predictions(target, instances), instances.ids
    asked = own.new_full((int(predicted.max()) + 1,), -1)
    asked = asked.scatter_reduce(0, predicted[own], classes, "amax")[predicted]
    alike = (asked >= 0).index_fill_(0, own, False).nonzero()[:, 0]
    peers = alike[uniform(alike, step=-5).argsort(stable=True)[:count]]
    wider = instances.others([*own.tolist(), *peers.tolist()], MAX_EDGES)
    return wider, torch.cat([classes, asked[peers]])[: len(wider)]
