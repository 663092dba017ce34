from dataclasses import dataclass, replace
from itertools import combinations
from math import ceil

import numba
import numpy as np
import pytest
import torch
from scipy.stats import spearmanr
from sklearn.metrics import roc_auc_score
from zoo import Detector, Net, graphs, planted, random_graph, stock

import gnnxai
from gnnxai import metrics
from gnnxai.core.ops import clock
from gnnxai.explainers import IntegratedGradients, Prior, Random, Saliency


@dataclass(frozen=True, kw_only=True)
class Coarse(Random):
    levels: int = 3

    def explain(self, *args):
        return (super().explain(*args) * self.levels).floor()


MODEL = Net("gin", seed=2)
MODEL.head.bias.data -= torch.cat([stock(MODEL, g) for g in graphs(6)]).mean(0)  # so classes vary


def explained(method, **options):
    target = gnnxai.Target(MODEL, "graph")
    return target, gnnxai.explain(target, graphs(6), method, seeds=range(3), **options)


def test_auroc_equals_scikit_learn_with_ties():
    target, result = explained(Coarse())
    truth = [torch.arange(g.num_edges) % 3 == 0 for g in graphs(6)]
    truth[0] = torch.zeros_like(truth[0])
    frame = gnnxai.evaluate(target, result, ["auroc"], truth)
    each = [
        np.mean([roc_auc_score(truth[i], result[i].scores[s]) for i in range(1, 6)])
        for s in range(3)
    ]
    pooled = np.mean([roc_auc_score(torch.cat(truth), row) for row in result.scores])
    assert frame.loc["auroc", ["mean", "std", "undefined"]].tolist() == pytest.approx(
        [np.mean(each), np.std(each), 3]
    )
    assert frame.loc["auroc_pooled", "mean"] == pytest.approx(pooled)


def test_a_nodes_ground_truth_is_cut_to_its_candidates():
    graph, target = random_graph(0, 40, 60), gnnxai.Target(Net(pool=None), "node")
    result, truth = (
        gnnxai.explain(target, graph, Random(), nodes=[3, 7]),
        torch.arange(120) % 2 == 0,
    )
    expected = np.mean([roc_auc_score(truth[one.edge_ids], one.scores[0]) for one in result])
    assert gnnxai.evaluate(target, result, "auroc", truth).loc["auroc", "mean"] == pytest.approx(
        expected
    )


@pytest.mark.parametrize("directed", [True, False])
def test_shd_equals_set_arithmetic(directed):
    target, result = explained(Random(), directed=directed)

    def distance(k):
        tops = [
            [set(row.topk(k * (2 - directed)).indices.tolist()) for row in one.scores]
            for one in result
        ]
        return np.mean([len(a ^ b) for sets in tops for a, b in combinations(sets, 2)]) / (
            2 - directed
        )

    assert gnnxai.evaluate(target, result, ["shd"])["mean"].tolist() == pytest.approx(
        [distance(k) for k in range(1, 7)]
    )
    counted = gnnxai.evaluate(target, result, [metrics.Shd(directed=True)])["mean"].iloc[5]
    assert counted == pytest.approx(distance(6) if directed else 2 * distance(3))


def test_top_k_is_per_instance_counts_bonds_and_does_not_favour_edge_order():
    target = gnnxai.Target(Net(), "graph")
    result = gnnxai.explain(target, [random_graph(seed) for seed in range(300)], Coarse(levels=1))
    top = result.top_k(2).view(300, 20)
    assert (top.sum(1) == 4).all()
    assert top.float().mean(0).sub(0.2).abs().max() < 0.08
    ends = result.edge_index[:, result.top_k(2)[0]]
    assert ends.float().mean().item() == pytest.approx(3.5, abs=0.2)
    assert "all equal" in result.warnings[0]


def test_deletion_metrics_equal_brute_force():
    target, result = explained(Random())
    frame = gnnxai.evaluate(target, result, [metrics.Fidelity(top=4), "acc_auc"])

    def share(keep, drop=False):
        return np.mean(
            [
                stock(MODEL, graph, keep(one, graph)[seed], drop).argmax() == one.classes[0]
                for graph, one in zip(graphs(6), result, strict=True)
                for seed in range(3)
            ]
        )

    removal = [share(lambda one, _, k=k: ~one.top_k(k)) for k in range(5)]
    insertion = [share(lambda one, _, k=k: one.top_k(k)) for k in range(5)]
    acc = [
        share(lambda one, g, t=t: one.top_k(ceil(t * g.num_edges / 20)), True) for t in range(1, 11)
    ]
    assert min(insertion) < 1
    assert frame.loc["fidelity_removal", "mean"].tolist() == pytest.approx(removal)
    assert frame.loc["fidelity_insertion", "mean"].tolist() == pytest.approx(insertion)
    assert frame.loc["acc", "mean"].tolist() == pytest.approx(acc)
    assert frame.loc["acc_auc", "mean"] == pytest.approx(np.mean(acc))
    gaps = [
        (stock(MODEL, graph, top).softmax(1) - stock(MODEL, graph, ~top).softmax(1))[0, one.classes]
        for graph, one in zip(graphs(6), result, strict=True)
        for k in range(1, 5)
        for top in one.top_k(k)
    ]
    assert abs(np.mean(gaps)) > 0.01
    assert frame.loc["fidelity", "mean"] == pytest.approx(np.mean(gaps), abs=1e-5)


def test_the_controls_of_acc_auc_equal_brute_force():
    method = IntegratedGradients()
    target, result = explained(method, directed=True)
    wrong = explained(method, directed=True, classes=(result.classes + 1) % 3)[1]

    def gives(found, keep):
        return np.array(
            [
                [
                    stock(MODEL, g, keep(one.top_k(ceil(t * g.num_edges / 10))[0]), True).argmax()
                    == one.classes[0]
                    for t in range(1, 11)
                ]
                for g, one in zip(graphs(6), found, strict=True)
            ]
        )

    deletion, found = gives(result, lambda top: ~top)[:, :9], gives(wrong, lambda top: top).any(1)
    assert 0 < deletion.mean() < 1
    assert 0 < found.mean() < 1
    frame = gnnxai.evaluate(target, result, ["deletion_auc", "wrong_class"])["mean"]
    assert frame["deletion"].tolist() == pytest.approx(deletion.mean(0))
    assert frame["deletion_auc"].item() == pytest.approx(deletion.mean())
    assert frame["wrong_class"].item() == pytest.approx(found.mean())


def test_contrastivity_and_sanity_equal_scipy():
    method = IntegratedGradients()
    target, result = explained(method, directed=True)

    def similarity(other):
        return np.mean(
            [
                abs(spearmanr(a.scores[0], b.scores[0])[0])
                for a, b in zip(result, other, strict=True)
            ]
        )

    others = [explained(method, directed=True, classes=(result.classes + n) % 3)[1] for n in (1, 2)]
    models = metrics.Sanity().untrained(target)
    assert (
        len({model.fingerprint for model in [*models, *metrics.Sanity(seed=1).untrained(target)]})
        == 6
    )
    untrained = [gnnxai.explain(model, graphs(6), method, directed=True) for model in models]
    found = gnnxai.evaluate(target, result, ["contrastivity", "sanity"])["mean"].tolist()
    assert found == pytest.approx(
        [np.mean([*map(similarity, each)]) for each in (others, untrained)]
    )
    assert found[1] < 0.9
    truth = [torch.arange(graph.num_edges) % 3 == 0 for graph in graphs(6)]
    expected = np.mean(
        [
            roc_auc_score(t, one.scores[0])
            for u in untrained
            for t, one in zip(truth, u, strict=True)
        ]
    )
    frame = gnnxai.evaluate(target, result, "sanity", truth)
    assert frame.loc["sanity_auroc", "mean"] == pytest.approx(expected)


def test_random_scores_pass_both_checks_only_if_the_sides_differ_in_their_seeds():
    for same, low, high in (True, 0.999, 1.001), (False, 0.1, 0.5):
        checks = [metrics.Contrastivity(same_seeds=same), metrics.Sanity(same_seeds=same)]
        assert gnnxai.evaluate(*explained(Random()), checks)["mean"].between(low, high).all()


def test_an_undefined_correlation_is_counted_and_not_scored():
    frame = gnnxai.evaluate(*explained(Coarse(levels=1)), ["contrastivity", "sanity"])
    assert frame["mean"].isna().all()
    assert frame["undefined"].tolist() == [3 * 6 * 2, 3 * 6]


def test_a_model_free_rule_fails_the_sanity_check_and_the_motif_has_no_gap():
    (data, truth), target = planted(8), gnnxai.Target(Detector(), "graph")
    prior = gnnxai.explain(target, data[::2], Prior())
    assert gnnxai.evaluate(target, prior, "sanity")["mean"].item() == pytest.approx(1)
    gaps = [
        gnnxai.evaluate(target, gnnxai.explain(target, data[::2], m), "motif_gap", truth[::2])[
            "mean"
        ].item()
        for m in (Saliency(), Random())
    ]
    assert gaps[0] == pytest.approx(0, abs=1e-6)
    assert gaps[1] < -0.3
    frame = gnnxai.evaluate(target, gnnxai.explain(target, data, Random()), "motif_gap", truth)
    assert frame["undefined"].item() == 4  # the graphs without a motif


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ((["auroc"],), "needs ground truth"),
        ((["aurok"],), "must be one of"),
        ((["auroc"], [torch.ones(3)] * 6), r"ground_truth\[0\]"),
        ((["auroc"], [torch.ones(3)]), "1 masks for 6"),
    ],
)
def test_bad_requests(arguments, message):
    with pytest.raises(gnnxai.GnnxaiError, match=message):
        gnnxai.evaluate(*explained(Random()), *arguments)


def test_time_is_per_instance_and_distinct_run():
    for method, runs in (Random(), 3), (Saliency(), 1):
        target, result = explained(method)
        frame = gnnxai.evaluate(target, replace(result, seconds=36), "time")
        assert frame["mean"].item() == 36 / 6 / runs


def test_time_leaves_out_compiling(monkeypatch):
    spent = []
    monkeypatch.setattr(clock, "perf_counter", lambda: sum(spent))

    def slow_to_compile():
        raise NotImplementedError

    @numba.extending.overload(slow_to_compile)
    def _():
        spent.append(100)
        return lambda: 1

    class Compiles(Random):
        def explain(self, *arguments):
            spent.append(2)
            assert numba.njit(lambda: slow_to_compile())() == 1
            return super().explain(*arguments)

    assert explained(Compiles())[1].seconds == pytest.approx(2)
    assert 100 in spent


def test_shd_across_targets_compares_other_seeds_of_other_targets():
    target = gnnxai.Target(MODEL, "graph")
    results = [
        gnnxai.explain(target, graphs(6), Random(), seeds=seeds, directed=True)
        for seeds in ([0, 1], [2, 3])
    ]
    tops = [result.top_k(4) for result in results]
    expected = [(tops[0][seed] != tops[1][1 - seed]).sum().item() / 6 for seed in range(2)]
    assert metrics.Shd().across_targets(results, 4)[0].tolist() == pytest.approx(expected)
    assert min(expected) > 0
