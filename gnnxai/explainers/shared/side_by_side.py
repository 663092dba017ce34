"""Several settings of a mask learner as one, whose runs share every pass as seeds do."""

from collections.abc import Sequence
from dataclasses import replace
from typing import Any, cast

import torch

from gnnxai.core.explainer import Explainer
from gnnxai.core.ops.per_run import PerRun
from gnnxai.explainers.shared.mask_learning import MaskLearner
from gnnxai.explainers.shared.objective import takes_runs
from gnnxai.sparsity import Budget, Penalty


def _shared(method: Explainer) -> MaskLearner | None:
    """A built-in learner without the settings in which runs of one pass may differ."""
    if not isinstance(method, MaskLearner) or not type(method).__module__.startswith("gnnxai."):
        return None
    rule, align = method.sparsity, method.align
    if type(rule) not in (Penalty, Budget) or not (align is None or takes_runs(align)):
        return None
    return _with(method, 0.0, 0.0)


def _with(method: MaskLearner, size: float | PerRun, weight: float | PerRun) -> MaskLearner:
    rule, align = method.sparsity, cast(Any, method.align)
    rule = replace(rule, size=size) if isinstance(rule, Penalty) else rule
    return replace(method, sparsity=rule, align=align and replace(align, weight=weight))


def side_by_side(
    trials: Sequence[Explainer], seeds: int, most: int, device: torch.device
) -> list[tuple[list[int], Explainer]]:
    """Join up to `most` trials that differ only in the size penalty and λ.

    Returns:
        Per group its trials' places, and an explainer that takes their seeds trial after trial.
    """
    groups: list[tuple[MaskLearner | None, list[int]]] = []
    for place, shared in enumerate(map(_shared, trials)):
        fitting = [g for other, g in groups if shared and other == shared and len(g) < most]
        if fitting:
            fitting[0].append(place)
        else:
            groups.append((shared, [place]))

    def joined(shared: MaskLearner, group: list[int]) -> Explainer:
        size, weight = (
            torch.tensor(
                [getattr(getattr(trials[i], part), name, 0.0) for i in group], device=device
            )
            for part, name in (("sparsity", "size"), ("align", "weight"))
        )
        return _with(shared, *(PerRun(v.float().repeat_interleave(seeds)) for v in (size, weight)))

    return [
        (g, joined(shared, g) if shared and len(g) > 1 else trials[g[0]]) for shared, g in groups
    ]
