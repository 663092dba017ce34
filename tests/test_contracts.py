"""What holds for every explainer, metric and model. Options are found from their YAML files."""

import copy
import dataclasses
import inspect
import random
import re
from functools import cache

import numpy as np
import pytest
import torch
from torch_geometric.data import Data
from zoo import Detector, Net, Then, graphs, job, planted, prepared, random_graph

import gnnxai
from gnnxai import pyg
from gnnxai.cli import CONF, compose
from gnnxai.core.graphs import instances as instances_module
from gnnxai.core.running import run
from gnnxai.core.subjects import cut_truth
from gnnxai.core.system.errors import UnsupportedError
from gnnxai.models.base import Shape
from gnnxai.runner.sections import build, locate
from gnnxai.runner.tuning import grid
from gnnxai.sparsity import Penalty

QUICK = {"epochs": 3, "steps": 4, "updates": 1, "pretrain": (1, 1), "rollouts": 1, "clusters": 3}
QUICK |= {"samples": 4, "permutations": 4, "change": 3.0}
THOROUGH = {"epochs": 150, "updates": 20, "pretrain": (2, 2), "rollouts": 2}
# These see no output, sample their candidates, group edges, cannot foresee a pair of nodes, find
# a set of five, or are PyG's own.
NOT_AIMED = ("=random", "=att", "candidates", "cluster", "screen=nodes", "=subgraphx", "=pyg")
CUDA = pytest.mark.skipif(not torch.cuda.is_available(), reason="needs a GPU")


def options(group):
    """Less two settings of the option `pyg`, which test_pyg.py tries."""
    return sorted({path.stem for path in (CONF / group).glob("*.yaml")} - {"graphmask", "pgm"})


METHODS = [f"explainer={name}" for name in options("explainer")]
METHODS += [
    f"explainer={name} {extra}"
    for name in ("gnnexplainer", "pgexplainer")
    for extra in ("align=anchor explainer.mask=weight", "align=emb sparsity=budget")
]
METHODS += [
    "explainer=gnnexplainer explainer.feature_mask=true explainer.loss=l1",
    "explainer=gnnexplainer align=emb align.scope=nodes align.gradient_weighted=true",
    "explainer=gnnexplainer align=gaussian sparsity=budget",
    "explainer=gnnexplainer align=mi align.steps=20 sparsity=budget",
    "explainer=causal_screening explainer.screen=nodes",
    "explainer=causal_screening explainer.screen=features",
    "explainer=causal_screening explainer.candidates=2",
]
each_method = pytest.mark.parametrize("overrides", METHODS)
each_task = pytest.mark.parametrize("task", ["graph", "node"])


@cache
def method(overrides):
    config = job(*overrides.split(), *["explainer.algorithm.epochs=2"] * ("=pyg" in overrides))
    explainer = config.changed(grid(config)[0]).build_explainer()
    return dataclasses.replace(
        explainer, **{k: v for k, v in QUICK.items() if hasattr(explainer, k)}
    )


def typed(graph):
    graph.x = (graph.x > 0).float()
    return graph


def setting(task, layer="gcn", outputs=3):
    """A model, what to explain, and the keyword that goes with it."""
    if task == "graph":
        return Net(layer, outputs=outputs), [typed(g) for g in graphs(4)], {}
    return Net(layer, None, outputs), typed(random_graph(0, 24, 28)), {"nodes": [1, 5, 9]}


@each_task
@each_method
def test_repeats_exactly_and_leaves_no_trace(overrides, task):
    model, data, which = setting(task)
    before, given = copy.deepcopy(model), copy.deepcopy(data)
    state = torch.get_rng_state(), np.random.get_state()[1].copy(), random.getstate()
    first, second = (
        gnnxai.explain(gnnxai.Target(model, task), data, method(overrides), seeds=[0, 1], **which)
        for _ in range(2)
    )
    assert first.scores.shape == (2, len(first.edge_ids))
    assert first.scores.isfinite().all()
    assert torch.equal(first.scores, second.scores)
    for one in first:
        scores = dict(
            zip(map(tuple, one.edge_index.T.tolist()), one.scores.T.tolist(), strict=True)
        )
        assert all(scores[v, u] == score for (u, v), score in scores.items())

    assert torch.equal(torch.get_rng_state(), state[0])
    assert (np.random.get_state()[1] == state[1]).all()
    assert random.getstate() == state[2]
    assert model.training
    for now, then in zip(model.parameters(), before.parameters(), strict=True):
        assert (now.grad, now.requires_grad, torch.equal(now, then)) == (None, True, True)
    for now, then in zip(model.modules(), before.modules(), strict=True):
        assert (vars(now).keys(), now._forward_hooks) == (vars(then).keys(), {})
    assert torch.equal(*(d[0].x if task == "graph" else d.x for d in (data, given)))


@each_task
@each_method
def test_batched_equals_one_at_a_time(overrides, task, monkeypatch, two_threads):
    model, data, which = setting(task)
    target = gnnxai.Target(model, task)
    together = gnnxai.explain(target, data, method(overrides), seeds=[0, 1], **which)
    for i, one in enumerate(together):
        alone = ([data[i]], {}) if task == "graph" else (data, {"nodes": which["nodes"][i]})
        single = gnnxai.explain(target, alone[0], together.explainer, seeds=[1], **alone[1])
        torch.testing.assert_close(single.scores[0], one.scores[1], atol=2e-4, rtol=1e-3)
    monkeypatch.setattr(instances_module, "CHUNK_EDGES", 30)
    chunked = gnnxai.explain(target, data, together.explainer, seeds=[0, 1], **which)
    torch.testing.assert_close(chunked.scores, together.scores, atol=2e-4, rtol=1e-3)


@each_task
@pytest.mark.parametrize("overrides", [m for m in METHODS if m != "explainer=pyg"])
def test_a_saved_explainer_gives_the_same_scores(overrides, task, tmp_path):
    model, data, which = setting(task)
    result = gnnxai.explain(
        gnnxai.Target(model, task), data, method(overrides), seeds=[2, 1], **which
    )
    result.explainer.save(tmp_path / "fit.npz")
    loaded = gnnxai.Explainer.load(tmp_path / "fit.npz")
    assert (loaded, loaded.fitted) == (result.explainer, result.explainer.fitted)
    again = gnnxai.explain(gnnxai.Target(model, task), data, loaded, seeds=[1], **which)
    torch.testing.assert_close(again.scores[0], result.scores[1], atol=2e-4, rtol=1e-3)


@each_method
def test_shuffling_edges_only_permutes_scores(overrides):
    model, data, _ = setting("graph")
    target, shuffled = gnnxai.Target(model, "graph"), []
    for graph in data:
        shuffled.append(
            Data(x=graph.x, edge_index=graph.edge_index.flip(1), edge_attr=graph.edge_attr.flip(0))
        )
    results = (
        gnnxai.explain(target, d, method(overrides), directed=True) for d in (data, shuffled)
    )
    for one, other in zip(*results, strict=True):
        assert torch.equal(one.scores, other.scores.flip(1))


@each_method
def test_instances_without_edges_get_an_empty_explanation(overrides):
    model, data, _ = setting("graph")
    bare = Data(
        x=torch.eye(4)[:2],
        edge_index=torch.zeros(2, 0, dtype=torch.long),
        edge_attr=torch.zeros(0, 3),
    )
    target = gnnxai.Target(model, "graph")
    result = gnnxai.explain(target, [bare, *data[:2], bare], method(overrides))
    assert [one.scores.size(1) for one in result] == [0, data[0].num_edges, data[1].num_edges, 0]

    model, graph, _ = setting("node")
    graph.x = torch.cat([graph.x, graph.x[:1]])
    result = gnnxai.explain(gnnxai.Target(model, "node"), graph, method(overrides), nodes=[24])
    assert result[0].scores.shape == (1, 0)


@each_method
def test_a_single_logit_equals_two(overrides):
    model, data, _ = setting("graph", outputs=1)
    found = []
    for function in (lambda z: z[:, 0], lambda z: torch.cat([torch.zeros_like(z), z], 1)):
        target = gnnxai.Target(Then(model, function), "graph")
        result = gnnxai.explain(target, data, method(overrides))
        found.append(
            (result.scores, gnnxai.evaluate(target, result, ["fidelity"])["mean"].tolist())
        )
    torch.testing.assert_close(*found, equal_nan=True)


@each_method
def test_regression(overrides):
    """The output counts one planted edge per graph. Tree-growing methods get stars."""
    data, truth = (column[::2] for column in planted(24, stars=True))
    target = gnnxai.Target(Detector(), "graph", "regression")
    explainer = method(overrides)
    explainer = dataclasses.replace(
        explainer, **{k: v for k, v in THOROUGH.items() if hasattr(explainer, k)}
    )
    if isinstance(getattr(explainer, "sparsity", None), Penalty):  # in place of a grid's corner
        explainer = dataclasses.replace(explainer, sparsity=Penalty(size=0.05, entropy=0))
    result = gnnxai.explain(target, data, explainer)
    frame = gnnxai.evaluate(target, result, "fidelity")
    if "screen=features" in overrides:  # the model reads types 1 and 2, and never type 0
        assert frame["mean"].isna().all()
        assert (result.effects[0, :, 0] == 0).all()
        assert result.effects[0, :, 1:].sum(1).tolist() == pytest.approx([36] * 12)
        return
    # Deleting the planted edge takes the output from 3 to −3.
    first = [bool(one.top_k(1)[0, motif].all()) for one, motif in zip(result, truth, strict=True)]
    removal = frame.loc["fidelity_removal", "mean"].tolist()
    assert removal[:2] == pytest.approx([0, -6 * np.mean(first)], abs=1e-5)
    if "feature_mask" in overrides:  # halved features leave the detector's unit dead
        assert "No gradient arrived" in result.warnings[-1]
    elif not any(name in overrides for name in NOT_AIMED):
        assert np.mean(first) > 0.9


@each_task
@pytest.mark.parametrize("name", sorted({*options("model")} - {"link_gcn", "typed"}))
def test_every_model_works_with_every_explainer_or_is_refused_at_once(name, task):
    torch.manual_seed(0)
    model = build(compose([f"model={name}", "model.layers=2"])["model"], Shape(task, (4,), 3, 2))
    _, data, which = setting(task)
    target, refused = gnnxai.Target(model, task), []
    instances = prepared(target, data, which.get("nodes"))
    for explainer in options("explainer"):
        try:
            method(f"explainer={explainer}").check(target, instances)
        except UnsupportedError:
            refused.append(explainer)
        else:
            assert run(target, instances, method(f"explainer={explainer}"), (0,)).scores.numel()
    assert set(refused) <= ({"deeplift"} if name == "gat" else set())


def explain_and_score(target, instances, overrides):
    result = run(target, instances, method(overrides), (0, 1))
    sizes = instances.input_sizes[:, 1].tolist()
    truth = cut_truth(instances, [np.arange(size) % 3 == 0 for size in sizes])
    values = [result.scores]
    if overrides == "explainer=gnnexplainer":
        for metric in metrics().values():
            values += [
                v.values for k, v in metric.measure(target, result, truth).items() if k != "time"
            ]
    return values


@cache
def metrics():
    return job(f"metric=[{','.join(options('metric'))}]").build_metrics()


@each_task
@pytest.mark.parametrize("overrides", [m for m in METHODS if m != "explainer=pyg"])
def test_no_tensor_is_made_on_the_default_device(overrides, task):
    model, data, which = setting(task)
    target = gnnxai.Target(model, task)
    expected = explain_and_score(target, prepared(target, data, which.get("nodes")), overrides)
    target = gnnxai.Target(model, task)
    with torch.device("meta"):
        found = explain_and_score(target, prepared(target, data, which.get("nodes")), overrides)
    torch.testing.assert_close(found, expected, equal_nan=True)


@CUDA
@each_task
@each_method
def test_cuda(overrides, task):
    model, data, which = setting(task)
    found = {}
    for device in ("cpu", "cuda"):
        target = gnnxai.Target(model, task, device=device)
        found[device] = explain_and_score(
            target, prepared(target, data, which.get("nodes")), overrides
        )
    assert all(values.is_cuda for values in found["cuda"])
    again = explain_and_score(target, prepared(target, data, which.get("nodes")), overrides)
    assert torch.equal(again[0], found["cuda"][0])
    if not any(name in overrides for name in ("gem", "rg_explainer", "pyg")):  # they sample on it
        torch.testing.assert_close(found["cuda"][0].cpu(), found["cpu"][0], atol=1e-2, rtol=1e-2)


@pytest.mark.parametrize("name", options("explainer"))
def test_explainers_build_bare_and_reject_unknown_settings(name):
    kind = type(method(f"explainer={name}"))
    assert isinstance(kind(), gnnxai.Explainer)
    with pytest.raises(TypeError, match="colour"):
        kind(colour="red")


@pytest.mark.parametrize("name", options("dataset"))
def test_every_data_set_option_resolves(name):
    config = job(f"dataset={name}", *["dataset.path=x"][: name in ("tu", "smiles")])
    assert callable(locate(config.dataset))
    assert build(config.train).epochs > 0
    assert config.build_metrics()


def test_the_order_of_explainers_does_not_matter():
    model, data, _ = setting("graph")
    target = gnnxai.Target(model, "graph")
    forwards = [gnnxai.explain(target, data, method(m)).scores for m in METHODS]
    backwards = [gnnxai.explain(target, data, method(m)).scores for m in reversed(METHODS)]
    assert all(map(torch.equal, forwards, reversed(backwards)))


def test_every_metric_declares_what_it_gives():
    model, data, _ = setting("graph")
    target = gnnxai.Target(model, "graph")
    result = gnnxai.explain(target, data, method("explainer=sa"), seeds=[0, 1])
    for metric in metrics().values():
        found = metric.measure(target, result, result.edge_ids % 2 == 0)
        declared = {k: v.x for k, v in metric.quantities().items() if not v.across_targets}
        assert declared == {name: values.x for name, values in found.items()}


def test_public_classes_document_every_parameter():
    modules = gnnxai, gnnxai.align, gnnxai.datasets, gnnxai.explainers, gnnxai.sparsity, pyg
    public = [getattr(module, name) for module in modules for name in module.__all__]
    public = [item for item in public if isinstance(item, type) and item is not gnnxai.GnnxaiError]
    fitted = {"fit_record", "scales", "anchors", "critics"}
    for kind in [*public, *map(type, metrics().values()), gnnxai.explain, gnnxai.evaluate]:
        names = set(inspect.signature(kind).parameters) - fitted
        names -= {"warnings"} if kind.__module__.startswith("gnnxai.align") else set()
        assert names <= set(re.findall(r"^ +(\w+): ", kind.__doc__, re.MULTILINE)), kind
