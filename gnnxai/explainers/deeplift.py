"""DeepLIFT (Shrikumar et al. 2017) with the rescale rule."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import partial
from typing import Any, ClassVar

import torch
from torch import Tensor
from torch.overrides import TorchFunctionMode

from gnnxai.core.engine.readout import ACTIVATIONS
from gnnxai.core.explainer import Seeds, in_chunks
from gnnxai.core.graphs.instances import Instances
from gnnxai.core.graphs.items import NodeItems
from gnnxai.core.model.target import Target
from gnnxai.core.ops.segments import total
from gnnxai.core.scores import Scores
from gnnxai.core.system.errors import UnsupportedError
from gnnxai.explainers.shared.features import float_features
from gnnxai.explainers.shared.gradients import settled, uses_edge_features
from gnnxai.explainers.shared.levelled import Levelled

TOLERANCE = 2e-3
_TINY = 1e-7


def _with_slope(value: Tensor, linear: Tensor) -> Tensor:
    return value.detach() + (linear - linear.detach())


class Rescale(TorchFunctionMode):
    """DeepLIFT's rules, applied to whatever torch functions a model calls.

    The model runs twice under one `Rescale`: on the reference, then on the input. In the second
    pass each nonlinear step keeps its value and takes the slope of its secant, so that an ordinary
    backward pass yields DeepLIFT's multipliers.
    """

    def __init__(self, ends_in_sigmoid: bool) -> None:
        super().__init__()
        self.ends_in_sigmoid = ends_in_sigmoid
        self.tape: list[tuple[Tensor, ...]] = []
        self.position: int | None = None  # None while the reference is recorded

    def replay(self) -> None:
        self.position = 0

    def _reference(self, *tensors: Tensor) -> tuple[Tensor, ...] | None:
        if self.position is None:
            self.tape.append(tuple(tensor.detach().clone() for tensor in tensors))
            return None
        self.position += 1
        return self.tape[self.position - 1]

    def __torch_function__(
        self, func: Callable[..., Any], types: Any, args: Any = (), kwargs: Any = None
    ) -> Any:
        name, kwargs = getattr(func, "__name__", ""), kwargs or {}
        varying = [isinstance(arg, Tensor) and arg.requires_grad for arg in args]
        if not any(varying):
            return func(*args, **kwargs)
        if name.removesuffix("_") in ACTIVATIONS:
            out = self._elementwise(lambda z: func(z, *args[1:], **kwargs), args[0].clone(), name)
            return args[0].copy_(out) if name.endswith("_") or kwargs.get("inplace") else out
        if name == "normalize" and kwargs.get("p", 2) == 2:
            return self._normalize(args[0], kwargs.get("dim", 1), kwargs.get("eps", 1e-12))
        if name in ("mul", "__mul__") and varying == [True, True]:
            return self._product(*args)
        if name == "scatter_reduce_" and kwargs == {"reduce": "amax", "include_self": False}:
            return args[0].copy_(self._maximum(*args))
        return func(*args, **kwargs)

    def _elementwise(self, f: Callable[[Tensor], Tensor], z: Tensor, name: str) -> Tensor:
        y = f(z.clone())
        if name == "sigmoid" and self.ends_in_sigmoid and (z.dim() == 1 or z.size(-1) == 1):
            return y  # the target turns this probability back into its logit
        reference = self._reference(z, y)
        if reference is None:
            return y
        change = z.detach() - reference[0]
        moved = change.abs() > _TINY * (z.detach().abs() + reference[0].abs())
        slope = (y.detach() - reference[1]) / torch.where(moved, change, 1)
        return torch.where(moved, _with_slope(y, slope * z), y)

    def _product(self, a: Tensor, b: Tensor) -> Tensor:
        """Each factor's slope is the other's midpoint, which splits the change exactly."""
        reference = self._reference(a, b)
        if reference is None:
            return a * b
        middle_a, middle_b = (a.detach() + reference[0]) / 2, (b.detach() + reference[1]) / 2
        return _with_slope(a * b, a * middle_b + b * middle_a)

    def _normalize(self, z: Tensor, dim: int, eps: float) -> Tensor:
        """y = z·g, with g = 1/‖z‖. The change of g multiplies the shorter of z and its reference.

        That split is exact too, and unlike the midpoints it stays bounded at a zero reference.
        """
        exact = z.double()
        square = exact.detach().square().sum(dim, keepdim=True)
        scale = square.clamp(min=eps**2).rsqrt()
        reference = self._reference(exact, square, scale)
        if reference is None:
            return (exact * scale).to(z.dtype)
        start, change = reference[0], square - reference[1]
        moved = change.abs() > _TINY * square
        slope = torch.where(moved, (scale - reference[2]) / change, -0.5 * scale**3)
        shorter = torch.where(change > 0, start, exact.detach())
        growth = ((exact.detach() + start) * exact).sum(dim, keepdim=True)
        linear = scale.minimum(reference[2]) * exact + shorter * slope * growth
        return _with_slope(exact * scale, linear).to(z.dtype)

    def _maximum(self, blank: Tensor, dim: int, index: Tensor, z: Tensor) -> Tensor:
        """A maximum's change lies between those of its new and its old winner; mix the two."""
        blank = blank.detach().clone()
        y = blank.scatter_reduce(dim, index, z, "amax", include_self=False)
        reference = self._reference(z, y)
        if reference is None:
            return y

        def at_winners(values: Tensor, entries: Tensor, best: Tensor) -> Tensor:
            wins = (entries == best.gather(dim, index)).to(values.dtype)
            zeros = torch.zeros_like(blank)
            count = zeros.scatter_add(dim, index, wins).clamp(min=1)
            return zeros.scatter_add(dim, index, values * wins) / count

        change = z - reference[0]
        new, old = at_winners(change, z, y), at_winners(change, *reference)
        gap = (new - old).detach()
        share = ((y - reference[1] - old).detach() / gap.clamp(min=_TINY)).clamp(0, 1)
        share = torch.where(gap > _TINY, share, 1)
        return _with_slope(y, share * new + (1 - share) * old)


@dataclass(frozen=True, kw_only=True)
class DeepLIFT(Levelled):
    """Attributes the class's margin against a reference of zero node and edge features.

    `node_scores` are the node features' attributions. An edge scores that of its own features,
    or the mean of its ends if the model reads none. Completeness is checked on every instance.

    Args:
        level: "edges", or for `x` "attributes" (each entry), "nodes" or "features" (their sums).
            The reference of those keeps the edge features.
    """

    signed: ClassVar[bool] = True

    def _varies_edges(self, target: Target, instances: Instances) -> bool:
        return self.level == "edges" and uses_edge_features(target, instances)

    def check(self, target: Target, instances: Instances) -> None:
        float_features(target, instances, "DeepLIFT")
        part = instances.select(instances.graph.edge_ptr.diff().argmax()[None])
        classes = target.decide(target.predict(part.graph))
        self._attribute(target, part, classes, self._varies_edges(target, part))

    def explain(
        self, target: Target, instances: Instances, classes: Tensor, seeds: Seeds
    ) -> Scores:
        features = self._varies_edges(target, instances)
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
            if self.level != "edges":  # context keeps its features
                context = (~part.candidate_nodes).view(-1, *[1] * (inputs["x"].dim() - 1))
                replaced["x"] = torch.where(context, inputs["x"].detach(), replaced["x"])
            return target.margin(target.run(graph, replaced=replaced, mode=mode).logits, classes)

        start = margin(0).detach()
        mode.replay()
        end = margin(1)
        if not end.requires_grad:
            raise UnsupportedError("DeepLIFT needs a model whose output has a gradient by `x`.")
        slopes = torch.autograd.grad(end.sum(), list(inputs.values()), materialize_grads=True)
        shares = [
            (slope * value.detach()).unsqueeze(-1).flatten(1)
            for slope, value in zip(slopes, inputs.values(), strict=True)
        ]
        parts = [each.sum(1) for each in shares]
        owners = graph.batch, graph.edge_owner
        found = sum(total(p, owner, len(part)) for p, owner in zip(parts, owners, strict=False))
        if not ((found - (end - start)).abs() <= TOLERANCE * (1 + (end - start).abs())).all():
            raise UnsupportedError(
                "DeepLIFT's attributions do not add up for this model: it has a step with no "
                "rescale rule, such as attention. IntegratedGradients needs no such rule."
            )
        if self.level != "edges":
            items = NodeItems(part, self.level)
            return Scores.of(items, settled(items.summed(shares[0]), items)[None])
        units = (
            part.to_units(parts[1]) / part.unit_size if edges else parts[0][part.unit_ends].mean(0)
        )
        return Scores(settled(units, part)[None], nodes=parts[0][None])
