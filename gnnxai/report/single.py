"""What one run shows: its table, its curves, and drawings of a few instances."""

from collections.abc import Iterator
from pathlib import Path
from typing import Any

import numpy as np
from matplotlib.figure import Figure

from gnnxai.core.explanation import Explanation
from gnnxai.core.exports.frames import given_names
from gnnxai.core.metric import Quantity
from gnnxai.core.quality import averaged, in_words
from gnnxai.drawing.picture import shorten
from gnnxai.report import style
from gnnxai.report.markup import Table
from gnnxai.runner.record import Record, quantities
from gnnxai.runner.sections import name_of


def method_name(record: Record) -> str:
    config = record["config"]
    extras = [name_of(config[key]) for key in ("align", "sparsity") if config.get(key)]
    return " + ".join(
        [name_of(config["explainer"]), *(e for e in extras if e not in ("none", "penalty"))]
    )


def method_label(record: Record) -> str:
    flags = [record["approximation"], "collapsed" if record["collapsed"] else None]
    flags += ["unreliable: see its warnings"] * bool(record.get("doubts"))
    return method_name(record) + "".join(f" ({flag})" for flag in flags if flag)


def shown(metrics: dict[str, Any], declared: dict[str, Quantity]) -> Iterator[tuple[str, Any, str]]:
    """Each scalar, and the last point of the curves that ask for it: name, point and heading."""
    for name, summary in metrics.items():
        arrow = "↑" if summary["higher_is_better"] else "↓"
        if declared.get(name, Quantity()).last_point:
            yield name, summary["x"][-1], f"{name}@{summary['x'][-1]} {arrow}"
        elif "x" not in summary:
            yield name, None, f"{name} {arrow}"


def scalars(metrics: dict[str, Any], declared: dict[str, Quantity]) -> dict[str, str]:
    cells = {}
    for name, at, heading in shown(metrics, declared):
        summary, quantity = metrics[name], declared.get(name, Quantity())
        mean, std = (summary[key] if at is None else summary[key][-1] for key in ("mean", "std"))
        scale, form = quantity.scale, quantity.format
        text = "undefined" if mean is None else f"{mean * scale:{form}} ± {std * scale:{form}}"
        if summary["undefined"] and mean is not None:
            text += f" ({summary['undefined']} undefined)"
        cells[heading] = text
    return cells


def metric_table(
    rows: list[tuple[list[str], dict[str, str]]], header: list[str], title: str
) -> Table:
    """From each row's labels and its `scalars`."""
    names = list(dict.fromkeys(name for _, cells in rows for name in cells))
    body = [[*labels, *(cells.get(name, "") for name in names)] for labels, cells in rows]
    return Table([*header, *names], body, title)


def _methods(record: Record) -> dict[str, dict[str, Any]]:
    baselines = {name: baseline["metrics"] for name, baseline in record["baselines"].items()}
    return {method_label(record): record["metrics"], **baselines}


def quality_lines(record: Record) -> list[str]:
    """For a user's data: of the explained task, and the mean of all if there are several."""
    lines, rows = [], record["target"]["quality"] if record["dataset"].get("summary") else ()
    for on in dict.fromkeys(row["on"] for row in rows):
        own = [row for row in rows if row["on"] == on]
        for row in (row for row in own if row["task"] == record["explained"]):
            lines.append(
                f"{row['task'] or 'The target'}, on {on} ({row['count']}): {in_words(row)}"
            )
        if len(own) > 1:
            lines.append(f"Mean of {len(own)} tasks, on {on}: {in_words(averaged(own))}")
    return lines


def run_table(record: Record) -> Table:
    config, measure = record["config"], record["target"].get("measure", "accuracy")
    accuracy, quality = record["target"]["accuracy"]["test"], quality_lines(record)
    usual = "" if quality or accuracy is None else f" (test {measure} {accuracy:.3f})"
    title = "".join(f"{line}\n" for line in quality) + (
        f"{name_of(config['dataset'])}, {name_of(config['model'])}{usual}: "
        f"{record['instances']} instances, {'mean ± std over ' * bool(record['metrics'])}"
        f"{len(config['seeds'])} seed(s)"
    )
    if record["tuned"]:
        chosen = ", ".join(f"{key}={value}" for key, value in record["tuned"].items())
        by, count = record["tuning"]["by"], len(record["tuning"]["instances"])
        title += f"\nTuned by {by} on {count} others: {chosen}"
    return metric_table(
        [
            ([name], scalars(metrics, quantities(record)))
            for name, metrics in _methods(record).items()
        ],
        ["method"],
        title,
    )


def axis_labels(record: Record, quantity: Quantity) -> tuple[str, str]:
    """A regression has no class to keep, and its curves show how far the output moves."""
    xlabel, ylabel = quantity.labels
    if record["dataset"]["classes"]:
        return xlabel, ylabel
    return xlabel, ylabel.replace("predictions kept", "−|change in output|")


def write_figures(record: Record, result: Explanation, folder: Path) -> list[Path]:
    paths, declared = [], quantities(record)
    for stem in dict.fromkeys(filter(None, (declared[name].figure for name in record["metrics"]))):
        names = [name for name in record["metrics"] if declared[name].figure == stem]
        figure = Figure((4.6 * len(names), 3.8), layout="constrained")
        for ax, name in zip(figure.subplots(1, len(names), squeeze=False)[0], names, strict=True):
            for number, (label, metrics) in enumerate(_methods(record).items()):
                mean, std = (np.array(metrics[name][key], dtype=float) for key in ("mean", "std"))
                style.band(ax, metrics[name]["x"], mean, std, label, number)
            xlabel, ylabel = axis_labels(record, declared[name])
            ax.set(xlabel=xlabel, ylabel=ylabel)
            ax.locator_params(axis="x", integer=metrics[name]["x"][-1] > 1)
        style.legend(figure)
        style.save(figure, folder / stem, ["png"])
        paths.append(folder / f"{stem}.png")
    count = min(int(record["config"]["figures"]), len(result))
    for position in np.linspace(0, len(result) - 1, count).astype(int).tolist():
        one = result[position]
        paths.append(folder / "drawings" / f"instance_{int(one.instances.ids)}.png")
        figure = one.plot()
        classes = record["dataset"]["classes"]
        name = classes[int(one.classes)] if classes else f"{float(one.classes):.3g}"
        called = shorten((given_names(one) or [""])[0], 40) or f"instance {int(one.instances.ids)}"
        verb = "predicted" if record["config"].get("class") is None else "explained"
        title = f"{method_label(record)}\n{called}, {verb}: {name}"
        figure.axes[0].set_title(title, fontsize=10, parse_math=False)
        style.save(figure, paths[-1].with_suffix(""), ["png"])
    return paths
