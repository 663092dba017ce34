"""From PyG `Data` to `Instances`: validation, one canonical edge order, and tied directions."""

import zlib
from collections.abc import Collection, Sequence
from typing import Any

import numpy as np
import torch
from torch import Tensor
from torch_geometric.data import Data, HeteroData

from gnnxai.core.graphs.graph import Graph
from gnnxai.core.graphs.instances import Instances
from gnnxai.core.graphs.store import IDS, Store, build_store, is_label
from gnnxai.core.ops.seeding import mix
from gnnxai.core.system.errors import DataError, UnsupportedError


def _attributes(data: object, name: str) -> dict[str, Any]:
    if isinstance(data, HeteroData):
        raise UnsupportedError(
            f"{name} is heterogeneous, which no method supports yet. Every method works on a "
            "model of `data.to_homogeneous()`."
        )
    if not isinstance(data, Data):
        raise DataError(f"{name} is a {type(data).__name__}, not a PyG Data object.")
    found = data.to_dict()
    edges = found.get("edge_index")
    if not isinstance(edges, Tensor) or edges.dim() != 2 or len(edges) != 2:
        raise DataError(f"{name} needs an edge_index of shape [2, edges].")
    if edges.is_floating_point() and edges.numel():
        raise DataError(f"{name}: edge_index holds {edges.dtype}; node ids must be integers.")
    found["num_nodes"] = len(found["x"]) if "x" in found else data.num_nodes
    if not found["num_nodes"]:
        raise DataError(f"{name} has no nodes.")
    return found


def occurrence(keys: np.ndarray) -> np.ndarray:
    """For sorted keys, how many equal ones come before each."""
    position = np.arange(len(keys))
    starts = np.r_[True, keys[1:] != keys[:-1]][: len(keys)]
    return position - np.maximum.accumulate(np.where(starts, position, 0))


def _canonical(pairs: np.ndarray, store: Store) -> tuple[np.ndarray, np.ndarray]:
    """The order of the edges, and in that order a hash of each parallel edge's attributes.

    Parallel edges are told apart by their attributes, so that each meets its own reverse.
    """
    order = np.argsort(pairs, kind="stable")
    repeated = pairs[order[1:]] == pairs[order[:-1]]
    kind = np.zeros(len(pairs), dtype=np.int64)
    if not repeated.any():
        return order, kind
    parallel = np.union1d(order[1:][repeated], order[:-1][repeated])
    for name, values in sorted(store.edge.items()):
        if name != IDS and name not in store.points_at and not is_label(name):
            rows = values.cpu()[parallel].double().reshape(len(parallel), -1).numpy() + 0.0
            for column in rows.T:
                kind[parallel] = mix(kind[parallel], column.copy().view(np.int64))
    order = np.lexsort((kind, pairs))
    return order, kind[order]


def _content_key(item: dict[str, Any]) -> int:
    x = item.get("x")
    rows = b"" if x is None else x.detach()[:4096].float().cpu().contiguous().numpy().tobytes()
    return zlib.crc32(rows, item["num_nodes"])


def collate(
    graphs: Sequence[Data],
    directed: bool = False,
    device: torch.device | str = "cpu",
    ids: Sequence[int] | None = None,
    taken: Collection[str] | None = None,
) -> Instances:
    """One instance per graph. A graph's directions are tied if each edge has its reverse.

    `taken` names the attributes that the model may read; None is all of them.
    """
    device = torch.device(device)
    ids = range(len(graphs)) if ids is None else ids
    names = [f"Graph {i}" for i in ids]
    items = [_attributes(data, name) for data, name in zip(graphs, names, strict=True)]
    if not items:
        raise DataError("There are no graphs to explain.")
    sizes = np.array([(item["num_nodes"], item["edge_index"].size(1)) for item in items])
    store = build_store(graphs, items, sizes, names, device, taken)
    members = np.arange(len(items))
    node_start, edge_start = (np.cumsum(sizes, 0) - sizes).T
    batch, owner = np.repeat(members, sizes[:, 0]), np.repeat(members, sizes[:, 1])
    local = np.concatenate([item["edge_index"].cpu().numpy() for item in items], 1).astype(np.int64)
    outside = ((local < 0) | (local >= sizes[owner, 0])).any(0)
    if outside.any():
        bad = outside.argmax()
        raise DataError(
            f"{names[owner[bad]]}: edge {bad - edge_start[owner[bad]]} joins nodes "
            f"{local[0, bad]} and {local[1, bad]}, but ids run from 0 to "
            f"{sizes[owner[bad], 0] - 1}."
        )

    source, dest = local + node_start[owner]
    order, kind = _canonical(dest * len(batch) + source, store)
    source, dest, local = source[order], dest[order], local[:, order]
    pairs, position = dest * len(batch) + source, np.arange(len(order))
    nth = occurrence(pairs)
    leader = position
    if not directed and len(order):
        wanted = source * len(batch) + dest
        reverse = np.searchsorted(pairs, wanted) + nth
        paired = np.r_[pairs, -1][np.minimum(reverse, len(pairs))] == wanted
        symmetric = np.bincount(owner[~paired], minlength=len(items)) == 0
        tied = symmetric[owner] & (kind == kind[np.minimum(reverse, len(pairs) - 1)])
        leader = np.where(tied, np.minimum(position, reverse), position)
    leads = leader == position

    edge_keys = mix(mix(mix(local[0], 0), local[1]), nth)
    keys = np.array([_content_key(item) for item in items], dtype=np.int64)
    np.add.at(keys, owner, edge_keys)

    def tensor(array: np.ndarray) -> Tensor:
        return torch.from_numpy(np.ascontiguousarray(array, dtype=np.int64)).to(device)

    nodes = np.arange(len(batch))
    structure = np.stack([source, dest]), batch, nodes, order, members
    edge_index, batch_tensor, node_rows, edge_rows, graph_rows = map(tensor, structure)
    return Instances(
        Graph(store, edge_index, batch_tensor, node_rows, edge_rows, graph_rows, None),
        unit=tensor((np.cumsum(leads) - 1)[leader]),
        unit_ptr=tensor(np.r_[0, np.cumsum(np.bincount(owner[leads], minlength=len(items)))]),
        unit_keys=tensor(mix(edge_keys[leads], keys[owner[leads]])),
        keys=tensor(keys),
        ids=tensor(np.asarray(ids)),
        node_ids=tensor(nodes - node_start[batch]),
        edge_ids=tensor(order - edge_start[owner]),
        input_sizes=tensor(sizes),
    )
