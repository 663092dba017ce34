"""One table for the jobs of a sweep."""

from collections.abc import Sequence
from pathlib import Path

from gnnxai.core.system.errors import DataError
from gnnxai.report.markup import Table
from gnnxai.report.single import method_label, metric_table
from gnnxai.runner.record import read_record
from gnnxai.runner.status import Status, failure


def summarise(folders: Sequence[Path]) -> tuple[Table, list[str]]:
    """One table of the finished jobs and their baselines, and a line for each other job."""
    statuses = {folder: Status.read(folder) for folder in folders}
    common = set.intersection(*(set(status.overrides) for status in statuses.values()))
    rows, references, failures = [], {}, []
    for folder, status in statuses.items():
        try:
            if status.state != "done":
                failures.append(failure(folder, status))
                continue
            record = read_record(folder)
        except DataError as error:
            failures.append(str(error))
            continue
        varied = [item for item in status.overrides if item not in common]
        rows.append(([method_label(record), " ".join(varied)], record["metrics"]))
        setting = [
            v
            for v in varied
            if not v.lstrip("+").startswith(("explainer", "align", "sparsity", "tune"))
        ]
        for name, baseline in record["baselines"].items():
            references[name, " ".join(setting)] = baseline["metrics"]
    rows += [(list(labels), metrics) for labels, metrics in references.items()]
    title = f"{' '.join(sorted(common))}: mean ± std over seeds".removeprefix(": ")
    return metric_table(rows, ["method", "settings"], title), failures
