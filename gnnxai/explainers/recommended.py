"""The default: a vote among methods that fail in different ways."""

from dataclasses import dataclass
from typing import ClassVar, NamedTuple

import torch
from torch import Tensor

from gnnxai.core import doubts
from gnnxai.core.explainer import Explainer, Seeds
from gnnxai.core.graphs.instances import Instances
from gnnxai.core.graphs.items import Items, items_of
from gnnxai.core.model.target import Target
from gnnxai.core.ops.segments import total
from gnnxai.core.running import check_method
from gnnxai.core.scores import Doubt, Scores
from gnnxai.core.system.errors import UnsupportedError, listed
from gnnxai.explainers.block_screening import BlockScreening
from gnnxai.explainers.gnnexplainer import GNNExplainer
from gnnxai.explainers.gradcam import GradCAM
from gnnxai.explainers.ig import IntegratedGradients
from gnnxai.explainers.occlusion import Occlusion
from gnnxai.explainers.shapley import Shapley
from gnnxai.explainers.shared.levelled import Levelled

_NOISE = Doubt.FLAT, Doubt.FAINT, Doubt.UNMOVED, Doubt.UNREACHED


class _Voter(NamedTuple):
    method: Explainer
    most: float = torch.inf  # items of an instance, above which the method is too slow
    above: int = -1  # items, up to which a better method votes


def _standardised(values: Tensor, items: Items, centred: bool) -> Tensor:
    """Per instance, with a root mean square of 1."""

    def mean(of: Tensor) -> Tensor:
        sums = total(of, items.unit_owner, len(items))
        return (sums / items.unit_ptr.diff().clamp(min=1))[:, items.unit_owner]

    values = values.double() - centred * mean(values.double())
    return (values / mean(values**2).sqrt()).nan_to_num(0, 0, 0)


@dataclass(frozen=True, kw_only=True)
class Recommended(Levelled):
    """The mean of six methods' scores, each standardised within an instance. Nothing is tuned.

    They are Occlusion (up to 2,000 items), Shapley values of nodes (above 100, their occlusion),
    Integrated Gradients, GNNExplainer, Grad-CAM and BlockScreening. One that cannot serve the
    model, or whose scores for an instance are noise, has no vote. A score of 0 is the instance's
    average. For a regression the first three vote, and the sign says if an item raises the value.

    Args:
        level: "edges" or "nodes".
    """

    known_levels: ClassVar[tuple[str, ...]] = ("edges", "nodes")
    signed_in_regression: ClassVar[bool] = True

    def _voters(self, target: Target, instances: Instances) -> list[tuple[Explainer, Tensor]]:
        """The methods that can run, each with the instances that it votes on."""
        level, able, refusals = self.level, [], []
        voters = [
            _Voter(Occlusion(level=level), 2000),
            _Voter(Shapley(level="nodes", permutations=16), 100),
            _Voter(Occlusion(level="nodes"), 2000, above=100),
            _Voter(IntegratedGradients(level=level, edge_input="weights")),
            _Voter(GNNExplainer(level=level)),
            _Voter(GradCAM(level=level)),
            *[_Voter(BlockScreening(drop_isolated=False))] * (level == "edges"),
        ]
        for method, most, above in voters:
            sizes = items_of(instances, method.scored_level).unit_ptr.diff()
            served = ((sizes > above) & (sizes <= most)).nonzero()[:, 0]
            if len(served) and (method.signed or not target.regression):
                try:
                    check_method(target, instances.select(served), method)
                    able.append((method, served))
                except UnsupportedError as error:
                    refusals.append(error)
        if not able:
            raise UnsupportedError(f"None of Recommended's methods can run. {refusals[0]}")
        return able

    def check(self, target: Target, instances: Instances) -> None:
        served = torch.cat([index for _, index in self._voters(target, instances)])
        left = ~torch.isin(torch.arange(len(instances), device=served.device), served)
        if left.any():
            raise UnsupportedError(
                f"No method of Recommended that can serve this model is quick enough for "
                f"{listed(instances.ids[left].tolist())}. Name one, such as Occlusion."
            )

    def explain(
        self, target: Target, instances: Instances, classes: Tensor, seeds: Seeds
    ) -> Scores:
        items = items_of(instances, self.level)
        sums, votes = instances.ids.new_zeros(2, len(seeds), items.num_units, dtype=torch.float64)
        for method, index in self._voters(target, instances):
            part = instances.select(index)
            found = method.explain(target, part, classes[index], seeds)
            assert isinstance(found, Scores)
            values = found.ranked(own := items_of(part, self.level))
            doubted = found.doubts | doubts.of_scores(values, own, is_mask=False)
            counts = torch.ones_like(index, dtype=torch.bool)[None]
            for doubt in doubted.keys() & _NOISE:
                counts = counts & ~doubted[doubt]
            places, counts = items.units_of(index), counts[:, own.unit_owner]
            sums[:, places] += counts * _standardised(values, own, not target.regression)
            votes[:, places] += counts
        return Scores.of(items, (sums / votes.clamp(min=1)).float())
