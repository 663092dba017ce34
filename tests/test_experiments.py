"""Experiments, verdicts and the report."""

import csv
import json
import os
import re
import signal
import subprocess
import time
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from omegaconf import OmegaConf
from test_cli import FIXED, RUN
from test_verdicts import outcome
from zoo import job

from gnnxai import cli, launch
from gnnxai.core.system.spreadsheet import csv_text
from gnnxai.experiments.queue import seconds_left
from gnnxai.experiments.results import Outcome
from gnnxai.experiments.spec import PROFILES, Experiment, Measure
from gnnxai.experiments.verdicts import verdicts
from gnnxai.explainers import Random
from gnnxai.report.markup import Table
from gnnxai.report.publish import would_lose
from gnnxai.report.verification import sample
from gnnxai.runner.job import run_job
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
    assert f"worst {100 * runs.mean(1).min():.3f}" in text
    assert text.count("**") == 4  # the best row of both measures
    accuracy = np.mean([record["target"]["accuracy"]["test"] for record in records])
    assert f"targets' accuracy {accuracy:.3f}" in text
    assert "2 target(s); it takes 5" in Path("out/verdicts.md").read_text()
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


def test_a_cell_says_how_many_of_its_targets_it_has(gnnxai_command, tmp_path, monkeypatch):
    def failing(job, folder):
        assert job.target_seed != 12
        return run_job(job, folder)

    monkeypatch.setattr(launch, "run_job", failing)
    path = tiny(tmp_path, "table") / "mine/experiment/tiny.yaml"
    text = path.read_text().replace(", Scenes: dataset=visual_genome", "")
    path.write_text(re.sub("explainer=pgexplainer.*", "explainer=prior", text))
    command = *COMMAND[:3], "targets=6", "target_seed=10", "train.epochs=3"
    code, printed = gnnxai_command(*command)
    assert (code, "only 5 of 6 targets: the other jobs failed" in printed) == (1, True)
    assert re.search(r"Job 12 of 12, about \d+ min left", printed)
    lines = csv.DictReader(Path("outputs/paper-custom/tiny-targets.csv").read_text().splitlines())
    assert {line["target_seed"] for line in lines} == {"10", "11", "13", "14", "15"}
    assert "over 5 targets" in Path("outputs/paper-custom/verdicts.md").read_text()


def test_targets_on_a_run_give_one_summary(gnnxai_command):
    options = *FIXED, "metric=[auroc,shd]", "baselines=[random]"
    assert "others can differ widely" in gnnxai_command(*options)[1]
    code, printed = gnnxai_command(*options, "targets=3", "target_seed=4", "hydra.run.dir=out")
    records = [read_record(Path("out", name)) for name in "012"]
    assert [record["config"]["target_seed"] for record in records] == [4, 5, 6]
    means = [100 * record["metrics"]["auroc"]["mean"] for record in records]
    own, baseline = csv.DictReader(Path("out/summary.csv").read_text().splitlines())
    assert (code, own["targets"], baseline["method"]) == (0, "3", "random")
    assert own["auroc ↑"].startswith(f"{np.mean(means):.1f} ± ")
    assert own["auroc ↑"].endswith(f"[{np.std(means, ddof=1):.1f}]; worst {min(means):.1f}")
    assert own["auroc ↑"] in printed
    for wrong in ("targets=0", "targets=ten", "targets=[1,2]", "targets=5000"):
        code, printed = gnnxai_command(*options, wrong)
        assert (code, printed.startswith("error: targets m")) == (2, True)


def test_verify_recomputes_and_can_fail(gnnxai_command, tmp_path, monkeypatch):
    path = tiny(tmp_path, "table") / "mine/experiment/tiny.yaml"
    path.write_text(re.sub("explainer=pgexplainer.*", "explainer=sa", path.read_text()))
    gnnxai_command(*COMMAND)
    command = "experiment=verify", *COMMAND[1:]
    code, printed = gnnxai_command(*command)
    assert (code, printed.count("the same weights"), printed.count("agrees")) == (0, 2, 2)
    assert "Training" in printed
    assert (
        "1 other target(s)" in gnnxai_command(*command, "target_seed=7", "targets=1", "cells=1")[1]
    )

    explain = Random.explain
    monkeypatch.setattr(Random, "explain", lambda *given: -explain(*given))
    code, printed = gnnxai_command(*command)
    assert (code, "1 check(s) failed:\n  tiny, random" in printed) == (1, True)
    table = Path("out/tiny.csv")
    table.write_text(re.sub(r"(?m)^(random,Tree,AUROC),[\d.]+", r"\1,99", table.read_text()))
    code, printed = gnnxai_command(*command)
    assert (code, "do not give the mean" in printed) == (2, True)


def test_verify_allows_only_a_learned_explainer_to_amplify_rounding(gnnxai_command, tmp_path):
    path = tiny(tmp_path, "table") / "mine/experiment/tiny.yaml"
    path.write_text(re.sub("tune.trials=2.*", "sparsity=budget", path.read_text()))
    gnnxai_command(*COMMAND)
    for shift, failed in ((0.5, 1), (60, 2)):
        for name, column in (("tiny", "mean"), ("tiny-targets", "value")):
            frame = pd.read_csv(f"out/{name}.csv")
            frame.loc[frame.measure == "AUROC", column] += shift
            frame.to_csv(f"out/{name}.csv", index=False)
        code, printed = gnnxai_command("experiment=verify", *COMMAND[1:])
        assert (code, f"{failed} check(s) failed:" in printed) == (1, True), printed
        assert "  tiny, random" in printed


def test_a_sample_has_no_cell_of_times_alone():
    names = "screening-table2", "table2"
    loaded = [Experiment.load(cli.CONF / f"experiment/{n}.yaml", "standard") for n in names]
    cells = sample(loaded, Path(__file__).parents[1] / "outputs/paper", 4, 0)
    assert [cell.experiment.name for cell in cells] == ["table2"] * 4


def test_a_large_experiment_does_not_crowd_out_the_others_in_a_sample():
    names = "leaderboard", "table2", "table4"
    loaded = [Experiment.load(cli.CONF / f"experiment/{n}.yaml", "standard") for n in names]
    cells = sample(loaded, Path(__file__).parents[1] / "outputs/paper", 6, 0)
    assert sorted(cell.experiment.name for cell in cells) == sorted(names * 2)
    assert len({cell.key for cell in cells}) == 6


def test_the_time_left_goes_by_each_cells_own_jobs():
    assert seconds_left("aabbbc", {0: 10, 2: 2}, pace=0.5) == (10 + 2 + 2 + 6) / 2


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
    assert count or path.stem == "screening-blocks" or experiment.kind not in ("table", "sweep")
    assert job(*[cell for cell in cells.values() if not cell.skip][-1].overrides).build_metrics()


@pytest.mark.parametrize(
    ("form", "value", "text"),
    [(".3g", 2113.4, "2110"), (".2g", 0.0123, "0.012"), (".1e", 2113.4, "2.1e+03")],
)
def test_significant_digits_need_no_exponent(form, value, text):
    assert Measure("time", format=form).text(value) == text


def test_a_latex_column_is_as_wide_as_its_lines_need():
    table = Table(["", "Mean nodes", "Accuracy"], [["a", "7", "0.813 [0.008]; worst 0.799"]])
    _, narrow, wide = map(float, re.findall(r"dimexpr ([\d.]+)", table.latex()))
    assert wide / narrow == pytest.approx(15 / 7, abs=0.01)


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


@pytest.mark.parametrize(
    ("setting", "said"),
    [("limit=3", "random has 3"), ("dataset.explained=all", "each has 5, but they differ")],
)
def test_a_table_says_when_its_rows_differ_in_their_instances(
    setting, said, gnnxai_command, tmp_path
):
    path = tiny(tmp_path, "table") / "mine/experiment/tiny.yaml"
    rule = f"- {{rows: [random], columns: [Tree], set: {setting}}}"
    path.write_text(path.read_text().replace("- targets: [0, 1]", rule))
    gnnxai_command(*COMMAND)
    assert f"not measured on the same instances: {said}" in Path("out/tiny.md").read_text()


def test_absent_data_replaces_a_table_only_if_the_table_lacked_it_too(tmp_path):
    experiment = Experiment.load(tiny(tmp_path) / "mine/experiment/tiny.yaml", "standard")
    absent = Outcome([], [], "not run: data absent")
    results = {key: absent if key[1] == "Scenes" else outcome([1]) for key in experiment.cells()}
    for column, loses in ("Tree", False), ("Scenes", True):
        (tmp_path / "tiny.json").write_text(json.dumps({"measured": [["random", column]]}))
        assert would_lose(experiment, results, tmp_path) == loses
