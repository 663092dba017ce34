"""An experiment's numbers, as tables to read."""

from collections import Counter

import numpy as np

from gnnxai.experiments.intervals import gain
from gnnxai.experiments.results import ACCURACY, Outcome, Results, paired, uneven
from gnnxai.experiments.spec import Experiment, Key, Measure
from gnnxai.report import leaderboard
from gnnxai.report.markup import Table
from gnnxai.runner.sections import name_of

KEY = (
    "Cells: our mean ± the standard deviation between explainer seeds [and between targets], and "
    "the worst target's mean"
)
STATISTICS = (
    *("Graphs", "Classes", "Mean nodes", "Mean edges", "Features", "Explained", "Model", "Layers"),
    "Test accuracy",
)


def cell_text(outcome: Outcome, measure: Measure) -> str:
    if not outcome.records:
        return str(outcome.note)
    estimate, scale = outcome.estimate(measure), measure.scale
    if estimate is None:
        known = measure.metric in outcome.records[0]["metrics"]
        missing, total = outcome.undefined(measure)
        return "not measured" if not known else f"undefined in {missing} of {total}"
    text = measure.text(estimate.mean * scale)
    if estimate.seeds is not None and not measure.mean_only:
        text += f" ± {measure.text(estimate.seeds * scale)}"
    if estimate.targets is not None:
        text += f" [{measure.text(estimate.targets * scale)}]"
        text += f"; worst {measure.text(estimate.worst * scale)}"
    if len(estimate.per_target) < len(outcome.records):
        text += f"; defined on {len(estimate.per_target)} targets"
    return text + (f"; {estimate.undefined} undefined" if estimate.undefined else "")


def accuracy_text(outcomes: list[Outcome]) -> str:
    """Of the different targets in these cells."""
    records = [record for outcome in outcomes for record in outcome.records]
    found = {
        r["target"].get("weights", r["config"]["target_seed"]): r["target"]["accuracy"]["test"]
        for r in records
    }
    values = np.array([value for value in found.values() if value is not None])
    named = "".join({f"{r['target']['measure']} " for r in records if "measure" in r["target"]})
    if len(values) < 2:
        return "".join(f"{named}{value:.3f}" for value in values)
    return f"{named}{values.mean():.3f} [{values.std(ddof=1):.3f}]; worst {values.min():.3f}"


def uneven_notes(experiment: Experiment, results: Results) -> list[str]:
    """A note on each column whose rows are measured on different instances."""
    notes = []
    for column in experiment.columns:
        if counts := uneven(results, column):
            sizes = ", ".join(f"{row} has {count}" for row, count in counts.items())
            if len({*counts.values()}) == 1:
                sizes = f"each has {max(counts.values())}, but they differ"
            notes.append(f"The rows of {column} are not measured on the same instances: {sizes}.")
    return notes


class _Tables:
    """An experiment's tables, and the lettered notes that their cells refer to."""

    def __init__(self, experiment: Experiment, results: Results) -> None:
        self.experiment, self.results, self.measures = experiment, results, experiment.measures
        self.notes: list[str] = []
        counts = Counter(len(outcome.records) for outcome in results.values() if outcome.records)
        self.usual = max(counts, key=lambda count: (counts[count], count), default=0)

    def marks(self, key: Key) -> str:
        outcome = self.results[key]
        if not outcome.records:
            return ""
        flags = outcome.flags(any(outcome.quantity(m).between_seeds for m in self.measures))
        if len(outcome.records) != self.usual and not outcome.lost:
            flags.insert(0, f"{len(outcome.records)} target(s)")
        self.notes.extend(flag for flag in flags if flag not in self.notes)
        return f" ({', '.join(_letter(self.notes.index(flag)) for flag in flags)})" if flags else ""

    def cell(self, key: Key, number: int, marks: str = "") -> str:
        published, measure = self.experiment.printed(key, number), self.measures[number]
        if isinstance(published, float) and measure.format.endswith("f"):
            published = f"{published:{measure.format}}"
        first, *rest = cell_text(self.results[key], measure).split("; ")
        marks += leaderboard.mark(self.experiment, key[0], measure.metric) * bool(
            self.results[key].records
        )
        return "; ".join(
            [first + marks, *rest, *[f"published {published}"] * (published is not None)]
        )

    def best(self, rows: list[str], column: str, number: int) -> list[int]:
        """The rows with the best mean as it is shown, unless all have it."""
        measure, shown = self.measures[number], {}
        for place, outcome in enumerate(self.results[row, column] for row in rows):
            estimate = outcome.estimate(measure) if measure.marked else None
            free = outcome.quantity(measure).between_seeds and outcome.count("deterministic")
            if estimate is not None and not free:
                value = float(f"{estimate.mean * measure.scale:{measure.format}}".strip("%"))
                shown[place] = value if estimate.higher_is_better else -value
        best = [place for place, value in shown.items() if value == max(shown.values())]
        return best if len(best) < len(shown) else []

    def accuracy(self, column: str) -> str:
        return accuracy_text([self.results[row, column] for row in self.experiment.rows])

    def joined(self) -> Table:
        """The only measure, for every column."""
        rows, columns = [*self.experiment.rows], [*self.experiment.columns]
        body = [
            [row, *(self.cell((row, column), 0, self.marks((row, column))) for column in columns)]
            for row in rows
        ]
        best = [[r, c] for c, name in enumerate(columns, 1) for r in self.best(rows, name, 0)]
        body.append(["Targets' accuracy", *map(self.accuracy, columns)])
        return Table(["", *columns], body, self.measures[0].name, best)

    def of_column(self, column: str) -> Table:
        rows, numbers = [*self.experiment.rows], [*range(len(self.measures))]
        if not any(self.results[row, column].records for row in rows):  # only what is published
            rows = [row for row in rows if column in self.experiment.published.get(row, ())] or rows
        if self.experiment.kind == "leaderboard":  # whose columns have measures of their own
            ran = [r for row in rows for r in self.results[row, column].records]
            given = {name for record in ran for name in record["metrics"]}
            numbers = [n for n in numbers if self.measures[n].metric in given] or numbers
        header = ["", *(self.measures[n].name for n in numbers)]
        body = [
            [row + self.marks((row, column)), *(self.cell((row, column), n) for n in numbers)]
            for row in rows
        ]
        best = [[row, c] for c, n in enumerate(numbers, 1) for row in self.best(rows, column, n)]
        accuracy = self.accuracy(column)
        return Table(
            header, body, column + f" (targets' accuracy {accuracy})" * bool(accuracy), best
        )

    def change(self, key: Key, against: str) -> str:
        measure, first, second = self.measures[0], self.results[key], self.results[against, key[1]]
        if against == key[0] or None in (first.estimate(measure), second.estimate(measure)):
            return ""
        differences, share = paired(first, second, measure)
        if len(differences) < 2:
            return ""
        found, form = gain(np.stack([*differences.values()]), share), measure.format
        return "{:+{f}} [{:{f}}, {:{f}}]".format(found.mean, *found.interval(), f=form)

    def of_gap(self, column: str) -> Table:
        """Each row that applies, and its change from the row that it is set against."""
        cells = {row: self.experiment.cell(row, column) for row in self.experiment.rows}
        rows, body = [row for row, cell in cells.items() if not cell.skip], []
        for row in rows:
            key, against = (row, column), cells[row].against
            change = self.change(key, against or rows[0])
            values = [self.cell(key, number) for number in range(len(self.measures))]
            change += f"; from {against}" if change and against else ""
            body.append(
                [row + self.marks(key), *values, accuracy_text([self.results[key]]), change]
            )
        header = ["", *(m.name for m in self.measures), "Targets' accuracy"]
        return Table([*header, f"Change in {self.measures[0].name}"], body, column)


def _letter(number: int) -> str:
    return chr(97 + number % 26) * (1 + number // 26)


def comparison(experiment: Experiment, results: Results) -> tuple[list[Table], list[str]]:
    """One table, or one per column if there are several measures, and the notes."""
    made = _Tables(experiment, results)
    key = f"{KEY}, over {made.usual} target(s) unless marked. A published value is the paper's."
    if experiment.kind == "gap":
        tables = [*map(made.of_gap, experiment.columns)]
        key += " A change is from the first row unless it names another, with its 95% interval."
    else:
        single = len(experiment.measures) == 1
        tables = [made.joined()] if single else [*map(made.of_column, experiment.columns)]
        key += " The best mean is bold."
    if experiment.kind == "leaderboard":
        tables[:0] = leaderboard.ranking(experiment, results)
        key += f" {leaderboard.RANKS}"
    key += f" {leaderboard.SEARCHES}" * bool(experiment.options.searches)
    return tables, [key, *(f"({_letter(n)}) {note}" for n, note in enumerate(made.notes))]


def statistics(experiment: Experiment, results: Results) -> Table:
    """Each row's data set and target. `published` lists values in the header's order."""
    column, body = next(iter(experiment.columns)), []
    for row in experiment.rows:
        outcome = results[row, column]
        cells = [str(outcome.note), *[""] * (len(STATISTICS) - 1)]
        if outcome.records:
            record, count = outcome.records[0], len(outcome.records)
            data, model = record["dataset"], record["config"]["model"]
            edges = data["mean_directed_edges"] / (1 if row in experiment.options.directed else 2)
            sizes = [f"{value:,.2f}".removesuffix(".00") for value in (data["mean_nodes"], edges)]
            weak = sum(r["target"]["below_floor"] for r in outcome.records)
            accuracy = f"{cell_text(outcome, Measure(ACCURACY))}; {count} target(s)"
            accuracy += f", {outcome.lost} more failed" * bool(outcome.lost)
            cells = [
                *(f"{data['graphs']:,}", str(len(data["classes"])), *sizes, str(data["features"])),
                *(
                    f"{record['instances_available']:,}",
                    name_of(model),
                    str(model.get("layers", "")),
                ),
                accuracy + f", {weak} below the floor" * bool(weak),
            ]
        for number in range(len(STATISTICS)):
            if (published := experiment.printed((row, column), number)) is not None:
                cells[number] = f"{cells[number]}; published {published}".removeprefix("; ")
        body.append([row, *cells])
    return Table(["Data set", *STATISTICS], body)
