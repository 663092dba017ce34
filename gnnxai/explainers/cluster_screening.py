"""Algorithm 2 of Causal Screening: screen the super-edges between clusters of nodes."""

from dataclasses import dataclass
from typing import ClassVar

import torch
from torch import Tensor

from gnnxai.core.explainer import Explainer, Seeds, in_chunks
from gnnxai.core.graphs.graph import Graph
from gnnxai.core.graphs.instances import Instances
from gnnxai.core.model.target import Target
from gnnxai.core.ops import segments
from gnnxai.core.ops.seeding import item_keys, normal, seed_keys
from gnnxai.core.ops.sparse import product
from gnnxai.core.scores import Scores
from gnnxai.core.system.errors import require_choice, require_count, require_number
from gnnxai.explainers.shared.greedy import edge_trial, screen
from gnnxai.explainers.shared.skeleton import skeleton


def diffpool_loss(logits: Tensor, graph: Graph, normalize: bool) -> Tensor:
    """Per graph, ‖A − SSᵀ‖ plus the mean entropy of S's rows, from the edges and SᵀS alone."""
    count, sizes = len(graph), graph.node_ptr.diff()
    source, dest = graph.edge_index
    log_s = logits.log_softmax(1)
    s = log_s.exp()
    linked = (s * product(s, s.new_ones(len(source)), source, dest, len(s))).sum(1)
    square = segments.gram_norm(s, graph.batch, count) - 2 * segments.total(
        linked, graph.batch, count
    )
    link = (square + graph.edge_ptr.diff()).clamp(min=1e-12).sqrt()
    entropy = -segments.total((s * log_s).sum(1), graph.batch, count) / sizes
    return link / (sizes.square() if normalize else 1) + entropy


@dataclass(frozen=True, kw_only=True)
class ClusterScreening(Explainer):
    """An edge scores as its super-edge does. Its `effects` entry is that super-edge's effect.

    Args:
        clusters: The groups of nodes, between which the super-edges run.
        steps: Updates of Adam on each graph's own DiffPool assignment X.
        lr: Adam's rate.
        normalize_link: Divide DiffPool's link loss by N², as PyG and the authors' code do.
            On a large graph the entropy term then outweighs it.
        drop_isolated: Whether a subgraph loses the nodes that lost their last edge.
        rank: "order" ranks super-edges as they were chosen. "equation6" is the paper's z_u · z_v
            with Z = XH, which loses the sign of an effect.
    """

    deletes_edges: ClassVar[bool] = True

    clusters: int = 10
    steps: int = 150
    lr: float = 0.1
    normalize_link: bool = False
    drop_isolated: bool = True
    rank: str = "order"

    def __post_init__(self) -> None:
        require_count("clusters", self.clusters)
        require_count("steps", self.steps)
        require_number("lr", self.lr)
        require_choice("rank", self.rank, ("order", "equation6"))
        for name in ("normalize_link", "drop_isolated"):
            require_choice(name, getattr(self, name), (True, False))

    @torch.enable_grad()
    def assign(self, part: Instances, seed: int) -> Tensor:
        """X: `[nodes, clusters]`, zero for context. A small graph leaves clusters empty."""
        graph = skeleton(part)
        nodes = item_keys(part.keys[graph.batch], part.node_ids[graph.node_rows])
        keys = seed_keys(nodes, (seed,))[0]
        logits = torch.stack([normal(keys, c) for c in range(self.clusters)], 1).requires_grad_()
        optimiser = torch.optim.Adam([logits], self.lr, fused=True)
        for _ in range(self.steps):
            optimiser.zero_grad()
            diffpool_loss(logits, graph, self.normalize_link).sum().backward()
            optimiser.step()
        soft = logits.new_zeros(part.graph.num_nodes, self.clusters)
        return soft.index_copy(0, graph.node_rows, logits.detach().softmax(1))

    def _screen(self, target: Target, part: Instances, classes: Tensor, seed: int) -> Scores:
        soft, size = self.assign(part, seed), self.clusters
        ends, tied = soft.argmax(1)[part.unit_ends], part.unit_size > 1
        first, second = torch.where(tied, ends.sort(0).values, ends)
        cells, group = ((part.unit_owner * size + first) * size + second).unique(
            return_inverse=True
        )
        owner = cells // size**2
        ptr = segments.pointers(torch.bincount(owner, minlength=len(part)))
        trial = edge_trial(target, part, part.to_edges(group, -1), self.drop_isolated)
        found = screen(target, trial, ptr, part.keys[owner] + cells % size**2, classes)

        effects = found.effects[group]
        if self.rank == "order":
            return Scores(found.scores[group][None], effects[None])
        h = soft.new_zeros(len(part), size, size)
        h[part.unit_owner[tied], second[tied], first[tied]] = effects[tied]
        h[part.unit_owner, first, second] = effects
        z = torch.cat(
            [x @ m for x, m in zip(soft.split(part.graph.node_ptr.diff().tolist()), h, strict=True)]
        )
        return Scores(z[part.unit_ends].prod(0).sum(1)[None], effects[None])

    def explain(
        self, target: Target, instances: Instances, classes: Tensor, seeds: Seeds
    ) -> Scores:
        def score(part: Instances, wanted: Tensor) -> Scores:
            return Scores.join([self._screen(target, part, wanted, seed) for seed in seeds], 0)

        return in_chunks(score, instances, classes, copies=2)
