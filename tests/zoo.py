"""Small graphs and user-written models for the tests."""

import networkx as nx
import torch
import torch.nn.functional as F
from torch import nn
from torch_geometric import nn as pyg
from torch_geometric.data import Data
from torch_geometric.utils import degree, scatter, sort_edge_index

from gnnxai.cli import compose
from gnnxai.core.prepare import prepare
from gnnxai.datasets.base import undirected
from gnnxai.runner.config import Job

WIDTH = 8


def random_graph(seed, nodes=8, edges=10, directed=False):
    generator = torch.Generator().manual_seed(seed)
    pairs = list(nx.gnm_random_graph(nodes, edges, seed=seed, directed=directed).edges)
    edge_index = torch.tensor(pairs).T if directed else undirected(pairs)
    edge_attr = torch.randn(edges, 3, generator=generator).repeat_interleave(2 - directed, 0)
    order = torch.randperm(edge_index.size(1), generator=generator)
    x = torch.randn(nodes, 4, generator=generator)
    return Data(x=x, edge_index=edge_index[:, order], edge_attr=edge_attr[order])


def graphs(count=5):
    return [random_graph(seed, 6 + seed % 4, 6 + seed % 5) for seed in range(count)]


class Handmade(pyg.MessagePassing):
    """Normalises by out-degree, and sorts its edges."""

    def __init__(self, a, b):
        super().__init__("add")
        self.lin = nn.Linear(a, b)

    def forward(self, x, edge_index):
        edge_index = sort_edge_index(edge_index)
        scale = 1 / (1 + degree(edge_index[0], len(x)))
        return self.lin(x + self.propagate(edge_index, x=x * scale[:, None]))


class NoMessages(nn.Module):
    def __init__(self, a, b):
        super().__init__()
        self.lin = nn.Linear(a, b)

    def forward(self, x, edge_index):
        return self.lin(x + scatter(x[edge_index[0]], edge_index[1], 0, len(x)))


def mlp(a, b):
    return nn.Sequential(nn.Linear(a, b), nn.ReLU(), nn.Linear(b, b))


LAYERS = {
    "gcn": pyg.GCNConv,
    "gcn_no_loops": lambda a, b: pyg.GCNConv(a, b, add_self_loops=False),
    "gcn_cached": lambda a, b: pyg.GCNConv(a, b, cached=True),
    "gcn_backwards": lambda a, b: pyg.GCNConv(a, b, flow="target_to_source"),
    "graphconv": pyg.GraphConv,
    "sage": pyg.SAGEConv,
    "sage_max": lambda a, b: pyg.SAGEConv(a, b, aggr="max"),
    "gin": lambda a, b: pyg.GINConv(mlp(a, b)),
    "gine": lambda a, b: pyg.GINEConv(mlp(a, b), edge_dim=3),
    "appnp": lambda a, b: pyg.APPNP(2, 0.2),
    "gat": lambda a, b: pyg.GATConv(a, b // 2, heads=2),
    "gatv2": lambda a, b: pyg.GATv2Conv(a, b),
    "transformer": lambda a, b: pyg.TransformerConv(a, b // 2, heads=2),
    "sg": lambda a, b: pyg.SGConv(a, b, K=2),
    "handmade": Handmade,
}


class Net(nn.Module):
    def __init__(self, layer="gcn", pool="mean", outputs=3, depth=2, seed=0):
        super().__init__()
        with torch.random.fork_rng():
            torch.manual_seed(seed)
            make = LAYERS.get(layer, layer)
            self.embed = nn.Linear(4, WIDTH)
            self.convs = nn.ModuleList(make(WIDTH, WIDTH) for _ in range(depth))
            self.head = nn.Linear(WIDTH, outputs)
            for weight in self.parameters():
                weight.data += 0.2 * torch.randn_like(weight)
        self.pool = pool

    def forward(self, x, edge_index, edge_attr=None, batch=None):
        x = self.embed(x)
        for conv in self.convs:
            x = conv(x, edge_index, *[edge_attr][: isinstance(conv, pyg.GINEConv)])
            x = (F.normalize(x) if self.pool == "max" else x).relu()
        return self.head(getattr(pyg, f"global_{self.pool}_pool")(x, batch) if self.pool else x)


class Then(nn.Module):
    """A model with a function applied to its output."""

    def __init__(self, model, function):
        super().__init__()
        self.model, self.function = model, function

    def forward(self, x, edge_index, edge_attr=None, batch=None):
        return self.function(self.model(x, edge_index, edge_attr, batch))


def deleted(graph, keep, drop_isolated):
    """By plain PyG. Only a node that loses its last edge is dropped, and not if all do."""
    rest = graph.edge_subgraph(keep)
    if not drop_isolated or not rest.num_edges:
        return rest
    before, after = (set(g.edge_index.flatten().tolist()) for g in (graph, rest))
    return rest.subgraph(torch.tensor([n not in before - after for n in range(graph.num_nodes)]))


def stock(model, graph, keep=None, drop_isolated=False):
    """The model's own output on the graph, with edges deleted by plain PyG."""
    if keep is not None:
        graph = deleted(graph, keep, drop_isolated)
    with torch.no_grad():
        return model.eval()(graph.x, graph.edge_index, graph.edge_attr)


class Detector(nn.Module):
    """Predicts class 1 exactly when a node of type 1 is joined to one of type 2."""

    def __init__(self):
        super().__init__()
        self.conv = pyg.GraphConv(3, 1)
        self.conv.lin_rel.weight.data = torch.tensor([[0.0, 1, 0]])
        self.conv.lin_rel.bias.data = torch.tensor([-1.0])
        self.conv.lin_root.weight.data = torch.tensor([[0.0, 0, 1]])

    def forward(self, x, edge_index, batch=None):
        return 6 * pyg.global_add_pool(self.conv(x, edge_index).relu(), batch) - 3


def planted(count, stars=False):
    """Trees with a node of type 1 and one of type 2, which are joined in every other graph."""
    found, truth = [], []
    for i in range(count):
        tree = nx.star_graph(8) if stars else nx.random_labeled_tree(9, seed=i)
        u, v = list(tree.edges if i % 2 == 0 else nx.non_edges(tree))[i % 7]
        kind = torch.zeros(9, dtype=torch.long)
        kind[u], kind[v] = 1, 2
        edge_index = undirected(list(tree.edges))
        found.append(Data(x=F.one_hot(kind, 3).float(), edge_index=edge_index))
        truth.append(kind[edge_index].sum(0) == 3)
    return found, truth


def prepared(target, *arguments, **options):
    """The instances, with `target` left as it was checked on them."""
    checked, instances = prepare(target, *arguments, **options)
    target.traits = checked.traits
    return instances


def job(*overrides):
    return Job.of(compose(overrides))
