"""Training steps through the kernel, for models whose code decides nothing at random."""

import copy
from collections.abc import Callable

import torch
from torch import Tensor, nn

from gnnxai.core.engine.fused import Compiled, Fused
from gnnxai.core.engine.program import UnfusableError
from gnnxai.core.engine.signature import Signature
from gnnxai.core.engine.tracing import trace
from gnnxai.core.graphs.graph import Graph

_MARK = "_gnnxai_steady"


def steady(model: nn.Module) -> nn.Module:
    """Vouch that one trace of `model` in training holds for every step."""
    setattr(model, _MARK, True)
    return model


class Learner:
    """Runs a `steady` model in training mode, once its gradients were found to be the layers'."""

    def __init__(self, model: nn.Module, signature: Signature) -> None:
        self.signature, self.weights = signature, list(model.parameters())
        self.compiled: Compiled | None = None
        self.untraced: nn.Module | None = None
        if getattr(model, _MARK, False) and all(weight.is_cpu for weight in self.weights):
            self.untraced = copy.deepcopy(model, {id(weight): weight for weight in self.weights})

    def _run(self, compiled: Compiled, graph: Graph) -> Tensor:
        return graph.constant(compiled, lambda: Fused(compiled, graph))(learns=True)[0]

    def _compile(self, model: nn.Module, graph: Graph, by_layers: Callable[[], Tensor]) -> None:
        program = trace(model.train(), self.signature, graph)
        outputs = [[], [program.output]]
        compiled = Compiled(
            program, *(outputs if program.output.level == "node" else outputs[::-1])
        )
        ours, theirs = (
            torch.autograd.grad(out.sin().sum(), self.weights, materialize_grads=True)
            for out in (self._run(compiled, graph), by_layers())
        )
        pairs = zip(ours, theirs, strict=True)
        if not program.tail and all((a - b).norm() <= 0.01 * b.norm() for a, b in pairs):
            self.compiled = compiled

    def __call__(self, graph: Graph, by_layers: Callable[[], Tensor]) -> Tensor:
        try:
            if self.untraced is not None:
                model, self.untraced = self.untraced, None
                self._compile(model, graph, by_layers)
            if self.compiled is not None:
                return self._run(self.compiled, graph)
        except UnfusableError:
            pass
        return by_layers()
