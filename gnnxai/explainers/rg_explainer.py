"""RG-Explainer (Shan et al. 2021): a seed locator and a policy that is trained by REINFORCE."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from typing import ClassVar

import torch
import torch.nn.functional as F
from torch import Tensor, nn

from gnnxai.core.graphs.graph import Graph
from gnnxai.core.graphs.instances import Instances
from gnnxai.core.model.target import Output, Target
from gnnxai.core.ops import segments
from gnnxai.core.ops.seeding import built, stream
from gnnxai.core.system.errors import UnsupportedError, require, require_count, require_number
from gnnxai.core.system.progress import progress
from gnnxai.explainers.shared.features import (
    embeddings,
    graph_means,
    hops_from_centre,
    node_features,
)
from gnnxai.explainers.shared.learned import Learned, descend, shuffled
from gnnxai.explainers.shared.skeleton import skeleton, smooth
from gnnxai.explainers.shared.trials import copies, losses

MAX_COST = 1_000_000  # of the episodes that are held at once
MAX_NODES = 20
OUTSIDE = 10**6
WIDTH = 64


def _draws(like: Tensor) -> Tensor:
    return torch.rand(like.shape, **stream()).to(like)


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
        shuffle = torch.randperm(graph.num_nodes, **stream()).to(graph.device)
        order = segments.ranks(-distance, graph.batch, graph.node_ptr, shuffle)
        return replace(self, position=torch.where(distance <= hops, order, OUTSIDE)).cut(sizes)


class Policy(nn.Module):
    """Grows a connected node set from a seed until the stop action."""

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
                going = _draws(log_stop) > log_stop.exp()
                log_add = log_add - (-_draws(log_add).clamp(min=1e-20).log()).log()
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


def _summary(graph: Graph, output: Output) -> list[Tensor]:
    """The centre's or the graph's embedding at the last layer; the logits if there is none."""
    if not output.embeddings:
        return [output.logits]
    h = output.embeddings[-1].flatten(1)
    if graph.centre is not None:
        return [h[graph.centre]]
    return [graph_means(h, graph)]


class _World:
    """The instances as the policy sees them, and the reward."""

    def __init__(
        self, method: "RGExplainer", target: Target, instances: Instances, classes: Tensor
    ) -> None:
        self.method, self.target, self.instances, self.classes = method, target, instances, classes
        self.space, graph = skeleton(instances), instances.graph
        self.features = node_features(graph)
        self.original = target.map(graph, _summary)[0]
        h = embeddings(target, instances)
        mean = graph_means(h, graph)
        self.located = torch.cat([mean[graph.batch], h], dim=1)

    @torch.no_grad()
    def seeds(self, policy: Policy) -> Tensor:
        if self.space.centre is not None:
            return self.space.centre
        merit = policy.locator(self.located)[:, 0]
        alone = ~self.space.touched(torch.ones_like(self.space.edge_rows, dtype=torch.bool))
        return segments.first_best(merit - 1e6 * alone, self.space.batch, len(self.space))

    @torch.no_grad()
    def reward(self, episodes: Episodes) -> Tensor:
        method, graph, rewards = self.method, self.instances.graph, []
        member = episodes.position < OUTSIDE
        induced = episodes.graph.keep(member[episodes.graph.edge_index].all(0))
        distance = hops_from_centre(induced, MAX_NODES).masked_fill(~member, 0).float()
        radius = segments.maximum(distance, induced.batch, len(induced))
        for run, part, nodes, edges in copies(graph, episodes.instance):
            inside = torch.zeros_like(nodes, dtype=torch.bool)
            held = segments.spans(induced.node_ptr, run)[0]
            inside[self.instances.candidate_nodes[nodes]] = member[held]
            kept = part.keep(inside[part.edge_index].all(0) | (self.instances.unit[edges] < 0))
            if self.target.drops(graph.centre is None):
                kept = kept.dropping(~(inside | part.spared))
            output, which = self.target.bind(kept, wants="nodes")(), episodes.instance[run]
            drift = (_summary(kept, output)[0] - self.original[which]).norm(dim=1)
            loss = losses(
                self.target, output.logits, self.classes[which], self.instances.ids[which]
            )
            rewards.append(-loss - method.similarity * drift)
        sizes = induced.edge_ptr.diff()
        return torch.cat(rewards) - method.size * sizes - method.radius * radius

    def sample(self, count: int, copies_each: Tensor | int) -> Tensor:
        """Up to `count` random instances, fewer if their copies would not fit in memory."""
        order = shuffled(len(self.space), self.space.device)[:count]
        cost = (self.space.costs * copies_each)[order].cumsum(0)
        return order[: max(1, int((cost <= MAX_COST).sum()))]


@dataclass(frozen=True, kw_only=True)
class RGExplainer(Learned):
    """An edge scores by when its later end was added; edges outside the set score 0.

    Args:
        size: λ₁ of the reward, on the subgraph's edges.
        radius: λ₂, on its largest distance from the seed.
        similarity: λ₃, on the change of its embedding.
        updates: Steps of REINFORCE.
        episodes: Seeds per update.
        rollouts: Continuations that value each action.
        lr: Adam's rate.
        pretrain: Epochs of imitating breadth-first orders, and then their sets.
        pretrain_instances: At most this many instances are imitated.
    """

    deletes_edges: ClassVar[bool] = True

    size: float = 0.01
    radius: float = 0.01
    similarity: float = 0.01
    updates: int = 10
    episodes: int = 128
    rollouts: int = 5
    lr: float = 0.01
    pretrain: tuple[int, int] = (10, 25)
    pretrain_instances: int = 256

    def __post_init__(self) -> None:
        for name in ("size", "radius", "similarity", "lr"):
            require_number(name, getattr(self, name))
        for name in ("updates", "episodes", "rollouts", "pretrain_instances"):
            require_count(name, getattr(self, name))
        pair = isinstance(self.pretrain, list | tuple) and len(self.pretrain) == 2
        require(pair, "pretrain must be two numbers of epochs.")
        for epochs in self.pretrain:
            require_count("pretrain", epochs, 0)

    def check(self, target: Target, instances: Instances) -> None:
        if target.task == "link":
            raise UnsupportedError(
                "RGExplainer grows a subgraph from one node, and a link has two. Gem would work."
            )

    def _locate(
        self, world: _World, policy: Policy, share: float, steps: int, trained: bool
    ) -> None:
        """Fit the locator to the softmax of the rewards that each node earns as the seed."""
        space = world.space
        index = world.sample(max(1, round(share * len(space))), space.node_ptr.diff())
        nodes, owner, _ = segments.spans(space.node_ptr, index)
        episodes = Episodes.start(space, nodes)
        if trained:
            episodes = policy.play(episodes, world.features, greedy=True)
        else:
            episodes = episodes.breadth_first(3, torch.full_like(nodes, MAX_NODES))
        wanted = segments.log_softmax(world.reward(episodes), owner, len(index)).exp()
        optimiser = torch.optim.Adam(policy.locator.parameters(), self.lr, fused=True)
        inputs = world.located[nodes]
        for _ in range(steps):
            predicted = segments.log_softmax(policy.locator(inputs)[:, 0], owner, len(index))
            descend(optimiser, -(wanted * predicted).sum() / len(index))

    def _pretrain(self, world: _World, policy: Policy) -> None:
        """Imitate the best of ten breadth-first orders of each seed's neighbourhood."""
        seeds = world.seeds(policy)[world.sample(self.pretrain_instances, 10)]
        tries = Episodes.start(world.space, seeds.repeat_interleave(10))
        lengths = torch.randint(4, MAX_NODES + 1, (len(tries.graph),), **stream())
        tries = tries.breadth_first(3, lengths.to(seeds.device))
        best = world.reward(tries).view(-1, 10).argmax(1)
        examples = tries.take(best + 10 * torch.arange(len(best), device=best.device))
        optimiser = torch.optim.Adam(policy.parameters(), self.lr, fused=True)
        for as_sets in [False] * self.pretrain[0] + [True] * self.pretrain[1]:
            for index in shuffled(len(best), best.device).split(32):
                likelihood = policy.log_likelihood(examples.take(index), world.features, as_sets)
                descend(optimiser, -likelihood.mean())

    def _reinforce(self, world: _World, policy: Policy) -> Tensor:
        seeds = world.seeds(policy)[world.sample(self.episodes, 10 * self.rollouts)]
        played = policy.play(Episodes.start(world.space, seeds), world.features, greedy=False)
        episode, size = played.decisions()
        states = played.take(episode.repeat(self.rollouts)).cut(size.repeat(self.rollouts))
        before = world.reward(policy.play(states, world.features, greedy=False))
        before = before.view(self.rollouts, -1).mean(0)
        # An action's value is that of the state it leads to; the state it left is the baseline.
        last = episode.diff(append=episode.new_full((1,), -1)) != 0
        after = torch.where(last, world.reward(played)[episode], before.roll(-1))
        return -((after - before) * policy.log_likelihood(played, world.features)).sum() / len(
            seeds
        )

    def trainer(
        self, target: Target, instances: Instances, classes: Tensor
    ) -> Callable[[], nn.Module]:
        world, graphs = _World(self, target, instances, classes), target.task == "graph"
        widths = world.features.size(1), world.located.size(1) // 2

        def train() -> nn.Module:
            policy = built(lambda: Policy(*widths), instances.device)
            if graphs:
                self._locate(world, policy, 1.0, 200, trained=False)
            self._pretrain(world, policy)
            optimiser = torch.optim.Adam(policy.parameters(), self.lr, fused=True)
            for update in progress(range(1, self.updates + 1), "REINFORCE"):
                descend(optimiser, self._reinforce(world, policy))
                if graphs and update % 5 == 0:
                    self._locate(world, policy, 0.2, 10, trained=True)
            return policy

        return train

    def blank(self, weights: dict[str, Tensor]) -> nn.Module:
        return Policy(weights["features.weight"].size(1), weights["locator.0.weight"].size(1) // 2)

    def score(
        self, network: nn.Module, target: Target, instances: Instances, classes: Tensor
    ) -> Tensor:
        assert isinstance(network, Policy)
        world = _World(self, target, instances, classes)
        episodes = Episodes.start(world.space, world.seeds(network))
        position = torch.full_like(instances.graph.batch, OUTSIDE)
        position[world.space.node_rows] = network.play(episodes, world.features, True).position
        later = position[instances.unit_ends].amax(0)
        return (MAX_NODES - later).clamp(min=0) / (MAX_NODES - 1)
