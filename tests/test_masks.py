"""Alignment, sparsity, and the mask learners' objective."""

import copy
from dataclasses import replace

import pytest
import torch
from scipy.optimize import brentq
from torch_geometric.data import Data
from torch_geometric.explain.algorithm.utils import set_masks
from torch_geometric.nn import SimpleConv, global_add_pool
from zoo import Net, graphs, prepared, random_graph

import gnnxai
from gnnxai.align import Anchor, Embedding, GaussianMixture, MutualInformation
from gnnxai.align.anchor import find_anchors
from gnnxai.core.ops.seeding import uniform
from gnnxai.explainers import GNNExplainer, PGExplainer, Random
from gnnxai.explainers.shared.features import end_features
from gnnxai.explainers.shared.objective import Objective
from gnnxai.sparsity import Budget, Penalty


class Sum(torch.nn.Module):
    """h_v is the sum of the neighbours' features."""

    def __init__(self, pools):
        super().__init__()
        self.conv, self.pools = SimpleConv("sum"), pools

    def forward(self, x, edge_index, batch=None):
        h = self.conv(x, edge_index) * torch.tensor([1.0, -1])
        return global_add_pool(h, batch) if self.pools else h


def log_p(weight, label=0):
    """Of `Sum`, where one edge of this weight carries (1, 2)."""
    return torch.tensor([weight, -2.0 * weight]).log_softmax(0)[label].item()


def hand_loss(aligner, task, anchors=None):
    """Edges 1→0 and 2→0. Node 0 has h = (3, 4); masked by (1, 0.5) it has ĥ = (3, 2)."""
    graph = Data(
        x=torch.tensor([[0.0, 0], [3, 0], [0, 4]]), edge_index=torch.tensor([[1, 2], [0, 0]])
    )
    target = gnnxai.Target(Sum(task == "graph"), task)
    instances = prepared(target, graph, [0] if task == "node" else None)
    aligner = aligner.fit(target, instances)
    if anchors is not None:
        aligner = replace(aligner, anchors=(torch.tensor(anchors),))
    output = target.run(instances.graph, torch.tensor([1, 0.5]))
    return aligner.bind(target, instances, torch.tensor([0]))(output).item()


def test_embedding_loss_by_hand():
    assert hand_loss(Embedding(weight=2, normalize=False), "node") == pytest.approx(2 * 4)
    assert hand_loss(Embedding(scope="nodes", normalize=False), "graph") == pytest.approx(4)
    # The maxima differ by 2 and the means by 2/3.
    assert hand_loss(Embedding(normalize=False), "graph") == pytest.approx(4 + 4 / 9)
    # The three nodes' embeddings (3, 4), 0 and 0 have total variance 2 + 32/9.
    assert hand_loss(Embedding(), "node") == pytest.approx(4 / (2 + 32 / 9))
    # The margin's gradient is (1, 1) at the centre and 0 elsewhere: mean square 1/3.
    weighted = Embedding(scope="nodes", normalize=False, gradient_weighted=True)
    assert hand_loss(weighted, "node") == pytest.approx(4 * 3)


def test_anchor_loss_by_hand():
    found = hand_loss(Anchor(weight=3, normalize=False), "node", [[0.0, 0], [3, 4]])
    assert found == pytest.approx(3 * ((5 - 13**0.5) ** 2 + (0 - 2) ** 2) / 2, rel=1e-5)


def test_gaussian_mixture_loss_by_hand():
    def memberships(*distances):
        weights = (-(torch.tensor(distances) / min(distances)).square()).exp()
        return weights / (weights.sum() + 0.001)

    before, after = memberships(4.0, 3.0), memberships(2, 13**0.5)
    expected = 3 * (before * (before.log() - (after + 0.0001).log())).mean()
    found = hand_loss(GaussianMixture(weight=3), "node", [[3.0, 0], [0, 4]])
    assert found == pytest.approx(expected.item(), rel=1e-5)


def test_the_critic_tells_a_graphs_own_embedding_from_that_of_another():
    target = gnnxai.Target(Net("gin"), "graph")
    instances = prepared(target, graphs(40))
    loss = MutualInformation(steps=200).fit(target, instances).bind(target, instances, None)
    own = target.bind(instances.graph, wants="readout")()
    other = own._replace(embeddings=[rows.roll(1, 0) for rows in own.embeddings])
    # An even guess costs log 2 for each of 40 graphs and two poolings.
    assert loss(own) < 0.5 * 80 * 0.693 < 2 * 80 * 0.693 < loss(other)


def test_anchors_are_cluster_centres_with_a_logged_fallback(caplog):
    generator = torch.Generator().manual_seed(0)
    centres = 10 * torch.randn(20, 5, generator=generator)
    points = centres.repeat(30, 1) + 0.1 * torch.randn(600, 5, generator=generator)
    anchors, note = find_anchors(points, 20)
    assert (len(anchors), note) == (20, None)
    assert torch.cdist(centres, anchors).amin(1).max() < 0.15
    gnnxai.explain(gnnxai.Target(Net(), "graph"), graphs(3), GNNExplainer(epochs=1, align=Anchor()))
    assert "k-means" in caplog.text


def test_gnnexplainer_equals_a_plain_loop_over_stock_layers():
    model, graph = Net("gcn", "max").eval(), random_graph(0)
    target, penalty = gnnxai.Target(model, "graph"), Penalty(size=0.05, entropy=0.5)
    start, end = (
        gnnxai.explain(
            target, [graph], GNNExplainer(epochs=30, lr=lr, sparsity=penalty), directed=True
        )
        for lr in (0, 0.01)
    )
    logits = start.scores[0].logit().float().requires_grad_()
    optimiser, private = torch.optim.Adam([logits], 0.01, weight_decay=5e-4), copy.deepcopy(model)
    for _ in range(30):
        mask = logits.sigmoid()
        set_masks(private, mask, graph.edge_index, apply_sigmoid=False)
        loss = torch.nn.functional.cross_entropy(private(graph.x, graph.edge_index), end.classes)
        entropy = -(mask * mask.log() + (1 - mask) * (1 - mask).log()).mean()
        optimiser.zero_grad()
        (loss + 0.05 * mask.sum() + 0.5 * entropy).backward()
        optimiser.step()
    torch.testing.assert_close(end.scores[0].float(), logits.sigmoid(), atol=1e-4, rtol=1e-4)


@pytest.mark.parametrize("scale", [0, 1, 40])
def test_the_budget_is_spent_exactly_and_its_gradient_is_right(scale):
    instances = prepared(gnnxai.Target(Net(), "graph"), graphs(3))
    generator = torch.Generator().manual_seed(scale)
    logits = scale * torch.randn(instances.num_units, generator=generator, dtype=torch.float64)
    budget = Budget(low=0.3, high=0.3)
    sizes = instances.unit_ptr.diff().tolist()
    for z, mask in zip(
        logits.split(sizes), budget.mask(logits, instances, 0)[0].split(sizes), strict=True
    ):
        shift = brentq(lambda t, z=z: (z - t).sigmoid().mean().item() - 0.3, -500, 500)
        torch.testing.assert_close(mask, (z - shift).sigmoid(), atol=1e-4, rtol=1e-4)
    assert torch.autograd.gradcheck(
        lambda z: budget.mask(z, instances, 0)[0], logits.requires_grad_(), eps=1e-2, atol=1e-3
    )


def test_a_collapsed_mask_is_reported(caplog):
    target = gnnxai.Target(Net(), "graph")
    heavy = gnnxai.explain(target, graphs(), PGExplainer(lr=0.1, sparsity=Penalty(size=100)))
    assert "collapsed" in heavy.warnings[0]
    assert "collapsed" in caplog.text
    assert gnnxai.explain(target, graphs(), PGExplainer(lr=0.1, sparsity=Budget())).warnings == ()


def test_noise_is_uniform_and_never_hits_zero_or_one():
    draws = uniform(torch.arange(20_000_000))
    assert draws.logit().isfinite().all()
    assert draws.min() < 1e-6 < 1 - 1e-6 < draws.max()
    assert torch.histc(draws, 10, 0, 1).div(2e6).sub(1).abs().max() < 0.01


def test_a_seed_does_not_depend_on_the_others_and_a_fit_is_kept():
    target, data = gnnxai.Target(Net(), "graph"), graphs(8)
    method = PGExplainer(epochs=3, align=Embedding(), sparsity=Penalty())
    both, alone = (gnnxai.explain(target, data, method, seeds=seeds) for seeds in ([0, 1], [1]))
    torch.testing.assert_close(both.scores[1], alone.scores[0], atol=1e-4, rtol=1e-4)
    assert not both.deterministic
    assert not method.fitted
    again = gnnxai.explain(target, data[:2], both.explainer)
    assert again.explainer is both.explainer
    elsewhere = gnnxai.explain(target, data[:2], method, fit_on=data, seeds=[0, 1])
    assert torch.equal(elsewhere.scores, again.scores)
    with pytest.raises(gnnxai.GnnxaiError, match="another model"):
        gnnxai.explain(gnnxai.Target(Net(seed=1), "graph"), data, both.explainer)
    with pytest.raises(gnnxai.GnnxaiError, match="fitted for seeds"):
        gnnxai.explain(target, data, both.explainer, seeds=[7])


@pytest.mark.parametrize(
    ("settings", "step", "expected"),
    [
        ({}, 0, -log_p(0.25)),
        ({"loss_weight": 3}, 0, -3 * log_p(0.25)),
        ({}, 1, -log_p(0.75, label=1)),  # with the mask's edges taken away, the class should go
        ({"loss": "l1"}, 0, sum(abs(log_p(0.25, c) - log_p(1, c)) for c in range(2))),
        ({"align": Embedding(weight=2, normalize=False)}, 0, -log_p(0.25) + 2 * 0.75**2 * 5),
    ],
)
def test_the_objective_by_hand(settings, step, expected):
    """One edge, whose mask is 0.25, carries (1, 2) to the explained node."""
    graph = Data(x=torch.tensor([[0.0, 0], [1, 2]]), edge_index=torch.tensor([[1], [0]]))
    target = gnnxai.Target(Sum(False), "node")
    instances = prepared(target, graph, [0])
    method = GNNExplainer(sparsity=Budget(low=0.25, high=0.25), **settings).aligned(
        target, instances
    )
    objective = Objective(method, target, instances, torch.tensor([0]), 1, "message")
    loss = objective(torch.zeros(1, 1, requires_grad=True), step)
    assert loss.item() == pytest.approx(expected, rel=1e-4)


def test_a_tied_edge_reads_the_same_from_both_ends():
    path = Data(
        x=torch.tensor([[1.0, 5, 0, 0], [3, 2, 0, 0]]), edge_index=torch.tensor([[0, 1], [1, 0]])
    )
    for directed, expected in (False, [[3, 5, 1, 2]]), (True, [[3, 2, 1, 5], [1, 5, 3, 2]]):
        instances = prepared(gnnxai.Target(Net(), "graph"), path, directed=directed)
        assert torch.cat(end_features(path.x[:, :2], instances), 1).tolist() == expected


def test_seeds_draw_different_noise():
    scores = gnnxai.explain(
        gnnxai.Target(Net(), "graph"), graphs(40), Random(), seeds=range(3)
    ).scores
    assert (torch.corrcoef(scores) - torch.eye(3)).abs().max() < 0.2
