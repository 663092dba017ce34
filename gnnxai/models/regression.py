"""Training a target that predicts a value for each node or link of one graph."""

import copy
from collections.abc import Callable, Mapping, Sequence

import torch
from torch import Tensor, nn

from gnnxai.core.engine.call import Call
from gnnxai.core.engine.engine import Engine
from gnnxai.core.graphs.graph import Graph
from gnnxai.core.ops.seeding import seeded
from gnnxai.core.system.progress import progress
from gnnxai.models.training import History, Recipe


def r_squared(predicted: Tensor, values: Tensor) -> float:
    return 1 - float((predicted - values).square().mean() / values.var(correction=0))


def fit_values(
    build: Callable[[], nn.Module],
    graph: Graph,
    values: Tensor,
    split: Mapping[str, Sequence[int]],
    recipe: Recipe,
    seed: int,
) -> tuple[dict[str, Tensor], dict[str, float], History]:
    """The weights with the best validation R², their R² on each split, and the training curve.

    Each epoch is one step, and there are no restarts.
    """
    parts = {name: torch.tensor(index, device=graph.device) for name, index in split.items()}
    scores, state, history = {"val": -torch.inf}, {}, []
    with seeded(1000 * seed), torch.enable_grad():
        engine = Engine(model := build().to(graph.device))
        weights = [*model.parameters()]
        optimiser = torch.optim.Adam(weights, recipe.lr, weight_decay=recipe.weight_decay)
        schedule = torch.optim.lr_scheduler.CosineAnnealingLR(optimiser, recipe.epochs)
        for epoch in progress(range(1, recipe.epochs + 1), "Training the target"):
            model.train()
            loss = (engine(Call(graph))[:, 0] - values)[parts["train"]].square().mean()
            optimiser.zero_grad()
            loss.backward()
            nn.utils.clip_grad_norm_(weights, 2.0)
            optimiser.step()
            schedule.step()
            if epoch % 5 and epoch < recipe.epochs:
                continue
            model.eval()
            with torch.no_grad():
                predicted = engine(Call(graph))[:, 0]
            found = {name: r_squared(predicted[i], values[i]) for name, i in parts.items()}
            history.append({"epoch": epoch, "loss": loss.item(), "val_accuracy": found["val"]})
            if found["val"] >= scores["val"]:
                scores, state = found, copy.deepcopy(model.state_dict())
    return state, scores, history
