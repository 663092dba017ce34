"""docs/support.md is what happens, and "works" means that masks are PyG's."""

import copy

import pytest
import support
import torch
from torch_geometric.explain.algorithm.utils import set_masks
from torch_geometric.nn import FastRGCNConv, MessagePassing
from zoo import graphs, prepared

import gnnxai


def test_the_page_is_current():
    assert support.PAGE.read_text().endswith(support.tables()), "Run python tests/support.py."


def test_what_a_refusal_recommends_works():
    names = {"CausalScreening": "causal_screening", "ClusterScreening": "cluster_screening"}
    names |= {"CXPlain": "cxplain", "Gem": "gem", "GNNExplainer": "gnnexplainer"}
    checked = 0
    for outcomes in (support.by_task() | support.by_layer()).values():
        for advice in (text.rpartition(". ")[2] for text in outcomes.values()):
            for name in (name for name in names if name in advice and "would work" in advice):
                assert outcomes[names[name]] == "works"
                checked += 1
    assert checked > 20


@pytest.mark.parametrize("name", sorted({*support.NOT_RUN} - {"HypergraphConv"}))
def test_layers_that_are_not_run_fail_in_plain_pyg(name):
    graph = graphs(2)[1]
    with pytest.raises((ImportError, ValueError, RuntimeError, AttributeError)):
        support.OneLayer(name)(graph.x, graph.edge_index, graph.edge_attr)


def test_masks_equal_those_of_pyg_in_every_layer_that_it_can_mask(monkeypatch):
    graph, compared = graphs(1)[0], 0
    support.by_layer()  # PyG cannot mask this layer if its parent class was built first
    monkeypatch.setattr(FastRGCNConv, "_orig_propagate", MessagePassing.propagate)
    mask = torch.linspace(0.1, 1, graph.num_edges)
    for name, outcomes in support.by_layer().items():
        if outcomes["pyg"] == "works":
            model = support.OneLayer(name).eval()
            target, theirs = gnnxai.Target(model, "graph"), copy.deepcopy(model)
            instances = prepared(target, [graph])
            ours = target.bind(instances.graph)(mask[instances.edge_ids]).logits
            set_masks(theirs, mask, graph.edge_index, apply_sigmoid=False)
            expected = theirs(graph.x, graph.edge_index, graph.edge_attr)
            torch.testing.assert_close(ours, expected, atol=1e-4, rtol=1e-4, msg=name)
            compared += 1
    assert compared > 40
