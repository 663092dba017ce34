"""Small molecules with a known rule, and a model that follows it exactly."""

from itertools import product

import torch
from torch import nn
from torch_geometric.nn import GraphConv, global_add_pool

from gnnxai.datasets.smiles import from_strings

BODIES = [
    "C",
    "CC",
    "CCC",
    "CC(C)C",
    "CCCCC",
    "c1ccccc1",
    "Cc1ccccc1",
    "C1CCCCC1",
    "c1ccccc1CC",
    "C1CCCC1",
]
ENDS = ["O", "Cl", "N", "C", "CO", "CCl"]
SMILES = [body + end for body, end in product(BODIES, ENDS)]


def rule(smiles):
    return 2.0 * smiles.count("O") - 1.0 * smiles.count("Cl")


def molecules(smiles=SMILES):
    graphs = from_strings(smiles, {"features": "basic", "elements": ["C", "N", "O", "Cl"]})[0]
    for number, graph in enumerate(graphs):
        graph.name, graph.y = f"compound {number}", torch.tensor([rule(graph.smiles)])
    return graphs


class Rule(nn.Module):
    """An oxygen adds 2 and a chlorine takes 1, through their bonds."""

    def __init__(self, features=22):
        super().__init__()
        self.conv = GraphConv(features, 1, bias=False)
        nn.init.zeros_(self.conv.lin_root.weight)
        self.conv.lin_rel.weight.data = 2 * torch.eye(features)[2:3] - torch.eye(features)[5:6]

    def forward(self, x, edge_index, batch):
        return global_add_pool(self.conv(x, edge_index), batch)


def table(**columns):
    """A CSV of the molecules, with a function of the SMILES for each further column."""
    rows = [
        [f"compound {number}", smiles, *(str(value(smiles)) for value in columns.values())]
        for number, smiles in enumerate(SMILES)
    ]
    return "".join(",".join(row) + "\n" for row in [["name", "smiles", *columns], *rows])
