"""What all of a folder's experiments say together: the verdicts by topic, and every gap."""

from collections import Counter
from typing import Any

from gnnxai.experiments.gaps import Gap
from gnnxai.experiments.intervals import HOLDS, OUTCOMES
from gnnxai.experiments.spec import Finding
from gnnxai.experiments.verdicts import Verdict
from gnnxai.report.markup import Table

Summaries = dict[str, dict[str, Any]]
EARLIER = "by an earlier rule"
UNEXAMINED, NO_ROOM = "not examined", "our base method leaves no room"
UNCERTAIN = "none: the gain is as large, but its interval is wide"


def all_verdicts(summaries: Summaries) -> list[Verdict]:
    """Release 0.1's summaries, which list no gaps, were judged by another rule and say so."""
    found = []
    for summary in summaries.values():
        for each in (Verdict(**fields) for fields in summary["verdicts"]):
            earlier = "gaps" not in summary and not each.verdict.startswith("not run")
            found.append(each._replace(verdict=f"{EARLIER}: " * earlier + each.verdict))
    return found


def _findings(summaries: Summaries) -> list[tuple[str, Finding]]:
    return [(name, Finding(**f)) for name, s in summaries.items() for f in s.get("findings", ())]


def tally(judged: list[Verdict]) -> str:
    """As in "holds 3; no gain 2 (1 with no room left)"."""
    counts = Counter(each.verdict.partition(":")[0] for each in judged)
    full = Counter(each.verdict for each in judged if each.no_room)
    return "; ".join(
        f"{name} {counts[name]}" + f" ({full[name]} with no room left)" * bool(full[name])
        for name in dict.fromkeys([*OUTCOMES, *counts])
        if counts[name]
    )


def by_topic(summaries: Summaries) -> Table:
    topics: dict[str, list[Verdict]] = {}
    for each in all_verdicts(summaries):
        topics.setdefault(each.topic or summaries[each.experiment]["title"], []).append(each)
    findings, rows = [finding for _, finding in _findings(summaries)], []
    for topic, judged in topics.items():
        causes = dict.fromkeys(finding.cause for finding in findings if finding.topic == topic)
        falls_short = any(each.verdict != HOLDS for each in judged)
        rows.append([topic, tally(judged), "; ".join(causes) if falls_short else ""])
    return Table(["Claim", "Verdicts, one per method and data set", "Why it falls short"], rows)


def gap_table(summaries: Summaries) -> Table:
    findings, rows = _findings(summaries), []
    for gap in (Gap(**each) for s in summaries.values() for each in s.get("gaps", ())):
        causes = [(finding.cause, name) for name, finding in findings if gap.is_in(finding)]
        cause, where = [*causes, (UNEXAMINED, "")][0]
        if gap.no_room or (gap.of == "gain" and gap.ours >= gap.published):
            cause, where = NO_ROOM if gap.no_room else UNCERTAIN, ""
        form = "+.3g" if gap.of == "gain" else ".3g"
        values = f"{gap.ours:{form}}", f"{gap.published:{form}}"
        rows.append(
            [gap.experiment, gap.claim or gap.row, gap.column, gap.metric, *values, cause, where]
        )
    header = ["Experiment", "Cell or gain", "On", "Metric", "Ours", "Published", "Cause", "See"]
    return Table(header, rows)
