"""What is scored at each level. For edges, that is the units of `Instances` themselves."""

from functools import cached_property

import torch
import torch.nn.functional as F
from torch import Tensor

from gnnxai.core.graphs.graph import Graph
from gnnxai.core.graphs.instances import Instances
from gnnxai.core.ops.seeding import item_keys
from gnnxai.core.ops.segments import pointers, spans

LEVELS = ("edges", "nodes", "features", "attributes")


class NodeItems:
    """The candidate nodes, the columns of their `x`, or its entries, as units of instances."""

    def __init__(self, instances: Instances, level: str) -> None:
        self.instances, self.level, self.device = instances, level, instances.device
        graph, self.count = instances.graph, instances.graph.store.feature_count
        if level == "features":
            number = torch.arange(len(instances) * self.count, device=self.device)
            self.unit_owner, self._within = number // self.count, number % self.count
        else:
            rows, self._within = self.free.nonzero().T
            self.unit_owner, self._ids = graph.batch[rows], instances.node_ids[rows]
        self.num_units = len(self.unit_owner)
        self.unit_ptr = pointers(torch.bincount(self.unit_owner, minlength=len(instances)))

    def __len__(self) -> int:
        return len(self.instances)

    @cached_property
    def _features(self) -> Tensor:
        graph = self.instances.graph
        return graph.store.feature_numbers[graph.node_types]

    @cached_property
    def free(self) -> Tensor:
        """`[nodes, 1]`, or `[nodes, width]` for `x`: what belongs to some unit."""
        nodes = self.instances.candidate_nodes[:, None]
        return nodes if self.level == "nodes" else nodes & (self._features >= 0)

    @cached_property
    def _slot(self) -> Tensor:
        if self.level == "features":
            unit = self.instances.graph.batch[:, None] * self.count + self._features
        else:
            unit = self.free.flatten().cumsum(0).view_as(self.free) - 1
        return unit.masked_fill(~self.free, self.num_units)

    @cached_property
    def unit_keys(self) -> Tensor:
        keys = self.instances.keys[self.unit_owner]
        keys = keys if self.level == "features" else item_keys(keys, self._ids)
        return keys if self.level == "nodes" else item_keys(keys, self._within)

    @cached_property
    def unit_size(self) -> Tensor:
        return torch.ones(self.num_units, device=self.device)

    @cached_property
    def unit_share(self) -> Tensor:
        return 1 / self.unit_ptr.diff()[self.unit_owner]

    @property
    def fixed(self) -> Tensor:
        """The units that no deletion takes: the centres."""
        graph = self.instances.graph
        marked = torch.zeros(self.num_units, dtype=torch.bool, device=self.device)
        if self.level != "nodes" or graph.centre is None:
            return marked
        return marked.index_fill_(0, self._slot[graph.centre.flatten(), 0], True)

    def units_of(self, index: Tensor) -> Tensor:
        return spans(self.unit_ptr, index)[0]

    def spread(self, values: Tensor, context: float = 1) -> Tensor:
        """Per-unit values (last axis) in the shape of `free`."""
        padded = F.pad(values, (0, 1), value=context)
        return padded.index_select(-1, self._slot.flatten()).unflatten(-1, self._slot.shape)

    def summed(self, values: Tensor) -> Tensor:
        """`[..., nodes, width]` summed within each unit."""
        values = values.sum(-1) if self.level == "nodes" else values.flatten(-2)
        summed = values.new_zeros(*values.shape[:-1], self.num_units + 1)
        return summed.index_add(-1, self._slot.flatten(), values)[..., :-1]

    def masked(self, mask: Tensor) -> Tensor:
        """`x`, with each unit's part scaled."""
        x = self.instances.graph.attribute("x")
        assert x is not None
        return (x.reshape(len(x), -1) * self.spread(mask).to(x.dtype)).view_as(x)

    def keeping(self, kept: Tensor, drop: bool) -> Graph:
        """Without the unmarked units. A feature becomes zero, and a node loses its edges.

        With `drop`, such a node also leaves a whole graph.
        """
        instances, graph = self.instances, self.instances.graph
        if self.level != "nodes":
            return graph.with_features(self.masked(kept))
        stays = self.spread(kept | self.fixed, True)[:, 0]
        edges = stays[graph.edge_index].all(0)
        if drop and graph.centre is None:
            return graph.keep(edges).dropping(~stays)
        return graph.keep(edges | (instances.unit < 0))


Items = Instances | NodeItems


def items_of(instances: Instances, level: str) -> Items:
    return instances if level == "edges" else NodeItems(instances, level)
