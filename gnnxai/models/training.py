"""Training a target. Checkpoints and restarts are chosen by validation accuracy alone."""

import copy
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, replace

import torch
import torch.nn.functional as F
from torch import Tensor, nn

from gnnxai.core.engine.call import Call
from gnnxai.core.engine.engine import Engine
from gnnxai.core.graphs.graph import Graph
from gnnxai.core.graphs.instances import chunk_limit
from gnnxai.core.ops.seeding import seeded
from gnnxai.core.ops.segments import pack
from gnnxai.core.system.errors import require_count, require_number
from gnnxai.core.system.progress import progress

History = list[dict[str, float]]


@dataclass(frozen=True)
class Recipe:
    """Adam with cosine decay. Up to `restarts` runs, until one reaches `enough` on validation."""

    epochs: int = 100
    lr: float = 0.01
    weight_decay: float = 0.0
    batch_size: int = 64
    restarts: int = 1
    enough: float = 1.0

    def __post_init__(self) -> None:
        for name in ("epochs", "batch_size", "restarts"):
            require_count(f"train.{name}", getattr(self, name))
        for name in ("lr", "weight_decay", "enough"):
            require_number(f"train.{name}", getattr(self, name), 0, 1)


class _Task:
    """Node and graph classification behind one interface."""

    def __init__(self, graph: Graph, labels: Tensor, nodes: bool) -> None:
        self.graph, self.labels, self.nodes = graph, labels, nodes

    def part(self, index: Tensor) -> Graph:
        return self.graph if self.nodes else self.graph.take(index)[0]

    def logits(self, engine: Engine, part: Graph, index: Tensor) -> Tensor:
        out = engine(Call(part))
        return out[index] if self.nodes else out

    def held(self, index: Tensor) -> list[tuple[Graph, Tensor]]:
        if self.nodes:
            return [(self.graph, index)]
        runs = pack(self.graph.costs[index], 2 * chunk_limit(index.device))
        return [(self.part(index[run]), index[run]) for run in runs]

    @torch.no_grad()
    def accuracy(self, engine: Engine, parts: list[tuple[Graph, Tensor]]) -> float:
        engine.model.eval()
        hits = [self.logits(engine, g, i).argmax(1) == self.labels[i] for g, i in parts]
        return float(torch.cat(hits).double().mean())


def _run(
    model: nn.Module, task: _Task, split: Mapping[str, Tensor], recipe: Recipe
) -> tuple[float, dict[str, Tensor], History]:
    engine = Engine(model)
    optimiser = torch.optim.Adam(
        model.parameters(), recipe.lr, weight_decay=recipe.weight_decay, fused=True
    )
    schedule = torch.optim.lr_scheduler.CosineAnnealingLR(optimiser, recipe.epochs)
    train, validation = split["train"], task.held(split["val"])
    count = 1 if task.nodes else -(-len(train) // recipe.batch_size)
    every = max(1, recipe.epochs // 200)
    best, state, history = -1.0, {}, []
    for epoch in progress(range(1, recipe.epochs + 1), "Training the target"):
        model.train()
        losses = []
        for index in train[torch.randperm(len(train)).to(train.device)].tensor_split(count):
            part = task.part(index)
            loss = F.cross_entropy(task.logits(engine, part, index), task.labels[index])
            optimiser.zero_grad()
            loss.backward()
            nn.utils.clip_grad_norm_(model.parameters(), 2.0, foreach=True)
            optimiser.step()
            losses.append(loss.item())
        schedule.step()
        if epoch % every == 0:
            accuracy = task.accuracy(engine, validation)
            history.append({"epoch": epoch, "loss": sum(losses) / count, "val_accuracy": accuracy})
            if accuracy >= best:  # of equal checkpoints, the later is the better trained
                best, state = accuracy, copy.deepcopy(model.state_dict())
    return best, state, history


def train(
    build: Callable[[], nn.Module],
    graph: Graph,
    labels: Tensor,
    split: Mapping[str, Sequence[int]],
    nodes: bool,
    recipe: Recipe,
    seed: int,
) -> tuple[dict[str, Tensor], dict[str, float], History]:
    """The chosen weights, their accuracy on each split, and that run's training curve."""
    task = _Task(replace(graph), labels, nodes)
    parts = {name: torch.tensor(index, device=graph.device) for name, index in split.items()}
    runs = []
    for restart in range(recipe.restarts):
        with seeded(1000 * seed + restart), torch.enable_grad():
            runs.append(_run(build().to(graph.device), task, parts, recipe))
        if runs[-1][0] >= recipe.enough:
            break
    _, state, history = max(runs, key=lambda run: run[0])
    with seeded(0):
        engine = Engine(build().to(graph.device))
    engine.model.load_state_dict(state)
    return state, {name: task.accuracy(engine, task.held(i)) for name, i in parts.items()}, history
