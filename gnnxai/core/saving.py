"""Explainers on disk: their dataclass fields as JSON, and their tensors as arrays."""

import dataclasses
import importlib
import sys
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path
from typing import Any

import numpy as np
from torch import Tensor

from gnnxai.core.system.errors import DataError, GnnxaiError, UnsupportedError
from gnnxai.core.system.storage import Bundle, load_bundle

Allowed = Callable[[type], bool]


def _encoded(value: Any, name: str, tensors: dict[str, Tensor], allowed: Allowed) -> Any:
    def inner(item: Any, key: object) -> Any:
        return _encoded(item, f"{name}.{key}", tensors, allowed)

    if isinstance(value, np.generic):
        return value.item()
    if value is None or isinstance(value, bool | int | float | str):
        return value
    if isinstance(value, Tensor):
        tensors[name] = value
        return {"tensor": name}
    if type(value) in (list, tuple):
        return {type(value).__name__: [inner(item, i) for i, item in enumerate(value)]}
    if isinstance(value, dict):
        pairs = enumerate(value.items())
        return {"dict": [[inner(key, f"key{i}"), inner(item, i)] for i, (key, item) in pairs]}
    if dataclasses.is_dataclass(value) and allowed(kind := type(value)):
        state = {field.name: getattr(value, field.name) for field in dataclasses.fields(value)}
        if all(field.init for field in dataclasses.fields(value)) and set(vars(value)) <= set(
            state
        ):
            path = [kind.__module__, kind.__qualname__]
            return {"class": path, "fields": {key: inner(item, key) for key, item in state.items()}}
    raise UnsupportedError(
        f"{name} is a {type(value).__name__}, which cannot be saved without pickle. An explainer "
        "must keep its state in dataclass fields, as numbers, text and tensors."
    )


def _class(module: str, name: str, allowed: Allowed) -> Any:
    """A file never decides what is imported, beyond gnnxai itself."""
    if module.startswith("gnnxai.") and "__" not in module:
        with suppress(ImportError):
            importlib.import_module(module)
    found: Any = sys.modules.get(module)
    for part in name.split("."):
        found = getattr(found, part, None)
    if not (isinstance(found, type) and dataclasses.is_dataclass(found) and allowed(found)):
        raise DataError(f"It needs the class {module}.{name}. Import that first.")
    return found


def _decoded(value: Any, tensors: dict[str, Tensor], allowed: Allowed) -> Any:
    def inner(item: Any) -> Any:
        return _decoded(item, tensors, allowed)

    match value:
        case {"tensor": name}:
            return tensors[name]
        case {"list": items}:
            return [*map(inner, items)]
        case {"tuple": items}:
            return tuple(map(inner, items))
        case {"dict": pairs}:
            return {inner(key): inner(item) for key, item in pairs}
        case {"class": [module, name], "fields": state}:
            return _class(module, name, allowed)(**{k: inner(item) for k, item in state.items()})
    return value


def packed(explainer: object, allowed: Allowed) -> Bundle:
    tensors: dict[str, Tensor] = {}
    content = _encoded(explainer, type(explainer).__name__, tensors, allowed)
    return {"kind": "explainer", "explainer": content}, tensors


def load_explainer(path: Path, allowed: Allowed) -> Any:
    meta, tensors = load_bundle(path)
    if meta.get("kind") != "explainer":
        raise DataError(f"{path} is a gnnxai file, but not a saved explainer.")
    try:
        return _decoded(meta["explainer"], tensors, allowed)
    except (GnnxaiError, KeyError, TypeError, AttributeError) as error:
        raise DataError(f"{path} cannot be loaded. {error}") from error
