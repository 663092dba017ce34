"""Mean ranks, and the files of a leaderboard."""

import json
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from matplotlib.figure import Figure
from matplotlib.text import Text

from gnnxai.experiments.ranks import spread_ranks
from gnnxai.report.labels import name_points

BOARD = """
title: Board
kind: leaderboard
base: train.epochs=30 train.restarts=1 limit=4 seeds=[0] metric=[auroc,fidelity,time]
rows: {random: explainer=random, prior: explainer=prior}
columns: {Cycles: dataset=tree_cycles, Grids: dataset=tree_grid}
measures: [{metric: auroc, format: .6f}, {metric: fidelity, format: .6f}, {metric: time}]
options: {groups: {Trees: [Cycles, Grids]}, searches: {fidelity: [prior]}}
"""


def test_ranks_span_the_same_scale_where_methods_are_missing():
    values = np.array([[0.9, 0.1, 0.3], [0.5, np.nan, np.nan], [0.5, 0.2, np.nan]])
    expected = [[1, 3, np.nan], [2.5, np.nan, np.nan], [2.5, 1, np.nan]]
    np.testing.assert_array_equal(spread_ranks(values), expected)


@pytest.mark.parametrize("seed", range(3))
def test_names_cover_neither_points_nor_each_other(seed):
    places = np.random.default_rng(seed).normal(size=(23, 2))
    places[1:3] = places[0]
    figure = Figure(figsize=(6, 7))
    ax = figure.add_subplot()
    ax.plot(*places.T, "o")
    figure.draw_without_rendering()
    name_points(ax, {f"Explainer {n}": tuple(place) for n, place in enumerate(places)})
    figure.draw_without_rendering()

    boxes = [Text.get_window_extent(label) for label in ax.texts]
    assert len(boxes) == len(places)
    for box in boxes:
        assert box.count_overlaps(boxes) == 1
        assert box.padded(3).count_contains(ax.transData.transform(places)) == 0
        assert ax.bbox.count_contains(box.corners()) == 4


def test_an_added_explainer_is_ranked_with_the_others(gnnxai_command):
    Path("mine/experiment").mkdir(parents=True)
    Path("mine/experiment/board.yaml").write_text(BOARD)
    command = "experiment=board", "--config-dir", "mine", "output=out", "add=occlusion"
    code, printed = gnnxai_command(*command)
    assert code == 0, printed

    cells = pd.read_csv("out/board.csv").query("measure != 'time'").round(6)
    ranks = cells.groupby(["column", "measure"])["mean"].rank(ascending=False)
    expected = ranks.groupby(cells.row).mean().to_dict()
    found = pd.read_csv("out/board-ranks.csv")
    assert dict(zip(found.row, found.mean_rank, strict=True)) == pytest.approx(expected)
    assert {*expected} == {"random", "prior", "occlusion"}
    first = json.loads(Path("out/board.json").read_text())["tables"][0]["rows"]
    assert [row[0] for row in first] == [*found.sort_values("mean_rank", kind="stable").row]
    assert [row[0] for row in first if "†" in row[3]] == ["prior"]
    assert Path("out/board.png").stat().st_size > 10_000
