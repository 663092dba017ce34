"""PyG's interface, both ways, for node masks, links and typed graphs."""

import numpy as np
import pytest
import torch
from torch_geometric import explain as pyg
from torch_geometric.data import Batch
from torch_geometric.nn import GCNConv, global_add_pool
from typed_zoo import PAIRS, RATES, Linker, typed_setting
from zoo import Detector, Net, graphs, job, planted, random_graph

import gnnxai
from gnnxai.explainers import GNNExplainer, IntegratedGradients, Occlusion, Saliency
from gnnxai.metrics import Stability
from gnnxai.pyg import FromPyG, ToPyG

MASKS = {"object": "nodes", "common_attributes": "features", "attributes": "attributes"}


def wrapped(model, algorithm, level, kind="model", mode="multiclass_classification", **masks):
    config = {"mode": mode, "task_level": level, "return_type": "raw"}
    return pyg.Explainer(model, algorithm, kind, config, **masks or {"edge_mask_type": "object"})


@pytest.mark.parametrize("mask", MASKS)
def test_node_masks_and_phenomena_are_those_of_explain(mask):
    model, graph, masks = Net(), graphs(1)[0], {"node_mask_type": mask, "edge_mask_type": "object"}
    explainer = wrapped(model, ToPyG(IntegratedGradients()), "graph", "phenomenon", **masks)
    found = explainer(graph.x, graph.edge_index, target=torch.tensor([2]))
    edges, nodes = (
        gnnxai.explain(
            gnnxai.Target(model, "graph"), graph, IntegratedGradients(level=level), classes=2
        )
        for level in ("edges", MASKS[mask])
    )
    torch.testing.assert_close(found.edge_mask, edges.scores[0])
    torch.testing.assert_close(found.node_mask, nodes.to_pyg().node_mask)


def test_a_link_through_pygs_explainer():
    model, graph = Linker(), random_graph(2, 14, 15)
    explainer = wrapped(model, ToPyG(Saliency()), "edge", mode="binary_classification")
    found = explainer(graph.x, graph.edge_index, edge_label_index=PAIRS, index=1)
    ours = gnnxai.explain(gnnxai.Target(model, "link"), graph, Saliency(), links=PAIRS[:, 1])
    torch.testing.assert_close(found.edge_mask, ours.to_pyg().edge_mask)
    assert found.edge_mask.max() > 0


def test_a_typed_link_through_pygs_explainer():
    model, data, _ = typed_setting("link", "HGTConv")
    explainer = wrapped(model, ToPyG(Saliency(), about=RATES), "edge")
    found = explainer(data.x_dict, data.edge_index_dict, edge_label_index=PAIRS[:, :1])
    target = gnnxai.Target(model, "link")
    ours = gnnxai.explain(target, data, Saliency(), links=(RATES, PAIRS[:, :1])).to_pyg()
    torch.testing.assert_close(found.edge_mask_dict, ours.edge_mask_dict)
    assert found[RATES].edge_mask.max() > 0


def test_one_graph_of_a_batch_scores_as_it_does_alone():
    model, data = Net("gine"), graphs(3)
    batch, explainer = Batch.from_data_list(data), wrapped(model, ToPyG(Saliency()), "graph")
    given = {"edge_attr": batch.edge_attr, "batch": batch.batch}
    found = explainer(batch.x, batch.edge_index, index=1, **given).edge_mask
    alone = gnnxai.explain(gnnxai.Target(model, "graph"), data[1], Saliency()).scores[0]
    own = batch.batch[batch.edge_index[0]] == 1
    torch.testing.assert_close(found[own], alone)
    assert not found[~own].any()


@pytest.mark.parametrize("task", ["graph", "node"])
def test_a_result_works_in_pygs_metrics_and_plots(task, tmp_path):
    model, graph = Net(pool="mean" if task == "graph" else None), random_graph(0, 12, 14)
    which = {"nodes": [3]} if task == "node" else {}
    method = GNNExplainer(epochs=20, feature_mask=True)
    found = gnnxai.explain(gnnxai.Target(model, task), graph, method, **which).to_pyg(graph)
    explainer = wrapped(model, pyg.DummyExplainer(), task)
    assert all(value in (0, 1) for value in pyg.fidelity(explainer, found))
    assert 0 <= pyg.unfaithfulness(explainer, found) <= 1
    found.visualize_feature_importance(str(tmp_path / "features.png"))
    found.visualize_graph(str(tmp_path / "graph.png"), "networkx")
    assert len([*tmp_path.glob("*.png")]) == 2


@pytest.mark.parametrize("mask", MASKS)
def test_from_pyg_keeps_every_mask(mask):
    class Fixed(pyg.DummyExplainer):
        def forward(self, *given, **named):
            found = super().forward(*given, **named)
            found.node_mask = torch.arange(found.node_mask.numel()).view_as(found.node_mask).float()
            return found

    graph, method = graphs(1)[0], FromPyG(algorithm=Fixed(), node_mask_type=mask)
    found = gnnxai.explain(gnnxai.Target(Net(), "graph"), graph, method).to_pyg()
    assert found.node_mask.flatten().tolist() == [*range(found.node_mask.numel())]
    assert found.node_mask.shape == {"object": (6, 1), "attributes": (6, 4)}.get(mask, (1, 4))
    assert found.edge_mask.shape == (graph.num_edges,)


def test_pygs_masks_reach_a_layer_whose_parent_class_was_built_first():
    GCNConv(1, 1)

    class Own(GCNConv):
        def message(self, x_j, edge_weight):
            return 2 * edge_weight.view(-1, 1) * x_j

    class Model(torch.nn.Module):
        def __init__(self, width):
            super().__init__()
            self.layer = Own(width, 2)

        def forward(self, x, edge_index, batch=None):
            return global_add_pool(self.layer(x, edge_index), batch)

    graph = graphs(1)[0]
    target = gnnxai.Target(Model(graph.num_features), "graph")
    short, long = (
        gnnxai.explain(target, graph, FromPyG(algorithm=pyg.GNNExplainer(epochs=epochs))).scores
        for epochs in (2, 20)
    )
    assert (short - long).abs().max() > 0.01


def test_graphmask_gives_its_gates_and_says_what_it_changes():
    method = job("explainer=graphmask", "model.layers=2", "explainer.algorithm.epochs=2")
    method, graph = method.build_explainer(), graphs(1)[0]
    result = gnnxai.explain(gnnxai.Target(Net(), "graph"), graph, method)
    assert set((4 * result.scores).round(decimals=4).flatten().tolist()) <= {0, 1, 2, 3, 4}
    assert result.scores.unique().numel() > 1
    assert "normalises" in result.approximation
    for model, message in ((Net("gin"), "in_channels"), (Net(depth=3), "model has 3")):
        with pytest.raises(gnnxai.GnnxaiError, match=message):
            gnnxai.explain(gnnxai.Target(model, "graph"), graph, method)


@pytest.mark.filterwarnings("ignore")
def test_pgm_explainer_ranks_the_nodes_that_matter_and_repeats():
    graph, state = planted(1)[0][0], np.random.get_state()[1].copy()
    settings = "perturbation_mode=zero", "max_subgraph_size=2", "num_samples=1000"
    method = job("explainer=pgm", *(f"explainer.algorithm.{each}" for each in settings))
    target = gnnxai.Target(Detector(), "graph")
    first, second = (gnnxai.explain(target, graph, method.build_explainer()) for _ in range(2))
    assert torch.equal(first.node_scores, second.node_scores)
    assert torch.equal(first.top_k(2)[0], graph.x[:, 0] == 0)
    assert (np.random.get_state()[1] == state).all()
    edges = gnnxai.explain(
        target, graph, method.changed({"explainer.level": "edges"}).build_explainer()
    )
    assert (first.level, edges.level) == ("nodes", "edges")
    assert torch.allclose(edges.scores[0], first.node_scores[0, graph.edge_index].mean(0))
    with pytest.raises(gnnxai.GnnxaiError, match="level"):
        job("explainer=pgm", "explainer.level=features").build_explainer()


@pytest.mark.filterwarnings("ignore")
def test_pgm_explainer_puts_the_explained_node_first():
    target, graph = gnnxai.Target(Net(pool=None), "node"), random_graph(0)
    method = job("explainer=pgm").build_explainer()
    for node in (0, 5):
        result = gnnxai.explain(target, graph, method, nodes=[node])
        assert result.to_pyg().node_mask[node] == 1


@pytest.mark.filterwarnings("ignore")
def test_a_method_for_the_predicted_class_only_has_a_stability():
    data, target = planted(12)[0][1::2], gnnxai.Target(Detector(), "graph")
    method = job("explainer=pgm", "explainer.level=edges", "explainer.algorithm.num_samples=20")
    metric = Stability(added=14)  # enough to change some classes
    pgm, occlusion = (
        metric.measure(target, gnnxai.explain(target, data, each), None)["stability"].values
        for each in (method.build_explainer(), Occlusion())
    )
    assert 0 < pgm.isnan().sum() < len(data)
    assert torch.equal(pgm.isnan(), occlusion.isnan())
