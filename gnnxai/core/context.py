"""What a result's page and table need beside the scores. No explainer ever sees it."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any

from torch import Tensor

from gnnxai.core.model.target import Target
from gnnxai.core.quality import Quality


@dataclass(frozen=True, eq=False)
class Context:
    target: Target | None = None
    labels: Mapping[int, float] = field(default_factory=dict)  # by instance id
    classes: Sequence[str] = ()
    quantity: str = ""  # the name of what is predicted
    quality: Sequence[Quality] = ()  # by default it is measured on the labelled instances
    summary: str = ""  # of the data and the run
    warnings: Sequence[str] = ()  # about those

    def __getstate__(self) -> dict[str, Any]:
        return vars(self) | {"target": None}  # a result can be pickled even if its model cannot

    def class_name(self, number: float) -> str:
        known = 0 <= number < len(self.classes)
        return self.classes[int(number)] if known else f"{number:g}"


def labels_of(target: Target, graphs: Sequence[Any], ids: Sequence[int]) -> dict[int, float]:
    """Each instance's `y`, where that is one number for the target's output."""
    if target.task == "graph":
        found = [graphs[i].y if "y" in graphs[i] else None for i in ids]
    elif target.task == "node" and isinstance(y := getattr(graphs[0], "y", None), Tensor):
        found = [*y[ids]] if y.dim() and len(y) == graphs[0].num_nodes else []
    else:
        return {}
    labels = {}
    for number, y in zip(ids, found, strict=False):
        row = y.flatten().tolist() if isinstance(y, Tensor) and y.numel() < 10_000 else [y]
        row = row if target.column is None or len(row) == 1 else row[target.column :][:1]
        if len(row) == 1 and isinstance(row[0], int | float) and row[0] == row[0]:
            labels[number] = float(row[0])
    return labels
