"""`explain`, `choose_size` and `evaluate`."""

from collections.abc import Iterable, Sequence
from dataclasses import replace
from typing import TYPE_CHECKING, Any

import torch
from torch import Tensor
from torch_geometric.data import Data, HeteroData

from gnnxai.core.context import labels_of
from gnnxai.core.explainer import Explainer
from gnnxai.core.explanation import Explanation
from gnnxai.core.graphs.instances import Instances
from gnnxai.core.metric import Metric, measured
from gnnxai.core.model.checks import check, find_reach, probes, require_defined
from gnnxai.core.model.target import Target
from gnnxai.core.ops.seeding import seeded
from gnnxai.core.prepare import as_graphs, prepare
from gnnxai.core.running import NO_EDGE_SCORES, run
from gnnxai.core.subjects import as_integers, cut_truth
from gnnxai.core.system.devices import in_range
from gnnxai.core.system.errors import log, require, require_choice
from gnnxai.explainers.recommended import Recommended
from gnnxai.metrics import (
    AccAuc,
    Auroc,
    BestAuroc,
    Contrastivity,
    Correlation,
    DeletionAuc,
    Fidelity,
    FidelityAt,
    MotifGap,
    OwnSize,
    RobustFidelity,
    Sanity,
    Shd,
    Stability,
    Time,
    Validity,
    WrongClass,
)

if TYPE_CHECKING:
    import pandas as pd

METRICS: dict[str, type[Metric]] = {
    "auroc": Auroc,
    "shd": Shd,
    "fidelity": Fidelity,
    "acc_auc": AccAuc,
    "deletion_auc": DeletionAuc,
    "wrong_class": WrongClass,
    "contrastivity": Contrastivity,
    "sanity": Sanity,
    "time": Time,
    "motif_gap": MotifGap,
    "best_auroc": BestAuroc,
    "correlation": Correlation,
    "fidelity_at": FidelityAt,
    "own_size": OwnSize,
    "robust_fidelity": RobustFidelity,
    "stability": Stability,
    "validity": Validity,
}


def _classes(target: Target, instances: Instances, classes: Any) -> Tensor | None:
    if classes is None:
        return None
    count = target.outputs(instances.select(instances.ids.new_zeros(1))).size(1)
    if target.regression:
        values = isinstance(classes, Tensor) and classes.is_floating_point()
        require(
            values and classes.numel() == len(instances) * count,
            "For a regression, classes= takes the values to explain, as floats of shape "
            f"{(len(instances), count)}. To choose an output, pass column= to Target.",
        )
        return classes.detach().reshape(-1, count).to(instances.device, copy=True)
    chosen = as_integers("classes", classes)
    require(
        len(chosen) in (1, len(instances)),
        f"classes must be one class, or one for each of the {len(instances)} instances.",
    )
    for value in set(chosen):
        require(0 <= value < count, f"Class {value} does not exist: the model has {count} classes.")
    return torch.tensor(chosen, device=instances.device).expand(len(instances)).clone()


def explain(
    target: Target,
    graphs: Data | HeteroData | Iterable[Data | HeteroData],
    explainer: Explainer | None = None,
    *,
    seeds: int | Iterable[int] | None = None,
    nodes: Any = None,
    links: Any = None,
    classes: Any = None,
    fit_on: Any = None,
    directed: bool = False,
) -> Explanation:
    """Explain the target's predictions for graphs, or for `nodes` or `links` of one graph.

    Args:
        target: The model.
        graphs: A `Data` or `HeteroData`, a `Batch`, or a collection or loader of those. Node and
            link tasks take one graph.
        explainer: The method, fitted or not. By default `Recommended()`.
        nodes: For a node task, the nodes to explain, as ids or as a boolean mask. In a typed graph,
            `(type, nodes)`.
        links: For a link task, the pairs to explain, as `[2, count]`. In a typed graph,
            `(relation, pairs)`.
        seeds: One row of scores for each. By default seed 0, or a fitted explainer's seeds.
        classes: The class to explain, for all or for each. By default the predicted one. For a
            regression, a tensor of the values that masks and screening are to keep.
        fit_on: The graphs, nodes or links that a learned explainer is fitted on. By default those
            explained. An explainer that is already fitted is not fitted again.
        directed: Score each column of `edge_index` by itself. By default the two directions of
            an edge share a score in graphs where every edge has its reverse.

    Returns:
        One instance per graph, node or link, with `scores` as `[seeds, edges]`.
    """
    require(isinstance(target, Target), "Wrap the model first: gnnxai.Target(model, task=...).")
    explainer = Recommended() if explainer is None else explainer
    require(
        isinstance(explainer, Explainer),
        "explainer must be a gnnxai explainer, as in GNNExplainer(). Wrap one of PyG's "
        f"algorithms in gnnxai.pyg.FromPyG. Got {explainer!r}.",
    )
    require_choice("directed", directed, (True, False, "auto"))
    chosen = (explainer.fitted_seeds or (0,)) if seeds is None else as_integers("seeds", seeds)
    require(len(set(chosen)) == len(chosen), f"seeds must differ; got {list(chosen)}.")
    require(0 <= min(chosen) <= max(chosen) < 2**32, "seeds must lie between 0 and 2**32 - 1.")
    for task, given in (("node", nodes), ("link", links)):
        wrong = given is not None and task != target.task
        require(not wrong, f'{task}s= is for task="{task}"; this target has task="{target.task}".')
    with torch.inference_mode(False), seeded(0):
        graphs, subjects = as_graphs(graphs), links if nodes is None else nodes
        checked, instances = prepare(target, graphs, subjects, directed is True)
        explained, training, fit_classes = _classes(checked, instances, classes), None, None
        if fit_on is not None:
            source, centres = (fit_on, None) if target.task == "graph" else (graphs, fit_on)
            other, training = prepare(target, source, centres, directed is True)
            checked = checked.having(checked.traits.joined(other.traits))
            if (
                explained is not None
                and not target.regression
                and len(as_integers("classes", classes)) == 1
            ):
                fit_classes = explained[:1].expand(len(training))
        target.traits = checked.traits  # for the caller's own `run` and `predict`
        result = run(checked, instances, explainer, tuple(chosen), explained, training, fit_classes)
    labels = labels_of(target, graphs, instances.ids.tolist())
    return replace(result, context=replace(result.context, labels=labels))


def _require_result(target: Target, result: Explanation) -> None:
    require(isinstance(target, Target), "Wrap the model first: gnnxai.Target(model, task=...).")
    require(isinstance(result, Explanation), "result must be what gnnxai.explain returns.")


def _checked_on(target: Target, result: Explanation) -> list[str]:
    """Give the target its traits on the result's instances. Logs and returns any warnings."""
    probe = result.instances.select(probes(result.instances))
    require(probe.graph.task == target.task, "The result is for another task.")
    warnings = [] if result.level in result.raw.levels else [NO_EDGE_SCORES]
    if result.model not in (None, target.fingerprint):
        warnings.append("These scores explain another model than the one they are evaluated on.")
    for warning in warnings:
        log.warning(warning)
    with target.computing(), in_range(target.device):
        target.traits = check(target, probe)
        logits = target.outputs(result.instances)
        require_defined(target, logits, result.instances.ids)
        target.traits = replace(target.traits, reach=find_reach(target, result.instances, logits))
    return warnings


def choose_size(target: Target, result: Explanation, sparsity: float = 0.7) -> Explanation:
    """Let any ranking choose its size, as EiG-Search does.

    Args:
        target: The model that was explained.
        result: What `explain` returned.
        sparsity: The least share of an instance's items that stays outside.

    Returns:
        The result with a `subgraph`: per seed and instance, the top items with the highest
        p(class) alone, less p(class) without them.
    """
    _require_result(target, result)
    require(result.level in result.raw.levels, NO_EDGE_SCORES)
    with torch.inference_mode(False), seeded(0):
        _checked_on(target, result)
        with target.computing():
            return OwnSize(sparsity=sparsity).chosen(target, result)


def evaluate(
    target: Target,
    result: Explanation,
    metrics: Sequence[str | Metric] | str = ("fidelity",),
    ground_truth: Any = None,
    level: str | None = None,
) -> "pd.DataFrame":
    """Measure an explanation.

    Args:
        target: The model that was explained. Another one gets a warning.
        result: What `explain` returned.
        metrics: Names, or objects from `gnnxai.metrics`.
        ground_truth: Per instance, a 0/1 mask over the columns of its graph's `edge_index`; at
            another level, over its nodes, its features or its `x`. For a typed graph, a dict of
            those by type. A list of masks in place of one holds alternatives, of which
            "best_auroc" takes the best and other metrics the union. "correlation" takes numbers.
        level: What to judge: "edges", "nodes", "features" or "attributes". By default the result's.

    Returns:
        A row per measure, or per point `x` of a curve, with its `mean` and its `std` over seeds.
        `undefined` counts the values that do not exist; they are left out of the means.
    """
    import pandas as pd

    _require_result(target, result)
    chosen, result = [], result.at(level)
    for metric in [metrics] if isinstance(metrics, str | Metric) else metrics:
        if not isinstance(metric, Metric):
            require_choice("A metric", metric, METRICS)
            metric = METRICS[metric]()
        metric.check(ground_truth is not None, target.regression)
        require(
            result.explainer is not None or not metric.needs_explainer,
            f"{type(metric).__name__} explains again, and a loaded result has no explainer.",
        )
        chosen.append(metric)
    with torch.inference_mode(False), seeded(0):
        rows, warnings = [], _checked_on(target, result)
        truth, signed = None, any(metric.truth_form == "values" for metric in chosen)
        if ground_truth is not None:
            truth = cut_truth(result.instances, ground_truth, result.level, signed)
        for metric in chosen:
            for name, values in measured(metric, target, result, truth).items():
                summary = values.summary()
                points = [(None, summary["mean"], summary["std"])]
                if values.x is not None:
                    points = list(zip(summary["x"], summary["mean"], summary["std"], strict=True))
                rest = summary["undefined"], values.higher_is_better
                rows += [(name, *point, *rest) for point in points]
    columns = ["metric", "x", "mean", "std", "undefined", "higher_is_better"]
    frame = pd.DataFrame(rows, columns=columns).astype({"x": float, "mean": float, "std": float})
    if result.approximation:
        frame["approximation"] = result.approximation
    if warnings:
        frame["warning"] = " ".join(warnings)
    return frame.set_index("metric", drop=False).rename_axis(None)
