"""A cache is never stale."""

import json
import shutil
import sys
from pathlib import Path

import pytest
from test_cli import FIXED, entries

import gnnxai
from gnnxai.runner import bench, keys, targets
from gnnxai.runner.record import read_record


def write(name, text):
    Path(name).parent.mkdir(parents=True, exist_ok=True)
    Path(name).write_text(text)


@pytest.fixture
def fresh():
    """Forgets the source that was read, as a new process would."""

    def forget():
        keys._read.cache_clear()
        keys._source.cache_clear()

    yield forget
    forget()


def test_the_cache_follows_every_setting_and_reuses_scores(gnnxai_command, home, monkeypatch):
    def counts():
        return len(entries(home, "targets")), len(entries(home, "scores"))

    gnnxai_command(*FIXED, "baselines=[]")
    changes = [
        "explainer.epochs=4",
        "sparsity.entropy=0",
        "directed=true",
        "limit=5",
        "seeds=[1,0]",
    ]
    changes += ["target_seed=1", "train.lr=0.02", "dataset.seed=1", "model.hidden=8"]
    for number, change in enumerate(changes, 1):
        assert gnnxai_command(*FIXED, "baselines=[]", change)[0] == 0
        assert counts() == (1 + max(0, number - 5), 1 + number)
    monkeypatch.setattr(bench, "run", None)
    monkeypatch.setattr(targets, "train", None)
    assert gnnxai_command(*FIXED, "baselines=[]", "metric=[acc_auc]")[0] == 0


@pytest.mark.parametrize("kind", ["targets", "scores", "metrics"])
def test_a_damaged_entry_is_named_and_recomputed(kind, gnnxai_command, home):
    gnnxai_command(*FIXED, "hydra.run.dir=a")
    path = entries(home, kind)[0]
    damaged = bytearray(path.read_bytes())
    damaged[200] ^= 0xFF
    path.write_bytes(damaged)
    code, printed = gnnxai_command(*FIXED, "hydra.run.dir=b")
    assert code == 0
    assert f"{path} is damaged" in printed
    assert read_record(Path("a"))["metrics"] == read_record(Path("b"))["metrics"]


@pytest.mark.parametrize("key_of", [keys.key_of, keys.training_key])
@pytest.mark.parametrize(
    ("module", "line", "helper"),
    [
        ("own", "", "own.py"),
        ("own", "import aid", "aid.py"),
        ("own", "import tools.aid as aid", "tools/aid.py"),
        ("own", "import tools.aid", "tools/__init__.py"),
        ("own", "def f():\n    from tools.deep.aid import X", "tools/deep/aid.py"),
        ("kit.own", "from . import aid", "kit/aid.py"),
        ("kit.own", "from kit import aid", "kit/aid/__init__.py"),
        ("kit.inner.own", "from ..aid import X", "kit/aid.py"),
    ],
)
def test_a_key_follows_a_users_code_and_not_its_comments(
    module, line, helper, key_of, tmp_path, monkeypatch, fresh
):
    write(tmp_path / f"{module.replace('.', '/')}.py", line)
    found = []
    for source in ("X = 1", '"""Text."""\nX = 1  # note', "X = 2"):
        write(tmp_path / helper, source)
        monkeypatch.syspath_prepend(tmp_path)
        fresh()
        found.append(key_of(explainer={"_target_": f"{module}.X"}))
    assert found[0] == found[1] != found[2]


def test_the_engine_is_in_the_key_of_scores_and_not_of_targets(tmp_path, monkeypatch, fresh):
    copy, places = shutil.copytree(Path(gnnxai.__file__).parent, tmp_path / "gnnxai"), keys._places
    monkeypatch.setattr(keys, "_places", lambda top: [copy] if top == "gnnxai" else places(top))

    def both():
        fresh()
        model = {"_target_": "gnnxai.models.gcn.GCN"}
        return keys.key_of(bench.__name__), keys.training_key(model=model)

    before = both()
    for path in ("core/ops/simd.py", "core/prepare.py", "runner/data.py"):
        write(copy / path, (copy / path).read_text() + "X = 1\n")
        before, (scores, target) = both(), before
        assert (before[0] != scores, before[1]) == (True, target)
    write(copy / "models/base.py", "X = 1\n")
    assert both()[1] != before[1]


MARKED = """
import json, torch, gnnxai
from torch_geometric.data import Data
def load(file):
    marks = torch.tensor(json.loads(open(file).read())).bool()
    generator = torch.Generator().manual_seed(0)
    e = torch.tensor([[0, 1, 1, 2, 2, 3, 3, 4], [1, 0, 2, 1, 3, 2, 4, 3]])
    xs = torch.rand(20, 5, 3, generator=generator)
    graphs = [Data(x=x, edge_index=e, y=torch.tensor([i % 2])) for i, x in enumerate(xs)]
    split = {"train": list(range(14)), "val": [14, 15, 16], "test": [17, 18, 19]}
    return gnnxai.datasets.Dataset("graph", graphs, "ab", split, list(range(20)), lambda i: marks)
"""
EXPERIMENT = """
title: Mine
kind: table
base: dataset=marked train.epochs=2 seeds=[0] metric=[auroc]
rows: {fixed: explainer=sa, tuned: explainer=grad}
columns: {all: ""}
measures: [{metric: auroc, label: AUROC}]
"""


def test_metrics_tuning_and_experiments_follow_a_corrected_truth(gnnxai_command, home):
    write(
        "mine/dataset/marked.yaml", "# @package _global_\ndataset: {_target_: marked.load, file: t}"
    )
    write("mine/marked.py", MARKED)
    write("mine/experiment/mine.yaml", EXPERIMENT)
    command, found = ["experiment=mine", "--config-dir", "mine"], []
    for marks in ([1, 1, 0, 0, 0, 0, 0, 0], [0, 0, 1, 1, 1, 1, 1, 1]):
        write("t", json.dumps(marks))
        assert "0 of 2 jobs are finished" in gnnxai_command(*command)[1]
        records = [read_record(path.parent) for path in Path("outputs/jobs").glob("*/result.json")]
        fixed, tuned = sorted(records, key=lambda record: bool(record["tuned"]))
        found.append(
            [fixed["metrics"]["auroc"]["mean"], *(t["score"] for t in tuned["tuning"]["trials"])]
        )
    assert found[0] == pytest.approx([1 - value for value in found[1]])
    assert found[0][0] != 0.5
    assert "2 of 2 jobs are finished" in gnnxai_command(*command)[1]
    assert len(entries(home, "targets")) == 1
    del sys.modules["marked"]


def test_an_entry_under_another_name_is_noticed(gnnxai_command, home):
    command = [*FIXED, "metric=[auroc]", "baselines=[random]"]
    gnnxai_command(*command, "hydra.run.dir=a")
    first, second = entries(home, "metrics")
    shutil.copy(first, second)
    assert "entry of another key" in gnnxai_command(*command, "hydra.run.dir=b")[1]
    a, b = (read_record(Path(name)) for name in "ab")
    assert (a["metrics"], a["baselines"]) == (b["metrics"], b["baselines"])


def test_a_cache_that_cannot_be_written_serves_what_it_has(gnnxai_command, home, monkeypatch):
    gnnxai_command(*FIXED)

    def read_only(*_):
        raise PermissionError(13, "Permission denied")

    monkeypatch.setattr("gnnxai.core.system.storage.FileLock", read_only)
    monkeypatch.setattr(targets, "train", None)
    assert gnnxai_command(*FIXED)[0] == 0
    code, printed = gnnxai_command(*FIXED, "target_seed=1")
    assert (code, printed.count("\n"), "GNNXAI_HOME" in printed) == (2, 1, True)


def test_metrics_and_tuning_follow_their_own_settings(gnnxai_command, home):
    command = *FIXED, "explainer.mask=auto", "metric=[shd]", "baselines=[]", "hydra.run.dir=out"
    gnnxai_command(*command)
    gnnxai_command(*command, "metric.shd.top=2")
    assert read_record(Path("out"))["metrics"]["shd"]["x"] == [1, 2]
    changes = "tune.seeds=[7]", "tune.limit=3", "tune.by=fidelity", "explainer.epochs=4"
    for count, change in enumerate(changes, 2):
        gnnxai_command(*command, change)
        assert len(entries(home, "tuning")) == count
