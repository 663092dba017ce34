"""The contracts of explainers, and of the losses that mask learners take."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import ClassVar, Protocol, Self, runtime_checkable

from torch import Tensor

from gnnxai.core.graphs.graph import Graph
from gnnxai.core.graphs.instances import Instances
from gnnxai.core.model.target import Output, Target
from gnnxai.core.scores import Scores
from gnnxai.core.system.parallel import parallel_map

Seeds = tuple[int, ...]


@dataclass(frozen=True, kw_only=True)
class Explainer:
    """Settings, `explain`, and optionally `fit`. An explainer never sees ground truth."""

    # Whether scores are mask values in [0, 1], which are watched for collapse.
    learns_mask: ClassVar[bool] = False
    # Whether it sees edges through masks, which may reach only part of a model.
    uses_masks: ClassVar[bool] = False

    @property
    def fitted(self) -> bool:
        """Whether `explain` can run without `fit`."""
        return type(self).fit is Explainer.fit

    @property
    def fitted_seeds(self) -> Seeds:
        """The seeds that a fitted explainer can explain with; empty if any will do."""
        return ()

    @property
    def approximation(self) -> str | None:
        """A label that every report of this explainer's results must carry."""
        return None

    def check(self, target: Target, instances: Instances) -> None:
        """Raise `UnsupportedError` if this method cannot serve them. Must be quick."""

    def fit(self, target: Target, instances: Instances, classes: Tensor, seeds: Seeds) -> Self:
        """A fitted copy, learned afresh. `self` stays as it is."""
        return self

    def explain(
        self, target: Target, instances: Instances, classes: Tensor, seeds: Seeds
    ) -> Scores | Tensor:
        """One score per unit: `[units]`, `[seeds, units]`, or `Scores` with more."""
        raise NotImplementedError(f"{type(self).__name__} must define explain().")


def in_chunks(
    function: Callable[[Instances, Tensor], Scores],
    instances: Instances,
    classes: Tensor,
    copies: int = 1,
    limit: int | None = None,
) -> Scores:
    """Apply `function` to chunks of instances, on separate cores, and join the scores."""
    chunks = instances.chunks(copies, limit)

    def run(index: Tensor) -> Scores:
        return function(instances if len(chunks) == 1 else instances.select(index), classes[index])

    return Scores.join(parallel_map(run, chunks, instances.device, "Explaining"))


def tile(values: Tensor, times: int) -> Tensor:
    """Per-instance values for `instances.repeat(times)`."""
    return values.repeat(times, *[1] * (values.dim() - 1))


@runtime_checkable
class Aligner(Protocol):
    """A loss that keeps a masked graph's embeddings near the original's."""

    @property
    def fitted(self) -> bool: ...

    def fit(self, target: Target, instances: Instances) -> Self: ...

    def bind(
        self, target: Target, instances: Instances, classes: Tensor
    ) -> Callable[[Output], Tensor]:
        """The loss of a masked forward pass, summed over the instances."""


@runtime_checkable
class Sparsity(Protocol):
    """What keeps a mask from being all ones."""

    def mask(self, logits: Tensor, instances: Instances, step: int) -> tuple[Tensor, Tensor]:
        """Mask values per unit, and a loss summed over the instances."""

    def scores(self, logits: Tensor, instances: Instances) -> Tensor:
        """Final scores in [0, 1], in the order of the logits."""


def population(instances: Instances) -> Graph:
    return instances.graph if instances.population is None else instances.population
