"""Atoms and bonds as rows of yes/no features.

Trained targets depend on these columns. Never change a set: add one under a new name.
"""

from collections.abc import Callable
from contextlib import suppress
from typing import Any, NamedTuple

import numpy as np
from rdkit import Chem
from rdkit.Chem import rdCIPLabeler

from gnnxai.chemistry.structure import atoms_of

ELEMENTS = ("C", "N", "O", "S", "F", "Cl", "Br", "I", "P", "B", "Si", "H", "Na", "K")
_CIP_STEPS = 1_250_000  # about a second; only a highly symmetric cage needs more


class Property(NamedTuple):
    """A column for each of `values`, and with `other` one for the rest."""

    read: Callable[[Any], object]
    values: dict[Any, str]  # with the columns' names
    other: str | None = None


def _stereo(item: Any) -> str | None:
    return item.GetProp("_CIPCode") if item.HasProp("_CIPCode") else None


def _ring_size(atom: Any) -> int:
    return atom.GetOwningMol().GetRingInfo().MinAtomRingSize(atom.GetIdx())


_ATOMS = (
    Property(Chem.Atom.GetSymbol, {symbol: symbol for symbol in ELEMENTS}, "other element"),
    Property(Chem.Atom.GetTotalNumHs, {0: "no H", 1: "one H", 2: "two H"}, "three H or more"),
    Property(lambda atom: max(-1, min(1, atom.GetFormalCharge())), {1: "cation", -1: "anion"}),
    Property(Chem.Atom.GetIsAromatic, {True: "aromatic"}),
)
_MORE_ATOMS = (
    Property(Chem.Atom.IsInRing, {True: "in a ring"}),
    Property(_ring_size, {size: f"ring of {size}" for size in (3, 4, 5, 6)}),
    Property(
        Chem.Atom.GetHybridization,
        {getattr(Chem.HybridizationType, name.upper()): name for name in ("sp", "sp2", "sp3")},
    ),
    Property(_stereo, {"R": "R centre", "S": "S centre"}),
)
_ORDERS = {1.0: "single", 2.0: "double", 3.0: "triple", 1.5: "aromatic"}
_BONDS = (Property(Chem.Bond.GetBondTypeAsDouble, _ORDERS, "other order"),)
_MORE_BONDS = (
    Property(Chem.Bond.IsInRing, {True: "in a ring"}),
    Property(Chem.Bond.GetIsConjugated, {True: "conjugated"}),
    Property(_stereo, {"E": "E", "Z": "Z"}),
)


class _Columns:
    def __init__(self, *properties: Property) -> None:
        self.reads = [each.read for each in properties]
        self.properties, self.known = properties, dict[tuple[object, ...], list[bool]]()
        self.names = [name for p in properties for name in (*p.values.values(), p.other) if name]

    def _row(self, item: Any) -> list[bool]:
        found = tuple([read(item) for read in self.reads])
        if found not in self.known:
            row = []
            for value, (_, values, other) in zip(found, self.properties, strict=True):
                row += [value == each for each in values] + [value not in values] * bool(other)
            self.known[found] = row
        return self.known[found]

    def __call__(self, items: list[Any]) -> np.ndarray:
        return np.array([*map(self._row, items)], np.float32).reshape(-1, len(self.names))


SETS = {
    "basic": (_Columns(*_ATOMS), _Columns(*_BONDS)),
    "rich": (_Columns(*_ATOMS, *_MORE_ATOMS), _Columns(*_BONDS, *_MORE_BONDS)),
}


def featurised(molecule: Any, name: str) -> tuple[np.ndarray, np.ndarray, list[tuple[int, int]]]:
    """The atoms' rows, the bonds' rows, and each bond's two atoms."""
    if name != "basic":
        with suppress(RuntimeError):
            rdCIPLabeler.AssignCIPLabels(molecule, maxRecursiveIterations=_CIP_STEPS)
    bonds = [*map(molecule.GetBondWithIdx, range(molecule.GetNumBonds()))]
    ends = [(bond.GetBeginAtomIdx(), bond.GetEndAtomIdx()) for bond in bonds]
    return SETS[name][0](atoms_of(molecule)), SETS[name][1](bonds), ends
