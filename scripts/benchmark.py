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
from collections.abc import Callable, Iterator, Sized
from functools import partial
from multiprocessing import get_context
from pathlib import Path

import numpy as np
import torch
from benchmark_baselines import (
    Residual,
    UserGCN,
    UserLinks,
    UserTyped,
    heavy_tailed,
    pyg_gnnexplainer,
    pyg_link,
    pyg_pgexplainer,
    pyg_typed,
    screening_loop,
    trained,
)
from benchmark_release import against_release
from torch_geometric.data import Batch, Data
from torch_geometric.nn import MLP, GATConv, GCNConv, GINConv, GraphConv, SAGEConv
from torch_geometric.utils import to_undirected

import gnnxai
from gnnxai.align import Anchor, Embedding
from gnnxai.core.graphs.collate import collate
from gnnxai.core.graphs.neighbourhoods import Neighbourhoods
from gnnxai.core.running import run
from gnnxai.core.system.parallel import one_thread
from gnnxai.datasets import ba_shapes, cora, imdb, mutag
from gnnxai.explainers import CausalScreening, GNNExplainer, PGExplainer
from gnnxai.models import GIN, APPNPNet
from gnnxai.models.base import Shape
from gnnxai.report.markup import Table
from gnnxai.runner.record import provenance
from gnnxai.sparsity import Budget, Penalty

Row = list[str]
PYG = "PyG, one graph a call"
LEARNERS = (
    ("GNNExplainer", GNNExplainer, pyg_gnnexplainer),
    ("PGExplainer", PGExplainer, pyg_pgexplainer),
)


def race(*works: Callable[[], object], repeats: int = 3) -> list[float]:
    """Median seconds of each. They take turns, so that a busy moment hits all alike."""
    times: list[list[float]] = [[] for _ in works]
    for _ in range(repeats + 1):
        for work, found in zip(works, times, strict=True):
            start = time.perf_counter()
            work()
            found.append(time.perf_counter() - start)
    return [statistics.median(found[1:]) for found in times]


def factor(ratio: float) -> str:
    return f"{ratio:,.0f}×" if ratio >= 100 else f"{ratio:.3g}×"


def faster(work: str, beside: str, ours: float, theirs: float, goal: str = "") -> Row:
    times = f"{ours * 1e3:,.2f}", f"{theirs * 1e3:,.2f}"
    return [work, beside, *times, f"{factor(theirs / ours)} faster", goal]


def slower(work: str, beside: str, ours: float, theirs: float, goal: str = "") -> Row:
    return [*faster(work, beside, ours, theirs)[:4], f"{factor(ours / theirs)} the time", goal]


def ours(
    model: torch.nn.Module, data: object, method: gnnxai.Explainer, **options: object
) -> Callable[[], gnnxai.Explanation]:
    """Everything that a user pays for: the copy, the checks, collation, fitting and explaining."""
    task = "node" if "nodes" in options else "link" if "links" in options else "graph"
    return lambda: gnnxai.explain(gnnxai.Target(model, task), data, method, **options)  # type: ignore[arg-type]


def molecules(device: str) -> tuple[list[Data], Callable[..., torch.nn.Module]]:
    dataset = mutag.load()
    return [dataset.graphs[i].to(device) for i in dataset.motif], partial(
        trained, graphs=dataset.graphs, epochs=10, device=device
    )


def per_instance(
    work: Callable[[], Sized], baseline: Callable[[], object], sampled: int, repeats: int = 3
) -> tuple[float, float]:
    """Our seconds and the baseline's, which gets one thread or all, whichever is faster."""
    ours, *theirs = race(work, baseline, one_thread()(baseline), repeats=repeats)
    return ours / len(work()), min(theirs) / sampled


def masks(device: str) -> Iterator[Row]:
    graphs, fit = molecules(device)
    model, count, sample = fit(UserGCN(14, 2, pools=True)), len(graphs), graphs[::203]
    for (name, kind, baseline), goal in zip(LEARNERS, ("600×", "200×"), strict=True):
        work, theirs = (
            ours(model, graphs, kind(sparsity=Penalty())),
            partial(baseline, model, sample),
        )
        yield faster(name, PYG, *per_instance(work, theirs, len(sample)), goal)
        variants = {
            "the budget": kind(sparsity=Budget()),
            "embedding alignment": kind(sparsity=Penalty(), align=Embedding()),
            "anchor alignment": kind(sparsity=Penalty(), align=Anchor()),
        }
        plain, *others = race(work, *(ours(model, graphs, m) for m in variants.values()), repeats=1)
        for label, seconds in zip(variants, others, strict=True):
            yield slower(f"... with {label}", "ours without it", seconds / count, plain / count)
    method, batch = GNNExplainer(sparsity=Penalty()), Batch.from_data_list(graphs)
    a, b = race(ours(model, graphs, method), partial(pyg_gnnexplainer, model, [batch]), repeats=1)
    yield faster("GNNExplainer", "PyG, all graphs as one (another objective)", a / count, b / count)
    work = partial(gnnxai.explain, gnnxai.Target(model, "graph"), graphs[:1], method)
    times = per_instance(work, partial(pyg_gnnexplainer, model, graphs[:1]), 1, repeats=5)
    yield faster("GNNExplainer, one graph, the target already built", "PyG", *times, "10×")


def models(device: str) -> Iterator[Row]:
    graphs, fit = molecules(device)
    shape, method, sample = (
        Shape("graph", (14,), 3, 2),
        GNNExplainer(sparsity=Penalty()),
        graphs[::339],
    )

    def gin(a: int, b: int) -> GINConv:
        return GINConv(MLP([a, b, b], norm=None))

    for name, fresh, step in (
        ("GraphConv", UserGCN(14, 2, True, GraphConv), 1),
        ("SAGE", UserGCN(14, 2, True, SAGEConv), 1),
        ("GIN", UserGCN(14, 2, True, gin), 1),
        ("GINE with batch norm, width 32 and 64", GIN(shape), 1),
        ("APPNP, width 32", APPNPNet(shape), 1),
        ("GCN with batch norm, GELU and residuals, width 32", Residual(14, 2, GCNConv), 1),
        ("GAT (not fused; 127 molecules)", UserGCN(14, 2, True, GATConv), 8),
        ("GCN of width 256 (not fused; 127 molecules)", UserGCN(14, 2, True, width=256), 8),
    ):
        model = fit(fresh, epochs=2)
        work, theirs = ours(model, graphs[::step], method), partial(pyg_gnnexplainer, model, sample)
        times = per_instance(work, theirs, len(sample), repeats=2)
        yield faster(f"GNNExplainer, {name}", PYG, *times, "400×" * (step == 1))


def nodes(device: str) -> Iterator[Row]:
    dataset = ba_shapes.load()
    tasks = [
        ("BA-Shapes", dataset.graphs[0], list(dataset.motif), ("200×", "80×")),
        ("Cora", cora.load().graphs[0], list(range(0, 2708, 10)), ("", "")),
    ]
    for data, graph, chosen, goals in tasks:
        fresh = UserGCN(graph.num_features, int(graph.y.max()) + 1, pools=False)
        model, graph = trained(fresh, [graph], 100, device), graph.to(device)
        sample = chosen[:: len(chosen) // 2][:2]
        for (name, method, baseline), goal in zip(LEARNERS, goals, strict=True):
            work = ours(model, graph, method(sparsity=Penalty()), nodes=chosen)
            times = per_instance(work, partial(baseline, model, [graph], sample), len(sample), 2)
            yield faster(
                f"{name}, {len(chosen)} {data} nodes", "PyG, one node a call", *times, goal
            )


def _link_and_film_tasks(device: str) -> Iterator[tuple[str, Callable[[], Sized], partial[None]]]:
    """Each one's name, our work, and PyG's on one instance. The models are untrained."""
    method, dataset = GNNExplainer(sparsity=Penalty()), cora.load_links()
    pairs, graph = dataset.subjects(dataset.split["test"][::10]).to(device), dataset.graphs[0]
    model: torch.nn.Module = UserLinks(graph.num_features).to(device).eval()
    work = ours(model, graph.to(device), method, links=pairs)
    yield f"{pairs.size(1)} Cora links", work, partial(pyg_link, model, graph, pairs[:, :1])
    graph, films = imdb.load().graphs[0].to(device), [*range(0, 4278, 40)]
    model = UserTyped(graph).to(device).eval()
    work = ours(model, graph, method, nodes=("movie", films))
    yield f"{len(films)} IMDB films, typed", work, partial(pyg_typed, model, graph, films[0])


def links(device: str) -> Iterator[Row]:
    for name, work, theirs in _link_and_film_tasks(device):
        times = per_instance(work, theirs, 1, repeats=1)
        yield faster(f"GNNExplainer, {name}", "PyG, one a call", *times, "30×")


def screening(device: str) -> Iterator[Row]:
    graphs, fit = molecules(device)
    model, sample = fit(GIN(Shape("graph", (14,), 3, 2))), graphs[::254]
    work = ours(model, graphs, CausalScreening(), directed=True)
    result = work()
    disagreements: list[int] = []

    def loop() -> None:
        disagreements[:] = [
            screening_loop(model, g, one.scores[0])
            for g, one in zip(sample, result[::254], strict=True)
        ]

    plain = ours(model, graphs[::8], CausalScreening(reuse=False), directed=True)
    a, b, c = race(work, loop, plain, repeats=1)

    def passes(some: list[Data]) -> float:
        return sum(g.num_edges * (g.num_edges + 1) / 2 for g in some)

    # The cost grows with the square of a graph's size, so samples are scaled by their passes.
    mean, steps = passes(graphs) / len(graphs), sum(g.num_edges for g in sample)
    same = steps - sum(disagreements)
    beside = f"one forward pass per candidate (same choice in {same} of {steps} steps)"
    yield faster("Exact screening, GIN", beside, a / len(graphs), b / passes(sample) * mean, "500×")
    yield faster(
        "... with reuse=False",
        "the same",
        c / passes(graphs[::8]) * mean,
        b / passes(sample) * mean,
    )


def scaling(device: str) -> Iterator[Row]:
    method, target = (
        GNNExplainer(sparsity=Penalty()),
        gnnxai.Target(UserGCN(10, 4, pools=False).to(device), "node"),
    )

    def neighbourhoods(edges: int) -> Callable[[], object]:
        pairs = torch.randint(edges // 4, (2, edges // 2))
        graph = Data(x=torch.randn(edges // 4, 10), edge_index=to_undirected(pairs))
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
    many, few = race(ours(model, graphs * 10, method), ours(model, graphs, method))
    yield slower("10,150 graphs, in all", "1,015 graphs", many, few, "11× at most")


def release(_: str) -> Iterator[Row]:
    for name, seconds, before, goal in against_release():
        yield faster(name, "release 0.1", seconds, before, goal)


def _peak() -> float:
    """MiB. Not from getrusage, whose peak starts at the parent's."""
    return int(Path("/proc/self/status").read_text().split("VmHWM:")[1].split()[0]) / 1024


def memory(copies: int | None) -> str:
    """Runs in a process of its own, because a peak never goes down.

    0 is the large graph, and None the links and typed nodes.
    """
    logging.getLogger("gnnxai").setLevel(logging.ERROR)
    if copies is None:
        names = [name for name, work, _ in _link_and_film_tasks("cpu") if len(work())]
        return f"For {' and then '.join(names)}, the process takes {_peak():,.0f} MiB at most."
    if not copies:
        chosen, start = np.random.default_rng(1).choice(100_000, 100, False), time.perf_counter()
        result = ours(UserGCN(16, 4, False), heavy_tailed(), GNNExplainer(), nodes=chosen)()
        seconds, edges = time.perf_counter() - start, result.scores.size(1)
        return (
            f"100 nodes of a heavy-tailed graph of a million edges ({edges:,} scores) take "
            f"{seconds:.0f} s, and the process {_peak():,.0f} MiB at most."
        )
    graphs, _ = molecules("cpu")
    model, method = UserGCN(14, 2, pools=True), GNNExplainer(epochs=5, sparsity=Penalty())
    ours(model, graphs[:8], method)()
    before = _peak()
    ours(model, graphs * copies, method)()
    size = copies * sum(t.nbytes for g in graphs for t in (g.x, g.edge_index, g.edge_attr)) / 2**20
    count, rise = copies * len(graphs), _peak() - before
    return f"{count:,} graphs ({size:.0f} MiB) raise peak memory by {rise:.0f} MiB."


def main() -> None:
    every = masks, models, nodes, links, screening, scaling, release
    parts = {part.__name__: part for part in every}
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument(
        "parts", nargs="*", help=f"any of {', '.join(parts)}, memory; default: all but release"
    )
    parser.add_argument("--device", default="cpu")
    arguments = parser.parse_args()
    if unknown := set(arguments.parts) - {*parts, "memory"}:
        parser.error(f"unknown part: {', '.join(unknown)}")
    logging.getLogger("gnnxai").setLevel(logging.ERROR)
    warnings.filterwarnings("ignore", module="torch_geometric")
    torch.manual_seed(0)
    print(f"{provenance()['hardware']}; {torch.get_num_threads()} threads; {arguments.device}\n")
    chosen = arguments.parts or [name for name in (*parts, "memory") if name != "release"]
    rows = []
    for row in (row for name in chosen if name in parts for row in parts[name](arguments.device)):
        print(f"{row[0]}: {row[4]}", file=sys.stderr)
        rows.append(row)
    print(Table(["Work", "Beside", "Ours (ms)", "Other (ms)", "Ratio", "Goal"], rows).markdown())
    if "memory" in chosen and sys.platform == "linux":
        with get_context("spawn").Pool(1, maxtasksperchild=1) as pool:
            for line in pool.imap(memory, (None, 0, 10, 100)):
                print(line)


if __name__ == "__main__":
    try:
        main()
    except gnnxai.GnnxaiError as error:
        raise SystemExit(f"error: {error}") from None
