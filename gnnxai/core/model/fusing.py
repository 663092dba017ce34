"""Traces a model once for each kind of input, and compares the kernel with the model itself."""

from typing import TYPE_CHECKING

import torch
from torch import Tensor

from gnnxai.core.engine.engine import snapshot
from gnnxai.core.engine.program import UnfusableError
from gnnxai.core.engine.tracing import trace, unknown_layer
from gnnxai.core.graphs.graph import Graph
from gnnxai.core.graphs.store import Store
from gnnxai.core.model.binding import Kernel
from gnnxai.core.model.tolerance import FAILURES, close
from gnnxai.core.ops.seeding import uniform

if TYPE_CHECKING:
    from gnnxai.core.model.target import Target

# Three members, with a hub, a cycle, a loop, a parallel edge, one-way edges and a lone node.
_SOURCE = (1, 2, 3, 4, 0, 2, 0, 1, 0, 3, 5, 5, 4, 8, 10, 7, 9, 8, 9, 12, 11)
_DEST = (0, 0, 0, 0, 1, 1, 2, 2, 3, 3, 4, 4, 5, 7, 7, 8, 8, 9, 10, 11, 12)
_BATCH, _CENTRES = (0,) * 7 + (1,) * 4 + (2,) * 2, (0, 9, 11)


def _probe(store: Store, task: str) -> Graph:
    """The same shape for any input, with attributes from the input's first rows."""

    def rows(level: dict[str, Tensor], count: int) -> Tensor:
        stored = min(map(len, level.values()), default=1)
        if not stored:
            raise UnfusableError("the graphs have no edges")
        return torch.arange(count) % stored

    with torch.device("cpu"):
        counts = (store.node, len(_BATCH)), (store.edge, len(_DEST)), (store.graph, len(_CENTRES))
        return Graph(
            store,
            torch.tensor([_SOURCE, _DEST]),
            torch.tensor(_BATCH),
            *(rows(*count) for count in counts),
            centre=torch.tensor(_CENTRES) if task == "node" else None,
        )  # type: ignore[misc]


def _agrees(target: "Target", graph: Graph) -> bool:
    """With the model itself on a smaller graph, and with PyG's layers under masks."""
    draws = uniform(torch.arange(graph.num_edges, device="cpu"))
    rest = graph.keep(draws > 0.3).take(torch.arange(2, device="cpu"))[0]
    with torch.no_grad():
        raw = target.plain(**target.signature.arguments(rest, {}))
        pairs = [(target.bind(rest)().logits, target.logits(target.rows(raw, rest)))]
    for meaning in ("message", "weight"):
        mask = (0.2 + 0.8 * draws).requires_grad_()
        ours, theirs = target.bind(graph, meaning, "nodes")(mask), target.run(graph, mask, meaning)
        slopes = [torch.autograd.grad(o.logits[:, -1].sum(), mask)[0] for o in (ours, theirs)]
        pairs += [(ours.logits, theirs.logits), (slopes[0], slopes[1])]
        pairs += zip(ours.embeddings, theirs.embeddings, strict=True)
    return all(close(ours.detach(), theirs.detach(), 1e-3) for ours, theirs in pairs)


def fuse(target: "Target", store: Store) -> Kernel | str:
    """The model's kernel for inputs like these, or the reason why it has none."""
    if reason := unknown_layer(target.model):
        return reason
    try:
        with torch.inference_mode(False), torch.enable_grad():
            traced = snapshot(target.model), target.signature, _probe(store, target.task)
            kernel = Kernel(trace(*traced, target.layers, target.select, target.column))
            if kernel.program.output.level != target.task:
                return f"the output has no row per {target.task}"
            kernel.compiled("nodes", target.task == "node")
            trial = target.having(target.declared).watched()
            trial.kernels = {store.schema: kernel}
            agrees = _agrees(trial, _probe(store, target.task))
    except UnfusableError as error:
        return str(error)
    except FAILURES as error:
        return f"the model fails on a small graph ({error})"
    return kernel if agrees else "the kernel disagrees with the model"
