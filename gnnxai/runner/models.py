"""From a `model` section to a module: what its class is told of the data."""

import inspect
from typing import Any

import torch
from torch import nn

from gnnxai.core.ops.seeding import built
from gnnxai.core.system.errors import require
from gnnxai.datasets.base import Dataset
from gnnxai.models.base import Shape
from gnnxai.models.typed import TypedShape
from gnnxai.runner.sections import Section, build, locate, name_of

AnyShape = Shape | TypedShape


def shape_of(dataset: Dataset) -> AnyShape:
    first = dataset.graphs[0]
    outputs = len(dataset.tasks) if len(dataset.tasks) > 1 else len(dataset.classes) or 1
    if dataset.about is not None:
        widths = first.num_node_features
        return TypedShape(dataset.task, widths, first.edge_types, dataset.about, outputs)
    return Shape(
        dataset.task,
        tuple(first.x.shape[1:]),
        0 if first.edge_attr is None else first.edge_attr.size(1),
        outputs,
        constant=all(bool((graph.x == first.x[0]).all()) for graph in dataset.graphs),
    )


def shape_from(values: list[Any]) -> AnyShape:
    """A shape that has been through JSON."""
    task, features, *rest = values
    if not isinstance(features, dict):
        return Shape(task, tuple(features), *rest)
    relations, about, outputs = rest
    about = about if isinstance(about, str) else tuple(about)
    return TypedShape(task, features, [*map(tuple, relations)], about, outputs)


def _sizes(shape: AnyShape) -> dict[str, Any]:
    """By the names that PyG's models and ours give them."""
    sizes: dict[str, Any] = dict.fromkeys(("classes", "out_channels"), shape.classes)
    if isinstance(shape, Shape):
        sizes |= dict.fromkeys(("features", "in_channels"), shape.features[0])
        sizes |= {"edge_features": shape.edge_features, "edge_dim": shape.edge_features or None}
    return sizes


def new_model(section: Section, shape: AnyShape, device: torch.device) -> nn.Module:
    """Of the parameters that the section leaves out, the first gets the shape, or each its size."""
    parameters = inspect.signature(locate(section)).parameters
    sizes = {k: v for k, v in _sizes(shape).items() if k in parameters and k not in section}
    first = next(iter(parameters.values()), None)
    takes_shape = (
        first is not None
        and first.name not in (*section, *sizes)
        and first.kind not in (first.KEYWORD_ONLY, first.VAR_KEYWORD)
        and (first.default in (first.empty, None) or first.name == "shape")
    )

    def make() -> nn.Module:
        model = build(section, shape) if takes_shape else build(section, **sizes)
        require(isinstance(model, nn.Module), f"model={name_of(section)} must be a torch module.")
        return model

    return built(make, device)
