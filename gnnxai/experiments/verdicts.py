"""A verdict on each claim, from paired t-intervals."""

from typing import NamedTuple

import numpy as np

from gnnxai.experiments.intervals import FAILS, HOLDS, OPEN, decide, interval
from gnnxai.experiments.results import Outcome, Results
from gnnxai.experiments.spec import Claim, Experiment, Measure


class Verdict(NamedTuple):
    experiment: str
    claim: str
    column: str
    verdict: str
    evidence: str


def _differences(
    first: Outcome, second: Outcome | float, measure: Measure
) -> tuple[np.ndarray, bool]:
    """Paired over targets; over instances if there is only one target, which is then said."""
    sides = [first, second] if isinstance(second, Outcome) else [first]
    offset = 0.0 if isinstance(second, Outcome) else second
    by_seed = [[r["config"]["target_seed"] for r in side.records] for side in sides]
    single = len(set(by_seed[0]) & set(by_seed[-1])) < 2
    values = []
    for side, seeds in zip(sides, by_seed, strict=True):
        estimate = side.estimate(measure)
        means = {} if estimate is None else dict(zip(seeds, estimate.per_target, strict=True))
        values.append(side.per_instance(measure) or means if single and means else means)
    other = values[1] if len(values) > 1 else dict.fromkeys(values[0], offset)
    found = np.array([value - other[key] for key, value in values[0].items() if key in other])
    return found[~np.isnan(found)], single


def _judge(claim: Claim, column: str, results: Results) -> tuple[str, str]:
    """Every comparison must hold. The evidence is the one that comes off worst."""
    found, one_target = [], False
    for test in claim.tests:
        measure, sign = test.measure, -1 if test.above is None else 1
        own_column = test.column or column
        first = results[test.row, own_column]
        for other in test.others:
            other_column = test.other_column or own_column
            second = results[other, other_column] if isinstance(other, str) else float(other)
            for side in (first, second):
                if isinstance(side, Outcome) and not side.records:
                    return str(side.note), ""
            if claim.consistency:
                for flag in ("collapsed", "deterministic"):
                    if first.count(flag):
                        return (
                            OPEN,
                            f"{test.row} is {flag} on {first.count(flag)} target(s)",
                        )
            differences, single = _differences(first, second, measure)
            one_target |= single
            if not len(differences):
                return OPEN, f"{measure.metric} is undefined"
            mean, low, high = interval(differences * measure.scale)
            verdict = decide(low, high) if sign > 0 else decide(-high, -low)
            names = [str(test.row), str(other)]
            if test.column or test.other_column:
                names = [
                    f"{names[0]} ({own_column})",
                    f"{other} ({other_column})" if isinstance(other, str) else names[1],
                ]
            text = (
                f"{measure.metric}, {' − '.join(names)}: {mean:+.3g} "
                f"[{low:.3g}, {high:.3g}] over {len(differences)} "
                + ("instances" if single and len(differences) > 1 else "target(s)")
            )
            found.append(((FAILS, OPEN, HOLDS).index(verdict), sign * mean, verdict, text))
    *_, verdict, evidence = min(found)
    return verdict + (", on this target" if one_target else ""), evidence


def verdicts(experiment: Experiment, results: Results) -> list[Verdict]:
    return [
        Verdict(experiment.name, claim.text, column, *_judge(claim, column, results))
        for claim in experiment.claims
        for column in (experiment.columns if claim.columns is None else claim.columns)
    ]
