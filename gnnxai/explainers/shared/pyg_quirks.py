"""What some of PyG's algorithms and layers need in order to give right answers."""

from collections.abc import Iterator
from contextlib import contextmanager
from importlib.util import find_spec

import numpy as np
from torch import Tensor, nn
from torch_geometric import explain as pyg
from torch_geometric.nn.conv import MessagePassing

from gnnxai.core.ops.seeding import seeded
from gnnxai.core.system.errors import UnsupportedError, missing_extra, require


@contextmanager
def seeded_with_numpy(seed: int) -> Iterator[None]:
    """NumPy's global generator too, from which some algorithms draw."""
    with seeded(seed):
        state = np.random.get_state()
        np.random.seed(seed % 2**32)
        try:
            yield
        finally:
            np.random.set_state(state)


def maskable(model: nn.Module) -> nn.Module:
    """Give every layer of a private copy the `propagate` that applies PyG's masks.

    A layer whose parent class was built first falls back on the parent's compiled `propagate`,
    which ignores masks and may take other arguments.
    """
    for layer in model.modules():
        kind = type(layer)
        if getattr(kind, "_orig_propagate", len).__module__.endswith("_propagate"):
            mended = {"_orig_propagate": MessagePassing.propagate, "__module__": kind.__module__}
            layer.__class__ = type(kind.__name__, (kind,), mended)
    return model


def require_usable(algorithm: pyg.ExplainerAlgorithm, model: nn.Module) -> None:
    if is_pgm(algorithm) and find_spec("pgmpy") is None:
        raise missing_extra("PyG's PGMExplainer", "pgm")
    if not isinstance(algorithm, pyg.GraphMaskExplainer):
        return
    count = algorithm.num_layers
    layers = [layer for layer in model.modules() if isinstance(layer, MessagePassing)]
    if not all(hasattr(layer, "in_channels") for layer in layers):
        raise UnsupportedError(
            "PyG's GraphMaskExplainer needs layers with in_channels and out_channels, as GCNConv "
            "has. GNNExplainer would work."
        )
    require(count == len(layers), f"num_layers is {count}, and the model has {len(layers)}.")


def is_pgm(algorithm: pyg.ExplainerAlgorithm) -> bool:
    return type(algorithm).__name__ == "PGMExplainer"  # importing its package warns


def prepare_pgm(algorithm: pyg.ExplainerAlgorithm, x: Tensor, task: str) -> Tensor | None:
    """Fit a private PGMExplainer to an instance. For a graph, give what it must get as `target`.

    It takes that not as a class, but as the column of its samples that holds their outcome. For a
    node, `max_subgraph_size` only cuts a mask that we do not read, and can raise a KeyError.
    """
    if task != "graph":
        algorithm.max_subgraph_size = None
        return None
    algorithm.max_subgraph_size = min(algorithm.max_subgraph_size or 0, len(x) - 1)
    return x.new_full((1,), len(x)).long()
