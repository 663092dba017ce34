"""Targets on a user's data: their training, their quality, and the user's own model and weights."""

import os
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
import torch
from molecules import SMILES, Rule, rule, table
from sklearn import metrics
from torch import nn
from zoo import job

from gnnxai import GnnxaiError
from gnnxai.core.quality import qualities, warning
from gnnxai.models.base import Shape
from gnnxai.models.properties import _area
from gnnxai.runner import targets
from gnnxai.runner.checkpoints import load_weights, read_weights
from gnnxai.runner.data import loader
from gnnxai.runner.models import new_model
from gnnxai.runner.record import read_record

QUICK = ["dataset=smiles", "explainer=ig", "seeds=[0]", "figures=0", "baselines=[]", "metric=[]"]


def trained(text, tmp_path, *overrides):
    (tmp_path / "m.csv").write_text(text)
    small = "train.epochs=25", "train.lr=0.01", "train.batch_size=16", "model.layers=1"
    composed = job(*QUICK, f"dataset.path={tmp_path / 'm.csv'}", *small, *overrides)
    dataset = loader()(composed)
    found = targets.trained(dataset, composed)
    return found, targets.judged(found, dataset, composed)


def test_measures_are_those_of_scikit_learn():
    generator = torch.Generator().manual_seed(0)
    labels = (torch.rand(200, 2, generator=generator) < 0.2).float()
    logits = (2 * labels - 1 + torch.randn(200, 2, generator=generator)).round()
    labels[::3, 1] = torch.nan
    found = qualities(logits, labels, labels, False, ["a", "b"], "all")
    for column, quality in enumerate(found):
        known = ~labels[:, column].isnan()
        y, scores = labels[known, column], logits[known, column]
        area, share = metrics.roc_auc_score(y, scores), float(y.mean())
        assert quality["measures"] == {
            "ROC-AUC": pytest.approx([area, 0.5]),
            "PR-AUC": pytest.approx([metrics.average_precision_score(y, scores), share]),
            "accuracy": pytest.approx([metrics.accuracy_score(y, scores > 0), 1 - share]),
        }
        assert float(_area(scores, y == 1)) == pytest.approx(area)
        assert (quality["count"], warning(quality)) == (len(y), None)
    values, y = torch.tensor([[1.0], [2], [6]]), torch.tensor([1.0, 4, 4])
    (quality,) = qualities(values, y, torch.tensor([0.0, 2]), True, [], "all")
    assert quality["measures"]["RMSE"] == pytest.approx([(8 / 3) ** 0.5, 6**0.5])


@pytest.mark.parametrize("regression", [False, True])
def test_guessing_is_seldom_taken_for_skill(regression):
    generator, passed = torch.Generator().manual_seed(1), []
    for _ in range(100):
        labels = torch.randn(80, generator=generator)
        labels = labels if regression else (labels > 0.8).float()
        noise = 0.05 * torch.randn(80, 1, generator=generator)
        passed += [qualities(noise, labels, labels, regression, [], "")[0]["better"]]
    assert np.mean(passed) < 0.12


def test_a_model_that_ranks_well_and_always_answers_the_majority_is_flagged():
    labels = (torch.arange(100) >= 95).float()
    (quality,) = qualities(labels[:, None] - 5, labels, labels, False, ["p53"], "all")
    assert "not clearly better for 'p53' than always answering the majority" in warning(quality)


def test_labels_of_one_class_judge_nothing():
    (quality,) = qualities(torch.ones(9, 1), torch.ones(9), torch.ones(9), False, [], "the split")
    assert (
        warning(quality) == "The target cannot be judged: the split has labels of one class only."
    )


def test_values_far_from_zero_are_learned_in_their_own_units(tmp_path):
    _, info = trained(table(mp=lambda s: 400.5 + 50 * rule(s)), tmp_path)
    ours, trivial = info["quality"][0]["measures"]["RMSE"]
    assert ours < 0.3 * trivial
    assert set(info["accuracy"]) == {"train", "val", "test"}


def test_several_tasks_with_gaps_and_a_rare_class(tmp_path):
    def given(s):
        return "" if SMILES.index(s) % 5 == 1 else int("Cl" in s)

    def part(s):
        return "test" if SMILES.index(s) >= 42 else "train"

    text = table(amine=lambda s: int("N" in s), chloride=given, set=part)
    found, info = trained(
        text,
        tmp_path,
        "dataset.label_column=[amine,Chloride]",
        "dataset.split=set",
        "column=Chloride",
    )
    assert [(q["task"], q["count"]) for q in info["quality"]] == [("amine", 18), ("chloride", 15)]
    assert all(quality["measures"]["ROC-AUC"][0] > 0.9 for quality in info["quality"])
    assert found.target.column == 1


class Sized(nn.Module):
    def __init__(self, in_channels, out_channels=9, edge_dim=None, width=3):
        super().__init__()
        self.given = in_channels, out_channels, edge_dim, width


class Shaped(nn.Module):
    def __init__(self, data, classes=9):
        super().__init__()
        self.given = data, classes


def test_what_a_model_is_told():
    shape, cpu = Shape("graph", (22,), 5, 2), torch.device("cpu")
    for name, settings, expected in [
        ("Sized", {}, (22, 2, 5, 3)),
        ("Sized", {"out_channels": 1, "width": 4}, (22, 1, 5, 4)),
        ("Shaped", {}, (shape, 9)),
    ]:
        assert (
            new_model({"_target_": f"{__name__}.{name}", **settings}, shape, cpu).given == expected
        )


def test_checkpoints_as_people_save_them(tmp_path):
    state = Rule().state_dict()
    wrapped = {f"model.module.{name}": tensor for name, tensor in state.items()}
    for content in (state, {"epoch": 3, "state_dict": wrapped}):
        torch.save(content, tmp_path / "w.pt")
        nn.init.ones_((model := Rule()).conv.lin_rel.weight)
        load_weights(model, read_weights(tmp_path / "w.pt"), "w.pt")
        assert torch.equal(model.conv.lin_rel.weight, state["conv.lin_rel.weight"])
    with pytest.raises(GnnxaiError, match=r"conv.lin_rel.weight has the shape \(1, 22\), and .*32"):
        load_weights(Rule(32), state, "w.pt")
    with pytest.raises(GnnxaiError, match="it has extra, which the model lacks"):
        load_weights(Rule(), state | {"extra": torch.ones(1)}, "w.pt")


class Code:
    def __init__(self, path):
        self.path = path

    def __reduce__(self):
        return os.mkdir, (self.path,)


def test_a_checkpoint_runs_no_code(tmp_path):
    torch.save({"weight": Code(str(tmp_path / "made"))}, tmp_path / "code.pt")
    (tmp_path / "cut.pt").write_bytes((tmp_path / "code.pt").read_bytes()[:50])
    for name, message in (("code.pt", "more than weights"), ("cut.pt", "damaged"), ("no", "exist")):
        with pytest.raises(GnnxaiError, match=message):
            read_weights(tmp_path / name)
    assert not (tmp_path / "made").exists()


def test_a_checkpoint_of_ones_own_model_on_unlabelled_molecules(gnnxai_command, home):
    Path("mine/model").mkdir(parents=True)
    Path("mine/model/rule.yaml").write_text("name: rule\n_target_: molecules.Rule\n")
    Path("m.csv").write_text(table())
    torch.save(Rule(32).state_dict(), "w.pt")
    usual = "--config-dir", "mine", *QUICK, "dataset.path=m.csv", "model=rule", "hydra.run.dir=out"
    code, printed = gnnxai_command(*usual)
    assert (code, "has no labels, so no target can be trained" in printed) == (2, True)
    assert gnnxai_command(*usual, "checkpoint=w.pt", "dataset.task=regression")[0] == 0
    found = pd.read_csv("out/explanations.csv").groupby("instance").first()
    assert found.prediction.tolist() == [*map(rule, SMILES)]
    assert read_record(Path("out"))["target"]["quality"] == []
    assert not (home / "targets").exists()
