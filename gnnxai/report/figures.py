"""An experiment's figure, and the plotted numbers."""

from dataclasses import replace

import numpy as np
import torch
from matplotlib.figure import Figure

from gnnxai.core.explanation import Explanation
from gnnxai.core.scores import Scores
from gnnxai.core.system.errors import GnnxaiError, require
from gnnxai.drawing.figure import size_for
from gnnxai.experiments.results import Outcome, Results
from gnnxai.experiments.spec import Experiment, Measure
from gnnxai.report import style
from gnnxai.report.leaderboard import against_cost
from gnnxai.report.single import axis_labels
from gnnxai.runner.record import SCORES

Plotted = tuple[Figure, list[list[object]]]
_POINTS: list[object] = ["panel", "line", "x", "mean", "std"]


def _heading(column: str, outcomes: list[Outcome]) -> str:
    for outcome in outcomes:
        for record in outcome.records[:1]:
            count, whole = record["instances"], record["instances_available"]
            size = f"{count} of {whole}" if count < whole else count
            return f"{column}\n{size} instances, {len(outcome.records)} target(s)"
    return column


def _measured(experiment: Experiment, results: Results, figure: Figure) -> list[str]:
    """The columns that have something to draw. The figure's title names the others, and why."""
    ran = {column for (_, column), outcome in results.items() if outcome.records}
    notes = {c: o.note for (_, c), o in reversed(results.items()) if c not in ran}
    if notes:
        text = ". ".join(f"{column} is {note}" for column, note in notes.items()) + "."
        figure.suptitle(text, parse_math=False)
    return [column for column in experiment.columns if column in ran]


def curves(experiment: Experiment, results: Results) -> Plotted:
    """A panel per column and group of rows. Bands span the runs: every seed on every target."""
    options, measure = experiment.options, Measure(str(experiment.options.metric))
    figure, points = Figure(layout="constrained"), {}
    columns, groups = _measured(experiment, results, figure), options.panels or [[*experiment.rows]]
    panels = [
        (c, [row for row in rows if results[row, c].records]) for rows in groups for c in columns
    ]
    panels = [(column, ran) for column, ran in panels if ran]
    down = -(-len(panels) // len(columns))
    figure.set_size_inches(max(6.4, 4.6 * len(columns)), 3.4 * down + 1)
    for number, (column, ran) in enumerate(panels, 1):
        ax = figure.add_subplot(down, len(columns), number)
        for row in ran:
            outcome = results[row, column]
            x = outcome.records[0]["metrics"].get(measure.metric, {}).get("x")
            require(x, f"{experiment.name}: {row} has no curve named {measure.metric}.")
            runs = np.concatenate(outcome.per_seed(measure))
            style.band(ax, x, runs.mean(0), runs.std(0), row, list(experiment.rows).index(row))
            points[column, row] = list(zip(x, runs.mean(0), runs.std(0), strict=True))
        ax.set_title(
            _heading(column, [results[row, column] for row in ran]),
            fontsize=10,
            parse_math=False,
        )
        first = results[ran[0], column]
        xlabel, ylabel = axis_labels(first.records[0], first.quantity(measure))
        ax.set(xlabel=options.xlabel or xlabel, ylabel=options.ylabel or ylabel or measure.metric)
        ax.locator_params(axis="x", integer=x[-1] > 1)
    style.legend(figure)
    return figure, [_POINTS, *([*key, *point] for key, line in points.items() for point in line)]


def sweep(experiment: Experiment, results: Results) -> Plotted:
    """`options.lines` maps each line to its rows, one per `options.x`; a single row is level."""
    options, measure = experiment.options, experiment.measures[0]
    figure, points = Figure(layout="constrained"), [_POINTS]
    columns = _measured(experiment, results, figure)
    figure.set_size_inches(4.8 * len(columns), 4.2)
    for ax, column in zip(figure.subplots(1, len(columns), squeeze=False)[0], columns, strict=True):
        for number, (line, rows) in enumerate(options.lines.items()):
            outcomes = [results[row, column] for row in rows * (len(options.x) // len(rows))]
            runs = [
                np.concatenate(o.per_seed(measure) if o.records else [[np.nan]]) for o in outcomes
            ]
            mean, std = (
                np.array([f(run) for run in runs]) * measure.scale for f in (np.mean, np.std)
            )
            style.band(ax, options.x, mean, std, line, number)
            points += [[column, line, *point] for point in zip(options.x, mean, std, strict=True)]
        ax.set_title(
            _heading(column, [results[row, column] for row in experiment.rows]),
            fontsize=10,
            parse_math=False,
        )
        ax.set(xscale="log", xlabel=options.xlabel or "", ylabel=measure.label)
    style.legend(figure, 5)
    return figure, points


def drawings(experiment: Experiment, results: Results) -> Plotted:
    """One instance per column, drawn for every row and seed.

    The instance is the one whose size is nearest to `options.nodes`: never chosen by its scores.
    """
    options, panels = experiment.options, []
    figure = Figure(layout="constrained")
    for column in _measured(experiment, results, figure):
        for row in experiment.rows:
            for folder in results[row, column].folders[:1]:
                result = Explanation.load(folder / SCORES)
                sizes = result.instances.graph.node_ptr.diff()
                one = result[int((sizes - (options.nodes or 0)).abs().argmin())]
                name = results[row, column].records[0]["dataset"]["classes"][int(one.classes)]
                for number, seed in enumerate(one.seeds[: options.seeds or 1]):
                    label = f"{row}, seed {seed}" if options.seeds else row
                    single = replace(
                        one, raw=Scores(one.raw.units[number : number + 1]), seeds=(seed,)
                    )
                    panels.append(
                        (f"{label}\n{column} {int(one.instances.ids)}, predicted: {name}", single)
                    )
    across = options.across or 1
    down = max(1, -(-len(panels) // across))
    width, height = size_for(panels[0][1].instances.graph.store.notes[0] if panels else {})
    shrink = options.shrink
    figure.set_size_inches(width * across * shrink, height * down * shrink + 0.5)
    points: list[list[object]] = [["panel", "source", "target", "score", "rank"]]
    for number, (title, one) in enumerate(panels, 1):
        ax = figure.add_subplot(down, across, number)
        top = options.top or max(1, int(np.ceil((options.share or 0) * one.instances.num_units)))
        one.plot(ax=ax, top_k=top)
        ax.set_title(title, fontsize=9, parse_math=False)
        frame = one.to_frame().query("rank < @top")[["source", "target", "score", "rank"]]
        points += [[title.replace("\n", "; "), *edge] for edge in frame.itertuples(index=False)]
    return figure, points


def effects(experiment: Experiment, results: Results) -> Plotted:
    """Per column, box plots of the effects of the first edges chosen, one box per place."""
    row, places = next(iter(experiment.rows)), experiment.options.places or 1
    figure = Figure(layout="constrained")
    columns = _measured(experiment, {k: o for k, o in results.items() if k[0] == row}, figure)
    figure.set_size_inches(max(6.4, 4.4 * len(columns)), 4)
    points: list[list[object]] = [["panel", "edge", "count", "min", "q1", "median", "q3", "max"]]
    for number, column in enumerate(columns, 1):
        ax, outcome = figure.add_subplot(1, len(columns), number), results[row, column]
        ranks, values = [], []
        for folder in outcome.folders:
            result = Explanation.load(folder / SCORES)
            if result.raw.effects is None:
                raise GnnxaiError(f"{experiment.name}: {row} has no effects; screening has.")
            sizes = result.instances.unit_ptr.diff()[result.instances.unit_owner]
            top = result.ranks[0] < ((experiment.options.share or 1) * sizes).ceil()
            ranks.append(result.ranks[0, top].clamp(max=places))
            values.append(result.raw.effects[0, top])
        labels = [*map(str, range(1, places + 1)), "later"]
        boxes = {
            label: torch.cat(values)[torch.cat(ranks) == i].numpy()
            for i, label in enumerate(labels)
        }
        boxes = {label: box for label, box in boxes.items() if len(box)}
        ax.boxplot(list(boxes.values()), tick_labels=list(boxes), whis=(0, 100))
        ax.set_yscale("symlog", linthresh=0.01)
        ax.set_title(_heading(column, [outcome]), fontsize=10, parse_math=False)
        ax.set(xlabel="place in the order of selection", ylabel="effect on log p(class)")
        points += [
            [column, k, len(b), *np.quantile(b, [0, 0.25, 0.5, 0.75, 1]).tolist()]
            for k, b in boxes.items()
        ]
    return figure, points


FIGURES = {
    "curves": curves,
    "sweep": sweep,
    "drawings": drawings,
    "effects": effects,
    "leaderboard": against_cost,
}
