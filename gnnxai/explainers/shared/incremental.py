"""Exact screening that recomputes only what the last edge changed.

Take a model that sums or averages node embeddings with a bounded reach, and then applies a head.
A candidate edge adds a fixed vector to the sum until a chosen edge comes within that reach. So
each step runs the model on small crops around a few candidates, and the head on all of them.
"""

import torch
from torch import Tensor
from torch_geometric.nn import GINConv, GINEConv, GraphConv, SAGEConv
from torch_geometric.nn.conv import MessagePassing

from gnnxai.core.graphs.graph import Graph
from gnnxai.core.graphs.instances import Instances, chunk_limit
from gnnxai.core.model.target import Target
from gnnxai.core.model.tolerance import FAILURES, close
from gnnxai.core.ops.seeding import uniform
from gnnxai.core.ops.segments import pointers
from gnnxai.core.ops.sparse import product
from gnnxai.core.system.devices import in_range
from gnnxai.explainers.shared.crops import crop, expire
from gnnxai.explainers.shared.greedy import edge_trial
from gnnxai.explainers.shared.halves import NotLocalError, halves


def _add_up(rows: Tensor, weight: Tensor, owner: Tensor, count: int) -> Tensor:
    return product(rows, weight, torch.arange(len(rows), device=rows.device), owner, count)


class LocalTrial:
    """A `Trial` over units that keeps each candidate's change to the pooled sums between steps."""

    def __init__(
        self, target: Target, instances: Instances, drop_isolated: bool, reach: int
    ) -> None:
        self.target, self.instances, self.reach = target, instances, reach
        self.plain = edge_trial(target, instances, instances.unit, drop_isolated)
        source, dest = instances.graph.edge_index
        counts = (
            torch.bincount(end, minlength=instances.graph.num_nodes) for end in (dest, source)
        )
        index = instances.graph.edge_index, *map(pointers, counts), source.argsort(stable=True)
        self.index = [tensor.cpu().numpy() for tensor in index]
        self.stale = torch.ones_like(instances.unit_keys, dtype=torch.bool)
        self.known = ~self.stale
        self.absent = ~instances.graph.spared & drop_isolated
        self.model = halves(target, instances.graph)
        self.change = self.sums = self.before = torch.empty(0, device=instances.device)

    def _expire(self, kept: Tensor, new: Tensor) -> None:
        """Mark the candidates that share an affected node with the `new` edges."""
        arrays = [t.cpu().numpy() for t in (self.stale, self.absent, kept, self.instances.unit)]
        expire(new.nonzero()[:, 0].cpu().numpy(), *arrays, *self.index, self.reach)
        self.stale, self.absent = (torch.from_numpy(a).to(kept.device) for a in arrays[:2])

    def _refresh(self, units: Tensor, kept: Tensor) -> None:
        instances, graph = self.instances, self.instances.graph
        given = instances.unit_ends, instances.unit_size > 1, self.absent, kept, instances.unit
        arrays = [tensor.cpu().numpy() for tensor in given]
        while len(units):
            room = chunk_limit(graph.device)
            done, *found = crop(units.cpu().numpy(), *arrays, *self.index, self.reach, room)
            (nodes, batch, changed), edges = (torch.from_numpy(a).to(graph.device) for a in found)
            members = graph.graph_rows[instances.unit_owner[units[:done]]]
            rows = graph.node_rows[nodes], graph.edge_rows[edges[2]], members
            after = self.model.summed(Graph(graph.store, edges[:2], batch, *rows, None))
            self.change[units[:done]] = _add_up(
                after.sub_(self.before.index_select(0, nodes)), changed, batch, done
            )
            self.stale[units[:done]] = False
            units = units[done:]

    def __call__(self, chosen: Tensor, added: Tensor, owner: Tensor) -> Tensor:
        if added[0] < 0:
            return self.plain(chosen, added, owner)
        instances, graph = self.instances, self.instances.graph
        kept, new = chosen.index_select(0, instances.unit), chosen & ~self.known
        self._expire(kept, new.index_select(0, instances.unit))
        active = owner.unique_consecutive()
        part, nodes, edges = graph.take(active)
        present = self.model.summed(part.keep(kept.index_select(0, edges)))
        if not len(self.before):
            self.before = present.new_zeros(graph.num_nodes, present.size(1))
        self.before.index_copy_(0, nodes, present.masked_fill_(self.absent[nodes, None], 0))
        sums = _add_up(present, present.new_ones(len(present)), graph.batch[nodes], len(graph))
        if len(self.change):
            # This pass shows what the edges just chosen really did, so the shortcut checks itself.
            foreseen = self.sums.index_add(0, instances.unit_owner[new], self.change[new])
            if not close(foreseen[active], sums[active]):
                raise NotLocalError
        else:
            self.change = sums.new_zeros(instances.num_units, sums.size(1))
        self.known, self.sums = chosen.clone(), sums
        self._refresh(added[self.stale[added]], kept)
        return self.model.head(
            sums.index_select(0, owner).add_(self.change.index_select(0, added)), owner
        )


@torch.no_grad()
def local_reach(target: Target, instances: Instances, drop_isolated: bool) -> int | None:
    """The reach at which `LocalTrial` agrees with real deletion on a probe; None if it does not."""
    hops = target.traits.hops
    if target.task != "graph" or not target.traits.batchable or not hops or not instances.num_units:
        return None
    # A crop would cut away what an index attribute names, or all nodes of a type.
    if instances.graph.store.points_at or instances.graph.store.types:
        return None
    sizes = instances.unit_ptr.diff()
    order = sizes.argsort(stable=True)[int((sizes == 0).sum()) :]
    probe = instances.select(order[len(order) // 2 :][:2])
    layers = [m for m in target.model.modules() if isinstance(m, MessagePassing)]
    # Any other layer may normalise by degree, which carries an edge one hop further.
    reach = hops + any(type(m) not in (GINConv, GINEConv, GraphConv, SAGEConv) for m in layers)
    draws = uniform(probe.unit_keys)
    for share in (0.4, 0.8):
        chosen = draws < min(share, float(draws.max()))
        added = (~chosen).nonzero()[:64, 0]
        trial = LocalTrial(target, probe, drop_isolated, reach)
        arguments = chosen, added, probe.unit_owner[added]
        try:
            with in_range(probe.device):
                if not close(trial(*arguments), trial.plain(*arguments)):
                    return None
        except (NotLocalError, *FAILURES):
            return None
    return reach
