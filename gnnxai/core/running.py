"""Fitting and running an explainer, with the checks that every result goes through."""

from contextlib import nullcontext
from dataclasses import replace
from typing import Any

import torch
from torch import Tensor

from gnnxai.core import doubts
from gnnxai.core.context import Context
from gnnxai.core.explainer import Explainer
from gnnxai.core.explanation import Explanation
from gnnxai.core.fit import Fit, Seeds
from gnnxai.core.graphs.instances import Instances
from gnnxai.core.graphs.items import LEVELS, items_of
from gnnxai.core.model.checks import require_defined
from gnnxai.core.model.target import Target
from gnnxai.core.ops.clock import clock
from gnnxai.core.ops.seeding import seeded
from gnnxai.core.scores import Scores
from gnnxai.core.system.errors import (
    GnnxaiError,
    UnsupportedError,
    listed,
    log,
    require,
)

MAX_ATTRIBUTES = 50_000_000  # scores of one result, whose ranks then take about 2 GB
PARTLY_MASKED = (
    "The model also uses its edges in a way that masks do not scale, such as a maximum, degrees, "
    "or propagation outside MessagePassing. Compare with a method that deletes edges."
)
NO_EDGE_SCORES = "The result ranks features and has no edge scores, so edge metrics are undefined."


def check_method(target: Target, instances: Instances, explainer: Explainer) -> None:
    """Refuse a method that cannot serve this model and these instances."""
    name, level = type(explainer).__name__, explainer.scored_level
    if level == "edges":
        target.require_edges(name)
    if explainer.deletes_edges:
        target.require_deletion(name, level)
    for _, part in instances.parts():
        explainer.check(target, part)


def _check_size(instances: Instances, seeds: Seeds) -> None:
    width = max(instances.select(instances.ids.new_zeros(1)).graph.store.feature_widths)
    if (count := int(instances.node_ptr[-1]) * width * len(seeds)) > MAX_ATTRIBUTES:
        raise UnsupportedError(
            f"These instances and seeds have {count:,} attributes, and a result may have "
            f'{MAX_ATTRIBUTES:,}. Explain fewer at a time, or use level="nodes" or "features".'
        )


def _fitted(
    explainer: Explainer,
    target: Target,
    instances: Instances,
    classes: Tensor | None,
    predicted: Tensor,
    seeds: Seeds,
) -> Explainer:
    classes = predicted if classes is None else classes
    fitted = explainer.fit(target, instances, classes, seeds)
    if fitted is explainer:
        return explainer
    fit = fitted.fit_record or Fit()
    return fitted.with_fit(fit.stamped(target, instances, classes, predicted))


def _check_fit(explainer: Explainer, target: Target, seeds: Seeds) -> list[str]:
    """Refuse a model or seeds that the explainer was not fitted for; return the fit's warnings."""
    fit, name = explainer.fit_record or Fit(), type(explainer).__name__
    same = fit.model in (None, target.fingerprint)
    require(same, f"This {name} was fitted to another model. Pass a new one.")
    require(
        not fit.seeds or set(seeds) <= set(fit.seeds),
        f"This {name} was fitted for seeds {list(fit.seeds)}; got seeds {list(seeds)}.",
    )
    return list(fit.warnings)


def _check_classes(
    explainer: Explainer, instances: Instances, classes: Tensor, predicted: Tensor
) -> list[str]:
    """Refuse other classes than the fitted ones, or warn where they may not matter."""
    fit = explainer.fit_record
    if fit is None or fit.model is None or explainer.fits_classes is False:
        return []
    if (other := fit.other_class(instances, classes, predicted)) is None:
        return []
    message = f"This {type(explainer).__name__} {other}. Pass the same classes=, or fit a new one."
    require(not explainer.fits_classes, message)
    return [message]


def _validated(found: Scores | Tensor, instances: Instances, seeds: Seeds, name: str) -> Scores:
    if isinstance(found, Tensor):
        found = Scores(torch.atleast_2d(found))
    require(
        isinstance(found, Scores)
        and found.units.shape in ((1, instances.num_units), (len(seeds), instances.num_units)),
        f"{name}.explain must return a tensor of shape [seeds, units] = "
        f"[{len(seeds)}, {instances.num_units}], or [units].",
    )
    if not found.units.is_floating_point():
        found = replace(found, units=found.units.double())
    given = found.level in LEVELS and (found.level == "edges" or found.level in found.levels)
    require(given, f"{name} returns Scores with level={found.level!r}, and none for that level.")
    items = items_of(instances, found.level)
    bad = items.unit_owner[~found.ranked(items).isfinite().all(0)].unique()
    if len(bad):
        where = listed(instances.ids[bad].tolist())
        raise GnnxaiError(f"{name} gave a NaN or infinite score for {where}.")
    rows: dict[str, Any] = {
        k: v.detach().expand(len(seeds), *v.shape[1:]).clone() for k, v in found.tensors().items()
    }
    return replace(found, **rows)


def run(
    target: Target,
    instances: Instances,
    explainer: Explainer,
    seeds: Seeds,
    classes: Tensor | None = None,
    fit_on: Instances | None = None,
    fit_classes: Tensor | None = None,
    refit: bool = False,
    quiet: bool = False,
    draws: bool = True,
) -> Explanation:
    """Explain `instances`, fitting first (on `fit_on`, if given) unless that was done before.

    A method that `draws` from torch's global generator has it seeded, and so runs alone.
    """
    name = type(explainer).__name__
    check_method(target, instances, explainer)
    if explainer.scored_level == "attributes":
        _check_size(instances, seeds)
    start = clock()
    seeding = seeded(seeds[0]) if draws else nullcontext()
    with seeding, target.computing(), torch.inference_mode(False), torch.enable_grad():
        logits = target.outputs(instances)
        require_defined(target, logits, instances.ids)
        predicted = target.decide(logits)
        classes = predicted if classes is None else classes
        watched = target.watched()
        if refit or not explainer.fitted:
            if fit_on is None:
                explainer = _fitted(explainer, watched, instances, classes, predicted, seeds)
            else:
                theirs = target.decide(target.outputs(fit_on))
                explainer = _fitted(explainer, watched, fit_on, fit_classes, theirs, seeds)
        of_fit = _check_fit(explainer, target, seeds)
        if not refit:  # a metric that fits anew chooses the classes of both sides itself
            of_fit += _check_classes(explainer, instances, classes, predicted)
        parts, seconds = [], 0.0
        for index, part in instances.parts():
            given = explainer.explain(watched, part, classes[index], seeds)
            found = _validated(given, part, seeds, name)
            seconds += clock() - start
            doubted = found.doubts
            if found.level in found.levels:
                items = items_of(part, found.level)
                doubted = doubted | doubts.of_scores(
                    found.ranked(items), items, explainer.learns_mask
                )
                doubted |= doubts.of_model(target, part, logits[index], found.level)
            parts.append(replace(found, doubts=doubted))
            start = clock()
    found = Scores.join(parts)
    warnings = [*target.traits.warnings, *of_fit]
    warnings += [NO_EDGE_SCORES] * (found.level not in found.levels)
    warnings += doubts.warnings(found.doubts, instances, seeds, found.level)
    masks_edges = explainer.uses_masks and found.level == "edges"
    if masks_edges and not (target.traits.weights_delete or target.traits.no_masks):
        warnings.append(PARTLY_MASKED)
    for warning in () if quiet else warnings:
        log.warning("%s: %s", name, warning)
    return Explanation(
        instances,
        replace(found, doubts={}),
        classes,
        seeds,
        name,
        explainer,
        tuple(warnings),
        explainer.approximation,
        seconds,
        fit_on,
        target.fingerprint,
        "; ".join(sorted(watched.backends)) or None,
        target.signature.keywords,
        Context(target),
        explainer.signed or (target.regression and explainer.signed_in_regression),
    )
