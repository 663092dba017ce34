"""Every example in the docs runs.

A Python or YAML block that starts with `# some/file` is written to that file, and other Python
blocks are run in order. Commands run on a few instances of a barely trained target.
"""

import os
import re
import shlex
import subprocess
from pathlib import Path

import pytest
from test_files import tu_folder

from gnnxai import launch
from gnnxai.experiments.plan import Plan

ROOT = Path(__file__).parents[1]
PAGES = [ROOT / "README.md", *sorted(ROOT.glob("docs/*.md"))]
SMALL = [
    "train.epochs=1",
    "train.restarts=1",
    "limit=2",
    "seeds=[0]",
    "figures=0",
    "report=false",
    "baselines=[]",
    "tune.trials=1",
    "tune.limit=2",
    "tune.seeds=[9]",
]
REAL = ("mutag", "reddit", "graph_sst5", "cora", "imdb", "movielens")
PUBLISHED = {
    "delaney-processed.csv": ["measured log solubility in mols per litre"],
    "tox21.csv.gz": ["NR-AR", "SR-p53"],
}


def stand_in(columns):
    """Twenty rings, each a scaffold of its own."""
    names = ["Caffeine", "Atrazine", *(f"ring {n}" for n in range(18))]
    rows = [[name, f"C1C{'C' * n}N1", *[str(n % 2)] * len(columns)] for n, name in enumerate(names)]
    return "".join(",".join(row) + "\n" for row in [["name", "smiles", *columns], *rows])


def run_command(words, gnnxai_command):
    if words[0] == "make":
        subprocess.run(["make", "-n", *words[1:]], cwd=ROOT, check=True, capture_output=True)
        return
    arguments = words[2:] if words[0] == "python" else words[1:]
    if any(word.startswith("experiment=") for word in arguments):
        arguments += ["profile=quick"]
    elif any(name in " ".join(arguments) for name in REAL) and not os.environ.get("GNNXAI_MIRROR"):
        return
    elif any(word.startswith("from_run=") for word in arguments):
        arguments += ["figures=0"]
    elif "--help" not in arguments:
        arguments = [re.sub(r"^targets=\d+", "targets=2", word) for word in arguments] + SMALL
    code, printed = gnnxai_command(*arguments)
    assert code == 0, printed


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_examples_run_and_links_resolve(page, gnnxai_command, monkeypatch):
    monkeypatch.setattr(launch, "_run_step", lambda *_: None)  # experiments are planned, not run
    monkeypatch.setattr(Plan, "failures", lambda _: [])
    rows = "".join(f"{'C' * n}O,{n % 2}\n" for n in range(1, 12))
    Path("molecules.csv").write_text("smiles,label\n" + rows)
    for name, columns in PUBLISHED.items():
        Path(name).write_text(stand_in(columns))
    tu_folder(
        Path("MY_DATA"),
        A="".join(f"{n}, {n + 1}\n{n + 1}, {n}\n" for n in range(1, 20, 2)),
        graph_indicator="".join(f"{n}\n{n}\n" for n in range(1, 11)),
        graph_labels="0\n1\n" * 5,
        **dict.fromkeys(("node_labels", "node_attributes", "edge_attributes"), "0\n1\n" * 10),
    )
    text, scope = page.read_text(), {}
    for language, block in re.findall(r"```(\w+)\n(.*?)```", text, re.DOTALL):
        if named := re.match(r"# (\S+\.(?:py|yaml))\n", block):
            Path(named[1]).parent.mkdir(parents=True, exist_ok=True)
            Path(named[1]).write_text(block)
        elif language == "csv":
            Path("new_compounds.csv").write_text(block)
        elif language == "python":
            exec(block, scope)
        elif language == "sh":
            for words in (
                shlex.split(line, comments=True) for line in block.replace("\\\n", "").splitlines()
            ):
                if words and words[0] in ("make", "gnnxai", "python"):
                    run_command(words, gnnxai_command)
    for link in re.findall(r"\]\((?!https?:)([^)#]+)", text):
        assert (page.parent / link).exists(), link
