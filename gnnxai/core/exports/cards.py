"""Each instance as a page shows it: its drawing, its prediction, and two checks of its scores."""

from collections.abc import Iterator
from typing import TYPE_CHECKING, Any

import numpy as np

from gnnxai.core.exports.frames import feature_names, notes_of
from gnnxai.core.exports.ranking import Ranking, array, names_of
from gnnxai.core.exports.structures import bonds_of, elements_of, is_molecule, molecule_of
from gnnxai.core.exports.trials import Predicted, without
from gnnxai.core.model.target import Target
from gnnxai.core.ops import segments
from gnnxai.core.ops.seeding import uniform
from gnnxai.drawing import sketch

if TYPE_CHECKING:
    from gnnxai.core.explanation import Explanation

Card = dict[str, Any]
# An instance with more items than the first two is drawn by its best alone.
MAX_ITEMS, MAX_BONDS, BEST, BARS = 60, 400, 24, 10


def rounded(values: Any, digits: int = 3) -> Any:
    """For JSON: a number or an array of them, with None for what is not finite."""

    def one(value: float) -> float | None:
        return float(f"{value:.{digits}g}") if abs(value) < np.inf else None

    return [*map(one, values.tolist())] if np.ndim(values) else one(values)


def _drawn(result: "Explanation", ranking: Ranking) -> np.ndarray:
    if result.level == "features":
        return ranking.rank < BARS
    whole = result.instances.graph.centre is None
    notes = notes_of(result)
    most = np.array([MAX_BONDS if whole and is_molecule(each) else MAX_ITEMS for each in notes])
    return (np.diff(ranking.ptr) <= most)[ranking.owner] | (ranking.rank < BEST)


def _deleted(
    result: "Explanation", target: Target, ranking: Ranking, drawn: np.ndarray
) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """The readings without the marked items, without as many at random, and without each drawn."""
    items, count, place = result.items, len(result), ranking.place
    draws = uniform(items.unit_keys, step=-7)[None]
    chance = array(segments.ranks(draws, items.unit_owner, items.unit_ptr, items.unit_keys)[0])
    marked, others = (rank < ranking.marked[ranking.owner] for rank in (ranking.rank, chance))
    owners = np.concatenate([np.arange(count), np.arange(count), ranking.owner[drawn]])
    trials = ranking.owner[marked], count + ranking.owner[others], np.arange(2 * count, len(owners))
    lost = np.concatenate([place[marked], place[others], place[drawn]])
    found = without(target, result.instances, result.level, owners, np.concatenate(trials), lost)
    return found[:count], found[count : 2 * count], found[2 * count :]


def _sketches(result: "Explanation", ranking: Ranking, drawn: np.ndarray) -> Iterator[Card]:
    """A drawing's edges, or else its nodes, are the drawn items in their order."""
    batch, graph = result.instances, result.instances.graph
    chosen = [
        np.flatnonzero(own) + start
        for start, own in zip(ranking.ptr, np.split(drawn, ranking.ptr[1:-1]), strict=False)
    ]
    if result.level == "features":
        names = feature_names(result)
        for start, own in zip(ranking.ptr, chosen, strict=False):
            yield {"kind": "bars", "labels": [names[n] for n in own - start]}
        return
    node_ptr, unit_ptr, ends = map(array, (batch.node_ptr, batch.unit_ptr, batch.unit_ends))
    ids, kinds, central = map(array, (result.input_nodes, graph.node_types, graph.central))
    tied, types = array(batch.unit_size) > 1, graph.store.types
    for n, (own, notes, bonds) in enumerate(
        zip(chosen, notes_of(result), bonds_of(batch), strict=True)
    ):
        every, units = np.arange(node_ptr[n], node_ptr[n + 1]), slice(unit_ptr[n], unit_ptr[n + 1])
        whole = len(own) == ranking.ptr[n + 1] - ranking.ptr[n] and graph.centre is None
        whole &= len(every) <= MAX_BONDS
        nodes = every if whole else np.union1d(ranking.nodes[:, own], every[central[every]])
        nodes = nodes if len(nodes) else every[:1]
        edges = ranking.nodes[:, own]
        if result.level == "nodes":
            edges = ends[:, units][:, np.isin(ends[:, units], nodes).all(0)]
        pairs = [(u, v) for u, v in np.searchsorted(nodes, edges).T.tolist()]
        if whole and (molecule := molecule_of(notes, len(every), bonds)):
            found = sketch.of_molecule(molecule, pairs)
        else:
            words = None if graph.centre is not None else elements_of(notes, len(every), bonds)
            labels = [
                words[node - every[0]]
                if words
                else f"{types.nodes[kinds[node]] if types else ''} {ids[node]}".strip()
                for node in nodes
            ]
            if whole and words and "tokens" in notes:
                found = sketch.of_sentence(labels, pairs)
            else:
                found = sketch.of_network(labels, pairs, np.flatnonzero(central[nodes]).tolist())
        if result.level == "nodes":
            found["items"] = np.searchsorted(nodes, ranking.nodes[0, own]).tolist()
        yield found | {"directed": not tied[units].all()}


def cards(result: "Explanation", found: Predicted, deletes: bool) -> list[Card]:
    ranking, target, count = Ranking.of(result), result.context.target, len(result)
    drawn, rows = _drawn(result, ranking), np.arange(count)
    per_instance = {
        "id": result.instances.ids.tolist(),
        "name": names_of(result),
        "explained": found.explained.tolist(),
        "answer": rounded(found.answer, 6),
        "label": rounded(found.label, 6),
        "items": np.diff(ranking.ptr).tolist(),
        "marked": ranking.marked.tolist(),
        "agreement": rounded(ranking.agreement(len(result.seeds))),
        "sketch": [*_sketches(result, ranking, drawn)],
    }
    per_item = {"score": ranking.mean[drawn], "rank": ranking.rank[drawn]}
    if found.readings is not None:
        before = found.readings[rows, found.explained]
        per_instance |= {"before": rounded(before, 6), "confidence": rounded(found.readings.max(1))}
    if deletes and target and found.readings is not None:
        after, chance, alone = _deleted(result, target, ranking, drawn)
        for name, values in (("after", after), ("chance", chance)):
            per_instance[name] = rounded(values[rows, found.explained], 6)
        per_instance["then"] = after.argmax(1).tolist()
        owner = ranking.owner[drawn]
        per_item["effect"] = before[owner] - alone[np.arange(len(owner)), found.explained[owner]]
    stops = np.bincount(ranking.owner[drawn], minlength=count).cumsum()[:-1]
    for name, values in per_item.items():
        parts = np.split(values, stops)
        per_instance[name] = [p.tolist() if name == "rank" else rounded(p) for p in parts]
    own = zip(*per_instance.values(), strict=True)
    return [
        dict(zip(per_instance, values, strict=True))
        | {key: str(notes[key]) for key in ("smiles", "caution") if notes.get(key)}
        for values, notes in zip(own, notes_of(result), strict=True)
    ]
