"""One table for the jobs of a sweep."""

from collections.abc import Sequence
from pathlib import Path

from gnnxai.core.system.errors import DataError
from gnnxai.core.system.storage import write_text
from gnnxai.report.markup import Table, csv_text
from gnnxai.report.single import method_label, metric_table, scalars
from gnnxai.runner.record import instances_in, quantities, read_record
from gnnxai.runner.status import Status, failure

_OF_METHOD = ("explainer", "align", "sparsity", "tune")
UNEVEN = "The rows are not all measured on the same instances: compare those of one set."


def summarise(folders: Sequence[Path]) -> tuple[Table, list[str]]:
    """One table of the finished jobs and their baselines, and a line for each other job."""
    statuses = {folder: Status.final(folder) for folder in folders}
    common = set.intersection(*(set(status.overrides) for status in statuses.values()))
    rows, references, failures = [], {}, []
    sets: dict[object, str] = {}
    for folder, status in statuses.items():
        if status.state != "done":
            failures.append(failure(folder, status))
            continue
        try:
            record = read_record(folder)
        except DataError as error:
            failures.append(str(error))
            continue
        declared, name = quantities(record), f"set {len(sets) + 1} ({record['instances']})"
        on = sets.setdefault(instances_in(folder, record), name)
        varied = [item for item in status.overrides if item not in common]
        labels = [method_label(record), " ".join(varied), on]
        rows.append((labels, scalars(record["metrics"], declared)))
        setting = " ".join(v for v in varied if not v.lstrip("+").startswith(_OF_METHOD))
        for name, baseline in record["baselines"].items():
            references[name, setting, on] = scalars(baseline["metrics"], declared)
    rows += [(list(labels), cells) for labels, cells in references.items()]
    title = f"{' '.join(sorted(common))}: mean ± std over seeds".removeprefix(": ")
    header = ["method", "settings", "instances"]
    if len(sets) > 1:
        return metric_table(rows, header, f"{title}. {UNEVEN}"), failures
    return metric_table(
        [(labels[:2], cells) for labels, cells in rows], header[:2], title
    ), failures


def write_summary(root: Path, table: Table, failures: Sequence[str]) -> None:
    """A sweep in which nothing finished leaves an earlier summary as it is."""
    if table.rows or not (root / "summary.md").exists():
        write_text(
            root / "summary.md", table.markdown() + "".join(f"\n    {f}\n" for f in failures)
        )
        write_text(root / "summary.csv", csv_text([table.header, *table.rows]))
