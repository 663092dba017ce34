"""Experiments, verdicts and the report."""

import csv
import json
import os
import signal
import subprocess
import time
from pathlib import Path
from types import SimpleNamespace

import numpy as np
import pytest
from omegaconf import OmegaConf
from scipy import stats
from test_cli import RUN
from zoo import job

from gnnxai import cli
from gnnxai.experiments.intervals import interval
from gnnxai.experiments.results import Outcome
from gnnxai.experiments.spec import PROFILES, Claim, Comparison, Experiment, Measure
from gnnxai.experiments.verdicts import verdicts
from gnnxai.report.markup import Table, csv_text
from gnnxai.report.publish import would_lose
from gnnxai.runner.record import read_record

TINY = """
title: "<b>Tiny</b> & 100%"
kind: KIND
base: train.epochs=100 train.restarts=1 limit=5 seeds=[0,1] metric=[auroc,fidelity,shd]
rows:
  random: explainer=random
  "=PG<script>": explainer=pgexplainer explainer.epochs=2 tune.trials=2 tune.seeds=[9]
columns: {Tree: dataset=tree_grid, Scenes: dataset=visual_genome}
measures:
  - {metric: auroc, label: AUROC, scale: 100}
  - {metric: shd_across_targets, at: 6, label: Across}
options: {metric: fidelity_removal, xlabel: k, ylabel: kept, nodes: 9, across: 2, top: 3}
rules:
  - targets: [0, 1]
published: {random: {Tree: [12.3]}}
claims:
  - {text: It beats random, measure: {metric: auroc}, tests: [{row: "=PG<script>", above: random}]}
"""
COMMAND = ["experiment=tiny", "--config-dir", "mine", "output=out"]


def tiny(folder, kind="curves"):
    (folder / "mine/experiment").mkdir(parents=True, exist_ok=True)
    (folder / "mine/experiment/tiny.yaml").write_text(TINY.replace("KIND", kind))
    return folder


def test_an_experiment_from_its_file_to_the_report(gnnxai_command, tmp_path):
    tiny(tmp_path, "table")
    assert gnnxai_command(*COMMAND, "profile=quick")[0] == 0
    rows = list(csv.DictReader(Path("out/tiny.csv").read_text().splitlines()))
    records = [read_record(path.parent) for path in Path("outputs/jobs").glob("*/result.json")]
    runs = np.array(
        [
            r["metrics"]["auroc"]["per_seed"]
            for r in records
            if r["config"]["explainer"]["name"] == "pgexplainer"
        ]
    )
    found = [float(rows[2][key]) for key in ("mean", "std_seeds", "std_targets")]
    assert found == pytest.approx(
        [
            100 * runs.mean(),
            100 * runs.var(1, ddof=1).mean() ** 0.5,
            100 * runs.mean(1).std(ddof=1),
        ],
        rel=1e-4,
    )
    assert (rows[2]["row"], rows[0]["published"], rows[4]["notes"]) == (
        "'=PG<script>",
        "12.3",
        "not run: data absent",
    )
    text = Path("out/tiny.md").read_text()
    assert "published 12.3" in text
    assert "5 of 64 instances" in text
    assert "same instances" not in text
    page = Path("out/report.html").read_text()
    assert "<script>" not in page
    assert "&lt;b&gt;Tiny" in page
    for path in Path("out").iterdir():
        assert "quick" in path.read_text().lower()
    assert not Path("outputs/paper").exists()

    damaged = next(Path("outputs/jobs").glob("*/result.json"))
    damaged.write_text(damaged.read_text().replace('"instances": 5', '"instances": 6'))
    _, printed = gnnxai_command(*COMMAND, "profile=quick")
    assert "3 of 8 jobs are finished" in printed
    assert Path("out/tiny.md").read_text() == text

    for kind in ("curves", "drawings", "statistics"):
        tiny(tmp_path, kind)
        assert gnnxai_command(*COMMAND)[0] == 0
        assert ("data:image/png" in Path("out/report.html").read_text()) == (kind != "statistics")
    code, printed = gnnxai_command(*COMMAND, "add=sa", "max_edges=5")
    assert (code, "6 job(s) failed" in printed) == (1, True)


def test_a_killed_run_continues_to_the_same_result(gnnxai_command, tmp_path):
    tiny(tmp_path)
    gnnxai_command(*COMMAND)
    folder = tiny(tmp_path / "killed")
    options = {
        "cwd": folder,
        "env": os.environ | {"GNNXAI_HOME": str(folder / "home"), "OMP_NUM_THREADS": "1"},
    }
    with subprocess.Popen([*RUN, *COMMAND], stdout=subprocess.DEVNULL, **options) as process:
        while not list(folder.glob("home/tuning/*.lock")) and process.poll() is None:
            time.sleep(0.005)
        process.kill()
    assert process.returncode == -signal.SIGKILL
    done = subprocess.run(
        [*RUN, *COMMAND, "hydra/launcher=joblib"],
        capture_output=True,
        text=True,
        check=True,
        **options,
    )
    assert "2 of 8 jobs are finished" in done.stdout
    assert (folder / "out/tiny.csv").read_text() == Path("out/tiny.csv").read_text()


def test_submitit(tmp_path):
    arguments = [
        "-m",
        "dataset=tree_grid",
        "train.epochs=5",
        "explainer=sa",
        "figures=0",
        "hydra/launcher=submitit_local",
        "hydra.sweep.dir=out",
    ]
    done = subprocess.run(
        [*RUN, *arguments], cwd=tmp_path, capture_output=True, text=True, check=True
    )
    assert read_record(tmp_path / "out/0")["instances"] == 64
    assert "\nsa " in done.stdout


@pytest.mark.parametrize("path", sorted(cli.CONF.glob("experiment/*.yaml")), ids=lambda p: p.stem)
def test_every_experiment_file_is_consistent(path, caplog):
    for profile in PROFILES:
        experiment = Experiment.load(path, profile)
        cells = experiment.cells()
        if profile == "full":
            assert not any(
                o.startswith(("limit=", "max_edges=")) for c in cells.values() for o in c.overrides
            )
    assert caplog.text == ""  # no rule or published value names a row that is not there
    claims = OmegaConf.load(path).get("claims", [])
    count = sum(len(claim.get("columns", experiment.columns)) for claim in claims)
    unrun = dict.fromkeys(cells, Outcome([], [], "not run"))
    assert [verdict.verdict for verdict in verdicts(experiment, unrun)] == ["not run"] * count
    assert count or experiment.kind in ("statistics", "drawings", "effects")
    assert job(*list(cells.values())[-1].overrides).build_metrics()


def outcome(means, **flags):
    flags = {"collapsed": False, "deterministic": False} | flags
    return Outcome(
        [],
        [
            {
                "config": {"target_seed": seed},
                "instances": 3,
                "metrics": {"m": {"per_seed": [mean]}},
                **flags,
            }
            for seed, mean in enumerate(means)
        ],
    )


def judge(first, second, side="above", **claim):
    claims = [Claim("", [Comparison("a", Measure("m"), **{side: "b"})], **claim)]
    experiment = SimpleNamespace(name="", claims=claims, columns=["c"])
    return verdicts(experiment, {("a", "c"): first, ("b", "c"): second})[0].verdict


def test_verdicts(monkeypatch):
    a, b = np.array([0.52, 0.71, 0.93]), np.array([0.5, 0.7, 0.9])
    assert interval(a - b)[1:] == pytest.approx(tuple(stats.ttest_rel(a, b).confidence_interval()))
    assert judge(outcome(a), outcome(b)) == "inconclusive"  # three wins of three are not enough
    assert judge(outcome(a + 0.05), outcome(b)) == "holds"
    assert judge(outcome(a + 0.05), outcome(b), "below") == "does not hold"
    assert judge(outcome(b), outcome(b)) == "does not hold"
    for flag in ("collapsed", "deterministic"):
        assert (
            judge(outcome(a + 0.05, **{flag: True}), outcome(b), consistency=True) == "inconclusive"
        )
    monkeypatch.setattr(
        Outcome, "per_instance", lambda self, _: dict(enumerate(self.records[0]["values"]))
    )
    assert judge(outcome([0], values=a + 0.05), outcome([0], values=b)) == "holds, on this target"


def test_names_stay_text():
    table = Table(["a|b"], [[r"\input{x} 5% _ <i>"]])
    assert r"\textbackslash{}input\{x\} 5\% \_ \textless{}i\textgreater{}" in table.latex()
    assert r"| a\|b |" in table.markdown()
    assert "&lt;i&gt;" in table.html()
    assert csv_text([["=1+1", "@x", -1.5, 'a,"b"']]) == '\'=1+1,\'@x,-1.5,"a,""b"""\n'


@pytest.mark.parametrize(
    ("old", "new", "message"),
    [
        ("- targets: [0, 1]", "- {row: [random], targets: [0]}", "Key 'row' not in 'Rule'"),
        ("rules:", "profiles: {quick: [{sett: limit=1}]}\nrules:", "Key 'sett' not in 'Rule'"),
        ("rules:", "profiles: {fast: []}\nrules:", "Key 'fast'"),
        ("caveats", "caveat", "Key 'caveat'"),
        ("scale: 100", "scale: big", "'big'"),
        ("scale: 100", "format: wide", "format must be"),
        ("measure: {metric: auroc}", "measure: {metric: auroc, att: 1}", "Key 'att'"),
        ("measure: {metric: auroc}", "measure: {metric: shd, at: 7}", "shd has no point 7"),
        ("above: random", "above: chance", "no row 'chance'"),
        ("above: random", "column: Tree", "either `above` or `below`"),
        ("metric: fidelity_removal, ", "", "needs options.metric"),
        ("metric: fidelity_removal", "metric: auroc", "must be a curve"),
        ("metric: fidelity_removal", "metric: acc", "The figure draws acc"),
        ("kind: curves", "kind: pie", "kind must be one of"),
        ("title:", "#", "title is missing"),
    ],
)
def test_a_wrong_experiment_file_is_refused_before_any_job(
    old, new, message, gnnxai_command, tmp_path
):
    path = tiny(tmp_path) / "mine/experiment/tiny.yaml"
    path.write_text((path.read_text() + "caveats: []\n").replace(old, new))
    code, printed = gnnxai_command(*COMMAND)
    assert (code, printed.count("\n"), message in printed) == (2, 1, True), printed
    assert not Path("outputs").exists()


def test_a_table_says_when_its_rows_differ_in_their_instances(gnnxai_command, tmp_path):
    path = tiny(tmp_path, "table") / "mine/experiment/tiny.yaml"
    path.write_text(
        path.read_text().replace("- targets: [0, 1]", "- {rows: [random], set: limit=3}")
    )
    gnnxai_command(*COMMAND)
    assert "not measured on the same instances: random has 3" in Path("out/tiny.md").read_text()


def test_a_claim_stands_on_its_worst_comparison():
    means = np.array([0.5, 0.7, 0.9])
    results = {
        (row, "c"): outcome(means + gain) for row, gain in (("a", 0), ("b", -0.1), ("z", 0.1))
    }
    claim = Claim("", [Comparison("a", Measure("m"), above=["b", "z"])])
    (found,) = verdicts(SimpleNamespace(name="", claims=[claim], columns=["c"]), results)
    assert (found.verdict, found.evidence[:15]) == ("does not hold", "m, a − z: -0.1 ")
    assert results["a", "c"].estimate(Measure("m", worst=True)).mean == 0.5


def test_absent_data_replaces_a_table_only_if_the_table_lacked_it_too(tmp_path):
    experiment = Experiment.load(tiny(tmp_path) / "mine/experiment/tiny.yaml", "standard")
    absent = Outcome([], [], "not run: data absent")
    results = {key: absent if key[1] == "Scenes" else outcome([1]) for key in experiment.cells()}
    for column, loses in ("Tree", False), ("Scenes", True):
        (tmp_path / "tiny.json").write_text(json.dumps({"measured": [["random", column]]}))
        assert would_lose(experiment, results, tmp_path) == loses
