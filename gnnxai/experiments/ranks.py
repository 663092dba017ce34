"""A leaderboard's standings: each row's ranks and means over a group of columns."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
from scipy.stats import rankdata

from gnnxai.experiments.results import Results
from gnnxai.experiments.spec import Experiment, Measure


class Standing(NamedTuple):
    row: str
    rank: float  # the mean over columns and measures of quality
    columns: int  # in which it ran
    cost: float  # the geometric mean
    measures: dict[str, tuple[float, float]]  # by name, the mean value and the mean rank


def spread_ranks(values: np.ndarray) -> np.ndarray:
    """Of `[rows, columns]`, where higher is better and NaN has no rank. Ties share their mean.

    A column's ranks run evenly from 1 to the number of rows, however many of those ran there.
    """
    counts = (~np.isnan(values)).sum(0)
    steps = np.where(counts > 1, (len(values) - 1) / np.maximum(counts - 1, 1), np.nan)
    return 1 + (rankdata(-values, axis=0, nan_policy="omit") - 1) * steps


def _means(
    results: Results, rows: Sequence[str], columns: Sequence[str], measure: Measure
) -> tuple[np.ndarray, np.ndarray]:
    """`[rows, columns]`: the cells' means, and their ranks as the table shows them."""
    means, signed = np.full((2, len(rows), len(columns)), np.nan)
    for r, c in np.ndindex(means.shape):
        if found := results[rows[r], columns[c]].estimate(measure):
            means[r, c] = found.mean * measure.scale
            shown = float(f"{means[r, c]:{measure.format}}".strip("%"))
            signed[r, c] = shown if found.higher_is_better else -shown
    return means, spread_ranks(signed)


def standings(experiment: Experiment, results: Results, columns: Sequence[str]) -> list[Standing]:
    """The best first. The last measure is the cost."""
    rows = [row for row in experiment.rows if any(results[row, c].records for c in columns)]
    if not rows:
        return []
    *quality, (costs, _) = (_means(results, rows, columns, m) for m in experiment.measures)
    found = []
    for r, row in enumerate(rows):
        measures = {
            measure.name: (float(np.nanmean(means[r])), float(np.nanmean(ranks[r])))
            for measure, (means, ranks) in zip(experiment.measures, quality, strict=False)
            if not np.isnan(ranks[r]).all()
        }
        if measures and (costs[r] > 0).any():
            rank = float(np.nanmean([ranks[r] for _, ranks in quality]))
            ran = sum(bool(results[row, column].records) for column in columns)
            cost = float(np.exp(np.log(costs[r, costs[r] > 0]).mean()))
            found.append(Standing(row, rank, ran, cost, measures))
    return sorted(found, key=lambda standing: standing.rank)


def by_group(experiment: Experiment, results: Results) -> dict[str, list[Standing]]:
    groups = experiment.options.groups.items()
    found = {name: standings(experiment, results, columns) for name, columns in groups}
    return {name: ranked for name, ranked in found.items() if ranked}
