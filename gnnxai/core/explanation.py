"""The result of explaining."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass, field, replace
from functools import cached_property, wraps
from pathlib import Path
from typing import TYPE_CHECKING, Any, TypeVar, cast

import torch
from torch import Tensor

from gnnxai.core.context import Context
from gnnxai.core.explainer import Explainer, Seeds
from gnnxai.core.exports import frames, pictures, to_pyg
from gnnxai.core.graphs.instances import Instances
from gnnxai.core.graphs.items import LEVELS, Items, NodeItems, items_of
from gnnxai.core.graphs.neighbourhoods import Parted
from gnnxai.core.graphs.persist import load_instances, save_instances
from gnnxai.core.graphs.types import PLACE, TYPE, Relation
from gnnxai.core.ops import segments
from gnnxai.core.scores import GROUPS, Scores
from gnnxai.core.system.errors import require, require_choice, require_count

if TYPE_CHECKING:
    import networkx as nx
    import pandas as pd
    from matplotlib.axes import Axes
    from matplotlib.figure import Figure

    from gnnxai.core.model.target import Target

F = TypeVar("F", bound=Callable[..., Any])
PART = 500_000  # in edges


def _by_parts(read: F) -> F:
    """For a value per edge, unit or node: joins it over instances that are not held at once."""

    @wraps(read)
    def joined(self: "Explanation", *args: Any, **kwargs: Any) -> Any:
        if not isinstance(self.instances, Parted):
            return read(self, *args, **kwargs)
        parts = (self._of(index, part) for index, part in self.instances.parts())
        found = [read(part, *args, **kwargs) for part in parts]
        return None if found[0] is None else torch.cat(found, dim=min(1, found[0].dim() - 1))

    return cast(F, joined)


@dataclass(frozen=True, eq=False, repr=False)
class Explanation:
    """Scores for a batch of instances. `result[i]` is the same type, for one instance.

    `gnnxai.explain` and `Explanation.load` make it. Per-edge values list each instance's candidate
    edges in the input's order, one instance after another. In a typed graph, ids count within their
    type.

    Attributes:
        instances: What was explained. `instances.ids` has each node, or a graph's or link's place.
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
        keywords: Per further parameter of the model's `forward`, the attribute that it gets.
        context: For `to_html`: the model, unless the result was loaded, and the labels.
        signed: Whether a score's sign says if the item raises the output or lowers it.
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
    keywords: dict[str, str] = field(default_factory=dict)
    context: Context = field(default_factory=Context)
    signed: bool = False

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

    def parts(self) -> Iterator["Explanation"]:
        """Runs of instances that take little memory, one after another."""
        for index in segments.pack(self.instances.costs, PART):
            yield self._of(index, self.instances.select(index))

    def _of(self, index: Tensor, instances: Instances) -> "Explanation":
        return replace(
            self,
            instances=instances,
            raw=self.raw.select(self.instances, index),
            classes=self.classes[index],
            seconds=self.seconds * len(index) / max(1, len(self)),
        )

    @property
    def level(self) -> str:
        """What `ranks`, `top_k`, `to_frame`, `plot` and metrics are about."""
        return self.raw.level

    def at(self, level: str | None) -> "Explanation":
        """The same result at another level for which it has scores. None is its own."""
        if level is None or level == self.level:
            return self
        require_choice("level", level, LEVELS)
        levels = self.raw.levels
        require(level in levels, f"{self.method} scored {', '.join(levels)}, and not {level}.")
        return replace(self, raw=replace(self.raw, level=level, sizes=None, grouped=None))

    @cached_property
    def items(self) -> Items:
        """The level's items as units: `unit_owner` has each one's instance."""
        return items_of(self.instances, self.level)

    def columns(self) -> tuple[Tensor, Tensor]:
        """The instance and the unit of each directed edge, or of each of another level's items."""
        batch = self.instances
        if self.level != "edges":
            return self.items.unit_owner, torch.arange(self.items.num_units, device=batch.device)
        return batch.graph.edge_owner[batch.candidates], batch.unit[batch.candidates]

    def per_edge(self, values: Tensor) -> Tensor:
        """`[seeds, units]` as `[seeds, edges]`, in the order of `edge_ids`."""
        return values[:, self.instances.unit[self.instances.candidates]]

    def _per_node(self, values: Tensor | None) -> Tensor | None:
        return None if values is None else values[:, self.instances.candidate_nodes]

    @property
    @_by_parts
    def scores(self) -> Tensor:
        """`[seeds, edges]`; higher is more important, unless they rank `by_size`."""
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
        batch = self.instances
        return self._stored("edge", PLACE, batch.edge_ids)[batch.candidates]

    @property
    @_by_parts
    def edge_index(self) -> Tensor:
        """`[2, edges]`: those edges, in the input's node ids."""
        batch = self.instances
        return self.input_nodes[batch.graph.edge_index[:, batch.candidates]]

    @property
    @_by_parts
    def node_ids(self) -> Tensor:
        """`[nodes]`: the input's nodes that `node_scores` belong to."""
        return self.input_nodes[self.instances.candidate_nodes]

    @property
    @_by_parts
    def links(self) -> Tensor | None:
        """`[2, instances]`: the explained links, or None for another task."""
        graph = self.instances.graph
        return self.input_nodes[graph.centre].T if graph.task == "link" else None

    def _stored(self, level: str, name: str, plain: Tensor) -> Tensor:
        graph = self.instances.graph
        values = getattr(graph.store, level).get(name)
        return plain if values is None else values[getattr(graph, f"{level}_rows")]

    @property
    def input_nodes(self) -> Tensor:
        """Each node of `instances.graph`, as the input numbers it."""
        return self._stored("node", PLACE, self.instances.node_ids)

    @property
    def edge_types(self) -> list[Relation] | None:
        """Each edge's relation, or None for a plain graph."""
        batch, types = self.instances, self.instances.graph.store.types
        numbers = self._stored("edge", TYPE, batch.edge_ids)[batch.candidates]
        return None if types is None else [types.relations[n] for n in numbers.tolist()]

    @property
    def node_types(self) -> list[str] | None:
        """The type of each of `node_ids`, or None for a plain graph."""
        batch, types = self.instances, self.instances.graph.store.types
        numbers = batch.graph.node_types[batch.candidate_nodes]
        return None if types is None else [types.nodes[n] for n in numbers.tolist()]

    @property
    @_by_parts
    def node_scores(self) -> Tensor | None:
        """`[seeds, nodes]`, or None if the method scores no nodes."""
        return self._per_node(self.raw.nodes)

    @property
    def feature_scores(self) -> Tensor | None:
        """`[seeds, features]` for one instance, else `[seeds, instances, features]`.

        A typed graph's features follow each other type after type.
        """
        return None if self.raw.features is None else self.raw.features.squeeze(1)

    @property
    @_by_parts
    def attribute_scores(self) -> Tensor | None:
        """`[seeds, nodes, columns of x]`, or None. A type with fewer columns ends in zeros."""
        return self._per_node(self.raw.attributes)

    @property
    def effects(self) -> Tensor | None:
        """The causal effect of each item screened, in the shape of its scores."""
        if self.raw.feature_effects is not None:
            return self.raw.feature_effects.squeeze(1)
        return self._item_effects()

    @_by_parts
    def _item_effects(self) -> Tensor | None:
        if self.raw.effects is not None:
            return self.per_edge(self.raw.effects)
        nodes, attributes = self.raw.node_effects, self.raw.attribute_effects
        return self._per_node(attributes if nodes is None else nodes)

    @property
    @_by_parts
    def standard_errors(self) -> Tensor | None:
        """Of sampled Shapley values, in the shape of the level's scores."""
        if self.level == "nodes":
            return self._per_node(self.raw.node_errors)
        return None if self.raw.errors is None else self.per_edge(self.raw.errors)

    @property
    def subgraph(self) -> Tensor | None:
        """The answer of a method that chooses its size, as `top_k` gives it; None if there is none.

        That of `Counterfactual` is what to delete.
        """
        return None if self.raw.sizes is None or not self.raw.sizes.any() else self._marked(None)

    @property
    def sizes(self) -> Tensor | None:
        """`[seeds, instances]`: how many items `subgraph` has. 0 means that none was found."""
        return self.raw.sizes

    @property
    def minimal(self) -> Tensor | None:
        """`[seeds, instances]`: whether a counterfactual is proven to be the smallest."""
        return self.raw.minimal

    @property
    def groups(self) -> list[list[str]] | None:
        """Per seed and edge: "strong", "redundant", "irrelevant" or "unscreened"."""
        if self.raw.groups is None:
            return None
        return [[GROUPS[g] for g in row] for row in self.per_edge(self.raw.groups).tolist()]

    @property
    def deterministic(self) -> bool:
        """Whether every seed gave the same scores."""
        values = getattr(self.raw, "units" if self.level == "edges" else self.level)
        return bool((values == values[:1]).all())

    @property
    def by_size(self) -> bool:
        """Whether signs are left out of ranks: what lowers a predicted value matters too."""
        return self.signed and self.classes.is_floating_point()

    def importance(self) -> Tensor:
        """`[seeds, units]`: the level's scores as they are ranked."""
        scores = self.raw.ranked(self.items)
        return scores.abs() if self.by_size else scores

    @cached_property
    @_by_parts
    def ranks(self) -> Tensor:
        """`[seeds, units]`: the place of each of the level's items in its instance, from 0.

        Equal scores are ordered by a hash of the item, the same for every seed and method.
        """
        items = self.items
        return segments.ranks(self.importance(), items.unit_owner, items.unit_ptr, items.unit_keys)

    def top_k(self, k: int) -> Tensor:
        """Each instance's `k` best, in the shape of the level's scores.

        Two tied directions count as one.
        """
        require_count("k", k, 0)
        return self._marked(k)

    def _marked(self, k: int | None) -> Tensor:
        return self._best(k).squeeze(1) if self.level == "features" else self._best(k)

    @_by_parts
    def _best(self, k: int | None) -> Tensor:
        items, sizes = self.items, self.raw.sizes
        best = self.ranks < (
            sizes[:, items.unit_owner] if k is None and sizes is not None else k or 0
        )
        if not isinstance(items, NodeItems):
            return self.per_edge(best)
        if self.level == "features":
            return best.view(len(best), len(self), -1)
        table = items.spread(best, False)[:, self.instances.candidate_nodes]
        return table[..., 0] if self.level == "nodes" else table

    def to_frame(self, level: str | None = None) -> "pd.DataFrame":
        """One row per instance, item and seed, at the result's level or another.

        The columns are `instance`, `seed`, `score` and `rank`. An edge has `edge_id`, `source` and
        `target`, a node `node_id`, a feature `feature`, and an attribute both. Screening adds
        `effect` and `group`, a typed graph `edge_type` or `node_type`, and named graphs `name`.
        Shapley values add `standard_error` and `group_name`, and a chosen size `in_subgraph`.
        """
        return frames.to_frame(self.at(level))

    def to_networkx(self) -> "nx.DiGraph":
        """The instance with each edge's mean `score`, its `std` over seeds and its `edge_id`.

        A typed graph's nodes are `(type, id)`.
        """
        return frames.to_networkx(self._single("to_networkx"))

    def to_pyg(self, data: Any = None) -> Any:
        """A PyG `Explanation` or `HeteroExplanation` of mean scores, 0 outside the candidates.

        It covers the whole input graph. The instance of a node or link holds only part of that, so
        pass the graph as `data` to have the model's inputs filled in, which PyG's metrics need.
        """
        return to_pyg.converted(self._single("to_pyg"), data)

    def plot(
        self,
        path: str | Path | None = None,
        *,
        ax: "Axes | None" = None,
        top_k: int | None = None,
        level: str | None = None,
    ) -> "Figure":
        """Draw one instance: importance as colour, and the seeds' agreement as width.

        Args:
            path: Where to save the picture, if anywhere.
            ax: The axes to draw on. By default those of a new figure.
            top_k: Colour only so many edges or nodes, or show so many features.
            level: By default the result's. "features" gives bars, and "attributes" the nodes.
        """
        return pictures.plot(self._single("plot").at(level), path, ax, top_k)

    def to_html(
        self, path: str | Path, *, title: str | None = None, target: "Target | None" = None
    ) -> Path:
        """Write one page that works offline, with the first 5,000 instances drawn.

        It shows the model's quality on their labels, and for each whether the seeds agree and what
        deleting its best items does. For molecules it opens with the effects of their groups.

        Args:
            path: The file to write.
            title: The page's heading.
            target: The model, which a loaded result needs for predictions and deletions.
        """
        from gnnxai.core.exports import page

        return page.write_page(page.with_target(self, target), path, title=title)

    def _repr_html_(self) -> str:
        from gnnxai.core.exports import page

        return page.in_notebook(self)

    def _single(self, method: str) -> "Explanation":
        require(len(self) == 1, f"{method}() takes one instance: use result[i].{method}().")
        return self

    def save(self, path: str | Path) -> None:
        """Write the scores and their instances as one file. The fitted explainer is not kept."""
        names = ("seeds", "method", "warnings", "approximation", "model", "backend", "keywords")
        meta = {name: getattr(self, name) for name in (*names, "level", "signed")}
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
            Scores(**scores, doubts={}, level=meta.get("level", "edges")),
            tensors["classes"],
            tuple(meta["seeds"]),
            meta["method"],
            warnings=tuple(meta["warnings"]),
            approximation=meta["approximation"],
            seconds=float("nan") if meta["seconds"] is None else meta["seconds"],
            model=meta.get("model"),
            backend=meta.get("backend"),
            keywords=meta.get("keywords", {}),
            signed=meta.get("signed", False),
        )
