"""`Instances` on disk, with only the input's rows that they use."""

from pathlib import Path
from typing import Any

import torch
from torch import Tensor

from gnnxai.core.graphs.graph import Graph
from gnnxai.core.graphs.instances import Instances
from gnnxai.core.graphs.store import Store
from gnnxai.core.graphs.types import Types
from gnnxai.core.system.errors import DataError
from gnnxai.core.system.storage import load_bundle, save_bundle

_LEVELS = ("node", "edge", "graph")
_FIELDS = ("unit", "unit_ptr", "unit_keys", "keys", "ids", "node_ids", "edge_ids", "input_sizes")


def save_instances(
    path: Path, instances: Instances, meta: dict[str, Any], extra: dict[str, Tensor]
) -> None:
    graph = instances.graph
    tensors = {name: getattr(instances, name) for name in _FIELDS}
    tensors |= {"edge_index": graph.edge_index, "batch": graph.batch}
    if graph.centre is not None:
        tensors["centre"] = graph.centre
    for level in _LEVELS:
        used, tensors[f"{level}_rows"] = getattr(graph, f"{level}_rows").unique(return_inverse=True)
        for name, rows in getattr(graph.store, level).items():
            tensors[f"{level}/{name}"] = rows if len(used) == len(rows) else rows[used]
    store, members = graph.store, graph.graph_rows.unique().tolist()
    for name, parts in store.ragged.items():
        tensors |= {f"ragged/{place}/{name}": parts[row] for place, row in enumerate(members)}
    described = {
        "kind": "explanation",
        "notes": [store.notes[row] for row in members],
        "ragged": list(store.ragged),
        "points_at": store.points_at,
        "axes": store.axes,
        "types": store.types and store.types.plain(),
    }
    save_bundle(path, meta | described, tensors | extra)


def _require_in_range(
    path: Path, t: dict[str, Tensor], store: dict[str, dict[str, Tensor]]
) -> None:
    """The compiled kernels trust these indices."""
    batch, members = t["batch"], len(t["graph_rows"])
    limits = {"edge_index": len(batch), "batch": members, "centre": len(batch)}
    limits |= {f"{k}_rows": min(map(len, v.values()), default=2**62) for k, v in store.items()}
    for name in limits.keys() & t.keys():
        if t[name].dtype != torch.long or ((t[name] < 0) | (t[name] >= limits[name])).any():
            raise DataError(f"{path} is damaged: {name} is out of range.")
    owners, own = batch[t["edge_index"]], torch.arange(members, device=batch.device)
    centred = "centre" not in t or (
        len(t["centre"]) == members and bool((batch[t["centre"]].t() == own).all())
    )
    if (batch.diff() < 0).any() or (owners[0] != owners[1]).any() or not centred:
        raise DataError(f"{path} is damaged: its instances overlap.")


def load_instances(
    path: Path, device: torch.device
) -> tuple[Instances, dict[str, Any], dict[str, Tensor]]:
    meta, tensors = load_bundle(path)
    if meta.get("kind") != "explanation":
        raise DataError(f"{path} is a gnnxai file, but not a saved explanation.")
    t = {name: tensor.to(device) for name, tensor in tensors.items()}
    node, edge, whole = (
        {k.split("/", 1)[1]: v for k, v in t.items() if k.startswith(f"{level}/")}
        for level in _LEVELS
    )
    _require_in_range(path, t, {"node": node, "edge": edge, "graph": whole})
    rows = t["node_rows"], t["edge_rows"], t["graph_rows"]
    places = range(len(meta["notes"]))
    ragged = {k: [t[f"ragged/{place}/{k}"] for place in places] for k in meta.get("ragged", ())}
    indices = meta.get("points_at", {}), meta.get("axes", {})
    types = Types.of(meta["types"]) if meta.get("types") else None
    store = Store(node, edge, whole, meta["notes"], ragged, *indices, types=types)
    graph = Graph(store, t["edge_index"], t["batch"], *rows, t.get("centre"))
    return (
        Instances(graph, **{name: t[name] for name in _FIELDS}, population=None, others=None),
        meta,
        t,
    )
