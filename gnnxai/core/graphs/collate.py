"""From PyG `Data` to `Instances`: validation, one canonical edge order, and tied directions."""

import zlib
from collections.abc import Sequence
from typing import Any

import numpy as np
import torch
from torch import Tensor
from torch_geometric.data import Data, HeteroData

from gnnxai.core.graphs.graph import Graph, Store
from gnnxai.core.graphs.instances import Instances
from gnnxai.core.ops.seeding import mix
from gnnxai.core.system.errors import DataError, UnsupportedError

NOTES = ("smiles", "elements", "bond_orders", "tokens", "names", "predicates")
_INPUTS = ("x", "pos", "edge_attr", "edge_weight")
_STRUCTURE = ("edge_index", "batch", "ptr")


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


def _store(
    items: list[dict[str, Any]], sizes: np.ndarray, names: Sequence[str], device: torch.device
) -> Store:
    levels: dict[str, dict[str, Tensor]] = {"node": {}, "edge": {}, "graph": {}}
    for key in dict.fromkeys(key for item in items for key in item):
        values: list[Any] = [item.get(key) for item in items]
        given = [isinstance(value, Tensor) and not value.is_sparse for value in values]
        known = {"x": 0, "edge_attr": 1, "edge_weight": 1}.get(key)
        if known is not None and not all(given):
            raise DataError(f"{names[given.index(False)]} has no dense tensor `{key}`.")
        if key in _STRUCTURE or not all(given):
            continue
        values = [value if value.dim() else value[None] for value in values]
        lengths = np.array([value.size(0) for value in values])
        fits = (lengths[:, None] == sizes).all(0)
        shapes = [value.shape[1:] == values[0].shape[1:] for value in values]
        if known is not None and not (fits[known] and all(shapes)):
            bad = int(((lengths != sizes[:, known]) | ~np.array(shapes)).argmax())
            raise DataError(
                f"{names[bad]}: `{key}` has shape {tuple(values[bad].shape)}; expected "
                f"{(int(sizes[bad, known]), *values[0].shape[1:])}."
            )
        if not all(shapes):
            continue
        if fits[1] and ("edge" in key or not (fits[0] or (lengths == 1).all())):
            level = "edge"
        elif fits[0]:
            level = "node"
        elif (lengths == 1).all():
            level = "graph"
        else:
            continue
        joined = torch.cat(values).detach().to(device)
        if key in _INPUTS and joined.is_floating_point() and not joined.sum().isfinite():
            for name, value in zip(names, values, strict=True):
                for row, *column in (~value.isfinite()).nonzero()[:1].tolist():
                    feature = f", feature {column[0]}" if column else ""
                    raise DataError(
                        f"{name}: `{key}` is NaN or infinite at {level} {row}{feature}."
                    )
        levels[level][key] = joined
    notes = [{k: item[k] for k in NOTES if isinstance(item.get(k), str | list)} for item in items]
    return Store(levels["node"], levels["edge"], levels["graph"], notes)


def occurrence(keys: np.ndarray) -> np.ndarray:
    """For sorted keys, how many equal ones come before each."""
    position = np.arange(len(keys))
    starts = np.r_[True, keys[1:] != keys[:-1]][: len(keys)]
    return position - np.maximum.accumulate(np.where(starts, position, 0))


def _content_key(item: dict[str, Any]) -> int:
    x = item.get("x")
    rows = b"" if x is None else x.detach()[:4096].float().cpu().contiguous().numpy().tobytes()
    return zlib.crc32(rows, item["num_nodes"])


def collate(
    graphs: Sequence[Data],
    directed: bool = False,
    device: torch.device | str = "cpu",
    ids: Sequence[int] | None = None,
) -> Instances:
    """One instance per graph. A graph's directions are tied if each edge has its reverse."""
    device = torch.device(device)
    ids = range(len(graphs)) if ids is None else ids
    names = [f"Graph {i}" for i in ids]
    items = [_attributes(data, name) for data, name in zip(graphs, names, strict=True)]
    if not items:
        raise DataError("There are no graphs to explain.")
    sizes = np.array([(item["num_nodes"], item["edge_index"].size(1)) for item in items])
    store = _store(items, sizes, names, device)
    members = np.arange(len(items))
    node_start, edge_start = (np.cumsum(sizes, 0) - sizes).T
    batch, owner = np.repeat(members, sizes[:, 0]), np.repeat(members, sizes[:, 1])
    local = np.concatenate([item["edge_index"].cpu().numpy() for item in items], 1).astype(np.int64)
    for bad in np.flatnonzero(((local < 0) | (local >= sizes[owner, 0])).any(0))[:1]:
        raise DataError(
            f"{names[owner[bad]]}: edge {bad - edge_start[owner[bad]]} joins nodes "
            f"{local[0, bad]} and {local[1, bad]}, but ids run from 0 to "
            f"{sizes[owner[bad], 0] - 1}."
        )

    source, dest = local + node_start[owner]
    order = np.argsort(dest * len(batch) + source, kind="stable")
    source, dest, local = source[order], dest[order], local[:, order]
    pairs, position = dest * len(batch) + source, np.arange(len(order))
    nth = occurrence(pairs)
    leader = position
    if not directed and len(order):
        wanted = source * len(batch) + dest
        reverse = np.searchsorted(pairs, wanted) + nth
        paired = np.r_[pairs, -1][np.minimum(reverse, len(pairs))] == wanted
        symmetric = np.bincount(owner[~paired], minlength=len(items)) == 0
        leader = np.where(symmetric[owner], np.minimum(position, reverse), position)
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
