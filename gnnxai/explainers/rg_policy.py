"""RG-Explainer's policy: grow a connected node set from a seed until the stop action."""

from dataclasses import dataclass, replace

import torch
import torch.nn.functional as F
from torch import Tensor, nn

from gnnxai.core import segments
from gnnxai.core.graph import Graph
from gnnxai.explainers.inputs import hops_from_centre
from gnnxai.explainers.skeleton import smooth

MAX_NODES = 20
OUTSIDE = 10**6
WIDTH = 64


@dataclass(frozen=True)
class Episodes:
    """One copy of a skeleton per episode. Its `centre` is the seed."""

    graph: Graph
    instance: Tensor  # which instance each episode explains
    position: Tensor  # per node, when it was added; OUTSIDE if it was not

    @staticmethod
    def start(space: Graph, seeds: Tensor) -> "Episodes":
        instance = space.batch[seeds]
        graph = space.take(instance)[0]
        centre = seeds - space.node_ptr[instance] + graph.node_ptr[:-1]
        position = torch.full_like(graph.batch, OUTSIDE).index_fill_(0, centre, 0)
        return Episodes(replace(graph, centre=centre), instance, position)

    @property
    def sizes(self) -> Tensor:
        return segments.total((self.position < OUTSIDE).long(), self.graph.batch, len(self.graph))

    def take(self, index: Tensor) -> "Episodes":
        graph, nodes, _ = self.graph.take(index)
        return Episodes(graph, self.instance[index], self.position[nodes])

    def cut(self, sizes: Tensor) -> "Episodes":
        """The states that the episodes were in when they had `sizes` nodes."""
        inside = self.position < sizes[self.graph.batch]
        return replace(self, position=torch.where(inside, self.position, OUTSIDE))

    def decisions(self) -> tuple[Tensor, Tensor]:
        """Every decision that was made: its episode, and the size of the set at that time."""
        ptr = segments.pointers(self.sizes.clamp(max=MAX_NODES - 1))
        episode = segments.owners(ptr)
        return episode, torch.arange(len(episode), device=ptr.device) - ptr[episode] + 1

    def breadth_first(self, hops: int, sizes: Tensor) -> "Episodes":
        """A random breadth-first order from the seed, cut at `hops` and at `sizes` nodes."""
        graph = self.graph
        distance = hops_from_centre(graph, hops + 1)
        shuffle = torch.randperm(graph.num_nodes, device="cpu").to(graph.device)
        order = segments.ranks(-distance, graph.batch, graph.node_ptr, shuffle)
        return replace(self, position=torch.where(distance <= hops, order, OUTSIDE)).cut(sizes)


class Policy(nn.Module):
    def __init__(self, features: int, embedding: int) -> None:
        super().__init__()
        self.features, self.state = nn.Linear(features, WIDTH), nn.Linear(2, WIDTH, bias=False)
        self.blocks = nn.ModuleList(nn.Linear(WIDTH, WIDTH) for _ in range(2))
        self.attend = nn.Linear(WIDTH, 1)
        self.choose, self.stop = nn.Linear(WIDTH, 1, bias=False), nn.Linear(WIDTH, 2, bias=False)
        nn.init.zeros_(self.choose.weight)
        nn.init.zeros_(self.stop.weight)
        self.locator = nn.Sequential(
            nn.Linear(2 * embedding, 64), nn.ReLU(), nn.Linear(64, 8), nn.ReLU(), nn.Linear(8, 1)
        )

    def forward(self, episodes: Episodes, features: Tensor) -> tuple[Tensor, Tensor, Tensor]:
        """The candidate nodes, log P(add each), and per episode log P(stop)."""
        graph, count = episodes.graph, len(episodes.graph)
        inside = episodes.position < OUTSIDE
        marks = first = torch.stack([episodes.position == 0, inside], dim=1).float()
        for step in range(3):
            marks = 0.85 * smooth(graph, marks) + 0.15 * first
            if not step:
                seen = (marks[:, 1] > 0).nonzero()[:, 0]  # the set and its neighbours
        owner, outside = graph.batch[seen], (~inside[seen]).nonzero()[:, 0]
        h = self.features(features.index_select(0, graph.node_rows[seen])) + self.state(marks[seen])
        for block in self.blocks:
            h = h + block(F.silu(h))
        attention = segments.log_softmax(self.attend(h)[:, 0], owner, count).exp()
        pooled = h.new_zeros(count, WIDTH).index_add(0, owner, h * attention[:, None])
        proceed, stop = self.stop(F.silu(pooled)).log_softmax(1).T
        choice = segments.log_softmax(self.choose(h)[outside, 0], owner[outside], count)
        stuck = torch.bincount(owner[outside], minlength=count) == 0
        return seen[outside], choice + proceed[owner[outside]], stop.masked_fill(stuck, 0)

    @torch.no_grad()
    def play(self, episodes: Episodes, features: Tensor, greedy: bool) -> Episodes:
        """Continue the episodes to their ends. A greedy one adds at least one node."""
        position, live = episodes.position.clone(), episodes
        nodes = torch.arange(len(position), device=position.device)
        while len(live.graph):
            graph, sizes = live.graph, live.sizes
            options, log_add, log_stop = self(live, features)
            if greedy:
                going = (log_stop.exp() <= 0.5) | (sizes == 1)
            else:
                going = torch.rand_like(log_stop) > log_stop.exp()
                log_add = log_add - (-torch.rand_like(log_add).clamp(min=1e-20).log()).log()
            added = options[segments.first_best(log_add, graph.batch[options], len(graph))]
            added = added[(going & (sizes < MAX_NODES))[graph.batch[added]]]
            position[nodes[added]] = sizes[graph.batch[added]]
            rest, kept, _ = graph.take(graph.batch[added])
            nodes = nodes[kept]
            live = Episodes(rest, live.instance[graph.batch[added]], position[nodes])
        return replace(episodes, position=position)

    def log_likelihood(self, episodes: Episodes, features: Tensor, as_sets: bool = False) -> Tensor:
        """Of each of `episodes.decisions()`. As sets, any later member is a right next node."""
        episode, size = episodes.decisions()
        whole = episodes.take(episode)
        options, log_add, log_stop = self(whole.cut(size), features)
        owner, later = whole.graph.batch[options], whole.position[options]
        right = later < OUTSIDE if as_sets else later == size[owner]
        best = segments.maximum(log_add[right], owner[right], len(episode))
        return torch.where(size < episodes.sizes[episode], best, log_stop)
