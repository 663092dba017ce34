"""Cache keys: a hash of the settings, and of all source code that the result comes from."""

import ast
import hashlib
import importlib.util
import json
import sys
from collections.abc import Iterator, Mapping
from functools import cache
from importlib import metadata
from pathlib import Path
from typing import Any, NamedTuple

import torch
import torch_geometric
from torch import Tensor

# The libraries that gnnxai computes with, by import name.
_LIBRARIES = ("torch", "torch_geometric", "numpy", "numba", "scipy")


class _Module(NamedTuple):
    code: str  # without comments and docstrings
    imports: tuple[str, ...]


def _places(top: str) -> list[Path]:
    """Where a top-level module or package lies, without its suffix. Nothing is imported."""
    try:
        spec = importlib.util.find_spec(top)
    except (ImportError, ValueError):
        return []
    if spec is None:
        return []
    folders = spec.submodule_search_locations
    return [*map(Path, folders)] if folders else [Path(str(spec.origin)).with_suffix("")]


def is_library(top: str, standard: bool = False) -> bool:
    """Whether it is installed, or with `standard` also part of Python, and so not a user's own."""
    installed = any({"site-packages", "dist-packages"} & set(p.parts) for p in _places(top))
    return (installed or (standard and top in sys.stdlib_module_names)) and top != "gnnxai"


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


@cache  # the first reading stands, since that is the code which this process runs
def _read(path: Path, module: str) -> _Module:
    try:
        tree, imports = ast.parse(path.read_bytes()), []
    except SyntaxError:  # importing it will say so, if anything does import it
        return _Module("", ())
    package = module.split(".")[: None if path.name == "__init__.py" else -1]
    for node in ast.walk(tree):
        if isinstance(node, ast.Module | ast.ClassDef | ast.FunctionDef):
            node.body = node.body[bool(ast.get_docstring(node)) :]
        elif isinstance(node, ast.ImportFrom):
            parents = package[: len(package) + 1 - node.level] if node.level else []
            source = ".".join([*parents, *filter(None, [node.module])])
            imports += [source, *(f"{source}.{alias.name}" for alias in node.names)]
        elif isinstance(node, ast.Import):
            for alias in node.names:  # `import a.b` also binds `a`
                parts = alias.name.split(".")
                depths = [len(parts)] if alias.asname else range(1, len(parts) + 1)
                imports += [".".join(parts[:depth]) for depth in depths]
    if module.startswith("gnnxai.models."):
        _flatten_core_imports(tree)
    return _Module(ast.dump(tree), tuple(imports))


def _module(name: str) -> _Module:
    top, *rest = name.split(".")
    for stem in (place.joinpath(*rest) for place in _places(top)):
        for path in (stem / "__init__.py", stem.with_name(f"{stem.name}.py")):
            if path.is_file():
                return _read(path, name)
    return _Module("", ())


@cache
def _version(top: str) -> str:
    try:
        return metadata.version(top)
    except metadata.PackageNotFoundError:
        return " ".join(map(metadata.version, metadata.packages_distributions().get(top, ())))


@cache
def _source(root: str, engine: bool) -> str:
    """A hash of a module and of all that it imports, down to installed libraries.

    With `engine`, it also covers `gnnxai.core` and the versions of users' libraries.
    """
    found, waiting, libraries = {}, [root], set()
    while waiting:
        name = waiting.pop()
        top = name.partition(".")[0]
        if name in found or top in sys.stdlib_module_names or top in _LIBRARIES:
            continue
        if not engine and (name == "gnnxai" or name.startswith("gnnxai.core")):
            continue
        if top != root.partition(".")[0] and is_library(top):
            libraries.add(top)
            continue
        found[name], imports = _module(name)
        waiting += [i for i in imports if top != "gnnxai" or i.partition(".")[0] == "gnnxai"]
    text = "".join(found[name] for name in sorted(found))
    text += "".join(_version(top) for top in sorted(libraries) if engine)
    return hashlib.sha256(text.encode()).hexdigest()


def _targets(value: Any) -> Iterator[str]:
    if isinstance(value, Mapping):
        if isinstance(value.get("_target_"), str):
            yield value["_target_"].rpartition(".")[0]
        for item in value.values():
            yield from _targets(item)


def digest(*parts: Any) -> str:
    """A hash of plain values and tensors."""

    def plain(value: Any) -> str:
        if not isinstance(value, Tensor):
            return str(value)
        raw = value.cpu().contiguous().view(-1).view(torch.uint8).numpy()
        return f"{value.dtype}{tuple(value.shape)}{hashlib.sha256(raw.data).hexdigest()}"

    return hashlib.sha256(json.dumps(parts, sort_keys=True, default=plain).encode()).hexdigest()[
        :24
    ]


def key_of(*modules: str, **parts: Any) -> str:
    """The key of what `modules` compute from `parts`, with the code of each `_target_` in those."""
    code = [_source(module, True) for module in sorted({*modules, *_targets(parts)})]
    return digest([_version(name) for name in (*_LIBRARIES, "scikit-learn")], code, parts)


def training_key(**parts: Any) -> str:
    """As `key_of`, less the engine: weights stay good when it changes, and are dear to train.

    Users' caches hold targets under these keys, so what is hashed must not change.
    """
    code = [_source(module, False) for module in sorted(set(_targets(parts)))]
    return digest((1, torch.__version__, torch_geometric.__version__), code, parts)
