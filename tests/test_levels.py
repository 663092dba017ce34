"""Scores of nodes, features and attributes, and models with several outputs."""

import pytest
import torch
from captum import attr
from sklearn.metrics import roc_auc_score
from torch import nn
from torch_geometric import nn as pyg
from torch_geometric.data import Data
from typed_zoo import typed_setting
from zoo import Detector, Net, Then, graphs, planted, random_graph

import gnnxai
from gnnxai import GnnxaiError
from gnnxai.explainers import (
    CausalScreening,
    DeepLIFT,
    GNNExplainer,
    GradCAM,
    IntegratedGradients,
    Saliency,
)


class _OfFeatures(nn.Module):
    """As Captum wants a model: from `[1, nodes, width]` to one row."""

    def __init__(self, model, graph, after):
        super().__init__()
        self.model, self.graph, self.after = model.eval(), graph, after

    def forward(self, x):
        return self.after(torch.cat([self.model(rows, self.graph.edge_index) for rows in x]))


def test_attributes_equal_captums():
    model, graph = Net("graphconv"), graphs(1)[0]
    target, x = gnnxai.Target(model, "graph"), graph.x[None].requires_grad_()
    wrapped = _OfFeatures(model, graph, lambda logits: logits.log_softmax(1))
    label = int(wrapped(x).argmax())
    pairs = {
        Saliency: attr.Saliency(wrapped).attribute(x, label),
        IntegratedGradients: attr.IntegratedGradients(wrapped).attribute(
            x, target=label, n_steps=20, method="riemann_middle"
        ),
    }
    for kind, expected in pairs.items():
        result = gnnxai.explain(target, graph, kind(level="attributes"))
        torch.testing.assert_close(result.attribute_scores.float(), expected.float())
        torch.testing.assert_close(result.node_scores, result.attribute_scores.sum(2))
        torch.testing.assert_close(result.feature_scores, result.attribute_scores.sum(1))


def test_deeplifts_attributes_equal_captums():
    class Plain(nn.Module):
        def __init__(self):
            super().__init__()
            self.conv, self.relu, self.head = pyg.GraphConv(4, 8), nn.ReLU(), nn.Linear(8, 2)

        def forward(self, x, edge_index, batch=None):
            return self.head(pyg.global_mean_pool(self.relu(self.conv(x, edge_index)), batch))

    class Batched(Plain):
        def forward(self, x):
            logits = self.head(self.relu(self.conv(x, graph.edge_index)).mean(1))
            return logits - logits.flip(1)

    torch.manual_seed(0)
    model, theirs, graph = Plain(), Batched(), graphs(1)[0]
    theirs.load_state_dict(model.state_dict())
    result = gnnxai.explain(gnnxai.Target(model, "graph"), graph, DeepLIFT(level="attributes"))
    expected = attr.DeepLift(theirs).attribute(graph.x[None], target=int(result.classes))
    torch.testing.assert_close(result.attribute_scores.float(), expected, atol=1e-5, rtol=1e-4)


def test_a_typed_nodes_attributes_are_the_whole_graphs_gradient():
    model, data, _ = typed_setting("node")
    target = gnnxai.Target(model, "node")
    result = gnnxai.explain(target, data, Saliency(level="attributes"), nodes=("user", [3]))
    x = {kind: rows.clone().requires_grad_() for kind, rows in data.x_dict.items()}
    model.eval()(x, data.edge_index_dict)["user"][3].log_softmax(0).max().backward()
    for kind, mask in result.to_pyg().node_mask_dict.items():
        torch.testing.assert_close(mask, x[kind].grad.abs())


@pytest.mark.parametrize("kind", [GNNExplainer, Saliency, IntegratedGradients, DeepLIFT])
def test_the_planted_nodes_are_found_and_judged_as_by_scikit_learn(kind):
    data = planted(12)[0][::2]
    truth = [graph.x[:, 0] == 0 for graph in data]
    target = gnnxai.Target(Detector(), "graph", "regression")
    result = gnnxai.explain(target, data, kind(level="nodes"))
    expected = [roc_auc_score(t, one.node_scores[0]) for t, one in zip(truth, result, strict=True)]
    found = gnnxai.evaluate(target, result, "auroc", truth)["mean"].iloc[0]
    assert found == pytest.approx(sum(expected) / 6)
    assert found > 0.8


@pytest.mark.parametrize("level", ["nodes", "features", "attributes"])
def test_fidelity_takes_the_levels_items_away(level):
    model, graph = Net(outputs=1).eval().requires_grad_(False), graphs(1)[0]
    target = gnnxai.Target(model, "graph", "regression")
    result = gnnxai.explain(target, graph, Saliency(level=level))
    best = result.top_k(2)[0]
    rest = graph.subgraph(~best) if level == "nodes" else Data(graph.x * ~best, graph.edge_index)
    change = model(rest.x, rest.edge_index) - model(graph.x, graph.edge_index)
    removal = gnnxai.evaluate(target, result).loc["fidelity_removal", "mean"]
    assert removal.iloc[2] == pytest.approx(-abs(float(change)), abs=1e-5)
    assert len(result.to_frame()) == best.numel()


def test_a_level_that_is_lacking_is_refused_by_name():
    with pytest.raises(GnnxaiError, match=r"level of GradCAM .* got 'features'"):
        GradCAM(level="features")
    result = gnnxai.explain(gnnxai.Target(Net(), "graph"), graphs(1), Saliency())
    with pytest.raises(GnnxaiError, match="Saliency scored edges, and not nodes"):
        result.to_frame(level="nodes")


def test_named_features_are_drawn_as_bars():
    graph = graphs(1)[0]
    graph.feature_names = ["mass", "charge", "$x$", "ring"]
    explainer = IntegratedGradients(level="features")
    result = gnnxai.explain(gnnxai.Target(Net(), "graph"), graph, explainer)
    ax = result.plot().axes[0]
    names = [label.get_text() for label in ax.get_yticklabels()]
    drawn = dict(zip(names, (bar.get_width() for bar in ax.patches), strict=True))
    expected = dict(zip(graph.feature_names, result.feature_scores[0].tolist(), strict=True))
    assert drawn == pytest.approx(expected)


class _Points(nn.Module):
    """Finds its own edges. Each pair of atoms within a distance of 1 adds their product."""

    def forward(self, z, pos, batch):
        near = (torch.cdist(pos, pos) < 1) & (batch[:, None] == batch)
        return pyg.global_add_pool((near.triu(1) * z * z[:, None]).sum(1, keepdim=True), batch)


def test_a_model_with_its_own_edges_is_explained_by_its_atoms():
    pos = torch.tensor([[0.0], [0.5], [3], [3.5], [9]])
    points = Data(z=torch.tensor([2.0, 3, 1, 1, 7]), pos=pos)
    target = gnnxai.Target(_Points(), "graph", "regression")
    with pytest.raises(GnnxaiError, match=r'CausalScreening\(level="nodes"\)'):
        gnnxai.explain(target, points, GNNExplainer())
    result = gnnxai.explain(target, points, CausalScreening(level="nodes"))
    order = result.node_scores[0].argsort(descending=True)
    for count, change in enumerate(result.effects[0, order].cumsum(0).tolist(), 1):
        chosen = order[:count]
        value = _Points()(points.z[chosen], pos[chosen], torch.zeros_like(chosen))
        assert change == pytest.approx(-float((value - 7) ** 2))


@pytest.mark.parametrize("output", ["logits", "regression"])
@pytest.mark.parametrize("explainer", [Saliency(), CausalScreening(), GNNExplainer(epochs=5)])
def test_a_column_or_a_part_equals_a_model_of_that_alone(explainer, output):
    alone = gnnxai.Target(Then(Net(), lambda out: out[:, 1]), "graph", output)
    several = Then(Net(), lambda out: {"logits": out, "other": -out})
    chosen = gnnxai.Target(several, "graph", output, select=lambda out: out["logits"], column=1)
    first, second = (gnnxai.explain(t, graphs(3), explainer).scores for t in (alone, chosen))
    torch.testing.assert_close(first, second, atol=1e-5, rtol=1e-4)


def test_independent_tasks_are_not_read_as_classes_in_silence():
    data = graphs(3)
    for graph, labels in zip(data, ([1, 1, 0], [0, 0, 0], [0, 1, 0]), strict=True):
        graph.y = torch.tensor([labels])
    assert "column=" in gnnxai.explain(gnnxai.Target(Net(), "graph"), data, Saliency()).warnings[0]
    for model, output in ((Then(Net(), torch.sigmoid), "probs"), (Then(Net(), tuple), "logits")):
        with pytest.raises(GnnxaiError, match=r"column=|select="):
            gnnxai.explain(gnnxai.Target(model, "graph", output), graphs(3), Saliency())
    with pytest.raises(GnnxaiError, match="column=3, but"):
        gnnxai.explain(gnnxai.Target(Net(), "graph", column=3), data, Saliency())


@pytest.mark.parametrize("norm", [pyg.GraphNorm, pyg.BatchNorm, pyg.InstanceNorm, nn.LayerNorm])
def test_embeddings_are_found_after_any_norm(norm):
    class Normed(nn.Module):
        def __init__(self):
            super().__init__()
            self.conv, self.norm = pyg.GCNConv(4, 3), norm(3)

        def forward(self, x, edge_index):
            self.last = self.norm(self.conv(x, edge_index)).relu()
            return self.last.amax(0, keepdim=True)

    model, graph = Normed().eval(), random_graph(0)
    target = gnnxai.Target(model, "graph")
    instances = gnnxai.explain(target, graph, Saliency()).instances
    model(graph.x, graph.edge_index)
    torch.testing.assert_close(target.run(instances.graph).embeddings, [model.last])


def test_the_command_judges_nodes_against_those_of_the_motif(gnnxai_command):
    small = "train.epochs=5", "train.restarts=1", "limit=3", "seeds=[0]", "figures=1"
    code, printed = gnnxai_command(
        "explainer=ig", "explainer.level=nodes", "hydra.run.dir=o", *small
    )
    assert (code, "auroc" in printed, "random" in printed, "prior" in printed) == (0, 1, 1, 0)
    assert gnnxai.Explanation.load("o/scores.npz").level == "nodes"
    code, printed = gnnxai_command("explainer=ig", "explainer.level=features", *small)
    assert (code, "needs ground truth" in printed) == (2, True)
