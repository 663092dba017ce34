"""Neighbourhoods that are not held at once. The limits are lowered, to suit small graphs."""

import pickle

import pytest
import torch
from zoo import Net, graphs, random_graph

import gnnxai
from gnnxai import explainers as ex
from gnnxai.align import Embedding
from gnnxai.core.graphs import instances, neighbourhoods

NODES = range(0, 60, 3)


@pytest.mark.parametrize(
    ("layer", "method"),
    [
        ("gcn", ex.GNNExplainer(epochs=3, align=Embedding())),
        ("gat", ex.Saliency()),
        ("sage", ex.GradCAM()),
        ("gin", ex.CausalScreening(k=2)),
    ],
)
def test_parts_give_the_same_result_and_are_never_joined(layer, method, monkeypatch):
    target, data = gnnxai.Target(Net(layer, None), "node"), random_graph(0, 60, 90)
    whole = gnnxai.explain(target, data, method, nodes=NODES)
    measures = gnnxai.evaluate(target, whole, ["fidelity", "acc_auc"])["mean"].tolist()
    monkeypatch.setattr(neighbourhoods, "MAX_HELD", 400)
    monkeypatch.setattr(neighbourhoods, "MAX_JOINED", 0)
    monkeypatch.setattr(instances, "CHUNK_EDGES", 300)
    parted = pickle.loads(pickle.dumps(gnnxai.explain(target, data, method, nodes=NODES)))
    assert len(list(parted.instances.parts())) > 5
    for name in ("scores", "edge_ids", "edge_index", "node_ids", "node_scores", "effects"):
        pair = getattr(parted, name), getattr(whole, name)
        torch.testing.assert_close(*pair, atol=1e-4, rtol=1e-4, equal_nan=True)
    assert (parted.top_k(3) == whole.top_k(3)).all()
    assert parted.warnings == whole.warnings
    assert parted[7].to_frame()["edge_id"].tolist() == whole[7].edge_ids.tolist()
    found = gnnxai.evaluate(target, parted, ["fidelity", "acc_auc"])["mean"].tolist()
    assert found == pytest.approx(measures, abs=1e-4)


def test_what_needs_all_parts_joins_them_or_says_what_to_do(monkeypatch):
    target, data = gnnxai.Target(Net("gcn", None), "node"), random_graph(0, 60, 90)
    method = ex.PGExplainer(epochs=1)
    whole = gnnxai.explain(target, data, method, nodes=NODES)
    monkeypatch.setattr(neighbourhoods, "MAX_HELD", 400)
    torch.testing.assert_close(
        gnnxai.explain(target, data, method, nodes=NODES).scores, whole.scores
    )
    monkeypatch.setattr(neighbourhoods, "MAX_JOINED", 500)
    with pytest.raises(gnnxai.GnnxaiError, match=r"all 20 neighbourhoods.*fit_on="):
        gnnxai.explain(target, data, method, nodes=NODES)
    assert len(gnnxai.explain(target, data, method, nodes=NODES, fit_on=[0, 3])) == 20


def test_an_instance_past_the_limit_is_refused_with_its_size(monkeypatch):
    monkeypatch.setattr(instances, "MAX_EDGES", 15)
    with pytest.raises(gnnxai.GnnxaiError, match=r"Graph 2 has 16 directed edges.*may have 15"):
        gnnxai.explain(gnnxai.Target(Net(), "graph"), graphs(), ex.Random())
    monkeypatch.setattr(instances, "MAX_EDGES", 100)
    target, data = gnnxai.Target(Net("gcn", None, depth=4), "node"), random_graph(0, 200, 250)
    hub = int(data.edge_index[0].bincount().argmax())
    with pytest.raises(gnnxai.GnnxaiError, match=rf"Node {hub}'s .* 4 hops has \d+ .* Leave"):
        gnnxai.explain(target, data, ex.Random(), nodes=hub)
