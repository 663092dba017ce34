"""A failure costs one job, replaces nothing, and leaves no process behind."""

import os
import shutil
import signal
import subprocess
import threading
import time
from pathlib import Path

import pytest
import torch
from filelock import FileLock
from test_cache import write
from test_cli import FIXED, RUN, TINY

from gnnxai.core.system.parallel import parallel_map
from gnnxai.core.system.progress import progress
from gnnxai.runner import data, job
from gnnxai.runner.status import Status

PAPER = Path(__file__).parents[1] / "outputs/paper"
OWN = """
import os, time, filelock, gnnxai
class Dies(gnnxai.Explainer):
    def explain(self, *_):
        os._exit(137)
class Waits(gnnxai.Explainer):
    def explain(self, target, instances, classes, seeds):
        with filelock.FileLock(f"{seeds[0]}.lock"):
            open(f"{seeds[0]}.started", "w").close()
            time.sleep(120)
"""


def sweep(folder, *arguments):
    write(folder / "mine/troubled.py", OWN)
    for name in ("Dies", "Waits"):
        write(folder / f"mine/explainer/{name}.yaml", f"_target_: troubled.{name}\n")
    options = "hydra/launcher=joblib", "hydra.launcher.n_jobs=2", "hydra.sweep.dir=out"
    return [*RUN, "-m", "--config-dir", "mine", *TINY, "baselines=[]", *options, *arguments]


def contents(folder, *others):
    found = Path(folder).iterdir()
    return {p.name: p.read_bytes() for p in found if p.is_file() and p.name not in others}


def test_a_failed_experiment_leaves_the_committed_tables(gnnxai_command, monkeypatch):
    shutil.copytree(PAPER, "outputs/paper")
    for name in ("Mutagenicity", "REDDIT-MULTI-5K"):
        write(f"mirror/{name}.zip", "PK cut off")
    monkeypatch.setenv("GNNXAI_MIRROR", "mirror")
    monkeypatch.setattr("gnnxai.runner.data._builtin", data._builtin.__wrapped__)
    code, printed = gnnxai_command("experiment=screening-table4")
    assert (code, "keeps its earlier screening-table4" in printed) == (1, True)
    assert contents("outputs/paper") == contents(PAPER)


def test_data_that_has_gone_replaces_no_table_and_shows_no_old_number(gnnxai_command):
    rows = "".join(f"{'C' * n}O,{n % 2}\n" for n in range(1, 12))
    base = "dataset=smiles dataset.path=m.csv explainer=random metric=[time] train.epochs=1"
    write(
        "mine/experiment/e.yaml",
        f"title: E\nkind: statistics\nrows: {{a: '{base}'}}\ncolumns: {{b: ''}}",
    )
    command = "experiment=e", "--config-dir", "mine", "output=out"
    write("m.csv", "smiles,label\n" + rows)
    assert gnnxai_command(*command)[0] == 0
    good = contents("out")
    write("m.csv", "")
    code, printed = gnnxai_command(*command)
    assert (code, "not run: the job failed" in printed, contents("out")) == (1, True, good)
    write("m.csv", "smiles,label\n" + 2 * rows)
    assert gnnxai_command(*command)[0] == 0
    assert Path("out/e.csv").read_text().splitlines()[1].startswith("a,22,")


def test_a_failed_run_leaves_the_earlier_one_in_its_folder(gnnxai_command, monkeypatch):
    command, logs = [*FIXED, "hydra.run.dir=out"], ("status.json", "gnnxai.log")
    gnnxai_command(*command)
    good = contents("out", *logs)
    assert gnnxai_command(*command, "floor=high")[0] == 2
    monkeypatch.setattr(job, "write_record", None)  # after the scores are written
    assert gnnxai_command(*command, "seeds=[5]")[0] == 1
    assert contents("out", *logs) == good
    assert sorted(good) == [
        *("explanations.csv", "report.html", "result.json"),
        *("scores.npz", "target.npz", "values.npz"),
    ]


def test_a_worker_that_dies_fails_one_job(tmp_path):
    command = sweep(tmp_path, "explainer=random,Dies,sa,prior")
    done = subprocess.run(command, cwd=tmp_path, capture_output=True, text=True)
    states = [Status.read(tmp_path / f"out/{number}").state for number in range(4)]
    assert (done.returncode, states) == (1, ["done", "failed", "done", "done"])
    assert "process died" in (tmp_path / "out/summary.md").read_text()
    assert "Traceback" not in done.stderr


@pytest.mark.parametrize("number", [signal.SIGINT, signal.SIGTERM, signal.SIGKILL])
def test_no_worker_outlives_the_command(number, tmp_path):
    with subprocess.Popen(
        sweep(tmp_path, "explainer=Waits", "seeds=[0],[1],[2]"),
        cwd=tmp_path,
        stdout=subprocess.DEVNULL,
        stderr=subprocess.PIPE,
        text=True,
        start_new_session=True,
        preexec_fn=lambda: signal.signal(signal.SIGINT, signal.SIG_DFL),
    ) as process:
        while len(list(tmp_path.glob("*.started"))) < 2 and process.poll() is None:
            time.sleep(0.05)
        (os.killpg if number == signal.SIGINT else os.kill)(process.pid, number)
        for seed in range(2):  # a worker holds this for as long as it lives
            FileLock(tmp_path / f"{seed}.lock").acquire(timeout=30).lock.release()
        printed = process.communicate()[1]
    assert len(list(tmp_path.glob("*.started"))) == 2
    if number != signal.SIGKILL:
        assert (process.returncode, printed.count("\n")) == (128 + number, 1)


def test_a_failure_ends_the_other_threads_loops(two_threads):
    started, steps = threading.Event(), []

    def work(fails):
        if fails:
            started.wait()
            raise KeyboardInterrupt
        for step in progress(range(2000), "Fitting"):
            started.set()
            steps.append(step)
            time.sleep(0.005)

    with pytest.raises(KeyboardInterrupt):
        parallel_map(work, [True, False], torch.device("cpu"), "Tuning")
    assert 0 < len(steps) < 2000
