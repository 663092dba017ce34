"""An experiment's numbers: tables to read, and one long table for programs."""

from gnnxai.experiments.results import Outcome, Results, uneven
from gnnxai.experiments.spec import Experiment, Measure
from gnnxai.report.markup import Table
from gnnxai.runner.sections import name_of

CSV_HEADER = (
    "row column measure mean std_seeds std_targets published targets seeds instances undefined "
    "notes profile"
)


def _published(experiment: Experiment, row: str, column: str, number: int) -> object:
    values = experiment.published.get(row, {}).get(column, [])
    values = values if isinstance(values, list) else [values]
    return values[number] if number < len(values) else None


def _text(outcome: Outcome, measure: Measure) -> str:
    if not outcome.records:
        return str(outcome.note)
    estimate, scale = outcome.estimate(measure), measure.scale
    if estimate is None:
        known = measure.metric in outcome.records[0]["metrics"]
        missing, total = outcome.undefined(measure)
        return "not measured" if not known else f"undefined in {missing} of {total}"
    form = measure.format
    text = f"{estimate.mean * scale:{form}}"
    if not measure.mean_only:
        text += "" if estimate.seeds is None else f" ± {estimate.seeds * scale:{form}}"
        text += "" if estimate.targets is None else f" [{estimate.targets * scale:{form}}]"
    return text + (f" ({estimate.undefined} undefined)" if estimate.undefined else "")


def uneven_notes(experiment: Experiment, results: Results) -> list[str]:
    """A note on each column whose rows are measured on different instances."""
    return [
        f"The rows of {column} are not measured on the same instances: "
        + ", ".join(f"{row} has {count}" for row, count in counts.items())
        + "."
        for column in experiment.columns
        if (counts := uneven(results, column))
    ]


def comparison(experiment: Experiment, results: Results) -> tuple[list[Table], list[str]]:
    """One table, or one per column if there are several measures, and the numbered notes."""
    notes: list[str] = []
    consistency = any(
        o.quantity(m).between_seeds for m in experiment.measures for o in results.values()
    )

    def marks(flags: list[str]) -> str:
        notes.extend(flag for flag in flags if flag not in notes)
        return f" ({', '.join(chr(97 + notes.index(flag)) for flag in flags)})" if flags else ""

    def flags(row: str, column: str) -> list[str]:
        return results[row, column].flags(consistency) if results[row, column].records else []

    def cell(row: str, column: str, number: int) -> str:
        published = _published(experiment, row, column, number)
        text = _text(results[row, column], experiment.measures[number])
        form = experiment.measures[number].format
        if isinstance(published, float) and form.endswith("f"):
            published = f"{published:{form}}"
        return text + ("" if published is None else f"; published {published}")

    if len(experiment.measures) == 1:
        body = [
            [
                row,
                *(
                    cell(row, column, 0) + marks(flags(row, column))
                    for column in experiment.columns
                ),
            ]
            for row in experiment.rows
        ]
        tables = [
            Table(
                ["", *experiment.columns],
                body,
                experiment.measures[0].label or experiment.measures[0].metric,
            )
        ]
    else:
        numbers = range(len(experiment.measures))
        tables = [
            Table(
                ["", *(measure.label or measure.metric for measure in experiment.measures)],
                [
                    [row + marks(flags(row, column)), *(cell(row, column, n) for n in numbers)]
                    for row in experiment.rows
                ],
                column,
            )
            for column in experiment.columns
        ]
    key = (
        "Cells: our mean ± the standard deviation between explainer seeds [and between targets], "
        "where there are several. A published value is the paper's, not ours."
    )
    return tables, [key, *(f"({chr(97 + number)}) {note}" for number, note in enumerate(notes))]


def long_rows(experiment: Experiment, results: Results) -> list[list[object]]:
    rows: list[list[object]] = [[*CSV_HEADER.split()]]
    differ = {column: bool(uneven(results, column)) for column in experiment.columns}
    for (row, column), outcome in results.items():
        for number, measure in enumerate(experiment.measures):
            estimate, scale = outcome.estimate(measure), measure.scale
            values = [None if v is None else v * scale for v in (estimate or [None] * 3)[:3]]
            sizes: list[object] = [None, None, None, None, outcome.note]
            if outcome.records:
                first = outcome.records[0]
                flags = outcome.flags(True) + ["rows differ in their instances"] * differ[column]
                sizes = [len(outcome.records), len(first["config"]["seeds"]), first["instances"]]
                sizes += [outcome.undefined(measure)[0], "; ".join(flags)]
            published = _published(experiment, row, column, number)
            rows.append(
                [
                    row,
                    column,
                    measure.label or measure.metric,
                    *values,
                    published,
                    *sizes,
                    experiment.profile,
                ]
            )
    return rows


def statistics(experiment: Experiment, results: Results) -> Table:
    """Each row's data set and target. `published` lists values in the header's order."""
    header = [
        "Graphs",
        "Classes",
        "Mean nodes",
        "Mean edges",
        "Features",
        "Explained",
        "Model",
        "Layers",
        "Test accuracy",
    ]
    column, body = next(iter(experiment.columns)), []
    for row in experiment.rows:
        outcome = results[row, column]
        cells = [str(outcome.note), *[""] * (len(header) - 1)]
        if outcome.records:
            record = outcome.records[0]
            data, model = record["dataset"], record["config"]["model"]
            edges = data["mean_directed_edges"] / (1 if row in experiment.options.directed else 2)
            sizes = [f"{value:,.2f}".removesuffix(".00") for value in (data["mean_nodes"], edges)]
            cells = [
                f"{data['graphs']:,}",
                str(len(data["classes"])),
                *sizes,
                str(data["features"]),
            ]
            cells += [
                f"{record['instances_available']:,}",
                name_of(model),
                str(model.get("layers", "")),
            ]
            accuracies = [
                f"{r['target']['accuracy']['test']:.3f}"
                + " (below floor)" * r["target"]["below_floor"]
                for r in outcome.records
            ]
            cells.append(", ".join(accuracies))
        for number in range(len(header)):
            if (published := _published(experiment, row, column, number)) is not None:
                cells[number] = f"{cells[number]}; published {published}".removeprefix("; ")
        body.append([row, *cells])
    return Table(["Data set", *header], body)
