"""Metrics at one size, under small changes, and against finer truths."""

import itertools
from dataclasses import dataclass

import numpy as np
import pytest
import torch
from scipy.stats import pearsonr
from sklearn.metrics import roc_auc_score
from test_games import bonds
from torch_geometric import explain as pyg
from zoo import Detector, Net, Then, graphs, planted, prepared, random_graph, stock

import gnnxai
from gnnxai.core.graphs.adding import with_random_edges
from gnnxai.explainers import Occlusion, Random
from gnnxai.metrics import Fidelity, FidelityAt, RobustFidelity, Stability
from gnnxai.report.single import axis_labels


def values(metric, target, result):
    return {name: found.values for name, found in metric.measure(target, result, None).items()}


def test_fid_plus_minus_and_characterization_equal_pygs():
    data, net = graphs(16), Net("gin")
    middle = torch.cat([stock(net, graph) for graph in data]).mean(0)
    model = Then(net, lambda logits: logits - middle).eval()
    target = gnnxai.Target(model, "graph")
    result = gnnxai.explain(target, data, Random())
    config = {"mode": "multiclass_classification", "task_level": "graph", "return_type": "raw"}
    explainer = pyg.Explainer(model, pyg.DummyExplainer(), "model", config, None, "object")
    theirs = []
    for one, graph in zip(result, data, strict=True):
        explanation = explainer(graph.x, graph.edge_index)
        explanation.edge_mask = one.top_k(-(-graph.num_edges // 4))[0].float()
        theirs.append(pyg.fidelity(explainer, explanation))
    plus, minus = torch.tensor(theirs).mean(0)
    assert 0 < min(plus, minus) <= max(plus, minus) < 1
    expected = [*map(float, (plus, minus, pyg.characterization_score(plus, minus)))]
    frame = gnnxai.evaluate(target, result, FidelityAt(sparsity=0.5))
    assert frame["mean"].tolist() == pytest.approx(expected)


@pytest.mark.parametrize("layer", ["gcn", "sage_max"])
def test_robust_fidelity_nears_its_expectation(layer):
    model, graph = Net(layer), random_graph(1, 6, 6)
    target = gnnxai.Target(model, "graph")
    result = gnnxai.explain(target, graph, Random(), seeds=[0, 1])
    found = values(
        RobustFidelity(sparsity=0.5, removed=0.3, kept=0.6, samples=3000), target, result
    )
    sets = torch.tensor([*itertools.product([True, False], repeat=6)])
    chances = torch.cat([stock(model, graph, kept[bonds(graph)]) for kept in sets]).softmax(1)
    falls = chances[0, result.classes] - chances[:, result.classes[0]]
    for seed, top in enumerate(result.top_k(3)):
        inside = torch.zeros(6).index_fill(0, bonds(graph)[top], 1)
        for name, goes in (("plus", 0.3 * inside), ("minus", 0.4 * (1 - inside))):
            weights = torch.where(sets, 1 - goes, goes).prod(1)
            mean = weights @ falls
            error = (weights @ (falls - mean).square() / 3000).sqrt()
            assert abs(found[f"robust_fid_{name}"][seed, 0] - mean) < 4 * error
    assert torch.equal(
        found["robust_fidelity"], found["robust_fid_plus"] - found["robust_fid_minus"]
    )


def test_a_ranking_chooses_the_prefix_that_brute_force_does():
    model, data = Net("gine"), graphs(4)
    target = gnnxai.Target(model, "graph")
    result = gnnxai.explain(target, data, Random(), seeds=[0, 1])
    with pytest.raises(gnnxai.GnnxaiError, match="choose_size"):
        gnnxai.evaluate(target, result, FidelityAt(sparsity=None))
    sized = gnnxai.choose_size(target, result, sparsity=0.5)
    for one, graph, seed in ((o, g, s) for o, g in zip(sized, data, strict=True) for s in (0, 1)):
        tops = [one.top_k(k + 1)[seed] for k in range(-(-graph.num_edges // 4))]
        gains = [
            stock(model, graph, top, True).softmax(1) - stock(model, graph, ~top, True).softmax(1)
            for top in tops
        ]
        assert torch.equal(one.subgraph[seed], tops[torch.cat(gains)[:, one.classes].argmax()])
    mean = gnnxai.evaluate(target, result, gnnxai.metrics.OwnSize(sparsity=0.5))["mean"]
    assert mean["own_size"] == pytest.approx(sized.sizes.float().mean())


@pytest.mark.parametrize("directed", [False, True])
def test_added_edges_are_new_and_give_the_models_own_output(directed):
    model, data = Net("gine"), graphs(3)
    target = gnnxai.Target(model, "graph")
    instances = prepared(target, data, None, directed)
    changed, old = with_random_edges(instances, 2)
    assert torch.equal(changed.unit_ptr.diff(), instances.unit_ptr.diff() + 2)
    assert torch.equal(changed.unit_ends[:, old], instances.unit_ends)
    ends = changed.graph.edge_index
    assert ends.unique(dim=1).size(1) == instances.graph.num_edges + 6 * (2 - directed)
    assert (ends[0] != ends[1]).all()
    given = changed.graph.attribute("x"), ends, changed.graph.attribute("edge_attr")
    torch.testing.assert_close(target.outputs(changed), model(*given, changed.graph.batch))


@dataclass(frozen=True, kw_only=True)
class ByEnds(gnnxai.Explainer):
    def explain(self, target, instances, classes, seeds):
        return instances.graph.attribute("x")[instances.unit_ends, 1:].sum((0, 2))


def test_stability_tells_a_rule_from_chance_and_skips_changed_classes():
    data, _ = planted(80)
    target, metric = gnnxai.Target(Detector(), "graph"), Stability(top=1, added=3)
    rule, chance = (
        values(metric, target, gnnxai.explain(target, data, method))["stability"][0]
        for method in (ByEnds(), Random())
    )
    assert (rule[::2] == 1).all()
    assert 0 < rule[1::2].isnan().sum() < 12  # the two marked nodes were joined
    assert chance.nanmean() == pytest.approx(1 / 11, abs=0.08)


def test_best_auroc_and_correlation_equal_those_of_scikit_learn_and_scipy():
    data, rng = graphs(3), np.random.default_rng(0)
    target = gnnxai.Target(Net(), "graph")
    result = gnnxai.explain(target, data, Occlusion())
    ways = [rng.random((n + 1, graph.num_edges)) < 0.3 for n, graph in enumerate(data)]
    ways[2][0] = False
    scores = [one.scores[0].numpy() for one in result]
    pairs = [*zip(ways, scores, strict=True)]
    best = [max(roc_auc_score(way, own) for way in each if way.any()) for each, own in pairs]
    union = [roc_auc_score(each.any(0), own) for each, own in pairs]
    mean = gnnxai.evaluate(target, result, ["best_auroc", "auroc"], ways)["mean"]
    assert mean.tolist()[:2] == pytest.approx([np.mean(best), np.mean(union)])

    shares = [rng.normal(size=graph.num_edges) for graph in data]
    expected = np.mean([pearsonr(*pair)[0] for pair in zip(shares, scores, strict=True)])
    assert gnnxai.evaluate(target, result, "correlation", shares)["mean"].item() == pytest.approx(
        expected, abs=1e-6
    )
    for metrics in ("auroc", ["auroc", "correlation"]):
        with pytest.raises(gnnxai.GnnxaiError, match="0 or 1"):
            gnnxai.evaluate(target, result, metrics, shares)


def test_a_regressions_curves_are_not_labelled_as_predictions_kept():
    curve = Fidelity().quantities()["fidelity_removal"]
    kept, moved = (axis_labels({"dataset": {"classes": c}}, curve)[1] for c in (["a", "b"], []))
    assert kept == "predictions kept (lower is better)"
    assert moved == "−|change in output| (lower is better)"
