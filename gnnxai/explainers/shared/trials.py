"""Many variants of instances, each with edges really deleted, in few forward passes."""

from collections.abc import Callable, Iterator
from functools import partial

import torch
from torch import Tensor

from gnnxai.core.explainer import in_chunks
from gnnxai.core.graphs.graph import Graph
from gnnxai.core.graphs.instances import Instances, chunk_limit
from gnnxai.core.model.target import Target
from gnnxai.core.ops.segments import pack
from gnnxai.core.scores import Scores
from gnnxai.core.system.errors import UnsupportedError, listed


def copies(graph: Graph, members: Tensor) -> Iterator[tuple[Tensor, Graph, Tensor, Tensor]]:
    """Copies of `members` within the memory bound: which they are, and `Graph.take`'s result."""
    for run in pack(graph.costs[members], chunk_limit(graph.device)):
        yield run, *graph.take(members[run])


@torch.no_grad()
def try_edges(
    target: Target,
    graph: Graph,
    members: Tensor,
    keep: Callable[[Tensor, Tensor], Tensor],
    drop_isolated: bool,
) -> Tensor:
    """Logits per trial. `keep(edges, trials)` says which of the graph's edges stay in which."""
    logits = []
    for run, part, _, edges in copies(graph, members):
        kept = keep(edges, part.edge_owner + run[0])
        logits.append(target.bind(part.keep(kept, target.drops(drop_isolated)))().logits)
    return torch.cat(logits)


def losses(target: Target, logits: Tensor, classes: Tensor, ids: Tensor) -> Tensor:
    """−log p(class) of subgraphs, for methods that learn from it and so need it finite."""
    found = -target.support(logits, classes)
    bad = ~(target.defined(logits) & found.isfinite())
    if bad.any():
        raise UnsupportedError(
            f"The model's output is NaN or infinite for a subgraph of "
            f"{listed(ids[bad].unique().tolist())}, so nothing can be learned from deleting edges. "
            "CausalScreening takes such subgraphs last, and would work."
        )
    return found


def _without_each(target: Target, instances: Instances, _: Tensor) -> Scores:
    """Logits as `[classes, units]`."""
    graph, owner = instances.graph, instances.unit_owner
    if not instances.num_units:
        return Scores(target.predict(graph)[:0].T)
    return Scores(try_edges(target, graph, owner, lambda e, n: instances.unit[e] != n, False).T)


def leave_one_out(target: Target, instances: Instances, classes: Tensor) -> Tensor:
    """Per unit, how much the loss rises when it alone is deleted. The passes serve every class."""
    graph, owner = instances.graph, instances.unit_owner
    logits = graph.constant(
        ("left out", target.fingerprint),
        lambda: in_chunks(partial(_without_each, target), instances, classes).units.T,
    )
    before = target.support(target.predict(graph).double(), classes)
    return before[owner] + losses(target, logits.double(), classes[owner], instances.ids[owner])
