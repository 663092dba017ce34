"""The model's output for many subsets of each instance's items."""

from collections.abc import Callable

import torch
from torch import Tensor

from gnnxai.core.graphs.instances import Instances, chunk_limit
from gnnxai.core.graphs.items import Items, NodeItems, items_of
from gnnxai.core.model.target import Target

_RUNS_PER_CHUNK = 16  # a kernel's runs share the graph, so each costs only its mask


class Subsets:
    """Edges go and their nodes stay, nodes go with their edges, and features become zero.

    It serves one thread. With `zeroed`, nodes stay too, with an `x` of zero.
    """

    def __init__(
        self, target: Target, instances: Instances, level: str = "edges", zeroed: bool = False
    ) -> None:
        self.target, self.instances, self.zeroed = target, instances, zeroed
        self.level, self.items = level, items_of(instances, level)
        self.copies: dict[int, Items] = {}
        self.bound = None
        if level == "edges" and target.traits.weights_delete and not target.traits.no_masks:
            bound = target.bind(instances.graph, "weight", items=instances.unit)
            self.bound = bound if bound.fused else None

    def really(self, kept: Tensor) -> Tensor:
        """The logits of `[runs, items]`, from graphs that lack the rest."""
        if len(kept) not in self.copies:
            self.copies = {len(kept): items_of(self.instances.repeat(len(kept)), self.level)}
        copies = self.copies[len(kept)]
        if self.zeroed and isinstance(copies, NodeItems):
            graph = copies.instances.graph.with_features(copies.masked(kept.flatten()))
        else:
            graph = copies.keeping(kept.flatten(), self.target.drops(self.level == "nodes"))
        return self.target.bind(graph)().logits

    @torch.no_grad()
    def logits(self, count: int, kept: Callable[[Tensor], Tensor]) -> Tensor:
        """`[count, instances, classes]`. `kept` marks what stays in a column of runs' numbers."""
        room = chunk_limit(self.instances.device) * (_RUNS_PER_CHUNK if self.bound else 1)
        runs, found = torch.arange(count, device=self.instances.device)[:, None], []
        for some in runs.split(max(1, room // int(self.instances.costs.sum()))):
            rows = kept(some)
            found.append(self.bound(rows.float()).logits if self.bound else self.really(rows))
        return torch.cat(found).unflatten(0, (count, -1)).double()
