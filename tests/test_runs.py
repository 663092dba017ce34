"""Runs that are used again: `load_run`, `from_run=`, and the choice of what to explain."""

import json
import shutil
from pathlib import Path

import pandas as pd
import pytest
import torch
from molecules import SMILES, table
from test_release import FOLDER
from zoo import job

import gnnxai
from gnnxai.explainers import PGExplainer
from gnnxai.runner import targets
from gnnxai.runner.job import run_job
from gnnxai.runner.record import read_record, write_record


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    """A finished run, whose cache is gone."""
    root = tmp_path_factory.mktemp("run")
    text = table(effect=lambda s: "toxic" if "Cl" in s else "non-toxic")
    (root / "m.csv").write_text(text + "broken,C(,toxic\n")
    small = "train.epochs=15 train.batch_size=16 model.layers=1 explainer.epochs=2 seeds=[0,1]"
    given = f"dataset=smiles dataset.path={root / 'm.csv'} tune.trials=2 baselines=[] figures=0"
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("GNNXAI_HOME", str(root / "home"))
        run_job(job(*given.split(), *small.split(), "metric=[fidelity]"), root / "run")
    return root / "run"


@pytest.fixture
def again(folder, gnnxai_command, monkeypatch):
    """The command with `from_run`, which may train nothing."""
    monkeypatch.setattr(targets, "fit_properties", None)
    return lambda *more: gnnxai_command(
        f"from_run={folder}", "hydra.run.dir=out", "figures=0", *more
    )


def test_a_run_explains_its_own_molecules_as_it_did(folder, monkeypatch, tmp_path):
    monkeypatch.setattr(PGExplainer, "fit", None)
    run = gnnxai.load_run(folder)
    texts = [SMILES[number] for number in run.result.instances.ids.tolist()]
    (tmp_path / "new.smi").write_text("".join(f"{text} one\n" for text in texts))
    for inputs in (texts, tmp_path / "new.smi"):
        torch.testing.assert_close(run.explain(inputs).scores, run.result.scores)
    (tmp_path / "bad.smi").write_text("CC good\nC( bad\n")
    assert len(run.explain(tmp_path / "bad.smi", skipped=tmp_path / "skipped.csv")) == 1
    assert "2,not valid SMILES" in (tmp_path / "skipped.csv").read_text()
    assert run.explainer.sparsity.size == run.record["tuned"]["sparsity.size"]
    assert run.result.to_frame().name[0] == f"compound {int(run.result.instances.ids[0])}"
    assert '"classes":["non-toxic","toxic"]' in run.result.to_html(tmp_path / "a.html").read_text()
    assert "training never saw (Se)" in run.explain("C[Se]C").warnings[0]
    with pytest.raises(gnnxai.GnnxaiError, match=r"Molecule 1, 'C\(', is not valid SMILES"):
        run.explain(["C", "C("])
    assert (folder / "skipped.csv").read_text() == "line,reason\n62,not valid SMILES: 'C('\n"


def test_from_run_explains_a_new_file(folder, again, monkeypatch):
    monkeypatch.setattr(PGExplainer, "fit", None)
    Path("new.csv").write_text("ID;Smiles\n=1+1;CCCl\n<script>;C[Se]C\nmethane;C\nbad;C1\n")
    code, printed = again("dataset.path=new.csv")
    assert code == 0, printed
    found = pd.read_csv("out/explanations.csv")
    assert found.name.tolist() == ["'=1+1", "'=1+1", "<script>", "<script>", "methane"]
    assert found.target_label.tolist()[:4] == ["C", "Cl", "Se", "C"]
    assert found.caution.notna().tolist() == [False, False, True, True, False]
    expected = gnnxai.load_run(folder).explain(["CCCl", "C[Se]C"])
    assert found.score[:4].tolist() == pytest.approx(expected.scores.mean(0)[::2].tolist(), 1e-4)
    assert found.prediction[0] == ("non-toxic", "toxic")[expected.classes[0]]
    assert "skipped 1 row(s)" in printed
    torch.testing.assert_close(gnnxai.load_run("out").explain("CCCl").scores, expected[0].scores)


def test_instances_and_a_class_are_chosen_by_name(again):
    code, printed = again("instances=[Compound 7,12,CCCO]", "class=Toxic", "explainer=ig")
    assert code == 0, printed
    result = gnnxai.load_run("out").result
    assert (result.instances.ids.tolist(), result.classes.tolist()) == ([7, 10, 12], [1, 1, 1])
    assert (result.method, Path("out/explainer.npz").exists()) == ("IntegratedGradients", False)


@pytest.mark.parametrize(
    ("override", "message"),
    [
        ("instances=[compund 7]", "Similar: 'compound 7'"),
        ("class=harmless", "class must be one of non-toxic, toxic"),
        ("column=other", "column must be one of effect"),
        ("dataset.features=basic", "dataset.features cannot be set"),
        ("model=gcn", "model cannot be set"),
        ("explainer.colour=1", "There is no setting explainer.colour"),
        ("targets=3", "gives one target"),
        ("from_run=.", "not a finished run's folder"),
    ],
)
def test_what_a_run_cannot_do_is_refused(override, message, again):
    code, printed = again(override)
    assert (code, message in printed) == (2, True), printed


@pytest.mark.parametrize("path", ["os.mkdir", "torch.load", "gnnxai.datasets.archive.fetch"])
def test_a_run_names_no_function_to_call(path, folder, tmp_path):
    copy = Path(shutil.copytree(folder, tmp_path / "copy"))
    record = {k: v for k, v in read_record(copy).items() if k != "checksum"}
    record["config"]["model"] = {"_target_": path, "path": str(tmp_path / "made")}
    write_record(copy, record)
    with pytest.raises(gnnxai.GnnxaiError, match="will not call"):
        _ = gnnxai.load_run(copy).target
    assert not (tmp_path / "made").exists()


def test_a_run_of_release_one_opens_and_says_what_it_lacks():
    run = gnnxai.load_run(FOLDER)
    assert run.record == json.loads((FOLDER / "result.json").read_text())
    assert len(run.result) == run.record["instances"]
    with pytest.raises(gnnxai.GnnxaiError, match="Repeat the run's command"):
        _ = run.target
