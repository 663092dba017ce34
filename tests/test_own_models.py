"""Users' models: served correctly, or refused with the reason."""

import pytest
import torch
import torch.nn.functional as F
from torch import nn
from torch_geometric import nn as pyg
from torch_geometric.data import Batch, Data, HeteroData
from torch_geometric.utils import sort_edge_index, to_undirected
from zoo import Net, NoMessages, Then, graphs, random_graph

import gnnxai
from gnnxai import GnnxaiError
from gnnxai.explainers import CausalScreening, GNNExplainer, PGExplainer, Saliency


class Model(nn.Module):
    """`body(self, x, edge_index, batch)` over a few ready layers."""

    def __init__(self, body, **layers):
        super().__init__()
        torch.manual_seed(0)
        self.body, self.first, self.second = body, pyg.GCNConv(4, 4), pyg.GCNConv(4, 2)
        for name, layer in layers.items():
            setattr(self, name, layer)

    def forward(self, x, edge_index, batch=None):
        return pyg.global_mean_pool(self.body(self, x, edge_index, batch), batch)


def plain(m, x, edges, _=None):
    return m.second(m.first(x, edges).relu(), edges)


def explain(model, method=None, data=None, **options):
    return gnnxai.explain(
        gnnxai.Target(model, "graph"), data or graphs(), method or Saliency(), **options
    )


class TakesData(Model):
    def forward(self, data):
        data.x = plain(self, data.x, data.edge_index)
        return pyg.global_mean_pool(data.x, data.batch, data.num_graphs)


class NoBatch(Model):
    def forward(self, h, edge_index):
        return plain(self, h, edge_index).mean(0)


@pytest.mark.parametrize(
    "model",
    [
        Model(lambda m, x, e, _: plain(m, x, sort_edge_index(e))),
        Model(lambda m, x, e, _: plain(m, x, e.flip(1))),
        Model(lambda m, x, e, _: plain(m, x, to_undirected(e))),
        Model(lambda m, x, e, _: plain(m, x.mul_(2) / 2, e)),
        TakesData(None),
        NoBatch(None),
    ],
    ids=["sorts", "reverses", "coalesces", "writes to x", "takes data", "takes no batch"],
)
@pytest.mark.parametrize(
    "method",
    [Saliency(), GNNExplainer(epochs=5), CausalScreening(k=3)],
    ids=lambda m: type(m).__name__,
)
def test_the_same_function_written_differently_gets_the_same_scores(model, method):
    data = graphs()
    directed = isinstance(method, Saliency)
    expected, found = (explain(m, method, data, directed=directed) for m in (Model(plain), model))
    torch.testing.assert_close(found.scores, expected.scores, atol=1e-5, rtol=1e-4)
    assert torch.equal(data[0].x, graphs()[0].x)


def test_statistics_over_the_batch_do_not_leak_between_graphs():
    model = Model(
        lambda m, x, e, _: m.second(m.norm(m.first(x, e)).relu(), e), norm=pyg.GraphNorm(4)
    )
    together = explain(model, directed=True)
    for graph, one in zip(graphs(), together, strict=True):
        torch.testing.assert_close(one.scores, explain(model, data=[graph], directed=True).scores)


def test_batch_norm_is_not_updated_even_after_an_exception():
    class Failing(Saliency):
        def explain(self, *args):
            super().explain(*args)
            raise ZeroDivisionError

    model = Model(lambda m, x, e, _: m.second(m.norm(m.first(x, e)), e), norm=nn.BatchNorm1d(4))
    state = torch.get_rng_state()
    with pytest.raises(ZeroDivisionError):
        explain(model, Failing())
    assert (model.training, model.norm.num_batches_tracked) == (True, 0)
    assert torch.equal(torch.get_rng_state(), state)


def test_another_component_scores_nothing():
    joined = Batch.from_data_list([random_graph(0), random_graph(1)])
    graph = Data(x=joined.x, edge_index=joined.edge_index)
    result = gnnxai.explain(
        gnnxai.Target(Net("gat", None), "node", hops=9), graph, Saliency(), nodes=[2]
    )
    assert 0 < len(result.edge_ids) <= 20
    assert result.edge_index.max() < 8


def test_integer_features_and_a_cached_layer():
    model = Model(
        lambda m, x, e, _: m.cached(m.table(x[:, 0]), e),
        table=nn.Embedding(3, 4),
        cached=pyg.GCNConv(4, 2, cached=True),
    )
    data = [Data(x=(g.x[:, :1] > 0).long(), edge_index=g.edge_index) for g in graphs()]
    model(data[0].x, data[0].edge_index)
    target = gnnxai.Target(model, "graph")
    result = gnnxai.explain(target, data, PGExplainer(epochs=2))
    assert model.cached._cached_edge_index is not None
    model.cached.cached, model.cached._cached_edge_index = False, None
    expected = torch.cat([model(g.x, g.edge_index) for g in data]).detach()
    torch.testing.assert_close(target.predict(result.instances.graph), expected)
    with pytest.raises(GnnxaiError, match="floats"):
        gnnxai.explain(target, data, GNNExplainer(feature_mask=True))


def test_a_table_of_node_embeddings():
    class Table(nn.Module):
        def __init__(self):
            super().__init__()
            self.table, self.conv = nn.Embedding(8, 4), pyg.GCNConv(4, 2)

        def forward(self, x, edge_index):
            return self.conv(self.table.weight, edge_index)

    torch.manual_seed(0)
    model, graph = Table(), random_graph(0)
    target = gnnxai.Target(model, "node")
    result = gnnxai.explain(target, graph, Saliency(), nodes=[1, 2])
    torch.testing.assert_close(
        target.predict(result.instances.graph), model(None, graph.edge_index)[1:3].detach()
    )


class Pooling(Model):
    def forward(self, x, edge_index, batch=None):
        x, edge_index, _, batch, *_ = self.pool(self.first(x, edge_index), edge_index, batch=batch)
        return pyg.global_mean_pool(self.second(x, edge_index), batch)


@pytest.mark.parametrize(
    ("model", "reason"),
    [
        (Net(NoMessages), "outside PyG's MessagePassing"),
        (Pooling(None, pool=pyg.TopKPooling(4)), "hierarchical pooling"),
    ],
)
def test_a_model_that_no_mask_reaches_is_served_by_deletion(model, reason):
    with pytest.raises(GnnxaiError, match=f"{reason}.*CausalScreening"):
        explain(model, GNNExplainer())
    assert explain(model, CausalScreening(k=2)).effects.nan_to_num().abs().sum() > 0


def test_masks_that_reach_only_part_of_a_model_are_reported():
    model = Model(lambda m, x, e, _: m.second(m.dense(x, e), e), dense=NoMessages(4, 4))
    for method in (GNNExplainer(epochs=2), Saliency()):
        assert "masks do not scale" in explain(model, method).warnings[-1]
    with pytest.raises(GnnxaiError, match="mask=message"):
        explain(model, GNNExplainer(mask="weight"))


class Links(nn.Module):
    def forward(self, x, edge_index, edge_label_index):
        return x


@pytest.mark.parametrize(
    ("model", "message"),
    [
        (Model(lambda m, x, e, _: x[:, :2]), "Deleting edges does not reach"),
        (
            Model(lambda m, x, e, _: plain(m, x, torch.tensor([[0, 1], [1, 2]]))),
            "Deleting edges does not reach",
        ),
        (Model(lambda m, x, e, _: plain(m, F.dropout(x), e)), "different outputs for one input"),
        (Then(Net(), lambda z: z.softmax(1)), 'output="probs"'),
        (Then(Net(outputs=1), torch.sigmoid), 'output="probs"'),
        (Then(Net(), lambda z: (z, z)), "returns a tuple"),
        (Then(Net(), lambda z: z / 0), "NaN or infinite"),
        (Net(pool=None), "one row per graph"),
        (Links(), 'Pass task="link"'),
    ],
)
def test_models_that_are_refused(model, message):
    with pytest.raises(GnnxaiError, match=message):
        explain(model)


def changed(**values):
    data = graphs(3)
    data[1].update(values)
    return data


@pytest.mark.parametrize(
    ("options", "message"),
    [
        (
            {"data": changed(x=torch.ones(7, 4).index_fill(1, torch.tensor(2), torch.nan))},
            "Graph 1: `x` is NaN or infinite at node 0, feature 2",
        ),
        (
            {"data": changed(edge_index=torch.tensor([[0], [7]]), edge_attr=torch.ones(1, 3))},
            "Graph 1: edge 0 joins nodes 0 and 7",
        ),
        ({"data": changed(x=torch.ones(7, 5))}, r"Graph 1: `x` has shape \(7, 5\)"),
        ({"data": changed(edge_attr=torch.ones(2, 3))}, "Graph 1: `edge_attr` has shape"),
        ({"data": [HeteroData()]}, "needs a relation"),
        ({"classes": 3}, "Class 3 does not exist"),
        ({"classes": [0, 1]}, "one for each"),
        ({"seeds": [1, 1]}, "must differ"),
        ({"nodes": [0]}, "nodes= is for"),
    ],
)
def test_bad_input_names_the_cause(options, message):
    with pytest.raises(GnnxaiError, match=message):
        explain(Net(), **options)


def test_wrong_declarations():
    with pytest.raises(GnnxaiError, match="is not log_probs"):
        gnnxai.explain(gnnxai.Target(Net(), "graph", "log_probs"), graphs(), Saliency())
    for node in (8, -1):
        with pytest.raises(GnnxaiError, match=f"Node {node} does not exist"):
            gnnxai.explain(
                gnnxai.Target(Net(pool=None), "node"), random_graph(0), Saliency(), nodes=[node]
            )


@pytest.mark.parametrize("mode", [torch.no_grad, torch.inference_mode])
def test_explaining_inside_a_block_without_gradients(mode):
    model, data = Net(), graphs()
    with mode():
        found = explain(model, GNNExplainer(epochs=3), data)
    assert torch.equal(found.scores, explain(model, GNNExplainer(epochs=3), data).scores)
