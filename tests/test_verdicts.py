"""The statistics behind verdicts: against SciPy, by hand, and by simulation."""

from collections import Counter

import numpy as np
import pytest
from scipy import stats

from gnnxai.experiments.gaps import Gap, gaps
from gnnxai.experiments.intervals import Gain, decide, fresh, gain
from gnnxai.experiments.results import Outcome
from gnnxai.experiments.spec import Claim, Comparison, Experiment, Finding, Measure
from gnnxai.experiments.verdicts import Verdict, verdicts
from gnnxai.report import overview

RUNS = 2000


def simulated(rng, effect=0.0, targets=1.0, seeds=0.0, instances=0.0, shape=(10, 5, 20)):
    """Each axis has an effect that the others share, and each fitted explainer has its own."""
    t, s, i = shape
    parts = (targets, (t, 1, 1)), (seeds, (s, 1)), (instances, i), (1, (t, s, 1)), (3, shape)
    return effect + sum(size * rng.standard_normal(axes) for size, axes in parts)


def shares(draw, margin=1.0, share=1.0, comparisons=1):
    rng = np.random.default_rng(0)
    found = Counter(
        decide([gain(draw(rng), share) for _ in range(comparisons)], [margin] * comparisons)[0]
        for _ in range(RUNS)
    )
    return Counter({name: count / RUNS for name, count in found.items()})


def test_one_value_per_target_gives_the_paired_t_interval():
    a, b = np.random.default_rng(0).normal(size=(2, 7))
    expected = tuple(stats.ttest_rel(a, b).confidence_interval())
    assert gain((a - b)[:, None, None]).interval() == pytest.approx(expected)


@pytest.mark.parametrize(
    ("spread", "share"),
    [({}, 1), ({"targets": 0}, 1), ({"seeds": 2}, 1), ({"instances": 5}, 0.01)],
    ids=["targets", "fits alone", "shared seeds", "sampled instances"],
)
def test_no_effect_is_taken_for_one_once_in_twenty(spread, share):
    found = shares(lambda rng: simulated(rng, **spread), share=share)
    assert 0.015 < found["holds"] + found["holds, but smaller"] + found["reversed"] < 0.075


def test_instances_that_are_sampled_must_be_counted():
    found = shares(lambda rng: simulated(rng, instances=5), share=1)
    assert found["holds"] + found["holds, but smaller"] + found["reversed"] > 0.3


def test_the_power_under_a_published_gain():
    """Table 2 prints 9.1 for PGExplainer on Mutagenicity, where targets differ by about 6."""
    assert shares(lambda rng: simulated(rng, 9.1, targets=6), 4.55)["holds"] > 0.95
    three = shares(lambda rng: simulated(rng, 9.1, targets=6, shape=(3, 5, 20)), 4.55)
    assert three["holds"] < 0.45
    assert shares(lambda rng: simulated(rng, 0, targets=3), 4.55)["no gain"] > 0.9
    at_margin = shares(lambda rng: simulated(rng, 4.55, targets=3), 4.55)
    assert at_margin["no gain"] + at_margin["holds, but smaller"] < 0.04


def test_six_comparisons_are_reversed_no_more_often_than_one():
    assert shares(simulated, comparisons=6)["reversed"] < 0.04


def test_five_new_targets_fall_inside_a_cells_interval():
    means = np.random.default_rng(0).normal(90, 8, (RUNS, 15))
    intervals = np.array([fresh(row[:10], 5).interval() for row in means])
    new = means[:, 10:].mean(1)
    assert np.mean((intervals[:, 0] < new) & (new < intervals[:, 1])) == pytest.approx(
        0.95, abs=0.02
    )


@pytest.mark.parametrize(
    ("low", "high", "verdict"),
    [
        (0.1, 2.1, "holds"),
        (0.1, 1.9, "holds, but smaller"),
        (-0.1, 1.9, "no gain"),
        (0, 0, "no gain"),
        (-3, -0.1, "reversed"),
        (-0.1, 2.1, "inconclusive"),
    ],
)
def test_the_five_outcomes(low, high, verdict):
    found = Gain((low + high) / 2, (high - low) / 2 / stats.t.ppf(0.975, 9), 9)
    assert decide([found], [2.0]) == (verdict, 0)


def test_undefined_values_are_left_out():
    values = simulated(np.random.default_rng(0), seeds=2, instances=5)
    holes = np.concatenate([values, np.full((10, 5, 3), np.nan)], axis=2)
    assert gain(holes, 0.5) == pytest.approx(gain(values, 0.5))


BASE = np.array([50.0, 70, 90, 60, 80, 75])
NOISE = np.array([0.1, -0.1, 0.2, -0.2, 0, 0])


def outcome(means, collapsed=()):
    records = [
        {
            "config": {"target_seed": seed},
            "instances": 3,
            "instances_available": 3,
            "metrics": {"m": {"per_seed": [mean], "higher_is_better": True}},
            "collapsed": seed in collapsed,
            "deterministic": False,
        }
        for seed, mean in enumerate(means)
    ]
    return Outcome([], records)


def judged(rows, printed=(), side="above", **claim):
    """Row a against the others."""
    experiment = Experiment(
        *("e", "standard", "", "table", dict.fromkeys(rows, ""), {"c": ""}),
        measures=[Measure("m", miss=3)],
        published={row: {"c": value} for row, value in zip(rows, printed, strict=False)},
        claims=[Claim("", [Comparison("a", Measure("m"), **{side: [*rows][1:]})], **claim)],
    )
    results = {(row, "c"): o if isinstance(o, Outcome) else outcome(o) for row, o in rows.items()}
    (found,) = verdicts(experiment, results)
    return found, gaps(experiment, results, [found])


def test_a_claim_is_held_to_the_published_gain():
    rows = {"a": BASE + NOISE + 1, "b": BASE}
    assert judged(rows, (72.0, 70.5))[0].verdict == "holds"
    found, missed = judged(rows, (80.0, 70.0))
    assert (found.verdict, found.gain, found.margin) == ("holds, but smaller", pytest.approx(1), 5)
    assert [(gap.of, gap.row, gap.published) for gap in missed] == [
        ("cell", "a", 80),
        ("gain", "a", 10),
    ]
    assert [gap.is_in(Finding("e", "", "", rows=["a"], of=["gain"])) for gap in missed] == [
        False,
        True,
    ]
    assert judged(rows, (70.0, 80.0), smallest=3)[0].margin == 3
    assert judged(rows, (70.0, 80.0), "below")[0].verdict == "reversed"
    assert (
        judged({"a": 2 * BASE, "b": BASE}, (8.0, 1.0), ratio=True)[0].verdict
        == "holds, but smaller"
    )


def test_a_claim_stands_on_its_worst_comparison():
    found, _ = judged({"a": BASE + NOISE, "b": BASE - 1, "z": BASE + 1})
    assert (found.verdict, found.evidence[:13]) == ("reversed", "m, a − z: -1 ")


def test_a_base_at_the_ceiling_leaves_no_room():
    for base, no_room in (99.5, True), (90.0, False):
        found, _ = judged({"a": base + NOISE, "b": [base] * 6}, (80.0, 76.0), ceiling=100)
        assert (found.verdict, found.no_room) == ("no gain", no_room)


def test_too_few_targets_give_no_verdict():
    found, _ = judged({"a": BASE + 9, "b": BASE[:4]})
    assert (found.verdict, found.evidence) == ("no verdict", "4 target(s); it takes 5")
    for collapsed, verdict, targets in ([0], "holds", 5), ([0, 1], "no verdict", None):
        found, _ = judged({"a": outcome(BASE + 9, collapsed), "b": BASE}, consistency=True)
        assert (found.verdict, found.targets) == (verdict, targets)


def test_the_worst_target_and_the_worst_run():
    assert outcome(BASE).estimate(Measure("m")).worst == 50
    assert outcome(BASE).estimate(Measure("m", worst=True)).mean == 50


def test_a_gap_gets_the_cause_that_its_figures_or_a_finding_give():
    found = [
        Gap("e", "gain", "a", "X", "m", 1.0, 2.0),
        Gap("e", "gain", "a", "X", "m", 3.0, 2.0),
        Gap("e", "gain", "a", "X", "m", 1.0, 2.0, no_room=True),
        Gap("e", "cell", "a", "X", "m", 3.0, 2.0),
        Gap("e", "cell", "b", "X", "m", 1.0, 2.0),
    ]
    finding = {"experiment": "e", "cause": "the rate", "text": "", "rows": ["a"]}
    summaries = {"e": {"gaps": [gap._asdict() for gap in found]}, "why": {"findings": [finding]}}
    assert [row[-2:] for row in overview.gap_table(summaries).rows] == [
        ["the rate", "why"],
        [overview.UNCERTAIN, ""],
        [overview.NO_ROOM, ""],
        ["the rate", "why"],
        ["not examined", ""],
    ]


@pytest.mark.parametrize(("second", "cause"), [("holds", ""), ("no gain", "the rate")])
def test_only_a_topic_that_falls_short_is_given_a_cause(second, cause):
    judged = [Verdict("e", "c", "X", each, topic="t")._asdict() for each in ("holds", second)]
    finding = {"experiment": "e", "cause": "the rate", "text": "", "topic": "t"}
    summaries = {"e": {"verdicts": judged, "gaps": [], "findings": [finding]}}
    assert overview.by_topic(summaries).rows[0][-1] == cause
