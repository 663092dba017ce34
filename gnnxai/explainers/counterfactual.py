"""The fewest edges whose deletion changes the prediction."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import ClassVar

import torch
from torch import Tensor

from gnnxai.core.explainer import Explainer, Seeds
from gnnxai.core.graphs.instances import Instances
from gnnxai.core.model.deleting import Subsets
from gnnxai.core.model.target import Target
from gnnxai.core.ops import segments
from gnnxai.core.ops.seeding import uniform
from gnnxai.core.scores import Doubt, Scores
from gnnxai.core.system.errors import UnsupportedError, require_count, require_number
from gnnxai.explainers.shared import games
from gnnxai.explainers.shared.gradients import settled
from gnnxai.explainers.shared.greedy import TIE


@dataclass(frozen=True, kw_only=True)
class Counterfactual(Explainer):
    """`subgraph` is what to delete; nodes stay. `minimal` says whether nothing smaller exists.

    It tries every edge, then every pair, and then deletes greedily and puts back what it can. Each
    answer is confirmed on the graph without its edges. Asked about a class that is not predicted,
    it looks for that class. The answer's edges score above 1, and others by their own effect.

    Args:
        pairs_up_to: Try all pairs in instances with at most so many edges. There, answers of up to
            three edges are proven minimal, and elsewhere those of up to two.
        max_size: Give up after deleting so many edges.
        change: For a regression, how far an output must move.
    """

    deletes_edges: ClassVar[bool] = True

    pairs_up_to: int = 100
    max_size: int = 32
    change: float | None = None

    def __post_init__(self) -> None:
        require_count("pairs_up_to", self.pairs_up_to, 0)
        require_count("max_size", self.max_size, 2)
        if self.change is not None:
            require_number("change", self.change, 1e-30)

    def check(self, target: Target, instances: Instances) -> None:
        if target.regression and self.change is None:
            raise UnsupportedError(
                "A regression has no class to change. Say how far its output must move, as in "
                "Counterfactual(change=1.0) or explainer.change=1.0."
            )

    def explain(
        self, target: Target, instances: Instances, classes: Tensor, seeds: Seeds
    ) -> Scores:
        def score(part: Instances, wanted: Tensor) -> Scores:
            return self._answer(_Search(target, part, wanted, self.change or 0), part)

        return games.by_size(score, instances, classes, instances.unit_ptr.diff())

    def _answer(self, search: "_Search", part: Instances) -> Scores:
        owner, counts = part.unit_owner, part.unit_ptr.diff()
        alone = search.toggled()[0]
        search.step(torch.ones_like(search.done))
        paired = (counts <= self.pairs_up_to) & (counts > 1)
        search.pairs(paired & ~search.done)
        while (going := ~search.done & (search.sizes < counts.clamp(max=self.max_size))).any():
            search.step(going)
        while search.restore():
            pass
        found = search.done & search.confirmed()
        rank = segments.mid_ranks(settled(alone.clamp(min=-1e30), part), owner, len(part))
        scores = (rank + 1) / counts[owner] + (search.gone & found[owner])
        return Scores(
            scores[None],
            sizes=search.sizes.masked_fill(~found, 0)[None],
            minimal=(found & (search.sizes <= 2 + paired))[None],
            doubts={Doubt.UNCHANGED: ~found[None]},
        )


class _Search:
    """Per instance, the edges that are `gone` so far, and whether that has `done` it."""

    def __init__(self, target: Target, part: Instances, classes: Tensor, change: float) -> None:
        self.target, self.part, self.classes, self.change = target, part, classes, change
        self.subsets, self.place = Subsets(target, part), games.places(part)
        self.gone = torch.zeros_like(self.place, dtype=torch.bool)
        self.done = torch.zeros_like(part.ids, dtype=torch.bool)
        self.luck = uniform(part.unit_keys, step=-3)
        self.leaves = None if target.regression else target.predict(part.graph).argmax(1) == classes

    @property
    def sizes(self) -> Tensor:
        return segments.total(self.gone.long(), self.part.unit_owner, len(self.part))

    def _judged(self, logits: Tensor) -> tuple[Tensor, Tensor]:
        """Per run and instance, how near the goal it is, and whether it is there."""
        if self.leaves is None:
            near = (logits - self.classes).abs().amax(2)
            there = near >= self.change
        else:
            odds = games.over_runs(self.target.log_odds, logits, self.classes).clamp(-1e30, 1e30)
            near, there = torch.where(self.leaves, -odds, odds), logits.argmax(2) == self.classes
            there ^= self.leaves
        defined = self.target.defined(logits)
        return near.masked_fill(~defined, -torch.inf), there & defined

    def _tried(self, who: Tensor, count: int, kept: Callable[[Tensor, Tensor], Tensor]) -> Tensor:
        """Logits of the marked instances, and NaN for others. `kept` takes runs and their units."""
        index = who.nonzero()[:, 0]
        units = self.part.units_of(index)
        subsets = self.subsets if who.all() else Subsets(self.target, self.part.select(index))
        found = subsets.logits(count, lambda runs: kept(runs, units))
        logits = found.new_full((count, len(who), found.size(2)), torch.nan)
        return logits.index_copy(1, index, found)

    def toggled(self, who: Tensor | None = None) -> tuple[Tensor, Tensor]:
        """Per unit, the judgement once it alone has gone, or come back."""
        who = torch.ones_like(self.done) if who is None else who
        count = max(1, int(self.part.unit_ptr.diff()[who].max()))
        logits = self._tried(who, count, lambda n, own: (self.place[own] == n) == self.gone[own])
        at = self.place.clamp(max=count - 1), self.part.unit_owner
        near, there = self._judged(logits)
        return near[at], there[at]

    def _best(self, near: Tensor, allowed: Tensor) -> Tensor:
        """The nearest allowed unit of each instance that has one. Keys break ties."""
        owner, count = self.part.unit_owner, len(self.part)
        top = segments.maximum(near.masked_fill(~allowed, -torch.inf), owner, count)[owner]
        tied = allowed & (near >= top - TIE * top.abs().clamp(min=1))
        return segments.first_best(self.luck.masked_fill(~tied, -torch.inf), owner, count)

    def step(self, who: Tensor) -> None:
        owner, (near, there) = self.part.unit_owner, self.toggled(who)
        there &= ~self.gone
        reached = segments.total(there.long(), owner, len(who)) > 0
        self.gone[self._best(near, who[owner] & ~self.gone & (there | ~reached[owner]))] = True
        self.done |= reached

    def pairs(self, who: Tensor) -> None:
        """The best pair takes the place of the best single edge."""
        if not who.any():
            return
        counts, owner = self.part.unit_ptr.diff(), self.part.unit_owner
        most = int(counts[who].max())
        high, low = torch.tril_indices(most, most, -1, device=who.device)

        def kept(runs: Tensor, own: Tensor) -> Tensor:
            return (self.place[own] != low[runs]) & (self.place[own] != high[runs])

        near, there = self._judged(self._tried(who, len(low), kept))
        real = high[:, None] < counts
        reached = (there & real).any(0)
        near = near.masked_fill(~real | (reached & ~there), -torch.inf)
        top = near.amax(0)
        best = (near >= top - TIE * top.abs().clamp(min=1)).int().argmax(0)[owner]
        pair = (self.place == low[best]) | (self.place == high[best])
        self.gone = torch.where(who[owner], pair, self.gone)
        self.done |= reached

    def restore(self) -> bool:
        """Put back an edge of each answer that can spare one, and say whether any could."""
        if not (who := self.done & (self.sizes > 2)).any():
            return False
        near, there = self.toggled(who)
        self.gone[spare := self._best(near, there & self.gone)] = False
        return bool(len(spare))

    def confirmed(self) -> Tensor:
        return self._judged(self.subsets.really(~self.gone[None])[None].double())[1][0]
