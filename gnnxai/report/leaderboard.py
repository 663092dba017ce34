"""A leaderboard's mean ranks, as tables and as a plot of quality against cost."""

from matplotlib.figure import Figure

from gnnxai.experiments.ranks import by_group
from gnnxai.experiments.results import Results
from gnnxai.experiments.spec import Experiment
from gnnxai.report import style
from gnnxai.report.labels import name_points
from gnnxai.report.markup import Table

RANKS = (
    "In each column and measure the methods that ran are ranked by their mean, on a scale from 1 "
    "to the number of methods. The mean rank is over all measures but the cost, which is a "
    "geometric mean. A method that ran in fewer columns has means of those alone."
)
SEARCHES = "† The method searches for this quantity or for one much like it."


def mark(experiment: Experiment, row: str, metric: str) -> str:
    return " †" * (row in experiment.options.searches.get(metric, ()))


def ranking(experiment: Experiment, results: Results) -> list[Table]:
    *quality, cost = experiment.measures
    tables = []
    for group, ranked in by_group(experiment, results).items():
        shown = [m for m in quality if any(m.name in each.measures for each in ranked)]
        body = []
        for row, rank, columns, spent, measures in ranked:
            cells = [
                f"{m.text(measures[m.name][0])}{mark(experiment, row, m.metric)}; "
                f"rank {measures[m.name][1]:.1f}"
                if m.name in measures
                else ""
                for m in shown
            ]
            count = f"{columns} of {len(experiment.options.groups[group])}"
            body.append([row, f"{rank:.1f}", *cells, cost.text(spent), count])
        header = ["", "Mean rank ↓", *(m.name for m in shown), cost.name, "Columns"]
        tables.append(Table(header, body, group, [[0, 1]]))
    return tables


def against_cost(experiment: Experiment, results: Results) -> tuple[Figure, list[list[object]]]:
    groups, figure = by_group(experiment, results), Figure(layout="constrained")
    across, down = min(2, len(groups)), -(-len(groups) // 2)
    figure.set_size_inches(
        6.2 * max(1, across), max(5.6, 0.3 * len(experiment.rows)) * max(1, down)
    )
    points: list[list[object]] = [["group", "row", "mean_rank", "columns", "cost"]]
    for number, (group, ranked) in enumerate(groups.items(), 1):
        ax, whole = figure.add_subplot(down, across, number), max(e.columns for e in ranked)
        for each in ranked:
            colour = style.GREY if each.row.lower() in style.REFERENCES else style.COLOURS[0]
            face = colour if each.columns == whole else "white"
            ax.plot(each.cost, each.rank, "o", color=colour, mfc=face)
            points.append([group, each.row, each.rank, each.columns, each.cost])
        ax.set(xscale="log", ylabel="mean rank (a hollow point ran in fewer columns)")
        ax.set_xlabel(experiment.measures[-1].name, parse_math=False)
        ax.set_title(group, fontsize=10, parse_math=False)
        ax.margins(x=0.12)
        ax.invert_yaxis()
        ax.grid(alpha=0.25)
        ax.spines[["top", "right"]].set_visible(False)
    figure.draw_without_rendering()
    for ax, ranked in zip(figure.axes, groups.values(), strict=True):
        name_points(ax, {each.row: (each.cost, each.rank) for each in ranked})
    return figure, points
