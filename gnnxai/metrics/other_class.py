"""The same method's answer when it is asked about a class that was not predicted."""

import torch

from gnnxai.core.explanation import Explanation
from gnnxai.core.fit import Seeds
from gnnxai.core.model.target import Target
from gnnxai.core.running import run


def class_count(target: Target, result: Explanation) -> int:
    return target.predict(result[0].instances.graph).size(1)


def for_other_class(target: Target, result: Explanation, shift: int, seeds: Seeds) -> Explanation:
    """Explain the class `shift` places further on. A learned explainer is fitted anew."""
    assert result.explainer is not None
    count, fit_on, fit = class_count(target, result), result.fit_on, result.explainer.fit_record
    fitted = None if fit_on is None else target.decide(target.predict(fit_on.graph))
    if fitted is not None and fit is not None and fit.fixed is not None:
        fitted = torch.full_like(fitted, fit.fixed)
    return run(
        target,
        result.instances,
        result.explainer,
        seeds,
        classes=(result.classes + shift) % count,
        fit_on=fit_on,
        fit_classes=None if fitted is None else (fitted + shift) % count,
        refit=True,
        quiet=True,
    ).at(result.level)
