"""The check of fading: whether the best action's lead shrinks over time, as the effect of a novelty does.

Null hypothesis: the lead d, which is the best action's mean reward less a rival's, is the same early and late.
Statistic: t = (d_early − d_late) / its standard error, for each rival and a cut after each of the first three quarters
    of the log. The test is one-sided. With n units t has Student's law with n − 4 degrees of freedom, else the normal.
    A *reversal* is the same test of a rival that clearly leads early and clearly trails late.
Source: the standard error is Liang and Zeger's (1986) sandwich, which sums the rows' influences within each unit.
    Swings from day to day, as in `stats/swings.py`, are no trend, so they are added to it.
False alarms: about 0.8% at most for each clock, by a union bound over the rivals and the cuts, and fewer for reversals.
"""

import itertools
import math
from functools import cached_property
from typing import NamedTuple

import numpy as np
import scipy

from bandit_lab.core.arrays import Floats, Ints, floats
from bandit_lab.core.wording import rounded
from bandit_lab.logs.audit.audited_table import AuditedTable
from bandit_lab.logs.audit.balance import quantile_bins
from bandit_lab.logs.audit.sample import Column, Role, Sample, means_by
from bandit_lab.logs.log import Findings
from bandit_lab.stats import Estimate
from bandit_lab.stats.estimates import student_margin
from bandit_lab.stats.swings import Days, Swing, sum_by_day
from bandit_lab.tables.names import quoted

FALSE_ALARM = 0.008
PERIODS_SHOWN = 14
MIN_DECISIONS = 30
"""The fewest decisions of each action from which a period's lead is estimated."""
DECISIONS_FOR_SHARES = 500


class _Lead(NamedTuple):
    """One action's mean reward less another's, on some of the rows."""

    value: float
    influences: Floats
    """What each row adds to the error of the value."""
    least_variances: Floats
    """Each row's part of the variance, by the spread of all the log's rewards, which a few rows might hide."""
    shares: Floats
    """How much each row counts. They add up to 1."""

    def less(self, other: "_Lead") -> "_Lead":
        """For leads on different rows."""
        value, influences = self.value - other.value, self.influences - other.influences
        return _Lead(value, influences, self.least_variances + other.least_variances, self.shares - other.shares)


class _Change(NamedTuple):
    p_value: float
    rival: int
    last_early_quarter: int
    early: Estimate
    late: Estimate


class _Duel:
    """The rows of the leader, whose side is 1, and of one rival, whose side is 0."""

    def __init__(
        self, sample: Sample, rows: Ints, leader: int, weights: Floats, units: Ints | None, days: Ints
    ) -> None:
        self.rows, self.days = rows, days[rows]
        self.sides, self.rewards = 1 * (sample.actions[self.rows] == leader), sample.rewards[self.rows]
        self.weights, self.counts = weights[self.rows], sample.counts[self.rows]
        self.units = None if units is None else np.unique(units[self.rows], return_inverse=True)[1]
        residuals = self.rewards - means_by(self.sides, self.rewards, self.weights)[self.sides]
        self.variances = means_by(self.sides, residuals**2, self.weights)[self.sides]
        # Four means are fitted: each action's, early and late. Without units, 1e9 stands for the normal law.
        self.freedom = 1e9 if self.units is None else max(int(self.units.max()) - 3, 1)

    def lead(self, chosen: np.ndarray) -> _Lead | None:
        if np.bincount(self.sides, self.counts * chosen, 2).min() < MIN_DECISIONS:
            return None
        weights = self.weights * chosen
        shares = weights / np.bincount(self.sides, weights)[self.sides]
        means = means_by(self.sides, self.rewards, weights)
        influences = (2 * self.sides - 1) * shares * (self.rewards - means[self.sides])
        return _Lead(float(means[1] - means[0]), influences, shares**2 / self.counts * self.variances, shares / 2)

    def variance(self, lead: _Lead) -> float:
        if self.units is None:
            terms, divisor = lead.influences / np.sqrt(self.counts), float(len(self.rows))
        else:
            terms, divisor = floats(np.bincount(self.units, lead.influences)), self.freedom
        return max(float(terms @ terms) * len(terms) / divisor, float(lead.least_variances.sum()), 1e-300)

    @cached_property
    def _whole_lead(self) -> _Lead:
        whole = self.lead(np.ones(len(self.rows), bool))
        assert whole
        return whole

    def daily_spread(self, is_early: np.ndarray) -> Swing:
        """How the days' leads vary around a step and a slope, either of which may be the fading."""
        whole = self._whole_lead
        evidence, early = (sum_by_day(self.days, whole.least_variances * each) for each in (1, is_early))
        days = Days.of(sum_by_day(self.days, whole.influences), evidence)
        step = early[days.numbers] / evidence[days.numbers]
        return days.spread(self.variance(whole), step, floats(days.numbers))

    def noise(self, lead: _Lead, daily_spread: Swing) -> tuple[float, float]:
        """The standard error and its degrees of freedom."""
        swing = daily_spread.of_mean(sum_by_day(self.days, lead.shares))
        return math.sqrt(self.variance(lead) + swing.standard_error**2), min(self.freedom, swing.freedom)

    def interval(self, lead: _Lead, daily_spread: Swing) -> Estimate:
        margin = student_margin(*self.noise(lead, daily_spread))
        return Estimate(lead.value, lead.value - margin, lead.value + margin)


def find_fading(table: AuditedTable) -> Findings | None:
    """The findings by the first clock along which the lead fades, if there is one."""
    sample, units = table.sample, table.units
    for clock in sample.clocks_of_decisions:
        dated = np.flatnonzero(clock.codes >= 0)
        rows = sample if len(dated) == len(sample) else sample.take(dated)
        if found := _fading_along(rows, rows.column(clock.name), units.codes[dated] if units else None):
            return found
    return None


def _fading_along(sample: Sample, clock: Column, units: Ints | None) -> Findings | None:
    sizes = np.bincount(sample.actions, sample.counts)
    actions = [action for action in sample.checked_actions.tolist() if sizes[action] >= 2 * MIN_DECISIONS]
    if len(actions) < 2:
        return None
    weights = _importance_weights(sample, clock)
    leader, duels = _leader(sample, weights, actions), {}
    for rival in actions:
        rows = _rows_of_duel(sample, leader, rival)
        if rival != leader and len(np.unique(sample.actions[rows])) == 2:
            duels[rival] = _Duel(sample, rows, leader, weights, units, clock.periods)
    quarters = quantile_bins(clock.codes, 4)
    falls, rises = _significant_changes(duels, quarters)
    # A lead that is gone matters more than one that has only shrunk.
    gone = [each for each in falls if each.late.low <= 0]
    reversals = [each for each in rises if each.early.high < 0 < each.late.low]
    if not (change := min(gone or reversals or falls, default=None)):
        return None
    verb = "reverses" if change in reversals else "fades"
    last_early_moment = clock.label(int(clock.codes[quarters <= change.last_early_quarter].max()))
    sentence = (
        f"The lead of {quoted(sample.labels[leader])} over {quoted(sample.labels[change.rival])} {verb}: it is "
        f"{_as_text(change.early)} per decision up to {clock.name} {last_early_moment}, and {_as_text(change.late)} "
        "afterwards."
    )
    if gone:
        sentence += " Run the test for longer, and evaluate its later rows alone."
        if clock.role is Role.NONE:
            sentence += f" If {clock.name!r} is not the time of the decision, name it under `features`."
    duel, periods = duels[change.rival], quantile_bins(clock.codes, PERIODS_SHOWN)
    lead_by_period = [
        [clock.label(int(clock.codes[periods == period].min())), *duel.interval(lead, Swing())]
        for period in np.unique(periods)
        if (lead := duel.lead(periods[duel.rows] == period))
    ]
    return Findings(
        fading=sentence, lead_has_vanished=bool(gone), lead_reverses=change in reversals, lead_by_period=lead_by_period
    )


def _significant_changes(duels: dict[int, _Duel], quarters: Ints) -> tuple[list[_Change], list[_Change]]:
    """The falls of the lead, and its rises."""
    falls = []
    for (rival, duel), cut in itertools.product(duels.items(), range(quarters.max())):
        is_early = quarters[duel.rows] <= cut
        if (early := duel.lead(is_early)) and (late := duel.lead(~is_early)):
            spread, fall = duel.daily_spread(is_early), early.less(late)
            standard_error, freedom = duel.noise(fall, spread)
            p_value = float(scipy.special.stdtr(freedom, -fall.value / standard_error))
            falls.append(_Change(p_value, rival, cut, duel.interval(early, spread), duel.interval(late, spread)))
    rises, level = [each._replace(p_value=1 - each.p_value) for each in falls], FALSE_ALARM / max(len(falls), 1)
    return [each for each in falls if each.p_value < level], [each for each in rises if each.p_value < level]


def _leader(sample: Sample, weights: Floats, actions: list[int]) -> int:
    """The action with the best mean reward. Where the pools vary, each reward counts from its pool's mean."""
    rewards = sample.rewards
    if sample.offered is not None:
        pools = np.unique(sample.offered @ 2 ** np.arange(sample.offered.shape[1]), return_inverse=True)[1]
        rewards = rewards - means_by(pools, rewards, weights)[pools]
    return max(actions, key=means_by(sample.actions, rewards, weights).__getitem__)


def _rows_of_duel(sample: Sample, leader: int, rival: int) -> Ints:
    """The rows that showed one of the two actions, and had both on offer."""
    is_in_duel = np.isin(sample.actions, (leader, rival))
    if sample.offered is not None:
        is_in_duel &= sample.offered[:, np.isin(sample.checked_actions, (leader, rival))].all(axis=1)
    return np.flatnonzero(is_in_duel)


def _importance_weights(sample: Sample, clock: Column) -> Floats:
    """Without propensities, each action's share of its period stands in, so that a ramp-up is not taken for a lead."""
    if sample.knows_propensities:
        return sample.weights / sample.propensities
    periods = quantile_bins(clock.codes, int(np.clip(sample.counts.sum() / DECISIONS_FOR_SHARES, 4, 100)))
    cells = np.unique(periods * len(sample.labels) + sample.actions, return_inverse=True)[1]
    shares = np.bincount(cells, sample.weights)[cells] / np.bincount(periods, sample.weights)[periods]
    return floats(sample.weights / shares)


def _as_text(lead: Estimate) -> str:
    value, low, high = (rounded(each, lead.high - lead.low) for each in lead)
    return f"{value} ({low} to {high})"
