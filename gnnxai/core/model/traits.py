"""What is known of a model."""

from dataclasses import dataclass, replace


@dataclass(frozen=True)
class Traits:
    """What the checks found on one call's graphs. The defaults are what they assume."""

    fast: bool = True
    batchable: bool = True
    hops: int | None = None
    both_ways: bool = False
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
            batchable=self.batchable and other.batchable,
            no_masks=self.no_masks or other.no_masks,
            no_deletion=self.no_deletion or other.no_deletion,
            weights_delete=self.weights_delete and other.weights_delete,
            drops_nodes=self.drops_nodes and other.drops_nodes,
            rewires=self.rewires or other.rewires,
            warnings=tuple(dict.fromkeys(self.warnings + other.warnings)),
        )
