"""What a command line asks of experiments: which ones, on which targets, and into which folder."""

from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from gnnxai.core.system.errors import require, require_choice
from gnnxai.experiments.spec import PROFILES, Experiment, Targets

OUTPUT_FOLDERS = {"standard": "paper", "full": "paper-full", "quick": "quick"}
# The keys that Hydra never sees.
_OWN = ("experiment", "profile", "add", "output", "targets", "target_seed", "cells", "sample")


def taken(arguments: Sequence[str], keys: Sequence[str]) -> tuple[dict[str, str], list[str]]:
    """The values of `keys`, and the other arguments."""
    pairs = {item: item.lstrip("+").partition("=")[::2] for item in arguments}
    given = {key: value for key, value in pairs.values() if key in keys}
    return given, [item for item in arguments if pairs[item][0] not in keys]


def _number(given: dict[str, str], key: str, default: Any) -> Any:
    """A whole number; any other text is left for the check that names it."""
    text = given.get(key)
    return default if text is None else int(text) if text.isdecimal() else text


def targets_in(given: dict[str, str]) -> Targets | None:
    if "targets" not in given and "target_seed" not in given:
        return None
    return Targets(_number(given, "targets", None), _number(given, "target_seed", 0))


@dataclass(frozen=True)
class Request:
    experiments: list[Experiment]
    folder: Path
    extra: list[str]  # overrides for every job
    launching: list[str]  # overrides for Hydra
    sample: tuple[int, int] | None  # to verify: the number of cells, and the seed that picks them

    @staticmethod
    def of(arguments: Sequence[str], conf: Path, config_dir: Path | None) -> "Request":
        given, rest = taken(arguments, _OWN)
        launching = [item for item in rest if item.lstrip("+").startswith("hydra")]
        extra = [item for item in rest if item not in (*launching, "-m", "--multirun")]
        profile, targets = given.get("profile", "standard"), targets_in(given)
        require_choice("profile", profile, PROFILES)

        builtin = {path.stem: path for path in sorted(conf.glob("experiment/*.yaml"))}
        own = config_dir.glob("experiment/*.yaml") if config_dir else ()
        files = builtin | {path.stem: path for path in own}
        gaps = [name for name in builtin if name.startswith("gaps-")]
        paper = [name for name in builtin if name not in (*gaps, "leaderboard")]
        groups = {"paper": paper, "gaps": gaps, "report": [], "verify": [*files]}
        asked = given["experiment"].split(",")
        for name in asked:
            require_choice("experiment", name, [*files, *groups])
        verifies = "verify" in asked
        require(not verifies or len(asked) == 1, "experiment=verify runs by itself.")
        stray = not verifies and {"cells", "sample"} & {*given}
        require(not stray, "cells= and sample= are for experiment=verify.")
        names = [*dict.fromkeys(each for name in asked for each in groups.get(name, [name]))]

        # outputs/paper holds the standard profile as the files define it, and nothing else.
        changed = "add" in given or any(not item.startswith(("logger", "device")) for item in extra)
        changed |= targets is not None or any(files[name] != builtin.get(name) for name in names)
        usual = OUTPUT_FOLDERS[profile] + "-custom" * (changed and not verifies)
        folder = Path(given.get("output") or Path("outputs", usual))
        require(
            profile != "quick" or folder.resolve() != Path("outputs/paper").resolve(),
            "The quick profile never writes into outputs/paper.",
        )
        added = [name for name in given.get("add", "").split(",") if name]
        experiments = [Experiment.load(files[name], profile, added, targets) for name in names]
        sample = (_number(given, "cells", 6), _number(given, "sample", 0)) if verifies else None
        return Request(experiments, folder, extra, launching, sample)
