"""The functional groups, rings and fragments of a molecule."""

from collections.abc import Iterator
from typing import Any, NamedTuple

from rdkit import Chem, rdBase

from gnnxai.chemistry.structure import atoms_of, perceived

# An atom belongs to the first group that takes it, so an acid's OH is no hydroxyl.
GROUPS = {
    "sulfonamide": "[SX4](=O)(=O)[NX3]",
    "sulfonate or sulfate": "[SX4](=O)(=O)O",
    "sulfone": "[SX4](=O)=O",
    "phosphoryl": "[PX4](=[O,S])([O,S])[O,S]",
    "trifluoromethyl": "[CX4](F)(F)F",
    "nitro": "[NX3](~[OX1])~[OX1]",
    "azide": "N~[NX2]~[NX1]",
    "nitrosamine": "[NX3][NX2]=O",
    "urea": "[NX3][CX3](=O)[NX3]",
    "carbamate": "[NX3][CX3](=O)[OX2]",
    "carboxylic acid": "[CX3](=O)[OH,O-]",
    "ester": "[CX3](=O)[OX2]",
    "amide": "[CX3](=O)[NX3]",
    "amidine or guanidine": "[NX3][CX3]=N",
    "epoxide": "C1OC1",
    "aziridine": "C1NC1",
    "nitroso": "[NX2]=O",
    "azo": "[NX2]=[NX2]",
    "hydrazine": "[NX3][NX3]",
    "N-hydroxy or oxime": "N[OH]",
    "nitrile": "C#[NX1]",
    "aldehyde": "[CX3;!H0]=O",
    "ketone": "[CX3]=O",
    "thiocarbonyl": "[CX3]=S",
    "sulfoxide": "[SX3]~[OX1]",
    "imine": "[CX3]=[NX2]",
    "alkyne": "C#C",
    "alkene": "C=C",
    "hydroxyl": "[OH;$(O[#6])]",
    "ether": "[OX2;$(O([#6])[#6])]",
    "thiol": "[SX2H]",
    "sulfide": "[SX2H0]",
    "primary amine": "[NX3H2,NX4H3]",
    "secondary amine": "[NX3H1,NX4H2]",
    "tertiary amine": "[NX3H0,NX4H1]",
    "quaternary ammonium": "[NX4H0]",
    "fluorine": "F",
    "chlorine": "[Cl;X1]",
    "bromine": "[Br;X1]",
    "iodine": "[I;X1]",
    "methyl": "[CX4H3]",
}
RINGS = {
    "benzene ring": "c1ccccc1",
    "pyridine ring": "n1ccccc1",
    "pyrimidine ring": "n1cnccc1",
    "pyrazine ring": "n1ccncc1",
    "triazine ring": "n1cncnc1",
    "pyrrole ring": "n1cccc1",
    "imidazole ring": "n1cncc1",
    "pyrazole ring": "n1nccc1",
    "furan ring": "o1cccc1",
    "thiophene ring": "s1cccc1",
    "thiazole ring": "s1cncc1",
    "cyclopentane ring": "C1-C-C-C-C-1",
    "cyclohexane ring": "C1-C-C-C-C-C-1",
    "pyrrolidine ring": "N1-C-C-C-C-1",
    "piperidine ring": "N1-C-C-C-C-C-1",
    "piperazine ring": "N1-C-C-N-C-C-1",
    "morpholine ring": "N1-C-C-O-C-C-1",
    "β-lactam ring": "O=C1NCC1",
}
_PATTERNS = {name: Chem.MolFromSmarts(smarts) for name, smarts in (GROUPS | RINGS).items()}
_CHAIN_BOND, _HYDROGEN = map(Chem.MolFromSmarts, ("*!@*", "[#1X1]~*"))
_PLACE = "place"
Found = Iterator[tuple[str, tuple[int, ...]]]


class Piece(NamedTuple):
    kind: str  # "group", which includes rings, or "fragment"
    name: str  # a fragment's is its SMILES
    atoms: frozenset[int]  # with their hydrogens, where those are atoms


def _groups(molecule: Any) -> Found:
    taken: set[int] = set()
    for name, pattern in _PATTERNS.items():
        for match in molecule.GetSubstructMatches(pattern):
            if name in RINGS or taken.isdisjoint(match):
                taken.update(match)
                yield name, match


def _parts(cut: Any, count: int) -> Found:
    """Of a molecule of `count` atoms whose cut bonds end in dummy atoms, if any was cut."""
    if cut.GetNumAtoms() > count:
        places: list[tuple[int, ...]] = []
        parts = Chem.GetMolFrags(cut, asMols=True, sanitizeFrags=False, fragsMolAtomMapping=places)
        for part, atoms in zip(parts, places, strict=True):
            yield Chem.MolToSmiles(part, isomericSmiles=False), (*(n for n in atoms if n < count),)


def _fragments(molecule: Any) -> Found:
    """What cutting the BRICS bonds leaves, and what cutting off the scaffold's side chains does."""
    yield from _parts(Chem.FragmentOnBRICSBonds(molecule), molecule.GetNumAtoms())
    core = {atom.GetIntProp(_PLACE) for atom in atoms_of(Chem.MurckoDecompose(molecule))}
    pairs = molecule.GetSubstructMatches(_CHAIN_BOND, maxMatches=10_000)
    bonds = [molecule.GetBondBetweenAtoms(u, v) for u, v in pairs if (u in core) != (v in core)]
    if bonds:
        cut = Chem.FragmentOnBonds(molecule, [bond.GetIdx() for bond in bonds])
        yield from _parts(cut, molecule.GetNumAtoms())


def _numbered(molecule: Any) -> Any:
    for place, atom in enumerate(atoms_of(molecule)):
        atom.SetIntProp(_PLACE, place)
    return molecule


def pieces(molecule: Any) -> list[Piece]:
    """Each occurrence of each piece, but for one that is the whole molecule."""
    count, heavy = molecule.GetNumAtoms(), _numbered(perceived(molecule))
    owned = {place: [place] for place in range(count)}
    found = []
    with rdBase.BlockLogs():
        if heavy.GetNumHeavyAtoms() < count:
            for hydrogen, owner in heavy.GetSubstructMatches(_HYDROGEN, maxMatches=10_000):
                owned[owner].append(hydrogen)
            heavy = perceived(Chem.RemoveHs(heavy, sanitize=False))
            owned = {n: owned[atom.GetIntProp(_PLACE)] for n, atom in enumerate(atoms_of(heavy))}
            _numbered(heavy)
        for kind, matches in (("group", _groups(heavy)), ("fragment", _fragments(heavy))):
            for name, match in matches:
                found.append(Piece(kind, name, frozenset(n for atom in match for n in owned[atom])))
    return [piece for piece in dict.fromkeys(found) if len(piece.atoms) < count]
