"""The default explainer, against its methods run one by one."""

import pytest
import torch
from support import OneLayer
from torch_geometric.data import Data
from torch_geometric.nn import global_add_pool
from zoo import Detector, Net, graphs, planted, random_graph

import gnnxai
from gnnxai.core.exports.ranking import Ranking
from gnnxai.explainers import (
    BlockScreening,
    GNNExplainer,
    GradCAM,
    IntegratedGradients,
    Occlusion,
    Recommended,
    Shapley,
)
from gnnxai.metrics import Auroc, Fidelity

SHAPLEY, BLOCKS = Shapley(level="nodes", permutations=16), BlockScreening(drop_isolated=False)
SIGNED = [Occlusion(), SHAPLEY, IntegratedGradients(edge_input="weights")]
OTHERS = [GNNExplainer(), GradCAM(), BLOCKS]


def vote(target, graph, methods, centred=True):
    rows = torch.cat([gnnxai.explain(target, graph, m).scores.double() for m in methods])
    rows = rows[rows.std(1) > 0]
    rows = rows - centred * rows.mean(1, keepdim=True)
    return (rows / rows.square().mean(1, keepdim=True).sqrt()).mean(0).float()


def assert_votes(target, data, methods, centred=True):
    for one, graph in zip(gnnxai.explain(target, data), data, strict=True):
        expected = vote(target, graph, methods(graph), centred)
        torch.testing.assert_close(one.scores[0], expected, atol=2e-3, rtol=0)


def test_it_is_the_mean_of_the_methods_that_suit_each_instance():
    def methods(graph):
        nodes = SHAPLEY if graph.num_nodes <= 100 else Occlusion(level="nodes")
        return [SIGNED[0], nodes, SIGNED[2], *OTHERS]

    data = [*graphs(2), random_graph(0, 101, 110)]
    assert_votes(gnnxai.Target(Net("gcn"), "graph"), data, methods)


def test_a_regression_keeps_its_signs():
    target = gnnxai.Target(Net("gin", outputs=1), "graph", "regression")
    assert_votes(target, graphs(2), lambda _: SIGNED, centred=False)


def test_a_page_marks_what_moves_a_regression_most_in_either_direction():
    target = gnnxai.Target(Net("gin", outputs=1), "graph", "regression")
    result = gnnxai.explain(target, graphs(1))
    scores = result.raw.units[0]
    assert not torch.equal(scores.abs().argsort(), scores.argsort())
    assert Ranking.of(result).rank.argsort().tolist() == (-scores.abs()).argsort().tolist()


class Sum(torch.nn.Module):
    def forward(self, x, edge_index, edge_attr, batch):
        return global_add_pool(edge_attr, batch[edge_index[0]], int(batch.max()) + 1)


@pytest.mark.parametrize("method", [None, Occlusion(), Shapley()])
def test_a_regression_is_ranked_by_the_size_of_an_effect(method, tmp_path):
    ends = torch.tensor([[0, 2, 4], [1, 3, 5]])
    graph = Data(x=torch.ones(6, 1), edge_index=ends, edge_attr=torch.tensor([[1.0], [-5], [2]]))
    target = gnnxai.Target(Sum(), "graph", "regression")
    gnnxai.explain(target, graph, method).save(tmp_path / "scores.npz")
    result = gnnxai.Explanation.load(tmp_path / "scores.npz")
    assert result.scores.sign().tolist() == [[1, -1, 1]]
    assert result.to_frame()["rank"].tolist() == [2, 0, 1]
    assert result.top_k(1).tolist() == [[False, True, False]]
    found = gnnxai.evaluate(target, result, [Auroc(), Fidelity(top=1)], [torch.tensor([0, 1, 0])])
    assert found["mean"]["auroc"] == 1
    assert found["mean"]["fidelity"] == 5 - 3  # the change without it, less that with it alone


def test_methods_that_cannot_serve_the_model_have_no_vote():
    target = gnnxai.Target(OneLayer("No MessagePassing"), "graph")
    assert_votes(target, graphs(2), lambda _: [Occlusion(), SHAPLEY, BLOCKS])


@pytest.mark.parametrize("level", ["edges", "nodes"])
def test_it_finds_a_planted_edge(level):
    data, truth = (column[::2] for column in planted(12))
    result = gnnxai.explain(gnnxai.Target(Detector(), "graph"), data, Recommended(level=level))
    for one, motif in zip(result.at("edges"), truth, strict=True):
        assert one.top_k(1)[0, motif].all()


def test_an_instance_that_no_method_suits_is_refused():
    target = gnnxai.Target(OneLayer("No MessagePassing"), "graph", "regression")
    with pytest.raises(gnnxai.GnnxaiError, match="quick enough for instance 1"):
        gnnxai.explain(target, [graphs(1)[0], random_graph(0, 2001, 2100)])
