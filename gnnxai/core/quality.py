"""How good a model's predictions are, beside those of the trivial predictor."""

from collections.abc import Sequence
from typing import Any

import numpy as np
import torch
from torch import Tensor

# As a record holds it: `task`, `on`, `count`, `better`, and per measure in `measures` the model's
# value and the trivial predictor's. The first measure is the one that decides.
Quality = dict[str, Any]


def by_task(outputs: Tensor, labels: Tensor, regression: bool) -> list[tuple[Tensor, Tensor]]:
    """Per task, its labelled rows' values or `[rows, classes]` logits, and their labels."""
    labels, found = labels.reshape(len(labels), -1), []
    for column, wanted in enumerate(labels.T):
        own = outputs.reshape(len(labels), -1)
        own = own[:, column, None] if labels.size(1) > 1 else own
        if own.size(1) == 1 and not regression:
            own = torch.cat([torch.zeros_like(own), own], dim=1)
        known = ~wanted.isnan()
        found.append((own[known, 0] if regression else own[known], wanted[known]))
    return found


def _of_values(values: np.ndarray, labels: np.ndarray, guess: float) -> Quality:
    ours, trivial = (values - labels) ** 2, (guess - labels) ** 2
    gain = trivial - ours
    measures = {
        "RMSE": [ours.mean() ** 0.5, trivial.mean() ** 0.5],
        "MAE": [(ours**0.5).mean(), (trivial**0.5).mean()],
    }
    clear = len(gain) > 1 and gain.mean() > 1.645 * gain.std(ddof=1) / len(gain) ** 0.5
    return {"measures": measures, "better": bool(clear)}


def _of_classes(logits: np.ndarray, labels: np.ndarray, majority: int) -> Quality:
    from scipy.special import log_softmax
    from sklearn.metrics import average_precision_score, roc_auc_score

    chosen, present = logits.argmax(1), np.unique(labels)
    accuracy = {"accuracy": [(chosen == labels).mean(), (labels == majority).mean()]}
    if len(present) < 2:
        return {"measures": accuracy, "better": None}
    binary = logits.shape[1] == 2
    scores = logits - logits[:, :1] if binary else log_softmax(logits, 1)
    each = [(labels == number, scores[:, number]) for number in ([1] if binary else present)]
    area = np.mean([roc_auc_score(*pair) for pair in each])
    precision = np.mean([(average_precision_score(*pair), pair[0].mean()) for pair in each], 0)
    # The spread of the area under guessing, as in the Mann–Whitney test.
    spreads = [(len(own) + 1) / (12 * own.sum() * (~own).sum()) for own, _ in each]
    clear = area - 0.5 > 1.645 * np.mean(spreads) ** 0.5 and len(np.unique(chosen)) > 1
    measures = {"ROC-AUC": [area, 0.5], "PR-AUC": precision, **accuracy}
    return {"measures": measures, "better": bool(clear)}


def qualities(
    outputs: Tensor, labels: Tensor, seen: Tensor, regression: bool, tasks: Sequence[str], on: str
) -> list[Quality]:
    """One for each task that has labels. The trivial predictor knows only the labels `seen`.

    A model is `better` than it if a one-sided test at 5% says so, and it does not always answer
    the same class. That is None where the labels are all of one class.
    """
    found, columns = [], seen.cpu().double().reshape(len(seen), -1).T
    pairs = by_task(outputs.cpu().double().nan_to_num(), labels.cpu().double(), regression)
    for task, (own, wanted), column in zip(tasks or [""], pairs, columns, strict=True):
        if not len(wanted):
            continue
        column = wanted if column.isnan().all() else column[~column.isnan()]
        quality = (
            _of_values(own.numpy(), wanted.numpy(), float(column.mean()))
            if regression
            else _of_classes(own.numpy(), wanted.long().numpy(), int(column.mode().values))
        )
        quality["measures"] = {k: [*map(float, pair)] for k, pair in quality["measures"].items()}
        found.append({"task": task, "on": on, "count": len(wanted), **quality})
    return found


def averaged(rows: Sequence[Quality]) -> Quality:
    """Each measure's mean over the rows that have it."""
    names = dict.fromkeys(
        k for row in sorted(rows, key=lambda r: -len(r["measures"])) for k in row["measures"]
    )
    pairs = {k: [row["measures"][k] for row in rows if k in row["measures"]] for k in names}
    return {"measures": {name: np.mean(each, 0).tolist() for name, each in pairs.items()}}


def in_words(quality: Quality) -> str:
    pairs = quality["measures"].items()
    return ", ".join(f"{name} {ours:.3f} (trivial: {theirs:.3f})" for name, (ours, theirs) in pairs)


def warning(quality: Quality) -> str | None:
    if quality["better"]:
        return None
    guess = "the mean" if "RMSE" in quality["measures"] else "the majority class"
    task = f" for {quality['task']!r}" * bool(quality["task"])
    if quality["better"] is None:
        return f"The target cannot be judged{task}: {quality['on']} has labels of one class only."
    return (
        f"The target is not clearly better{task} than always answering {guess}. On {quality['on']} "
        f"({quality['count']}): {in_words(quality)}. Its explanations may say nothing of the data."
    )
