"""Files of molecules as people have them: formats, columns, labels, features and splits."""

import gzip
import io
import math

import openpyxl
import pytest
import torch
from rdkit import Chem
from rdkit.Chem.Scaffolds.MurckoScaffold import MurckoScaffoldSmiles

from gnnxai import GnnxaiError
from gnnxai.datasets import molecule_files, read_smiles, smiles
from gnnxai.datasets.splits import by_scaffold

ROWS = [("CCO", "ethanol", 1.5), ("c1ccccc1", "benzene, dry", -2.0), ("C[C@H](N)O", "=1+1", 0.25)]
CSV = "smiles,name,logS\n" + "".join(f'{s},"{name}",{y}\n' for s, name, y in ROWS)


def sdf(rows=ROWS):
    text = io.StringIO()
    with Chem.SDWriter(text) as writer:
        for structure, name, y in rows:
            molecule = Chem.AddHs(Chem.MolFromSmiles(structure))
            molecule.SetProp("_Name", name)
            molecule.SetProp("logS", str(y))
            writer.write(molecule)
    return text.getvalue()


def workbook(**sheets):
    book, content = openpyxl.Workbook(), io.BytesIO()
    for title, rows in sheets.items():
        sheet = book.create_sheet(title)
        for row in rows:
            sheet.append(row)
        for cell in (cell for row in sheet for cell in row if cell.data_type == "f"):
            cell.data_type = "s"
    book.save(content)
    return content.getvalue()


SHEET = [["Solubility, by SMILES"], [], ["SMILES", "Name", "logS"], *ROWS]
FILES = {
    "m.csv.gz": lambda: gzip.compress(CSV.encode()),
    "m.tsv": lambda: "smiles\tname\tlogS\n" + "".join(f"{s}\t{n}\t{y}\n" for s, n, y in ROWS),
    "m.smi": lambda: "# mine\n" + "".join(f"{s} {n}\t{y}\n" for s, n, y in ROWS),
    "m.sdf": sdf,
    "m.SDF.gz": lambda: gzip.compress(sdf().replace("\n", "\r\n").encode()),
    "m.xlsx": lambda: workbook(notes=[["read me"]], data=SHEET),
    "german.csv": lambda: CSV.replace(",", ";").replace("; ", ", ").replace(".", ","),
    "joined.csv": lambda: CSV.replace("c1c", "smiles,name,logS\nc1c"),
    "noted.csv": lambda: CSV.replace("logS\n", "logS,no\n").replace("1.5\n", '1.5,"a\nb, c"\n'),
}


@pytest.fixture
def read(tmp_path):
    def of(content, name="m.csv", reader=read_smiles, **options):
        (tmp_path / name).write_bytes(content if isinstance(content, bytes) else content.encode())
        return reader(str(tmp_path / name), **options)

    return of


def labels(graphs):
    return [graph.y.item() for graph in graphs]


@pytest.mark.parametrize("name", FILES)
def test_every_format_gives_the_same_molecules(name, read, caplog):
    graphs = read(FILES[name](), name)
    found = [(Chem.CanonSmiles(g.smiles), g.name, g.y.item()) for g in graphs]
    assert found == [(Chem.CanonSmiles(structure), *rest) for structure, *rest in ROWS]
    assert "skipped" not in caplog.text


@pytest.mark.parametrize(
    ("name", "text"),
    [("m.csv", "smiles\nCCO\nCCN\n"), ("m.txt", "CCO\n\nCCN"), ("m.csv", "SMILES,y\nCCO,\nCCN,\n")],
)
def test_molecules_need_no_label(name, text, read):
    assert [(g.num_nodes, "y" in g) for g in read(text, name)] == [(3, False)] * 2


@pytest.mark.parametrize("notes", [["x", '"pure', "x", "x"], ["Kazius", '"', '"', '"'], ['"'] * 4])
@pytest.mark.parametrize("first", [True, False])
def test_a_stray_quote_swallows_no_row(notes, first, read):
    rows = [["smiles", "y", "note"], *(["C" * (n + 1), str(n), x] for n, x in enumerate(notes))]
    text = "".join(",".join(row[::-1] if first else row) + "\n" for row in rows)
    assert [(g.num_nodes, g.line) for g in read(text)] == [(1, 2), (2, 3), (3, 4), (4, 5)]


def test_a_quote_that_stays_open_for_long_swallows_no_row(read):
    assert len(read('smiles,y,note\nC,0,"open\n' + f"CC,1,{'x' * 500}\n" * 300)) == 301


def test_every_row_is_read_or_listed(read, tmp_path, caplog):
    rows = ["CCO,1.5", "C(,1", "CC,>10", "CC,1,2", *["CCC,"] * 500, "CN,2.5"]
    graphs = read("smiles,y\n" + "\n".join(rows), skipped=tmp_path / "skipped.csv")
    listed = (tmp_path / "skipped.csv").read_text().splitlines()[1:]
    lines = [graph.line for graph in graphs] + [int(row.split(",")[0]) for row in listed]
    assert sorted(lines) == [*range(2, 507)]
    assert listed[1] == "4,not a number: '>10' in 'y'"
    assert "skipped 503 row(s), 500 no label" in caplog.text
    assert len(caplog.text) < 700


def test_a_bad_sdf_record_is_counted_at_its_line(read, caplog):
    first = sdf(ROWS[:1])
    graphs = read(first + "broken\n\n\nM  END\n$$$$\n" + sdf(ROWS[1:]), "m.sdf")
    line = first.count("\n") + 1
    assert [graph.line for graph in graphs][:2] == [1, line + 5]
    assert f"line {line} (not a valid SDF record)" in caplog.text


@pytest.mark.parametrize(
    ("cells", "options", "expected"),
    [
        (["-114", "6", "6"], {}, [0, 1, 1]),
        (["-114", "6", "n.d.", "1e3"], {"task": "regression"}, [-114, 6, 1000]),
        (["\u20131.5", "\uff12"], {}, [-1.5, 2]),
        (["1,234", "0,5"], {}, [1.234, 0.5]),
        (["1,234", "0.5"], {}, [1234, 0.5]),
        (["1.234,5", "1 000", "2.000"], {}, [1234.5, 1000, 2000]),
        (["1.234", "2"], {}, [1.234, 2]),
        (["1,234", "2"], {"decimal": "comma"}, [1.234, 2]),
        (["1,234", "2"], {"decimal": "point", "task": "regression"}, [1234, 2]),
        (["+", "-", "+"], {}, [1, 0, 1]),
        (["1", "-", "0"], {}, [1, 0]),
        (["none", "mild", "None"], {}, [1, 0, 1]),
    ],
)
def test_labels_keep_their_meaning(cells, options, expected, read):
    text = "smiles;y\n" + "".join(f"CC;{cell}\n" for cell in cells)
    assert labels(read(text, **options)) == pytest.approx(expected)


@pytest.mark.parametrize(
    ("content", "options", "message"),
    [
        ("smiles;y\nC;1,234\nC;2\n", {}, r"line 2: '1,234' may be 1234 or 1.234. Set dataset.dec"),
        ("smiles,y,y\nC,1,0\n", {"label_column": "y"}, "2 columns named 'y'"),
        ("smiles,y\nC,1\n", {"label_column": "z"}, "no column 'z' .* It has 'smiles', 'y'"),
        ("SMILES A,SMILES B\nC,N\n", {}, "Set dataset.smiles_column"),
        (gzip.compress(CSV.encode())[:-9], {}, "not a whole gzip"),
        (b"\xd0\xcf\x11\xe0", {}, "Save it as .xlsx"),
        (b"PK\x03\x04", {}, "no whole .xlsx"),
        ("", {}, "no header row"),
    ],
    ids=lambda value: value[:24] if isinstance(value, str) else "",
)
def test_what_cannot_be_told_names_its_cause(content, options, message, read):
    with pytest.raises(GnnxaiError, match=message):
        read(content, **options)


def test_a_sheet_is_chosen_and_a_size_is_limited(read, monkeypatch):
    book = workbook(old=SHEET, new=SHEET[:4])
    with pytest.raises(GnnxaiError, match=r"'old', 'new'. Set dataset.sheet"):
        read(book, "m.xlsx")
    assert len(read(book, "m.xlsx", sheet="new")) == 1
    monkeypatch.setattr(molecule_files, "MAX_BYTES", 1 << 20)
    with pytest.raises(GnnxaiError, match="limit of 1 MiB"):
        read(gzip.compress(b"C\n" * (1 << 20)))


def test_several_tasks_keep_their_gaps(read):
    text = "a,b,mol_id,smiles\nyes,,x,C\n,,y,N\nno,yes,z,O\n"
    first, second = read(text, label_column="all")
    assert (first.name, first.y[0, 0], math.isnan(first.y[0, 1])) == ("x", 1, True)
    assert second.y.tolist() == [[0, 1]]
    assert read(text, label_column=["b", "a"])[1].y.tolist() == [[1, 0]]


def test_features_by_hand(read):
    text = "smiles\nC[C@H](N)C#N\nN[C@H](C)C#N\nF/C=C/C1CC1\nF/C=C\\C1CC1\n"

    def of(graph, atom):
        return {name for name, x in zip(graph.feature_names, graph.x[atom], strict=True) if x}

    left, right, trans, cis = read(text, features="rich")
    assert of(left, 1) == {"C", "one H", "sp3", "S centre"}
    assert of(right, 1) == {"C", "one H", "sp3", "R centre"}
    assert of(left, 4) == {"N", "no H", "sp"}
    assert of(trans, 4) == {"C", "two H", "sp3", "in a ring", "ring of 3"}
    assert (trans.edge_attr[2, -2:].tolist(), cis.edge_attr[2, -2:].tolist()) == ([1, 0], [0, 1])
    for basic, rich in zip(read(text), (left, right, trans, cis), strict=True):
        assert torch.equal(basic.x, rich.x[:, :22])
        assert torch.equal(basic.edge_attr, rich.edge_attr[:, :5])


def test_the_scaffold_split_by_hand():
    split = by_scaffold([*"aaaabbbcdaef"])
    assert split == {"train": [0, 1, 2, 3, 4, 5, 6, 9, 11], "val": [10], "test": [7, 8]}
    with pytest.raises(GnnxaiError, match="too few scaffolds"):
        by_scaffold([""] * 20)


def test_esol_is_split_as_moleculenet_does(shared):
    path, column = (
        shared / "mirror/delaney-processed.csv",
        "measured log solubility in mols per litre",
    )
    dataset = smiles.load(str(path), label_column=column, split="scaffold")
    assert [*map(len, dataset.split.values())] == [902, 113, 113]
    assert dataset.split == by_scaffold([MurckoScaffoldSmiles(g.smiles) for g in dataset.graphs])


def test_a_given_split_and_unseen_elements(read):
    rows = [f"{'C' * n},{n % 2},Train" for n in range(1, 21)] + ["CC[Se]C,1,TEST", "CC,0,test"]
    dataset = read("smiles,tox,set\n" + "\n".join(rows), reader=smiles.load, split="set")
    assert ([*map(len, dataset.split.values())], dataset.split["test"]) == ([18, 2, 2], [20, 21])
    assert [graph.caution for graph in dataset.graphs[20:]] == ["training never saw Se", ""]
    assert "labels from 'tox': classes 0 (11), 1 (11)" in dataset.summary
    with pytest.raises(GnnxaiError, match="line 24: 'later' is not train, val or test"):
        read("smiles,tox,set\n" + "\n".join([*rows, "C,1,later"]), reader=smiles.load, split="set")


def test_a_new_file_takes_the_first_ones_classes_and_tasks(read):
    text = "smiles,a,b\n" + "C,no,yes\nN,yes,no\n" * 3
    like = read(text, reader=smiles.load, label_column="all", features="rich").featurisation
    new = read("B,smiles,cost\nyes,C,3\n,N,4\nmaybe,C,5\n", reader=smiles.load, like=like)
    assert new.labels.nan_to_num(-1).tolist() == [[-1, 1], [-1, -1], [-1, -1]]
    assert new.graphs[0].x.size(1) == 32
    assert "line 4 (not a known class: 'maybe')" in new.warnings[0]
