"""The result of explaining."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass, replace
from functools import cached_property, wraps
from pathlib import Path
from typing import TYPE_CHECKING, Any, TypeVar, cast

import torch
from torch import Tensor

from gnnxai.core import export
from gnnxai.core.explainer import Explainer, Seeds
from gnnxai.core.graphs.instances import Instances
from gnnxai.core.graphs.neighbourhoods import Parted
from gnnxai.core.graphs.persist import load_instances, save_instances
from gnnxai.core.ops import segments
from gnnxai.core.scores import GROUPS, Scores
from gnnxai.core.system.errors import require_count

if TYPE_CHECKING:
    import networkx as nx
    import pandas as pd
    from matplotlib.axes import Axes
    from matplotlib.figure import Figure
    from torch_geometric.explain import Explanation as PyGExplanation

F = TypeVar("F", bound=Callable[..., Any])


def _by_parts(read: F) -> F:
    """For a value per edge, unit or node: joins it over instances that are not held at once."""

    @wraps(read)
    def joined(self: "Explanation", *args: Any, **kwargs: Any) -> Any:
        if not isinstance(self.instances, Parted):
            return read(self, *args, **kwargs)
        parts = (self._of(index, part) for index, part in self.instances.parts())
        found = [read(part, *args, **kwargs) for part in parts]
        return None if found[0] is None else torch.cat(found, dim=-1)

    return cast(F, joined)


@dataclass(frozen=True, eq=False, repr=False)
class Explanation:
    """Scores for a batch of instances. `result[i]` is the same type, for one instance.

    `gnnxai.explain` and `Explanation.load` make it. Per-edge values list each instance's candidate
    edges in the input's order, one instance after another.

    Attributes:
        instances: What was explained. `instances.ids` has each graph's position, or each node.
        raw: The explainer's own scores, with one column for both directions of a tied edge.
        classes: `[instances]`, the explained classes; for a regression, the model's outputs.
        seeds: The seed of each row of scores.
        method: The explainer's name.
        explainer: The fitted explainer; None after `load`.
        warnings: Reasons to doubt the scores.
        approximation: A label if the method was not run exactly.
        seconds: The time of fitting and explaining.
        fit_on: The instances that the explainer was fitted on, if they were others.
        model: The fingerprint of the explained model; None in files of release 0.1.
        backend: How the method ran the model: "fused" for one kernel, or "layers: " with the reason
            why not, or both. None if it did not run the model, and in files of release 0.1.
    """

    instances: Instances
    raw: Scores
    classes: Tensor
    seeds: Seeds
    method: str
    explainer: Explainer | None = None
    warnings: tuple[str, ...] = ()
    approximation: str | None = None
    seconds: float = float("nan")
    fit_on: Instances | None = None
    model: str | None = None
    backend: str | None = None

    def __len__(self) -> int:
        return len(self.instances)

    def __repr__(self) -> str:
        label = f", {self.approximation}" if self.approximation else ""
        return f"Explanation({self.method}, {len(self)} instances, seeds={self.seeds}{label})"

    def __iter__(self) -> Iterator["Explanation"]:
        return (self[i] for i in range(len(self)))

    def __getitem__(self, which: int | slice) -> "Explanation":
        chosen = range(len(self))[which]
        positions = list(chosen) if isinstance(chosen, range) else [chosen]
        index = torch.tensor(positions, dtype=torch.long, device=self.instances.device)
        return self._of(index, self.instances.select(index))

    def _of(self, index: Tensor, instances: Instances) -> "Explanation":
        return replace(
            self,
            instances=instances,
            raw=self.raw.select(self.instances, index),
            classes=self.classes[index],
            seconds=self.seconds * len(index) / max(1, len(self)),
        )

    def per_edge(self, values: Tensor) -> Tensor:
        """`[seeds, units]` as `[seeds, edges]`, in the order of `edge_ids`."""
        return values[:, self.instances.unit[self.instances.candidates]]

    def _per_node(self, values: Tensor | None) -> Tensor | None:
        return None if values is None else values[:, self.instances.candidate_nodes]

    @property
    @_by_parts
    def scores(self) -> Tensor:
        """`[seeds, edges]`; higher is more important."""
        return self.precise_scores.float()

    @property
    @_by_parts
    def precise_scores(self) -> Tensor:
        """The scores before rounding to float32, which would tie those of a saturated mask."""
        return self.per_edge(self.raw.units)

    @property
    @_by_parts
    def edge_ids(self) -> Tensor:
        """`[edges]`: the columns of the input's `edge_index` that the scores belong to."""
        return self.instances.edge_ids[self.instances.candidates]

    @property
    @_by_parts
    def edge_index(self) -> Tensor:
        """`[2, edges]`: those edges, in the input's node ids."""
        return self.instances.node_ids[
            self.instances.graph.edge_index[:, self.instances.candidates]
        ]

    @property
    @_by_parts
    def node_ids(self) -> Tensor:
        """`[nodes]`: the input's nodes that `node_scores` belong to."""
        return self.instances.node_ids[self.instances.candidate_nodes]

    @property
    @_by_parts
    def node_scores(self) -> Tensor | None:
        """`[seeds, nodes]`, or None if the method scores no nodes."""
        return self._per_node(self.raw.nodes)

    @property
    def feature_scores(self) -> Tensor | None:
        """`[seeds, features]` for one instance, else `[seeds, instances, features]`."""
        return None if self.raw.features is None else self.raw.features.squeeze(1)

    @property
    def effects(self) -> Tensor | None:
        """The causal effect of each edge, node or feature screened, in the shape of its scores."""
        if self.raw.feature_effects is not None:
            return self.raw.feature_effects.squeeze(1)
        return self._item_effects()

    @_by_parts
    def _item_effects(self) -> Tensor | None:
        if self.raw.effects is not None:
            return self.per_edge(self.raw.effects)
        return self._per_node(self.raw.node_effects)

    @property
    def groups(self) -> list[list[str]] | None:
        """Per seed and edge: "strong", "redundant", "irrelevant" or "unscreened"."""
        if self.raw.groups is None:
            return None
        return [[GROUPS[g] for g in row] for row in self.per_edge(self.raw.groups).tolist()]

    @property
    def deterministic(self) -> bool:
        """Whether every seed gave the same scores."""
        return bool((self.raw.units == self.raw.units[:1]).all())

    @cached_property
    @_by_parts
    def ranks(self) -> Tensor:
        """`[seeds, units]`: each unit's place in its instance, from 0.

        Equal scores are ordered by a hash of the edge, the same for every seed and method.
        """
        batch = self.instances
        return segments.ranks(self.raw.units, batch.unit_owner, batch.unit_ptr, batch.unit_keys)

    @_by_parts
    def top_k(self, k: int) -> Tensor:
        """`[seeds, edges]`: each instance's `k` best. Two tied directions count as one."""
        require_count("k", k, 0)
        return self.per_edge(self.ranks < k)

    def to_frame(self) -> "pd.DataFrame":
        """One row per instance, edge and seed.

        The columns are `instance`, `seed`, `edge_id`, `source`, `target`, `score` and `rank`, and
        for screening also `effect` and `group`.
        """
        return export.to_frame(self)

    def to_networkx(self) -> "nx.DiGraph":
        """The instance with each edge's mean `score`, its `std` over seeds and its `edge_id`."""
        return export.to_networkx(self)

    def to_pyg(self, data: Any = None) -> "PyGExplanation":
        """A PyG `Explanation` whose `edge_mask` is the mean score, 0 outside the candidates.

        It covers the whole input graph. A node's instance holds only part of that graph, so pass
        the graph as `data` to have `x` and `edge_index` filled in.
        """
        return export.to_pyg(self, data)

    def plot(
        self, path: str | Path | None = None, *, ax: "Axes | None" = None, top_k: int | None = None
    ) -> "Figure":
        """Draw one instance: importance as colour, and the seeds' agreement as width.

        Args:
            path: Where to save the picture, if anywhere.
            ax: The axes to draw on. By default those of a new figure.
            top_k: Colour only so many edges. By default all, with the top few wide.
        """
        return export.plot(self, path, ax=ax, top_k=top_k)

    def save(self, path: str | Path) -> None:
        """Write the scores and their instances as one file. The fitted explainer is not kept."""
        names = ("seeds", "method", "warnings", "approximation", "model", "backend")
        meta = {name: getattr(self, name) for name in names}
        meta["seconds"] = None if self.seconds != self.seconds else self.seconds
        tensors = {f"scores/{name}": values for name, values in self.raw.tensors().items()}
        save_instances(Path(path), self.instances, meta, {**tensors, "classes": self.classes})

    @staticmethod
    def load(path: str | Path, device: str | torch.device = "cpu") -> "Explanation":
        """Read what `save` wrote, or a run's `scores.npz`, onto `device`."""
        instances, meta, tensors = load_instances(Path(path), torch.device(device))
        scores = {
            k.removeprefix("scores/"): v for k, v in tensors.items() if k.startswith("scores/")
        }
        return Explanation(
            instances,
            Scores(**scores, doubts={}),
            tensors["classes"],
            tuple(meta["seeds"]),
            meta["method"],
            warnings=tuple(meta["warnings"]),
            approximation=meta["approximation"],
            seconds=float("nan") if meta["seconds"] is None else meta["seconds"],
            model=meta.get("model"),
            backend=meta.get("backend"),
        )
