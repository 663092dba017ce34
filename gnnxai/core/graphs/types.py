"""What describes a typed graph, which gnnxai holds as one flat graph."""

from dataclasses import asdict, dataclass
from typing import Any, NamedTuple

Relation = tuple[str, str, str]
Kind = str | Relation  # a type of nodes or of edges

# The store's own attributes. Per node and edge: the number of its type, and its id within that.
TYPE, PLACE = "#type", "#place"
TWIN = "#twin"  # per edge, the relation that is its own turned round, or -1
SIZES = "#sizes"  # per graph, the count of each type of nodes, and then of edges


class Column(NamedTuple):
    """Where one type's attribute lies among the flat graph's, which are padded to one width."""

    kind: Kind
    name: str
    stored: str
    shape: tuple[int, ...]  # of one row


@dataclass(frozen=True)
class Types:
    nodes: tuple[str, ...]
    relations: tuple[Relation, ...]
    columns: tuple[Column, ...]
    about: Kind | None = None  # the type of the explained nodes or links

    def plain(self) -> dict[str, Any]:
        return asdict(self)

    @staticmethod
    def of(plain: dict[str, Any]) -> "Types":
        """From what `plain` gave, after JSON has turned its tuples into lists."""

        def frozen(value: Any) -> Any:
            return tuple(map(frozen, value)) if isinstance(value, list) else value

        found = {name: frozen(value) for name, value in plain.items()}
        columns = tuple(Column(*each) for each in found["columns"])
        return Types(found["nodes"], found["relations"], columns, found["about"])


def label(kind: Kind) -> str:
    """As PyG names a relation in its modules."""
    return kind if isinstance(kind, str) else "__".join(kind)
