"""A verdict on each claim: its comparisons are looked up here, and judged in `intervals`."""

import math
from typing import NamedTuple

import numpy as np

from gnnxai.experiments.intervals import HOLDS, MIN_TARGETS, REVERSED, Gain, decide, gain
from gnnxai.experiments.results import Outcome, Results, paired
from gnnxai.experiments.spec import Claim, Comparison, Experiment, Key, Measure

NO_VERDICT = "no verdict"


class Verdict(NamedTuple):
    """The numbers are those of the comparison that decides. A gain is positive as claimed."""

    experiment: str
    claim: str
    column: str
    verdict: str
    evidence: str = ""
    topic: str | None = None
    row: str | None = None
    metric: str | None = None
    gain: float | None = None
    low: float | None = None
    high: float | None = None
    published: float | None = None
    margin: float | None = None
    targets: int | None = None
    no_room: bool = False


class _Pair(NamedTuple):
    test: Comparison
    first: Key
    second: Key | float

    @property
    def sign(self) -> int:
        return -1 if self.test.above is None else 1

    @property
    def name(self) -> str:
        apart = self.test.column or self.test.other_column
        names = [
            f"{side:g}" if isinstance(side, float) else side[0] + f" ({side[1]})" * bool(apart)
            for side in (self.first, self.second)
        ]
        return " − ".join(names[:: self.sign])


class _NoVerdictError(Exception):
    """Holds the verdict's text and its evidence."""


def _pairs(claim: Claim, column: str) -> list[_Pair]:
    found = []
    for test in claim.tests:
        own = test.column or column
        for other in test.others:
            second = (other, test.other_column or own) if isinstance(other, str) else float(other)
            found.append(_Pair(test, (test.row, own), second))
    return found


def _printed(experiment: Experiment, side: Key | float, measure: Measure) -> float | None:
    """A side's published value, on the scale of `measure`."""
    for number, shown in enumerate(experiment.measures):
        if (shown.metric, shown.at) == (measure.metric, measure.at) and not isinstance(side, float):
            value = experiment.printed(side, number)
            return value * measure.scale / shown.scale if isinstance(value, int | float) else None
    return None


def _published_gain(experiment: Experiment, claim: Claim, pair: _Pair) -> float | None:
    first, second = (_printed(experiment, s, pair.test.measure) for s in (pair.first, pair.second))
    if pair.test.gain is not None or first is None or second is None:
        return pair.test.gain
    return round(pair.sign * (math.log(first / second) if claim.ratio else first - second), 9)


def _measured(claim: Claim, pair: _Pair, results: Results) -> tuple[Gain, int, str]:
    """The gain, its number of targets, and a remark on those that are left out."""
    measure, first = pair.test.measure, results[pair.first]
    second = pair.second if isinstance(pair.second, float) else results[pair.second]
    for side in (first, second):
        if isinstance(side, Outcome) and side.estimate(measure) is None:
            raise _NoVerdictError(NO_VERDICT, f"{measure.metric} is undefined")
    differences, share = paired(first, second, measure, claim.ratio)
    remark = ""
    if claim.consistency:  # such runs agree with themselves for free
        pairs = zip(first.seeds, first.records, strict=True)
        free = {seed for seed, record in pairs if record["collapsed"] or record["deterministic"]}
        differences = {seed: each for seed, each in differences.items() if seed not in free}
        remark = f", less {len(free)} on which {pair.test.row} is collapsed or deterministic"
        remark *= bool(free)
    count = len(differences)
    if count < MIN_TARGETS:
        raise _NoVerdictError(NO_VERDICT, f"{count} target(s){remark}; it takes {MIN_TARGETS}")
    return gain(pair.sign * np.stack([*differences.values()]), share), count, remark


def _room(claim: Claim, pair: _Pair, results: Results) -> float:
    """How far the side that is to be beaten is from the best that there can be."""
    if claim.ceiling is None or isinstance(pair.second, float):
        return math.inf
    estimate = results[pair.second].estimate(pair.test.measure)
    assert estimate is not None
    return abs(claim.ceiling - estimate.mean * pair.test.measure.scale)


def _judge(experiment: Experiment, claim: Claim, column: str, results: Results) -> Verdict:
    about, pairs = (experiment.name, claim.text, column), _pairs(claim, column)
    sides = [results[s] for pair in pairs for s in pair[1:] if isinstance(s, tuple)]
    try:
        if unrun := [side for side in sides if not side.records]:
            raise _NoVerdictError(str(unrun[0].note), "")
        measured = [_measured(claim, pair, results) for pair in pairs]
    except _NoVerdictError as error:
        return Verdict(*about, error.args[0], error.args[1], claim.topic)
    published = [_published_gain(experiment, claim, pair) for pair in pairs]
    margins = [
        theirs / 2 if theirs and theirs > 0 else pair.test.smallest or claim.smallest
        for pair, theirs in zip(pairs, published, strict=True)
    ]
    verdict, place = decide([found for found, _, _ in measured], margins)
    pair, (found, count, remark), theirs = pairs[place], measured[place], published[place]
    (low, high), metric = found.interval(), pair.test.measure.metric
    no_room = verdict not in (HOLDS, REVERSED) and _room(claim, pair, results) < margins[place]
    parts = [
        f"{'log of ' * claim.ratio}{metric}, {pair.name}: {found.mean:+.3g} "
        f"[{low:.3g}, {high:.3g}] over {count} targets{remark}",
        theirs is not None and f"published {theirs:+.3g}",
        (theirs or 0) <= 0 and margins[place] and f"smallest gain of interest {margins[place]:g}",
        no_room and "no room was left for that, which is no evidence against the idea",
    ]
    evidence = "; ".join(part for part in parts if isinstance(part, str))
    judged = Verdict(*about, verdict, evidence, claim.topic, pair.test.row, metric, found.mean)
    return judged._replace(
        low=low, high=high, published=theirs, margin=margins[place], targets=count, no_room=no_room
    )


def verdicts(experiment: Experiment, results: Results) -> list[Verdict]:
    return [
        _judge(experiment, claim, column, results)
        for claim in experiment.claims
        for column in (experiment.columns if claim.columns is None else claim.columns)
    ]
