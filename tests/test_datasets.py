import json
import lzma
from collections import Counter

import networkx as nx
import numpy as np
import pytest
import torch
from rdkit.Chem.Crippen import MolLogP
from torch_geometric.utils import to_networkx
from zoo import job

import gnnxai
from gnnxai.chemistry import rules, structure
from gnnxai.datasets import (
    attribution,
    ba_2motifs,
    ba_community,
    ba_shapes,
    infection,
    mixmotif,
    mutag,
    reddit_multi_5k,
    tree_cycles,
    tree_grid,
)
from gnnxai.runner.data import select


def motif_of(dataset, instance):
    graph = dataset.graphs[instance if dataset.task == "graph" else 0]
    return nx.Graph(graph.edge_index[:, dataset.truth(instance)].T.tolist())


@pytest.mark.parametrize(
    ("module", "nodes", "edges", "count", "shape"),
    [
        (ba_shapes, 700, 5 * 295 + 80 * 7, 80, nx.house_graph()),
        (tree_cycles, 871, 510 + 60 * 7, 60, nx.cycle_graph(6)),
        (tree_grid, 1231, 510 + 80 * 13, 80, nx.grid_2d_graph(3, 3)),
    ],
)
def test_each_attachment_node_has_its_own_motif(module, nodes, edges, count, shape):
    dataset = module.load()
    graph = dataset.graphs[0]
    network = to_networkx(graph, to_undirected=True)
    assert (graph.num_nodes, graph.num_edges, len(dataset.motif)) == (nodes, 2 * edges, count)
    for node in dataset.motif:
        motif = motif_of(dataset, node)
        assert nx.is_isomorphic(motif, shape)
        assert [graph.y[n].item() for n in network[node] if n not in motif] == [0]
    assert sorted(i for part in dataset.split.values() for i in part) == list(range(nodes))
    assert dataset.fingerprint == module.load().fingerprint != module.load(seed=1).fingerprint


def test_ba_community_has_two_halves_that_features_tell_apart():
    dataset = ba_community.load()
    graph = dataset.graphs[0]
    first, second = graph.edge_index >= 700
    assert (graph.num_nodes, int((first != second).sum()), len(dataset.motif)) == (1400, 700, 160)
    assert graph.y[dataset.motif].tolist() == [1] * 80 + [5] * 80
    assert graph.x.view(2, 700, 10).mean(1)[:, 1:3].round().tolist() == [[-1, 0], [1, 0]]
    for node in dataset.motif[::9]:
        assert node in motif_of(dataset, node)
        assert nx.is_isomorphic(motif_of(dataset, node), nx.house_graph())


def test_ba_2motifs_has_one_motif_on_a_tree():
    dataset = ba_2motifs.load()
    assert dataset.labels.bincount().tolist() == [500, 500]
    for number in dataset.motif[::9]:
        graph, house = dataset.graphs[number], int(dataset.labels[number])
        assert (graph.num_nodes, graph.num_edges) == (25, 2 * (25 + house))
        shape = nx.house_graph() if house else nx.cycle_graph(5)
        assert nx.is_isomorphic(motif_of(dataset, number), shape)


def test_a_rules_alternatives_and_crippens_shares_by_hand():
    molecule, ends = structure.parsed("FC(F)C=O"), np.array([[0, 1, 1, 3], [1, 2, 3, 4]])
    atoms, bonds = (
        rules.alternatives(molecule, attribution.RULES["logic7"], e) for e in (None, ends)
    )
    assert atoms.tolist() == [[0, 0, 1, 1, 1], [1, 0, 0, 1, 1], [1, 0, 1, 1, 1]]
    assert bonds.tolist() == [[0, 1, 0, 1], [1, 0, 0, 1], [1, 1, 0, 1]]
    assert rules.alternatives(molecule, attribution.RULES["benzene"], None).tolist() == [[0] * 5]
    # Wildman and Crippen's types C3 with three H1, and O2 with one H2.
    shares = rules.crippen(structure.parsed("CO"))
    assert shares == pytest.approx([-0.2035 + 3 * 0.123, -0.2893 - 0.2677])


def test_molecules_with_a_rule_have_the_publishers_labels_and_split(shared):
    dataset = attribution.load("logic7")
    assert (len(dataset), int(dataset.labels.sum()), len(dataset.split["test"])) == (4326, 375, 486)
    assert sorted(i for part in dataset.split.values() for i in part) == [*range(4326)]
    assert [i for i in dataset.split["test"] if dataset.truth(i).any()] == dataset.motif
    dataset = attribution.load("crippen")
    expected = [MolLogP(structure.parsed(graph.smiles)) for graph in dataset.graphs]
    assert dataset.labels.tolist() == pytest.approx(expected, abs=1e-5)


def test_infection_by_counting_walks():
    dataset = infection.load()
    graph = dataset.graphs[0]
    adjacency = np.zeros((1000, 1000))
    adjacency[tuple(graph.edge_index)] = 1
    walks, labels, unique = graph.x[:, 1].numpy(), np.full(1000, 4), []
    assert walks.sum() == 50
    for distance in range(4):
        reached = (walks > 0) & (labels == 4)
        labels[reached] = distance
        unique += np.flatnonzero(reached & (walks == 1)).tolist() if distance else []
        walks = walks @ adjacency
    assert graph.y.tolist() == labels.tolist()
    assert dataset.motif == sorted(unique)
    for node in dataset.motif:
        path = graph.edge_index[:, dataset.truth(node)]
        assert sorted(graph.y[path[0]].tolist()) == list(range(labels[node]))
        assert node in path[1]


@pytest.mark.parametrize("gamma", [0, 0.7, 1])
def test_mixmotif_pairs_follow_gamma(gamma):
    dataset = mixmotif.load(gamma)
    pairs = Counter((int(graph.y), graph.base) for graph in dataset.graphs)
    for label in range(3):
        for base in range(3):
            assert pairs[label, base] / 1000 == pytest.approx(
                (1 - gamma) / 3 + gamma * (label == base), abs=2e-3
            )
        shape = (nx.cycle_graph(6), nx.house_graph(), nx.grid_2d_graph(3, 3))[label]
        assert nx.is_isomorphic(motif_of(dataset, 1000 * label), shape)
    assert [len(part) for part in dataset.split.values()] == [1500, 600, 900]


@pytest.mark.parametrize("gamma", [-0.1, 1.5, "high"])
def test_gamma_out_of_range(gamma):
    with pytest.raises(gnnxai.GnnxaiError, match=r"gamma must be a number in \[0, 1\]"):
        mixmotif.load(gamma)


def test_mutagenicity_matches_the_published_labels(shared):
    dataset = mutag.load()
    expected = lzma.decompress(
        (shared / "expected/Mutagenicity_edge_gt.txt.xz").read_bytes()
    ).split()
    found = torch.cat([dataset.truth(i) for i in range(4337)])
    assert len(expected) == 266_894
    assert found.long().tolist() == list(map(int, expected))
    assert len(dataset.motif) == 1015

    config = job("dataset=mutag", "tune.limit=null")
    reported, tuning, _ = select(dataset, config, tunes=True)
    assert (len(reported), len(tuning)) == (812, 203)
    assert sorted(reported + tuning) == dataset.motif
    assert select(dataset, config, tunes=False).reported == reported
    test = select(dataset, config.changed({"instances": "test"}), tunes=True)
    assert len(test.reported) == 433
    assert not set(test.reported) & set(test.tuning)


def test_reddit(shared):
    dataset = reddit_multi_5k.load()
    assert (len(dataset), len(dataset.split["test"])) == (4999, 500)
    assert np.mean([g.num_edges for g in dataset.graphs]) / 2 == pytest.approx(594.87, abs=0.01)
    degrees = [d for _, d in sorted(to_networkx(dataset.graphs[7]).in_degree)]
    assert dataset.graphs[7].x[:, 0].expm1().round().tolist() == degrees


class TestSentences:
    @pytest.fixture
    def sst(self, shared):
        for name in ("spacy", "transformers", "en_core_web_sm"):
            pytest.importorskip(name, reason="needs `make setup-text`")
        from gnnxai.datasets import graph_sst5

        return graph_sst5

    @pytest.fixture
    def expected(self, shared):
        text = lzma.decompress(
            (shared / "expected/sst5_spacy_dependency_parses.jsonl.xz").read_bytes()
        )
        return [json.loads(line) for line in text.splitlines()]

    def test_all_tokens(self, shared, expected):
        from gnnxai.datasets.graph_sst5 import read_sentences

        found = read_sentences(shared / "mirror/trainDevTestTrees_PTB.zip")
        assert [s.label for s in found] == [e["label"] for e in expected]
        for sentence, row in zip(found, expected, strict=True):
            text = " ".join(row["tokens"]).replace("-LRB-", "(").replace("-RRB-", ")")
            assert sentence.tokens == text.replace("\\/", "/").replace("\\*", "*").split(" ")

    def test_an_interrupted_build_continues_and_matches_the_parses(
        self, sst, expected, monkeypatch, caplog
    ):
        with caplog.at_level("INFO", "gnnxai"):
            builder, built = sst.Builder(), []
        assert "Building Graph-SST5" in caplog.text

        def features(sentences):
            built.append(len(sentences))
            if len(built) == 2:
                raise KeyboardInterrupt
            return type(builder).features(builder, sentences)

        monkeypatch.setattr(sst, "SHARD", 4)
        monkeypatch.setattr(sst, "Builder", lambda _: builder)
        monkeypatch.setattr(builder, "features", features)
        with pytest.raises(KeyboardInterrupt):
            sst.load(sentences=4)
        dataset = sst.load(sentences=4)
        assert built == [4] * 4  # three shards, and the one that was interrupted
        for graph, row in zip(
            dataset.graphs, expected[:4] + expected[8544:8548] + expected[9645:9649], strict=True
        ):
            assert graph.x.shape == (len(row["tokens"]), 768)
            assert graph.edge_index[:, ::2].T.tolist() == [
                [h, i] for i, h in enumerate(row["heads"]) if h >= 0
            ]

        pieces = builder.tokenizer("a zzyzx", return_tensors="pt")
        states = builder.encoder(**pieces).last_hidden_state[0].detach()
        torch.testing.assert_close(
            features([["a", "zzyzx"]])[0][1], states[2:-1].mean(0), atol=1e-4, rtol=1e-4
        )
        for words, message in (([], "is empty"), (["word"] * 600, "602 word pieces")):
            with pytest.raises(gnnxai.GnnxaiError, match=message):
                features([words])


def test_a_missing_extra_gives_the_command(monkeypatch):
    import sys

    from gnnxai.datasets.graph_sst5 import Builder

    monkeypatch.setitem(sys.modules, "spacy", None)
    with pytest.raises(gnnxai.GnnxaiError, match=r'pip install "\.\[text\]"'):
        Builder()


def test_mixmotif_counts_the_test_graphs_that_repeat_training_graphs(monkeypatch):
    monkeypatch.setattr(mixmotif, "PER_CLASS", 30)
    dataset = mixmotif.load()
    train, test = (
        [to_networkx(dataset.graphs[i], to_undirected=True) for i in dataset.split[part]]
        for part in ("train", "test")
    )
    repeats = sum(any(nx.vf2pp_is_isomorphic(a, b) for b in train) for a in test)
    assert 0 < repeats < len(test)
    assert dataset.warnings[0].startswith(f"{repeats} of {len(test)} test graphs repeat")


def test_other_nodes_of_tree_grid_can_be_explained():
    usual, every = tree_grid.load(), tree_grid.load(explained="all")
    degree = torch.bincount(usual.graphs[0].edge_index[0])
    assert (len(usual.motif), degree[usual.motif].unique().tolist()) == (80, [3])
    assert every.motif == usual.graphs[0].y.nonzero()[:, 0].tolist()
