"""Instances with random edges added."""

from dataclasses import replace

import numpy as np
import torch
from torch import Tensor

from gnnxai.core.graphs.instances import Instances
from gnnxai.core.ops.seeding import item_keys
from gnnxai.core.ops.segments import pointers

_TRIES = 20  # for each edge that is wanted


def _drawn(instances: Instances, count: int) -> Tensor:
    """`[3, added]`: the two ends of each new unit, and the edge whose attributes it takes."""
    graph, found = instances.graph, []
    taken = {*map(frozenset, graph.edge_index.T.tolist())}
    free, unit = instances.candidate_nodes.cpu().numpy(), instances.unit.cpu().numpy()
    node_ptr, edge_ptr = graph.node_ptr.tolist(), graph.edge_ptr.tolist()
    for i, key in enumerate(instances.keys.tolist()):
        nodes = node_ptr[i] + np.flatnonzero(free[node_ptr[i] : node_ptr[i + 1]])
        edges = edge_ptr[i] + np.flatnonzero(unit[edge_ptr[i] : edge_ptr[i + 1]] >= 0)
        rng, own = np.random.default_rng(key % 2**64), 0
        for u, v in rng.choice(nodes, (_TRIES * count * bool(len(edges)), 2)).tolist():
            if own < count and u != v and frozenset((u, v)) not in taken:
                taken.add(frozenset((u, v)))
                found.append((u, v, int(rng.choice(edges))))
                own += 1
    return instances.ids.new_tensor(found).reshape(-1, 3).T


def with_random_edges(instances: Instances, count: int) -> tuple[Instances, Tensor]:
    """Up to `count` more units each, between candidates not yet joined; and the old units' places.

    A new unit has the attributes of a random edge of its instance, and both directions if that has.
    All keys change, as they do for any other graph, so no noise is shared with the original.
    """
    graph, (u, v, like) = instances.graph, _drawn(instances, count)
    owner = torch.cat([instances.unit_owner, graph.batch[u]])
    order = owner.argsort(stable=True)
    place, tied = order.argsort(), instances.unit_size[instances.unit[like]] > 1
    old, new = place[: instances.num_units], place[instances.num_units :]
    ends = torch.cat([graph.edge_index, torch.stack([u, v]), torch.stack([v, u])[:, tied]], 1)
    source = torch.cat([torch.arange(graph.num_edges, device=graph.device), like, like[tied]])
    unit = torch.cat([instances.to_edges(old, -1), new, new[tied]])
    edges = (ends[1] * graph.num_nodes + ends[0]).argsort(stable=True)
    keys = torch.cat([instances.unit_keys, item_keys(*instances.node_ids[torch.stack([u, v])])])
    return replace(
        instances,
        graph=replace(graph, edge_index=ends[:, edges], edge_rows=graph.edge_rows[source[edges]]),
        unit=unit[edges],
        unit_ptr=pointers(torch.bincount(owner, minlength=len(instances))),
        unit_keys=item_keys(keys, instances.keys[owner])[order],
        keys=item_keys(instances.keys, instances.keys),
        edge_ids=instances.edge_ids[source[edges]],
    ), old
