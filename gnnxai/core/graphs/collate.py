"""From PyG `Data` to `Instances`: validation, one canonical edge order, and tied directions."""

import zlib
from collections.abc import Collection, Sequence
from typing import Any

import numpy as np
import torch
from torch import Tensor
from torch_geometric.data import Data, HeteroData

from gnnxai.core.graphs.flatten import edge_list, flatten
from gnnxai.core.graphs.graph import Graph
from gnnxai.core.graphs.instances import Instances
from gnnxai.core.graphs.store import Store, build_store, is_label
from gnnxai.core.graphs.types import TWIN, TYPE, Kind
from gnnxai.core.ops.seeding import mix
from gnnxai.core.system.errors import DataError


def _attributes(data: Data, name: str) -> dict[str, Any]:
    found = data.to_dict()
    if "edge_index" not in found and "pos" in found:  # the model may find its own edges
        found["edge_index"] = torch.empty(2, 0, dtype=torch.long, device="cpu")
    edge_list(found.get("edge_index"), name)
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
        if name in store.names and name not in store.points_at and not is_label(name):
            rows = values.cpu()[parallel].double().reshape(len(parallel), -1).numpy() + 0.0
            for column in rows.T:
                kind[parallel] = mix(kind[parallel], column.copy().view(np.int64))
    order = np.lexsort((kind, pairs))
    return order, kind[order]


def _content_key(item: dict[str, Any]) -> int:
    x = item.get("x")
    rows = b"" if x is None else x.detach()[:4096].float().cpu().contiguous().numpy().tobytes()
    return zlib.crc32(rows, item["num_nodes"])


def _sizes(items: list[dict[str, Any]]) -> np.ndarray:
    return np.array([(item["num_nodes"], item["edge_index"].size(1)) for item in items])


def _stored(
    graphs: Sequence[Any],
    names: list[str],
    device: torch.device,
    taken: Collection[str] | None,
    about: Kind | None,
) -> tuple[list[dict[str, Any]], Store]:
    if not len(graphs):
        raise DataError("There are no graphs to explain.")
    kind = HeteroData if isinstance(graphs[0], HeteroData) else Data
    for data, name in zip(graphs, names, strict=True):
        if not isinstance(data, kind):
            raise DataError(f"{name} is a {type(data).__name__}, not a PyG {kind.__name__} object.")
    if kind is HeteroData:
        return flatten(graphs, names, device, taken, about)
    items = [_attributes(data, name) for data, name in zip(graphs, names, strict=True)]
    return items, build_store(graphs, items, _sizes(items), names, device, taken)


def collate(
    graphs: Sequence[Data | HeteroData],
    directed: bool = False,
    device: torch.device | str = "cpu",
    ids: Sequence[int] | None = None,
    taken: Collection[str] | None = None,
    about: Kind | None = None,
) -> Instances:
    """One instance per graph. A graph's directions are tied if each edge has its reverse.

    In a typed graph that holds for each relation and its twin. `taken` names the attributes that
    the model may read; None is all of them. `about` is the type of the nodes or links to explain.
    """
    device = torch.device(device)
    ids = range(len(graphs)) if ids is None else ids
    names = [f"Graph {i}" for i in ids]
    items, store = _stored(graphs, names, device, taken, about)
    sizes = _sizes(items)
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
    count, relation, twin = 1, np.zeros(len(source), np.int8), np.zeros(len(source), np.int8)
    if store.types is not None:
        count = len(store.types.relations)
        relation, twin = (store.edge[name].cpu().numpy() for name in (TYPE, TWIN))
    order, kind = _canonical((dest * len(batch) + source) * count + relation, store)
    relation, twin = relation[order], twin[order]
    source, dest, local = source[order], dest[order], local[:, order]
    pairs, position = dest * len(batch) + source, np.arange(len(order))
    nth = occurrence(pairs)
    leader = position
    if not directed and len(order):
        pairs, group = pairs * count + relation, owner * count + relation
        wanted = (source * len(batch) + dest) * count + twin
        reverse = np.searchsorted(pairs, wanted) + (nth if count == 1 else occurrence(pairs))
        paired = (np.r_[pairs, -1][np.minimum(reverse, len(pairs))] == wanted) & (twin >= 0)
        symmetric = np.bincount(group[~paired], minlength=len(items) * count) == 0
        tied = symmetric[group] & (kind == kind[np.minimum(reverse, len(pairs) - 1)])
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
