"""What was written against release 0.1 (commit 136ea2d), or stored by it, still works.

That release made everything in `format1/`. Never regenerate it.
"""

import inspect
import json
import pkgutil
import shutil
import subprocess
import sys
from pathlib import Path

import pytest
import torch
import torch_geometric
from zoo import job

import gnnxai
from gnnxai.core.system.storage import load_bundle
from gnnxai.experiments.results import Outcome
from gnnxai.experiments.spec import Claim, Comparison, Experiment, Measure
from gnnxai.models import GCN
from gnnxai.models.base import Shape
from gnnxai.report.page import write_report
from gnnxai.report.publish import publish
from gnnxai.report.single import run_table
from gnnxai.runner import targets
from gnnxai.runner.config import Job
from gnnxai.runner.data import loader
from gnnxai.runner.record import read_record

FOLDER = Path(__file__).parent / "format1"
RELEASED = json.loads((FOLDER / "interface.json").read_text())


def test_a_program_prints_what_it_printed_then(tmp_path):
    command = [sys.executable, FOLDER / "program.py", tmp_path / "saved.npz"]
    found = json.loads(subprocess.run(command, capture_output=True, check=True).stdout)
    assert found.keys() == RELEASED["program"].keys()
    for name, numbers in RELEASED["program"].items():
        # CXPlain's loss ignores a shift, so some gradients are rounding alone, which Adam follows.
        rel = 1e-2 if name == "cxplain" else 1e-3
        assert found[name] == pytest.approx([*map(float, numbers.split())], rel, 1e-4), name


def test_every_public_call_takes_its_arguments():
    for path, names in RELEASED["calls"].items():
        now = inspect.signature(pkgutil.resolve_name(path)).parameters
        assert set(names.split()) <= set(now), path
        positional = [name for name in now if now[name].kind != now[name].KEYWORD_ONLY]
        assert all(a == b for a, b in zip(positional, names.split(), strict=False)), path


def test_every_option_keeps_its_keys_and_targets():
    for overrides, keys in RELEASED["options"].items():
        composed = job(*overrides.split())
        for key, _, path in (item.partition("=") for item in keys.split()):
            composed.changed({key: composed.setting(key)})  # refuses a key that is not there
            if path:
                assert (composed.setting(key), callable(pkgutil.resolve_name(path))) == (path, True)


def test_every_make_target_exists():
    command = ["make", "-n", *RELEASED["make"].split()]
    done = subprocess.run(command, cwd=FOLDER.parents[1], capture_output=True, text=True)
    assert (done.returncode, done.stderr) == (0, "")


def test_a_run_and_its_target_open():
    record, result = read_record(FOLDER), gnnxai.Explanation.load(FOLDER / "scores.npz")
    model = GCN(Shape("node", (10,), 0, 2), norm="batch")
    model.load_state_dict(load_bundle(FOLDER / "target.npz")[1])
    frame = gnnxai.evaluate(gnnxai.Target(model, "node"), result)
    assert frame.loc["fidelity", "mean"] == pytest.approx(
        record["metrics"]["fidelity"]["mean"], abs=1e-4
    )
    assert load_bundle(FOLDER / "values.npz")[1]["auroc"].shape == (2, record["instances"])
    assert "warning" not in frame  # the file does not know its model
    assert Job.of(record["config"]).build_explainer().mask == "weight"
    assert run_table(record).header[1:] == ["auroc ↑", "auroc_pooled ↑", "shd@6 ↓", "fidelity ↑"]


@pytest.mark.skipif(sys.version_info >= (3, 12), reason="a key holds Python 3.11's syntax tree")
def test_cached_targets_keep_their_keys_and_are_not_trained_again(home, monkeypatch):
    monkeypatch.setattr(torch, "__version__", "2.13.0+cpu")
    monkeypatch.setattr(torch_geometric, "__version__", "2.8.1")
    load = loader()
    for name, key in RELEASED["target_keys"].items():
        composed = job(f"model={name}", "device=cpu")
        assert targets.target_key(load(composed), composed) == key

    shutil.copytree(FOLDER / "targets", home / "targets")
    monkeypatch.setattr(targets, "train", None)
    composed = job("dataset=tree_grid", "train.epochs=20", "train.restarts=1", "device=cpu")
    target, _, info, _ = targets.trained(load(composed), composed)
    assert targets.accuracy_on(target, load(composed)) == info["accuracy"]["test"]


def test_a_record_and_a_summary_go_into_a_report(tmp_path):
    experiment = Experiment(
        *("new", "standard", "New", "table", {"a": ""}, {"c": ""}),
        measures=[Measure("auroc")],
        claims=[Claim("Above chance", [Comparison("a", Measure("auroc"), above=0.5)])],
    )
    record = read_record(FOLDER)
    publish(experiment, {("a", "c"): Outcome([FOLDER], [record])}, tmp_path)
    verdict = {
        "experiment": "old",
        "claim": "It",
        "column": "c",
        "verdict": "holds",
        "evidence": "",
    }
    table = {"header": ["", "c"], "rows": [["b", "12.3 ± 4.5"]], "title": ""}
    summary = {"format": 1, "title": "Old", "profile": "standard", "figure": None, "notes": []}
    (tmp_path / "old.json").write_text(
        json.dumps(summary | {"tables": [table], "verdicts": [verdict]})
    )
    page = write_report(tmp_path).read_text()
    mean = f"{record['metrics']['auroc']['mean']:.3f} ± "
    for text in (mean, "no verdict", "12.3 ± 4.5", "by an earlier rule: holds"):
        assert text in page
