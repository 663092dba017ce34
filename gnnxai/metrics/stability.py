"""Whether an explanation survives a small change of its graph (Kosan et al. 2024)."""

from dataclasses import dataclass
from typing import ClassVar

import torch
from torch import Tensor

from gnnxai.core.explanation import Explanation
from gnnxai.core.graphs.adding import with_random_edges
from gnnxai.core.metric import Metric, Quantity, Values
from gnnxai.core.model.target import Target
from gnnxai.core.ops.segments import total
from gnnxai.core.running import run
from gnnxai.core.system.errors import UnsupportedError, require_count


@dataclass(frozen=True, kw_only=True)
class Stability(Metric):
    """The share of the top edges that stay on top once random edges are added.

    Gives `stability` as `[seeds, instances]`. It is undefined where the added edges change the
    class, since the explanation then should change. A learned explainer is fitted anew. For a node
    or link, the edges are added within its instance.

    Args:
        added: How many edges to add.
        top: How many to compare.
    """

    higher_is_better: ClassVar[bool] = True
    needs_explainer: ClassVar[bool] = True

    added: int = 1
    top: int = 10

    def __post_init__(self) -> None:
        for name in ("added", "top"):
            require_count(f"metric.stability.{name}", getattr(self, name))

    def quantities(self) -> dict[str, Quantity]:
        return {"stability": Quantity()}

    def measure(
        self, target: Target, result: Explanation, truth: Tensor | None
    ) -> dict[str, Values]:
        assert result.explainer is not None
        instances = result.instances.select(torch.arange(len(result), device=target.device))
        store = instances.graph.store
        if store.types or "edge" in store.points_at.values() or target.traits.no_deletion:
            raise UnsupportedError(
                "Stability adds edges, so it needs a graph without types or places of edges, and "
                "a model that takes its edges from its arguments."
            )
        changed, old = with_random_edges(instances, self.added)
        before, after = (target.decide(target.outputs(each)) for each in (instances, changed))
        classes = None
        if not target.regression:  # some methods can explain only the class that is predicted
            classes = torch.where(result.classes == before, after, result.classes)
        again = run(
            target,
            changed,
            result.explainer,
            result.seeds,
            classes,
            refit=result.fit_on is None,
            quiet=True,
        ).at("edges")
        both = (result.ranks < self.top) & (again.ranks[:, old] < self.top)
        share = total(both.double(), instances.unit_owner, len(result))
        share = share / instances.unit_ptr.diff().clamp(max=self.top)
        if not target.regression:
            share = share.masked_fill(before != after, torch.nan)
        return {"stability": Values(share, True)}
