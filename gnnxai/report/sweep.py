"""One table for the jobs of a sweep."""

from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path

from gnnxai.core.quality import averaged
from gnnxai.core.system.errors import DataError
from gnnxai.core.system.spreadsheet import csv_text
from gnnxai.core.system.storage import write_text
from gnnxai.experiments.results import Outcome
from gnnxai.experiments.spec import Cell, Measure
from gnnxai.report.markup import Table
from gnnxai.report.single import method_label, method_name, metric_table, scalars, shown
from gnnxai.report.tables import KEY, accuracy_text, cell_text
from gnnxai.runner.record import instances_in, quantities, read_record
from gnnxai.runner.status import Status, failure

_OF_METHOD = ("explainer", "align", "sparsity", "tune")
UNEVEN = "The rows are not all measured on the same instances: compare those of one set."


def _not_of_method(overrides: Sequence[str]) -> str:
    return " ".join(item for item in overrides if not item.lstrip("+").startswith(_OF_METHOD))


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
        setting = _not_of_method(varied)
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


def _shown(outcome: Outcome) -> dict[str, str]:
    """What a single run's table shows, over all of the targets."""
    record, cells = outcome.records[0], {}
    for name, at, heading in shown(record["metrics"], declared := quantities(record)):
        measure = Measure(name, at=at, scale=declared[name].scale, format=declared[name].format)
        cells[heading] = cell_text(outcome, measure)
    return cells


def _quality(outcome: Outcome) -> str:
    """By the measure that chose a user's targets, or else their accuracy."""
    rows = [record["target"].get("quality") for record in outcome.records]
    if not (all(rows) and outcome.records[0]["dataset"].get("summary")):
        return accuracy_text([outcome])
    name, (mean, trivial) = next(iter(averaged([*map(averaged, rows)])["measures"].items()))
    each = [averaged(own)["measures"][name][0] for own in rows]
    return f"{name} {mean:.3f} ({min(each):.3f} to {max(each):.3f}; trivial: {trivial:.3f})"


def over_targets(folders: Sequence[Path]) -> tuple[Table, list[str]]:
    """As `summarise`, with one row for the jobs that differ in their target alone."""
    statuses = {folder: Status.final(folder) for folder in folders}
    common = set.intersection(*(set(status.overrides) for status in statuses.values()))
    common -= {item for item in common if item.startswith("target_seed=")}
    groups: dict[tuple[str, ...], list[Path]] = {}
    for folder, status in statuses.items():
        varied = (v for v in status.overrides if v not in common and "target_seed=" not in v)
        groups.setdefault(tuple(varied), []).append(folder)
    rows, references, sets = [], {}, set()
    for settings, members in groups.items():
        outcome = Outcome.read(Cell([], []), members)
        if not outcome.records:
            continue
        first, count = outcome.records[0], len(outcome.records)
        sets.add(instances_in(outcome.folders[0], first))
        about = [
            f"{count} of {len(members)}" if outcome.lost else str(count),
            _quality(outcome),
        ]
        label = method_name(first) + "".join(f" ({flag})" for flag in outcome.flags())
        rows.append(([label, " ".join(settings), *about], _shown(outcome)))
        for name in first["baselines"]:
            records = [r | r["baselines"][name] for r in outcome.records]
            labels = name, _not_of_method(settings), *about
            references[labels] = _shown(replace(outcome, records=records))
    rows += [(list(labels), cells) for labels, cells in references.items()]
    title = f"{' '.join(sorted(common))}. {KEY}.".removeprefix(". ") + f" {UNEVEN}" * (
        len(sets) > 1
    )
    table = metric_table(rows, ["method", "settings", "targets", "their accuracy"], title)
    return table, [failure(f, status) for f, status in statuses.items() if status.state != "done"]


def write_summary(root: Path, table: Table, failures: Sequence[str]) -> None:
    """A sweep in which nothing finished leaves an earlier summary as it is."""
    if table.rows or not (root / "summary.md").exists():
        write_text(
            root / "summary.md", table.markdown() + "".join(f"\n    {f}\n" for f in failures)
        )
        write_text(root / "summary.csv", csv_text([table.header, *table.rows]))
