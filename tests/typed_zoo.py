"""Small typed graphs and user-written models for links and types."""

import torch
from torch import nn
from torch_geometric import nn as pyg
from torch_geometric.data import HeteroData
from zoo import Net

RATES, RATED = ("user", "rates", "film"), ("film", "rev_rates", "user")
FOLLOWS = ("user", "follows", "user")
WIDTHS = {"user": 3, "film": 5}
METADATA = [*WIDTHS], [RATES, RATED, FOLLOWS]


def typed_graph(seed=0, users=7, films=6, ratings=9, follows=4):
    generator, data = torch.Generator().manual_seed(seed), HeteroData()
    for kind, count in zip(WIDTHS, (users, films), strict=True):
        data[kind].x = torch.randn(count, WIDTHS[kind], generator=generator)
    pairs = torch.randperm(users * films, generator=generator)[:ratings]
    data[RATES].edge_index = torch.stack([pairs // films, pairs % films])
    data[RATED].edge_index = data[RATES].edge_index.flip(0).flip(1)
    first = torch.randperm(users, generator=generator)[:follows]
    data[FOLLOWS].edge_index = torch.stack([first, (first + 2) % users])
    return data


class _Two(nn.Module):
    def __init__(self, layer):
        super().__init__()
        self.first, self.second = layer(), layer()

    def forward(self, x, edge_index):
        return self.second(self.first(x, edge_index).relu(), edge_index)


class _Stack(nn.Module):
    def __init__(self, layer):
        super().__init__()
        self.convs = nn.ModuleList([layer(), layer()])

    def forward(self, x, edge_index):
        for conv in self.convs:
            x = {kind: rows.tanh() for kind, rows in conv(x, edge_index).items()}
        return x


BODIES = {
    "to_hetero": lambda: pyg.to_hetero(_Two(lambda: pyg.SAGEConv((8, 8), 8)), METADATA),
    "to_hetero, GAT": lambda: pyg.to_hetero(
        _Two(lambda: pyg.GATConv((8, 8), 8, add_self_loops=False)), METADATA, aggr="mean"
    ),
    "HeteroConv": lambda: _Stack(
        lambda: pyg.HeteroConv({r: pyg.GraphConv(8, 8) for r in METADATA[1]})
    ),
    "HGTConv": lambda: _Stack(lambda: pyg.HGTConv(8, 8, METADATA, heads=2)),
    "HANConv": lambda: _Stack(lambda: pyg.HANConv(8, 8, METADATA, heads=2)),
}


class Typed(nn.Module):
    """Users' classes, a graph's, or with pairs those of (user, film)."""

    def __init__(self, body="to_hetero", task="node", outputs=3):
        super().__init__()
        with torch.random.fork_rng():
            torch.manual_seed(1)
            self.embed = nn.ModuleDict({k: nn.Linear(w, 8) for k, w in WIDTHS.items()})
            self.body, self.head, self.task = BODIES[body](), nn.Linear(8, outputs), task
            for weight in self.parameters():
                weight.data += 0.2 * torch.randn_like(weight)

    def forward(self, x_dict, edge_index_dict, edge_label_index=None, batch_dict=None):
        x = self.body({k: self.embed[k](v) for k, v in x_dict.items()}, edge_index_dict)
        if self.task == "link":
            return self.head(x["user"][edge_label_index[0]] * x["film"][edge_label_index[1]])
        if self.task == "graph":
            batch = batch_dict or dict.fromkeys(x)
            return self.head(sum(pyg.global_mean_pool(x[k], batch[k]) for k in x))
        return {kind: self.head(rows) for kind, rows in x.items()}


class Linker(nn.Module):
    def __init__(self, layer="gcn", outputs=1):
        super().__init__()
        self.encoder, self.outputs = Net(layer, None, 6), outputs

    def forward(self, x, edge_index, edge_label_index, edge_attr=None):
        first, second = self.encoder(x, edge_index, edge_attr)[edge_label_index]
        return (first * second.flip(1)).view(len(first), self.outputs, -1).sum(2).squeeze(1)


PAIRS = torch.tensor([[0, 3, 5], [2, 1, 4]])


def typed_setting(task, body="to_hetero"):
    """A model, what to explain, and the keyword that goes with it."""
    if task == "graph":
        return Typed(body, task), [typed_graph(seed) for seed in range(3)], {}
    which = {"nodes": ("user", [0, 3, 5])} if task == "node" else {"links": (RATES, PAIRS)}
    return Typed(body, task), typed_graph(), which
