"""A user's program against release 0.1 (commit 136ea2d). Never adapt it to a later release."""

import json
import sys
from dataclasses import dataclass, field, replace
from typing import ClassVar

import torch
from gnnxai.core.errors import require_count
from gnnxai.core.target import Target
from torch_geometric import explain as pyg
from torch_geometric.data import Data
from torch_geometric.nn import GCNConv, global_mean_pool

import gnnxai
from gnnxai import explainers as ex
from gnnxai.align import Anchor, Embedding
from gnnxai.core import segments
from gnnxai.core.explanation import Explanation
from gnnxai.core.metric import Metric, Values
from gnnxai.pyg import FromPyG, ToPyG
from gnnxai.sparsity import Budget, Penalty


class Model(torch.nn.Module):
    def __init__(self, pools):
        super().__init__()
        self.first, self.second, self.pools = GCNConv(4, 8), GCNConv(8, 2), pools
        for weight in self.parameters():
            weight.data = torch.arange(weight.numel()).mul(1.7).sin().view_as(weight)

    def forward(self, x, edge_index, batch=None):
        x = self.second(self.first(x, edge_index).relu(), edge_index)
        return global_mean_pool(x, batch) if self.pools else x


def wheel(size):
    rim = torch.arange(1, size)
    pairs = torch.cat([torch.stack([0 * rim, rim]), torch.stack([rim[1:], rim[:-1]])], 1)
    x = torch.arange(4 * size).mul(0.9 * size).cos().view(size, 4)
    return Data(x=x, edge_index=torch.cat([pairs, pairs.flip(0)], 1), charge=x[:, 0].square())


@dataclass(frozen=True, kw_only=True)
class Charged(gnnxai.Explainer):
    """Learns a number, and reads an attribute that the model does not take."""

    mean: float | None = field(default=None)

    @property
    def fitted(self):
        return self.mean is not None

    def fit(self, target, instances, classes, seeds):
        return replace(self, mean=float(instances.graph.attribute("charge").mean()))

    def explain(self, target, instances, classes, seeds):
        graph = instances.graph
        full = target.run(graph, instances.to_edges(torch.ones(instances.num_units))).logits
        bare = target.predict(graph.keep(graph.edge_index[0] < 0))
        change = (full - bare)[instances.unit_owner, 0]
        return (graph.attribute("charge")[instances.unit_ends].sum(0) - self.mean) * change


@dataclass(frozen=True, kw_only=True)
class Mass(Metric):
    higher_is_better: ClassVar[bool] = False

    def measure(self, target: Target, result: Explanation, truth):
        require_count("instances", len(result))
        owner = result.instances.unit_owner
        return {"mass": Values(segments.total(result.raw.units, owner, len(result)), False)}


class Square:
    """A sparsity rule that has only the two methods."""

    def mask(self, logits, instances, step):
        return logits.sigmoid(), 0.01 * logits.sigmoid().square().sum()

    def scores(self, logits, instances):
        return logits.sigmoid()


def main():
    graphs, found = [wheel(size) for size in (5, 6, 7)], {}
    target = gnnxai.Target(Model(True), "graph", "logits", hops=None, layers=None, fast=True)
    methods = {
        "own": Charged(),
        "own sparsity": ex.GNNExplainer(epochs=5, sparsity=Square()),
        "gnnexplainer": ex.GNNExplainer(epochs=5, align=Anchor(groups=2), sparsity=Penalty()),
        "pgexplainer": ex.PGExplainer(epochs=2, align=Embedding(), sparsity=Budget()),
        "screening": ex.CausalScreening(k=3),
        "cxplain": ex.CXPlain(epochs=2),
        "gem": ex.Gem(epochs=2),
        "attention": ex.Attention(steps=2),
        "ig": ex.IntegratedGradients(),
        "pyg": FromPyG(algorithm=pyg.GNNExplainer(epochs=2)),
    }
    for name, method in methods.items():
        result = gnnxai.explain(target, graphs, method, seeds=[0, 1], fit_on=graphs[1:])
        again = gnnxai.explain(target, graphs[0], result.explainer, seeds=[1])
        frame = gnnxai.evaluate(target, result, ["fidelity", "acc_auc", Mass()])
        found[name] = [*again.scores[0, :7].tolist(), *frame["mean"].loc[["fidelity", "mass"]]]
    result.save(sys.argv[1])
    found["columns"] = [len(gnnxai.Explanation.load(sys.argv[1]).to_frame().columns)]

    nodes = gnnxai.Target(Model(False), task="node")
    result = gnnxai.explain(nodes, graphs[2], ex.Saliency(), nodes=[3], classes=1, directed=True)
    found["nodes"] = result[0].to_pyg(graphs[2]).edge_mask.tolist()
    config = {"mode": "multiclass_classification", "task_level": "node", "return_type": "raw"}
    theirs = pyg.Explainer(Model(False), ToPyG(ex.Grad()), "model", config, None, "object")
    found["to pyg"] = theirs(graphs[0].x, graphs[0].edge_index, index=1).edge_mask.tolist()
    print(json.dumps(found))


if __name__ == "__main__":
    main()
