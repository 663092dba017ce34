"""Users' files, archives and downloads."""

import http.server
import tarfile
import threading
import zipfile

import pytest
import torch
from torch_geometric.io import read_tu_data

from gnnxai import GnnxaiError
from gnnxai.datasets import read_smiles, read_tu, tu
from gnnxai.datasets.archive import fetch, read_members

TU = {
    "A": "4, 5\n1, 2\n5, 4\n3, 2\n2, 1\n2, 3\n",
    "graph_indicator": "1\n1\n1\n2\n2\n",
    "graph_labels": "1\n-1\n",
    "node_labels": "1\n2\n3\n1\n1\n",
    "node_attributes": "0.5\n1.5\n2.5\n3.5\n4.5\n",
    "edge_attributes": "45\n12\n54\n32\n21\n23\n",
}
SMILES = "name,smiles,label\nethanol,CCO,1\nbenzene,c1ccccc1,0\nsalt,[Na+].[Cl-],1\n"
SAVED_AS = {
    "crlf": lambda text: text.replace("\n", "\r\n").encode(),
    "bom": lambda text: text.encode("utf-8-sig"),
    "utf16": lambda text: text.encode("utf-16"),
    "semicolons": lambda text: text.replace(",", ";").encode(),
    "tabs": lambda text: text.replace(",", "\t").encode(),
    "blank rows": lambda text: ("\n" + text.replace("\n", "\n\n", 2) + ",,\n").encode(),
    "title": lambda text: ("My smiles, exported\n" + text).encode(),
}


def tu_folder(folder, save=str.encode, **changes):
    folder.mkdir(exist_ok=True)
    for name, text in (TU | changes).items():
        (folder / f"T_{name}.txt").write_bytes(save(text))
    return folder


def tu_zip(path, extra=()):
    with zipfile.ZipFile(path, "w", zipfile.ZIP_DEFLATED) as archive:
        for name, text in [*((f"T/T_{k}.txt", v) for k, v in TU.items()), *extra]:
            archive.writestr(name, text)
    return path


def content(graphs):
    return [{k: v.tolist() for k, v in g if torch.is_tensor(v)} for g in graphs]


def test_tu_keeps_side_files_with_their_edges(tmp_path):
    first, second = read_tu(tu_folder(tmp_path))
    assert first.edge_index.T.tolist() == [[0, 1], [2, 1], [1, 0], [1, 2]]
    assert first.edge_attr[:, 0].tolist() == [12, 32, 21, 23]
    assert second.edge_attr[:, 0].tolist() == [45, 54]
    theirs = read_tu_data(str(tmp_path), "T")[0]
    assert torch.equal(torch.cat([first.x, second.x]), theirs.x)
    assert torch.equal(torch.cat([first.y, second.y]), theirs.y)
    zipped = tu_zip(tmp_path / "t.zip", [("__MACOSX/T/._T_A.txt", "junk")])
    assert content(read_tu(zipped)) == content([first, second])


@pytest.mark.parametrize("form", SAVED_AS)
def test_files_as_people_save_them(form, tmp_path):
    assert content(read_tu(tu_folder(tmp_path / "a", SAVED_AS[form]))) == content(
        read_tu(tu_folder(tmp_path / "b"))
    )
    (tmp_path / "clean.csv").write_text(SMILES)
    (tmp_path / "saved.csv").write_bytes(SAVED_AS[form](SMILES))
    assert content(read_smiles(tmp_path / "saved.csv")) == content(
        read_smiles(tmp_path / "clean.csv")
    )


@pytest.mark.parametrize(
    ("yes", "no"),
    [
        ("1", "-1"),
        ("1.0", "0"),
        ("Yes", "no"),
        ("TRUE", "false"),
        ("active", "inactive"),
        ("toxic", "non-toxic"),
    ],
)
def test_labels_as_numbers_or_words(yes, no, tmp_path):
    (tmp_path / "m.csv").write_text(f"SMILES;Label\nCCO;{yes}\nCC;{no}\nCN;{yes.lower()}\n")
    assert [int(g.y) for g in read_smiles(tmp_path / "m.csv")] == [1, 0, 1]
    assert [int(g.y) for g in read_tu(tu_folder(tmp_path, graph_labels=f"{yes}\n{no}\n"))] == [1, 0]


@pytest.mark.parametrize(
    ("changes", "message"),
    [
        ({"A": "1, 2\n\n2, 9\n"}, r"T_A.txt, line 3: a node id is outside 1 to 5"),
        ({"A": "1, 2\n0, 1\n"}, r"T_A.txt, line 2: a node id is outside"),
        ({"A": "1, 2\n3, 4\n"}, r"T_A.txt, line 2: the edge joins two different graphs"),
        ({"A": "1, 2\n2\n"}, r"T_A.txt, line 2: expected 2 number"),
        ({"A": "1, x\n2, 1\n"}, r"T_A.txt, line 1: expected 2 number"),
        (
            {"node_attributes": "1\n2\nnan\n4\n5\n"},
            r"T_node_attributes.txt, line 3: a value is NaN",
        ),
        ({"node_labels": "1\n2\n"}, r"T_node_labels.txt has 2 rows, but there are 5 nodes"),
        ({"graph_labels": "1\n"}, r"T_graph_labels.txt has 1 rows, but there are 2 graphs"),
        ({"node_labels": "0, 0\n0, 0, 14, 1\n0, 1\n0, 1\n0, 1\n"}, r"line 2: .* temporal"),
    ],
)
def test_broken_tu_files_name_the_line(changes, message, tmp_path):
    with pytest.raises(GnnxaiError, match=message):
        read_tu(tu_folder(tmp_path, **changes))


def test_tu_says_what_it_skips_and_what_repeats(tmp_path, caplog):
    changes = {"graph_indicator": "1\n1\n1\n3\n3\n", "graph_labels": "0\n0\n1\n"}
    changes |= {"A": TU["A"] + "1, 2\n", "edge_attributes": TU["edge_attributes"] + "12\n"}
    graphs = read_tu(tu_folder(tmp_path, **changes))
    assert [(int(g.y), g.num_nodes, g.num_edges) for g in graphs] == [(0, 3, 5), (1, 2, 2)]
    assert "skipped 1 graph(s) with no nodes: 2" in caplog.text
    assert "repeats 1 of its edges" in caplog.text


def test_another_tu_set_is_read_as_the_first_was(tmp_path):
    three = {"graph_indicator": "1\n1\n1\n2\n2\n3\n", "node_attributes": "1\n" * 6}
    labels = {"graph_labels": "1\n-1\n1\n", "node_labels": "1\n2\n3\n1\n1\n1\n"}
    like = tu.load(str(tu_folder(tmp_path / "a", **three, **labels))).featurisation
    other = tu_folder(tmp_path / "b", node_labels="2\n3\n3\n2\n2\n", graph_labels="1\n1\n")
    found = tu.load(str(other), like=like)
    assert found.graphs[0].x[:, 1:].tolist() == [[0, 1, 0], [0, 0, 1], [0, 0, 1]]
    assert found.labels.tolist() == [1, 1]
    with pytest.raises(GnnxaiError, match="line 2: training never saw the label"):
        tu.load(str(tu_folder(tmp_path / "c", node_labels="1\n4\n1\n1\n1\n")), like=like)


def test_unsafe_archives_are_refused(tmp_path):
    with pytest.raises(GnnxaiError, match="points outside"):
        read_tu(tu_zip(tmp_path / "a.zip", [("../outside.txt", "1")]))
    with pytest.raises(GnnxaiError, match="past the limit of 10,000"):
        read_tu(tu_zip(tmp_path / "b.zip", [("T/big.txt", "0" * 100_000)]), max_bytes=10_000)
    (tmp_path / "c.zip").write_bytes(tu_zip(tmp_path / "c.zip").read_bytes()[:-40])
    with pytest.raises(GnnxaiError, match="not a whole zip"):
        read_tu(tmp_path / "c.zip")


def test_smiles_graphs_and_unreadable_rows(tmp_path, caplog):
    (tmp_path / "m.csv").write_text(SMILES + "\nbad,C1CC,0\nblank,CC,\nspace,CC O,1\n")
    ethanol, benzene, salt = read_smiles(tmp_path / "m.csv")
    assert ethanol.edge_index.T.tolist() == [[0, 1], [1, 0], [1, 2], [2, 1]]
    assert ethanol.x[:, :3].argmax(1).tolist() == [0, 0, 2]
    assert benzene.edge_attr.argmax(1).tolist() == [3] * 12
    assert (salt.num_nodes, salt.num_edges, salt.line) == (2, 0, 4)
    for part in ("line 6 (not valid SMILES", "line 7 (no label)", "line 8 (not valid SMILES"):
        assert part in caplog.text


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("smiles,tox,sol\nCC,1,0\n", "among 'tox', 'sol'. Set dataset.label_column"),
        ("CC,1\nCO,0\n", "no header row"),
        ("smiles,y\nCC,1\nCO,0\nCN,maybe\n", "line 4: the label 'maybe' mixes words and numbers"),
    ],
)
def test_ambiguous_tables_name_the_cause(text, message, tmp_path):
    (tmp_path / "m.csv").write_text(text)
    with pytest.raises(GnnxaiError, match=message):
        read_smiles(tmp_path / "m.csv")


@pytest.fixture
def server(tmp_path, monkeypatch):
    """Serves whole and cut archives on loopback, and lists the requests."""
    with tarfile.open(tmp_path / "source.tgz", "w:gz") as tar:
        tar.add(tu_folder(tmp_path / "T"), "T")
    zipped = tu_zip(tmp_path / "source.zip").read_bytes()
    tarred = (tmp_path / "source.tgz").read_bytes()
    files = {"/whole.zip": zipped, "/shared.zip?dl=1": zipped, "/whole.tgz": tarred}
    files, requests = files | {"/cut.zip": zipped, "/cut.tgz": tarred}, []
    files |= dict.fromkeys(("/whole.csv", "/cut.csv"), b"smiles\n" + b"CCO\n" * 99)

    class Handler(http.server.BaseHTTPRequestHandler):
        def do_GET(self):
            requests.append(self.path)
            if self.path not in files:
                return self.send_error(404)
            whole = files[self.path]
            self.send_response(200)
            self.send_header("Content-Length", str(len(whole)))
            self.end_headers()
            self.wfile.write(whole[:300] if "cut" in self.path else whole)

    monkeypatch.setenv("no_proxy", "127.0.0.1")
    with http.server.HTTPServer(("127.0.0.1", 0), Handler) as running:
        threading.Thread(target=running.serve_forever, args=(0.01,), daemon=True).start()
        yield f"http://127.0.0.1:{running.server_port}", requests
        running.shutdown()


def test_a_download_is_kept_and_replaced_when_damaged(server, tmp_path, monkeypatch):
    address, requests = server
    path = fetch(f"{address}/whole.zip")
    assert fetch(f"{address}/whole.zip") == path
    path.write_bytes(path.read_bytes()[:100])
    assert len(read_tu(fetch(f"{address}/whole.zip"))) == 2
    monkeypatch.setenv("GNNXAI_MIRROR", str(tmp_path))
    assert fetch(f"{address}/source.zip") == tmp_path / "source.zip"
    assert requests == ["/whole.zip"] * 2
    assert fetch(f"{address}/whole.csv").read_text().count("CCO") == 99


@pytest.mark.parametrize("name", ["whole.tgz", "shared.zip?dl=1"])
def test_members_are_read_from_a_download(name, server):
    path = fetch(f"{server[0]}/{name}")
    assert path.name == name.removesuffix("?dl=1")
    assert read_members(path, "T/T_A.txt")[0].read().decode() == TU["A"]
    with pytest.raises(GnnxaiError, match="another archive"):
        read_members(path, "T/absent.txt")


@pytest.mark.parametrize("name", ["cut.zip", "cut.tgz", "cut.csv", "missing.zip"])
def test_a_failed_download_names_the_address_and_folder(name, server, home):
    with pytest.raises(GnnxaiError) as error:
        fetch(f"{server[0]}/{name}")
    assert f"{server[0]}/{name}" in str(error.value)
    assert str(home / "downloads") in str(error.value)
    assert not list((home / "downloads").iterdir())


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16", "cp1252"])
def test_text_beyond_ascii_is_read_as_it_was_saved(encoding, tmp_path):
    text = "smiles,Aktivität,coût\nCCO,é,1\nCCN,è,2\nCCC,é,3\n"
    (tmp_path / "m.csv").write_bytes(text.encode(encoding))
    graphs = read_smiles(tmp_path / "m.csv", label_column="Aktivität")
    assert [int(graph.y) for graph in graphs] == [1, 0, 1]


@pytest.mark.parametrize(
    "raw", [SMILES.replace("salt", "食塩、").encode("shift_jis"), SMILES.encode("utf-16") + b"\x1a"]
)
def test_a_few_bytes_of_another_encoding_do_not_stop_a_file(raw, tmp_path):
    (tmp_path / "m.csv").write_bytes(raw)
    found = [graph.smiles for graph in read_smiles(tmp_path / "m.csv")]
    assert found == ["CCO", "c1ccccc1", "[Na+].[Cl-]"]
