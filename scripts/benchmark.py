"""Speed as ratios within one run: gnnxai beside torch_geometric.explain, and beside itself.

Each side is warmed up, and the median of a few runs is kept. The slow baselines run on an evenly
spaced sample of the instances, since their cost per instance does not depend on how many there are.
"""

import argparse
import logging
import statistics
import sys
import time
import warnings
from collections.abc import Callable, Iterator
from functools import partial
from multiprocessing import get_context
from pathlib import Path

import torch
from benchmark_baselines import (
    UserGCN,
    pyg_gnnexplainer,
    pyg_pgexplainer,
    screening_loop,
    trained,
)
from torch_geometric.data import Batch, Data

import gnnxai
from gnnxai.align import Anchor, Embedding
from gnnxai.core.graphs.collate import collate
from gnnxai.core.graphs.neighbourhoods import Neighbourhoods
from gnnxai.core.running import run
from gnnxai.datasets import ba_shapes, mutag
from gnnxai.explainers import CausalScreening, GNNExplainer, PGExplainer
from gnnxai.models import GIN
from gnnxai.models.base import Shape
from gnnxai.report.markup import Table
from gnnxai.runner.record import provenance
from gnnxai.sparsity import Budget, Penalty

Row = list[str]


def race(*works: Callable[[], object], repeats: int = 3) -> list[float]:
    """Median seconds of each. They take turns, so that a busy moment hits all alike."""
    times: list[list[float]] = [[] for _ in works]
    for _ in range(repeats + 1):
        for work, found in zip(works, times, strict=True):
            start = time.perf_counter()
            work()
            found.append(time.perf_counter() - start)
    return [statistics.median(found[1:]) for found in times]


def faster(work: str, beside: str, ours: float, theirs: float, goal: str = "") -> Row:
    return [
        work,
        beside,
        f"{ours * 1e3:,.2f}",
        f"{theirs * 1e3:,.2f}",
        f"{theirs / ours:.3g}× faster",
        goal,
    ]


def slower(work: str, beside: str, ours: float, theirs: float, goal: str = "") -> Row:
    return [*faster(work, beside, ours, theirs)[:4], f"{ours / theirs:.3g}× the time", goal]


def ours(
    model: torch.nn.Module, data: object, method: gnnxai.Explainer, **options: object
) -> Callable[[], gnnxai.Explanation]:
    """Everything that a user pays for: the copy, the checks, collation, fitting and explaining."""
    task = "node" if "nodes" in options else "graph"
    return lambda: gnnxai.explain(gnnxai.Target(model, task), data, method, **options)  # type: ignore[arg-type]


def molecules(device: str) -> tuple[list[Data], Callable[[torch.nn.Module], torch.nn.Module]]:
    dataset = mutag.load()
    return [dataset.graphs[i].to(device) for i in dataset.motif], partial(
        trained, dataset=dataset, epochs=10, device=device
    )


def masks(device: str) -> Iterator[Row]:
    graphs, fit = molecules(device)
    model, count, sample = fit(UserGCN(14, 2, pools=True)), len(graphs), graphs[::64]
    for name, method, baseline, goal in (
        ("GNNExplainer, 100 steps", GNNExplainer, pyg_gnnexplainer, "150×"),
        ("PGExplainer, 30 epochs", PGExplainer, pyg_pgexplainer, "80×"),
    ):
        variants = {
            "embedding alignment": method(sparsity=Penalty(), align=Embedding()),
            "anchor alignment": method(sparsity=Penalty(), align=Anchor()),
            "the budget": method(sparsity=Budget()),
        }
        works = [ours(model, graphs, m) for m in (method(sparsity=Penalty()), *variants.values())]
        theirs, plain, *others = race(partial(baseline, model, sample), *works)
        yield faster(name, "PyG, one graph a call", plain / count, theirs / len(sample), goal)
        for label, seconds in zip(variants, others, strict=True):
            yield slower(
                f"... with {label}",
                "ours without it",
                seconds / count,
                plain / count,
                "1.3× at most",
            )
    several, larger = (
        PGExplainer(sparsity=Penalty()),
        PGExplainer(sparsity=Penalty(), batch_size=128),
    )
    works = [ours(model, graphs, several, seeds=range(5)), ours(model, graphs, larger)]
    theirs, a, b = race(partial(pyg_pgexplainer, model, sample), *works, repeats=1)
    yield faster(
        "PGExplainer, per seed of 5", "PyG, one graph a call", a / count / 5, theirs / len(sample)
    )
    yield faster(
        "PGExplainer, batch_size=128", "PyG, one graph a call", b / count, theirs / len(sample)
    )
    plain_method, batch = GNNExplainer(sparsity=Penalty()), Batch.from_data_list(graphs)
    a, b = race(
        ours(model, graphs, plain_method), partial(pyg_gnnexplainer, model, [batch]), repeats=1
    )
    yield faster("GNNExplainer", "PyG, all graphs as one (another objective)", a / count, b / count)
    a, b = race(
        ours(model, graphs[:1], plain_method),
        partial(pyg_gnnexplainer, model, graphs[:1]),
        repeats=9,
    )
    yield faster("GNNExplainer, a single graph", "PyG", a, b, "1×")


def nodes(device: str) -> Iterator[Row]:
    dataset = ba_shapes.load()
    model = trained(UserGCN(10, 4, pools=False), dataset, 300, device)
    graph, chosen = dataset.graphs[0].to(device), dataset.motif
    sample = chosen[::16]
    for name, method, baseline in (
        ("GNNExplainer", GNNExplainer, pyg_gnnexplainer),
        ("PGExplainer", PGExplainer, pyg_pgexplainer),
    ):
        work = ours(model, graph, method(sparsity=Penalty()), nodes=chosen)
        a, b = race(work, partial(baseline, model, [graph], sample))
        yield faster(
            f"{name}, BA-Shapes nodes", "PyG, one node a call", a / len(chosen), b / len(sample)
        )


def screening(device: str) -> Iterator[Row]:
    graphs, fit = molecules(device)
    model, sample = fit(GIN(Shape("graph", (14,), 3, 2))), graphs[::128]
    work = ours(model, graphs, CausalScreening(), directed=True)
    result = work()
    disagreements: list[int] = []

    def loop() -> None:
        disagreements[:] = [
            screening_loop(model, g, one.scores[0])
            for g, one in zip(sample, result[::128], strict=True)
        ]

    plain = ours(model, graphs[::8], CausalScreening(reuse=False), directed=True)
    a, b, c = race(work, loop, plain, repeats=1)

    def passes(some: list[Data]) -> float:
        return sum(g.num_edges * (g.num_edges + 1) / 2 for g in some)

    # The cost grows with the square of a graph's size, so samples are scaled by their passes.
    mean, steps = passes(graphs) / len(graphs), sum(g.num_edges for g in sample)
    same = steps - sum(disagreements)
    beside = f"one forward pass per candidate (same choice in {same} of {steps} steps)"
    yield faster("Exact screening, GIN", beside, a / len(graphs), b / passes(sample) * mean, "80×")
    yield faster(
        "... with reuse=False",
        "the same",
        c / passes(graphs[::8]) * mean,
        b / passes(sample) * mean,
        "15×",
    )


def scaling(device: str) -> Iterator[Row]:
    method, target = (
        GNNExplainer(sparsity=Penalty()),
        gnnxai.Target(UserGCN(10, 4, pools=False).to(device), "node"),
    )

    def neighbourhoods(edges: int) -> Callable[[], object]:
        pairs = torch.randint(edges // 4, (2, edges // 2))
        graph = Data(x=torch.randn(edges // 4, 10), edge_index=torch.cat([pairs, pairs.flip(0)], 1))
        gnnxai.explain(target, graph, method, nodes=[0])
        index = Neighbourhoods(collate([graph], device=device), both_ways=False)
        return lambda: run(target, index.cut(range(100), 3, "incoming"), method, (0,))

    large, small = race(neighbourhoods(1_000_000), neighbourhoods(100_000))
    yield slower(
        "100 nodes among 1,000,000 edges, once indexed",
        "among 100,000",
        large / 100,
        small / 100,
        "2× at most",
    )

    graphs, _ = molecules(device)
    model = UserGCN(14, 2, pools=True).to(device)
    many, few = race(ours(model, graphs * 10, method), ours(model, graphs, method), repeats=1)
    yield slower("10,150 graphs, in all", "1,015 graphs", many, few, "about 10×")


def memory(copies: int) -> str:
    """Runs in a process of its own, because a peak never goes down."""
    logging.getLogger("gnnxai").setLevel(logging.ERROR)

    def peak() -> float:
        # Not getrusage, whose peak starts at the parent's.
        status = Path("/proc/self/status").read_text()
        return int(status.split("VmHWM:")[1].split()[0]) / 1024

    graphs, _ = molecules("cpu")
    model, method = UserGCN(14, 2, pools=True), GNNExplainer(epochs=5, sparsity=Penalty())
    ours(model, graphs[:8], method)()
    before = peak()
    ours(model, graphs * copies, method)()
    size = copies * sum(t.nbytes for g in graphs for t in (g.x, g.edge_index, g.edge_attr)) / 2**20
    count, rise = copies * len(graphs), peak() - before
    return f"{count:,} graphs ({size:.0f} MiB) raise peak memory by {rise:.0f} MiB."


def main() -> None:
    parts = {"masks": masks, "nodes": nodes, "screening": screening, "scaling": scaling}
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("parts", nargs="*", help=f"any of {', '.join(parts)}, memory; default: all")
    parser.add_argument("--device", default="cpu")
    arguments = parser.parse_args()
    if unknown := set(arguments.parts) - {*parts, "memory"}:
        parser.error(f"unknown part: {', '.join(unknown)}")
    logging.getLogger("gnnxai").setLevel(logging.ERROR)
    warnings.filterwarnings("ignore", module="torch_geometric")
    torch.manual_seed(0)
    print(f"{provenance()['hardware']}; {torch.get_num_threads()} threads; {arguments.device}\n")
    chosen = arguments.parts or [*parts, "memory"]
    rows = [row for name in chosen if name in parts for row in parts[name](arguments.device)]
    print(Table(["Work", "Beside", "Ours (ms)", "Other (ms)", "Ratio", "Goal"], rows).markdown())
    if "memory" in chosen and sys.platform == "linux":
        with get_context("spawn").Pool(1, maxtasksperchild=1) as pool:
            for line in pool.imap(memory, (10, 100)):
                print(line)


if __name__ == "__main__":
    try:
        main()
    except gnnxai.GnnxaiError as error:
        raise SystemExit(f"error: {error}") from None
