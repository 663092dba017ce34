"""The contracts of explainers, and of the losses that mask learners take."""

import copy
from collections.abc import Callable
from dataclasses import dataclass, field
from pathlib import Path
from typing import ClassVar, Protocol, Self, runtime_checkable

from torch import Tensor

from gnnxai.core.fit import Fit, Seeds
from gnnxai.core.graphs.graph import Graph
from gnnxai.core.graphs.instances import Instances
from gnnxai.core.model.target import Output, Target
from gnnxai.core.saving import load_explainer, packed
from gnnxai.core.scores import Scores
from gnnxai.core.system.errors import require
from gnnxai.core.system.parallel import parallel_map
from gnnxai.core.system.storage import save_bundle


@dataclass(frozen=True, kw_only=True)
class Explainer:
    """Settings, `explain`, and optionally `fit`. An explainer never sees labels or ground truth.

    Subclass it as a frozen, keyword-only dataclass, whose fields are the settings.

    Attributes:
        fit_record: What a fitted copy has learned, and for which model, classes and seeds.
            `gnnxai.explain` sets it and checks it.
    """

    # Whether scores are mask values in [0, 1], which are watched for collapse.
    learns_mask: ClassVar[bool] = False
    # Whether it sees edges through masks, which may reach only part of a model.
    uses_masks: ClassVar[bool] = False
    # Whether it runs the model on graphs with edges deleted.
    deletes_edges: ClassVar[bool] = False
    # Whether a score's sign says if the item raises the output or lowers it.
    signed: ClassVar[bool] = False
    # Whether that holds in a regression, if not elsewhere.
    signed_in_regression: ClassVar[bool] = False
    # Whether what `fit` learns holds for the fitted classes only. If True, other classes are
    # refused; if that is not known, they get a warning.
    fits_classes: ClassVar[bool | None] = None

    fit_record: Fit | None = field(default=None, repr=False, compare=False)

    @property
    def fitted(self) -> bool:
        """Whether `explain` can run without `fit`."""
        return type(self).fit is Explainer.fit

    @property
    def fitted_seeds(self) -> Seeds:
        """The seeds that a fitted explainer can explain with; empty if any will do."""
        return () if self.fit_record is None else self.fit_record.seeds

    @property
    def scored_level(self) -> str:
        """What the method varies: "edges", "nodes", "features" or "attributes"."""
        return "edges"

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
        """One score per unit: `[units]`, `[seeds, units]`, or `Scores` with more.

        Args:
            target: The model, with `run` and `predict`.
            instances: Everything to explain, as one union.
            classes: `[instances]`, the class to explain; for a regression, the model's outputs.
            seeds: One row of scores is wanted for each.
        """
        raise NotImplementedError(f"{type(self).__name__} must define explain().")

    def with_fit(self, fit: Fit) -> Self:
        """A copy that holds `fit`."""
        fitted = copy.copy(self)  # not `replace`, since a subclass may have its own __init__
        object.__setattr__(fitted, "fit_record", fit)
        return fitted

    def save(self, path: str | Path) -> None:
        """Write the settings and what was fitted as one `.npz` file, with no pickle."""
        save_bundle(Path(path), *packed(self, storable))

    @classmethod
    def load(cls, path: str | Path) -> Self:
        """Read what `save` wrote. A class of your own must be imported already."""
        explainer = load_explainer(Path(path), storable)
        found = type(explainer).__name__
        require(isinstance(explainer, cls), f"{path} holds a {found}, not a {cls.__name__}.")
        return explainer


def storable(kind: type) -> bool:
    """Explainers, their fits, and the aligners and sparsity rules that they take."""
    parts = (("fit", "bind"), ("mask", "scores"))
    is_part = any(all(hasattr(kind, name) for name in names) for names in parts)
    return is_part or issubclass(kind, Explainer | Fit)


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


def population(instances: Instances) -> Graph:
    return instances.graph if instances.population is None else instances.population
