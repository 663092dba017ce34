"""SubgraphX (Yuan et al. 2021): a tree search for the connected subgraph of highest value."""

from collections import Counter
from dataclasses import dataclass, replace
from typing import ClassVar

import networkx as nx
import torch
from torch import Tensor

from gnnxai.core.explainer import Seeds
from gnnxai.core.graphs.instances import Instances
from gnnxai.core.graphs.items import NodeItems
from gnnxai.core.model.deleting import Subsets
from gnnxai.core.model.target import Target
from gnnxai.core.ops.seeding import seed_keys, uniform
from gnnxai.core.scores import Scores
from gnnxai.core.system.errors import require_count, require_number
from gnnxai.core.system.parallel import parallel_map
from gnnxai.explainers.shared import games
from gnnxai.explainers.shared.features import reads_features
from gnnxai.explainers.shared.levelled import Levelled

State = frozenset[int]


@dataclass(frozen=True, kw_only=True)
class SubgraphX(Levelled):
    """`subgraph` is the best that was found. Other nodes score by how late the search shed them.

    A subgraph's value is its sampled Shapley value among the nodes near it, where an absent node
    has features of zero. An edge scores the lower of its ends.

    Args:
        level: "edges" or "nodes".
        size: The most nodes that the subgraph may have.
        rollouts: Descents from the whole graph to that size.
        samples: Coalitions for each value.
        expand: How many nodes of the lowest degree a step may shed.
        hops: How far from a subgraph the other players lie.
        exploration: The weight of a step's own value against that of its past descents.
        max_nodes: Refuse an instance with more. The time grows with their square.
    """

    known_levels: ClassVar[tuple[str, ...]] = ("edges", "nodes")

    size: int = 5
    rollouts: int = 20
    samples: int = 100
    expand: int = 14
    hops: int = 3
    exploration: float = 10.0
    max_nodes: int = 150

    def __post_init__(self) -> None:
        super().__post_init__()
        for name in ("size", "rollouts", "samples", "expand", "hops", "max_nodes"):
            require_count(name, getattr(self, name))
        require_number("exploration", self.exploration)

    def check(self, target: Target, instances: Instances) -> None:
        reads_features(target, instances, "SubgraphX")
        then = f"max_nodes={self.max_nodes}. Raise it, or use BlockScreening."
        sizes = NodeItems(instances, "nodes").unit_ptr.diff()
        games.require_at_most(instances, sizes, "nodes", self.max_nodes, then)

    def explain(
        self, target: Target, instances: Instances, classes: Tensor, seeds: Seeds
    ) -> Scores:
        def score(index: Tensor) -> Scores:
            one = instances.select(index)
            found = [_Tree(self, target, one, classes[index], seed).searched() for seed in seeds]
            scores = Scores.of(NodeItems(one, "nodes"), torch.stack(found))
            assert scores.nodes is not None
            units = scores.nodes[:, one.unit_ends].amin(1)
            sizes = ((units if self.level == "edges" else scores.nodes) == 1).sum(1, keepdim=True)
            return replace(scores, units=units, sizes=sizes, level=self.level)

        members = [*torch.arange(len(instances), device=instances.device).split(1)]
        return Scores.join(parallel_map(score, members, instances.device, "Explaining"))


class _Tree:
    """The search in one instance. All values use the same draws, so they compare closely."""

    def __init__(
        self, method: SubgraphX, target: Target, one: Instances, classes: Tensor, seed: int
    ) -> None:
        self.method, self.target, self.one, self.classes = method, target, one, classes
        self.subsets, items = Subsets(target, one, "nodes", zeroed=True), NodeItems(one, "nodes")
        self.fixed, self.keys = items.fixed, items.unit_keys.tolist()
        self.centres = frozenset(items.fixed.nonzero()[:, 0].tolist())
        self.graph = nx.empty_graph(items.num_units)
        self.graph.add_edges_from((one.candidate_nodes.cumsum(0) - 1)[one.unit_ends].T.tolist())
        reach = nx.all_pairs_shortest_path_length(self.graph, method.hops)
        self.near = self._marked([frozenset(nodes) for _, nodes in reach]).float()
        keys = seed_keys(torch.cat([one.keys, items.unit_keys]), (seed,))[0]
        draws = torch.stack([uniform(keys, step) for step in range(method.samples)])
        self.earlier = draws[:, 1:] < draws[:, :1]  # than the subgraph, in a random order
        self.values: dict[State, float] = {}
        self.parent: dict[State, State] = {}
        self.children: dict[State, list[State]] = {}

    def _marked(self, states: list[State]) -> Tensor:
        return self.fixed.new_tensor([[node in own for node in self.graph] for own in states])

    def _shed(self, state: State) -> list[State]:
        """Each step from a state. The part with a centre stays, or else the largest."""
        graph, found = self.graph.subgraph(state).copy(), []
        order = sorted(state - self.centres, key=lambda node: (graph.degree[node], self.keys[node]))
        for node in order[: self.method.expand]:
            parts = [*nx.connected_components(nx.restricted_view(graph, [node], []))]
            parts = [p for p in parts if p & self.centres] or [
                max(parts, key=lambda p: (len(p), -min(p)))
            ]
            found.append(frozenset().union(*parts))
        return [*dict.fromkeys(found)]

    def _value(self, states: list[State]) -> None:
        inside, samples = self._marked(states), self.method.samples
        others = (inside.float() @ self.near == 0)[:, None] | self.earlier
        sides = torch.stack([others & ~inside[:, None], others | inside[:, None]]) | self.fixed
        kept = sides.flatten(0, 2)
        logits = self.subsets.logits(len(kept), lambda runs: kept[runs[:, 0]])
        games.require_defined(self.target, logits, self.one)
        without, within = games.worth(self.target, logits, self.classes).view(2, -1, samples)
        # Rounding makes values equal that are so but for the order of a sum.
        self.values.update(
            zip(states, (within - without).mean(1).round(decimals=6).tolist(), strict=True)
        )

    def _steps(self, state: State) -> list[State]:
        if state not in self.children:
            self.children[state] = self._shed(state)
            if new := [child for child in self.children[state] if child not in self.values]:
                self._value(new)
                self.parent |= dict.fromkeys(new, state)
        return self.children[state]

    def searched(self) -> Tensor:
        """Per node 1 in the best subgraph, and else the share of the way there that it lasted."""
        size, root = max(self.method.size, len(self.centres)), frozenset(self.graph)
        visits, rewards = Counter[State](), dict[State, float]()
        for _ in range(self.method.rollouts):
            path = [root]
            while len(path[-1]) > size:
                steps = self._steps(path[-1])
                bonus = self.method.exploration * max(1, sum(visits[s] for s in steps)) ** 0.5
                promise = {
                    s: rewards.get(s, 0) / max(1, visits[s])
                    + bonus * self.values[s] / (1 + visits[s])
                    for s in steps
                }
                path.append(max(steps, key=promise.__getitem__))
            visits.update(path)
            rewards |= {s: rewards.get(s, 0) + self.values.get(path[-1], 0) for s in path}
        small = [state for state in self.values if len(state) <= size]
        path = [max(small, key=self.values.__getitem__, default=root)]
        while path[-1] != root:
            path.append(self.parent[path[-1]])
        return self._marked(path).double().mean(0)
