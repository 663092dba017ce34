"""The command line, and the only code that knows Hydra."""

import logging
import os
import sys
import time
import uuid
from collections.abc import Sequence
from functools import cache
from pathlib import Path
from typing import Any, ClassVar, NoReturn

import hydra
import torch
from hydra.core.hydra_config import HydraConfig
from hydra.errors import HydraException
from hydra.experimental.callback import Callback
from hydra.types import RunMode
from joblib import cpu_count, effective_n_jobs
from omegaconf import DictConfig, OmegaConf
from omegaconf.errors import MissingMandatoryValue, OmegaConfBaseException

from gnnxai.core.system.errors import GnnxaiError, require, require_choice
from gnnxai.core.system.progress import show_progress
from gnnxai.core.system.storage import write_text
from gnnxai.experiments.plan import Plan
from gnnxai.experiments.spec import PROFILES, Experiment
from gnnxai.launch import execute, run_step
from gnnxai.report.markup import csv_text
from gnnxai.report.page import write_report
from gnnxai.report.publish import publish
from gnnxai.report.single import run_table
from gnnxai.report.sweep import summarise
from gnnxai.runner.config import Config
from gnnxai.runner.record import read_record
from gnnxai.runner.status import STATUS, Status

# A wheel carries the configs inside the package; a checkout has them at the top.
_PACKAGE = Path(__file__).resolve().parent
CONF = (
    _PACKAGE / "conf" if (_PACKAGE / "conf" / "config.yaml").exists() else _PACKAGE.parent / "conf"
)
OUTPUT_FOLDERS = {"standard": "paper", "full": "paper-full", "quick": "quick"}


def _stop(message: str, code: int = 2) -> NoReturn:
    print(f"error: {message}", file=sys.stderr)
    raise SystemExit(code)


def _resolved(config: DictConfig) -> Config:
    try:
        content: Any = OmegaConf.to_container(config, resolve=True, throw_on_missing=True)
    except MissingMandatoryValue as error:
        raise GnnxaiError(f"Set {error.full_key}, as in {error.full_key}=...") from error
    except OmegaConfBaseException as error:
        raise GnnxaiError(str(error).splitlines()[0]) from error
    content.pop("preset")  # already read, through interpolation
    return content


def _share_cores(launcher: DictConfig) -> bool:
    """Divide the threads among a launcher's workers, and say whether this job runs alone."""
    kind = launcher._target_
    if "joblib" in kind:
        torch.set_num_threads(max(1, cpu_count() // effective_n_jobs(launcher.n_jobs)))
    elif "submitit" in kind:
        torch.set_num_threads(launcher.cpus_per_task or 1)
    return "BasicLauncher" in kind


def _job(config: DictConfig) -> None:
    runtime = HydraConfig.get()
    folder, single = Path(runtime.runtime.output_dir), runtime.mode != RunMode.MULTIRUN
    # A user's classes lie beside their YAML files.
    sys.path += [s.path for s in runtime.runtime.config_sources if s.provider == "command-line"]
    with show_progress(_share_cores(runtime.launcher) or single):  # type: ignore[arg-type]
        if "plan" in config:
            return run_step(Path(config.plan), config.step)
        overrides = list(runtime.overrides.task)
        try:
            status = execute(
                _resolved(config), folder, overrides, (folder if single else folder.parent).name
            )
        except GnnxaiError as error:
            status = Status("refused", overrides, str(error)).write(folder)
    if status.state == "failed":
        logging.getLogger("gnnxai").error(status.traceback)
    if single:
        if status.state != "done":
            _stop(status.message, 1 if status.state == "failed" else 2)
        print(f"\n{run_table(read_record(folder)).text()}\n\nWritten to {folder}")
    elif status.state != "done":
        logging.getLogger("gnnxai").error(status.message)
    return None


class Summary(Callback):
    """Ends a sweep with one table and a list of every failure."""

    started: ClassVar[float] = time.time()

    def on_multirun_end(self, config: DictConfig, **kwargs: Any) -> None:
        root = Path(config.hydra.sweep.dir)
        found = [path.parent for path in root.rglob(STATUS) if path.stat().st_mtime >= self.started]
        if "plan" in config or not found:
            return
        table, failures = summarise(sorted(found, key=lambda path: (len(path.name), path.name)))
        write_text(
            root / "summary.md", table.markdown() + "".join(f"\n    {f}\n" for f in failures)
        )
        write_text(root / "summary.csv", csv_text([table.header, *table.rows]))
        print(f"\n{table.text()}\n\nWritten to {root}")
        _report(failures)


def _report(failures: list[str]) -> None:
    if failures:
        _stop(f"{len(failures)} job(s) failed:\n" + "\n".join(f"  {line}" for line in failures), 1)


def _launch(arguments: Sequence[str]) -> None:
    given, sys.argv = sys.argv, [sys.argv[0], *arguments]
    try:
        hydra.main(str(CONF), "config", version_base="1.3")(_job)()
    finally:
        sys.argv = given


def compose(overrides: Sequence[str], config_dir: Path | None = None) -> Config:
    """The resolved configuration for command-line overrides."""
    search = [f"hydra.searchpath=['file://{config_dir}']"] if config_dir else []
    try:
        with hydra.initialize_config_dir(str(CONF), version_base="1.3"):
            return _resolved(hydra.compose("config", [*search, *overrides]))
    except HydraException as error:
        raise GnnxaiError(str(error).partition("\nConfig search path")[0].strip()) from error


def _experiments(arguments: list[str], config_dir: Path | None) -> None:
    own = ("experiment", "profile", "add", "output")
    given = {
        k: v for k, _, v in (item.lstrip("+").partition("=") for item in arguments) if k in own
    }
    rest = [item for item in arguments if item.lstrip("+").partition("=")[0] not in own]
    launching = [item for item in rest if item.lstrip("+").startswith("hydra")]
    extra = [item for item in rest if item not in launching and item not in ("-m", "--multirun")]
    profile = given.get("profile", "standard")
    require_choice("profile", profile, PROFILES)
    builtin = {path.stem: path for path in sorted(CONF.glob("experiment/*.yaml"))}
    files = builtin | {
        path.stem: path for path in (config_dir.glob("experiment/*.yaml") if config_dir else ())
    }
    names = given["experiment"].split(",")
    for name in names:
        require_choice("experiment", name, [*files, "paper", "report"])
    names = list(builtin) if "paper" in names else [name for name in names if name != "report"]
    # outputs/paper holds the standard profile as the files define it, and nothing else.
    changed = "add" in given or any(not item.startswith(("logger", "device")) for item in extra)
    changed |= any(files[name] != builtin.get(name) for name in names)
    folder = Path(
        given.get("output") or Path("outputs", OUTPUT_FOLDERS[profile] + "-custom" * changed)
    )
    require(
        profile != "quick" or folder.resolve() != Path("outputs/paper").resolve(),
        "The quick profile never writes into outputs/paper.",
    )

    experiments = [Experiment.load(files[name], profile) for name in names]
    composed = cache(lambda overrides: compose(overrides, config_dir))
    plan = Plan(Path("outputs/jobs").resolve(), lambda overrides: composed(tuple(overrides)))
    for experiment in experiments:
        experiment.rows.update(
            {name: f"explainer={name}" for name in given.get("add", "").split(",") if name}
        )
        plan.add(experiment, extra)
    scratch = Path(
        "outputs/launches", f"{time.strftime('%Y-%m-%d_%H-%M-%S')}_{uuid.uuid4().hex[:6]}"
    ).resolve()
    pending = plan.write_pending(scratch / "plan.json")
    if names:
        print(
            f"{len(plan.jobs) - pending} of {len(plan.jobs)} jobs are finished; running {pending}."
        )
    if pending:
        steps = [
            f"+plan='{scratch / 'plan.json'}'",
            f"+step=range({pending})",
            f"hydra.sweep.dir='{scratch}'",
            "hydra.hydra_logging.root.level=WARNING",
        ]
        try:
            _launch(
                [
                    "-m",
                    *(["--config-dir", str(config_dir)] if config_dir else []),
                    *steps,
                    *launching,
                ]
            )
        except SystemExit:  # the launcher has said why; what did finish is still written
            print("The launcher stopped early.", file=sys.stderr)
    for experiment in experiments:
        print(f"\n{publish(experiment, plan.results(experiment), folder)}")
    print(f"\nWritten to {write_report(folder)} and beside it.")
    _report(plan.failures())


def main() -> None:
    arguments = sys.argv[1:]
    if not any(item.lstrip("+").startswith("experiment=") for item in arguments):
        return _launch(arguments)
    arguments = [
        p
        for item in arguments
        for p in (item.split("=", 1) if item.startswith("--config-dir=") else [item])
    ]
    config_dir = None
    for flag in ("--config-dir", "-cd"):
        if flag in arguments[:-1]:
            position = arguments.index(flag)
            config_dir = Path(arguments[position + 1]).resolve()
            del arguments[position : position + 2]
            sys.path.append(os.fspath(config_dir))
    try:
        return _experiments(arguments, config_dir)
    except GnnxaiError as error:
        _stop(str(error))
