"""The kernel against stock PyG, and what keeps a model out of it."""

import copy
import random
from functools import partial

import pytest
import torch
import torch.nn.functional as F
from torch import nn
from torch_geometric import nn as pyg
from torch_geometric.data import Batch
from torch_geometric.explain.algorithm.utils import set_masks
from zoo import Net, Then, graphs, job, mlp, prepared, random_graph, stock

import gnnxai
from gnnxai import explainers as ex
from gnnxai.align import Anchor, Embedding
from gnnxai.core.engine.call import Call
from gnnxai.core.engine.engine import Engine
from gnnxai.core.engine.learning import steady
from gnnxai.core.graphs.collate import collate
from gnnxai.core.running import run
from gnnxai.core.system.storage import load_bundle, save_bundle
from gnnxai.explainers.shared.side_by_side import side_by_side
from gnnxai.models import GCN, GIN, KGNN, APPNPNet
from gnnxai.models.base import Shape
from gnnxai.runner import tuning
from gnnxai.runner.data import loader
from gnnxai.sparsity import Budget, Penalty

ACTIVATIONS = [
    *(nn.ReLU, partial(nn.ReLU, inplace=True), nn.LeakyReLU, nn.PReLU, nn.ReLU6, nn.Hardtanh),
    *(nn.ELU, nn.SELU, partial(nn.CELU, 0.5), nn.Sigmoid, nn.Tanh, nn.SiLU, nn.GELU),
    *(partial(nn.GELU, "tanh"), partial(nn.Softplus, 2), nn.Identity),
]
CONVS = [
    pyg.GCNConv,
    partial(pyg.GCNConv, add_self_loops=False, bias=False),
    partial(pyg.GCNConv, normalize=False),
    pyg.GraphConv,
    partial(pyg.GraphConv, aggr="mean"),
    pyg.SAGEConv,
    partial(pyg.SAGEConv, aggr="sum", normalize=True, project=True),
    lambda a, b: pyg.GINConv(mlp(a, b), eps=0.3, train_eps=True),
    lambda a, b: pyg.GINEConv(mlp(a, b), edge_dim=3),
    lambda a, b: pyg.APPNP(2, 0.3),
]


def close(a, b, tolerance=2e-4):
    scale = max(1e-2, float(b.detach().abs().max()))
    torch.testing.assert_close(a, b, atol=tolerance * scale, rtol=0)


class Stack(nn.Module):
    """A random model of the parts that the kernel takes."""

    def __init__(self, seed, pools):
        super().__init__()
        draw, width, self.plans = random.Random(seed), 4, []
        torch.manual_seed(seed)
        self.convs, self.after, widths = nn.ModuleList(), nn.ModuleList(), []
        for _ in range(draw.randint(1, 3)):
            new = draw.choice([width, 1, 7, 20, 32, 33, 70])
            self.convs.append(draw.choice(CONVS)(width, new))
            if new == 1 and isinstance(self.convs[-1], pyg.SAGEConv):
                self.convs[-1].normalize = False  # a sign, whose gradient is only rounding
            new = width if isinstance(self.convs[-1], pyg.APPNP) else new
            norm = nn.BatchNorm1d(new) if draw.random() < 0.4 else nn.Dropout()
            self.after.append(nn.Sequential(norm, draw.choice(ACTIVATIONS)()))
            self.plans.append(
                (new > 1 and draw.random() < 0.3, new == width and draw.random() < 0.7)
            )
            widths.append(width := new)
        self.joins, self.logs = draw.random() < 0.5, draw.random() < 0.3
        self.pools = draw.sample(["add", "mean", "max"], draw.randint(1, 2)) if pools else []
        self.head = mlp((sum(widths) if self.joins else width) * max(1, len(self.pools)), 3)
        for name, tensor in self.state_dict().items():
            if tensor.is_floating_point():
                tensor += 0.3 * torch.rand_like(tensor) - 0.15 * ("var" not in name)

    def forward(self, x, edge_index, edge_attr=None, batch=None):
        layers = []
        for conv, after, (unit, residual) in zip(self.convs, self.after, self.plans, strict=True):
            h = conv(x, edge_index, *[edge_attr][: isinstance(conv, pyg.GINEConv)])
            h = after(F.normalize(h) if unit else h)
            layers.append(x := (h + x / 2 if residual else h))
        x = torch.cat(layers, dim=-1) if self.joins else x
        if self.pools:
            x = torch.cat([getattr(pyg, f"global_{p}_pool")(x, batch) for p in self.pools], 1)
        return self.head(x).log_softmax(-1) if self.logs else self.head(x)


def by_pyg(model, data, mask):
    model = copy.deepcopy(model)
    set_masks(model, mask, data.edge_index, apply_sigmoid=False)
    return model(data.x, data.edge_index, data.edge_attr, data.batch)


@pytest.mark.parametrize("seed", range(60))
def test_random_stacks_give_pygs_outputs_and_mask_gradients(seed):
    model = Stack(seed, pools=seed % 3 > 0).eval()
    target = gnnxai.Target(model, "graph" if model.pools else "node")
    if model.pools:
        given = [random_graph(seed + i, 5 + 3 * i, 4 + 5 * i, seed % 2 == 0) for i in range(4)]
        data, graph, rows = Batch.from_data_list(given), prepared(target, given).graph, slice(None)
    else:
        data, rows = random_graph(seed, 40, 55, seed % 2 == 0), [0, 7, 8, 39]
        graph = prepared(target, data, rows).graph
    mask = torch.rand(data.num_edges).requires_grad_()
    bound = target.bind(graph, items=graph.edge_rows)
    assert bound.fused, bound.reason
    ours, theirs = bound(mask).logits, by_pyg(model, data, mask)[rows]
    close(ours, theirs)
    close(*(torch.autograd.grad(out.sin().sum(), mask)[0] for out in (ours, theirs)))

    # PyG has no renormalising mask. Zeros must equal its deletion, and gradients the hook's.
    keep = mask > 0.3
    deleted = data.clone()
    deleted.edge_index, deleted.edge_attr = data.edge_index[:, keep], data.edge_attr[keep]
    bound = target.bind(graph, "weight", "readout", graph.edge_rows)
    close(bound(keep.float()).logits, by_pyg(model, deleted, torch.ones(int(keep.sum())))[rows])
    hooked = gnnxai.Target(model, target.task, fast=False)
    if "max" in model.pools:  # twin nodes tie under this mask, and torch lets rounding pick one
        hooked = target.having(unfused="a GPU")
    # Renormalising divides a gradient's rounding error by the mask, so that stays clear of zero.
    masks = torch.stack([mask, mask.square()]) * 0.99 + 0.01
    x = graph.attribute("x").repeat(2, 1).requires_grad_()
    for replaced in (None, {"x": x}):
        found = []
        for run_ in (bound, hooked.bind(graph, "weight", "readout", graph.edge_rows)):
            out = run_(masks, replaced)
            values = torch.cat([out.logits, *out.embeddings], 1)
            wanted = [masks, x][: 1 + bool(replaced)]
            found.append([values, *torch.autograd.grad(values.sin().sum(), wanted)])
        for a, b in zip(*found, strict=True):
            close(a, b, 1e-3)


@pytest.mark.parametrize("activation", ACTIVATIONS)
def test_activations_hold_over_their_whole_range(activation):
    model = Then(Net("graphconv", None, outputs=1, depth=1), nn.Identity())
    model.function = nn.Sequential(nn.Linear(1, 30), activation())
    model.function[0].weight.data = torch.logspace(-3, 3, 15).repeat(2)[:, None]
    model.function[0].weight.data[15:] *= -1
    target, data = gnnxai.Target(model, "node", "regression"), random_graph(0)
    graph = prepared(target, data, range(8)).graph
    assert target.bind(graph).fused
    torch.testing.assert_close(target.predict(graph), stock(model, data), atol=1e-5, rtol=1e-4)


class Weighted(nn.Module):
    def __init__(self, conv):
        super().__init__()
        self.first, self.second = conv(4, 5), conv(5, 2)

    def forward(self, data):
        h = self.first(data.x, data.edge_index, data.w)
        return self.second(h.tanh(), data.edge_index, data.w)


@pytest.mark.parametrize("meaning", ["message", "weight"])
@pytest.mark.parametrize("conv", [partial(pyg.GCNConv, improved=True), *CONVS[2:5]])
def test_given_weights_loops_and_parallel_edges(conv, meaning):
    torch.manual_seed(0)
    data, model = random_graph(1, 20, 30, directed=True), Weighted(conv)
    data.edge_index = torch.cat([data.edge_index, torch.tensor([[2, 3, 3], [2, 5, 5]])], 1)
    data.w, data.edge_attr = torch.rand(33) + 0.1, None
    mask, found = torch.rand(33).requires_grad_(), []
    target = gnnxai.Target(model, "node")
    graph = prepared(target, data, range(20)).graph
    for unfused in (None, "a GPU"):
        bound = target.having(unfused=unfused).bind(graph, meaning, items=graph.edge_rows)
        assert bool(bound.fused) != bool(unfused)
        close(bound().logits, model(data))
        out = bound(mask).logits
        found.append((out, torch.autograd.grad(out.sin().sum(), mask)[0]))
    for a, b in zip(*found, strict=True):
        close(a, b)


class Peeks(Net):
    def __init__(self, change):
        super().__init__()
        self.change = change

    def forward(self, data):
        x = self.convs[0](self.embed(data.x), data.edge_index)
        return self.head(pyg.global_add_pool(self.change(x, data), data.batch))


def caught(x, _):
    try:
        return x.sin()
    except Exception:
        return x


@pytest.mark.parametrize(
    ("model", "reason"),
    [
        (Net("gat"), "lacks GATConv"),
        (Net("sage_max"), "aggregation"),
        (Net("gcn_backwards"), "flow"),
        (Net().double(), "linear"),
        (Then(Net(), torch.sin), "`sin`"),
        (KGNN(Shape("graph", (4,), 0, 2), hidden=129), "wider than 128"),
        # Each of these would agree with its trace on every probe.
        (Peeks(lambda x, _: x * 2 if len(x) > 1000 else x), "number of nodes"),
        (Peeks(lambda x, data: x * 2 if data.num_nodes > 1000 else x), "number of nodes"),
        (Peeks(lambda x, data: x * 2 if data.edge_index.size(1) == 77 else x), "number of nodes"),
        (Peeks(lambda x, _: x * 2 if x.sum() > 1e6 else x), "`sum`"),
        (Peeks(caught), "`sin`"),
    ],
)
def test_the_result_says_why_a_model_is_not_fused(model, reason):
    data = graphs()
    for graph in data:
        graph.x = graph.x.to(next(model.parameters()).dtype)
    result = gnnxai.explain(gnnxai.Target(model, "graph"), data, ex.Grad())
    assert result.backend.startswith("layers: ")
    assert reason in result.backend


def test_a_kernel_that_disagrees_is_not_used():
    model = Net()
    model.convs[0].register_message_forward_hook(lambda _, __, messages: 2 * messages)
    target = gnnxai.Target(model, "graph")
    result = gnnxai.explain(target, graphs(), ex.Grad())
    assert result.backend == "layers: the kernel disagrees with the model"
    close(target.predict(result.instances.graph), torch.cat([stock(model, g) for g in graphs()]))


def test_the_result_names_its_back_end_also_when_loaded(tmp_path):
    target = gnnxai.Target(Net("gine"), "graph")
    methods = ex.GNNExplainer(epochs=1), ex.PGExplainer(epochs=1, align=Embedding()), ex.Saliency()
    for method in (*methods, ex.IntegratedGradients(), ex.CausalScreening(), ex.CXPlain(epochs=1)):
        result = gnnxai.explain(target, graphs(), method)
        assert result.backend == "fused", method
    result.save(tmp_path / "saved.npz")
    assert gnnxai.Explanation.load(tmp_path / "saved.npz").backend == "fused"
    assert gnnxai.explain(target, graphs(), ex.Random()).backend is None
    assert "looks inside" in gnnxai.explain(target, graphs(), ex.GradCAM()).backend


@pytest.mark.parametrize(
    ("layer", "fast", "spare"),
    [("gat", True, 0), ("gcn", True, 0), ("sage", False, 0), ("gcn", False, 1)],
)
def test_layers_see_only_the_rows_that_reach_the_centre(layer, fast, spare):
    from torch_geometric.utils import k_hop_subgraph

    model, data, seen = Then(Net(layer, None, depth=3), torch.sin), random_graph(0, 300, 400), []
    for conv in model.model.convs:
        linear = conv.lin_l if layer == "sage" else conv.lin
        linear.register_forward_pre_hook(lambda _, given: seen.append(len(given[0])))
    target = gnnxai.Target(model, "node", fast=fast)
    graph = prepared(target, data, [5]).graph
    mask = torch.rand(data.num_edges).requires_grad_()
    seen.clear()
    ours = target.bind(graph, items=graph.edge_rows)(mask).logits
    assert seen == [len(k_hop_subgraph(5, k + spare, data.edge_index)[0]) for k in (3, 2, 1)]
    theirs = by_pyg(model, data, mask)[5:6]
    close(ours, theirs)
    close(*(torch.autograd.grad(out.sum(), mask)[0] for out in (ours, theirs)))


def test_the_kernel_lays_out_only_the_rows_that_reach_the_centre():
    from torch_geometric.utils import k_hop_subgraph

    target, data = gnnxai.Target(Net("gcn", None, depth=3), "node"), random_graph(0, 300, 400)
    counts = target.bind(prepared(target, data, [5]).graph).fused.layout.counts[0, 2:]
    assert counts.tolist() == [len(k_hop_subgraph(5, k, data.edge_index)[0]) for k in range(4)]


@pytest.mark.parametrize("method", [ex.GNNExplainer, ex.PGExplainer])
@pytest.mark.parametrize("sparsity", [Penalty(size=0.02), Budget()])
@pytest.mark.parametrize(
    ("pool", "outputs", "mask"), [("max", 3, "message"), ("add", 1, "weight"), (None, 3, "weight")]
)
def test_learning_inside_the_kernel_takes_torchs_steps(method, sparsity, pool, outputs, mask):
    model, found = Net("gcn", pool, outputs), []
    data = {"graphs": graphs()} if pool else {"graphs": random_graph(0, 60, 200), "nodes": [1, 2]}
    explainer = method(epochs=9, sparsity=sparsity, mask=mask, loss_weight=2.0)
    for fast in (True, False):
        target = gnnxai.Target(model, "graph" if pool else "node", fast=fast)
        found.append(gnnxai.explain(target, explainer=explainer, seeds=[0, 1], **data).scores)
    assert found[1].std() > 2e-3
    torch.testing.assert_close(*found, atol=1e-4, rtol=0)


@pytest.mark.parametrize("method", [ex.GNNExplainer, ex.PGExplainer])
@pytest.mark.parametrize(
    ("layer", "align", "rule"),
    [
        ("gcn", None, Penalty),
        ("gcn", partial(Anchor, groups=2), Penalty),
        ("gat", Embedding, Penalty),
        ("gcn", partial(Embedding, scope="nodes"), lambda size: Budget()),
    ],
)
def test_trials_side_by_side_equal_trials_alone(method, layer, align, rule):
    target = gnnxai.Target(Net(layer), "graph")
    instances = prepared(target, graphs())
    trials = [
        method(epochs=4, mask=mask, sparsity=rule(size=size), align=align and align(weight=weight))
        for size, weight in ((0.001, 30.0), (0.3, 0.1), (0.05, 3.0))
        for mask in ("message", "weight")
    ]
    groups = side_by_side(trials, 2, 10, target.device)
    assert [places for places, _ in groups] == [[0, 2, 4], [1, 3, 5]]
    for places, joined in groups:
        together = run(target, instances, joined, (7, 8) * 3).scores
        alone = torch.cat([run(target, instances, trials[i], (7, 8)).scores for i in places])
        assert (alone[0] - alone[2]).abs().max() > 1e-3
        torch.testing.assert_close(together, alone, atol=1e-4, rtol=0)


def test_tuning_scores_each_trial_as_it_would_alone(monkeypatch, two_threads):
    small = job("train.epochs=20", "explainer.epochs=2", "tune.trials=6", "tune.limit=4")
    together = tuning.tune(small, loader())["trials"]
    monkeypatch.setattr(tuning, "MAX_SIDE_BY_SIDE", 1)
    monkeypatch.setattr(tuning, "cached", lambda kind, key, compute: compute())
    alone = tuning.tune(small, loader())["trials"]
    assert [t["values"] for t in together] == [t["values"] for t in alone]
    assert len({t["score"] for t in alone}) > 3
    assert [t["score"] for t in together] == pytest.approx([t["score"] for t in alone], abs=2e-3)


@pytest.mark.parametrize("task", ["graph", "node"])
@pytest.mark.parametrize("kind", [GCN, KGNN, APPNPNet, GIN])
def test_training_gets_pygs_gradients_after_the_weights_have_moved(kind, task):
    torch.manual_seed(0)
    model, data = kind(Shape(task, (4,), 0, 3), hidden=39), graphs()
    plain, engine = copy.deepcopy(model), Engine(steady(model))
    for part in (data[:3], data[3:]):
        batch = Batch.from_data_list(part)
        outs = (
            engine(Call(collate(part).graph)),
            plain(batch.x, batch.edge_index, batch=batch.batch),
        )
        slopes = [
            torch.autograd.grad(out.cos().sum(), list(m.parameters()))
            for m, out in zip((model, plain), outs, strict=True)
        ]
        for ours, theirs, *weights in zip(
            *slopes, model.parameters(), plain.parameters(), strict=True
        ):
            close(ours, theirs, 1e-3)
            for weight in weights:
                weight.data -= 0.1 * theirs
    assert (engine.learner.compiled is None) == (kind is GIN)  # its batch norm mixes the graphs


def test_appnp_drops_edges_in_training():
    model = Net(lambda a, b: pyg.APPNP(2, 0.1, dropout=0.5), None).train()
    engine, graph = Engine(steady(model)), collate([random_graph(0, 20, 40)]).graph
    assert not torch.equal(engine(Call(graph)), engine(Call(graph)))


@pytest.mark.parametrize(
    ("name", "change", "cause"),
    [
        ("node_rows", lambda rows: rows + 1, "node_rows is out of range"),
        ("centre", lambda centre: centre.flip(0), "instances overlap"),
        ("edge_index", lambda ends: torch.stack([ends[0].flip(0), ends[1]]), "instances overlap"),
    ],
)
def test_a_file_cannot_point_the_kernel_outside_an_instance(name, change, cause, tmp_path):
    target, path = gnnxai.Target(Net("gcn", None), "node"), tmp_path / "saved.npz"
    gnnxai.explain(target, random_graph(0), ex.Random(), nodes=[0, 1]).save(path)
    meta, tensors = load_bundle(path)
    save_bundle(path, meta, tensors | {name: change(tensors[name])})
    with pytest.raises(gnnxai.GnnxaiError, match=cause):
        gnnxai.Explanation.load(path)
