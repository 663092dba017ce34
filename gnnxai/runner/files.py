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
from gnnxai.core.graphs.instances import Instances
from gnnxai.core.model.target import Target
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


def molecules_of(dataset: Dataset, target: Target) -> tuple[Target, Instances] | None:
    """For the overview, which is of the whole data set and not only of what is explained."""
    if dataset.task != "graph" or not is_molecule(dataset.graphs[0].to_dict()):
        return None
    return prepared(dataset, target, sample([*range(len(dataset))], MAX_MOLECULES))


def write_files(
    record: Record, result: Explanation, molecules: tuple[Target, Instances] | None, folder: Path
) -> None:
    write_table(result, folder / TABLE)
    overview, context = Overview(*molecules) if molecules else None, result.context
    if overview and overview.effects:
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
