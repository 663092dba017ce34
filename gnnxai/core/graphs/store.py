"""The attributes of the input's graphs, joined by level."""

import math
import re
from collections.abc import Collection, Hashable, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from typing import Any

import numpy as np
import torch
from torch import Tensor
from torch_geometric.data import Data

from gnnxai.core.graphs.types import Types
from gnnxai.core.system.errors import DataError

NOTES: tuple[str, ...] = (
    "smiles",
    "elements",
    "bond_orders",
    "tokens",
    "names",
    "predicates",
    "feature_names",
)
NOTES += ("name", "caution", "group_names")
IDS = "#ids"  # each row's place in its own graph, kept where an index attribute points at rows
_INPUTS = ("x", "pos", "edge_attr", "edge_weight")
_LEVELS = {"x": 0, "edge_attr": 1, "edge_weight": 1}
_STRUCTURE = ("edge_index", "batch", "ptr", "num_nodes")
_LABEL = re.compile(
    r"^(node_|edge_|graph_)?y(\d*$|_)|truth|"
    r"(^|_)(label|target|class|gt|mask|motif|rationale|explanation)(s|es)?(\d*$|_)",
    re.IGNORECASE,
)


def is_label(name: str) -> bool:
    """Whether an attribute's name is one that labels and ground truth go by."""
    return _LABEL.search(name) is not None


@dataclass(frozen=True, eq=False)
class Store:
    """Graphs hold row numbers into these tensors, so cutting them copies none."""

    node: dict[str, Tensor]
    edge: dict[str, Tensor]
    graph: dict[str, Tensor]
    notes: list[dict[str, Any]]  # per input graph, what drawings use: atoms, words, names
    ragged: dict[str, list[Tensor]] = field(default_factory=dict)  # any other, per input graph
    points_at: dict[str, str] = field(default_factory=dict)  # index attributes: "node" or "edge"
    axes: dict[str, int] = field(default_factory=dict)  # the axis of the rows, if not the first
    left_out: dict[str, str] = field(default_factory=dict)  # the reason, per tensor not kept
    types: Types | None = None  # of a typed graph

    @property
    def names(self) -> list[str]:
        found = (*self.node, *self.edge, *self.graph, *self.ragged)
        return [name for name in found if not name.startswith("#")]

    @cached_property
    def schema(self) -> Hashable:
        """The attributes' names, kinds and shapes, without their values or numbers of rows."""
        levels = (self.node, self.edge, self.graph)
        kinds = [[(k, t.dtype, t.shape[1:], bool(len(t))) for k, t in v.items()] for v in levels]
        return repr((kinds, list(self.ragged), self.points_at, self.axes))

    @cached_property
    def node_cost(self) -> int:
        """A node's share of memory, in edges. Wide features count as more."""
        return 1 + sum(values[:1].numel() for values in self.node.values()) // 128

    @cached_property
    def feature_widths(self) -> list[int]:
        """Per type of nodes, how many of the columns of `x` are its features."""
        if self.types is None:
            return [self.node["x"][0].numel() if "x" in self.node else 0]
        shapes = {c.kind: c.shape for c in self.types.columns if c.stored == "x"}
        return [math.prod(shapes.get(kind, (0,))) for kind in self.types.nodes]

    @property
    def feature_count(self) -> int:
        return sum(self.feature_widths)

    @cached_property
    def feature_numbers(self) -> Tensor:
        """`[types, columns of x]`: the features, numbered type after type; -1 for padding."""
        device = self.node["x"].device
        widths = torch.tensor(self.feature_widths, device=device)[:, None]
        column = torch.arange(self.node["x"][0].numel(), device=device)
        return torch.where(column < widths, column + widths.cumsum(0) - widths, -1)

    @cached_property
    def unbatchable(self) -> set[str]:
        """The attributes whose rows differ in shape between graphs."""
        return {k for k, parts in self.ragged.items() if len({p.shape[1:] for p in parts}) > 1}

    @cached_property
    def featureless(self) -> bool:
        """Whether all nodes have the same `x`."""
        x = self.node.get("x")
        return x is None or all(bool((rows == x[0]).all()) for rows in x.split(4096))


def _lengths(values: list[Tensor]) -> np.ndarray:
    return np.array([len(value) for value in values])


def _rows_first(
    data: Data, key: str, values: list[Tensor], sizes: np.ndarray
) -> tuple[list[Tensor], int]:
    """The values with the axis along which PyG joins them in front, and which axis that was."""
    axis = data.__cat_dim__(key, values[0])
    if axis is None or not values[0].dim():
        return [value[None] for value in values], 0
    if not axis % values[0].dim():
        return values, 0
    lengths = _lengths(values)
    # PyG's rule is meant for lists of pairs, not for a table with a row per node or edge.
    if key != "face" and (lengths != 2).any() and (lengths[:, None] == sizes).all(0).any():
        return values, 0
    return [value.movedim(axis, 0) for value in values], axis


def _level(key: str, values: list[Tensor], sizes: np.ndarray, names: Sequence[str]) -> str:
    lengths = _lengths(values)
    fits = lengths[:, None] == sizes
    shapes = np.array([value.shape[1:] == values[0].shape[1:] for value in values])
    if key in _LEVELS and not (good := fits[:, _LEVELS[key]] & shapes).all():
        bad = int(good.argmin())
        raise DataError(
            f"{names[bad]}: `{key}` has shape {tuple(values[bad].shape)}; expected "
            f"{(int(sizes[bad, _LEVELS[key]]), *values[0].shape[1:])}."
        )
    (nodes, edges), single = fits.all(0), (lengths == 1).all()
    if not shapes.all():
        return "ragged"
    if edges and ("edge" in key or not (nodes or single)):
        return "edge"
    return "node" if nodes else "graph" if single else "ragged"


def _points_at(
    graphs: Sequence[Data], key: str, values: list[Tensor], sizes: np.ndarray, level: str
) -> str | None:
    """What the attribute's values are places of, going by how PyG shifts them in a batch."""
    if values[0].dtype not in (torch.int32, torch.int64) or key in _INPUTS or "batch" in key:
        return None
    shifts = [data.__inc__(key, value) for data, value in zip(graphs, values, strict=True)]
    if not all(isinstance(shift, int) for shift in shifts) or not any(shifts):
        return None
    by_nodes, by_edges = (np.array(shifts)[:, None] == sizes).all(0)

    def within(counts: np.ndarray) -> bool:
        pairs = zip(values, counts.tolist(), strict=True)
        return all(bool(((value >= 0) & (value < count)).all()) for value, count in pairs)

    if by_nodes and within(sizes[:, 0]):
        return "node"
    return "edge" if (by_edges or level == "edge") and within(sizes[:, 1]) else None


def require_finite(key: str, level: str, values: list[Tensor], names: Sequence[str]) -> None:
    for name, value in zip(names, values, strict=True):
        if not value.isfinite().all():
            row, *column = (~value.isfinite()).nonzero()[0].tolist()
            feature = f", feature {column[0]}" if column else ""
            raise DataError(f"{name}: `{key}` is NaN or infinite at {level} {row}{feature}.")


def build_store(
    graphs: Sequence[Data],
    items: list[dict[str, Any]],
    sizes: np.ndarray,
    names: Sequence[str],
    device: torch.device,
    taken: Collection[str] | None,
) -> Store:
    """`taken` names what the model may read; None is everything.

    Of the rest, explainers get the plain attributes of nodes, edges and graphs, but no labels.
    """
    notes = [{k: item[k] for k in NOTES if isinstance(item.get(k), str | list)} for item in items]
    store = Store({}, {}, {}, notes)
    for key in dict.fromkeys(key for item in items for key in item):
        wanted = taken is None or key in taken
        if key in _STRUCTURE or (is_label(key) and not wanted):
            continue
        values: list[Any] = [item.get(key) for item in items]
        if wanted and all(isinstance(value, int | float) for value in values):
            values = list(torch.tensor(values, device="cpu"))
        dense = [isinstance(value, Tensor) and value.layout == torch.strided for value in values]
        if not all(dense):
            reason = f"{names[dense.index(False)]} has no dense tensor `{key}`"
            if key in _LEVELS:
                raise DataError(f"{reason}.")
            if any(isinstance(value, Tensor) for value in values):
                store.left_out[key] = reason
            continue
        values, axis = _rows_first(graphs[0], key, values, sizes)
        level = _level(key, values, sizes, names)
        if wanted and (kind := _points_at(graphs, key, values, sizes, level)):
            store.points_at[key] = kind
            counts = sizes[:, int(kind == "edge")].tolist()
            getattr(store, kind)[IDS] = torch.cat([torch.arange(n, device=device) for n in counts])
        if axis:
            store.axes[key] = axis
        if level == "ragged":
            store.ragged[key] = [value.detach().to(device, copy=True) for value in values]
            continue
        joined = getattr(store, level)[key] = torch.cat(values).detach().to(device)
        if key in _INPUTS and joined.is_floating_point() and not joined.sum().isfinite():
            require_finite(key, level, values, names)
    return store
