"""What a known rule says of a molecule: where patterns match, and Crippen's shares of logP."""

from collections.abc import Sequence
from functools import cache
from typing import Any

import numpy as np
from rdkit import Chem
from rdkit.Chem import rdMolDescriptors

from gnnxai.chemistry.structure import atoms_of

_pattern = cache(Chem.MolFromSmarts)


def matches_all(molecule: Any, patterns: Sequence[str]) -> bool:
    return all(molecule.HasSubstructMatch(_pattern(smarts)) for smarts in patterns)


def alternatives(molecule: Any, patterns: Sequence[str], ends: np.ndarray | None) -> np.ndarray:
    """Each way to meet the rule: of every pattern, some of its matches. Without one, a blank row.

    The columns are the atoms, or the bonds between `ends`. A match has the bonds among its atoms,
    and a match of one atom has that atom's.
    """
    count = molecule.GetNumAtoms()

    def marked(match: tuple[int, ...]) -> np.ndarray:
        atoms = np.isin(np.arange(count), match)
        return atoms if ends is None else atoms[ends].sum(0) >= min(2, len(match))

    ways = blank = marked(())[None] & False
    for smarts in patterns:
        extended = blank[:0]
        for match in molecule.GetSubstructMatches(_pattern(smarts)):
            grown = np.concatenate([ways, extended]) | marked(match)
            extended = np.unique(np.concatenate([extended, grown]), axis=0)
        ways = extended
    return ways if len(ways) else blank


def crippen(molecule: Any) -> np.ndarray:
    """Each atom's contribution to logP, with those of its hydrogens."""
    count, whole = molecule.GetNumAtoms(), Chem.AddHs(molecule)
    owners = [*range(count), *(atom.GetNeighbors()[0].GetIdx() for atom in atoms_of(whole)[count:])]
    return np.bincount(owners, [logp for logp, _ in rdMolDescriptors._CalcCrippenContribs(whole)])
