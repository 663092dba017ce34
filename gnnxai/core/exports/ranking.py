"""A result's items, summed up over its seeds: what its table and its page both show."""

from typing import TYPE_CHECKING, NamedTuple

import numpy as np
import torch
from torch import Tensor

from gnnxai.core.exports.frames import notes_of
from gnnxai.core.graphs.items import NodeItems
from gnnxai.core.ops import segments

if TYPE_CHECKING:
    from gnnxai.core.explanation import Explanation

MOST_MARKED = 6


def array(values: Tensor) -> np.ndarray:
    return values.cpu().numpy()


def shown_level(result: "Explanation") -> str:
    if result.level == "features" or result.raw.levels == ["features"]:
        return "features"
    return "nodes" if result.level == "attributes" else result.level


def names_of(result: "Explanation") -> list[str]:
    """What a user calls each instance: its name, its SMILES, its words, or its number."""
    batch, links = result.instances, result.links
    if links is not None:
        return [f"link {u}–{v}" for u, v in links.T.tolist()]
    names = [f"{batch.graph.task} {number}" for number in batch.ids.tolist()]
    if batch.graph.centre is not None:
        return names
    return [
        str(notes.get("name") or notes.get("smiles") or " ".join(map(str, notes.get("tokens", ()))))
        or name
        for notes, name in zip(notes_of(result), names, strict=True)
    ]


class Ranking(NamedTuple):
    """Per item. The two directions of a tied edge are one item."""

    owner: np.ndarray
    ptr: np.ndarray  # where each instance's items start
    mean: np.ndarray
    std: np.ndarray
    rank: np.ndarray  # by the mean, from 0
    marked: np.ndarray  # per instance, how many of its best are: a quarter, from 1 to 6
    votes: np.ndarray  # the share of the seeds that mark it
    nodes: np.ndarray  # `[2, items]` for edges, `[1, items]` for nodes, as rows of the union

    @staticmethod
    def of(result: "Explanation") -> "Ranking":
        items, batch = result.items, result.instances
        scores, sizes = result.raw.ranked(items).double(), items.unit_ptr.diff()
        rows = torch.cat([scores.mean(0)[None], scores])
        rows = rows.abs() if result.by_size else rows
        rank = segments.ranks(rows, items.unit_owner, items.unit_ptr, items.unit_keys)
        marked = torch.minimum(sizes, (sizes // 4).clamp(1, MOST_MARKED))
        votes = (rank[1:] < marked[items.unit_owner]).double().mean(0)
        if not isinstance(items, NodeItems):
            nodes = batch.unit_ends
        elif items.level == "nodes":
            nodes = batch.candidate_nodes.nonzero().T
        else:
            nodes = items.unit_owner.new_zeros(0, items.num_units)
        spread = (scores - scores.mean(0)).square().mean(0).sqrt()
        found = items.unit_owner, items.unit_ptr, scores.mean(0), spread, rank[0], marked, votes
        return Ranking(*map(array, (*found, nodes)))

    @property
    def place(self) -> np.ndarray:
        """Each item's number within its instance."""
        return np.arange(len(self.owner)) - self.ptr[self.owner]

    def agreement(self, seeds: int) -> np.ndarray:
        """Per instance, the share of marked items that two seeds have in common, on average."""
        counts = self.votes * seeds
        pairs = np.bincount(self.owner, counts * (counts - 1), len(self.marked))
        with np.errstate(invalid="ignore"):
            return pairs / (seeds * (seeds - 1) * self.marked)
