"""The methods that try subsets, against brute force on the model itself."""

import itertools
import math
from functools import cache

import pytest
import torch
from torch_geometric.data import Data
from zoo import Detector, Net, Then, graphs, planted, random_graph, stock

import gnnxai
from gnnxai.datasets.smiles import molecules_of
from gnnxai.explainers import BlockScreening, Counterfactual, Occlusion, Shapley, SubgraphX


def bonds(graph):
    """Each column's number among the undirected edges."""
    return graph.edge_index.sort(0).values.unique(dim=1, return_inverse=True)[1]


def within(numbers, chosen):
    return torch.isin(numbers, torch.tensor([*chosen], dtype=torch.long))


def shapley(worth, count):
    """The definition: the mean gain over all orders, by the sets that come before."""
    worth, values = cache(worth), []
    for player in range(count):
        others = [p for p in range(count) if p != player]
        values.append(0.0)
        for size in range(count):
            for before in map(frozenset, itertools.combinations(others, size)):
                gain = worth(before | {player}) - worth(before)
                values[-1] += float(gain) / (count * math.comb(count - 1, size))
    return torch.tensor(values)


@pytest.mark.parametrize("layer", ["gcn", "gine", "sage_max"])
def test_shapley_values_of_edges(layer):
    model, data = Net(layer), graphs(2)
    result = gnnxai.explain(gnnxai.Target(model, "graph"), data, Shapley())
    for one, graph in zip(result, data, strict=True):
        numbers = bonds(graph)

        def worth(chosen, graph=graph, numbers=numbers, one=one):
            return stock(model, graph, within(numbers, chosen)).softmax(1)[0, one.classes]

        expected = shapley(worth, graph.num_edges // 2)[numbers] / 2
        torch.testing.assert_close(one.scores[0], expected, atol=1e-6, rtol=1e-4)
        assert not one.standard_errors.any()


@pytest.mark.parametrize("names", [None, [*"abacbdc"]])
@pytest.mark.parametrize("output", ["logits", "regression"])
def test_shapley_values_of_nodes_and_their_groups(names, output, tmp_path):
    model, graph = Net("gin"), random_graph(1, 7, 8)
    graph.group_names = names
    numbers = torch.tensor([ord(name) - ord("a") for name in names or "abcdefg"])
    method = Shapley(level="nodes", groups=bool(names))
    result = gnnxai.explain(gnnxai.Target(model, "graph", output), graph, method)

    def worth(chosen):
        logits = stock(model, graph.subgraph(within(numbers, chosen))) if chosen else None
        if output == "regression":
            return logits.sum() if chosen else 0
        return logits.softmax(1)[0, result.classes] if chosen else 1 / 3

    expected = (shapley(worth, int(numbers.max()) + 1) / numbers.bincount())[numbers]
    torch.testing.assert_close(result.node_scores[0], expected.double(), atol=1e-5, rtol=1e-4)
    result.save(tmp_path / "scores.npz")
    frame = gnnxai.Explanation.load(tmp_path / "scores.npz").to_frame()
    assert frame.get("group_name", frame.score).tolist() == (names or frame.score.tolist())


def test_shapley_values_of_a_nodes_neighbours_and_of_groups_of_edges():
    model, graph = Net("gin", None), random_graph(2, 7, 8)
    target, numbers = gnnxai.Target(model, "node"), bonds(graph) // 3
    result = gnnxai.explain(target, graph, Shapley(level="nodes"), nodes=[0])

    def with_nodes(chosen):
        keep = within(graph.edge_index, {0, *chosen}).all(0)
        return stock(model, graph, keep).softmax(1)[0, result.classes]

    expected = shapley(with_nodes, 7)[result.node_ids].double()
    torch.testing.assert_close(result.node_scores[0], expected, atol=1e-6, rtol=1e-4)

    graph.group_names = [f"group {number}" for number in numbers.tolist()]
    frame = gnnxai.explain(target, graph, Shapley(groups=True), nodes=[0]).to_frame()
    expected = shapley(
        lambda chosen: stock(model, graph, within(numbers, chosen)).softmax(1)[0, result.classes], 3
    )
    assert frame.groupby("group_name").score.sum().tolist() == pytest.approx(
        expected.tolist(), abs=1e-5
    )
    graph.group_names[int(frame.edge_id[0])] = "alone"
    with pytest.raises(gnnxai.GnnxaiError, match="its reverse"):
        gnnxai.explain(target, graph, Shapley(groups=True), nodes=[0])


def test_a_molecules_atoms_have_groups_and_other_nodes_must_be_named():
    target, method = gnnxai.Target(Net(), "graph"), Shapley(level="nodes", groups=True)
    (molecule,), _ = molecules_of(["OCc1ccccc1O"])
    molecule.x = molecule.x[:, :4]
    names = gnnxai.explain(target, molecule, method).to_frame().group_name.tolist()
    assert names == ["hydroxyl", "other atoms", *["benzene ring"] * 6, "hydroxyl 2"]
    with pytest.raises(gnnxai.GnnxaiError, match="a name for each of its 6 nodes"):
        gnnxai.explain(target, graphs(1), method)


def test_sampled_shapley_values_add_up_and_their_errors_are_right(monkeypatch):
    model, graph = Net("gin"), random_graph(3, 10, 13)
    target = gnnxai.Target(model, "graph")
    with pytest.raises(gnnxai.GnnxaiError, match=r"13 players.*permutations=32"):
        gnnxai.explain(target, graph, Shapley(permutations=None))
    sampled = gnnxai.explain(target, graph, Shapley(), seeds=range(40))
    monkeypatch.setattr("gnnxai.explainers.shapley.EXACT", 13)
    exact = gnnxai.explain(target, graph, Shapley()).scores
    torch.testing.assert_close(sampled.scores.sum(1), exact.sum().expand(40), atol=1e-4, rtol=1e-4)
    errors = (sampled.scores - exact).square().mean(0) / sampled.standard_errors.square().mean(0)
    assert 0.8 < errors.mean() < 1.25


@pytest.mark.parametrize("level", ["edges", "nodes", "features"])
def test_occlusion(level):
    model, data = Net("gine"), graphs(3)
    result = gnnxai.explain(gnnxai.Target(model, "graph"), data, Occlusion(level=level))
    for one, graph in zip(result, data, strict=True):
        without = {
            "edges": [graph.edge_subgraph(bonds(graph) != n) for n in bonds(graph)],
            "nodes": [graph.subgraph(row == 0) for row in torch.eye(graph.num_nodes)],
            "features": [graph.clone().update({"x": graph.x * (1 - r)}) for r in torch.eye(4)],
        }[level]
        logs = [stock(model, g).log_softmax(1)[0, one.classes].item() for g in (graph, *without)]
        expected = [logs[0] - value for value in logs[1:]]
        assert one.to_frame().score.tolist() == pytest.approx(expected, abs=1e-5)


def smallest(changes, count):
    sets = (s for size in range(1, count + 1) for s in itertools.combinations(range(count), size))
    return next((len(gone) for gone in sets if changes(gone)), 0)


@pytest.mark.parametrize("pairs_up_to", [100, 0])
@pytest.mark.parametrize("layer", ["gin", "sage_max"])
def test_counterfactuals_are_real_and_minimal_where_they_say_so(layer, pairs_up_to):
    data = [random_graph(seed, 6, 7) for seed in range(14)]
    net = Net(layer, outputs=2)
    middle = torch.cat([stock(net, graph) for graph in data]).mean(0)
    model = Then(net, lambda logits: logits - middle)
    target = gnnxai.Target(model, "graph")
    result = gnnxai.explain(target, data, Counterfactual(pairs_up_to=pairs_up_to))
    for one, graph in zip(result, data, strict=True):

        def changes(gone, graph=graph, one=one):
            return stock(model, graph, ~within(bonds(graph), gone)).argmax() != one.classes

        least, size = smallest(changes, 7), int(one.sizes)
        assert (one.subgraph is None) == (size == 0)
        assert size == 0 or changes(bonds(graph)[one.subgraph[0]].tolist())
        assert size == 0 or one.subgraph.sum() == 2 * size
        assert not one.minimal or size == least
        assert one.minimal or not 0 < least <= 1 + bool(pairs_up_to)
    assert {1, 2} < {*result.sizes[0].tolist()}
    frame, found = gnnxai.evaluate(target, result, "validity"), result.sizes[result.sizes > 0]
    assert frame["mean"].tolist() == pytest.approx([len(found) / 14, found.float().mean().item()])
    assert frame.undefined.tolist() == [0, 14 - len(found)]


def test_an_instance_without_a_counterfactual_says_so():
    data, truth = planted(2)
    single = Data(x=torch.eye(3)[:2], edge_index=torch.tensor([[0, 1], [1, 0]]))
    result = gnnxai.explain(gnnxai.Target(Detector(), "graph"), [*data, single], Counterfactual())
    assert torch.equal(result[0].subgraph[0], truth[0])
    assert (result[1].subgraph, result.minimal.tolist()) == (None, [[True, False, False]])
    assert any("No counterfactual" in text and "1, 2" in text for text in result.warnings)
    assert result.to_frame().in_subgraph.sum() == 2
    with pytest.raises(gnnxai.GnnxaiError, match="change="):
        gnnxai.explain(gnnxai.Target(Detector(), "graph", "regression"), data, Counterfactual())


def test_block_screening_with_an_edge_to_a_block_is_backward_elimination():
    model, graph = Net("gine"), random_graph(4, 7, 9)
    result = gnnxai.explain(gnnxai.Target(model, "graph"), graph, BlockScreening(until=0.5))
    numbers, left, expected = bonds(graph), {*range(9)}, torch.ones(9)

    def value(edge):
        kept = within(numbers, left - {edge})
        stays, rest = (
            stock(model, graph, k, True).softmax(1)[0, result.classes] for k in (kept, ~kept)
        )
        return stays * (1 - rest if len(left) > 4.5 else 1)

    while len(left) > 1:
        left.remove(gone := max(left, key=value))
        expected[gone] = (9 - len(left)) / 9
    torch.testing.assert_close(result.scores[0], expected[numbers])


@pytest.mark.parametrize("method", [BlockScreening(blocks=3), SubgraphX(size=2, samples=20)])
def test_searches_find_a_planted_edge(method):
    data, truth = (column[::2] for column in planted(8))
    result = gnnxai.explain(gnnxai.Target(Detector(), "graph"), data, method)
    assert torch.equal(result.top_k(1)[0], torch.cat(truth))
    assert result.subgraph is None or torch.equal(result.subgraph, result.top_k(1))


@pytest.mark.parametrize(
    "method", [Shapley(max_players=5), Occlusion(max_items=5), SubgraphX(max_nodes=5)]
)
def test_an_instance_past_a_limit_is_refused(method):
    with pytest.raises(gnnxai.GnnxaiError, match=r"Instance 1 has 7 \w+, above max_\w+=5"):
        gnnxai.explain(gnnxai.Target(Net(), "graph"), graphs(2), method)
