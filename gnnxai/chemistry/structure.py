"""Molecules from text or from a graph, with their scaffolds and skeletal formulas."""

import re
from collections.abc import Mapping
from functools import lru_cache
from typing import Any, NamedTuple

import numpy as np
from rdkit import Chem, rdBase
from rdkit.Chem import rdDepictor

Bonds = dict[tuple[int, int], int]  # from the lower atom and the higher one to the order
_LENIENT = Chem.SANITIZE_ALL ^ Chem.SANITIZE_PROPERTIES ^ Chem.SANITIZE_FINDRADICALS


class Formula(NamedTuple):
    elements: list[str]
    labels: list[str]  # "C" for a carbon that is only a corner
    bonds: Bonds
    places: np.ndarray


def parsed(smiles: str) -> Any:
    """The molecule, or None. RDKit alone would read "CC O" as ethane named "O"."""
    if not smiles or not smiles.isascii() or re.search(r"\s", smiles.split(" |")[0]):
        return None
    with rdBase.BlockLogs():
        return Chem.MolFromSmiles(smiles)


def atoms_of(molecule: Any) -> list[Any]:
    return [*map(molecule.GetAtomWithIdx, range(molecule.GetNumAtoms()))]


def _bonds(molecule: Any) -> Bonds:
    found = {}
    for bond in map(molecule.GetBondWithIdx, range(molecule.GetNumBonds())):
        u, v = bond.GetBeginAtomIdx(), bond.GetEndAtomIdx()
        found[min(u, v), max(u, v)] = int(bond.GetBondTypeAsDouble())
    return found


def scaffold(smiles: str) -> str:
    """The Bemis–Murcko scaffold, without stereochemistry. A molecule with no ring has ""."""
    return Chem.MolToSmiles(Chem.MurckoDecompose(parsed(smiles)), isomericSmiles=False)


@lru_cache(maxsize=2048)  # a run's table, summary and drawings each ask for it
def _of_smiles(smiles: str, count: int) -> tuple[Any, set[tuple[int, int]] | None]:
    molecule = parsed(smiles)
    if molecule is not None and molecule.GetNumAtoms() < count:
        molecule = Chem.AddHs(molecule)
    fits = molecule is not None and molecule.GetNumAtoms() == count
    return molecule, {*_bonds(molecule)} if fits else None


def of_graph(notes: Mapping[str, Any], count: int, bonds: Bonds) -> Any:
    """The molecule whose atoms are the `count` nodes in their order, or None. Never change it."""
    if len(notes.get("elements", ())) == count:
        with rdBase.BlockLogs():
            molecule = Chem.RWMol()
            try:
                for element in notes["elements"]:
                    atom = Chem.Atom(element)
                    atom.SetNoImplicit("H" in notes["elements"])
                    molecule.AddAtom(atom)
                for (u, v), order in bonds.items():
                    molecule.AddBond(u, v, Chem.BondType.values[order])
            except (RuntimeError, TypeError, KeyError):
                return None
            molecule.UpdatePropertyCache(strict=False)
            return molecule
    molecule, pairs = _of_smiles(str(notes.get("smiles", "")), count)
    return molecule if pairs == bonds.keys() else None


def perceived(molecule: Any) -> Any:
    """A copy with rings and aromaticity, even where a data set has left out the charges."""
    molecule = Chem.Mol(molecule)
    with rdBase.BlockLogs():
        Chem.SanitizeMol(molecule, _LENIENT, catchErrors=True)
    molecule.UpdatePropertyCache(strict=False)
    Chem.GetSymmSSSR(molecule)
    return molecule


def _label(atom: Any) -> str:
    element, charge = atom.GetSymbol(), atom.GetFormalCharge()
    if element == "C" and not charge and atom.GetDegree():
        return element
    hydrogens = ("", "H", "H₂", "H₃", "H₄")[min(atom.GetTotalNumHs(), 4)]
    return element + hydrogens + "⁺" * max(charge, 0) + "⁻" * max(-charge, 0)


def formula(molecule: Any) -> Formula:
    atoms, built = atoms_of(molecule), isinstance(molecule, Chem.RWMol)
    elements = [atom.GetSymbol() for atom in atoms]
    labels = elements if built else [*map(_label, atoms)]  # a graph's atoms get no further H
    molecule = Chem.Mol(molecule)
    with rdBase.BlockLogs():
        Chem.KekulizeIfPossible(molecule, clearAromaticFlags=True)
        rdDepictor.Compute2DCoords(molecule)
    places = molecule.GetConformer().GetPositions()[:, :2]
    return Formula(elements, labels, _bonds(molecule), places)
