"""Fitting and running an explainer, with the checks that every result goes through."""

import time
from dataclasses import replace

import torch
from torch import Tensor

from gnnxai.core.explainer import Explainer, Seeds
from gnnxai.core.explanation import Explanation
from gnnxai.core.graphs.instances import Instances
from gnnxai.core.model.target import Target
from gnnxai.core.ops import segments
from gnnxai.core.ops.seeding import seeded
from gnnxai.core.scores import Scores
from gnnxai.core.system.errors import GnnxaiError, log, require

COLLAPSED = "The mask collapsed"
FLAT = "The scores are all equal"


def _most(flags: Tensor, among: Tensor, seeds: Seeds) -> list[int]:
    """The seeds for which more than half of the counted instances are flagged."""
    shares = (flags & among).sum(1) / among.sum().clamp(min=1)
    return [seed for seed, share in zip(seeds, shares.tolist(), strict=True) if share > 0.5]


def _degeneracy(scores: Tensor, instances: Instances, seeds: Seeds, is_mask: bool) -> list[str]:
    high = segments.maximum(scores, instances.unit_owner, len(instances))
    low = -segments.maximum(-scores, instances.unit_owner, len(instances))
    several = instances.unit_ptr.diff() > 1
    if is_mask and (hit := _most((high < 0.02) | (low > 0.98), several, seeds)):
        return [
            f"{COLLAPSED} to all zeros or all ones in most instances for seeds {hit}, so its "
            "ranking is unreliable. Change the size penalty, or use the budget."
        ]
    if hit := _most(high == low, several, seeds):
        return [f"{FLAT} in most instances for seeds {hit}, so they rank nothing."]
    return []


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
) -> Explanation:
    """Explain `instances`, fitting first (on `fit_on`, if given) unless that was done before."""
    name = type(explainer).__name__
    explainer.check(target, instances)
    start = time.perf_counter()
    with seeded(seeds[0]), torch.inference_mode(False), torch.enable_grad():
        if classes is None:
            classes = target.decide(target.predict(instances.graph))
        if refit or not explainer.fitted:
            if fit_on is not None and fit_classes is None:
                fit_classes = target.decide(target.predict(fit_on.graph))
            on = (instances, classes) if fit_on is None else (fit_on, fit_classes)
            assert on[1] is not None
            given, explainer = explainer, explainer.fit(target, on[0], on[1], seeds)
            if explainer is not given:
                vars(explainer)["fitted_to"] = target.fingerprint
        elif vars(explainer).get("fitted_to", target.fingerprint) != target.fingerprint:
            raise GnnxaiError(f"This {name} was fitted to another model. Pass a new one.")
        found = explainer.explain(target, instances, classes, seeds)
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
    for bad in (~found.units.isfinite().all(0)).nonzero()[:1]:
        instance = int(instances.ids[instances.unit_owner[bad]])
        raise GnnxaiError(f"{name} gave a NaN or infinite score for instance {instance}.")
    tensors = found.tensors().items()
    found = Scores(**{k: v.detach().expand(len(seeds), *v.shape[1:]).clone() for k, v in tensors})
    seconds = time.perf_counter() - start

    warnings = list(target.traits.warnings)
    warnings += getattr(getattr(explainer, "align", None), "warnings", ())
    if found.feature_effects is None:
        warnings += _degeneracy(found.units, instances, seeds, explainer.learns_mask)
    if explainer.uses_masks and not (target.traits.weights_delete or target.traits.no_masks):
        warnings.append(
            "The model also uses its edges in a way that masks do not scale, such as a maximum, "
            "degrees, or propagation outside MessagePassing. Compare with a method that deletes "
            "edges."
        )
    for warning in () if quiet else warnings:
        log.warning("%s: %s", name, warning)
    return Explanation(
        instances,
        found,
        classes,
        seeds,
        name,
        explainer,
        tuple(warnings),
        explainer.approximation,
        seconds,
        fit_on,
    )
