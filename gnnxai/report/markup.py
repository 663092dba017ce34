"""A table of plain text in each output format. Nothing in a cell is ever read as markup."""

import csv
import html
import io
import re
from collections.abc import Sequence
from dataclasses import dataclass

_LATEX = {
    **{sign: "\\" + sign for sign in "&%$#_{}"},
    "\\": r"\textbackslash{}",
    "~": r"\textasciitilde{}",
    "^": r"\textasciicircum{}",
    "<": r"\textless{}",
    ">": r"\textgreater{}",
    "|": r"\textbar{}",
    "[": "{[}",
    "]": "{]}",
    "*": "{*}",
    "\n": " ",
    **{
        sign: f"${name}$"
        for sign, name in zip(
            "±λγ↑↓×−≤",
            [r"\pm", r"\lambda", r"\gamma", r"\uparrow", r"\downarrow", r"\times", r"-", r"\le"],
            strict=True,
        )
    },
}


def latex_text(text: str) -> str:
    return "".join(_LATEX.get(sign, sign) for sign in text)


def markdown_text(text: str) -> str:
    # Brackets only make a link with a parenthesis straight after them.
    escaped = re.sub(r"[\\`*|<>&$]|(?<=\])\(|(?<!\w)_|_(?!\w)", r"\\\g<0>", text)
    return escaped.replace("\n", " ")


def csv_text(rows: Sequence[Sequence[object]]) -> str:
    """Text that a spreadsheet would run as a formula gets a leading apostrophe."""

    def cell(value: object) -> object:
        risky = isinstance(value, str) and value.lstrip(" ").startswith(
            ("=", "+", "-", "@", "\t", "\r")
        )
        return f"'{value}" if risky else f"{value:.6g}" if isinstance(value, float) else value

    buffer = io.StringIO()
    csv.writer(buffer, lineterminator="\n").writerows([map(cell, row) for row in rows])
    return buffer.getvalue()


@dataclass(frozen=True)
class Table:
    header: list[str]
    rows: list[list[str]]
    title: str = ""

    def text(self) -> str:
        widths = [max(map(len, column)) for column in zip(self.header, *self.rows, strict=True)]
        lines = [self.header, ["-" * width for width in widths], *self.rows]
        body = ["  ".join(map(str.ljust, line, widths)).rstrip() for line in lines]
        return "\n".join([self.title, *body] if self.title else body)

    def markdown(self) -> str:
        lines = [[markdown_text(cell) for cell in line] for line in (self.header, *self.rows)]
        lines.insert(1, ["---"] * len(self.header))
        heading = f"## {markdown_text(self.title)}\n\n" if self.title else ""
        return heading + "".join(f"| {' | '.join(line)} |\n" for line in lines)

    def latex(self) -> str:
        head, *body = (
            " & ".join(map(latex_text, line)) + r" \\" for line in (self.header, *self.rows)
        )
        title = [rf"\multicolumn{{{len(self.header)}}}{{l}}{{{latex_text(self.title)}}} \\"]
        lines = [
            rf"\begin{{tabular}}{{{'l' * len(self.header)}}}",
            *title[: bool(self.title)],
            r"\toprule",
        ]
        return (
            "\n".join([*lines, head, r"\midrule", *body, r"\bottomrule", r"\end{tabular}"]) + "\n"
        )

    def html(self) -> str:
        def line(cells: list[str], tag: str) -> str:
            marks = {"holds": "yes", "does not hold": "no", "inconclusive": "open"}
            parts = []
            for cell in cells:
                kind = next((f' class="{c}"' for m, c in marks.items() if cell.startswith(m)), "")
                parts.append(f"<{tag}{kind}>{html.escape(cell)}</{tag}>")
            return f"<tr>{''.join(parts)}</tr>"

        caption = f"<caption>{html.escape(self.title)}</caption>" if self.title else ""
        body = "".join(line(row, "td") for row in self.rows)
        return f'<div class="wide"><table>{caption}{line(self.header, "th")}{body}</table></div>'
