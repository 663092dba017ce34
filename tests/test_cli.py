"""The command line and the runner, on tiny jobs."""

import json
import re
import subprocess
import sys
from pathlib import Path

import pytest
import torch
from test_files import SMILES
from zoo import job

from gnnxai import Explanation, cli
from gnnxai.runner.record import read_record
from gnnxai.runner.tuning import grid

RUN = [sys.executable, str(Path(__file__).parents[1] / "run.py")]
TINY = [
    "dataset=tree_grid",
    "train.epochs=20",
    "train.restarts=1",
    "limit=6",
    "seeds=[0,1]",
    "figures=0",
]
FIXED = [
    *TINY,
    "explainer=gnnexplainer",
    "explainer.epochs=3",
    "explainer.mask=message",
    "sparsity.size=0.01",
]


def entries(home, kind):
    return sorted((home / kind).glob("*.npz"))


def test_a_run_tunes_and_writes_everything(gnnxai_command, tmp_path):
    code, printed = gnnxai_command(
        *TINY,
        "align=anchor",
        "align.weight=2",
        "explainer.epochs=2",
        "tune.trials=4",
        "figures=2",
        "hydra.run.dir=out",
    )
    assert code == 0
    assert all(f"\n{row} " in printed for row in ("pgexplainer + anchor", "random", "prior"))
    record = read_record(tmp_path / "out")
    assert (record["format"], record["instances"], record["instances_available"]) == (1, 6, 64)
    assert set(record["target"]["accuracy"]) == {"train", "val", "test"}
    assert record["target"]["below_floor"]
    assert "below its floor" in record["warnings"][0]
    assert len(record["metrics"]["auroc"]["per_seed"]) == 2
    assert record["metrics"]["shd"]["x"] == [1, 2, 3, 4, 5, 6]

    tuning = record["tuning"]
    assert set(record["tuned"]) == {"explainer.mask", "sparsity.size"}
    assert tuning["score"] == max(trial["score"] for trial in tuning["trials"])
    assert not set(Explanation.load("out/scores.npz").instances.ids.tolist()) & set(
        tuning["instances"]
    )
    assert len(list(Path("out").rglob("*.png"))) == 3


def test_base_and_aligned_methods_get_the_same_effort():
    trials = [len(grid(job(f"align={name}"))) for name in ("none", "emb", "anchor")]
    assert trials == [40] * 3
    assert grid(job("sparsity=budget", "align=emb")) == [{}]


def test_a_budget_run_never_tunes_on_ground_truth(gnnxai_command, tmp_path):
    gnnxai_command(
        *TINY, "sparsity=budget", "explainer.mask=auto", "explainer.epochs=1", "hydra.run.dir=out"
    )
    assert read_record(tmp_path / "out")["tuning"]["by"] == "fidelity"


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ("explainer=random align=anchor", "cannot take align=anchor"),
        ("explainer=sa sparsity=budget", "cannot take sparsity=budget"),
        ("explainer=nonsense", "Could not find 'explainer/nonsense'"),
        ("explainer.colour=red", "Could not override 'explainer.colour'"),
        ("+explainer.colour=red", "unexpected keyword argument 'colour'"),
        ("explainer.mask=soft", "mask must be one of"),
        ("align=emb align.weight=-1", "align.weight must be a number"),
        ("seeds=3", "seeds must be a list"),
        ("floor=high", "floor: Value 'high'"),
        ("align=null", "align/null"),
        ("dataset.seed=1.5", "dataset.seed must be a whole number"),
        ("model=gat model.heads=two", "heads must be a whole number"),
        ("align=emb tune.space.align.weight=1.0", "tune.space.align.weight must be a list"),
        ("tune.space.sparsity.size.low=0", "tune.space.sparsity.size.low must be a number"),
        ("seeds=[0,1", "quote it"),
        ("experiment=table2 limit=0", "limit must be a whole number"),
        ("limit=0", "limit must be a whole number"),
        ("dataset=mixmotif dataset.gamma=2", "gamma must be a number in [0, 1]"),
        ("dataset=mixmotif explainer=prior", "prior is undefined"),
        ("dataset=tu", "Set dataset.path"),
        ("dataset=smiles dataset.path=m.csv metric=[auroc]", "needs ground truth"),
        ("dataset=visual_genome", "not run: data absent"),
        ("model=gat", "cannot see any structure"),
        ("explainer=causal_screening explainer.max_edges=20", "cluster_screening"),
        ("experiment=table9", "experiment must be one of"),
        ("experiment=table2 profile=quick output=outputs/paper", "never writes into outputs/paper"),
        pytest.param(
            "device=cuda",
            "finds no GPU",
            marks=pytest.mark.skipif(torch.cuda.is_available(), reason="needs no GPU"),
        ),
    ],
)
def test_bad_input_stops_before_training(arguments, message, gnnxai_command, home):
    Path("m.csv").write_text(SMILES + "methane,C,0\n")
    code, printed = gnnxai_command(*arguments.split())
    assert code != 0
    assert message in printed
    assert (printed.count("\n"), printed[:7]) == (1, "error: ")
    assert not entries(home, "targets")


def test_a_file_of_molecules(gnnxai_command):
    rows = [
        f"{'C' * n}{end};{label}"
        for n in range(1, 16)
        for end, label in (("O", "yes"), ("N", "no"))
    ]
    Path("m.csv").write_text("\n".join(["SMILES;active", *rows, "C1;no"]))
    code, _ = gnnxai_command(
        "dataset=smiles", "dataset.path=m.csv", "explainer=ig", "figures=1", "hydra.run.dir=out"
    )
    record = read_record(Path("out"))
    assert (code, record["target"]["accuracy"]["train"]) == (0, 1)
    assert "line 32" in record["warnings"][0]


def test_a_sweep_trains_once_and_lists_every_failure(gnnxai_command, home):
    Path("mine/explainer").mkdir(parents=True)
    Path("mine/crashing.py").write_text(
        "import gnnxai\nclass Crash(gnnxai.Explainer):\n"
        "    def explain(self, *a):\n        return 1 / 0\n"
    )
    Path("mine/explainer/crash.yaml").write_text("_target_: crashing.Crash\n")
    code, printed = gnnxai_command(
        "-m",
        "--config-dir",
        "mine",
        *TINY,
        "explainer=crash,sa,ig",
        "seeds=[0],[1]",
        "hydra.sweep.dir=out",
    )
    assert code == 1
    assert "2 job(s) failed" in printed
    assert len(entries(home, "targets")) == 1
    rows = [re.split("[ ,]", line)[0] for line in Path("out/summary.csv").read_text().splitlines()]
    assert rows[:5] == ["method", "sa", "ig", "sa", "ig"]
    for number in (0, 3):
        assert (
            "return 1 / 0" in json.loads(Path(f"out/{number}/status.json").read_text())["traceback"]
        )
        assert "ZeroDivisionError" in Path(f"out/{number}/gnnxai.log").read_text()


def test_parallel_jobs_train_one_target_once(tmp_path):
    arguments = [
        "-m",
        *TINY,
        "train.epochs=600",
        "explainer=sa,ig",
        "hydra/launcher=joblib",
        "hydra.launcher.n_jobs=2",
        "hydra.sweep.dir=out",
    ]
    done = subprocess.run(
        [*RUN, *arguments], cwd=tmp_path, capture_output=True, text=True, check=True
    )
    assert sum("Training gcn" in log.read_text() for log in tmp_path.glob("out/*/gnnxai.log")) == 1
    assert all(f"\n{name} " in done.stdout for name in ("sa", "ig"))


def test_wandb_gets_one_run_per_job(gnnxai_command, monkeypatch, tmp_path):
    import wandb

    for name in ("WANDB_CACHE_DIR", "WANDB_DATA_DIR", "WANDB_CONFIG_DIR"):
        monkeypatch.setenv(name, str(tmp_path))
    runs, finish = [], wandb.sdk.wandb_run.Run.__exit__

    def watched(run, *error):
        runs.append((run.id, run.group, run.config.as_dict(), dict(run.summary)))
        return finish(run, *error)

    monkeypatch.setattr(wandb.sdk.wandb_run.Run, "__exit__", watched)
    code, _ = gnnxai_command(
        "-m", *TINY, "explainer=sa,ig", "logger=wandb", "logger.mode=offline", "hydra.sweep.dir=out"
    )
    wandb.teardown()
    assert code == 0
    assert (
        len({run[0] for run in runs})
        == len(list(Path("out").glob("*/wandb/offline-run-*/*.wandb")))
        == 2
    )
    for number, (_, group, config, summary) in enumerate(runs):
        assert (group, config["model"]["norm"]) == ("out", "batch")
        assert (
            summary["auroc/mean"] == read_record(Path(f"out/{number}"))["metrics"]["auroc"]["mean"]
        )
        assert {"train/loss", "curves/shd", "figures/fidelity"} <= set(summary)


def test_wandb_is_not_imported_without_the_option(gnnxai_command, monkeypatch):
    monkeypatch.setitem(sys.modules, "wandb", None)
    assert gnnxai_command(*FIXED)[0] == 0
    sources = [path.read_text() for path in Path(cli.__file__).parent.rglob("*.py")]
    assert not any(
        line.startswith(("import wandb", "from wandb")) for s in sources for line in s.splitlines()
    )


def test_a_failed_job_gets_a_failed_wandb_run(gnnxai_command, monkeypatch, tmp_path):
    import wandb

    for name in ("WANDB_CACHE_DIR", "WANDB_DATA_DIR", "WANDB_CONFIG_DIR"):
        monkeypatch.setenv(name, str(tmp_path))
    ends, finish = [], wandb.sdk.wandb_run.Run.finish

    def watched(run, exit_code=None):
        ends.append((exit_code, run.summary["error"]))
        return finish(run, exit_code)

    monkeypatch.setattr(wandb.sdk.wandb_run.Run, "finish", watched)
    code, _ = gnnxai_command(*TINY, "max_edges=5", "logger=wandb", "logger.mode=offline")
    wandb.teardown()
    assert (code, ends) == (2, [(1, "max_edges applies to graph tasks only.")])


MOLECULES = "smiles,label\n" + "".join(f"CC(C){'C' * n}{'NO'[n % 2]},{n % 2}\n" for n in range(20))
OWN_FILE = ["dataset=smiles", "train.epochs=1", "seeds=[0]", "figures=0", "metric=[time]"]


@pytest.mark.parametrize(
    "name", ["data (1).csv", "a,b.csv", "[x].csv", "données & l'eau.csv", "007"]
)
def test_a_file_name_needs_no_quotes(name, gnnxai_command):
    Path(name).write_text(MOLECULES)
    gnnxai_command(*OWN_FILE, "explainer=sa", f"dataset.path={name}", "hydra.run.dir=my run (2)")
    assert read_record(Path("my run (2)"))["config"]["dataset"]["path"] == name


def test_an_unknown_key_is_accepted_with_a_warning(gnnxai_command):
    code, printed = gnnxai_command(*FIXED, "+limt=3", "+tune.trails=2", "+align.weight=1")
    assert code == 0
    assert re.findall("has no setting `(.*)`", printed) == ["limt", "tune.trails", "align.weight"]


@pytest.mark.parametrize(("limit", "same"), [(4, True), ("null", False)])
def test_rows_share_their_instances_or_the_table_says_so(limit, same, gnnxai_command):
    Path("m.csv").write_text(MOLECULES)
    options = "dataset.path=m.csv", "instances=all", f"limit={limit}", "hydra.sweep.dir=out"
    gnnxai_command("-m", *OWN_FILE, *options, "explainer=sa,grad")
    plain, tuned = (Explanation.load(f"out/{n}/scores.npz").instances.ids.tolist() for n in (0, 1))
    summary = Path("out/summary.md").read_text()
    assert (plain == tuned, "not all measured on the same" in summary) == (same, not same)
    assert summary.count("| random |") == 2 - same
    assert not set(tuned) & set(read_record(Path("out/1"))["tuning"]["instances"])
