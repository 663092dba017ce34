"""What the README and the docs say of results is what the committed outputs say."""

import re
from pathlib import Path

import pandas as pd
from omegaconf import OmegaConf

ROOT = Path(__file__).parents[1]
README = (ROOT / "README.md").read_text()
TEXT = " ".join(README.split())
ROWS = ["prior", "PGExplainer", "PGExplainer + Anchor", "PGExplainer + budget (ours)"]
GAINS = ("holds", "holds, but smaller")


def output(name):
    return pd.read_csv(ROOT / f"outputs/paper/{name}.csv")


def verdicts(claim):
    every = output("verdicts")
    found = every[every.claim.str.contains(claim)]
    assert len(found)
    return found


def test_the_table_is_table_2():
    table = re.findall(r"^\|.*", README, re.M)[:7]
    header, _, counts, *lines = (line.split("|")[2:-1] for line in table)
    cells = output("table2").set_index(["row", "column"])
    for row, line in zip(ROWS, lines, strict=True):
        for column, count, text in zip(header, counts, line, strict=True):
            cell = cells.loc[row, column.strip()]
            published = f" ({cell.published:.1f})" * bool(pd.notna(cell.published))
            assert text.strip() == f"{cell['mean']:.1f}{published}"
            assert int(count) == cell.targets
            assert f"the mean over trained targets × {cell.seeds} seeds" in TEXT
    sizes = cells.instances["prior"]
    assert f"samples of {sizes.Infection} nodes and {sizes.Mutagenicity} molecules" in TEXT


def test_alignment():
    gnn, pg = (verdicts(f"raises the AUROC of {name}") for name in ("GNNExplainer", "PGExplainer"))
    harmed, helped = gnn[gnn.verdict == "reversed"], pg[pg.verdict.isin(GAINS)]
    assert (
        f"helps GNNExplainer in {gnn.verdict.isin(GAINS).sum()} of {len(gnn)} comparisons "
        f"and harms it in {len(harmed)}, both on {' and '.join({*harmed.column})}."
    ) in TEXT
    undecided = (pg.verdict == "inconclusive").sum()
    assert f"gains in {len(helped)} of {len(pg)}, but {undecided} are inconclusive" in TEXT
    untuned = output("gaps-alignment-others").query("column == 'PGExplainer, BA-Shapes'")
    auroc = untuned.set_index("row")["mean"]
    assert auroc["Not tuned"] < 70 < 99 < auroc.filter(regex="^Not tuned, with").min()
    for claim in ("Anchors beat absolute distance", "lowers the top-6 SHD"):
        assert not verdicts(claim).verdict.isin(GAINS).any()


def test_how_many_verdicts_are_inconclusive():
    tested = output("verdicts").dropna(subset="gain").verdict
    undecided = (tested == "inconclusive").sum()
    assert f"Of the {len(tested)} that could be tested, {undecided} are inconclusive" in TEXT


def test_where_the_budget_is_weak():
    means = output("table2").query("column == 'Mutagenicity'").set_index("row")["mean"]
    assert means.idxmax() == "prior"
    each = output("table2-targets").query("column == 'Mutagenicity' and row == @ROWS[-1]").value
    assert f"It scores {each.min():.0f} to {each.max():.0f} from one target to the next" in TEXT


def test_causal_screening():
    cells = output("screening-table1").query("row == 'Causal Screening'")
    cells = cells.set_index(["measure", "column"])
    (small, large), wrong = (
        [cells.loc[measure, column] for column in ("Mutagenicity", "REDDIT-MULTI-5K")]
        for measure in ("ACC-AUC ↑", "Wrong class found")
    )
    assert f"{small['mean']:.3f} on Mutagenicity (published: {small.published})" in TEXT
    assert (
        f"{large['mean']:.3f} on {large.instances:.0f} REDDIT-MULTI-5K graphs "
        f"(published: {large.published})"
    ) in TEXT
    assert f"in {wrong[0]['mean']:.1%} and {wrong[1]['mean']:.1%} of cases" in TEXT
    ours = output("screening-blocks").query("row == 'Block screening (ours)'")
    kept, _, found, seconds = ours["mean"]
    assert (
        f"{kept:.3f} on all {ours.instances.min():.0f} Reddit graphs at {seconds:.2f} s each, "
        f"and finds a wrong class in {found:.1%}"
    ) in TEXT


def test_the_advice_on_explainers_is_the_leaderboards():
    page = (ROOT / "docs/choosing.md").read_text()
    text, cells = " ".join(page.split()), output("leaderboard")
    means = cells.pivot_table("mean", ["measure", "row"], "column")
    auroc, cost = means.loc["AUROC ↑"], means.loc["Milliseconds per instance ↓"]
    experiment = OmegaConf.load(ROOT / "conf/experiment/leaderboard.yaml")
    (group, unseen), _, (_, rules), _ = experiment.options.groups.items()
    ranks = output("leaderboard-ranks").set_index(["group", "row"]).loc[group]
    rows = {overrides.split()[0]: row for row, overrides in experiment.rows.items()}
    lines = re.findall(r"\| `(\w+)` \| (.*) \|", page)
    for name, figures in lines:
        row = rows[f"explainer={name}"]
        own, mean = ranks.loc[row], auroc.reindex(columns=[*unseen]).loc[row].mean()
        assert figures == f"{own.mean_rank:.1f} | {mean:.1f} | {own.cost:.2g}"
    assert lines[0][0] == ranks.mean_rank.idxmin().lower()
    for rule in ("benzene", "logic7", "logic8", "logic10"):
        assert f"{auroc.filter(like=rule).loc['Recommended'].mean():.1f} on {rule}" in text
    assert f"would average {auroc[[*rules]].max().mean():.1f}" in text
    assert f"more than {means.filter(like='Correlation', axis=0).mean(axis=1).max():.2f}" in text
    assert f"{cost.filter(like='Mutagenicity').loc['Recommended'].mean():.0f} ms on Mutag" in text
    assert f"{cost[[*rules]].loc['Recommended'].mean():.0f} ms each on the four rules" in text
    assert f"among {len(ranks)} methods" in text
    assert f"first of {len(ranks)} on data that it was not developed on" in TEXT
    assert ranks.mean_rank.rank()["PGExplainer + budget"] > len(ranks) / 2
    targets = output("leaderboard-targets").set_index(["row", "column", "measure"]).sort_index()
    each = targets.value["Recommended", "logic7 GIN", "AUROC ↑"]
    assert f"scores {each.min():.0f} to {each.max():.0f} over the five GINs" in text
