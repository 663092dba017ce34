import pytest
import torch
from torch_geometric.data import Data
from torch_geometric.nn import dense_diff_pool, global_max_pool, global_mean_pool
from torch_geometric.utils import to_dense_adj
from zoo import Detector, Net, NoMessages, deleted, graphs, prepared, random_graph, stock

import gnnxai
from gnnxai import models
from gnnxai.datasets.base import undirected
from gnnxai.explainers import CausalScreening, ClusterScreening, causal_screening
from gnnxai.explainers.cluster_screening import diffpool_loss
from gnnxai.explainers.shared.incremental import local_reach
from gnnxai.explainers.shared.skeleton import skeleton
from gnnxai.models.base import Shape


def log_p(model, graph, keep, label, drop, row=0):
    graph = deleted(graph, keep, drop)
    reads = "edge_attr" in model.forward.__code__.co_varnames
    with torch.no_grad():
        logits = model.eval()(graph.x, graph.edge_index, *[graph.edge_attr][:reads])
    return logits.double().log_softmax(1)[row, label].item()


def assert_greedy(model, graph, one, drop, row=0):
    """By brute force: each step took a best candidate, and reports its effect."""
    label, scores = int(one.classes), one.scores[0]
    keep = torch.ones(graph.num_edges, dtype=torch.bool).index_fill(0, one.edge_ids, False)
    levels = scores.unique().flip(0).tolist()
    for step, level in enumerate(levels):
        base = log_p(model, graph, keep, label, drop, row)
        tried = [keep.index_fill(0, one.edge_ids[scores == other], True) for other in levels[step:]]
        values = [log_p(model, graph, mask, label, drop, row) for mask in tried]
        assert values[0] >= max(values) - 1e-4
        assert one.effects[0, scores == level][0].item() == pytest.approx(
            values[0] - base, abs=1e-4
        )
        keep = tried[0]


@pytest.mark.parametrize(("drop", "directed"), [(True, True), (False, False)])
@pytest.mark.parametrize("name", ["GCN", "GIN", "KGNN", "APPNPNet", "GAT", "plain"])
def test_screening_equals_brute_force(name, drop, directed):
    torch.manual_seed(0)
    model = (
        Net(NoMessages) if name == "plain" else getattr(models, name)(Shape("graph", (4,), 3, 3))
    )
    data = graphs(2)
    method = CausalScreening(drop_isolated=drop)
    result = gnnxai.explain(
        gnnxai.Target(model, "graph"), data, method, classes=[0, 2], directed=directed
    )
    for graph, one in zip(data, result, strict=True):
        assert len(one.scores.unique()) == graph.num_edges // (2 - directed)
        assert_greedy(model, graph, one, drop)


def test_screening_a_node_equals_brute_force():
    model, graph = Net("gcn", None), random_graph(0, 24, 28)
    one = gnnxai.explain(gnnxai.Target(model, "node"), graph, CausalScreening(), nodes=[5])
    assert_greedy(model, graph, one, False, row=5)


@pytest.mark.parametrize("directed", [True, False])
@pytest.mark.parametrize("drop", [True, False])
@pytest.mark.parametrize(
    ("layer", "pool"), [("gine", "mean"), ("gcn", "add"), ("sage", "mean"), ("gat", "mean")]
)
def test_reuse_changes_nothing(layer, pool, drop, directed, monkeypatch):
    data = [random_graph(seed, 22, 23) for seed in range(3)]
    target = gnnxai.Target(Net(layer, pool), "graph")
    plain = gnnxai.explain(
        target, data, CausalScreening(drop_isolated=drop, reuse=False), directed=directed
    )
    assert local_reach(target, plain.instances, drop)
    monkeypatch.setattr(causal_screening, "NotLocalError", ZeroDivisionError)  # no falling back
    local = gnnxai.explain(target, data, CausalScreening(drop_isolated=drop), directed=directed)
    assert torch.equal(local.scores, plain.scores)
    torch.testing.assert_close(local.effects, plain.effects, atol=1e-4, rtol=1e-4)


class Global(Net):
    """Every node reads the whole graph, through a virtual node."""

    def forward(self, x, edge_index, batch=None):
        batch = torch.zeros(len(x), dtype=torch.long) if batch is None else batch
        x = self.convs[0](self.embed(x), edge_index).relu()
        x = self.convs[1](x + global_mean_pool(x, batch)[batch], edge_index).relu()
        return self.head((global_mean_pool if self.pool == "mean" else global_max_pool)(x, batch))


@pytest.mark.parametrize("pool", ["mean", "max"])
def test_a_model_that_is_not_local_takes_the_plain_path(pool, monkeypatch):
    model, graph = Global("gin", pool), random_graph(0, 12, 12)
    target = gnnxai.Target(model, "graph")
    assert local_reach(target, prepared(target, [graph]), True) is None
    # Even if the probe were fooled, the check at each step would notice.
    monkeypatch.setattr(causal_screening, "local_reach", lambda *_: 2)
    assert_greedy(model, graph, gnnxai.explain(target, [graph], CausalScreening()), True)


def test_a_planted_redundant_edge_has_no_effect():
    class Any(Detector):
        def forward(self, x, edge_index, batch=None):
            return 6 * global_max_pool(self.conv(x, edge_index).relu(), batch) - 3

    graph = Data(x=torch.eye(3)[[1, 2, 1, 2, 0]], edge_index=undirected([(0, 1), (2, 3), (3, 4)]))
    one = gnnxai.explain(gnnxai.Target(Any(), "graph"), [graph], CausalScreening())
    effects = dict(zip(one.groups[0], one.effects[0].tolist(), strict=True))
    assert sorted(one.groups[0][:4:2]) == ["redundant", "strong"]
    assert effects == pytest.approx({"strong": 3.0, "redundant": 0, "irrelevant": 0}, abs=1e-5)


def test_stopping_at_k_and_sampling():
    target, data = gnnxai.Target(Net(), "graph"), graphs(1)
    full, short = (gnnxai.explain(target, data, CausalScreening(k=k)) for k in (None, 2))
    assert torch.equal(short.scores, full.scores * full.top_k(2))
    assert short.effects.isnan().sum() == data[0].num_edges - 4
    sampled = gnnxai.explain(target, data, CausalScreening(candidates=2), seeds=range(4))
    assert not sampled.deterministic
    assert full.approximation is None
    assert "approximate" in gnnxai.evaluate(target, sampled)["approximation"].iloc[0]


def test_screening_features_and_nodes_starts_with_the_best_one():
    model, graph = Net("gin"), random_graph(0)
    target = gnnxai.Target(model, "graph")
    variants = {
        "features": [
            Data(x=graph.x * column, edge_index=graph.edge_index) for column in torch.eye(4)
        ],
        "nodes": [graph.subgraph(torch.tensor([node])) for node in range(8)],
    }
    for kind, tried in variants.items():
        one = gnnxai.explain(target, [graph], CausalScreening(screen=kind), classes=1)[0]
        scores = one.feature_scores if kind == "features" else one.node_scores
        assert (
            scores.argmax()
            == torch.cat([stock(model, g) for g in tried]).log_softmax(1)[:, 1].argmax()
        )
        assert one.effects.shape == scores.shape


def test_a_large_graph_is_refused_with_its_cost():
    target = gnnxai.Target(Net(), "graph")
    with pytest.raises(
        gnnxai.GnnxaiError, match=r"600 edges.*180,300 subgraphs.*cluster_screening"
    ):
        gnnxai.explain(target, [random_graph(0, 300, 600)], CausalScreening())


@pytest.mark.parametrize("normalize", [True, False])
def test_sparse_diffpool_equals_pygs_dense_one(normalize):
    data = graphs(3)
    graph = skeleton(prepared(gnnxai.Target(Net(), "graph"), data))
    logits = torch.randn(graph.num_nodes, 4, generator=torch.Generator().manual_seed(0))
    for ours, g, s in zip(
        diffpool_loss(logits, graph, normalize),
        data,
        logits.split([g.num_nodes for g in data]),
        strict=True,
    ):
        adjacency = to_dense_adj(g.edge_index, max_num_nodes=g.num_nodes)
        *_, link, entropy = dense_diff_pool(g.x, adjacency, s, normalize=normalize)
        assert ours.item() == pytest.approx((link + entropy).item(), rel=1e-4)


@pytest.mark.parametrize("clusters", [3, 20])
def test_cluster_screening_is_algorithm_2(clusters):
    model, graph, method = (
        Net("gin"),
        random_graph(0, 10, 14),
        ClusterScreening(clusters=clusters, steps=20, rank="equation6"),
    )
    one = gnnxai.explain(gnnxai.Target(model, "graph"), [graph], method, directed=True)
    x = method.assign(one.instances, 0)
    first, second = x.argmax(1)[graph.edge_index]
    h, keep = torch.zeros(clusters, clusters), torch.zeros(graph.num_edges, dtype=torch.bool)
    order = []
    while not keep.all():
        cells = set(zip(first[~keep].tolist(), second[~keep].tolist(), strict=True))
        masks = {(a, b): keep | ((first == a) & (second == b)) for a, b in cells}
        values = {
            cell: log_p(model, graph, mask, int(one.classes), True) for cell, mask in masks.items()
        }
        best = max(values, key=values.get)
        h[best] = values[best] - log_p(model, graph, keep, int(one.classes), True)
        keep = masks[best]
        order.append(best)
    torch.testing.assert_close(
        one.scores[0], (x @ h)[graph.edge_index].prod(0).sum(1), atol=1e-4, rtol=1e-3
    )
    usual = ClusterScreening(clusters=clusters, steps=20)
    found = gnnxai.explain(gnnxai.Target(model, "graph"), [graph], usual, directed=True).scores[0]
    places = [order.index(cell) for cell in zip(first.tolist(), second.tolist(), strict=True)]
    assert found.tolist() == pytest.approx([1 - place / len(order) for place in places])


def test_a_tie_favours_no_position():
    """All four edges of a star do the same, and only the unread features differ between stars."""
    spokes = undirected([(0, leaf) for leaf in range(1, 5)])
    x = torch.eye(3)[[2, 1, 1, 1, 1]]
    stars = [Data(x=x + torch.tensor([float(i), 0, 0]), edge_index=spokes) for i in range(200)]
    result = gnnxai.explain(gnnxai.Target(Detector(), "graph"), stars, CausalScreening(k=1))
    assert result.top_k(1).view(200, 8).float().mean(0).sub(0.25).abs().max() < 0.1
