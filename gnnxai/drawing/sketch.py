"""An instance as the few numbers from which a page draws it."""

from collections.abc import Sequence
from itertools import pairwise
from typing import Any

import numpy as np
from scipy.sparse import coo_array
from scipy.sparse.csgraph import shortest_path

from gnnxai.drawing.picture import shorten

STEP = 30  # the length of an edge
Pair = tuple[int, int]


def _stress_layout(count: int, pairs: Sequence[Pair]) -> np.ndarray:
    """Classical scaling of the distances in the graph, refined by stress majorisation."""
    rows, columns = np.array(pairs, int).reshape(-1, 2).T
    links = coo_array((np.ones(len(rows)), (rows, columns)), (count, count)).tocsr()
    wanted = shortest_path(links, directed=False, unweighted=True)
    wanted[np.isinf(wanted)] = wanted[np.isfinite(wanted)].max() + 1
    squares = wanted**2 - (wanted**2).mean(0)
    values, vectors = np.linalg.eigh((squares.mean(1, keepdims=True) - squares) / 2)
    places = np.random.default_rng(0).normal(0, 0.1, (count, 2))  # parts twins
    places[:, -count:] += vectors[:, -2:] * np.sqrt(values[-2:].clip(0))
    weights = (1 - np.eye(count)) / (wanted**2 + np.eye(count))
    inverse = np.linalg.inv(np.diag(weights.sum(1)) - weights + 1 / count)
    for _ in range(40):
        pull = weights * wanted / np.hypot(*(places.T[:, :, None] - places.T[:, None])).clip(1e-6)
        places = inverse @ (pull.sum(1, keepdims=True) * places - pull @ places)
    return places[:, ::-1]


def _sketch(
    kind: str, places: np.ndarray, labels: Sequence[str], edges: list[Any]
) -> dict[str, Any]:
    return {
        "kind": kind,
        "xy": np.round(STEP * places).astype(int).ravel().tolist(),
        "labels": [shorten(label, 24) for label in labels],
        "edges": [number for edge in edges for number in edge],  # two nodes and a number of lines
    }


def of_molecule(molecule: Any, pairs: Sequence[Pair] | None = None) -> dict[str, Any]:
    """`pairs` are the edges in the order wanted; by default the molecule's bonds."""
    from gnnxai.chemistry.structure import formula

    _, labels, bonds, places = formula(molecule)
    edges = [
        (u, v, bonds.get((min(u, v), max(u, v)), 1)) for u, v in (bonds if pairs is None else pairs)
    ]
    shown = ["" if label == "C" else label for label in labels]
    return _sketch("molecule", places / (1.5, -1.5), shown, edges)


def of_sentence(words: Sequence[str], pairs: Sequence[Pair]) -> dict[str, Any]:
    places = np.arange(len(words))[:, None] * np.array([[0, 0.55]])
    return _sketch("sentence", places, words, [(u, v, 1) for u, v in pairs])


def of_network(labels: Sequence[str], pairs: Sequence[Pair], centres: list[int]) -> dict[str, Any]:
    places = _stress_layout(len(labels), [*pairs, *pairwise(centres)])
    found = _sketch("network", 1.6 * places, labels, [(u, v, 1) for u, v in pairs])
    return found | {"centres": centres}
