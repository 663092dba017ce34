"""A run's `explanations.csv`: a row per instance and item, for a spreadsheet."""

from collections.abc import Iterable
from pathlib import Path
from typing import TYPE_CHECKING, Any

import numpy as np

from gnnxai.core.exports.frames import feature_names, notes_of
from gnnxai.core.exports.ranking import (
    Ranking,
    array,
    names_of,
    shown_level,
)
from gnnxai.core.exports.structures import bonds_of, elements_of
from gnnxai.core.exports.trials import Predicted
from gnnxai.core.system.errors import log
from gnnxai.core.system.spreadsheet import as_text
from gnnxai.core.system.storage import atomic

if TYPE_CHECKING:
    import pandas as pd

    from gnnxai.core.explanation import Explanation

MAX_ROWS = 5_000_000


def _texts(values: Iterable[object]) -> np.ndarray:
    return np.array([as_text(str(value)) for value in values], dtype=object)


def _of_instances(result: "Explanation") -> dict[str, Any]:
    found, notes = Predicted.of(result), notes_of(result)
    columns = {"instance": array(result.instances.ids), "name": _texts(names_of(result))}
    for key in ("smiles", "caution"):
        if any(key in each for each in result.instances.graph.store.notes[:1]):
            columns[key] = _texts(each.get(key, "") for each in notes)
    if found.regression:
        return columns | {"prediction": found.answer, "label": found.label}

    def named(numbers: np.ndarray) -> np.ndarray:
        names = ("" if np.isnan(n) else result.context.class_name(n) for n in numbers)
        return np.array([n if n.lstrip("-").isdecimal() else as_text(n) for n in names], object)

    columns["prediction"] = named(found.answer)
    if found.readings is not None:
        columns["probability"] = found.readings.max(1)
    return columns | {"label": named(found.label), "explained_class": named(found.explained)}


def _of_items(result: "Explanation", ranking: Ranking) -> dict[str, Any]:
    batch, columns = result.instances, dict[str, Any]()
    if result.level == "features":
        return {"feature": _texts(feature_names(result))[ranking.place]}
    ends, titles = ranking.nodes, ["source", "target"] if result.level == "edges" else ["node"]
    ids = array(result.input_nodes)
    if result.level == "edges" and batch.graph.centre is None and batch.graph.store.types is None:
        ends = np.where(array(batch.unit_size) > 1, np.sort(ends, 0), ends)
    words = np.full(len(ids), "", dtype=object)
    if (types := batch.graph.store.types) is not None:
        words = _texts(types.nodes)[array(batch.graph.node_types)]
    elif batch.graph.centre is None:
        ptr = array(batch.node_ptr)
        for number, (notes, bonds) in enumerate(
            zip(notes_of(result), bonds_of(batch), strict=True)
        ):
            own = slice(ptr[number], ptr[number + 1])
            if found := elements_of(notes, len(ids[own]), bonds):
                words[own] = _texts(found)
    for title, nodes in zip(titles, ends, strict=True):
        columns |= {title: ids[nodes], f"{title}_label": words[nodes]}
    return columns


def _frame(result: "Explanation", most: int) -> "pd.DataFrame":
    import pandas as pd

    ranking = Ranking.of(result)
    items = pd.DataFrame(
        _of_items(result, ranking)
        | {"score": ranking.mean, "score_std": ranking.std, "rank": ranking.rank + 1},
        index=ranking.owner,
    )
    whole = {name: "Int64" for name in ("source", "target", "node", "rank") if name in items}
    # An instance with no edge keeps one row.
    return pd.DataFrame(_of_instances(result)).join(items[ranking.rank < most].astype(whole))


def write_table(result: "Explanation", path: Path) -> None:
    result = result.at(shown_level(result))
    count = result.instances.num_units if result.level == "edges" else 0
    most = max(1, MAX_ROWS // len(result)) if count > MAX_ROWS else MAX_ROWS
    if most < MAX_ROWS:
        log.warning("%s has only the best %d edges of each instance.", path.name, most)
    with atomic(path) as scratch, scratch.open("w", encoding="utf-8", newline="") as file:
        for number, part in enumerate(result.parts()):
            options: dict[str, Any] = {"float_format": "%.6g", "lineterminator": "\n"}
            _frame(part, most).to_csv(file, index=False, header=not number, **options)
