"""The list of verdicts and the self-contained HTML report, from the experiments in a folder."""

import base64
import json
from html import escape
from pathlib import Path
from typing import Any

from gnnxai.core.system.errors import DataError, log, require
from gnnxai.core.system.spreadsheet import csv_text
from gnnxai.core.system.storage import check_format, write_text
from gnnxai.experiments.verdicts import Verdict
from gnnxai.report import style
from gnnxai.report.forest import forest
from gnnxai.report.markup import Table, markdown_text
from gnnxai.report.overview import EARLIER, Summaries, all_verdicts, by_topic, gap_table, tally
from gnnxai.report.publish import QUICK

METHOD = (
    "Each gain has a 95% interval over trained targets and explainer seeds. A claim holds if that "
    "lies above zero and reaches half of the published gain, and holds, but smaller, if it stays "
    "below that half. With zero inside it there is no gain if it stays below that half, and the "
    "claim is inconclusive if not. Below zero the claim is reversed. The evidence is the "
    "comparison that decides."
)
EARLIER_METHOD = (
    " The earlier rule tested against zero alone, on as few as one target, and was often too sure. "
    "Run those experiments again."
)
GAPS = (
    "Cells that are worse than the published ones by more than 3 points, and published gains that "
    "we do not find in full. Each cause rests on the experiment that its line names."
)
_CSS = """
body{font:15px/1.5 system-ui,sans-serif;color:#222;max-width:78rem;margin:.8rem auto;padding:0 1rem}
h2{margin-top:2.5rem;border-bottom:1px solid #ddd}nav a{margin-right:.8rem;white-space:nowrap}
.wide{overflow-x:auto}table{border-collapse:collapse;margin:1rem 0;font-size:13.5px}
caption{text-align:left;font-weight:600}th{border-bottom:2px solid #444}
td,th{padding:.25rem .7rem;text-align:left;vertical-align:top}td{border-bottom:1px solid #e6e6e6}
.yes{background:#d8f0dc}.less{background:#dcedf8}.no{background:#fde4d0}.open{background:#eee}
.against{background:#f6d0dc}h1{font-size:1.3rem;margin:0}
header table{margin:.3rem 0;font-size:12.5px}
header td,header th{padding:.08rem .7rem .08rem 0;line-height:1.3}header p{margin:0;font-size:13px}
img{max-width:100%}ul{color:#555;font-size:13.5px}
"""


def _summaries(folder: Path) -> Summaries:
    found = {}
    order = ("table", "figure", "screening-table", "screening-figure", "screening", "ours", "")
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


def _image(path: Path, alt: str) -> str:
    data = base64.b64encode(path.read_bytes()).decode()
    return f'<img alt="{escape(alt)}" src="data:image/png;base64,{data}">'


def _section(name: str, summary: dict[str, Any], folder: Path) -> str:
    parts = [f'<h2 id="{escape(name)}">{escape(summary["title"])}</h2>']
    texts = dict.fromkeys(finding["text"] for finding in summary.get("findings", ()))
    parts += [f"<p>{escape(text)}</p>" for text in texts]
    if summary["figure"]:
        parts.append(_image(folder / summary["figure"], summary["title"]))
    parts += [Table(**content).html() for content in summary["tables"]]
    parts.append(f"<ul>{''.join(f'<li>{escape(note)}</li>' for note in summary['notes'])}</ul>")
    return "".join(parts)


def write_report(folder: Path) -> Path:
    summaries = _summaries(folder)
    require(summaries, f"{folder} holds no results yet. Run an experiment first, such as table2.")
    profiles = sorted({summary["profile"] for summary in summaries.values()})
    label = QUICK if "quick" in profiles else f"profile {', '.join(profiles)}"
    judged, topics, gaps = all_verdicts(summaries), by_topic(summaries), gap_table(summaries)
    table = Table(["Experiment", "Claim", "On", "Verdict", "Evidence"], [[*v[:5]] for v in judged])
    total = f"{len(judged)} verdicts: {tally(judged)}." if judged else "There are no claims."
    method = METHOD + EARLIER_METHOD * any(v.verdict.startswith(EARLIER) for v in judged)
    if figure := forest(judged):
        if "quick" in profiles:
            figure.suptitle(QUICK, fontsize=9)
        style.save(figure, folder / "forest")
    alt = "Measured gains with their 95% intervals, against the published gains"

    parts = [f"# Verdicts ({label})\n", f"{markdown_text(total)}\n", topics.markdown()]
    parts += [*[f"![{alt}](forest.png)\n"] * bool(figure), f"{method}\n", table.markdown()]
    write_text(folder / "verdicts.md", "\n".join(parts))
    lines = [[*Verdict._fields[:5], "profile", *Verdict._fields[5:]]]
    write_text(
        folder / "verdicts.csv",
        csv_text([*lines, *([*v[:5], "+".join(profiles), *v[5:]] for v in judged)]),
    )
    sections = {"verdicts": f"<p>{escape(method)}</p>{table.html()}"}
    if gaps.rows:
        write_text(folder / "gaps.md", f"# Gaps ({label})\n\n{GAPS}\n\n{gaps.markdown()}")
        sections["gaps"] = f"<p>{escape(GAPS)}</p>{gaps.html()}"

    links = "".join(f'<a href="#{escape(n)}">{escape(n)}</a> ' for n in [*sections, *summaries])
    body = [
        f"<header><h1>gnnxai: what reproduces ({escape(label)})</h1><p>{escape(total)}</p>",
        topics.html() if judged else "",
        _image(folder / "forest.png", alt) if figure else "",
        f"</header><nav>{links}</nav>",
        *(f'<h2 id="{name}">{name.title()}</h2>{text}' for name, text in sections.items()),
        *(_section(name, summary, folder) for name, summary in summaries.items()),
    ]
    head = (
        '<meta charset="utf-8"><meta name="viewport" content="width=device-width">'
        f"<title>gnnxai report</title><style>{_CSS}</style>"
    )
    write_text(
        folder / "report.html",
        f'<!doctype html><html lang="en"><head>{head}</head><body>{"".join(body)}</body></html>\n',
    )
    return folder / "report.html"
