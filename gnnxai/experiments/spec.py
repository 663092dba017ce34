"""An experiment file: a grid of rows by columns, each cell a job per target."""

import shlex
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from omegaconf import OmegaConf

from gnnxai.core.system.errors import GnnxaiError, require_choice

PROFILES = ("standard", "full", "quick")
Key = tuple[str, str]  # row, column


@dataclass(frozen=True)
class Cell:
    overrides: list[str]
    targets: list[int]
    skip: str | None = None  # the reason, if it is not run
    note: str | None = None


@dataclass(frozen=True)
class Experiment:
    """See docs/reproducing.md for the keys."""

    name: str
    profile: str
    title: str
    kind: str
    rows: dict[str, str]
    columns: dict[str, str]
    base: str = ""
    rules: list[dict[str, Any]] = field(default_factory=list)
    profiles: dict[str, list[dict[str, Any]]] = field(default_factory=dict)
    measures: list[dict[str, Any]] = field(default_factory=list)
    published: dict[str, dict[str, Any]] = field(default_factory=dict)
    claims: list[dict[str, Any]] = field(default_factory=list)
    caveats: list[str] = field(default_factory=list)
    options: dict[str, Any] = field(default_factory=dict)

    @staticmethod
    def load(path: Path, profile: str) -> "Experiment":
        require_choice("profile", profile, PROFILES)
        try:
            content: Any = OmegaConf.to_container(OmegaConf.load(path), resolve=True)
            return Experiment(name=path.stem, profile=profile, **content)
        except Exception as error:
            raise GnnxaiError(f"{path} is not an experiment file: {error}") from error

    def cell(self, row: str, column: str) -> Cell:
        """The base, column and row, then each rule that matches: the shared, then the profile's."""
        parts = [self.base, self.columns[column], self.rows[row]]
        found: dict[str, Any] = {"targets": [0], "skip": None, "note": None}
        for rule in [*self.rules, *self.profiles.get(self.profile, [])]:
            if row in rule.get("rows", [row]) and column in rule.get("columns", [column]):
                parts.append(rule.get("set", ""))
                found |= {key: rule[key] for key in found if key in rule}
        return Cell([item for part in parts for item in shlex.split(part)], **found)

    def cells(self) -> dict[Key, Cell]:
        return {
            (row, column): self.cell(row, column) for column in self.columns for row in self.rows
        }
