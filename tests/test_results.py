"""Results: to and from PyG, frames, files and pictures."""

import json
import sys
import zipfile

import numpy as np
import pytest
import torch
from torch_geometric import explain as pyg
from torch_geometric.data import Batch, Data
from zoo import Detector, Net, graphs, planted, random_graph

import gnnxai
from gnnxai.core.system.storage import atomic
from gnnxai.datasets import read_smiles
from gnnxai.datasets.base import undirected
from gnnxai.explainers import CausalScreening, IntegratedGradients, Random
from gnnxai.pyg import FromPyG, ToPyG


def through_pyg(model, task):
    config = {"mode": "multiclass_classification", "task_level": task, "return_type": "raw"}
    return pyg.Explainer(
        model, ToPyG(IntegratedGradients()), "model", config, edge_mask_type="object"
    )


def test_our_explainers_inside_pygs_explainer():
    model, data = Net("gine"), graphs(3)
    ours = gnnxai.explain(gnnxai.Target(model, "graph"), data, IntegratedGradients())
    batch = Batch.from_data_list(data)
    theirs = through_pyg(model, "graph")(
        batch.x, batch.edge_index, edge_attr=batch.edge_attr, batch=batch.batch
    )
    assert theirs.validate()
    torch.testing.assert_close(theirs.edge_mask, ours.scores[0])
    assert torch.equal(ours[1].to_pyg().edge_index, data[1].edge_index)

    model, graph = Net(pool=None), random_graph(0, 30, 40)
    ours = gnnxai.explain(
        gnnxai.Target(model, "node"), graph, IntegratedGradients(), nodes=[4]
    ).to_pyg(graph)
    explainer = through_pyg(model, "node")
    theirs = explainer(graph.x, graph.edge_index, index=4)
    assert ours.validate()
    torch.testing.assert_close(theirs.edge_mask, ours.edge_mask)
    assert len(pyg.fidelity(explainer, theirs)) == 2


def test_captum_through_pyg_under_our_metrics():
    (data, truth), target = planted(8), gnnxai.Target(Detector(), "graph")
    result = gnnxai.explain(target, data[::2], FromPyG(algorithm=pyg.CaptumExplainer("Saliency")))
    assert gnnxai.evaluate(target, result, "auroc", truth[::2]).loc["auroc", "mean"] == 1


@pytest.mark.filterwarnings("ignore:Converting a tensor")
@pytest.mark.parametrize("task", ["graph", "node"])
@pytest.mark.parametrize("name", ["GraphMask", "PGExplainer"])
def test_pygs_learners_under_our_seeds(name, task):
    algorithm = (
        pyg.GraphMaskExplainer(2, epochs=2, log=False)
        if name == "GraphMask"
        else pyg.PGExplainer(2)
    )
    target = gnnxai.Target(Net(pool="mean" if task == "graph" else None), task)
    data, which = (graphs(2), {}) if task == "graph" else (random_graph(0), {"nodes": [1, 2]})
    first, second = (
        gnnxai.explain(target, data, FromPyG(algorithm=algorithm), seeds=[0, 1], **which)
        for _ in range(2)
    )
    assert torch.equal(first.scores, second.scores)
    assert not first.deterministic


def test_frames_graphs_and_files(tmp_path):
    target, data = gnnxai.Target(Net("gine"), "graph"), graphs(3)
    result = gnnxai.explain(target, data, CausalScreening(candidates=3), seeds=[4, 5])
    rows = result.to_frame().query("instance == 2 and seed == 5")
    assert rows[["source", "target"]].to_numpy().T.tolist() == data[2].edge_index.tolist()
    assert rows["effect"].tolist() == result[2].effects[1].tolist()
    u, v = data[1].edge_index[:, 3].tolist()
    assert result[1].to_networkx().edges[u, v]["score"] == pytest.approx(
        result[1].scores[:, 3].mean().item()
    )

    result[1:].save(tmp_path / "saved")
    loaded = gnnxai.Explanation.load(tmp_path / "saved")
    assert loaded.to_frame().equals(result[1:].to_frame())
    assert gnnxai.evaluate(gnnxai.Target(Net("gine"), "graph"), loaded).equals(
        gnnxai.evaluate(target, result[1:])
    )
    with pytest.raises(gnnxai.GnnxaiError, match="no explainer"):
        gnnxai.evaluate(target, loaded, "sanity")


class Trap:
    def __reduce__(self):
        return pytest.fail, ("something was unpickled",)


def test_loading_never_unpickles_and_names_damage(tmp_path):
    meta = np.frombuffer(json.dumps({"format": 1}).encode(), dtype=np.uint8)
    np.savez(tmp_path / "pickle.npz", __meta__=meta, x=np.array([Trap()], dtype=object))
    torch.save(Trap(), tmp_path / "torch.pt")
    np.savez(tmp_path / "newer.npz", __meta__=np.frombuffer(b'{"format": 2}', dtype=np.uint8))
    with (
        zipfile.ZipFile(tmp_path / "huge.npz", "w") as archive,
        archive.open("__meta__.npy", "w") as file,
    ):
        header = {"descr": "<f4", "fortran_order": False, "shape": (10**6, 10**6)}
        np.lib.format.write_array_header_1_0(file, header)
    for name, message in (
        ("huge.npz", "damaged"),
        ("pickle.npz", "damaged"),
        ("torch.pt", "damaged"),
        ("newer.npz", "has format 2"),
    ):
        with pytest.raises(gnnxai.GnnxaiError, match=f"{name}.*{message}"):
            gnnxai.Explanation.load(tmp_path / name)


def test_an_interrupted_write_leaves_the_old_file(tmp_path):
    def write():
        with atomic(tmp_path / "file") as scratch:
            scratch.write_text("half")
            raise KeyboardInterrupt

    (tmp_path / "file").write_text("whole")
    with pytest.raises(KeyboardInterrupt):
        write()
    assert [path.read_text() for path in tmp_path.iterdir()] == ["whole"]


class Any(Net):
    def forward(self, x, edge_index, batch=None):
        return super().forward(x[:, :4], edge_index, None, batch)


def drawn(figure):
    ax = figure.axes[0]
    (nodes,) = [c for c in ax.collections if c.get_gid() == "nodes"]
    legend = [text.get_text() for text in ax.get_legend().get_texts()]
    return (
        len(np.unique(nodes.get_offsets(), axis=0)),
        [text.get_text() for text in ax.texts],
        legend,
    )


@pytest.mark.parametrize("rdkit", [True, False])
def test_every_atom_is_drawn(rdkit, tmp_path, monkeypatch):
    (tmp_path / "m.csv").write_text("smiles,y\nOc1ccc(O)cc1[N+](=O)[O-],1\n")
    result = gnnxai.explain(
        gnnxai.Target(Any(), "graph"), read_smiles(tmp_path / "m.csv"), Random(), seeds=[0, 1]
    )
    if not rdkit:
        monkeypatch.setitem(sys.modules, "gnnxai.chemistry.structure", None)
    count, labels, legend = drawn(result[0].plot(tmp_path / "m.png"))
    assert count == 11
    assert labels == (["OH", "OH", "N⁺", "O", "O⁻"] if rdkit else list(map(str, range(11))))
    assert "for every seed" in legend[0]
    assert (tmp_path / "m.png").stat().st_size > 5000


def test_words_stay_text_signs_are_kept_and_the_centre_is_marked(tmp_path):
    words = ["$5", r"$\bad{$", "the", "the"]
    sentence = Data(x=torch.eye(4), edge_index=undirected([(0, 1), (1, 2), (1, 3)]), tokens=words)
    figure = gnnxai.explain(gnnxai.Target(Net(), "graph"), [sentence], Random()).plot(
        tmp_path / "s.png"
    )
    assert drawn(figure)[:2] == (4, words)

    target = gnnxai.Target(Net(pool=None), "node")
    result = gnnxai.explain(
        target, random_graph(0), IntegratedGradients(), nodes=[3], directed=True
    )
    figure = result.plot(tmp_path / "n.png")
    assert drawn(figure)[0] == len(result.node_ids)
    assert "explained node" in drawn(figure)[2]
    low, high = figure.axes[1].get_ylim()
    assert low == -high < 0
