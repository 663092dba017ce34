"""The list of verdicts and the self-contained HTML report, from the experiments in a folder."""

import base64
import json
from html import escape
from pathlib import Path
from typing import Any

from gnnxai.core.system.errors import DataError, log, require
from gnnxai.core.system.storage import check_format, write_text
from gnnxai.experiments.verdicts import Verdict
from gnnxai.report.markup import Table, csv_text
from gnnxai.report.publish import QUICK

METHOD = (
    "A claim holds when the 95% paired t-interval of every difference it rests on lies on its "
    "side of zero, and does not hold when one lies on the other side. Pairs are targets; "
    '"on this target" pairs the instances of a single target. The evidence is the comparison '
    "that comes off worst."
)
_CSS = """
body{font:15px/1.5 system-ui,sans-serif;color:#222;max-width:78rem;margin:2rem auto;padding:0 1rem}
h2{margin-top:2.5rem;border-bottom:1px solid #ddd}nav a{margin-right:.8rem;white-space:nowrap}
.wide{overflow-x:auto}table{border-collapse:collapse;margin:1rem 0;font-size:13.5px}
caption{text-align:left;font-weight:600}th{border-bottom:2px solid #444}
td,th{padding:.25rem .7rem;text-align:left;vertical-align:top}td{border-bottom:1px solid #e6e6e6}
.yes{background:#d8f0dc}.no{background:#fadbd8}.open{background:#fdf3d1}
img{max-width:100%}ul{color:#555;font-size:13.5px}
"""


def _summaries(folder: Path) -> dict[str, dict[str, Any]]:
    found = {}
    order = ("table", "figure", "screening-table", "screening-figure", "")
    for path in sorted(
        folder.glob("*.json"),
        key=lambda p: ([p.name.startswith(o) for o in order].index(True), p.name),
    ):
        try:
            summary = json.loads(path.read_bytes())
            check_format(path, summary["format"])
            if summary["figure"] and not (folder / summary["figure"]).is_file():
                raise DataError("its figure is missing")
            found[path.stem] = summary
        except (ValueError, KeyError, TypeError) as error:
            log.warning("%s is damaged (%s) and left out. Run its experiment again.", path, error)
    return found


def write_report(folder: Path) -> Path:
    summaries = _summaries(folder)
    require(summaries, f"{folder} holds no results yet. Run an experiment first, such as table2.")
    profiles = sorted({summary["profile"] for summary in summaries.values()})
    label = QUICK if "quick" in profiles else f"profile {', '.join(profiles)}"
    rows = [[v[key] for key in Verdict._fields] for s in summaries.values() for v in s["verdicts"]]
    table = Table(["Experiment", "Claim", "On", "Verdict", "Evidence"], rows)
    write_text(folder / "verdicts.md", f"# Verdicts ({label})\n\n{METHOD}\n\n{table.markdown()}")
    write_text(
        folder / "verdicts.csv",
        csv_text([[*Verdict._fields, "profile"], *([*r, "+".join(profiles)] for r in rows)]),
    )

    links = "".join(
        f'<a href="#{escape(name)}">{escape(name)}</a> ' for name in ["verdicts", *summaries]
    )
    body = [f"<h1>gnnxai: what reproduces ({escape(label)})</h1><nav>{links}</nav>"]
    body.append(f'<h2 id="verdicts">Verdicts</h2><p>{escape(METHOD)}</p>{table.html()}')
    for name, summary in summaries.items():
        body.append(f'<h2 id="{escape(name)}">{escape(summary["title"])}</h2>')
        if summary["figure"]:
            image = base64.b64encode((folder / summary["figure"]).read_bytes()).decode()
            body.append(
                f'<img alt="{escape(summary["title"])}" src="data:image/png;base64,{image}">'
            )
        body += [Table(**content).html() for content in summary["tables"]]
        body.append(f"<ul>{''.join(f'<li>{escape(note)}</li>' for note in summary['notes'])}</ul>")
    head = (
        '<meta charset="utf-8"><meta name="viewport" content="width=device-width">'
        f"<title>gnnxai report</title><style>{_CSS}</style>"
    )
    write_text(
        folder / "report.html",
        f'<!doctype html><html lang="en"><head>{head}</head><body>{"".join(body)}</body></html>\n',
    )
    return folder / "report.html"
