import copy

import pytest
import torch
from captum import attr
from torch import nn
from torch_geometric.data import Data
from torch_geometric.explain.algorithm.utils import set_masks
from torch_geometric.nn import GraphConv, global_mean_pool
from zoo import Detector, Net, Then, graphs, planted, prepared, random_graph, stock

import gnnxai
from gnnxai import explainers as ex
from gnnxai.datasets.base import undirected
from gnnxai.explainers.gem import distill
from gnnxai.explainers.same_class import SameClass
from gnnxai.explainers.shared import peers
from gnnxai.explainers.shared.features import embeddings
from gnnxai.explainers.shared.trials import leave_one_out
from gnnxai.sparsity import Budget, Penalty


def explain(model, graph, method, **options):
    target = gnnxai.Target(model, "graph", options.pop("output", "logits"))
    return gnnxai.explain(target, [graph], method, directed=True, classes=1, **options)[0]


def masked(model, graph):
    """log p as a function of one row of message weights, through PyG's own masks."""

    def forward(mask):
        private = copy.deepcopy(model).eval()
        set_masks(private, mask[0], graph.edge_index, apply_sigmoid=False)
        return private(graph.x, graph.edge_index).log_softmax(1)

    return forward


def margin(logits):
    return logits[:, 1] - logits[:, [0, 2]].mean(1)


def test_gradient_methods_agree_with_captum():
    model, graph = Net("gcn"), random_graph(0)
    ones = torch.ones(1, graph.num_edges, requires_grad=True)
    slopes = attr.Saliency(masked(model, graph)).attribute(ones, target=1)
    torch.testing.assert_close(explain(model, graph, ex.Saliency()).scores.float(), slopes)
    torch.testing.assert_close(explain(model, graph, ex.Grad()).scores.float(), slopes.sigmoid())
    integrated = attr.IntegratedGradients(masked(model, graph)).attribute(
        ones, target=1, n_steps=20, method="riemann_middle", internal_batch_size=1
    )
    torch.testing.assert_close(
        explain(model, graph, ex.IntegratedGradients()).scores, integrated.float()
    )


@pytest.mark.parametrize("layer", ["gin", "gine"])
def test_integrated_gradients_are_complete(layer):
    model, graph = Net(layer), random_graph(0)
    reference = graph.clone().update({"edge_attr": 0 * graph.edge_attr})
    start = stock(model, reference, None if layer == "gine" else torch.zeros(20, dtype=torch.bool))
    change = (stock(model, graph).log_softmax(1) - start.log_softmax(1))[0, 1].item()
    found = explain(model, graph, ex.IntegratedGradients(steps=400)).scores.sum().item()
    assert found == pytest.approx(change, rel=0.02)


@pytest.mark.parametrize(
    ("layer", "pool"), [("gcn", "max"), ("gine", "mean"), ("sage", "add"), ("appnp", "mean")]
)
def test_deeplift_is_complete(layer, pool):
    model, graph = Net(layer, pool), random_graph(0)
    reference = Data(x=0 * graph.x, edge_index=graph.edge_index, edge_attr=0 * graph.edge_attr)
    one = explain(model, graph, ex.DeepLIFT())
    found = one.node_scores.sum() + (one.scores.sum() if layer == "gine" else 0)
    assert found.item() == pytest.approx(
        margin(stock(model, graph) - stock(model, reference)).item(), abs=1e-4
    )


class Modules(nn.Module):
    """Captum's DeepLIFT sees only activations that are modules."""

    def __init__(self):
        super().__init__()
        torch.manual_seed(0)
        self.first, self.second, self.head = GraphConv(4, 8), GraphConv(8, 8), nn.Linear(8, 3)
        self.relu, self.tanh = nn.ReLU(), nn.Tanh()

    def forward(self, x, edge_index, batch=None):
        x = self.tanh(self.second(self.relu(self.first(x, edge_index)), edge_index))
        return self.head(global_mean_pool(x, batch))


class OnFeatures(nn.Module):
    def __init__(self, model, graph):
        super().__init__()
        self.model, self.edge_index = model, graph.edge_index

    def forward(self, x):
        return margin(self.model(x, self.edge_index).reshape(-1, 3))


@pytest.mark.filterwarnings("ignore:Setting forward")
def test_deeplift_and_gradcam_agree_with_captum():
    model, graph = Modules(), random_graph(0)
    wrapped, x = OnFeatures(model, graph), graph.x[None].clone().requires_grad_()
    one = explain(model, graph, ex.DeepLIFT())
    torch.testing.assert_close(one.node_scores, attr.DeepLift(wrapped).attribute(x).sum(2).detach())
    torch.testing.assert_close(one.scores, one.node_scores[:, graph.edge_index].mean(1))

    h = attr.LayerActivation(wrapped, model.tanh).attribute(x)[0]
    slopes = attr.LayerGradientXActivation(wrapped, model.tanh, multiply_by_inputs=False).attribute(
        x
    )[0]
    expected = (h @ slopes.mean(0)).relu()
    assert expected.any()
    torch.testing.assert_close(explain(model, graph, ex.GradCAM()).node_scores[0], expected)


@pytest.mark.parametrize(
    "method", [ex.DeepLIFT(), ex.IntegratedGradients(), ex.GNNExplainer(epochs=5)]
)
def test_output_kinds_give_the_same_scores(method):
    graph = random_graph(0)
    for model, kinds in (
        (Net(), {"probs": lambda z: z.softmax(1), "log_probs": lambda z: z.log_softmax(1)}),
        (Net(outputs=1), {"probs": torch.sigmoid}),
    ):
        expected = explain(model, graph, method).scores
        for kind, function in kinds.items():
            found = explain(Then(model, function), graph, method, output=kind).scores
            torch.testing.assert_close(found, expected, atol=1e-4, rtol=1e-3)


def test_deeplift_refuses_what_it_has_no_rule_for():
    with pytest.raises(gnnxai.GnnxaiError, match="do not add up"):
        explain(Then(Net(), lambda z: (20 * z).sin()), random_graph(0), ex.DeepLIFT())


def test_leave_one_out_equals_brute_force():
    model, graph = Net(), random_graph(0)
    target = gnnxai.Target(model, "graph")
    instances = prepared(target, [graph], directed=True)
    without = torch.cat([stock(model, graph, torch.arange(20) != e) for e in instances.edge_ids])
    expected = (stock(model, graph).log_softmax(1) - without.log_softmax(1))[:, 1]
    torch.testing.assert_close(
        leave_one_out(target, instances, torch.tensor([1])).float(), expected, atol=1e-5, rtol=1e-4
    )


def test_distillation_keeps_only_what_the_model_needs():
    data, truth = planted(6, stars=True)
    target = gnnxai.Target(Detector(), "graph")
    instances = prepared(target, data[::2])
    weights = distill(target, instances, torch.ones(3, dtype=torch.long), 1)
    assert weights[instances.unit[instances.candidates]].tolist() == torch.cat(truth[::2]).tolist()


@pytest.mark.parametrize(
    "method",
    [
        ex.Grad(),
        ex.Saliency(),
        ex.IntegratedGradients(),
        ex.DeepLIFT(),
        ex.GradCAM(),
        ex.CXPlain(),
        ex.Gem(size=1, epochs=150),
        ex.RGExplainer(size=0.1, updates=20, rollouts=2, pretrain=(2, 2)),
        ex.CausalScreening(),
        ex.GNNExplainer(sparsity=Penalty(size=0.05, entropy=0)),
        ex.GNNExplainer(sparsity=Budget()),
        ex.PGExplainer(sparsity=Penalty(size=0.05), epochs=10),
        ex.PGExplainer(sparsity=Budget(), epochs=10),
    ],
    ids=lambda method: type(method).__name__,
)
def test_the_planted_motif_ranks_first(method):
    # Gem keeps the largest component and RG-Explainer grows outwards, so on a tree both
    # rightly include edges that only connect. A star has none of those.
    stars = isinstance(method, ex.Gem | ex.RGExplainer)
    data, truth = planted(40, stars)
    result = gnnxai.explain(gnnxai.Target(Detector(), "graph"), data[::2], method)
    for one, motif in zip(result, truth[::2], strict=True):
        assert one.scores[0, motif].min() >= one.scores[0, ~motif].max()
        assert one.scores[0, motif].min() > one.scores[0, ~motif].median()


def test_attention_ranks_the_planted_motif_first():
    """A hub's class is whether one of its leaves has type 2, which only that edge can tell it."""

    class Hubs(Detector):
        def forward(self, x, edge_index):
            return 6 * self.conv(x, edge_index) - 3

    model = Hubs()
    model.conv.lin_root.weight.data.zero_()
    model.conv.lin_rel.bias.data.zero_()
    kind = torch.zeros(20, 9, dtype=torch.long)
    kind[::2, 4] = 1
    spokes = [(9 * star + leaf, 9 * star) for star in range(20) for leaf in range(1, 9)]
    graph = Data(x=torch.eye(3)[kind.flatten()], edge_index=torch.tensor(spokes).T)
    result = gnnxai.explain(
        gnnxai.Target(model, "node"), graph, ex.Attention(layers=1), nodes=range(0, 180, 18)
    )
    assert [int(one.scores.argmax()) for one in result] == [3] * 10


def test_prior_by_hand():
    path = Data(
        x=torch.eye(4)[[0, 0, 0, 0, 1]], edge_index=undirected([(0, 1), (1, 2), (2, 3), (3, 4)])
    )
    rarity = gnnxai.explain(gnnxai.Target(Net(), "graph"), [path], ex.Prior()).scores[0, ::2]
    torch.testing.assert_close(rarity, -torch.tensor([7 / 9, 7 / 9, 7 / 9, 3 / 9]).log())
    nearness = gnnxai.explain(gnnxai.Target(Net(pool=None), "node"), path, ex.Prior(), nodes=[1])
    assert nearness.scores[0, ::2].tolist() == [1 / 2, 1 / 2, 1 / 4]
    with pytest.raises(gnnxai.GnnxaiError, match="undefined"):
        gnnxai.explain(gnnxai.Target(Net(), "graph"), graphs(), ex.Prior())


def test_learned_explainers_read_the_whole_graphs_embeddings_at_a_crops_border():
    graph, target = random_graph(0, 40, 45), gnnxai.Target(Net(pool=None), "node")
    instances = prepared(target, graph, [3, 7, 20])
    everything = prepared(target, graph, range(40))
    for model in (target, target.reinitialised(0)):
        # Each node is exact as the centre of its own instance.
        exact = torch.cat(model.run(everything.graph).embeddings, 1)[everything.graph.centre]
        cropped = torch.cat(model.run(instances.graph).embeddings, 1)
        scored = instances.candidate_nodes
        assert not torch.allclose(cropped[scored], exact[instances.node_ids][scored], atol=1e-3)
        torch.testing.assert_close(embeddings(model, instances), exact[instances.node_ids])


def test_the_same_class_rule_marks_edges_between_nodes_of_the_centres_class():
    graph, model = random_graph(0, 40, 60), Net(pool=None)
    model.head.bias.data -= model(graph.x, graph.edge_index).mean(0).detach()
    predicted = model(graph.x, graph.edge_index).argmax(1)
    one = gnnxai.explain(gnnxai.Target(model, "node"), graph, SameClass(), nodes=range(40))
    parts = (predicted[graph.edge_index[:, one[n].edge_ids]] == predicted[n] for n in range(40))
    expected = torch.cat([part.all(0) for part in parts])
    assert 0 < expected.sum() < len(expected)
    assert one.scores[0].tolist() == expected.tolist()
    with pytest.raises(gnnxai.GnnxaiError, match="nodes only"):
        explain(Net(), graph, SameClass())


def test_peers_are_other_nodes_of_the_same_predicted_classes(monkeypatch):
    graph, model = random_graph(0, 40, 60), Net(pool=None)
    model.head.bias.data -= model(graph.x, graph.edge_index).mean(0).detach()
    predicted, target = model(graph.x, graph.edge_index).argmax(1), gnnxai.Target(model, "node")
    instances, asked = prepared(target, graph, [3]), (predicted[[3]] + 1) % 3
    alike = (predicted == predicted[3]).nonzero()[:, 0].tolist()
    wider, classes = peers.with_peers(target, instances, asked, 256)
    assert (wider.ids[0], sorted(wider.ids.tolist())) == (3, alike)
    assert classes.tolist() == asked.tolist() * len(alike)
    torch.testing.assert_close(target.outputs(wider), model(graph.x, graph.edge_index)[wider.ids])
    assert len(peers.with_peers(target, instances, asked, 2)[0]) == 3 < len(alike)
    monkeypatch.setattr(peers, "MAX_EDGES", int(instances.costs.sum()) + 1)
    assert 1 < len(peers.with_peers(target, instances, asked, 256)[0]) < len(alike)
