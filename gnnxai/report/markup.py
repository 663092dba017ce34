"""A table of plain text in each output format. Nothing in a cell is ever read as markup."""

import html
import re
from collections.abc import Callable
from dataclasses import dataclass, field

from gnnxai.experiments.intervals import OUTCOMES

# Each verdict's class in a page.
MARKS = dict(zip(OUTCOMES, ("yes", "less", "no", "against", "open"), strict=True))
_LETTERS = 84  # that fit in 5.5 in beside a LaTeX table's first column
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


def _widths(columns: list[tuple[str, ...]]) -> list[float]:
    """In letters. Words get their room first, and what is left goes to cells' longer lines."""
    least, wishes = [], []
    for name, *cells in columns:
        words = (min(9, len(word)) for cell in cells for word in cell.split())
        titles = (len(word) + sum(map(str.isupper, word)) / 2 for word in name.split())
        least.append(2 + max([0, *titles, *words]))
        lines = (min(16, len(line)) for cell in cells for line in cell.split("; "))
        wishes.append(max([0, *(2 + line - least[-1] for line in lines)]))
    share = min(1, max(0, _LETTERS - sum(least)) / max(1, sum(wishes)))
    return [need + share * wish for need, wish in zip(least, wishes, strict=True)]


@dataclass(frozen=True)
class Table:
    header: list[str]
    rows: list[list[str]]
    title: str = ""
    best: list[list[int]] = field(default_factory=list)  # cells, as [row, column]

    def _cells(self, escape: Callable[[str], str], bold: str) -> list[list[str]]:
        """The header and the rows, with each best cell's first word put into `bold`."""
        lines = [[*map(escape, line)] for line in (self.header, *self.rows)]
        for row, column in self.best:
            first = re.split("[ ;]", self.rows[row][column])[0]
            rest = self.rows[row][column].removeprefix(first)
            lines[row + 1][column] = bold.format(escape(first)) + escape(rest)
        return lines

    def text(self) -> str:
        widths = [max(map(len, column)) for column in zip(self.header, *self.rows, strict=True)]
        lines = [self.header, ["-" * width for width in widths], *self.rows]
        body = ["  ".join(map(str.ljust, line, widths)).rstrip() for line in lines]
        return "\n".join([self.title, *body] if self.title else body)

    def markdown(self) -> str:
        lines = self._cells(markdown_text, "**{}**")
        lines.insert(1, ["---"] * len(self.header))
        heading = f"## {markdown_text(self.title)}\n\n" if self.title else ""
        return heading + "".join(f"| {' | '.join(line)} |\n" for line in lines)

    def latex(self) -> str:
        """As wide as the text. Each part of a cell, up to its semicolon, starts a line."""
        count = len(self.header)
        first = 1 if count == 1 else 0.3 if count < 4 else 0.2 if count < 7 else 0.15
        needs = _widths([*zip(self.header, *self.rows, strict=True)][1:])
        shares = [first, *((0.999 - first) * need / sum(needs) for need in needs)]
        columns = "".join(rf"p{{\dimexpr {share:.4f}\linewidth-2\tabcolsep}}" for share in shares)
        head, *body = (
            " & ".join(r"\raggedright{}" + cell.replace("; ", r"\newline{}") for cell in line)
            + r" \tabularnewline"
            for line in self._cells(latex_text, r"\textbf{{{}}}")
        )
        title = (
            rf"\multicolumn{{{count}}}{{@{{}}p{{0.98\linewidth}}}}{{{latex_text(self.title)}}} \\"
        )
        lines = [
            r"{\noindent\scriptsize\setlength{\tabcolsep}{2pt}%",
            rf"\begin{{tabular}}{{{columns}}}",
            *[title] * bool(self.title),
            *(r"\toprule", head, r"\midrule", "\n\\addlinespace[2pt]\n".join(body)),
            *(r"\bottomrule", r"\end{tabular}\par}\medskip"),
        ]
        return "\n".join(lines) + "\n"

    def html(self) -> str:
        def line(cells: list[str], tag: str) -> str:
            marks = [f' class="{MARKS[cell]}"' if cell in MARKS else "" for cell in cells]
            parts = (
                f"<{tag}{mark}>{cell}</{tag}>" for cell, mark in zip(cells, marks, strict=True)
            )
            return f"<tr>{''.join(parts)}</tr>"

        head, *rows = self._cells(html.escape, "<b>{}</b>")
        caption = f"<caption>{html.escape(self.title)}</caption>" if self.title else ""
        body = "".join(line(row, "td") for row in rows)
        return f'<div class="wide"><table>{caption}{line(head, "th")}{body}</table></div>'
