"""What lift a log of this size can detect, and how much traffic would detect others."""

import math
from typing import NamedTuple

from scipy.optimize import brentq
from scipy.special import ndtri

from bandit_lab.offline.decision import Decision
from bandit_lab.offline.intervals import gamma_quantile
from bandit_lab.offline.options import CONSTANT

POWER = 0.8
FEW_UNITS = 20
MULTIPLES = (2, 1, 1 / 2, 1 / 4, 1 / 10)


class Plan(NamedTuple):
    policy: str
    """The candidate whose noise against the baseline the plan assumes."""
    detectable: float
    rows: dict[float, int]
    """The decisions in all that each lift needs."""


def plan(decision: Decision) -> Plan | None:
    """The traffic is taken to be like the log's: the same shares, and as many rows for each unit.

    None if the log is too small to show its own noise, or to detect any lift that is possible.
    """
    scores, baseline = decision.scores, decision.baseline
    names = [name for name in decision.contenders if name != baseline and scores.diagnoses[baseline].matched]
    if (name := decision.best(names)) is None:
        return None
    lifts, diagnosis = scores.lifts(name, baseline), scores.diagnoses[name]
    seen, size, confidence = lifts.scores.decisions, lifts.outcome.click_size, decision.confidence_of(name)
    variance, (padding, _) = seen * lifts.standard_error(name, baseline) ** 2, lifts.padding(name, baseline)
    padding *= scores.options.interval != "normal"
    if not variance or lifts.scores.units < FEW_UNITS:
        return None

    def variance_at(lift: float) -> float:
        """A policy that earns more clicks is noisier. A mixture as the baseline holds other actions that earn fewer."""
        if size is None or not baseline.startswith(CONSTANT):
            return variance
        cost = scores.traffic.action_costs[scores.candidates.constants.get(name, 0)] * (
            name in scores.candidates.constants
        )
        now, then = abs(lifts.value(name) + cost), abs(lifts.value(baseline) + lift + cost)
        return max(
            variance + (then * (size - then) - now * (size - now)) * diagnosis.rows / diagnosis.ess, variance / 4
        )

    def shortfall(lift: float, rows: float) -> float:
        level, noise, extra = (
            (1 + scores.options.how(confidence, rows)[1]) / 2,
            variance_at(lift) / rows,
            padding / rows,
        )
        # The interval's margin with its imagined row, and then the room that the estimate's own noise needs.
        return (
            gamma_quantile(level, extra, noise + extra**2, 2 * extra**3) + float(ndtri(POWER)) * math.sqrt(noise) - lift
        )

    def rows_for(lift: float) -> int:
        log_rows = brentq(lambda each: shortfall(lift, math.exp(each)), 0, 200) if shortfall(lift, 1) > 0 else 0
        return math.ceil(_rounded(math.exp(log_rows), 3))

    roughly = shortfall(0, seen)
    detectable = brentq(shortfall, 0, 1e6 * roughly, args=(seen,), xtol=1e-9 * roughly)
    if lifts.outcome.typical is None and lifts.value(baseline) + detectable > lifts.outcome.high:
        return None
    lifts_planned = (_rounded(multiple * detectable, 2) for multiple in MULTIPLES)
    return Plan(name, detectable, {lift: rows_for(lift) for lift in lifts_planned})


def _rounded(value: float, digits: int) -> float:
    return float(f"{value:.{digits}g}")
