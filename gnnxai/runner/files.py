"""What a run writes for people: `report.html`, and its tables as CSV."""

from collections.abc import Sequence
from pathlib import Path

from torch import Tensor

from gnnxai.core.context import Context
from gnnxai.core.explanation import Explanation
from gnnxai.core.exports.page import Overview, write_page
from gnnxai.core.exports.structures import is_molecule
from gnnxai.core.exports.summary import MAX_MOLECULES
from gnnxai.core.exports.table import write_table
from gnnxai.core.system.spreadsheet import csv_text
from gnnxai.core.system.storage import write_text
from gnnxai.datasets.base import Dataset
from gnnxai.runner.data import prepared, sample
from gnnxai.runner.record import Record
from gnnxai.runner.sections import name_of

REPORT, TABLE, EFFECTS, SKIPPED = "report.html", "explanations.csv", "effects.csv", "skipped.csv"
LABELS = "#labels"  # in values.npz


def context_of(record: Record, ids: Sequence[int], labels: Tensor | None) -> Context:
    """Less the target."""
    known = zip(ids, [] if labels is None else labels.tolist(), strict=True)
    return Context(
        labels={number: label for number, label in known if label == label},
        classes=record["dataset"]["classes"],
        quantity=record.get("explained", ""),
        quality=record["target"].get("quality", ()),
        summary=record["dataset"].get("summary", ""),
        warnings=record["warnings"],
    )


def _overview(result: Explanation, dataset: Dataset) -> Overview:
    """Over the whole data set, and not only the instances that were explained."""
    target, instances = result.context.target, result.instances
    some = len(instances) < len(dataset) and dataset.task == "graph"
    if target and some and is_molecule(instances.graph.store.notes[0]):
        target, instances = prepared(dataset, target, sample([*range(len(dataset))], MAX_MOLECULES))
    return Overview(target, instances)


def write_files(record: Record, result: Explanation, dataset: Dataset, folder: Path) -> None:
    write_table(result, folder / TABLE)
    overview, context = _overview(result, dataset), result.context
    if overview.effects:
        rows: list[Sequence[object]] = [
            ("kind", "name", "molecules", "of", "effect", "low", "high")
        ]
        for each in overview.effects:
            of = context.class_name(each.column) if context.classes else context.quantity
            rows.append((each.kind, each.name, each.count, of, each.mean, each.low, each.high))
        write_text(folder / EFFECTS, csv_text(rows))
    source = record["config"]["dataset"]
    data = Path(str(source.get("path") or name_of(source))).name
    title = f"{context.quantity}, in {data}" if context.quantity else data
    write_page(result, folder / REPORT, title=title, overview=overview)
