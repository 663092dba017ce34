"""What is known of a model."""

from dataclasses import dataclass, replace


@dataclass(frozen=True)
class Traits:
    """What the checks found on one call's graphs. The defaults are what they assume."""

    fast: bool = True
    unfused: str | None = None  # the reason, if the checks ruled the kernel out
    batchable: bool = True
    hops: int | None = None
    both_ways: bool = False
    reach: int = 0  # the hops of rows that a node's first layer needs; 0 if layers need all
    no_edges: str | None = None  # the reason, if the model does not use the edges that it is given
    idle: frozenset[int] = frozenset()  # the relations whose masks cannot reach the output
    no_masks: str | None = None  # the reason, if masks do not reach the model
    no_deletion: str | None = None  # the reason, if the model fails once edges are deleted
    weights_delete: bool = True
    drops_nodes: bool = True  # whether nodes can go without others taking their roles
    rewires: bool = False  # whether layers see other edges than the input's, loops apart
    one_column: bool = False  # whether it returns one value for two classes
    warnings: tuple[str, ...] = ()

    def joined(self, other: "Traits") -> "Traits":
        """What holds on the graphs of both."""
        return replace(
            self,
            fast=self.fast and other.fast,
            unfused=self.unfused or other.unfused,
            reach=self.reach if self.reach == other.reach else 0,
            batchable=self.batchable and other.batchable,
            no_edges=self.no_edges or other.no_edges,
            no_masks=self.no_masks or other.no_masks,
            no_deletion=self.no_deletion or other.no_deletion,
            weights_delete=self.weights_delete and other.weights_delete,
            drops_nodes=self.drops_nodes and other.drops_nodes,
            rewires=self.rewires or other.rewires,
            warnings=tuple(dict.fromkeys(self.warnings + other.warnings)),
        )
