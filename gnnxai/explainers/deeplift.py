"""DeepLIFT (Shrikumar et al. 2017) with the rescale rule."""

from dataclasses import dataclass
from functools import partial

import torch
from torch import Tensor

from gnnxai.core.errors import UnsupportedError
from gnnxai.core.explainer import Explainer, Scores, Seeds, in_chunks
from gnnxai.core.instances import Instances
from gnnxai.core.segments import total
from gnnxai.core.target import Target
from gnnxai.explainers.gradients import uses_edge_features
from gnnxai.explainers.inputs import float_features
from gnnxai.explainers.rescale import Rescale

TOLERANCE = 2e-3


@dataclass(frozen=True, kw_only=True)
class DeepLIFT(Explainer):
    """Attributes the class's margin against a reference of zero node and edge features.

    `node_scores` are the node features' attributions. An edge scores that of its own features,
    or the mean of its ends if the model reads none. Completeness is checked on every instance.
    """

    def check(self, target: Target, instances: Instances) -> None:
        float_features(instances, "DeepLIFT")
        part = instances.select(instances.graph.edge_ptr.diff().argmax()[None])
        classes = target.decide(target.predict(part.graph))
        self._attribute(target, part, classes, uses_edge_features(target, part))

    def explain(
        self, target: Target, instances: Instances, classes: Tensor, seeds: Seeds
    ) -> Scores:
        features = uses_edge_features(target, instances)
        return in_chunks(partial(self._attribute, target, edges=features), instances, classes)

    @torch.enable_grad()
    def _attribute(self, target: Target, part: Instances, classes: Tensor, edges: bool) -> Scores:
        graph, mode = part.graph, Rescale(target.output == "probs")
        names = ("x", "edge_attr") if edges else ("x",)
        inputs = {
            n: v.clone().requires_grad_() for n in names if (v := graph.attribute(n)) is not None
        }

        def margin(scale: float) -> Tensor:
            replaced = {name: value * scale for name, value in inputs.items()}
            return target.margin(target.run(graph, replaced=replaced, mode=mode).logits, classes)

        start = margin(0).detach()
        mode.replay()
        end = margin(1)
        if not end.requires_grad:
            raise UnsupportedError("DeepLIFT needs a model whose output has a gradient by `x`.")
        slopes = torch.autograd.grad(end.sum(), list(inputs.values()), materialize_grads=True)
        parts = [
            (slope * value.detach()).unsqueeze(-1).flatten(1).sum(1)
            for slope, value in zip(slopes, inputs.values(), strict=True)
        ]
        owners = graph.batch, graph.edge_owner
        found = sum(total(p, owner, len(part)) for p, owner in zip(parts, owners, strict=False))
        if not ((found - (end - start)).abs() <= TOLERANCE * (1 + (end - start).abs())).all():
            raise UnsupportedError(
                "DeepLIFT's attributions do not add up for this model: it has a step with no "
                "rescale rule, such as attention. IntegratedGradients would work."
            )
        units = (
            part.to_units(parts[1]) / part.unit_size if edges else parts[0][part.unit_ends].mean(0)
        )
        return Scores(units[None], nodes=parts[0][None])
