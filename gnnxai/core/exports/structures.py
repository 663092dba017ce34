"""The molecules behind instances, for those that are molecules and where RDKit is installed."""

from collections.abc import Iterator, Mapping
from functools import cache
from importlib.util import find_spec
from typing import Any

import numpy as np

from gnnxai.core.graphs.instances import Instances

Bonds = dict[tuple[int, int], int]


@cache
def _has_rdkit() -> bool:
    return find_spec("rdkit") is not None


def is_molecule(notes: Mapping[str, Any]) -> bool:
    return "smiles" in notes or "elements" in notes


def bonds_of(instances: Instances) -> Iterator[Bonds]:
    """Per graph, from each bond's lower and higher atom to its order; none for other graphs."""
    graph = instances.graph
    ends = np.sort(instances.node_ids[graph.edge_index].cpu().numpy(), 0).T
    ids, ptr = instances.edge_ids.cpu().numpy(), graph.edge_ptr.tolist()
    for number, row in enumerate(graph.graph_rows.tolist()):
        notes, own = graph.store.notes[row], slice(ptr[number], ptr[number + 1])
        if not is_molecule(notes) or graph.centre is not None:
            yield {}
            continue
        orders = dict(enumerate(notes.get("bond_orders", ())))
        pairs = zip(ends[own].tolist(), ids[own].tolist(), strict=True)
        yield {(u, v): int(orders.get(i, 1)) for (u, v), i in pairs if u != v}


def molecule_of(notes: Mapping[str, Any], count: int, bonds: Bonds) -> Any:
    """RDKit's molecule with the graph's atoms in their order, or None."""
    if not (is_molecule(notes) and _has_rdkit()):
        return None
    from gnnxai.chemistry.structure import of_graph

    return of_graph(notes, count, bonds)


def elements_of(notes: Mapping[str, Any], count: int, bonds: Bonds) -> list[str] | None:
    """What each node of a graph is: its element, its word or its name."""
    for key in ("elements", "tokens", "names"):
        if isinstance(notes.get(key), list) and len(notes[key]) == count:
            return [*map(str, notes[key])]
    molecule = molecule_of(notes, count, bonds)
    return molecule and [molecule.GetAtomWithIdx(n).GetSymbol() for n in range(count)]
