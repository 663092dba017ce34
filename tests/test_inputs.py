"""The model that is explained is the one that the user runs, on the graphs as they were given."""

import pickle
from dataclasses import dataclass, field

import numpy as np
import pytest
import torch
from torch import nn
from torch_geometric import nn as pyg
from torch_geometric.data import Batch, Data
from torch_geometric.explain import Explainer
from torch_geometric.loader import DataLoader
from torch_geometric.utils import scatter
from zoo import Net, graphs, prepared, random_graph

import gnnxai
from gnnxai import GnnxaiError
from gnnxai import explainers as ex
from gnnxai.align import Anchor
from gnnxai.datasets.base import undirected
from gnnxai.pyg import ToPyG


class Base(nn.Module):
    def __init__(self):
        super().__init__()
        torch.manual_seed(0)
        self.conv = pyg.GraphConv(4, 4)

    def pooled(self, x, edge_index, batch, weight=None):
        return pyg.global_add_pool(self.conv(x, edge_index, weight).tanh(), batch)


def outputs(model, data, task="graph", nodes=None, **options):
    """What gnnxai takes the model's outputs to be, and its warnings."""
    target = gnnxai.Target(model, task, "regression", **options)
    result = gnnxai.explain(target, data, ex.Random(), nodes=nodes)
    return result.classes, tuple(w for w in result.warnings if "explained together" not in w)


def chain(seed, kind=Data, **more):
    x = torch.randn(6, 4, generator=torch.Generator().manual_seed(seed))
    return kind(x=x, edge_index=undirected([(0, 1), (1, 2), (1, 3), (3, 4), (4, 5)]), **more)


class Bonds(nn.Module):
    """A directed-bond model. Without `reverse_index`, an edge's reverse is next to it."""

    def forward(self, x, edge_index, batch, reverse_index=None):
        source, dest = edge_index
        reverse = torch.arange(len(source)) ^ 1 if reverse_index is None else reverse_index
        h = (scatter(x[source], dest, 0, len(x))[source] - x[source][reverse]).tanh()
        return pyg.global_add_pool(scatter(h, dest, 0, len(x)), batch)


def test_a_model_that_reads_the_order_of_edges_is_refused_whichever_graph_shows_it():
    data = [Data(x=chain(seed).x, edge_index=undirected([(1, 0)])) for seed in range(9)]
    data[0] = Data(x=data[0].x, edge_index=undirected([(0, 1), (2, 3), (2, 4), (2, 5)]).flip(1))
    with pytest.raises(GnnxaiError, match="order of the edges, for instances 0, 9"):
        outputs(Bonds(), [*data, chain(0)])


class WithReverse(Data):
    def __inc__(self, key, value, *args):
        return self.num_edges if key == "reverse_index" else super().__inc__(key, value)


@pytest.mark.parametrize("kind", [Data, WithReverse])
def test_an_index_of_edges_follows_sorting_batching_and_deletion(kind):
    data = [chain(seed, kind, reverse_index=torch.arange(10) ^ 1) for seed in range(3)]
    target, zeros = gnnxai.Target(Bonds(), "graph", "regression"), torch.zeros(6, dtype=torch.long)
    instances = prepared(target, data)
    assert target.traits.batchable
    rest = instances.graph.keep(instances.edge_ids >= 2)
    expected = torch.cat([Bonds()(g.x, g.edge_index[:, 2:], zeros) for g in data])
    torch.testing.assert_close(target.predict(rest), expected)
    with pytest.raises(GnnxaiError, match="`reverse_index` points at edges that were deleted"):
        gnnxai.explain(target, data, ex.CausalScreening(), directed=True)


class Rooted(Base):
    def forward(self, x, edge_index, batch, root_index):
        return self.pooled(x, edge_index, batch) + 5 * x[root_index]


def test_an_index_of_nodes_follows_batching_and_keeps_its_node(tmp_path):
    model, data = Rooted(), [chain(i, root_index=torch.tensor([5 - i])) for i in range(3)]
    target = gnnxai.Target(model, "graph", "regression")
    gnnxai.explain(target, data, ex.Random()).save(tmp_path / "r.npz")
    assert (target.traits.batchable, target.traits.drops_nodes) == (True, True)
    instances = gnnxai.Explanation.load(tmp_path / "r.npz").instances
    rest = instances.graph.keep(instances.edge_ids < 2, drop_isolated=True)
    batch, root = torch.zeros(3, dtype=torch.long), torch.tensor([2])
    expected = [
        model(g.x[[0, 1, int(g.root_index)]], g.edge_index[:, :2], batch, root) for g in data
    ]
    torch.testing.assert_close(target.predict(rest), torch.cat(expected).detach())


class ReadsFirst(Base):
    def forward(self, x, edge_index, batch):
        first = batch.diff(prepend=batch.new_full((1,), -1)) > 0
        return self.pooled(x, edge_index, batch) + 5 * x[first]


@pytest.mark.parametrize("screen", ["edges", "nodes"])
def test_no_node_is_dropped_where_positions_matter(screen):
    target = gnnxai.Target(ReadsFirst(), "graph")
    found = [
        gnnxai.explain(target, chain(0), ex.CausalScreening(screen=screen, drop_isolated=drop))
        for drop in (True, False)
    ]
    assert torch.equal(found[0].effects, found[1].effects)
    frames = [
        gnnxai.evaluate(target, found[0], gnnxai.metrics.AccAuc(drop_isolated=d))
        for d in (True, False)
    ]
    assert frames[0].equals(frames[1])


@pytest.mark.parametrize("reuse", [True, False])
def test_a_counter_ion_is_never_dropped(reuse):
    class ReadsIon(Base):
        def forward(self, x, edge_index, batch):
            return (
                pyg.global_add_pool(1e-3 * self.conv(x, edge_index)[:, :1] + 6 * x[:, 3:], batch)
                - 3
            )

    salt = Data(x=torch.eye(4)[[0, 0, 1, 1, 3]], edge_index=undirected([(0, 1), (1, 2), (1, 3)]))
    target = gnnxai.Target(ReadsIon(), "graph")
    result = gnnxai.explain(target, salt, ex.CausalScreening(reuse=reuse))
    assert result.effects.abs().max() < 0.01
    assert gnnxai.evaluate(target, result, "acc_auc").loc["acc_auc", "mean"] == 1


class Extras(Base):
    def forward(self, x, edge_index, batch, extra=None):
        out = self.pooled(x, edge_index, batch)
        return out if extra is None else out + extra.reshape(len(out), -1).float().sum(1, True)


@pytest.mark.parametrize("shape", [(5,), (1, 5), (2, 3), (), None])
def test_a_per_graph_value_of_any_shape_reaches_the_model(shape, tmp_path):
    model = Extras()
    data = [chain(i, extra=i + 0.5 if shape is None else torch.randn(shape)) for i in range(4)]
    batch = Batch.from_data_list(data)
    expected = model(batch.x, batch.edge_index, batch.batch, batch.extra).detach()
    torch.testing.assert_close(outputs(model, data)[0], expected)
    target = gnnxai.Target(model, "graph")
    gnnxai.explain(target, data, ex.Random())[2:].save(tmp_path / "r.npz")
    loaded = gnnxai.Explanation.load(tmp_path / "r.npz")
    torch.testing.assert_close(target.predict(loaded.instances.graph), expected[2:])


def test_what_cannot_reach_the_model_is_named():
    with pytest.raises(GnnxaiError, match="Graph 1 has no dense tensor `extra`"):
        outputs(Extras(), [chain(0, extra=torch.ones(5)), chain(1)])

    class ReadsText(Base):
        def forward(self, data):
            return self.pooled(data.x, data.edge_index, data.batch) + ("tag" in data)

    with pytest.raises(GnnxaiError, match=r"as it was given.*Not passed on: tag"):
        outputs(ReadsText(), chain(0, tag="acid"))
    assert "`other`" in outputs(Extras(), chain(0, other=torch.ones(5)))[1][0]
    assert outputs(Extras(), chain(0, other=torch.ones(5)), inputs={"extra": None})[1] == ()


class Weighted(Base):
    def forward(self, x, edge_index, edge_weight):
        return self.conv(x, edge_index, edge_weight)


class MayBeWeighted(Base):
    def forward(self, x, edge_index, edge_weight=None):
        return self.conv(x, edge_index, edge_weight)


def test_weights_in_edge_attr():
    graph = random_graph(0)
    graph.edge_attr = graph.edge_attr[:, 0].abs()
    with pytest.raises(GnnxaiError, match='"edge_weight": "edge_attr"'):
        outputs(Weighted(), graph, "node", range(8))
    assert "`edge_weight`" in outputs(MayBeWeighted(), graph, "node", range(8))[1][0]
    model = Weighted()
    for source in ("edge_attr", None):
        found, warnings = outputs(model, graph, "node", range(8), inputs={"edge_weight": source})
        expected = model(graph.x, graph.edge_index, source and graph[source]).detach()
        torch.testing.assert_close(found, expected)
        assert warnings == ()
    for inputs, message in (
        ({"weight": "edge_attr"}, "key of inputs"),
        ({"edge_weight": "w"}, "`w`"),
    ):
        with pytest.raises(GnnxaiError, match=message):
            outputs(model, graph, "node", [0], inputs=inputs)


def test_a_loader_gives_one_instance_per_graph():
    target, data, method = gnnxai.Target(Net(), "graph"), graphs(7), ex.PGExplainer(epochs=2)
    loader = DataLoader(data, batch_size=3)
    expected = gnnxai.explain(target, data, method).scores
    assert torch.equal(gnnxai.explain(target, loader, method, fit_on=list(loader)).scores, expected)


@pytest.mark.parametrize("columns", [[0, 1, 2, 3, 4, 5], [0, 1, 3, 2, 4, 5], [5, 1, 3, 2, 4, 0]])
def test_parallel_edges_are_tied_to_their_own_reverses(columns):
    kind = torch.tensor([0, 1, 0, 1, 0, 0])[columns]
    edge_index = torch.tensor([[0, 0, 1, 1, 1, 2], [1, 1, 0, 0, 2, 1]])[:, columns]

    class ReadsOneType(nn.Module):
        def forward(self, x, edge_index, edge_attr, batch):
            return (edge_attr[:, 0] * x[edge_index[0], 0]).sum()

    graph = Data(x=torch.ones(3, 1), edge_index=edge_index, edge_attr=torch.eye(2)[kind])
    result = gnnxai.explain(
        gnnxai.Target(ReadsOneType(), "graph", "regression"), graph, ex.IntegratedGradients()
    )
    torch.testing.assert_close(result.scores[0], (kind == 0).float())
    assert result.instances.num_units == 3


@dataclass(frozen=True, kw_only=True)
class Spy(ex.Random):
    seen: set = field(default_factory=set)

    def explain(self, target, instances, classes, seeds):
        names = "x", "charge", "y", "edge_mask", "node_label", "ground_truth"
        self.seen.update(name for name in names if instances.graph.attribute(name) is not None)
        return super().explain(target, instances, classes, seeds)


def test_an_explainer_reads_no_labels_and_a_model_still_gets_them():
    class TakesData(Base):
        def forward(self, data):
            return self.pooled(data.x, data.edge_index, data.batch) + data.y[:, None]

    class TakesY(Base):
        def forward(self, x, edge_index, batch, y):
            return self.pooled(x, edge_index, batch) + y[:, None]

    per_node, per_edge = torch.ones(6), torch.ones(10)
    labels = {"edge_mask": per_edge, "ground_truth": per_edge, "node_label": per_node}
    data = [chain(i, y=torch.tensor([9 * i]), charge=per_node, **labels) for i in range(2)]
    batch = Batch.from_data_list(data)
    for model in (TakesData(), TakesY()):
        result = gnnxai.explain(gnnxai.Target(model, "graph", "regression"), data, Spy())
        assert result.explainer.seen == {"x", "charge"}
        torch.testing.assert_close(result.classes, TakesData()(batch).detach())
    store = gnnxai.explain(gnnxai.Target(Net(), "graph"), data, Spy()).instances.graph.store
    assert store.names == ["x", "charge"]


def test_a_failed_probe_rules_out_only_the_methods_that_need_it():
    class NeedsEdges(Base):
        def forward(self, x, edge_index, batch):
            return self.pooled(x + 0 * edge_index.max(), edge_index, batch)

    target = gnnxai.Target(NeedsEdges(), "graph")
    with pytest.raises(GnnxaiError, match=r"deletes edges.*GNNExplainer"):
        gnnxai.explain(target, graphs(), ex.CausalScreening())
    result = gnnxai.explain(target, graphs(), ex.GNNExplainer(epochs=3))
    assert result.warnings == ()
    with pytest.raises(GnnxaiError, match="deletes edges"):
        gnnxai.evaluate(target, result)


def test_a_result_can_be_pickled():
    result = gnnxai.explain(gnnxai.Target(Net("gat"), "graph"), graphs(), ex.PGExplainer(epochs=1))
    assert pickle.loads(pickle.dumps(result)).to_frame().equals(result.to_frame())


def test_other_precisions(tmp_path):
    data = [Data(x=g.x.bfloat16(), edge_index=g.edge_index) for g in graphs()]
    target = gnnxai.Target(Net().bfloat16(), "graph")
    result = gnnxai.explain(target, data, ex.PGExplainer(epochs=1, align=Anchor()))
    result.save(tmp_path / "r.npz")
    x = gnnxai.Explanation.load(tmp_path / "r.npz").instances.graph.attribute("x")
    torch.testing.assert_close(x, torch.cat([g.x for g in data]), atol=0, rtol=0)
    torch.set_default_dtype(torch.float64)
    try:
        result = gnnxai.explain(gnnxai.Target(Net(), "graph"), graphs(), ex.PGExplainer(epochs=1))
    finally:
        torch.set_default_dtype(torch.float32)
    assert result.scores.std() > 0


def test_notes_that_are_not_text(tmp_path):
    target = gnnxai.Target(Net(), "graph")
    gnnxai.explain(target, chain(0, tokens=list(np.arange(6))), ex.Random()).save(
        tmp_path / "r.npz"
    )
    figure = gnnxai.Explanation.load(tmp_path / "r.npz").plot()
    assert [text.get_text() for text in figure.axes[0].texts] == list("012345")


@pytest.mark.filterwarnings("ignore:Sparse CSR")
def test_wrong_input_to_a_used_target_is_refused():
    target = gnnxai.Target(Net(), "graph")
    gnnxai.explain(target, chain(0), ex.Saliency())
    for x, message in (torch.ones(6, 7), "model fails"), (torch.eye(6, 4).to_sparse_csr(), "dense"):
        with pytest.raises(GnnxaiError, match=message):
            gnnxai.explain(target, chain(0).update({"x": x}), ex.Saliency())


@pytest.mark.parametrize("reads", [True, False])
def test_a_node_model_that_takes_data_with_an_index_attribute(reads):
    class Parents(Base):
        def forward(self, data):
            h = self.conv(data.x, data.edge_index)
            return h + data.x[data.parent_index] if reads else h

    model, graph = Parents(), random_graph(0, 40, 45)
    graph.parent_index = torch.arange(40).flip(0)
    result = gnnxai.explain(
        gnnxai.Target(model, "node", "regression"), graph, ex.Random(), nodes=[3, 7]
    )
    torch.testing.assert_close(result.classes, model(graph)[[3, 7]].detach())
    assert (result.instances.graph.num_nodes == 80) == reads  # else a crop is enough


def test_a_per_graph_vector_as_long_as_the_nodes_or_the_edges():
    class Weighs(Base):
        def forward(self, x, edge_index, batch, extra):
            out = self.pooled(x, edge_index, batch)
            return out + extra.view(len(out), -1)[:, 1:5]

    target = gnnxai.Target(Weighs(), "graph")
    found = [
        gnnxai.explain(target, chain(0, extra=torch.arange(6.0).view(shape)), method).effects
        for shape, method in (
            (6, ex.CausalScreening()),
            ((1, 6), ex.CausalScreening(drop_isolated=False)),
        )
    ]
    torch.testing.assert_close(*found)
    with pytest.raises(GnnxaiError, match="`extra` was sorted with them"):
        outputs(Weighs(), chain(0, extra=torch.arange(10.0)))


def test_per_graph_arguments_through_pygs_explainer():
    model, data = Extras(), [chain(i, extra=torch.randn(1, 5)) for i in range(3)]
    config = {"mode": "regression", "task_level": "graph", "return_type": "raw"}
    explainer = Explainer(model, ToPyG(ex.Saliency()), "model", config, edge_mask_type="object")
    batch = Batch.from_data_list(data)
    found = explainer(batch.x, batch.edge_index, batch=batch.batch, extra=batch.extra).edge_mask
    expected = gnnxai.explain(gnnxai.Target(model, "graph", "regression"), data, ex.Saliency())
    torch.testing.assert_close(found, expected.scores[0])
