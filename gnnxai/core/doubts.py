"""Warnings on results whose ranking may be noise."""

from collections.abc import Sequence

import torch
from torch import Tensor

from gnnxai.core.graphs.instances import Instances
from gnnxai.core.graphs.items import Items
from gnnxai.core.model.target import Target
from gnnxai.core.model.tolerance import UNCHANGED, agree
from gnnxai.core.ops import segments
from gnnxai.core.ops.seeding import uniform
from gnnxai.core.scores import Doubt
from gnnxai.core.system.errors import listed

_MOST = "most instances"


def of_scores(scores: Tensor, instances: Items, is_mask: bool) -> dict[Doubt, Tensor]:
    high = segments.maximum(scores, instances.unit_owner, len(instances))
    low = -segments.maximum(-scores, instances.unit_owner, len(instances))
    collapsed = ((high < 0.02) | (low > 0.98)) & is_mask
    flat = high - low <= 4 * torch.finfo(scores.dtype).eps * high.abs()
    return {Doubt.COLLAPSED: collapsed, Doubt.FLAT: flat & ~collapsed}


def of_model(
    target: Target, instances: Instances, logits: Tensor, level: str
) -> dict[Doubt, Tensor]:
    """Where the model's output cannot tell edges apart, whatever the method."""
    found = {Doubt.SATURATED: target.saturated(logits)}
    if level == "edges" and not target.traits.no_deletion:
        same = ~found[Doubt.SATURATED]
        for share in (0, 0.5):
            if same.any():
                kept = instances.to_edges(uniform(instances.unit_keys, step=-4) < share)
                same &= agree(target.predict(instances.graph.keep(kept)), logits, UNCHANGED)
        found[Doubt.INDIFFERENT] = same
    return {doubt: hit[None] for doubt, hit in found.items()}


def warnings(
    doubts: dict[Doubt, Tensor], instances: Instances, seeds: Sequence[int], level: str = "edges"
) -> list[str]:
    """A sentence per doubt that names its instances. One edge has no ranking to doubt."""
    ranked, found = (instances.unit_ptr.diff() > 1) | (level != "edges"), []
    for doubt in Doubt:
        counted = ranked | (doubt is Doubt.UNCHANGED)
        if doubt in doubts and (hit := (doubts[doubt] & counted).expand(len(seeds), -1)).any():
            where = listed(instances.ids[hit.any(0)].tolist())
            if 2 * hit.sum(1).max() > counted.sum():
                where = f"{_MOST} ({where})"
            if not hit.any(1).all():
                where += f" for seeds {[s for s, row in zip(seeds, hit, strict=True) if row.any()]}"
            found.append(f"{doubt.value[0]} in {where}, {doubt.value[1]}.")
    return found


def widespread(warnings: Sequence[str]) -> list[Doubt]:
    """The doubts that a result's warnings raise for most of its instances."""
    return [d for d in Doubt if any(w.startswith(f"{d.value[0]} in {_MOST}") for w in warnings)]
