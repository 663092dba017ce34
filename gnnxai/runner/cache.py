"""Results kept under a hash of everything that made them."""

import ast
import hashlib
import importlib.util
import json
from collections.abc import Callable, Iterator, Mapping
from functools import cache
from pathlib import Path
from typing import Any

import torch
import torch_geometric
from filelock import FileLock

from gnnxai.core.system.storage import Bundle, home, load_cached, save_bundle

# Raise this when a change in `gnnxai.core` or `gnnxai.runner` changes a result. Other code needs
# no such care: the source of every `_target_` is part of the key.
REVISION = 1


def _flatten_core_imports(tree: ast.Module) -> None:
    """Name core's modules without their folders, so that its layout is no part of a key."""
    found = {
        place: node
        for place, node in enumerate(tree.body)
        if isinstance(node, ast.ImportFrom) and str(node.module).startswith("gnnxai.core.")
    }
    for node in found.values():
        node.module = "gnnxai.core." + str(node.module).rpartition(".")[2]
    for place, node in zip(found, sorted(found.values(), key=lambda n: str(n.module)), strict=True):
        tree.body[place] = node


@cache
def _parsed(module: str) -> tuple[str, tuple[str, ...]]:
    """A module's code without comments and docstrings, and the modules it imports."""
    try:
        spec = importlib.util.find_spec(module)
    except (ImportError, ValueError):
        spec = None
    if spec is None or not (spec.origin or "").endswith(".py"):
        return "", ()
    tree, imports = ast.parse(Path(str(spec.origin)).read_bytes()), []
    for node in ast.walk(tree):
        if isinstance(node, ast.Module | ast.ClassDef | ast.FunctionDef) and ast.get_docstring(
            node
        ):
            node.body = node.body[1:]
        elif isinstance(node, ast.ImportFrom):
            imports.append(
                importlib.util.resolve_name("." * node.level + (node.module or ""), spec.parent)
            )
        elif isinstance(node, ast.Import):
            imports += [alias.name for alias in node.names]
    folder = Path(str(spec.origin)).parent

    def own(name: str) -> bool:
        if name.split(".")[0] == "gnnxai":
            return name.count(".") > 0 and not name.startswith("gnnxai.core")
        inside = name.split(".")[0] == module.split(".")[0] and "site-packages" not in folder.parts
        return inside or (folder / f"{name}.py").exists()

    if module.startswith("gnnxai.models."):
        _flatten_core_imports(tree)
    return ast.dump(tree), tuple(filter(own, imports))


@cache
def _source(module: str) -> str:
    seen, waiting = set(), [module]
    while waiting:
        if (name := waiting.pop()) not in seen:
            seen.add(name)
            waiting += _parsed(name)[1]
    return hashlib.sha256("".join(_parsed(name)[0] for name in sorted(seen)).encode()).hexdigest()


def _modules(value: Any) -> Iterator[str]:
    if isinstance(value, Mapping):
        if isinstance(value.get("_target_"), str):
            yield value["_target_"].rpartition(".")[0]
        for item in value.values():
            yield from _modules(item)


def key_of(**parts: Any) -> str:
    versions = REVISION, torch.__version__, torch_geometric.__version__
    code = [_source(module) for module in sorted(set(_modules(parts)))]
    text = json.dumps([versions, code, parts], sort_keys=True, default=str)
    return hashlib.sha256(text.encode()).hexdigest()[:24]


def entry(kind: str, key: str) -> Path:
    return home() / kind / f"{key}.npz"


def cached(kind: str, key: str, compute: Callable[[], Bundle]) -> Bundle:
    """Load an entry or compute it. Of several processes that want it, one computes."""
    path = entry(kind, key)
    path.parent.mkdir(parents=True, exist_ok=True)
    with FileLock(path.with_suffix(".lock")):
        found = load_cached(path)
        if found is None:
            found = compute()
            save_bundle(path, *found)
        return found
