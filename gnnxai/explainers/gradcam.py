"""Grad-CAM for graphs (Pope et al. 2019)."""

from dataclasses import dataclass

import torch
from torch import Tensor

from gnnxai.core.explainer import Explainer, Seeds, in_chunks
from gnnxai.core.graphs.instances import Instances
from gnnxai.core.model.target import Target
from gnnxai.core.ops.segments import total
from gnnxai.core.scores import Doubt, Scores
from gnnxai.core.system.errors import UnsupportedError
from gnnxai.explainers.shared.gradients import settled


@dataclass(frozen=True, kw_only=True)
class GradCAM(Explainer):
    """The last layer's channels, weighted by their mean gradient, as `node_scores`.

    An edge scores the mean of its ends.
    """

    def check(self, target: Target, instances: Instances) -> None:
        target.require_masks("GradCAM")
        if not target.run(instances.graph.take(instances.ids.new_zeros(1))[0]).embeddings:
            raise UnsupportedError("GradCAM needs embeddings. Pass layers= to Target.")

    def explain(
        self, target: Target, instances: Instances, classes: Tensor, seeds: Seeds
    ) -> Scores:
        @torch.enable_grad()
        def score(part: Instances, wanted: Tensor) -> Scores:
            graph, counted = part.graph, part.candidate_nodes
            ones = torch.ones(graph.num_edges, device=graph.device, requires_grad=True)
            output = target.run(graph, ones)
            last = output.embeddings[-1]
            (gradient,) = torch.autograd.grad(target.margin(output.logits, wanted).sum(), last)
            weights = total(gradient.flatten(1).T, graph.batch, len(part))
            # Under a norm over the graph the nodes' gradients cancel, and only rounding is left.
            sizes = total(gradient.flatten(1).T.abs(), graph.batch, len(part))
            doubts = {Doubt.FAINT: (weights.abs().amax(0) <= 1e-5 * sizes.amax(0))[None]}
            weights = weights / total(counted.float(), graph.batch, len(part))
            nodes = (last.detach().flatten(1) * weights.T[graph.batch]).sum(1).relu()
            edges = settled(nodes[part.unit_ends].mean(0), part)
            return Scores(edges[None], nodes=nodes[None], doubts=doubts)

        # A model that is run one instance at a time has no joint embedding to differentiate.
        return in_chunks(score, instances, classes, limit=None if target.traits.batchable else 1)
