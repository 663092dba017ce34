"""Resolved configurations, which are plain dictionaries, and the objects that they name."""

import copy
import importlib
import inspect
from collections.abc import Mapping
from typing import Any

import torch
from omegaconf import OmegaConf

from gnnxai.core.explainer import Explainer
from gnnxai.core.metric import Metric
from gnnxai.core.system.errors import (
    GnnxaiError,
    UnsupportedError,
    require,
    require_choice,
    require_count,
)

Config = dict[str, Any]
AUTO = "auto"


def locate(section: Mapping[str, Any]) -> Any:
    path = section.get("_target_")
    require(isinstance(path, str) and "." in path, f"The option {dict(section)} has no _target_.")
    module, _, name = str(path).rpartition(".")
    try:
        return getattr(importlib.import_module(module), name)
    except (ImportError, AttributeError) as error:
        raise GnnxaiError(f"Cannot load the _target_ {path}: {error}") from error


def build(section: Mapping[str, Any], *args: Any, **extra: Any) -> Any:
    """Call a section's `_target_` with its other keys. `name` only labels the section."""
    factory = locate(section)
    settings = {
        key: build(value) if isinstance(value, Mapping) and "_target_" in value else value
        for key, value in section.items()
        if key not in ("_target_", "name")
    }
    try:
        inspect.signature(factory).bind(*args, **settings, **extra)
    except TypeError as error:
        raise GnnxaiError(f"{name_of(section)}: {error}.") from None
    return factory(*args, **settings, **extra)


def name_of(section: Mapping[str, Any]) -> str:
    return str(section.get("name") or section["_target_"].rpartition(".")[2])


def lookup(config: Config, key: str) -> Any:
    value: Any = config
    for part in key.split("."):
        value = value.get(part) if isinstance(value, dict) else None
    return value


def updated(config: Config, values: Mapping[str, Any]) -> Config:
    """A copy with dotted keys set."""
    config = copy.deepcopy(config)
    for key, value in values.items():
        parent, _, last = key.rpartition(".")
        section = lookup(config, parent) if parent else config
        require(isinstance(section, dict) and last in section, f"There is no setting {key}.")
        section[last] = value
    return config


def assignments(items: list[str]) -> dict[str, Any]:
    """`["a.b=1"]` as `{"a.b": 1}`."""
    found = {}
    for item in items:
        key, sign, value = str(item).partition("=")
        require(sign, f"Expected key=value; got {item!r}.")
        found[key] = OmegaConf.from_dotlist([f"value={value}"]).value
    return found


def method_sections(config: Config) -> Config:
    """The sections that make up the explainer. A pair that cannot go together is refused."""
    sections, name = {"explainer": config["explainer"]}, name_of(config["explainer"])
    takes = inspect.signature(locate(config["explainer"])).parameters
    for key, default in (("align", "none"), ("sparsity", "penalty")):
        if key in takes and config[key].get("_target_"):
            sections[key] = config[key]
        elif name_of(config[key]) != default:
            raise UnsupportedError(
                f"explainer={name} learns no mask, so it cannot take {key}={name_of(config[key])}. "
                "Use gnnexplainer or pgexplainer."
            )
    return sections


def build_explainer(config: Config) -> Explainer:
    sections = method_sections(config)
    explainer = build(sections.pop("explainer"), **{k: build(v) for k, v in sections.items()})
    require(isinstance(explainer, Explainer), f"{explainer!r} must subclass gnnxai.Explainer.")
    return explainer


def build_metrics(config: Config) -> dict[str, Metric]:
    return {name: build(section) for name, section in (config.get("metric") or {}).items()}


def device_of(config: Config) -> torch.device:
    name, present = config["device"], torch.cuda.is_available()
    require_choice("device", name, (AUTO, "cpu", "cuda"))
    require(present or name != "cuda", "device=cuda, but torch finds no GPU. Use device=cpu.")
    return torch.device("cuda" if present and name != "cpu" else "cpu")


def check_settings(config: Config) -> None:
    device_of(config)
    require_choice("directed", config["directed"], (AUTO, True, False))
    require_choice("instances", config["instances"], ("motif", "test", "all"))
    require_choice("tune.by", config["tune"]["by"], (AUTO, "auroc", "fidelity"))
    require_count("target_seed", config["target_seed"], 0)
    require_count("figures", config["figures"], 0)
    require_count("tune.trials", config["tune"]["trials"])
    for key in ("limit", "max_edges", "tune.limit"):
        if lookup(config, key) is not None:
            require_count(key, lookup(config, key))
    for key in ("seeds", "tune.seeds"):
        seeds = lookup(config, key)
        require(isinstance(seeds, list) and seeds, f"{key} must be a list, as in '{key}=[0,1]'.")
        for seed in seeds:
            require_count(f"Each of {key}", seed, 0)
        require(len(set(seeds)) == len(seeds), f"{key} must differ; got {seeds}.")
    require(isinstance(config["baselines"], list), "baselines must be a list.")
    for name in config["baselines"]:
        require_choice("Each of baselines", name, ("random", "prior"))
