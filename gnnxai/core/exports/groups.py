"""The named groups of an instance's nodes or edges."""

from collections import Counter
from typing import Any

from gnnxai.core.exports.structures import bonds_of, molecule_of
from gnnxai.core.graphs.instances import Instances
from gnnxai.core.system.errors import DataError, UnsupportedError


def _of_molecule(molecule: Any) -> list[str]:
    """An atom goes to the first functional group or ring that has it."""
    from gnnxai.chemistry.pieces import pieces

    names, seen = dict[int, str](), Counter[str]()
    for kind, name, atoms in pieces(molecule):
        if kind == "group" and atoms - names.keys():
            seen[name] += 1
            names = dict.fromkeys(atoms, name + f" {seen[name]}" * (seen[name] > 1)) | names
    return [names.get(atom, "other atoms") for atom in range(molecule.GetNumAtoms())]


def group_names(instances: Instances, level: str) -> list[str]:
    """Per candidate node or unit, from its graph's `group_names` or else from its molecule."""
    graph, found = instances.graph, []
    if graph.store.types is not None:
        raise UnsupportedError("Groups need a graph without types.")
    bonds = [*bonds_of(instances)]
    sizes = instances.input_sizes[:, int(level == "edges")].tolist()
    for place, row in enumerate(graph.graph_rows.tolist()):
        notes = graph.store.notes[row]
        names = notes.get("group_names")
        if names is None and level == "nodes":
            molecule = bonds[place] and molecule_of(notes, sizes[place], bonds[place])
            names = _of_molecule(molecule) if molecule else None
        if not isinstance(names, list) or len(names) != sizes[place]:
            raise DataError(
                f"The graph of instance {int(instances.ids[place])} needs `group_names`: a list "
                f"with a name for each of its {sizes[place]} {level}. Only a molecule's atoms "
                "have groups without it."
            )
        found.append(names)
    if level == "nodes":
        owners, ids = (
            v[instances.candidate_nodes].tolist() for v in (graph.batch, instances.node_ids)
        )
        return [str(found[owner][number]) for owner, number in zip(owners, ids, strict=True)]
    columns, named = (graph.edge_owner, instances.edge_ids, instances.unit), dict[int, str]()
    for owner, edge, unit in zip(*(v[instances.candidates].tolist() for v in columns), strict=True):
        if named.setdefault(unit, name := str(found[owner][edge])) != name:
            raise DataError(
                f"Edge {edge} of instance {int(instances.ids[owner])} is in the group {name!r}, "
                f"and its reverse in {named[unit]!r}. Name them alike, or pass directed=True."
            )
    return [named[unit] for unit in range(instances.num_units)]
