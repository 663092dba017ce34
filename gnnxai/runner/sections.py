"""Sections of a configuration, and the objects that their `_target_` names."""

import importlib
import inspect
from collections.abc import Mapping
from typing import Any, get_args, get_origin

from gnnxai.core.system.errors import GnnxaiError, require

Section = dict[str, Any]
_KINDS = {int: "a whole number", float: "a number", str: "text", Mapping: "a section of keys"}


def locate(section: Mapping[str, Any]) -> Any:
    path = section.get("_target_")
    require(isinstance(path, str) and "." in path, f"The option {dict(section)} has no _target_.")
    module, _, name = str(path).rpartition(".")
    try:
        return getattr(importlib.import_module(module), name)
    except (ImportError, AttributeError) as error:
        raise GnnxaiError(f"Cannot load the _target_ {path}: {error}") from error


def _typed(name: str, value: Any, hint: Any) -> Any:
    """A setting, checked against its annotation if that is a plain one."""
    hints = get_args(hint) if type(None) in get_args(hint) else (hint,)
    kind = get_origin(hints[0]) or hints[0]
    if kind not in _KINDS or len(hints) > 2 or (value is None and len(hints) > 1):
        return value
    if kind is str and isinstance(value, int | float):  # a file may be called 2024
        return str(value)
    fits = isinstance(value, int | float if kind is float else kind) and not isinstance(value, bool)
    require(fits, f"{name} must be {_KINDS[kind]}; got {value!r}.")
    return value


def build(section: Mapping[str, Any], *args: Any, **extra: Any) -> Any:
    """Call a section's `_target_` with its other keys. `name` only labels the section."""
    factory = locate(section)
    settings = {
        key: build(value) if isinstance(value, Mapping) and "_target_" in value else value
        for key, value in section.items()
        if key not in ("_target_", "name")
    }
    try:
        signature = inspect.signature(factory)
        signature.bind(*args, **settings, **extra)
    except TypeError as error:
        raise GnnxaiError(f"{name_of(section)}: {error}.") from None
    if section["_target_"].startswith(("gnnxai.", "torch_geometric.")):  # users' hints may be loose
        for key in settings.keys() & signature.parameters.keys():
            hint = signature.parameters[key].annotation
            settings[key] = _typed(f"{name_of(section)}: {key}", settings[key], hint)
    return factory(*args, **settings, **extra)


def is_builtin(section: Mapping[str, Any]) -> bool:
    return str(section.get("_target_")).startswith("gnnxai.")


def name_of(section: Mapping[str, Any]) -> str:
    return str(section.get("name") or str(section.get("_target_")).rpartition(".")[2])
