"""The command line, and the only code that knows Hydra."""

import os
import re
import signal
import sys
import threading
import time
import traceback
from collections.abc import Iterator, Sequence
from contextlib import ExitStack, contextmanager
from functools import cache, partial
from pathlib import Path
from typing import Any, ClassVar, NoReturn

import hydra
import torch
from hydra.core.hydra_config import HydraConfig
from hydra.core.override_parser.overrides_parser import OverridesParser
from hydra.core.override_parser.types import Quote, QuotedString
from hydra.core.utils import JobReturn, JobStatus
from hydra.errors import HydraException, OverrideParseException
from hydra.experimental.callback import Callback
from hydra.types import RunMode
from joblib import cpu_count, effective_n_jobs
from omegaconf import DictConfig, OmegaConf
from omegaconf.errors import MissingMandatoryValue, OmegaConfBaseException

from gnnxai.core.system.errors import GnnxaiError, log, require
from gnnxai.core.system.progress import show_progress
from gnnxai.experiments.request import Request, taken, targets_in
from gnnxai.experiments.spec import Targets
from gnnxai.launch import execute, run_experiments, verify, work
from gnnxai.report.single import run_table
from gnnxai.report.sweep import over_targets, summarise, write_summary
from gnnxai.report.verification import sample
from gnnxai.runner.config import Job
from gnnxai.runner.files import REPORT
from gnnxai.runner.record import read_record
from gnnxai.runner.reuse import continued
from gnnxai.runner.sections import Section
from gnnxai.runner.status import STATUS, Status
from gnnxai.workers import end_with_command, supervised

# A wheel carries the configs inside the package; a checkout has them at the top.
_PACKAGE = Path(__file__).resolve().parent
CONF = (
    _PACKAGE / "conf" if (_PACKAGE / "conf" / "config.yaml").exists() else _PACKAGE.parent / "conf"
)
ONE_TARGET = "This is one trained target, and others can differ widely: add targets=10."


def _stop(message: str, code: int = 2) -> NoReturn:
    print(f"error: {message}", file=sys.stderr)
    raise SystemExit(code)


def _one_line(text: object) -> str:
    return " ".join(str(text).partition("\nConfig search path")[0].split())


def _quoted(text: object) -> str:
    return QuotedString(str(text), Quote.single).with_quotes()


def _as_meant(item: str) -> str:
    """Quote a value that Hydra cannot parse, or that is the name of an existing file."""
    key, sign, value = item.partition("=")
    if not sign or item.startswith("-") or value.startswith(("'", '"')):
        return item
    if (CONF / key).is_dir() and re.fullmatch(r"null|true|false|[-\d.]+", value, re.IGNORECASE):
        return f"{key}={_quoted(value)}"  # an option's name, so that Hydra lists those there are
    if not (
        key.endswith(("path", "dir", "checkpoint", "from_run"))
        and os.path.exists(os.path.expanduser(value))
    ):
        try:
            OverridesParser.create().parse_overrides([item])
            return item
        except HydraException:
            if re.match(r"\[[^]]*$|(range|choice|glob)\(", value):  # a slip, and not a name
                return item
    return (
        item if re.fullmatch(r"[a-zA-Z_/][\w/.-]*", value, re.ASCII) else f"{key}={_quoted(value)}"
    )


@contextmanager
def _hydra_errors() -> Iterator[None]:
    """Turn what Hydra, OmegaConf and YAML raise on a configuration into one line."""
    wants_traceback = os.environ.get("HYDRA_FULL_ERROR") == "1"
    os.environ["HYDRA_FULL_ERROR"] = "1"  # so that Hydra raises them, in place of printing them
    try:
        yield
    except Exception as error:
        frame = [frame for frame, _ in traceback.walk_tb(error.__traceback__)][-1]
        theirs = frame.f_globals["__name__"].startswith(("hydra", "omegaconf", "yaml"))
        if wants_traceback or not theirs:
            raise
        cause = error.__cause__ if isinstance(error.__cause__, OmegaConfBaseException) else ""
        message = _one_line(error) + f" {cause}".partition("\n")[0].rstrip()
        if isinstance(error, OverrideParseException):
            message = f"Cannot read {error.override!r}. To give text, quote it: 'key=\"a, b\"'."
        raise GnnxaiError(message) from error
    finally:
        if not wants_traceback:
            del os.environ["HYDRA_FULL_ERROR"]


def _resolved(config: DictConfig) -> Section:
    try:
        content: Any = OmegaConf.to_container(config, resolve=True, throw_on_missing=True)
    except MissingMandatoryValue as error:
        raise GnnxaiError(f"Set {error.full_key}, as in {error.full_key}=...") from error
    except OmegaConfBaseException as error:
        raise GnnxaiError(str(error).splitlines()[0]) from error
    content.pop("preset", None)  # already read, through interpolation
    return content


def _enter(hydra_config: Any) -> None:
    """A user's classes lie beside their YAML files."""
    sources = hydra_config.runtime.config_sources
    sys.path += [s.path for s in sources if s.provider == "command-line" and s.path not in sys.path]


def _is_local(launcher: DictConfig) -> bool:
    return launcher._target_.endswith(("BasicLauncher", "JoblibLauncher", "LocalLauncher"))


def _share_cores(launcher: DictConfig) -> bool:
    """Divide the threads among a launcher's workers, and say whether this job runs alone."""
    kind = launcher._target_
    if "joblib" in kind:
        torch.set_num_threads(max(1, cpu_count() // effective_n_jobs(launcher.n_jobs)))
    elif "submitit" in kind:
        torch.set_num_threads(launcher.cpus_per_task or 1)
    if "joblib" in kind or "LocalLauncher" in kind:
        end_with_command()
    return "BasicLauncher" in kind


def _job(config: DictConfig) -> None:
    runtime = HydraConfig.get()
    folder, single = Path(runtime.runtime.output_dir), runtime.mode != RunMode.MULTIRUN
    _enter(runtime)
    with show_progress(_share_cores(runtime.launcher) or single):  # type: ignore[arg-type]
        if "plan" in config:
            return work(Path(config.plan), None if _is_local(runtime.launcher) else 1)
        overrides = list(runtime.overrides.task)
        try:
            content = _resolved(config)
            content = content if content["from_run"] is None else continued(content, overrides)
            status = execute(content, folder, overrides, (folder if single else folder.parent).name)
        except GnnxaiError as error:
            status = Status("refused", overrides, str(error)).write(folder)
    if status.state == "failed":
        log.error(status.traceback)
    if single:
        if status.state != "done":
            _stop(_one_line(status.message), 1 if status.state == "failed" else 2)
        record = read_record(folder)
        notes = [ONE_TARGET] * (record["target"]["seconds"] > 0 and config.from_run is None)
        notes += [f"Open {REPORT} in a browser."] * config.report
        print(f"\n{run_table(record).text()}\n", *notes, f"Written to {folder}", sep="\n")
    elif status.state != "done":
        log.error(status.message)
    return None


class Summary(Callback):
    """Ends a sweep with one table and a list of every failure."""

    started: ClassVar[float] = time.time()
    joins_targets: ClassVar[bool] = False

    def on_multirun_end(self, config: DictConfig, **kwargs: Any) -> None:
        root = Path(config.hydra.sweep.dir)
        found = [path.parent for path in root.rglob(STATUS) if path.stat().st_mtime >= self.started]
        if "plan" in config or not found:
            return
        _enter(config.hydra)
        found.sort(key=lambda path: (len(path.name), path.name))
        table, failures = (over_targets if self.joins_targets else summarise)(found)
        write_summary(root, table, failures)
        print(f"\n{table.text()}\n\nWritten to {root}")
        _report(failures)


def _report(failures: list[str], what: str = "job(s) failed") -> None:
    if failures:
        _stop(f"{len(failures)} {what}:\n" + "\n".join(f"  {line}" for line in failures), 1)


def _launch(arguments: Sequence[str]) -> None:
    given, sys.argv = sys.argv, [sys.argv[0], *map(_as_meant, arguments)]
    try:
        # A dead job's status file has the failure, so Hydra may go on as after any other job.
        with _hydra_errors(), supervised(lambda: JobReturn(status=JobStatus.COMPLETED)):
            hydra.main(str(CONF), "config", version_base="1.3")(_job)()
    finally:
        sys.argv = given


def _composed(overrides: Sequence[str], config_dir: Path | None, with_hydra: bool) -> DictConfig:
    search = [f"hydra.searchpath=[{_quoted(f'file://{config_dir}')}]"] if config_dir else []
    with _hydra_errors(), hydra.initialize_config_dir(str(CONF), version_base="1.3"):
        return hydra.compose("config", [*search, *map(_as_meant, overrides)], with_hydra)


def compose(overrides: Sequence[str], config_dir: Path | None = None) -> Section:
    """The resolved configuration for command-line overrides."""
    with _hydra_errors():
        return _resolved(_composed(overrides, config_dir, with_hydra=False))


def _cluster_device(launcher: DictConfig) -> str | None:
    """What a Slurm job is given, which the login node cannot tell; None for other launchers."""
    if not launcher["_target_"].endswith("SlurmLauncher"):
        return None
    asked = {**launcher, **(launcher.get("additional_parameters") or {})}
    gpus = any(value for key, value in asked.items() if key.startswith("gpus"))
    return "cuda" if gpus or "gpu" in str(asked.get("gres")) else "cpu"


def _start(
    launcher: DictConfig, launching: Sequence[str], config_dir: Path | None, plan: Path, count: int
) -> None:
    """Local workers each take many jobs, as Hydra needs a second to start one."""
    if _is_local(launcher):
        count = min(count, max(cpu_count(), launcher.get("n_jobs", 1)))
    steps = [f"+plan={_quoted(plan)}", f"+step=range({count})"]
    steps += [f"hydra.sweep.dir={_quoted(plan.parent)}", "hydra.hydra_logging.root.level=WARNING"]
    try:
        _launch(["-m", *([f"--config-dir={config_dir}"] if config_dir else []), *steps, *launching])
    except Exception as error:  # what did finish is still written
        print(f"The launcher stopped early: {_one_line(error)}", file=sys.stderr)


def _experiments(arguments: list[str], config_dir: Path | None) -> None:
    asked = Request.of(arguments, CONF, config_dir)
    extra, launching = [*asked.extra], asked.launching
    launcher = _composed(launching, config_dir, with_hydra=True).hydra.launcher
    if there := _cluster_device(launcher):
        extra.insert(0, f"device={there}")
        extra = [item for item in extra if item != "device=auto"]
    elif "device=cuda" in extra:
        _ = Job.of(compose(["device=cuda"])).torch_device  # a missing GPU stops here
    composed = cache(lambda overrides: Job.of(compose(overrides, config_dir)))
    start = partial(_start, launcher, launching, config_dir)
    if asked.sample:
        cells = sample(asked.experiments, asked.folder, *asked.sample)
        _report(verify(cells, extra, composed, start), "check(s) failed")
    else:
        _report(run_experiments(asked.experiments, extra, asked.folder, composed, start))


def _on_targets(arguments: list[str]) -> None:
    """`targets=` makes a sweep of `target_seed`, whose summary joins the targets."""
    given, rest = taken(arguments, ("targets", "target_seed"))
    seeds = ",".join(map(str, (targets_in(given) or Targets()).moved([0])))
    rest = [item.replace("hydra.run.dir=", "hydra.sweep.dir=", 1) for item in rest]
    place = next((n for n, item in enumerate(rest) if re.match(r"[^-].*=", item)), len(rest))
    Summary.joins_targets = True
    try:
        _launch(["-m", *rest[:place], f"target_seed={seeds}", *rest[place:]])
    finally:
        Summary.joins_targets = False


def _dispatch(arguments: list[str]) -> None:
    keys = taken(arguments, ("experiment", "targets"))[0]
    for key, value in taken(arguments, ("from_run", "checkpoint"))[0].items():
        require(
            not keys or value == "null", f"{key}= gives one target, so drop {'= and '.join(keys)}=."
        )
        if key == "from_run":  # its settings are not Hydra's defaults, and are checked later
            arguments = [re.sub(r"^(?!hydra)(?=\w+\.[\w.]+=)", "++", item) for item in arguments]
    if "experiment" not in keys:
        return _on_targets(arguments) if keys else _launch(arguments)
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
    return _experiments(arguments, config_dir)


def _terminate(number: int, _: object) -> NoReturn:
    raise KeyboardInterrupt(number)


def main() -> None:
    try:
        with ExitStack() as stack:
            if threading.current_thread() is threading.main_thread():
                stack.callback(
                    signal.signal, signal.SIGTERM, signal.signal(signal.SIGTERM, _terminate)
                )
            _dispatch(sys.argv[1:])
    except (GnnxaiError, OSError) as error:
        _stop(_one_line(error))
    except KeyboardInterrupt as stop:
        number = signal.SIGTERM if stop.args == (signal.SIGTERM,) else signal.SIGINT
        _stop(
            "interrupted. What had finished is kept, and the same command goes on from there.",
            128 + number,
        )
