"""A ranking of noise comes with a warning, and what is not finite is never a success."""

import pytest
import torch
from torch import nn
from torch_geometric import nn as pyg
from torch_geometric.data import Data
from zoo import Detector, Net, Then, graphs, planted

import gnnxai
from gnnxai import GnnxaiError
from gnnxai import explainers as ex
from gnnxai.core.metric import Values
from gnnxai.sparsity import Penalty


class Sum(nn.Module):
    """`head` of the sum of the features that the edges carry."""

    def __init__(self, head):
        super().__init__()
        self.conv, self.head = pyg.SimpleConv(), head

    def forward(self, x, edge_index, batch):
        return self.head(pyg.global_add_pool(self.conv(x, edge_index), batch))


def star(*amounts):
    leaves = torch.arange(1, len(amounts) + 1)
    return Data(
        x=torch.tensor([0.0, *amounts])[:, None], edge_index=torch.stack([leaves, 0 * leaves])
    )


def warnings(model, data, method, output="logits"):
    return " ".join(gnnxai.explain(gnnxai.Target(model, "graph", output), data, method).warnings)


SMALL, LARGE = star(0.1, 0.2, 0.3, 0.4, 0.5), star(10, 20, 30, 40, 50)


@pytest.mark.parametrize(
    "method",
    [
        ex.Saliency(),
        ex.Grad(),
        ex.IntegratedGradients(),
        ex.GradCAM(),
        ex.CausalScreening(),
        ex.GNNExplainer(),
        ex.GNNExplainer(sparsity=Penalty(size=0.05)),
        ex.PGExplainer(epochs=3),
    ],
    ids=lambda method: type(method).__name__,
)
def test_an_ordinary_model_raises_no_doubt(method):
    assert warnings(Detector(), planted(8)[0][::2], method) == ""


@pytest.mark.parametrize("head", [torch.sigmoid, lambda z: torch.cat([z, -z], 1).softmax(1)])
def test_one_saturated_output_among_others_is_named(head):
    found = warnings(Sum(head), [SMALL, LARGE, SMALL], ex.CausalScreening(), "probs")
    assert found.startswith("The output is saturated in instance 1,")
    assert warnings(Sum(lambda z: z), [SMALL, LARGE], ex.CausalScreening()) == ""


def test_a_mask_that_the_penalty_rules_is_its_random_start():
    found = warnings(Net(), graphs(), ex.GNNExplainer(sparsity=Penalty(size=1000)))
    assert "still that of the random start in most instances" in found


@pytest.mark.parametrize("kind", [ex.GNNExplainer, ex.PGExplainer])
def test_no_gradient(kind):
    method = kind(epochs=2, sparsity=Penalty())
    assert "No gradient arrived" in warnings(Sum(torch.floor), LARGE, method)
    assert "No gradient" not in warnings(Sum(lambda z: z), SMALL, method)


@pytest.mark.parametrize("method", [ex.Saliency(), ex.Grad(), ex.IntegratedGradients()])
def test_gradients_at_rounding_level(method):
    """Dividing by the length leaves a sign, whose gradient cancels up to rounding."""
    model = Sum(lambda z: z / (z * z + 1e-20).sqrt())
    assert "rounding level" in warnings(model, star(0.3, 0.7, 1.1), method)


def test_scores_that_differ_by_rounding_alone():
    class Jitter(ex.Random):
        def explain(self, *arguments):
            return 1 + 2e-7 * super().explain(*arguments)

    assert "all equal" in warnings(Net(), graphs(), Jitter())


def test_an_output_that_ignores_one_graphs_edges():
    found = warnings(Sum(lambda z: z), [SMALL, SMALL, star(0, 0, 0)], ex.CausalScreening())
    assert found.startswith("Deleting edges leaves the model's output unchanged in instance 2,")


def test_attributions_that_miss_a_jump():
    model = Sum(lambda z: (1e4 * z).tanh() + 0.01 * z)
    assert "do not add up" in warnings(model, SMALL, ex.IntegratedGradients())
    assert warnings(Sum(torch.tanh), SMALL, ex.IntegratedGradients()) == ""


@pytest.mark.parametrize("position", [0, 4, 8])
def test_any_output_that_is_not_finite_is_refused_by_name(position):
    data = [star(*range(1, size + 2)) for size in range(9)]
    data[position].x *= -1
    with pytest.raises(GnnxaiError, match=rf"NaN or infinite .* instance {position}\."):
        warnings(Sum(lambda z: (z + 0.5).log()), data, ex.Random())


@pytest.mark.parametrize("value", [torch.nan, torch.inf])
def test_a_deletion_that_is_not_finite_is_no_success(value):
    """Only the edge that carries 4, by itself, gives the value."""
    target = gnnxai.Target(Sum(lambda z: z.masked_fill(z == 4, value)), "graph")
    result = gnnxai.explain(target, star(1, 2, 4), ex.CausalScreening())
    assert result.to_frame()["rank"].tolist() == [2, 0, 1]
    assert "NaN or infinite for some subgraphs" in result.warnings[0]

    result = gnnxai.explain(target, star(1, 2, 4), ex.Saliency())
    result.raw.units[0] = torch.tensor([1, 2, 4])
    frame = gnnxai.evaluate(target, result, ["acc_auc", "fidelity"])
    assert frame.loc["acc", "mean"].isna().tolist() == [True] * 3 + [False] * 7
    assert frame.loc[["acc_auc", "fidelity"], "undefined"].tolist() == [1, 1]
    for method in (ex.Gem(), ex.CXPlain(), ex.RGExplainer(pretrain=(0, 0), rollouts=20)):
        with pytest.raises(GnnxaiError, match="NaN or infinite for a subgraph of instance 0"):
            gnnxai.explain(target, star(1, 4), method)


def test_a_class_of_probability_zero_is_allowed():
    model = Then(Net(), lambda z: z.index_fill(1, torch.tensor(2), -torch.inf).log_softmax(1))
    assert warnings(model, graphs(), ex.CausalScreening(k=2), "log_probs") == ""


def test_an_infinite_value_of_a_metric_is_undefined():
    summary = Values(torch.tensor([[1, torch.inf, 3]]), True).summary()
    assert (summary["mean"], summary["undefined"]) == (2, 1)


def test_a_ranking_of_features_has_no_edge_metrics():
    target = gnnxai.Target(Net(), "graph")
    result = gnnxai.explain(target, graphs(), ex.CausalScreening(screen="features"))
    frame = gnnxai.evaluate(target, result, ["acc_auc", "time"])
    assert frame.loc[["acc_auc", "time"], "undefined"].tolist() == [5, 0]
    assert "no edge scores" in frame["warning"].iloc[0]
