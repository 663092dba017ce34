"""The engine against stock PyG."""

import copy

import pytest
import torch
from torch_geometric.data import Batch, Data
from torch_geometric.explain.algorithm.utils import set_masks
from torch_geometric.nn import GCNConv, SAGEConv
from torch_geometric.nn import models as stock_models
from zoo import LAYERS, Net, NoMessages, graphs, prepared, random_graph, stock

import gnnxai
from gnnxai.core.ops import sparse
from gnnxai.explainers import Random


def close(a, b, tolerance=1e-5):
    torch.testing.assert_close(a, b, atol=tolerance, rtol=tolerance)


@pytest.mark.parametrize("pool", ["mean", "max"])
@pytest.mark.parametrize(
    "layer", ["gcn", "gcn_no_loops", "graphconv", "sage", "gin", "gine", "appnp", "gat", "gatv2"]
)
def test_outputs_and_mask_gradients_equal_pygs(layer, pool):
    model, data = Net(layer, pool).eval(), graphs()
    target = gnnxai.Target(model, "graph")
    graph = prepared(target, data).graph
    assert target.traits.fast
    batch = Batch.from_data_list(data)
    mask = torch.rand(batch.num_edges, generator=torch.Generator().manual_seed(0)).requires_grad_()
    ours = target.run(graph, mask[graph.edge_rows]).logits

    reference = copy.deepcopy(model)
    set_masks(reference, mask, batch.edge_index, apply_sigmoid=False)
    theirs = reference(batch.x, batch.edge_index, batch.edge_attr, batch.batch)
    close(ours, theirs)
    close(*(torch.autograd.grad(out.square().sum(), mask)[0] for out in (ours, theirs)), 1e-4)


@pytest.mark.parametrize("meaning", ["message", "weight"])
@pytest.mark.parametrize("layer", ["gcn", "sage", "appnp", "gine", "graphconv", "gat", "gatv2"])
def test_fast_path_equals_the_hook_with_loops_and_parallel_edges(layer, meaning):
    data = random_graph(1, directed=True)
    extra = torch.cat([torch.tensor([[2], [2]]), data.edge_index[:, :1]], dim=1)
    data.edge_index = torch.cat([data.edge_index, extra], dim=1)
    data.edge_attr = torch.cat([data.edge_attr, data.edge_attr[:2]])
    mask = torch.linspace(0.1, 0.9, data.num_edges).requires_grad_()
    found = []
    for fast in (True, False):
        target = gnnxai.Target(Net(layer), "graph", fast=fast)
        out = target.run(prepared(target, [data]).graph, mask, meaning).logits
        assert target.traits.fast == fast
        found.append((out, torch.autograd.grad(out.sum(), mask)[0]))
    close(*found)
    if layer == "graphconv":  # a sum has no normaliser, so both meanings are the same
        close(found[0][0], target.run(prepared(target, [data]).graph, mask, "message").logits)


def test_attention_with_a_hook_on_its_messages_takes_pygs_layers():
    model, data = Net("gat"), random_graph(1)
    for layer in model.convs:
        layer.register_message_forward_hook(lambda _, __, messages: messages.tanh())
    target = gnnxai.Target(model, "graph")
    graph = prepared(target, [data]).graph
    assert not target.traits.fast
    close(target.run(graph, torch.ones(data.num_edges)).logits, stock(model, data))


@pytest.mark.parametrize("width", [1, 7, 20, 64, 521, 768])
def test_kernels_equal_torch_also_at_ties(width):
    generator = torch.Generator().manual_seed(width)
    x = torch.randint(1, 4, (12, width), generator=generator).float()
    weight, ends = (
        torch.rand(30, generator=generator),
        torch.randint(12, (2, 30), generator=generator),
    )
    found = []
    for dtype in (torch.float32, torch.float64):  # float64 takes the plain torch path
        h, w = x.to(dtype).requires_grad_(), weight.to(dtype).requires_grad_()
        unit = (
            sparse.unit_rows(h, 1e-12) if sparse.compiled(h) else torch.nn.functional.normalize(h)
        )
        outs = (
            sparse.product(h, w, *ends, 12),
            sparse.segment_max(h, torch.arange(12) // 4, 3),
            unit,
        )
        grads = torch.autograd.grad(sum(out.sin().sum() for out in outs), (h, w))
        found.append([t.float() for t in (*outs, *grads)])
    close(*found, 1e-4)


@pytest.mark.parametrize("layer", [name for name in LAYERS if name not in ("handmade", "sage_max")])
def test_weight_zero_equals_deletion(layer):
    model, data = Net(layer), random_graph(3)
    target = gnnxai.Target(model, "graph")
    graph = prepared(target, [data]).graph
    keep = torch.arange(data.num_edges) % 3 > 0
    expected = stock(model, data, keep)
    close(target.run(graph, keep[graph.edge_rows].float(), "weight").logits, expected)
    close(target.predict(graph.keep(keep[graph.edge_rows])), expected)


def test_unit_rows_may_be_changed_in_place():
    x = torch.tensor([[3.0, -4]], requires_grad=True)
    (slope,) = torch.autograd.grad(sparse.unit_rows(x, 1e-12).relu_().sum(), x)
    close(slope, torch.tensor([[16, 12]]) / 125)


def test_masking_is_not_deleting():
    class Mean(torch.nn.Module):
        def __init__(self):
            super().__init__()
            self.conv = SAGEConv(1, 1, root_weight=False, bias=False)
            self.conv.lin_l.weight.data.fill_(1)

        def forward(self, x, edge_index):
            return self.conv(x, edge_index)

    data = Data(x=torch.tensor([[0.0], [2], [4]]), edge_index=torch.tensor([[1, 2], [0, 0]]))
    target = gnnxai.Target(Mean(), "node", "regression")
    graph, mask = prepared(target, data, [0]).graph, torch.tensor([1.0, 0])
    assert target.run(graph, mask, "message").logits.item() == 1
    assert target.run(graph, mask, "weight").logits.item() == 2
    assert target.predict(graph.keep(mask.bool())).item() == 2


@pytest.mark.parametrize("directed", [False, True])
@pytest.mark.parametrize("layer", [*LAYERS, NoMessages])
def test_a_nodes_instance_gives_the_whole_graphs_prediction(layer, directed):
    model, data = Net(layer, None), random_graph(0, 80, 110, directed)
    expected = stock(model, data)
    target = gnnxai.Target(model, "node")
    instances = prepared(target, data, range(80))
    close(target.predict(instances.graph), expected)
    assert target.traits.hops == (4 if layer in ("appnp", "sg") else 2)
    assert instances.graph.num_nodes < 80 * 80


def test_candidates_are_the_edges_induced_by_the_hops():
    from torch_geometric.utils import k_hop_subgraph

    data = random_graph(0, 60, 90)
    result = gnnxai.explain(gnnxai.Target(Net("gcn", None), "node"), data, Random(), nodes=[3, 7])
    for node, one in zip([3, 7], result, strict=True):
        induced = k_hop_subgraph(node, 2, data.edge_index)[3]
        assert one.edge_ids.tolist() == induced.nonzero()[:, 0].tolist()
        assert torch.equal(one.edge_index, data.edge_index[:, one.edge_ids])


def test_depth_is_the_longest_chain_and_can_be_overridden():
    class Branches(torch.nn.Module):
        def __init__(self):
            super().__init__()
            self.a, self.b, self.c = GCNConv(4, 4), GCNConv(4, 4), GCNConv(4, 2)

        def forward(self, x, edge_index):
            return self.c(self.a(x, edge_index) + self.b(x, edge_index), edge_index)

    model, data = Branches(), random_graph(0, 60, 90)
    found, given = (
        gnnxai.Target(model, "node"),
        gnnxai.Target(model, "node", hops=1, layers=[model.a]),
    )
    prepared(found, data, [3])
    graph = prepared(given, data, [3]).graph
    assert found.traits.hops == 2
    assert len(given.run(graph).embeddings) == 1
    close(given.predict(graph), model(data.x, data.edge_index)[3:4].detach())


@pytest.mark.parametrize("name", ["GCN", "GraphSAGE", "GIN", "GAT"])
def test_pygs_model_classes(name):
    torch.manual_seed(0)
    model = getattr(stock_models, name)(4, 8, 2, 3, norm="batch_norm", jk="cat")
    data = random_graph(0, 40, 60)
    target = gnnxai.Target(model, "node")
    graph = prepared(target, data, range(40)).graph
    assert (target.traits.hops, target.traits.no_masks) == (2, None)
    close(target.predict(graph), model.eval()(data.x, data.edge_index).detach())


def test_given_edge_weights_reach_the_model():
    class Weighted(torch.nn.Module):
        def __init__(self):
            super().__init__()
            self.conv = GCNConv(4, 2, improved=True)

        def forward(self, x, edge_index, edge_weight):
            return self.conv(x, edge_index, edge_weight)

    model, data = Weighted(), random_graph(0, 20, 30)
    data.edge_weight = data.edge_attr[:, 0].abs()
    target = gnnxai.Target(model, "node")
    expected = model(data.x, data.edge_index, data.edge_weight).detach()
    close(target.predict(prepared(target, data, range(20)).graph), expected)
    assert target.traits.fast
    assert target.traits.weights_delete
