"""Compares the actions in the log of a bandit that ignores the context, within periods in which its shares were steady.

Such a bandit all but stops showing the actions that look poor. Importance weighting then has nothing to say of them for
most of the log, although the early periods compared them well. So this fits, by least squares,

    mean reward of action a in period j  =  level of period j  +  effect of action a.

A trend goes into the levels. It assumes that an effect is the same in every period. The model is that of Zhang, Janson
and Murphy (2020, arXiv:2002.03217), but each period counts by its precision, which finds far more winners. The price
is that the bandit's own choices sway the weights, so the normal interval is too narrow: see `EXTRA_COMPARISONS`.
"""

from typing import NamedTuple

import numpy as np

from bandit_lab.compiler import jit
from bandit_lab.core.arrays import Floats, Ints, floats, ints
from bandit_lab.offline.batch import LoggedBatch

EXTRA_COMPARISONS = 3
"""Intervals are widened as if there were so many more comparisons, by Bonferroni's rule. This is set by simulation:
without it, two equal actions gave a false winner in 12% of logs."""
MAX_ACTIONS = 100
SHORTEST_PERIOD, LONG_ENOUGH = 10, 50
JUMP = 0.1
"""A change in √propensity that ends a period at once. Estimating one from 1,000 draws moves it by about 0.02."""
MIN_SWING, MAX_OF_A_RAMP_UP = 3, 10
"""A bandit changes some action's propensity by over this factor, and has more different propensities than this."""


class Effects(NamedTuple):
    values: Floats
    """Each action's effect. Only their differences mean anything."""
    covariance: Floats
    pooled_covariance: Floats
    """The covariance if all the actions' rewards vary alike. One with few rows may show little of its own spread."""
    unit_covariance: Floats
    """The covariance if every reward had the variance 1."""


def find_periods(actions: Ints, propensities: Floats, counts: Floats, times: Floats, first: Floats, out: Ints) -> None:
    """Number each row's period. `first` is a place for each action's first propensity in the current one."""
    period, size, total, long_enough = 0, 0.0, 0.0, max(LONG_ENOUGH, 5 * len(first))
    for i in range(len(actions)):
        p, before = propensities[i], first[actions[i]]
        # Shares that add up to well over 1 cannot have held at the same time.
        jumps = abs(p**0.5 - before**0.5) > JUMP if before > 0 else total + p > 1.2
        moves = (before > 0 and p != before) or (i > 0 and times[i] != times[i - 1])
        if jumps or (moves and size >= long_enough):
            period, size, total = period + 1, 0.0, 0.0
            first[:] = 0.0
        if first[actions[i]] == 0:
            first[actions[i]], total = p, total + p
        out[i], size = period, size + counts[i]


class WithinPeriods:
    """The running sums of the least squares, for one outcome."""

    def __init__(self, n_actions: int) -> None:
        self._information, self._own_noise, self._pooled_noise = np.zeros((3, n_actions, n_actions))
        self._scores, self._highest, self.shown = np.zeros((3, n_actions))
        self._lowest, self._propensities = np.ones(n_actions), np.empty(0)
        self._short_periods, self._decisions, self._decisions_in_short_periods = 0, 0.0, 0.0

    def add(self, batch: LoggedBatch) -> None:
        k, times = len(self._scores), batch.details.times
        periods, times = np.empty(batch.size, np.int64), np.zeros(batch.size) if times is None else times
        columns = map(floats, (batch.propensities, batch.counts, times))
        jit.call(find_periods, ints(batch.actions), *columns, np.zeros(k), periods)

        def by_cell(values: Floats) -> Floats:
            return floats(np.bincount(periods * k + batch.actions, values, (periods[-1] + 1) * k)).reshape(-1, k)

        decisions, weights = by_cell(batch.counts), batch.weights / batch.propensities
        is_long = decisions.sum(axis=1) >= SHORTEST_PERIOD
        self._short_periods += int((~is_long).sum())
        self._decisions += decisions.sum()
        self._decisions_in_short_periods += decisions[~is_long].sum()
        self.shown += np.bincount(batch.actions, batch.weights, k)
        np.maximum.at(self._highest, batch.actions, batch.propensities)
        np.minimum.at(self._lowest, batch.actions, batch.propensities)
        if len(self._propensities) <= MAX_OF_A_RAMP_UP:
            self._propensities = np.union1d(self._propensities, batch.propensities)
        totals = by_cell(weights).clip(1e-300)
        # A cell is one action in one period. Its size is Kish's effective number of decisions.
        sizes = totals**2 / by_cell(weights**2 / batch.counts).clip(1e-300)
        shares, means = sizes / sizes.sum(axis=1, keepdims=True), by_cell(weights * batch.rewards) / totals
        levels = (shares * means).sum(axis=1)
        variances = by_cell(weights * (batch.rewards - levels[periods]) ** 2) / totals
        sizes = sizes * is_long[:, None]
        self._scores += (sizes * (means - levels[:, None])).sum(axis=0)
        self._information += _centred_products(sizes, shares)
        self._own_noise += _centred_products(sizes * variances, shares)
        self._pooled_noise += _centred_products(sizes * (shares * variances).sum(axis=1, keepdims=True), shares)

    def suits_the_log(self, lacks_overlap: bool) -> bool:
        """Whether the shares stay steady within periods, change between them as a bandit's do, and link all actions.

        A logger that follows the context changes its shares from row to row, which shows as many short periods. A
        ramp-up has only a few stages, and importance weighting serves it with no assumption.
        """
        is_steady = self._short_periods <= 30 + self._decisions / 1000
        is_steady &= self._decisions_in_short_periods <= self._decisions / 10
        swings = (self._highest > MIN_SWING * self._lowest).any() and len(self._propensities) > MAX_OF_A_RAMP_UP
        return bool(is_steady and (swings or lacks_overlap) and self.links_all_actions)

    @property
    def links_all_actions(self) -> bool:
        """Whether any two actions can be compared, directly or by way of others."""
        return bool(np.linalg.matrix_rank(self._information, 1e-6) == len(self._scores) - 1)

    def effects(self) -> Effects:
        inverse = floats(np.linalg.pinv(self._information, rtol=1e-10))
        own, pooled = (inverse @ noise @ inverse for noise in (self._own_noise, self._pooled_noise))
        return Effects(inverse @ self._scores, own, pooled, inverse)


def _centred_products(weights: Floats, shares: Floats) -> Floats:
    """Σ_j Σ_a weights[j, a] · (e_a − s_j)(e_a − s_j)ᵀ, where e_a marks action a and s_j is period j's `shares`."""
    mixed = weights.T @ shares
    return np.diag(weights.sum(axis=0)) - mixed - mixed.T + (shares.T * weights.sum(axis=1)) @ shares
