"""Graph-level pooling, remembered per forward pass so that the model and a loss can share it."""

from collections.abc import Callable, Sequence

import torch
from torch import Tensor

from gnnxai.core.graphs.graph import Graph
from gnnxai.core.ops.sparse import product, segment_max

# Keyed by kind, tensor and its version. Each entry holds its input, which keeps the id unique.
Pools = dict[tuple[str, int, int], tuple[Tensor, Tensor]]


def _once(kind: str, x: Tensor, pools: Pools, compute: Callable[[], Tensor]) -> Tensor:
    key = kind, id(x), x._version
    if key not in pools:
        pools[key] = x, compute()
    return pools[key][1]


def remember_joined(parts: Sequence[Tensor], joined: Tensor, pools: Pools) -> None:
    pools["joined", len(parts), joined._version] = parts[0], joined


def side_by_side(layers: list[Tensor], pools: Pools) -> list[Tensor]:
    """The model's own concatenation of these layers, if it made one, and else the layers."""
    first, joined = pools.get(("joined", len(layers), 0), (None, None))
    return [joined] if joined is not None and first is layers[0] and not joined._version else layers


def pool_max(x: Tensor, graph: Graph, pools: Pools) -> Tensor:
    return _once("max", x, pools, lambda: segment_max(x, graph.batch, len(graph)))


def pool_sum(x: Tensor, graph: Graph, pools: Pools) -> Tensor:
    def constants() -> tuple[Tensor, Tensor]:
        return x.new_ones(len(x)), torch.arange(len(x), device=x.device)

    ones, nodes = graph.constant("nodes", constants)
    return _once("sum", x, pools, lambda: product(x, ones, nodes, graph.batch, len(graph)))


def readout(layers: list[Tensor], graph: Graph, pools: Pools) -> list[Tensor]:
    """Each layer's rows at the centres; for whole graphs, all layers' maxima and their means."""
    layers = [h if h.dim() == 2 else h.flatten(1) for h in layers]
    if graph.centre is not None or not layers:
        return [*map(graph.at_centres, layers)]
    layers = side_by_side(layers, pools)
    maxima = [pool_max(h, graph, pools) for h in layers]
    sums = [pool_sum(h, graph, pools) for h in layers]
    return [torch.cat(maxima, 1), torch.cat(sums, 1) / graph.node_ptr.diff()[:, None]]
