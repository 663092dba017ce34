"""Writes an experiment's files. Its `.json` holds the text that the report is built from."""

import json
from dataclasses import asdict
from pathlib import Path

from gnnxai.core.system.spreadsheet import csv_text
from gnnxai.core.system.storage import FORMAT, staged, write_text
from gnnxai.experiments.gaps import gaps
from gnnxai.experiments.results import Results
from gnnxai.experiments.spec import Experiment
from gnnxai.experiments.verdicts import verdicts
from gnnxai.report import style
from gnnxai.report.figures import FIGURES
from gnnxai.report.long_form import by_cell, by_target
from gnnxai.report.markup import Table, latex_text, markdown_text
from gnnxai.report.tables import comparison, statistics, uneven_notes

QUICK = "QUICK PROFILE: a smoke run, whose numbers mean nothing"


def _origin(experiment: Experiment, results: Results) -> str:
    records = [record for outcome in results.values() for record in outcome.records]
    if not records:
        return f"Profile {experiment.profile}."
    versions = {", ".join(f"{k} {v}" for k, v in record["versions"].items()) for record in records}
    parts = (
        {str(record["commit"] or "unknown") for record in records},
        {record["hardware"] for record in records},
        versions,
    )
    commits, hardware, software = (" and ".join(sorted(part)) for part in parts)
    return f"Profile {experiment.profile}; commit {commits}; {hardware}; {software}."


def _rounded(fields: dict[str, object]) -> dict[str, object]:
    return {k: float(f"{v:.6g}") if isinstance(v, float) else v for k, v in fields.items()}


def would_lose(experiment: Experiment, results: Results, folder: Path) -> bool:
    """Whether publishing would put a failure, or absent data, in place of earlier results."""
    failed = any(outcome.failed for outcome in results.values())
    try:
        earlier = json.loads((folder / f"{experiment.name}.json").read_bytes())["measured"]
    except (OSError, ValueError, KeyError, TypeError):  # release 0.1 lists no cells
        return failed and any(path.stem == experiment.name for path in folder.glob("*"))
    cells = experiment.cells()
    lost = {key for key, outcome in results.items() if not outcome.records and not cells[key].skip}
    return bool(earlier) and (failed or not lost.isdisjoint(map(tuple, earlier)))


def publish(experiment: Experiment, results: Results, folder: Path) -> str:
    """Write all of the files or none, and return what to print."""
    with staged(folder, last=f"{experiment.name}.json") as scratch:
        return _write(experiment, results, scratch)


def _write(experiment: Experiment, results: Results, folder: Path) -> str:
    name, quick = experiment.name, experiment.profile == "quick"
    title = f"{experiment.title} ({QUICK})" if quick else experiment.title
    tables: list[Table] = []
    notes: list[str] = []
    if experiment.measures:
        tables, notes = comparison(experiment, results)
        write_text(folder / f"{name}-targets.csv", csv_text(by_target(experiment, results)))
    rows = by_cell(experiment, results)
    if experiment.kind == "statistics":
        tables = [statistics(experiment, results)]
        rows = [[*tables[0].header, "profile"]]
        rows += [[*row, experiment.profile] for row in tables[0].rows]
    pictured = experiment.kind in FIGURES and any(o.records for o in results.values())
    if pictured:
        figure, (header, *points) = FIGURES[experiment.kind](experiment, results)
        plotted = [[*header, "profile"], *([*point, experiment.profile] for point in points)]
        if experiment.kind == "leaderboard":
            write_text(folder / f"{name}-ranks.csv", csv_text(plotted))
        else:
            rows = plotted
        lines = title.replace(" (QUICK", "\n(QUICK"), figure.get_suptitle()
        figure.suptitle("\n".join(filter(None, lines)), fontsize=11, parse_math=False)
        style.save(figure, folder / name)
    if experiment.kind not in ("statistics", "leaderboard"):  # whose rows are meant to differ
        notes += uneven_notes(experiment, results)
    notes += [*experiment.caveats, _origin(experiment, results)]
    judged = verdicts(experiment, results)
    # A finding was written on the standard profile's rows, and need not hold for others.
    findings = experiment.findings if experiment.profile == "standard" else []
    conclusions = [*dict.fromkeys(finding.text for finding in findings)]

    write_text(folder / f"{name}.csv", csv_text(rows))
    page = [f"# {markdown_text(title)}\n", *[f"![{name}]({name}.png)\n"] * pictured]
    page += [f"{markdown_text(text)}\n" for text in conclusions]
    page += [
        *(table.markdown() for table in tables),
        "".join(f"- {markdown_text(n)}\n" for n in notes),
    ]
    write_text(folder / f"{name}.md", "\n".join(page))
    if tables:
        parts = [
            latex_text(title) + "\n",
            *(t.latex() for t in tables),
            *(latex_text(n) + "\n" for n in notes),
        ]
        write_text(folder / f"{name}.tex", "% Needs \\usepackage{booktabs}\n" + "\n".join(parts))
    summary = {
        "format": FORMAT,
        "title": title,
        "profile": experiment.profile,
        "tables": [asdict(table) for table in tables],
        "figure": f"{name}.png" if pictured else None,
        "notes": notes,
        "measured": [key for key, outcome in results.items() if outcome.records],
        "verdicts": [_rounded(verdict._asdict()) for verdict in judged],
        "gaps": [_rounded(gap._asdict()) for gap in gaps(experiment, results, judged)],
        "findings": [*map(asdict, findings)],
    }
    write_text(folder / f"{name}.json", json.dumps(summary, indent=1, ensure_ascii=False) + "\n")
    claims = [Table(["claim", "on", "verdict"], [list(v[1:4]) for v in judged])] if judged else []
    return "\n\n".join(
        [title, *(table.text() for table in [*tables, *claims]), *conclusions, "\n".join(notes)]
    )
