"""Algorithm 1 of Causal Screening, over any kind of item: edges, super-edges, nodes, features."""

from collections.abc import Callable
from typing import NamedTuple

import torch
from torch import Tensor

from gnnxai.core.graphs.instances import Instances
from gnnxai.core.model.target import Target
from gnnxai.core.ops import segments
from gnnxai.core.ops.seeding import uniform
from gnnxai.explainers.shared.trials import try_edges

# Candidates this close to the best are equal up to rounding, and are told apart by their keys.
TIE = 1e-5

# (chosen, added, owner) -> logits with the chosen items and one more. -1 adds nothing.
Trial = Callable[[Tensor, Tensor, Tensor], Tensor]


class Selection(NamedTuple):
    scores: Tensor  # 1 for the first item chosen, falling evenly; 0 if never chosen
    effects: Tensor  # the change in log p(class) when the item was added; NaN if never
    earlier: Tensor  # the largest effect that it would have had at any step
    undefined: Tensor  # per instance, whether any output was not finite


def edge_trial(target: Target, instances: Instances, item: Tensor, drop_isolated: bool) -> Trial:
    """Trials for items that are sets of edges. `item` is per edge, -1 for context."""

    def trial(chosen: Tensor, added: Tensor, owner: Tensor) -> Tensor:
        stays = torch.cat([chosen, chosen.new_ones(1)])[item]

        def keep(edges: Tensor, trials: Tensor) -> Tensor:
            adds = item.index_select(0, edges) == added.index_select(0, trials)
            return stays.index_select(0, edges) | adds

        return try_edges(target, instances.graph, owner, keep, drop_isolated)

    return trial


@torch.no_grad()
def screen(
    target: Target,
    trial: Trial,
    ptr: Tensor,
    keys: Tensor,
    classes: Tensor,
    steps: int | None = None,
    sample: int | None = None,
) -> Selection:
    """Add, step by step, the item that most raises log p(class), even if all of them lower it."""
    owner, sizes, count = segments.owners(ptr), ptr.diff(), len(ptr) - 1
    members = torch.arange(count, device=ptr.device)
    chosen = torch.zeros_like(owner, dtype=torch.bool)
    scores, earlier = (torch.zeros_like(owner, dtype=torch.float32) for _ in range(2))
    effects, luck = torch.full_like(scores, torch.nan), uniform(keys, step=-3)

    def tried(items: Tensor, who: Tensor) -> tuple[Tensor, Tensor]:
        """The log-odds and log p(class). What is not finite comes last, with no effect."""
        logits = trial(chosen, items, who).double()
        value, support = target.log_odds(logits, classes[who]), target.support(logits, classes[who])
        bad = ~(target.defined(logits) & support.isfinite())
        undefined[who[bad]] = True
        value = value.clamp(max=1e300).masked_fill(bad, -torch.inf)
        return value, support.masked_fill(bad, torch.nan)

    undefined = torch.zeros_like(members, dtype=torch.bool)
    current = tried(torch.full_like(members, -1), members)[1]
    for step in range(min(int(sizes.max()), steps or len(owner))):
        open_ = ~chosen
        if sample is not None:
            draws = uniform(keys, step).masked_fill(chosen, -1)
            open_ &= segments.ranks(draws, owner, ptr, keys) < sample
        items = open_.nonzero()[:, 0]
        who = owner[items]
        value, support = tried(items, who)
        top = segments.maximum(value, who, count)[who]
        tied = value >= top - TIE * top.abs().clamp(min=1)
        best = segments.first_best(luck[items].masked_fill(~tied, -1), who, count)
        gains = (support - current[who]).float()
        earlier[items] = earlier[items].fmax(gains)
        picked = items[best]
        chosen[picked], effects[picked] = True, gains[best]
        scores[picked] = 1 - step / sizes[who[best]]
        current[who[best]] = support[best]
    return Selection(scores, effects, earlier, undefined)
