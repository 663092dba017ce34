"""An experiment file: a grid of rows by columns, each cell a job per target.

docs/reproducing.md explains the keys.
"""

import shlex
from collections.abc import Iterable
from contextlib import suppress
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any

from omegaconf import OmegaConf

from gnnxai.core.system.errors import (
    GnnxaiError,
    log,
    require,
    require_choice,
    require_count,
    require_number,
)
from gnnxai.runner.schema import checked

PROFILES = ("standard", "full", "quick")
# Each kind, with the options that it cannot do without.
KINDS = {
    "table": (),
    "gap": (),
    "leaderboard": ("groups",),
    "statistics": (),
    "curves": ("metric",),
    "sweep": ("x", "lines"),
    "drawings": ("nodes", "across"),
    "effects": ("share", "places"),
}
MAX_TARGETS = 1000
Key = tuple[str, str]  # row, column


@dataclass(frozen=True)
class Targets:
    """The command line's `targets=` and `target_seed=`."""

    count: int | None = None
    first: int = 0

    def __post_init__(self) -> None:
        require_count("target_seed", self.first, 0)
        if self.count is not None:
            require_count("targets", self.count)
            require(self.count <= MAX_TARGETS, f"targets may be {MAX_TARGETS:,} at most.")

    def moved(self, seeds: Iterable[int]) -> list[int]:
        return [self.first + seed for seed in (range(self.count) if self.count else seeds)]


@dataclass
class Measure:
    metric: str
    label: str = ""
    at: Any = None  # a curve's point, or "mean"; for accuracy, one of `test_on`
    scale: float = 1
    format: str = ".3f"
    mean_only: bool = False
    worst: bool = False
    marked: bool = True  # whether a table marks the best row
    miss: float | None = None  # a cell that is worse than the published one by more is a gap

    def __post_init__(self) -> None:
        try:
            format(0.5, self.format)
        except ValueError:
            raise GnnxaiError(f"format must be one such as .3f; got {self.format!r}.") from None

    @property
    def name(self) -> str:
        return self.label or self.metric + f" at {self.at}" * (self.at is not None)

    def text(self, value: float) -> str:
        """In the measure's format, but 2110 where so many digits would give 2.11e+03."""
        text = format(value, self.format)
        return f"{float(text):.0f}" if self.format.endswith("g") and "e+" in text else text


@dataclass
class Rule:
    """An empty `skip` or `note` leaves that of earlier rules, and None clears it."""

    rows: list[str] | None = None
    columns: list[str] | None = None
    set: str = ""
    targets: Any = None  # their number, or their seeds
    skip: str | None = ""
    note: str | None = ""
    against: str | None = None  # in a gap, the row from which this one changes one thing
    slow: bool = False  # too slow for `make verify`

    def __post_init__(self) -> None:
        if isinstance(self.targets, list):
            for seed in self.targets:
                require_count("Each of targets", seed, 0)
            distinct = 0 < len(self.targets) == len({*self.targets})
            require(distinct, f"targets must be different seeds; got {self.targets}.")
        elif self.targets is not None:
            self.targets = list(Targets(self.targets).moved([]))

    def picks(self, row: str, column: str) -> bool:
        pairs = (row, self.rows), (column, self.columns)
        return all(names is None or name in names for name, names in pairs)


@dataclass
class Profiles:
    standard: list[Rule] = field(default_factory=list)
    full: list[Rule] = field(default_factory=list)
    quick: list[Rule] = field(default_factory=list)


@dataclass
class Comparison:
    row: str
    measure: Measure
    above: Any = None  # a row or a number, or a list of those
    below: Any = None
    column: str | None = None
    other_column: str | None = None
    gain: float | None = None  # the published one, where `published` does not give it
    smallest: float | None = None  # of interest, where the paper shows no gain

    def __post_init__(self) -> None:
        for name in ("gain", "smallest"):
            if getattr(self, name) is not None:
                require_number(name, getattr(self, name), 0)
        one_side = (self.above is None) != (self.below is None)
        valid = self.others and all(isinstance(o, str | int | float) for o in self.others)
        require(one_side and valid, f"The test of {self.row!r} needs either `above` or `below`.")

    @property
    def others(self) -> list[Any]:
        given = self.below if self.above is None else self.above
        return given if isinstance(given, list) else [given]


@dataclass
class Claim:
    text: str
    tests: list[Comparison]
    columns: list[str] | None = None
    consistency: bool = False
    topic: str | None = None  # its line in the report's overview
    smallest: float = 0  # for the tests that have none of their own
    ceiling: float | None = None  # the best value that there can be
    ratio: bool = False  # compare logarithms

    def __post_init__(self) -> None:
        require_number("smallest", self.smallest, 0)
        require(self.tests, f"The claim {self.text!r} has no tests.")


@dataclass
class Finding:
    """What a gap's rows show about cells of another experiment, or about its claims' gains."""

    experiment: str
    cause: str  # in a few words, or "cause not found"
    text: str
    topic: str | None = None
    rows: list[str] | None = None
    columns: list[str] | None = None
    measures: list[str] | None = None
    of: list[str] = field(default_factory=lambda: ["cell", "gain"])

    def __post_init__(self) -> None:
        for kind in self.of:
            require_choice("Each of a finding's `of`", kind, ("cell", "gain"))


@dataclass
class Options:
    metric: str | None = None
    xlabel: str | None = None
    ylabel: str | None = None
    panels: list[list[str]] = field(default_factory=list)
    x: list[float] = field(default_factory=list)
    lines: dict[str, list[str]] = field(default_factory=dict)
    nodes: int | None = None
    across: int | None = None
    seeds: int | None = None
    top: int | None = None
    share: float | None = None
    shrink: float = 1
    places: int | None = None
    directed: list[str] = field(default_factory=list)
    groups: dict[str, list[str]] = field(default_factory=dict)  # of columns
    searches: dict[str, list[str]] = field(default_factory=dict)  # per metric, rows

    def __post_init__(self) -> None:
        for name in ("nodes", "across", "seeds", "top", "places"):
            if getattr(self, name) is not None:
                require_count(f"options.{name}", getattr(self, name))
        require(self.shrink > 0, "options.shrink must be above 0.")
        for line, rows in self.lines.items():
            fits = len(rows) in (1, len(self.x))
            require(fits, f"options.lines.{line} must have one row, or one for each of options.x.")


@dataclass
class Cell:
    overrides: list[str]
    targets: list[int]
    skip: str | None = None  # the reason, if it is not run
    note: str | None = None
    against: str | None = None
    slow: bool = False


@dataclass
class Experiment:
    name: str
    profile: str
    title: str
    kind: str
    rows: dict[str, str]
    columns: dict[str, str]
    base: str = ""
    rules: list[Rule] = field(default_factory=list)
    profiles: Profiles = field(default_factory=Profiles)
    measures: list[Measure] = field(default_factory=list)
    published: dict[str, dict[str, Any]] = field(default_factory=dict)
    claims: list[Claim] = field(default_factory=list)
    findings: list[Finding] = field(default_factory=list)
    caveats: list[str] = field(default_factory=list)
    options: Options = field(default_factory=Options)
    chosen: Any = None  # the command line's `Targets`

    @staticmethod
    def load(
        path: Path, profile: str, added: Iterable[str] = (), targets: Targets | None = None
    ) -> "Experiment":
        """Read and check a file. Each of the `added` explainers gets a row."""
        require_choice("profile", profile, PROFILES)
        try:
            content: Any = OmegaConf.to_container(OmegaConf.load(path), resolve=True)
            content = {**content}
        except Exception as error:
            raise GnnxaiError(f"{path} is not an experiment file: {error}") from error
        with suppress(TypeError, AttributeError, KeyError):  # the check below names a wrong shape
            for claim in content["claims"]:
                shared = claim.pop("measure", {})
                for test in claim["tests"]:
                    test["measure"] = shared | test.get("measure", {})
        try:
            for key in ("name", "profile", "chosen"):
                require(key not in content, f"`{key}` is not a key.")
            found = checked(Experiment, content | {"name": path.stem, "profile": profile})
            rows = found.rows | {name: f"explainer={name}" for name in added}
            found = replace(found, rows=rows, chosen=targets)
            found._check()
        except GnnxaiError as error:
            raise GnnxaiError(f"{path}: {error}") from error
        return found

    @property
    def active_rules(self) -> list[Rule]:
        """The shared rules, then the profile's."""
        return [*self.rules, *getattr(self.profiles, self.profile)]

    def _check(self) -> None:
        """That the keys agree with each other."""
        options = self.options
        require_choice("kind", self.kind, KINDS)
        require(self.rows and self.columns, "rows and columns must not be empty.")
        for name in KINDS[self.kind]:
            require(getattr(options, name), f"kind: {self.kind} needs options.{name}.")
        measured = self.kind not in ("sweep", "gap") or self.measures
        require(measured, f"kind: {self.kind} needs a measure.")
        costed = self.kind != "leaderboard" or len(self.measures) > 1
        require(costed, "kind: leaderboard needs measures of quality, and last one of cost.")
        sized = self.kind != "drawings" or options.top or options.share
        require(sized, "kind: drawings needs options.top or options.share.")

        tests = [test for claim in self.claims for test in claim.tests]
        rows = [o for test in tests for o in (test.row, *test.others) if isinstance(o, str)]
        rows += [row for group in (*options.panels, *options.lines.values()) for row in group]
        rows += [row for group in options.searches.values() for row in group]
        rows += [rule.against for rule in self.active_rules if rule.against]
        columns = [c for test in tests for c in (test.column, test.other_column) if c]
        columns += [column for claim in self.claims for column in claim.columns or ()]
        columns += [column for group in options.groups.values() for column in group]
        for what, names, known in (("row", rows, self.rows), ("column", columns, self.columns)):
            for name in names:
                require(name in known, f"There is no {what} {name!r}.")

        # These may name a row that only `add=` brings, so they are no error.
        rules = self.active_rules
        unused = {*self.published, *(r for rule in rules for r in rule.rows or ())} - {*self.rows}
        named = [*self.published.values(), *(rule.columns or () for rule in rules)]
        unused |= {column for names in named for column in names} - {*self.columns}
        for name in sorted(unused):
            log.warning(
                "%s has no row or column %r, which a rule or a value names.", self.name, name
            )
        self.cells()

    def cell(self, row: str, column: str) -> Cell:
        """The base, column and row, then each rule that matches."""
        parts, cell = [self.base, self.columns[column], self.rows[row]], Cell([], [0])
        for rule in self.active_rules:
            if rule.picks(row, column):
                parts.append(rule.set)
                cell.targets = rule.targets or cell.targets
                cell.skip = cell.skip if rule.skip == "" else rule.skip
                cell.note = cell.note if rule.note == "" else rule.note
                cell.against, cell.slow = rule.against or cell.against, rule.slow or cell.slow
        try:
            cell.overrides = [item for part in parts for item in shlex.split(part)]
        except ValueError as error:
            raise GnnxaiError(f"The overrides of {row!r} on {column!r}: {error}.") from error
        return replace(cell, targets=(self.chosen or Targets()).moved(cell.targets))

    def printed(self, key: Key, number: int) -> Any:
        """The paper's value for a cell's measure, or None."""
        values = self.published.get(key[0], {}).get(key[1], [])
        values = values if isinstance(values, list) else [values]
        return values[number] if number < len(values) else None

    def cells(self) -> dict[Key, Cell]:
        return {
            (row, column): self.cell(row, column) for column in self.columns for row in self.rows
        }
