"""A result depends on its own instance and seed alone, and a fit knows what it is for."""

import json
import sys
import threading
from concurrent.futures import ThreadPoolExecutor
from dataclasses import FrozenInstanceError, dataclass, replace

import pytest
import torch
from torch_geometric.data import Data
from zoo import Net, graphs, random_graph

import gnnxai
from gnnxai import GnnxaiError
from gnnxai import explainers as ex
from gnnxai.core.system.storage import load_bundle, save_bundle

LEARNERS = [
    ex.PGExplainer(epochs=2),
    ex.Gem(epochs=2),
    ex.CXPlain(epochs=2),
    ex.RGExplainer(updates=1, pretrain=(1, 1), rollouts=1, episodes=4),
]
each_learner = pytest.mark.parametrize("method", LEARNERS, ids=lambda m: type(m).__name__)


def test_each_graph_gets_the_mask_meaning_that_suits_it():
    target, data = gnnxai.Target(Net(), "graph"), graphs(5)[1:]
    for graph in data[::2]:
        graph.x = torch.ones_like(graph.x)
    together = gnnxai.explain(target, data, ex.GNNExplainer(epochs=10))
    for graph, one, mask in zip(data, together, ["weight", "message"] * 2, strict=True):
        alone = gnnxai.explain(target, graph, ex.GNNExplainer(epochs=10, mask=mask))
        torch.testing.assert_close(one.scores, alone.scores, atol=1e-4, rtol=1e-3)


def test_no_earlier_call_decides_what_a_target_accepts():
    target, method = (
        gnnxai.Target(Net("sage_max"), "graph"),
        ex.GNNExplainer(mask="weight", epochs=1),
    )
    pair = random_graph(0, 2, 1)
    gnnxai.explain(target, pair, method)
    for data in graphs(), [pair] * 9 + graphs(1):
        with pytest.raises(GnnxaiError, match="mask=weight"):
            gnnxai.explain(target, data, method)
    assert gnnxai.explain(target, pair, method).warnings == ()
    with pytest.raises(FrozenInstanceError):
        target.traits.weights_delete = False


@pytest.mark.parametrize(
    "method", [*LEARNERS, ex.Attention(steps=2)], ids=lambda m: type(m).__name__
)
def test_other_threads_change_nothing(method):
    target, data, done = gnnxai.Target(Net(), "graph"), graphs(), threading.Event()

    def scores(seed):
        return gnnxai.explain(target, data, method, seeds=seed).scores

    def draw():
        while not done.wait(1e-4):
            torch.rand(1)

    alone = [scores(seed) for seed in range(3)]
    with ThreadPoolExecutor(4) as pool:
        pool.submit(draw)
        try:
            together = list(pool.map(scores, range(3)))
        finally:
            done.set()
    assert all(map(torch.equal, alone, together))


def test_a_users_draws_are_seeded_in_any_thread():
    class Draws(gnnxai.Explainer):
        def explain(self, target, instances, classes, seeds):
            threading.Event().wait(0.02)
            return torch.rand(instances.num_units)

    target, data = gnnxai.Target(Net(), "graph"), graphs(1)
    state = torch.get_rng_state()
    with ThreadPoolExecutor(3) as pool:
        results = pool.map(lambda s: gnnxai.explain(target, data, Draws(), seeds=s), range(3))
        for seed, result in enumerate(list(results)):
            expected = torch.rand(6, generator=torch.Generator().manual_seed(seed))
            assert torch.equal(result.raw.units[0], expected)
    assert torch.equal(torch.get_rng_state(), state)


@each_learner
def test_a_fit_knows_its_classes_and_seeds(method, tmp_path):
    target, data = gnnxai.Target(Net(), "graph"), graphs(4)
    first = gnnxai.explain(target, data, method, classes=1, seeds=[3])
    first.explainer.save(tmp_path / "fit.npz")
    fitted = gnnxai.Explainer.load(tmp_path / "fit.npz")
    assert torch.equal(gnnxai.explain(target, data, fitted, classes=1).scores, first.scores)
    with pytest.raises(GnnxaiError, match="fitted for class 1, and is asked for class 0"):
        gnnxai.explain(target, data, fitted, classes=0)
    with pytest.raises(GnnxaiError, match="fitted for seeds"):
        gnnxai.explain(target, data, fitted, classes=1, seeds=0)


def test_a_fit_for_predicted_or_listed_classes():
    target, data, method = gnnxai.Target(Net(), "graph"), graphs(4), LEARNERS[0]
    own = gnnxai.explain(target, data, method)
    assert torch.equal(
        gnnxai.explain(target, data, own.explainer, classes=own.classes).scores, own.scores
    )
    with pytest.raises(GnnxaiError, match="is asked for class"):
        gnnxai.explain(target, data, own.explainer, classes=(own.classes + 1) % 3)
    listed = gnnxai.explain(target, data, method, classes=[0, 1, 2, 0]).explainer
    assert gnnxai.explain(target, data[1:3], listed, classes=[1, 2]).warnings == ()
    with pytest.raises(
        GnnxaiError, match="list of classes, and is asked for class 0 of instance 1"
    ):
        gnnxai.explain(target, data[1:3], listed, classes=[1, 0])


def test_another_model_is_known_by_its_buffers_too(caplog, tmp_path):
    def target(mean):
        model = Net()
        model.register_buffer("mean", torch.tensor(mean))
        return gnnxai.Target(model, "graph")

    result = gnnxai.explain(target(0.0), graphs(), LEARNERS[0])
    with pytest.raises(GnnxaiError, match="another model"):
        gnnxai.explain(target(1.0), graphs(), result.explainer)
    result.save(tmp_path / "r.npz")
    loaded = gnnxai.Explanation.load(tmp_path / "r.npz")
    assert "warning" not in gnnxai.evaluate(target(0.0), loaded)
    assert "another model" in gnnxai.evaluate(target(1.0), loaded)["warning"].iloc[0]
    assert "another model" in caplog.text


@dataclass(frozen=True, kw_only=True)
class Centred(gnnxai.Explainer):
    mean: object = None

    @property
    def fitted(self):
        return self.mean is not None

    def fit(self, target, instances, classes, seeds):
        return replace(self, mean=instances.graph.attribute("x").mean(0))

    def explain(self, target, instances, classes, seeds):
        return (instances.graph.attribute("x") @ self.mean)[instances.unit_ends].sum(0)


def test_a_users_explainer_is_saved_and_warned_of_other_classes(tmp_path):
    target, data = gnnxai.Target(Net(), "graph"), graphs()
    result = gnnxai.explain(target, data, Centred(), classes=1)
    result.explainer.save(tmp_path / "own.npz")
    again = gnnxai.explain(target, data[:1], Centred.load(tmp_path / "own.npz"), classes=2)
    torch.testing.assert_close(again.scores, result[0].scores)
    assert "fitted for class 1" in again.warnings[0]
    with pytest.raises(GnnxaiError, match="holds a Centred, not a Gem"):
        ex.Gem.load(tmp_path / "own.npz")
    with pytest.raises(GnnxaiError, match=r"Centred\.mean is a Data"):
        Centred(mean=Data()).save(tmp_path / "own.npz")


@pytest.mark.parametrize(
    "named", [["this", "Centred"], ["pathlib", "Path"], ["gnnxai.runner.status", "Status"]]
)
def test_a_file_builds_explainers_only_and_imports_nothing(named, tmp_path):
    Centred().save(tmp_path / "own.npz")
    meta = json.dumps(load_bundle(tmp_path / "own.npz")[0])
    changed = meta.replace(json.dumps([__name__, "Centred"]), json.dumps(named))
    save_bundle(tmp_path / "own.npz", json.loads(changed), {})
    with pytest.raises(GnnxaiError, match=f"needs the class {'.'.join(named)}"):
        gnnxai.Explainer.load(tmp_path / "own.npz")
    assert "this" not in sys.modules
