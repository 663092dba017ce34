"""What the model learned overall: the effect of each group and fragment on its predictions."""

from dataclasses import dataclass
from typing import Any

import numpy as np
from scipy.special import stdtrit

from gnnxai.core.exports.structures import bonds_of, molecule_of
from gnnxai.core.exports.trials import readings, without
from gnnxai.core.graphs.instances import Instances
from gnnxai.core.model.target import Target
from gnnxai.core.system.progress import progress

MAX_MOLECULES = 2000
MAX_ATOMS = 300
FEWEST = 5  # molecules that must have a piece
EXAMPLES = 2


@dataclass(frozen=True)
class Effect:
    """The prediction less that without one occurrence, averaged in and then over molecules."""

    kind: str
    name: str
    count: int  # of molecules
    column: int  # the class whose probability it is; 0 for a regression
    mean: float
    low: float  # of the 95% interval
    high: float
    examples: list[tuple[int, Any, frozenset[int]]]  # an instance's place, its molecule, the atoms

    @property
    def assured(self) -> float:
        """How far the interval stays from zero, which keeps rare pieces from leading by chance."""
        return max(self.low, -self.high)

    @property
    def overall(self) -> float:
        """The assured effect, summed over the molecules that have the piece."""
        return self.assured * self.count if self.assured > 0 else self.assured


def _effect(kind: str, name: str, found: list[Any], changes: np.ndarray) -> Effect:
    places, inverse = np.unique([place for place, _, _ in found], return_inverse=True)
    # Of two classes one is the other's mirror; of more, take the one that gains most.
    column = changes.shape[1] - 1 if changes.shape[1] < 3 else int(changes.mean(0).argmax())
    each = np.bincount(inverse, changes[:, column]) / np.bincount(inverse)
    mean, count = float(each.mean()), len(places)
    half = float(stdtrit(count - 1, 0.975) * each.std(ddof=1) / count**0.5)
    # Examples are of the quarter nearest the mean, and small enough to read.
    typical = np.argsort(np.abs(changes[:, column] - mean))[: max(2 * EXAMPLES, len(found) // 4)]
    small = sorted((found[i] for i in typical), key=lambda one: abs(one[1].GetNumHeavyAtoms() - 12))
    examples = [*{one[0]: one for one in small}.values()][:EXAMPLES]
    return Effect(kind, name, count, column, mean, mean - half, mean + half, examples)


def effects(target: Target, instances: Instances) -> list[Effect]:
    """The largest `overall` first. Empty unless these are molecules, and atoms can be deleted."""
    graph = instances.graph
    if len(instances) < FEWEST or target.traits.no_deletion or not target.traits.drops_nodes:
        return []
    found: dict[tuple[str, str], list[tuple[int, Any, frozenset[int]]]] = {}
    rows = zip(
        graph.graph_rows.tolist(), graph.node_ptr.diff().tolist(), bonds_of(instances), strict=True
    )
    for place, (row, count, bonds) in enumerate(progress([*rows], "Finding groups")):
        if (
            bonds
            and count <= MAX_ATOMS
            and (molecule := molecule_of(graph.store.notes[row], count, bonds))
        ):
            from gnnxai.chemistry.pieces import pieces

            for kind, name, atoms in pieces(molecule):
                found.setdefault((kind, name), []).append((place, molecule, atoms))
    found = {key: own for key, own in found.items() if len({one[0] for one in own}) >= FEWEST}
    trials = sorted(
        {(place, (*sorted(atoms),)) for own in found.values() for place, _, atoms in own}
    )
    if not trials:
        return []
    owners = np.array([place for place, _ in trials])
    trial = np.repeat(np.arange(len(trials)), [len(atoms) for _, atoms in trials])
    item = np.concatenate([atoms for _, atoms in trials])
    with target.computing():
        whole = readings(target, target.outputs(instances))
    changes = whole[owners] - without(target, instances, "nodes", owners, trial, item)
    number = {key: n for n, key in enumerate(trials)}
    ranked = [
        _effect(*key, own, changes[[number[place, (*sorted(atoms),)] for place, _, atoms in own]])
        for key, own in found.items()
    ]
    return sorted((each for each in ranked if np.isfinite(each.mean)), key=lambda e: -e.overall)
