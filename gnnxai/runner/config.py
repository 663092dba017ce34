"""A job's configuration, checked once."""

import copy
import inspect
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, fields, replace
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
    require_number,
)
from gnnxai.runner.schema import checked
from gnnxai.runner.sections import Section, build, is_builtin, locate, name_of

AUTO = "auto"
_SECTIONS = ("dataset", "model", "train", "explainer", "align", "sparsity", "metric", "logger")


def _require_seeds(name: str, seeds: Sequence[int]) -> None:
    require(seeds, f"{name} must be a list, as in '{name}=[0,1]'.")
    for seed in seeds:
        require_count(f"Each of {name}", seed, 0)
        require(seed < 2**32, f"Each of {name} must be below 2**32; got {seed}.")
    require(len(set(seeds)) == len(seeds), f"{name} must differ; got {seeds}.")


def _require_space(name: str, space: Any) -> None:
    if isinstance(space, dict) and set(space) == {"low", "high"}:
        for end in ("low", "high"):
            require_number(f"{name}.{end}", space[end], 1e-30)
    else:
        message = f"{name} must be a list of values, or have a low and a high; got {space!r}."
        require(isinstance(space, list) and space, message)


@dataclass
class Tune:
    """The search over settings that are `auto`. `conf/config.yaml` explains each key."""

    by: str
    trials: int
    seeds: list[int]
    limit: int | None
    like: list[str]
    space: dict[str, dict[str, Any] | None]

    def __post_init__(self) -> None:
        require_choice("tune.by", self.by, (AUTO, "auroc", "fidelity"))
        require_count("tune.trials", self.trials)
        _require_seeds("tune.seeds", self.seeds)
        if self.limit is not None:
            require_count("tune.limit", self.limit)
        for section, spaces in self.space.items():
            for name, space in (spaces or {}).items():
                if space is not None:
                    _require_space(f"tune.space.{section}.{name}", space)


@dataclass
class Job:
    """`conf/config.yaml` explains each key. A section is checked by the class that it builds."""

    seeds: list[int]
    target_seed: int
    instances: Any
    limit: int | None
    max_edges: int | None
    directed: Any
    device: str
    baselines: list[str]
    figures: int
    floor: float | None
    test_on: list[str]
    tune: Tune
    class_: Any = None  # the key is `class`
    column: Any = None
    checkpoint: str | None = None
    from_run: str | None = None
    report: bool = True
    dataset: Section = field(default_factory=dict)
    model: Section = field(default_factory=dict)
    train: Section = field(default_factory=dict)
    explainer: Section = field(default_factory=dict)
    align: Section = field(default_factory=lambda: {"name": "none"})
    sparsity: Section = field(default_factory=lambda: {"name": "penalty"})
    metric: Section = field(default_factory=dict)
    logger: Section = field(default_factory=dict)
    content: Section = field(default_factory=dict)  # all of it as composed, for keys and records

    def __post_init__(self) -> None:
        require_choice("device", self.device, (AUTO, "cpu", "cuda"))
        require_choice("directed", self.directed, (AUTO, True, False))
        listed = self.instances if isinstance(self.instances, list) else []
        require(
            self.instances in ("motif", "test", "all")
            or (listed and all(isinstance(each, str | int | float) for each in listed)),
            "instances must be one of motif, test, all, or a list of names and ids as in "
            f"'instances=[aspirin,17]'; got {self.instances!r}.",
        )
        _require_seeds("seeds", self.seeds)
        require_count("target_seed", self.target_seed, 0)
        require(self.target_seed < 2**32, "target_seed must be below 2**32.")
        require_count("figures", self.figures, 0)
        for name in ("limit", "max_edges"):
            if getattr(self, name) is not None:
                require_count(name, getattr(self, name))
        if self.floor is not None:
            require_number("floor", self.floor)
        for name in self.baselines:
            require_choice("Each of baselines", name, ("random", "prior"))
        if is_builtin(self.dataset):
            require_count("dataset.seed", self.dataset.get("seed", 0), 0)

    @staticmethod
    def of(content: Section) -> "Job":
        """Check a composed configuration."""
        sections = {key: content[key] for key in _SECTIONS if content.get(key) is not None}
        for key, section in {"tune": content.get("tune"), **sections}.items():
            require(isinstance(section, dict), f"{key} must be a section; got {section!r}.")
        for name, section in sections.get("metric", {}).items():
            require(isinstance(section, dict), f"metric.{name} must be a section; got {section!r}.")
        settings = {key: content[key] for key in _keys(Job) - set(_SECTIONS) if key in content}
        settings["class_"] = settings.pop("class", None)
        settings["tune"] = {k: v for k, v in content["tune"].items() if k in _keys(Tune)}
        return replace(checked(Job, settings), **sections, content=content)

    @property
    def warnings(self) -> list[str]:
        """On keys that nothing reads. They are allowed, since an interpolation may use them."""
        stray = [key for key in self.content if key not in _keys(Job)]
        stray += [f"tune.{key}" for key in self.content["tune"] if key not in _keys(Tune)]
        for name in ("align", "logger"):
            if "_target_" not in getattr(self, name):
                stray += [f"{name}.{key}" for key in getattr(self, name) if key != "name"]
        return [f"gnnxai has no setting `{key}`, and ignores it." for key in stray]

    def setting(self, key: str) -> Any:
        return lookup(self.content, key)

    def changed(self, values: Mapping[str, Any]) -> "Job":
        """The job with dotted keys set."""
        content = copy.deepcopy(self.content)
        for key, value in values.items():
            parent, _, last = key.rpartition(".")
            section = lookup(content, parent) if parent else content
            require(isinstance(section, dict) and last in section, f"There is no setting {key}.")
            section[last] = value
        if any(key.partition(".")[0] not in _SECTIONS or "." not in key for key in values):
            return Job.of(content)
        # OmegaConf has nothing to check inside these sections, and a search changes them often.
        sections = {key: content[key] for key in _SECTIONS if content.get(key) is not None}
        return replace(self, **sections, content=content) if values else self

    def overridden(self, items: Sequence[str]) -> "Job":
        """The job with overrides such as `["dataset.gamma=0"]`."""
        values = {}
        for item in items:
            key, sign, value = item.partition("=")
            require(sign, f"Expected key=value; got {item!r}.")
            try:
                parsed: Any = OmegaConf.to_container(OmegaConf.from_dotlist([f"value={value}"]))
            except Exception as error:  # YAML's errors and OmegaConf's share no base
                raise GnnxaiError(f"Cannot read the value in {item!r}.") from error
            values[key] = parsed["value"]
        return self.changed(values)

    def class_among(self, classes: Sequence[str]) -> int | None:
        """The class to explain, or None for each instance's predicted one."""
        if self.class_ is None:
            return None
        require(classes, "class= needs classes, and this target predicts values.")
        return _place("class", self.class_, classes)

    def column_among(self, tasks: Sequence[str]) -> int | None:
        """The output to explain, or None if the target has a single task."""
        place = 0 if self.column is None else _place("column", self.column, tasks or ["0"])
        return place if len(tasks) > 1 else None

    @property
    def device_type(self) -> str:
        """Where the job will run. It asks this machine only for "auto"."""
        if self.device != AUTO:
            return self.device
        return "cuda" if torch.cuda.is_available() else "cpu"

    @property
    def torch_device(self) -> torch.device:
        usable = self.device_type == "cpu" or torch.cuda.is_available()
        require(usable, "device=cuda, but torch finds no GPU. Use device=cpu.")
        return torch.device(self.device_type)

    @property
    def method(self) -> dict[str, Section]:
        """The sections that make up the explainer. A pair that cannot go together is refused."""
        sections, name = {"explainer": self.explainer}, name_of(self.explainer)
        takes = inspect.signature(locate(self.explainer)).parameters
        for key, default in (("align", "none"), ("sparsity", "penalty")):
            section = getattr(self, key)
            if key in takes and section.get("_target_"):
                sections[key] = section
            elif name_of(section) != default:
                raise UnsupportedError(
                    f"explainer={name} learns no mask, so it cannot take {key}={name_of(section)}. "
                    "Use gnnexplainer or pgexplainer."
                )
        return sections

    @property
    def searched(self) -> dict[str, Any]:
        """The settings that are `auto`, each with its values or its range."""
        return {
            f"{section}.{name}": space
            for section, settings in self.method.items()
            for name, space in (self.tune.space.get(section) or {}).items()
            if settings.get(name) == AUTO and space is not None
        }

    def build_explainer(self) -> Explainer:
        sections = self.method
        explainer = build(sections.pop("explainer"), **{k: build(v) for k, v in sections.items()})
        require(isinstance(explainer, Explainer), f"{explainer!r} must subclass gnnxai.Explainer.")
        return explainer

    def untuned_explainer(self) -> Explainer:
        """With the first value of each searched setting, to ask what none of them changes."""
        first = {key: s[0] if isinstance(s, list) else s["low"] for key, s in self.searched.items()}
        return self.changed(first).build_explainer()

    @property
    def level(self) -> str:
        """What the explainer ranks."""
        return self.untuned_explainer().scored_level

    def build_metrics(self) -> dict[str, Metric]:
        return {name: build(section) for name, section in self.metric.items()}


def _place(key: str, wanted: Any, names: Sequence[str]) -> int:
    """Of a name in any case, or else of a number that counts from 0."""
    folded, text = [name.casefold() for name in names], str(wanted).casefold()
    if str(wanted) in names or text in folded:
        return names.index(str(wanted)) if str(wanted) in names else folded.index(text)
    require(
        type(wanted) is int and 0 <= wanted < len(names),
        f"{key} must be one of {', '.join(names)}, or a place among those from 0; got {wanted!r}.",
    )
    return wanted


def _keys(kind: type) -> set[str]:
    return {field.name.removesuffix("_") for field in fields(kind)} - {"content"}


def lookup(content: Section, key: str) -> Any:
    value: Any = content
    for part in key.split("."):
        value = value.get(part) if isinstance(value, dict) else None
    return value
