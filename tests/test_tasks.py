"""Links and typed graphs, against the model's own output on the whole graph."""

import copy

import pytest
import torch
from test_contracts import method
from torch import nn
from torch_geometric import nn as pyg
from torch_geometric.data import Data, HeteroData
from typed_zoo import (
    BODIES,
    FOLLOWS,
    PAIRS,
    RATED,
    RATES,
    Linker,
    Typed,
    typed_graph,
    typed_setting,
)
from zoo import Net, job, prepared, random_graph

import gnnxai
from gnnxai import GnnxaiError
from gnnxai.explainers import CausalScreening, GNNExplainer, PGExplainer, Saliency
from gnnxai.runner.sections import build

each_task = pytest.mark.parametrize("task", ["node", "link", "graph"])


def whole(model, data, task, which):
    """The model's own rows for the instances."""
    with torch.no_grad():
        if task == "graph":
            return torch.cat([model.eval()(g.x_dict, g.edge_index_dict) for g in data])
        if task == "link":
            return model.eval()(data.x_dict, data.edge_index_dict, which["links"][1])
        return model.eval()(data.x_dict, data.edge_index_dict)["user"][which["nodes"][1]]


@each_task
@pytest.mark.parametrize("body", BODIES)
def test_a_typed_instance_gives_the_whole_graphs_output(body, task):
    model, data, which = typed_setting(task, body)
    data = data if task == "graph" else typed_graph(1, 30, 25, 40, 12)
    target = gnnxai.Target(model, task)
    instances = prepared(target, data, *which.values())
    torch.testing.assert_close(target.outputs(instances), whole(model, data, task, which))
    # HAN weighs its relations by a mean over all nodes.
    assert task == "graph" or (instances.graph.num_nodes < 3 * 55) == (body != "HANConv")


@pytest.mark.parametrize("layer", ["gcn", "sage", "gat", "gcn_backwards", "handmade"])
def test_a_links_instance_gives_the_whole_graphs_output(layer):
    model, graph = Linker(layer, 2).eval(), random_graph(3, 60, 70)
    pairs = torch.tensor([[0, 7, 7, 30], [41, 7, 9, 2]])
    target = gnnxai.Target(model, "link")
    instances = prepared(target, graph, pairs)
    torch.testing.assert_close(target.outputs(instances), model(graph.x, graph.edge_index, pairs))
    assert instances.graph.num_nodes < 4 * 60


def assert_greedy(one, log_odds):
    """Each choice was the best one left, by `log_odds` of the chosen edges' places."""
    scores, chosen = one.scores[0], []
    units = [(scores == value).nonzero()[:, 0].tolist() for value in scores.unique().flip(0)]
    assert len(units) > 3
    for step, unit in enumerate(units):
        values = [log_odds(chosen + other) for other in units[step:]]
        assert values[0] >= max(values) - 1e-4
        chosen += unit


def odds(logits, label):
    return float(logits[label] - torch.cat([logits[:label], logits[label + 1 :]]).logsumexp(0))


def test_screening_a_link_equals_brute_force():
    model, graph = Linker(outputs=2).eval().requires_grad_(False), random_graph(2, 14, 15)
    result = gnnxai.explain(gnnxai.Target(model, "link"), graph, CausalScreening(), links=PAIRS)
    assert torch.equal(result.links, PAIRS)
    for one in result:

        def log_odds(chosen, one=one):
            keep = torch.ones(graph.num_edges, dtype=torch.bool).index_fill(0, one.edge_ids, False)
            keep[one.edge_ids[chosen]] = True
            return odds(model(graph.x, graph.edge_index[:, keep], one.links)[0], int(one.classes))

        assert_greedy(one, log_odds)


@each_task
@pytest.mark.parametrize("body", ["to_hetero", "HGTConv"])
def test_screening_a_typed_graph_equals_brute_force(body, task):
    model, data, which = typed_setting(task, body)
    target = gnnxai.Target(model, task)
    result = gnnxai.explain(target, data, CausalScreening(drop_isolated=False), **which)
    place = max(range(3), key=lambda place: len(result[place].edge_ids))
    one, edges = (
        result[place],
        [*zip(result[place].edge_types, result[place].edge_ids.tolist(), strict=False)],
    )

    def log_odds(chosen):
        rest = copy.copy(data[place] if task == "graph" else data)
        gone = {*edges} - {edges[number] for number in chosen}
        for relation, ends in rest.edge_index_dict.items():
            kept = [(relation, column) not in gone for column in range(ends.size(1))]
            rest[relation].edge_index = ends[:, kept]
        rows = whole(model, [rest] if task == "graph" else rest, task, which)
        return odds(rows[0 if task == "graph" else place], int(one.classes))

    assert_greedy(one, log_odds)


class _Wrapped(nn.Module):
    """The same layers, as a model of one type."""

    def __init__(self, model):
        super().__init__()
        self.embed, self.head = model.embed, model.head
        self.convs = nn.ModuleList(pyg.HeteroConv({("n", "to", "n"): c}) for c in model.convs)

    def forward(self, x_dict, edge_index_dict):
        x = self.embed(x_dict["n"])
        for conv in self.convs:
            x = conv({"n": x}, edge_index_dict)["n"].relu()
        return self.head(x)


@pytest.mark.parametrize(
    "name", ["sa", "ig", "deeplift", "gradcam", "grad", "gnnexplainer sparsity=budget", "cxplain"]
)
def test_a_graph_of_one_type_scores_as_its_plain_twin(name):
    model, graph, typed = Net("sage", None), random_graph(0, 24, 28), HeteroData()
    graph = Data(x=graph.x, edge_index=graph.edge_index)
    typed["n"].x, typed["n", "to", "n"].edge_index = graph.x, graph.edge_index
    plain, twin = (
        gnnxai.explain(gnnxai.Target(m, "node"), g, method(f"explainer={name}"), nodes=[1, 5, 9])
        for m, g in ((model, graph), (_Wrapped(model), typed))
    )
    assert torch.equal(plain.edge_ids, twin.edge_ids)
    torch.testing.assert_close(plain.scores, twin.scores, atol=1e-4, rtol=1e-3)


@pytest.mark.parametrize("body", BODIES)
def test_a_relation_and_its_reverse_share_a_score_and_ids_count_within_types(body):
    model, data, which = typed_setting("link", body)
    result = gnnxai.explain(gnnxai.Target(model, "link"), data, PGExplainer(epochs=2), **which)
    frame = result[0].to_frame()
    for row in frame.itertuples():
        ends = data[tuple(row.edge_type.split("__"))].edge_index[:, row.edge_id]
        assert ends.tolist() == [row.source, row.target]
    forth, back = (frame[frame.edge_type == "__".join(r)] for r in (RATES, RATED))
    assert len(forth)
    assert {*zip(forth.source, forth.target, forth.score, strict=False)} == {
        *zip(back.target, back.source, back.score, strict=False)
    }
    masks = result[0].to_pyg().edge_mask_dict
    assert masks[RATES][forth.edge_id.tolist()].tolist() == forth.score.tolist()


def test_relations_that_are_empty_or_cannot_reach_the_output_score_nothing():
    class Partial(nn.Module):
        def __init__(self):
            super().__init__()
            self.conv = pyg.HeteroConv({r: pyg.SAGEConv((-1, -1), 2) for r in (RATED, FOLLOWS)})

        def forward(self, x_dict, edge_index_dict):
            return self.conv(x_dict, edge_index_dict)

    data, model = typed_graph(), Partial()
    data[FOLLOWS].edge_index = data[FOLLOWS].edge_index[:, :0]
    data["film", "suits", "user"].edge_index = torch.tensor([[0, 1, 2], [0, 3, 5]])
    model(data.x_dict, data.edge_index_dict)
    target = gnnxai.Target(model, "node")
    for explainer in (Saliency(), GNNExplainer(epochs=2), CausalScreening()):
        result = gnnxai.explain(target, data, explainer, nodes=("user", range(7)), directed=True)
        assert {*result.edge_types} == {RATED}


@pytest.mark.parametrize(
    ("task", "which", "message"),
    [
        ("node", {"nodes": ("user", [7])}, "Node 7 of type 'user' does not exist"),
        ("node", {"nodes": ("actor", [0])}, "got 'actor'"),
        ("node", {"nodes": [0]}, "name the type"),
        ("link", {"links": (RATES, [[0], [6]])}, "Node 6 of type 'film' does not exist"),
        ("link", {"links": (RATES, [[-1], [0]])}, "Node -1 of type 'user'"),
        ("link", {"links": (("user", "likes", "film"), [[0], [0]])}, "likes"),
        ("link", {"links": (RATES, [[0, 1], [1, 2], [2, 3]])}, r"shape \[2, count\]"),
        ("link", {"links": (RATES, [[0.5], [1]])}, "whole numbers"),
        ("link", {"nodes": ("user", [0])}, 'nodes= is for task="node"'),
        ("link", {}, "needs links="),
    ],
)
def test_what_does_not_exist_is_refused_by_name(task, which, message):
    with pytest.raises(GnnxaiError, match=message):
        gnnxai.explain(gnnxai.Target(Typed(task=task), task), typed_graph(), Saliency(), **which)


def test_a_link_that_is_an_edge_stays_one_with_a_warning():
    graph = random_graph(2, 14, 15)
    target = gnnxai.Target(Linker(), "link")
    result = gnnxai.explain(target, graph, Saliency(), links=graph.edge_index[:, :1])
    assert "itself an edge" in result.warnings[0]
    assert 0 in result.edge_ids


@each_task
def test_typed_results_are_saved_judged_and_drawn(task, tmp_path):
    model, data, which = typed_setting(task)
    target = gnnxai.Target(model, task)
    result = gnnxai.explain(target, data, Saliency(), **which)
    result.save(tmp_path / "result.npz")
    loaded = gnnxai.Explanation.load(tmp_path / "result.npz")
    assert loaded.to_frame().equals(result.to_frame())
    names = ["fidelity", "acc_auc", "deletion_auc"]
    assert gnnxai.evaluate(target, loaded, names).equals(gnnxai.evaluate(target, result, names))

    truth = [{r: m > m.mean() for r, m in one.to_pyg().edge_mask_dict.items()} for one in result]
    assert gnnxai.evaluate(target, result, "auroc", truth)["mean"].iloc[0] > 0.7
    figure = loaded[0].plot()
    legend = {text.get_text().strip() for each in figure.legends for text in each.get_texts()}
    legend |= {t.get_text().strip() for t in figure.findobj(lambda o: hasattr(o, "get_text"))}
    assert {"user", "film"} <= legend
    rings = [len(o.get_offsets()) for o in figure.findobj(lambda o: o.get_gid() == "centres")]
    assert rings == {"graph": [], "node": [1], "link": [2]}[task]


def test_a_rating_is_explained_as_a_value():
    model, data = Typed(task="link", outputs=1), typed_graph()
    target = gnnxai.Target(model, "link", "regression")
    result = gnnxai.explain(target, data, CausalScreening(), links=(RATES, PAIRS))
    torch.testing.assert_close(result.classes, whole(model, data, "link", {"links": (0, PAIRS)}))


def test_parallel_edges_of_other_relations_get_their_own_scores():
    class Relational(nn.Module):
        def __init__(self):
            super().__init__()
            self.conv = pyg.RGCNConv(1, 1, 2, aggr="add", root_weight=False, bias=False)
            self.conv.weight.data = torch.tensor([[[2.0]], [[5.0]]])

        def forward(self, x, edge_index, edge_type):
            return self.conv(x, edge_index, edge_type)

    edges, kinds = torch.tensor([[1, 1, 2], [0, 0, 0]]), torch.tensor([1, 0, 0])
    graph = Data(x=torch.tensor([[0.0], [1], [3]]), edge_index=edges, edge_type=kinds)
    target = gnnxai.Target(Relational(), "node", "regression")
    assert gnnxai.explain(target, graph, Saliency(), nodes=[0]).scores.tolist() == [[5, 2, 6]]


@pytest.mark.parametrize("name", ["cora", "cora_links", "imdb", "movielens"])
def test_the_real_graphs_are_whole_and_hide_their_test_links(name, shared):
    dataset = build(job(f"dataset={name}").dataset)
    graph = dataset.graphs[0]
    sizes = {
        "cora": (2708, 2708, 7),
        "cora_links": (2708, 2 * 5278, 2),
        "imdb": (11_616, 4278, 3),
        "movielens": (610 + 9742, 40_335, 0),
    }
    assert (graph.num_nodes, len(dataset), len(dataset.classes)) == sizes[name]
    if dataset.task == "node":
        assert graph.num_edges == {"cora": 2 * 5278, "imdb": 34_212}[name]
        return
    store = graph if dataset.about is None else graph[dataset.about]
    asked = store.edge_label_index[:, dataset.split["test"] + dataset.split["val"]]
    assert not {*map(tuple, asked.T.tolist())} & {*map(tuple, store.edge_index.T.tolist())}
