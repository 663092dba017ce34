"""Reading a model's output: which part is the prediction, and what it says of a class."""

from collections.abc import Callable, Mapping
from typing import Any

import torch
from torch import Tensor

from gnnxai.core.graphs.graph import Graph
from gnnxai.core.graphs.typed import split
from gnnxai.core.model.traits import Traits
from gnnxai.core.system.errors import GnnxaiError, UnsupportedError

OUTPUTS = ("logits", "log_probs", "probs", "regression")


class Reading:
    """The part of `Target` that knows the output."""

    task: str
    output: str
    column: int | None = None
    select: Callable[[Any], Any] | None = None
    traits: Traits

    @property
    def regression(self) -> bool:
        return self.output == "regression"

    def selected(self, raw: Any, graph: Graph) -> Tensor:
        """The tensor that holds the predictions."""
        try:
            found = raw if self.select is None else self.select(raw)
        except (LookupError, AttributeError, TypeError) as error:
            raise GnnxaiError(f"select= fails on the model's output: {error!r}.") from error
        if isinstance(found, Mapping) and graph.store.types and graph.store.types.about in found:
            found = found[graph.store.types.about]
        if isinstance(found, Tensor):
            return found
        keys = [*found] if isinstance(found, Mapping) else []
        raise UnsupportedError(
            f"The model returns a {type(found).__name__}{f' with the keys {keys}' * bool(keys)}. "
            f"Say which part is the prediction, as in select=lambda out: out[{[*keys, 0][0]!r}]."
        )

    def rows(self, raw: Any, graph: Graph) -> Tensor:
        """The model's raw output with one row per instance."""
        raw, what, places = self.selected(raw, graph), self.task, None
        count = len(graph) if graph.centre is None else len(graph.centre)
        if self.task == "node":
            count, places = graph.num_nodes, graph.centre
            if (types := graph.store.types) and types.about and places is not None:
                what, parts = f"node of type {types.about!r}", split(graph)
                count, places = len(parts.rows[types.about]), parts.place[places]
        if count == 1 and raw.dim() < 2:
            raw = raw.reshape(1, -1)
        shape, raw = tuple(raw.shape), raw[:, None] if raw.dim() == 1 else raw
        if self.column is not None and raw.dim() > 1:
            if self.column >= raw.size(1):
                raise GnnxaiError(f"column={self.column}, but the output has shape {shape}.")
            raw = raw[:, self.column, None] if raw.dim() == 2 else raw[:, self.column]
        if raw.dim() != 2 or len(raw) != count:
            raise UnsupportedError(
                f"With task={self.task!r} the model must return one row per {what} ({count} "
                f"here), but it returns shape {shape}."
                + " For one of several tasks, pass column=."
                * (raw.dim() == 3)
            )
        return raw if places is None else raw.index_select(0, places)

    def logits(self, rows: Tensor) -> Tensor:
        """Any output kind as logits with one column per class."""
        if self.regression:
            return rows
        if rows.size(1) == 1:
            if self.output == "logits":
                return torch.cat([torch.zeros_like(rows), rows], dim=1)
            rows = rows.exp() if self.output == "log_probs" else rows
            return torch.cat([1 - rows, rows], dim=1).clamp(min=1e-30).log()
        return rows.clamp(min=1e-30).log() if self.output == "probs" else rows

    def defined(self, logits: Tensor) -> Tensor:
        """Per instance, whether the output is a prediction: no NaN, and nothing infinite.

        Only a log-probability may be minus infinity.
        """
        return (
            logits.amax(-1).isfinite() if self.output == "log_probs" else logits.isfinite().all(-1)
        )

    def saturated(self, logits: Tensor) -> Tensor:
        """Per instance, whether its probabilities are too near 0 or 1 to show a change."""
        if self.output not in ("probs", "log_probs" if self.traits.one_column else None):
            return torch.zeros_like(logits[:, 0], dtype=torch.bool)
        rest = logits.topk(2).values[:, 1]  # `logits` stops at 1e-30, which is e to the −69
        # A single column is p, and 1 − p is lost long before a small probability is.
        return torch.where(self.traits.one_column & (logits.argmax(1) == 1), rest < -12, rest < -69)

    def decide(self, logits: Tensor) -> Tensor:
        """What is explained by default: the predicted classes, or a regression's values."""
        return logits if self.regression else logits.argmax(1)

    def support(self, logits: Tensor, classes: Tensor) -> Tensor:
        """Per instance, log p(class); for a regression, minus the squared change."""
        if self.regression:
            return -(logits - classes).square().sum(1)
        return logits.log_softmax(1).gather(1, classes[:, None])[:, 0]

    def log_odds(self, logits: Tensor, classes: Tensor) -> Tensor:
        """Orders outputs as `support` does, but does not saturate."""
        if self.regression:
            return self.support(logits, classes)
        others = logits.scatter(1, classes[:, None], -torch.inf).logsumexp(1)
        return logits.gather(1, classes[:, None])[:, 0] - others

    def margin(self, logits: Tensor, classes: Tensor) -> Tensor:
        """The class's logit above the mean of the others; for a regression, its summed values."""
        if self.regression:
            return logits.sum(1)
        own = logits.gather(1, classes[:, None])[:, 0]
        return own - (logits.sum(1) - own) / (logits.size(1) - 1)
