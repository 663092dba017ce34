"""Training a target on a user's graphs: classes or values, for one task or several with gaps."""

import copy
from collections.abc import Callable, Mapping, Sequence

import torch
import torch.nn.functional as F
from torch import Tensor, nn

from gnnxai.core.engine.call import Call
from gnnxai.core.engine.engine import Engine
from gnnxai.core.graphs.graph import Graph
from gnnxai.core.graphs.instances import chunk_limit
from gnnxai.core.ops.seeding import seeded
from gnnxai.core.ops.segments import pack
from gnnxai.core.quality import by_task
from gnnxai.core.system.errors import require
from gnnxai.core.system.progress import progress
from gnnxai.models.training import History, Recipe

State = dict[str, Tensor]


def _area(scores: Tensor, positive: Tensor) -> Tensor:
    """ROC-AUC by ranks, which is quick enough for every epoch. NaN without both kinds."""
    others, own = scores[~positive].sort().values, scores[positive]
    below = torch.searchsorted(others, own) + torch.searchsorted(others, own, right=True)
    return below.sum() / (2 * len(own) * len(others))


class _Objective:
    """Each class of each task weighs the same, however rare. Values count in standard units."""

    def __init__(self, labels: Tensor, train: Tensor, classes: int) -> None:
        self.labels, self.classes = labels.reshape(len(labels), -1).float(), classes
        seen, known = self.labels[train], ~self.labels.isnan()
        self.mean = seen.nanmean(0).nan_to_num()
        spread = (seen - self.mean).square().nanmean(0).sqrt()
        self.spread = torch.where(spread > 0, spread, 1)
        self.weights = known.float()
        for number in range(classes):
            share = (seen == number).sum(0).clamp(min=1) / known[train].sum(0).clamp(min=1)
            self.weights = torch.where(self.labels == number, 1 / (classes * share), self.weights)

    def loss(self, out: Tensor, index: Tensor) -> Tensor:
        labels, weights = self.labels[index].nan_to_num(), self.weights[index]
        out = out.reshape(len(index), -1)
        if not self.classes:
            losses = ((out - labels) / self.spread).square()
        elif out.shape == labels.shape:
            losses = F.binary_cross_entropy_with_logits(out, labels, reduction="none")
        else:
            losses = F.cross_entropy(out, labels[:, 0].long(), reduction="none")[:, None]
        return (losses * weights).sum() / (weights > 0).sum().clamp(min=1)

    def score(self, out: Tensor, index: Tensor) -> float:
        """ROC-AUC, or 1 less the squared error. Minus the loss where one class leaves no area."""
        areas = [
            _area(logits.log_softmax(1)[:, number].contiguous(), labels == number)
            for logits, labels in (by_task(out, self.labels[index], False) if self.classes else ())
            for number in range(self.classes)
        ]
        if areas and not (area := torch.stack(areas).nanmean()).isnan():
            return float(area)
        return (not self.classes) - float(self.loss(out, index))


def _last_layer(model: nn.Module, graph: Graph) -> nn.Module | None:
    """The linear layer whose output the model returns, if there is one."""
    outputs: list[tuple[nn.Module, Tensor]] = []
    layers = [layer for layer in model.modules() if type(layer).__name__ == "Linear"]
    hooks = [m.register_forward_hook(lambda m, _, out: outputs.append((m, out))) for m in layers]
    with torch.no_grad():
        found = Engine(model.eval())(Call(graph)).flatten()
    for hook in hooks:
        hook.remove()
    last = [layer for layer, out in outputs[-1:] if torch.equal(out.flatten(), found)]
    once = last and sum(layer is last[0] for layer, _ in outputs) == 1
    return last[0] if once and last[0].bias is not None else None


def _run(
    model: nn.Module, graph: Graph, objective: _Objective, split: State, recipe: Recipe
) -> tuple[float, State, History]:
    train, val = split["train"], split["val"]
    # Values are learned in standard units, and the last layer is then scaled to the real ones.
    probe = copy.deepcopy(model)
    last = None if objective.classes else _last_layer(probe, graph.take(train[:2])[0])
    scaled = [name for name, layer in probe.named_modules() if layer is last]
    engine = Engine(model)

    def predict(part: Graph) -> Tensor:
        out = engine(Call(part)).reshape(len(part), -1)
        return out * objective.spread + objective.mean if scaled else out

    held = [graph.take(val[run])[0] for run in pack(graph.costs[val], chunk_limit(graph.device))]
    weights = [*model.parameters()]
    optimiser = torch.optim.Adam(weights, recipe.lr, weight_decay=recipe.weight_decay, fused=True)
    schedule = torch.optim.lr_scheduler.CosineAnnealingLR(optimiser, recipe.epochs)
    best, state, history, count = -torch.inf, {}, [], -(-len(train) // recipe.batch_size)
    for epoch in progress(range(1, recipe.epochs + 1), "Training the target"):
        model.train()
        total = torch.zeros((), device=graph.device)
        for index in train[torch.randperm(len(train)).to(train.device)].tensor_split(count):
            loss = objective.loss(predict(graph.take(index)[0]), index)
            optimiser.zero_grad()
            loss.backward()
            nn.utils.clip_grad_norm_(weights, 2.0, foreach=True)
            optimiser.step()
            total += loss.detach()
        schedule.step()
        require(total.isfinite(), "Training gave a loss that is not finite. Lower train.lr.")
        model.eval()
        with torch.no_grad():
            score = objective.score(torch.cat([*map(predict, held)]), val)
        history.append({"epoch": epoch, "loss": float(total) / count, "val_accuracy": score})
        if score >= best:
            best, state = score, copy.deepcopy(model.state_dict())
    for name in scaled:
        state[f"{name}.weight"] *= objective.spread[:, None]
        state[f"{name}.bias"] = state[f"{name}.bias"] * objective.spread + objective.mean
    return best, state, history


def fit_properties(
    build: Callable[[], nn.Module],
    graph: Graph,
    labels: Tensor,
    split: Mapping[str, Sequence[int]],
    classes: int,
    recipe: Recipe,
    seed: int,
) -> tuple[State, History]:
    """The weights with the best validation ROC-AUC or RMSE, and that run's training curve.

    `labels` is `[graphs]`, or `[graphs, tasks]` with NaN for a gap. Values have no `classes`.
    """
    parts = {name: torch.tensor(index, device=graph.device) for name, index in split.items()}
    objective, runs = _Objective(labels, parts["train"], classes), []
    for restart in range(recipe.restarts):
        with seeded(1000 * seed + restart), torch.enable_grad():
            runs.append(_run(build().to(graph.device), graph, objective, parts, recipe))
        if runs[-1][0] >= recipe.enough:
            break
    return max(runs, key=lambda run: run[0])[1:]
