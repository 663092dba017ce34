"""The tables of docs/support.md, from trying everything. Run this file to rewrite them."""

import dataclasses
import inspect
import re
from functools import cache
from pathlib import Path

import torch
from test_contracts import method, options, setting
from torch import nn
from torch_geometric.nn import conv, global_mean_pool
from typed_zoo import BODIES, PAIRS, Linker, typed_setting
from zoo import NoMessages, graphs, mlp, random_graph

import gnnxai
from gnnxai.core.graphs.items import LEVELS
from gnnxai.core.prepare import prepare
from gnnxai.core.running import run

PAGE = Path(__file__).parents[1] / "docs/support.md"
START = "## Tasks"
METHODS = [name for name in options("explainer") if name not in ("random", "prior")]
# These ask nothing of a layer that Occlusion does not.
LIKE_OCCLUSION = ("block_screening", "counterfactual", "recommended", "shapley", "subgraphx")
QUICK = {"epochs": 1, "steps": 2, "k": 2, "episodes": 2, "pretrain": (0, 0)}
SETTINGS = {
    "K": 2,
    "alpha": 0.2,
    "num_layers": 2,
    "num_relations": 2,
    "dim": 3,
    "kernel_size": 2,
    "edge_dim": 3,
    "filter_size": 2,
    "aggregators": ["mean", "max"],
    "scalers": ["identity", "amplification"],
    "deg": torch.tensor([1, 4, 4, 2]),
    "num_node_types": 1,
    "num_edge_types": 2,
}
BUILT = {
    "GINConv": lambda: conv.GINConv(mlp(4, 4)),
    "GINEConv": lambda: conv.GINEConv(mlp(4, 4), edge_dim=3),
    "EdgeConv": lambda: conv.EdgeConv(mlp(8, 4)),
    "NNConv": lambda: conv.NNConv(4, 4, nn.Linear(3, 16)),
    "EGConv": lambda: conv.EGConv(4, 4, num_heads=2),
    "CGConv": lambda: conv.CGConv(4, 3),
    "SignedConv": lambda: conv.SignedConv(4, 2, True),
    "PointNetConv": lambda: conv.PointNetConv(mlp(7, 4)),
    "PPFConv": lambda: conv.PPFConv(mlp(8, 4)),
    "PointGNNConv": lambda: conv.PointGNNConv(mlp(4, 3), mlp(7, 4), mlp(4, 4)),
    "GPSConv": lambda: conv.GPSConv(4, conv.GCNConv(4, 4)),
    "DirGNNConv": lambda: conv.DirGNNConv(conv.SAGEConv(4, 4)),
    "MixHopConv": lambda: conv.MixHopConv(4, 2, [0, 2]),
    "GeneralConv": lambda: conv.GeneralConv(4, 4, 3),
    "No MessagePassing": lambda: NoMessages(4, 4),
}
READ_EDGE_FEATURES = ("GINE", "NN", "CG", "General", "GMM", "PDN", "HEAT", "Spline")
NOT_RUN = {
    "PANConv": "it needs torch-sparse",
    "SplineConv": "it needs a compiled extension of PyG",
    "HypergraphConv": "its index joins nodes to hyperedges, which are no edges",
    "MeshCNNConv": "it needs a mesh, in which each node has four ordered neighbours",
}


def layer_names():
    """All that pass messages on an `edge_index`, and the wrappers of such."""
    found = {getattr(conv, name).__name__: getattr(conv, name) for name in conv.__all__}
    return [
        name
        for name, kind in sorted(found.items())
        if any(p.endswith("edge_index") for p in inspect.signature(kind.forward).parameters)
        and (issubclass(kind, conv.MessagePassing) or not name.startswith(("CuGraph", "WL")))
    ]


class OneLayer(nn.Module):
    def __init__(self, name):
        super().__init__()
        with torch.random.fork_rng():
            torch.manual_seed(0)
            self.conv = BUILT[name]() if name in BUILT else self.built(getattr(conv, name))
            self.embed, self.head = nn.Linear(4, 4), nn.Linear(4, 3)
            for weight in self.parameters():  # far from the start, at which attention is even
                weight.data += 0.4 * torch.randn_like(weight)
        self.names = [*inspect.signature(self.conv.forward).parameters]
        self.reads_features = name.removesuffix("Conv") in READ_EDGE_FEATURES

    @staticmethod
    def built(kind):
        given = inspect.signature(kind.__init__).parameters.values()
        needed = [p.name for p in given if p.default is p.empty and p.kind is not p.VAR_KEYWORD]
        return kind(**{name: SETTINGS.get(name, 4) for name in needed[1:]})

    def forward(self, x, edge_index, edge_attr, batch=None):
        x, kind = self.embed(x), (edge_attr[:, 0] > 0).long()
        given = {"x": x[:, None] if type(self.conv) is conv.DNAConv else x, "x_0": x}
        given |= {"edge_index": edge_index, "batch": batch, "edge_type": kind}
        given |= {"pos": x[:, :3], "normal": x[:, 1:], "node_type": x.new_zeros(len(x)).long()}
        given |= {"edge_attr": edge_attr} if self.reads_features else {}
        if "pos_edge_index" in self.names:
            given["pos_edge_index"] = edge_index[:, kind == 1]
            given["neg_edge_index"] = edge_index[:, kind == 0]
        x = self.conv(**{name: given[name] for name in self.names if name in given})
        return self.head(global_mean_pool(x.tanh(), batch))


def outcome(target, instances, name, **settings):
    """The word "works", or the reason for the refusal."""
    explainer = method(f"explainer={name}")
    if settings and not hasattr(explainer, "level"):
        return "It scores edges alone."
    quick = {key: value for key, value in QUICK.items() if hasattr(explainer, key)}
    try:
        explainer = dataclasses.replace(explainer, **quick, **settings)
        result = run(target, instances, explainer, (0,), quiet=True)
    except gnnxai.GnnxaiError as error:
        return str(error)
    assert result.to_frame().score.nunique() > 1 or name in ("gem", "gradcam", "att"), name
    return "works"


def tried(model, data, which, task, methods=METHODS, **settings):
    target, instances = prepare(gnnxai.Target(model, task), data, *which.values())
    return {name: outcome(target, instances, name, **settings) for name in methods}


@cache
def by_task():
    found = {f"{task}s": tried(*setting(task), task) for task in ("graph", "node")}
    found["links"] = tried(Linker(), random_graph(0, 14, 15), {"links": PAIRS}, "link")
    for task in ("graph", "node", "link"):
        found[f"typed {task}s"] = tried(*typed_setting(task), task)
    return found


@cache
def by_level():
    found = {level: tried(*setting("graph"), "graph", level=level) for level in LEVELS[1:]}
    for level, outcomes in found.items():
        target, instances = prepare(gnnxai.Target(setting("graph")[0], "graph"), graphs(2))
        kind = {"nodes": "object", "features": "common_attributes"}.get(level, level)
        algorithm = dataclasses.replace(
            method("explainer=pyg"), node_mask_type=kind, edge_mask_type=None
        )
        assert run(target, instances, algorithm, (0,), quiet=True).level == level
        outcomes["pyg"] = "works"
    return found


@cache
def by_layer():
    methods = [name for name in METHODS if name not in LIKE_OCCLUSION]
    found = {
        name: tried(OneLayer(name), graphs(2), {}, "graph", methods)
        for name in [*layer_names(), "No MessagePassing"]
        if name not in NOT_RUN
    }
    return found | {name: tried(*typed_setting("node", name), "node", methods) for name in BODIES}


def _reason(message):
    """Less the method's name, the advice, and figures that depend on rounding."""
    message = re.sub(
        r"^The level of \w+ must be one of (\w+), (\w+);.*", r"It scores \1 and \2", message
    )
    message = re.sub(r"^(PyG's )?\w+ (needs|cannot)", r"It \2", message)
    return re.sub(r" \([^)]*\d[^)]*\)", "", message).split(". ")[0].rstrip(".") + "."


def tables():
    reasons, lines = {}, []

    def cell(text):
        return (
            text if text == "works" else f"({reasons.setdefault(_reason(text), len(reasons) + 1)})"
        )

    for title, columns in (("Tasks", by_task()), ("Levels", by_level())):
        lines += [f"## {title}", "", f"| `explainer=` | {' | '.join(columns)} |"]
        lines += ["|---" * (len(columns) + 1) + "|"]
        for name in METHODS:
            lines += [f"| `{name}` | {' | '.join(cell(c[name]) for c in columns.values())} |"]
        lines += [""]
    groups = {}
    for layer, outcomes in by_layer().items():
        refused = {}
        for name, text in outcomes.items():
            if text != "works":
                refused.setdefault(cell(text), []).append(f"`{name}`")
        text = "; ".join(f"{', '.join(names)} {number}" for number, names in refused.items())
        groups.setdefault(f"All but {text}" if text else "All", []).append(layer)
    like = ", ".join(f"`{name}`" for name in LIKE_OCCLUSION)
    lines += ["## Layers", "", f"`occlusion` stands for {like}.", ""]
    lines += ["| Layer | Methods that work |", "|---|---|"]
    lines += [f"| {'; '.join(layers)} | {text} |" for text, layers in sorted(groups.items())]
    lines += [f"| {layer} | Not run: {why} |" for layer, why in NOT_RUN.items()]
    lines += ["", "## Reasons", "", *(f"{n}. {text}" for text, n in reasons.items())]
    return "\n".join(lines) + "\n"


if __name__ == "__main__":
    PAGE.write_text(PAGE.read_text().partition(START)[0] + tables())
