"""What a GPU needs, as far as a CPU can show it. `test_contracts.py` tests a real one."""

import collections

import pytest
import torch
from torch.overrides import TorchFunctionMode
from torch.utils._python_dispatch import TorchDispatchMode
from torch_geometric.data import Data
from zoo import Net, graphs, prepared

import gnnxai
from gnnxai import cli, workers
from gnnxai import explainers as ex
from gnnxai.align import Anchor
from gnnxai.core.graphs.collate import collate
from gnnxai.core.model import tolerance
from gnnxai.core.ops import seeding, sparse
from gnnxai.core.running import run
from gnnxai.core.system import devices
from gnnxai.datasets.base import undirected
from gnnxai.experiments.plan import Step
from gnnxai.sparsity import Penalty, budget

CPU, CUDA = torch.device("cpu"), torch.device("cuda")


def test_kernels_are_deterministic_until_the_last_block_ends(monkeypatch):
    monkeypatch.setenv("CUBLAS_WORKSPACE_CONFIG", ":16:8")
    first, second = devices.deterministic(CUDA), devices.deterministic(CUDA)
    for block in (first, second):
        block.__enter__()
    first.__exit__(None, None, None)
    inside = torch.are_deterministic_algorithms_enabled()
    second.__exit__(None, None, None)
    assert (inside, torch.are_deterministic_algorithms_enabled()) == (True, False)


class Rounds(TorchFunctionMode):
    def __init__(self, name):
        super().__init__()
        self.name = name

    def __torch_function__(self, func, types, args=(), kwargs=None):
        if func.__name__ == self.name:
            args = [value.half().float() for value in args]  # ten bits, as TF32 has
        return func(*args, **(kwargs or {}))


def test_the_tolerance_follows_the_precision_of_what_the_model_uses():
    models = torch.nn.Linear(1, 1), torch.nn.Conv2d(1, 1, 1)
    for name, expected in (("", [1e-4, 1e-4]), ("conv2d", [1e-4, 5e-3]), ("matmul", [5e-3] * 2)):
        with Rounds(name):
            assert [tolerance._rounding(model, CPU) for model in models] == expected


@pytest.mark.parametrize(
    "use",
    [
        lambda x, i: x[i],
        lambda x, i: x.T[:, i],
        lambda x, i: x.index_select(0, i),
        lambda x, i: x.index_add(0, i, x[:2]),
        lambda x, i: x.scatter_add_(0, i[:, None], x + 1),
        lambda x, i: x.index_put_((i,), x[:2] + 1),
        lambda x, i: torch.nn.functional.embedding(i, x),
    ],
)
def test_a_bad_index_never_reaches_the_device(use):
    with devices.in_range(CUDA):
        use(torch.ones(3, 5), torch.tensor([0, 2]))
        with pytest.raises(IndexError, match="out of range for an axis of size 3"):
            use(torch.ones(3, 5), torch.tensor([0, 3]))


def test_a_device_without_float64_computes_on_the_cpu(caplog):
    class Mps(TorchDispatchMode):
        def __torch_dispatch__(self, func, types, args=(), kwargs=None):
            if (kwargs or {}).get("dtype") == torch.float64:
                raise TypeError("no float64")
            return func(*args, **(kwargs or {}))

    with Mps():
        assert gnnxai.Target(Net(), "graph", device="meta").device == CPU
    assert "no float64" in caplog.text


@pytest.mark.parametrize("spread", [0, 1, 10, 40])
@pytest.mark.parametrize("share", [0.05, 0.4, 0.7])
def test_the_budget_is_spent_alike_on_a_device(spread, share):
    bare = Data(x=torch.ones(1, 4), edge_index=torch.empty(2, 0), edge_attr=torch.ones(0, 3))
    instances = collate([bare, *graphs(30)])
    logits = spread * torch.randn(instances.num_units, generator=torch.Generator().manual_seed(0))
    masks = (spend(logits, instances, share) for spend in (budget._on_device, budget._on_host))
    torch.testing.assert_close(*masks, atol=2e-3, rtol=0)


def test_noise_in_torch_is_the_hash_in_numpy():
    keys = torch.tensor([0, 1, -1, 2**63 - 1, -(2**63), 123456789])
    for step in (-4, 0, 29):
        bits = seeding.mix(keys.numpy(), step).view("uint64") >> 41
        assert seeding.uniform(keys, step).tolist() == ((bits + 0.5) / 2**23).tolist()


class Waits(TorchFunctionMode):
    """Counts the calls for which the host would wait for a GPU."""

    def __init__(self):
        super().__init__()
        self.calls = collections.Counter()

    def __torch_function__(self, func, types, args=(), kwargs=None):
        name = getattr(func, "__name__", "")
        self.calls[name] += name in ("cpu", "numpy", "item", "tolist", "nonzero", "max", "__bool__")
        return func(*args, **(kwargs or {}))


@pytest.mark.parametrize("kind", [ex.GNNExplainer, ex.PGExplainer])
@pytest.mark.parametrize("settings", [{}, {"sparsity": Penalty(), "align": Anchor(groups=2)}])
def test_no_step_waits_for_the_device(kind, settings, monkeypatch):
    monkeypatch.setattr(sparse, "compiled", lambda _: False)
    monkeypatch.setattr(budget, "_on_host", budget._on_device)
    target, counts = gnnxai.Target(Net("gcn", "mean"), "graph"), []
    instances = prepared(target, graphs())
    for epochs in (2, 2, 5):
        with Waits() as waits:
            run(target.having(unfused="a GPU"), instances, kind(epochs=epochs, **settings), (0,))
        counts.append(+waits.calls)
    assert counts[1]
    assert counts[1] == counts[2]


@pytest.mark.parametrize("method", [ex.Saliency(), ex.Grad(), ex.IntegratedGradients()])
@pytest.mark.parametrize("fast", ["fused", "sparse"])
def test_symmetric_edges_tie_although_their_sums_round_differently(method, fast):
    # Three arms on node 0. Each lists the same five leaves in another order.
    generator = torch.Generator().manual_seed(0)
    leaves, ends = torch.randn(5, 4, generator=generator), torch.randn(2, 4, generator=generator)
    orders = [torch.randperm(5, generator=generator) for _ in range(3)]
    pairs = [(0, 1), (0, 2), (0, 3), *((1 + k // 5, 4 + k) for k in range(15))]
    x = torch.cat([ends[[0, 1, 1, 1]], *(leaves[order] for order in orders)])
    target = gnnxai.Target(Net("gcn", "max"), "graph")
    instances = prepared(target, Data(x=x, edge_index=undirected(pairs)))
    target = target.having(unfused=None if fast == "fused" else "a GPU")
    assert len(run(target, instances, method, (0,)).raw.units.unique()) == 6


@pytest.mark.parametrize(
    ("given", "device"),
    [
        ("device=cuda hydra.launcher.gpus_per_node=1", "cuda"),
        ("device=auto hydra.launcher.gres=gpu:1", "cuda"),
        ("device=cpu hydra.launcher.gpus_per_node=1", "cpu"),
        ("", "cpu"),
    ],
)
def test_slurm_jobs_are_planned_for_the_device_that_they_get(
    given, device, gnnxai_command, monkeypatch, tmp_path
):
    monkeypatch.setattr(cli, "_launch", lambda _: None)
    small = "experiment=gaps-ba-shapes", "profile=quick"
    gnnxai_command(*small, "hydra/launcher=submitit_slurm", *given.split())
    (plan,) = tmp_path.rglob("plan.json")
    assert {step.config["device"] for step in Step.read(plan)} == {device}


def test_workers_take_the_visible_gpus_in_turn(monkeypatch):
    monkeypatch.setattr(torch.cuda, "device_count", lambda: 2)
    monkeypatch.setenv("CUDA_VISIBLE_DEVICES", "3,5")
    backend = workers._Separate(None)
    backend._n_jobs = 3
    found = [backend._environment(thread)["CUDA_VISIBLE_DEVICES"] for thread in (70, 80, 90, 80)]
    assert found == ["3", "5", "3", "5"]
