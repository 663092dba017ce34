"""What a user asks about: nodes or links of one graph, and the truth about them."""

import copy
import operator
from collections.abc import Iterable, Mapping, Sequence
from typing import Any, NamedTuple

import numpy as np
import torch
from torch import Tensor
from torch_geometric.data import Data, HeteroData

from gnnxai.core.graphs.instances import Instances
from gnnxai.core.graphs.items import NodeItems
from gnnxai.core.graphs.types import SIZES, Kind
from gnnxai.core.system.errors import DataError, GnnxaiError, require, require_choice


def as_integers(name: str, values: Any) -> list[int]:
    values = values.tolist() if hasattr(values, "tolist") else values
    values = list(values) if isinstance(values, Iterable) else [values]
    if values and all(hasattr(v, "__index__") and not isinstance(v, bool) for v in values):
        return [operator.index(value) for value in values]
    raise GnnxaiError(f"{name} must be one or more whole numbers; got {values[:5]}.")


def without_pairs(data: Data | HeteroData) -> Data | HeteroData:
    """Less the pairs and labels of a link split, which belong to no node or edge."""
    data = copy.copy(data)
    for store in data.stores:
        for key in [key for key in store if "edge_label" in key]:
            del store[key]
    return data


class Subjects(NamedTuple):
    about: Kind | None  # their type, in a typed graph
    ends: np.ndarray  # `[count]` or `[count, 2]`, within their types

    @staticmethod
    def of(task: str, data: Data | HeteroData, given: Any) -> "Subjects":
        """From what `explain` takes as `nodes` or `links`."""
        name, about = f"{task}s", None
        require(given is not None, f"A {task} task needs {name}=, the {name} to explain.")
        first = given[0] if isinstance(given, list | tuple) and len(given) == 2 else None
        if isinstance(first, list | tuple) and first and isinstance(first[0], str):
            about, given = tuple(first), given[1]
        elif isinstance(first, str):
            about, given = given
        if isinstance(data, HeteroData):
            kinds = data.node_types if task == "node" else data.edge_types
            example = f"{name}=({kinds[0]!r}, ...)" if kinds else name
            require(about or len(kinds) == 1, f"In a typed graph, name the type, as in {example}.")
            about = about or kinds[0]
            require_choice(f"The type of the {name}", about, kinds)
        else:
            require(about is None, f"{name}= names the type {about!r}, and the graph has no types.")
        if task == "node":
            mask = isinstance(given, Tensor) and given.dtype == torch.bool
            return Subjects(
                about, np.array(as_integers(name, given.nonzero()[:, 0] if mask else given))
            )
        try:
            pairs = torch.as_tensor(given, device="cpu")
        except (ValueError, TypeError, RuntimeError) as error:
            raise GnnxaiError(f"links must be node ids of shape [2, count]: {error}.") from error
        shape = tuple(pairs.shape)
        require(
            shape[:1] == (2,) and len(shape) < 3, f"links must have shape [2, count]; got {shape}."
        )
        return Subjects(about, np.array(as_integers(name, pairs.flatten())).reshape(2, -1).T)

    def table(self, whole: Instances, ids: Sequence[int] | None) -> tuple[list[int], np.ndarray]:
        """The instances' ids, and for every id its place or places in the flat graph."""
        types, columns = whole.graph.node_types.cpu().numpy(), []
        kinds = [self.about] if self.ends.ndim == 1 else (self.about or [None] * 3)[::2]
        for kind, wanted in zip(kinds, self.ends.reshape(len(self.ends), -1).T, strict=True):
            known = whole.graph.store.types
            own = np.flatnonzero(types == (known.nodes.index(kind) if known else 0))
            if len(outside := wanted[(wanted < 0) | (wanted >= len(own))]):
                typed = f" of type {kind!r}" * bool(kind)
                raise DataError(
                    f"Node {outside[0]}{typed} does not exist: the graph has nodes 0 to "
                    f"{len(own) - 1}."
                )
            if self.ends.ndim == 1:
                return wanted.tolist(), own
            columns.append(own[wanted])
        numbers = [*(range(len(self.ends)) if ids is None else ids)]
        table = np.zeros((max(numbers) + 1, 2), np.int64)
        table[numbers] = np.stack(columns, 1)
        return numbers, table


def _flat(
    mask: Any, name: str, shapes: Mapping[Any, tuple[int, ...]], device: torch.device
) -> Tensor:
    """One instance's truth, type after type. A type that it leaves out has none."""
    typed = None not in shapes
    require(
        isinstance(mask, Mapping) == typed, f"{name} must {'not ' * (not typed)}be a dict by type."
    )
    given, parts = mask if typed else {None: mask}, []
    for kind in given:
        require_choice(f"Each type in {name}", kind, shapes)
    width = max((shape[1] for shape in shapes.values() if len(shape) > 1), default=0)
    for kind, shape in shapes.items():
        values = torch.as_tensor(given.get(kind, np.zeros(shape)), device=device)
        if values.shape != shape:
            raise DataError(
                f"{name}{f'[{kind!r}]' * typed} must be 0 or 1 in the shape {shape} of its graph; "
                f"it has shape {tuple(values.shape)}."
            )
        parts.append(torch.nn.functional.pad(values, (0, width - shape[1])) if width else values)
    return torch.cat(parts)


def _shapes(instances: Instances, level: str) -> list[dict[Any, tuple[int, ...]]]:
    """Per instance and type, the shape that its truth has."""
    graph, types = instances.graph, instances.graph.store.types
    widths, found = graph.store.feature_widths, []
    sizes = instances.input_sizes if types is None else graph.store.graph[SIZES][graph.graph_rows]
    for row in sizes.tolist():
        nodes, edges = row[: len(widths)], row[len(widths) :]
        columns = {"edges": [edges], "nodes": [nodes], "features": [widths]}.get(
            level, [nodes, widths]
        )
        kinds = [None] if types is None else types.relations if level == "edges" else types.nodes
        found.append(dict(zip(kinds, zip(*columns, strict=True), strict=True)))
    return found


def _alternatives(given: Any, level: str) -> list[Any]:
    """One instance's truth as a list. An axis more than the level has holds alternatives."""
    depth, first = 0, given
    while isinstance(first, Sequence) and not isinstance(first, str) and first:
        depth, first = depth + 1, first[0]
    own = 1 + (level == "attributes")
    depth += own if isinstance(first, Mapping) else getattr(first, "ndim", 0)
    return [*given] if depth == own + 1 and len(given) else [given]


def cut_truth(
    instances: Instances, masks: Any, level: str = "edges", signed: bool = False
) -> Tensor:
    """Masks over each input graph's edges, nodes, features or attributes, cut to the candidates.

    If any instance has alternatives, each is a row, and instances with fewer repeat theirs.
    `signed` takes numbers in place of masks.
    """
    if isinstance(masks, Mapping) or getattr(masks, "ndim", 0) == 1 + (level == "attributes"):
        shared = instances.graph.centre is not None or len(instances) == 1 or level == "features"
        require(shared, "ground_truth must hold one mask per graph.")
        masks = [masks] * len(instances)
    masks = list(masks)
    require(
        len(masks) == len(instances),
        f"ground_truth has {len(masks)} masks for {len(instances)} instances.",
    )
    graph, count, parts = instances.graph, len(instances), []
    owner, ids = graph.batch, instances.node_ids
    if level == "edges":
        owner, ids = (
            graph.edge_owner[instances.candidates],
            instances.edge_ids[instances.candidates],
        )
    rows = ids.split(torch.bincount(owner, minlength=count).tolist())
    for i, (mask, shapes) in enumerate(zip(masks, _shapes(instances, level), strict=True)):
        name, given = f"ground_truth[{i}]", [mask] if signed else _alternatives(mask, level)
        values = torch.stack([_flat(way, name, shapes, instances.device) for way in given])
        values = values if level == "features" else values[:, rows[i]]
        if not (values.isfinite() if signed else (values == 0) | (values == 1)).all():
            wanted = "a finite number" if signed else "0 or 1"
            raise DataError(f"{name} must be {wanted} for each of its graph's {level}.")
        parts.append(values.double() if signed else values.bool())
    ways = torch.arange(max(map(len, parts)), device=instances.device)
    truth = torch.cat([part[ways % len(part)] for part in parts], 1).flatten(1)
    if level not in ("edges", "features"):
        truth = truth[:, NodeItems(instances, level).free.flatten()]
    return truth.squeeze(0)
