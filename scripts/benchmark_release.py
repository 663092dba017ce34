"""This checkout beside release 0.1, which comes from git: whole commands, and unfused models.

Run as a script, it prints the seconds of one piece of work under whichever gnnxai it imports.
"""

import logging
import os
import subprocess
import sys
import tempfile
import time
from collections.abc import Iterator
from functools import partial
from pathlib import Path

import torch
from benchmark_baselines import UserGCN
from torch_geometric.nn import GATConv, GCNConv

import gnnxai
from gnnxai.datasets import ba_shapes, mutag
from gnnxai.explainers import GNNExplainer
from gnnxai.sparsity import Penalty

RELEASE, ROOT = "136ea2d", Path(__file__).resolve().parents[1]
UNFUSED = {"a GAT": (GATConv, 20), "width 256": (GCNConv, 256)}
COMMANDS = {
    "The main command": ["dataset=mutag", "explainer=pgexplainer", "align=anchor"],
    "make run": [],
}


def _seconds(model: str, task: str) -> float:
    torch.manual_seed(0)
    dataset = (mutag if task == "graph" else ba_shapes).load()
    net = UserGCN(dataset.graphs[0].num_features, 2, task == "graph", *UNFUSED[model])
    explain = partial(gnnxai.explain, explainer=GNNExplainer(sparsity=Penalty()))
    if task == "graph":
        explain = partial(explain, graphs=[dataset.graphs[i] for i in dataset.motif[::8]])
    else:
        explain = partial(explain, graphs=dataset.graphs, nodes=dataset.motif[::8])
    times = []
    for _ in range(3):
        start = time.perf_counter()
        count = len(explain(gnnxai.Target(net, task)))
        times.append((time.perf_counter() - start) / count)
    return min(times)


def _run(tree: Path, *arguments: object) -> tuple[float, str]:
    """Seconds and output of a Python program, with an empty cache of data and results."""
    with tempfile.TemporaryDirectory() as folder:
        places = {"PYTHONPATH": str(tree), "GNNXAI_HOME": folder}
        command, start = [sys.executable, *map(str, arguments)], time.perf_counter()
        done = subprocess.run(
            command, cwd=folder, env=os.environ | places, capture_output=True, text=True, check=True
        )
        return time.perf_counter() - start, done.stdout


def against_release() -> Iterator[tuple[str, float, float, str]]:
    """The work, our seconds, the release's, and the goal."""
    with tempfile.TemporaryDirectory() as folder:
        archive = subprocess.run(["git", "archive", RELEASE], cwd=ROOT, capture_output=True)
        if archive.returncode:
            raise SystemExit(f"error: this part needs a clone that has commit {RELEASE}.")
        subprocess.run(["tar", "x"], cwd=folder, input=archive.stdout, check=True)
        trees = ROOT, Path(folder)
        for model in UNFUSED:
            for task in ("graph", "node"):
                turns = [float(_run(tree, __file__, model, task)[1]) for tree in trees * 3]
                ours, theirs = min(turns[::2]), min(turns[1::2])
                yield f"GNNExplainer, {model}, {task}s", ours, theirs, "1×"
        for name, given in COMMANDS.items():
            for tree in trees:  # compiles the kernels
                _run(
                    tree, tree / "run.py", *given, "train.epochs=1", "explainer.epochs=1", "limit=8"
                )
            ours, theirs = (_run(tree, tree / "run.py", *given)[0] for tree in trees)
            yield f"{name}, from cold", ours, theirs, "3×"


if __name__ == "__main__":
    logging.getLogger("gnnxai").setLevel(logging.ERROR)
    print(_seconds(*sys.argv[1:]))
