"""Screening backwards, in blocks that shrink: about 10·log E passes for E edges."""

from dataclasses import dataclass
from typing import ClassVar

import torch
from torch import Tensor
from torch.nn.functional import logsigmoid

from gnnxai.core.explainer import Explainer, Seeds, in_chunks
from gnnxai.core.graphs.graph import Graph
from gnnxai.core.graphs.instances import Instances
from gnnxai.core.model.target import Target
from gnnxai.core.ops import segments
from gnnxai.core.scores import Doubt, Scores
from gnnxai.core.system.errors import require_choice, require_count, require_number
from gnnxai.explainers.shared.greedy import TIE
from gnnxai.explainers.shared.trials import try_edges

_GONE, _STAYS = -2, -1  # in place of a block's number


def _lined_up(instances: Instances) -> Tensor:
    """The units by instance, with those of one hub and of like degrees side by side."""
    graph, ends = instances.graph, instances.unit_ends
    degree = torch.bincount(graph.edge_index[1], minlength=graph.num_nodes)
    leaf, hub = ends.gather(0, (degree[ends] * graph.num_nodes + ends).argsort(0))
    bracket = degree[leaf].clamp(min=1).double().log2().long()
    order = instances.unit_keys.argsort(stable=True)
    for key in (leaf, hub, degree[hub], bracket, instances.unit_owner):
        order = order[key[order].argsort(stable=True)]
    return order


def _within(owner: Tensor, count: int) -> Tensor:
    """Each item's place among those of its owner."""
    starts = segments.pointers(torch.bincount(owner, minlength=count))
    return torch.arange(len(owner), device=owner.device) - starts[owner]


@dataclass(frozen=True, kw_only=True)
class BlockScreening(Explainer):
    """Cuts what is left into blocks, and deletes the one whose loss best keeps the class.

    An edge scores the share of edges that were gone once it went. This searches for what ACC-AUC
    and fidelity measure, so judge it by others too.

    Args:
        blocks: How many to cut at each step.
        necessity: The weight of a second aim: that the deleted edges alone lose the class.
        until: That aim holds while more than this share of the edges is left.
        drop_isolated: Whether a subgraph loses the nodes that lost their last edge.
    """

    deletes_edges: ClassVar[bool] = True

    blocks: int = 10
    necessity: float = 1.0
    until: float = 0.1
    drop_isolated: bool = True

    def __post_init__(self) -> None:
        require_count("blocks", self.blocks, 2)
        require_number("necessity", self.necessity)
        require_number("until", self.until, 0, 1)
        require_choice("drop_isolated", self.drop_isolated, (True, False))

    def explain(
        self, target: Target, instances: Instances, classes: Tensor, seeds: Seeds
    ) -> Scores:
        return in_chunks(lambda *part: self._screen(target, *part), instances, classes)

    def _screen(self, target: Target, part: Instances, classes: Tensor) -> Scores:
        count, sizes, left = len(part), part.unit_ptr.diff(), _lined_up(part)
        scores = torch.ones_like(left, dtype=torch.float64)
        undefined = torch.zeros_like(sizes, dtype=torch.bool)
        graph, edges = part.graph, torch.arange(part.graph.num_edges, device=part.device)

        def odds(of: Graph, block: Tensor, tried: Tensor, owner: Tensor, alone: bool) -> Tensor:
            """Without each of the `tried` blocks, or with it alone and what is gone."""

            def keep(edges: Tensor, trials: Tensor) -> Tensor:
                own = block[edges]
                return (own == tried[trials]) | (own < 0) if alone else own != tried[trials]

            logits = try_edges(target, of, owner, keep, self.drop_isolated).double()
            found = target.log_odds(logits, classes[owner]).clamp(-1e30, 1e30)
            return found.masked_fill(~target.defined(logits), torch.nan)

        while True:
            who = part.unit_owner[left]
            counts = torch.bincount(who, minlength=count)
            cuts = counts.clamp(max=self.blocks) * (counts > 1)
            if not cuts.any():
                return Scores(scores[None], doubts={Doubt.UNDEFINED: undefined[None]})
            first = segments.pointers(cuts)
            number = first[who] + _within(who, count) * cuts[who] // counts[who]
            number = number.masked_fill(cuts[who] == 0, _STAYS)
            block = torch.full_like(part.unit_owner, _GONE).index_copy(0, left, number)
            block, owner = part.to_edges(block, _STAYS), segments.owners(first)
            tried = torch.arange(len(owner), device=part.device)
            value = odds(graph, block[edges], tried, owner, False)
            if self.necessity and len(both := tried[(counts > self.until * sizes)[owner]]):
                rest = odds(part.graph, block, both, owner[both], True)
                value[both] = logsigmoid(value[both]) + self.necessity * logsigmoid(-rest)
            undefined[owner[value.isnan()]] = True
            value = value.nan_to_num(-1e300)
            top = segments.maximum(value, owner, count)[owner]
            best = segments.first_best((value >= top - TIE * top.abs()).float(), owner, count)
            going, stay = torch.isin(number, best), ~torch.isin(block[edges], best)
            of = who[going]
            scores[left[going]] = ((sizes - counts)[of] + _within(of, count) + 1).double() / sizes[
                of
            ]
            left, edges = left[~going], edges[stay]
            graph = graph.keep(stay, target.drops(self.drop_isolated))
