"""A result as one HTML page: the model's quality, what it learned overall, and every instance."""

import html
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING, Any

import numpy as np
import torch

from gnnxai.core import quality
from gnnxai.core.exports import summary
from gnnxai.core.exports.cards import cards, rounded
from gnnxai.core.exports.frames import notes_of
from gnnxai.core.exports.ranking import names_of, shown_level
from gnnxai.core.exports.structures import is_molecule
from gnnxai.core.exports.trials import Predicted
from gnnxai.core.graphs.instances import Instances
from gnnxai.core.model.checks import check, probes
from gnnxai.core.model.target import Target
from gnnxai.core.system.devices import in_range
from gnnxai.core.system.errors import UnsupportedError, require
from gnnxai.core.system.storage import write_text
from gnnxai.drawing import sketch
from gnnxai.drawing.page import filled

if TYPE_CHECKING:
    from gnnxai.core.explanation import Explanation

MAX_INSTANCES, IN_NOTEBOOK = 5000, 24
FEWEST_JUDGED = 30
LISTED = 30  # groups, and fragments


class Overview:
    """The effects of groups and fragments, on a sample of the instances if there are many."""

    def __init__(self, target: Target | None, instances: Instances) -> None:
        self.effects, self.instances = list[summary.Effect](), instances
        if target and target.task == "graph" and is_molecule(instances.graph.store.notes[0]):
            chosen = np.random.default_rng(0).permutation(len(instances))[: summary.MAX_MOLECULES]
            self.instances = instances.select(torch.tensor(sorted(chosen), device=instances.device))
            self.effects = summary.effects(target, self.instances)

    def _row(self, effect: summary.Effect) -> dict[str, Any]:
        graph, examples = self.instances.graph, []
        for place, molecule, atoms in effect.examples:
            name = graph.store.notes[int(graph.graph_rows[place])].get("name", "")
            drawing = sketch.of_molecule(molecule) | {"items": sorted(atoms)}
            examples.append({"name": str(name), "sketch": drawing})
        numbers = {key: rounded(getattr(effect, key)) for key in ("mean", "low", "high")}
        about = {key: getattr(effect, key) for key in ("name", "count", "column")}
        return about | numbers | {"examples": examples}

    def _listed(self, kind: str) -> list[dict[str, Any]]:
        """The first by either of the page's two orders."""
        own = [effect for effect in self.effects if effect.kind == kind]
        strongest = {each.name for each in sorted(own, key=lambda each: -each.assured)[:LISTED]}
        return [self._row(e) for n, e in enumerate(own) if n < LISTED or e.name in strongest]

    def content(self) -> dict[str, Any] | None:
        about = {"molecules": len(self.instances), "fewest": summary.FEWEST}
        lists = {kind: self._listed(kind) for kind in ("group", "fragment")}
        return about | lists if self.effects else None


def with_target(result: "Explanation", target: Target | None) -> "Explanation":
    """The result with its model, as checked on its instances."""
    if target is None:
        return result
    require(isinstance(target, Target), "Wrap the model first: gnnxai.Target(model, task=...).")
    require(result.model in (None, target.fingerprint), "These scores explain another model.")
    with target.computing(), in_range(target.device):
        target = target.having(check(target, result.instances.select(probes(result.instances))))
    return replace(result, context=replace(result.context, target=target))


def _quality(result: "Explanation", found: Sequence[Predicted]) -> list[quality.Quality]:
    context, logits = result.context, [each.logits for each in found if each.logits is not None]
    if context.quality or not logits:
        return [*context.quality]
    labels = torch.from_numpy(np.concatenate([each.label for each in found]))
    about = found[0].regression, [context.quantity], "the instances shown"
    return quality.qualities(torch.cat(logits), labels, labels, *about)


def _no_deletion(result: "Explanation") -> str | None:
    if result.context.target is None:
        return "the model is not at hand. Pass target= to to_html."
    try:
        result.context.target.require_deletion("The check", result.level, result.level == "nodes")
    except UnsupportedError as error:
        return str(error)
    return None


def _words(result: "Explanation") -> list[str]:
    """What an instance and an item are called."""
    first = result[0]
    task = first.instances.graph.task
    if task == "graph" and is_molecule(notes_of(first)[0]):
        return ["molecule", {"edges": "bond", "nodes": "atom"}.get(result.level, "feature")]
    return [task, result.level.removesuffix("s")]


@torch.no_grad()
def page(
    result: "Explanation",
    title: str | None = None,
    overview: Overview | None = None,
    most: int = MAX_INSTANCES,
) -> str:
    require(len(result), "There is no instance to show.")
    result, context = result.at(shown_level(result)), result.context
    overview = overview or Overview(context.target, result.instances)
    shown, reason, found, drawn = result[:most], _no_deletion(result), [], []
    for part in shown.parts():
        found.append(Predicted.of(part))
        drawn += cards(part, found[-1], reason is None)
    rows = _quality(result, found)
    # A run has warned already, and a handful of instances can show no skill.
    judged = [] if context.quality else [row for row in rows if row["count"] >= FEWEST_JUDGED]
    doubts = [quality.warning(row) for row in judged if row["better"] is False]
    method = result.method + (f" ({result.approximation})" if result.approximation else "")
    content = {
        "title": title
        or f"{method}: {names_of(shown[0])[0] if len(result) == 1 else 'explanations'}",
        "method": method,
        "seeds": len(result.seeds),
        "deterministic": result.deterministic,
        "mask": bool(result.explainer and result.explainer.learns_mask),
        "signed": result.signed,
        "total": len(result),
        "words": _words(result),
        "regression": found[0].regression,
        "classes": [*map(str, context.classes)],
        "outputs": 0 if found[0].readings is None else found[0].readings.shape[1],
        "quantity": context.quantity,
        "quality": sorted(rows, key=lambda row: row["task"] != context.quantity),
        "warnings": [*dict.fromkeys([*doubts, *context.warnings, *result.warnings])],
        "summary": context.summary,
        "unchecked": reason,
        "overview": overview.content(),
        "cards": drawn,
    }
    return filled(content)


def write_page(result: "Explanation", path: str | Path, **options: Any) -> Path:
    write_text(Path(path), page(result, **options))
    return Path(path)


def in_notebook(result: "Explanation") -> str:
    """The first instances, in a frame that keeps the page apart from the notebook."""
    inner = html.escape(page(result, None, Overview(None, result.instances), IN_NOTEBOOK))
    style = "width:100%;height:620px;border:1px solid #ddd"
    return f'<iframe sandbox="allow-scripts" style="{style}" srcdoc="{inner}"></iframe>'
