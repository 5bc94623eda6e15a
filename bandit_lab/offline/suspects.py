"""Tests for a feature that was not known before the action, and for shares that change over time."""

import math

import numpy as np
from scipy.special import chdtrc

from bandit_lab.core.arrays import Floats
from bandit_lab.offline.batch import LoggedBatch, Mask
from bandit_lab.offline.paired import summed_by
from bandit_lab.offline.periods import Periods

FALSE_ALARM = 0.01
"""A bound on how often the test of balance flags any feature of a clean log."""
FALSE_DRIFT = 1e-3
COPY, EXPLAINED = 0.9, 0.8
"""The shares of variance above which a feature is a copy of the action, and gives the reward away."""
BY_CHANCE = 1e-12
MIN_ROWS, MAX_ROWS = 30, 20_000


def independent_rows(batch: LoggedBatch) -> LoggedBatch:
    """One row of each unit."""
    return batch if batch.details.units is None else batch.take(np.unique(batch.details.units, return_index=True)[1])


def logging_policy(batch: LoggedBatch, is_uniform: bool) -> Floats | None:
    """Every action's propensity on every row, where the logged one's shows it."""
    available, p = batch.contexts.available, batch.propensities[:, None]
    if is_uniform:
        return available * p
    if available.shape[1] == 2:
        return np.where(batch.actions[:, None] == np.arange(2), p, 1 - p) * available
    return None if (shares := fixed_shares(batch)) is None else np.broadcast_to(shares, available.shape)


def fixed_shares(batch: LoggedBatch) -> Floats | None:
    """Each action's propensity, if it is the same on every row."""
    shares = np.zeros(batch.contexts.n_actions)
    shares[batch.actions] = batch.propensities
    is_fixed = batch.contexts.all_available and (shares[batch.actions] == batch.propensities).all()
    return shares if is_fixed and abs(shares.sum() - 1) < 0.02 else None


def unbalanced(batch: LoggedBatch, logging: Floats | None) -> Mask:
    """The features that predict the action better than the propensities do. One known before a random draw cannot.

    Σ(shown − p)·x has mean 0 for each action. Bernstein's inequality bounds it, since x may be a rare indicator.
    """
    # Stored by column, since every sum runs down one.
    counts, features, available = batch.counts, np.asfortranarray(batch.contexts.features), batch.contexts.available
    centred = features - counts @ features / counts.sum()
    limit = 3 * np.sqrt(counts @ centred**2 / counts.sum())
    x = centred.clip(-limit, limit)
    x -= counts @ x / counts.sum()
    shown = batch.actions[:, None] == np.arange(available.shape[1])
    if logging is not None:
        errors, variances, largest = shown - logging, logging * (1 - logging), 1.0
    else:
        errors, largest = shown / batch.propensities[:, None] - available, 1 / batch.propensities.min()
        # Weights that do not add up show that the logger neglects some rows, which would pass for imbalance.
        errors = errors * (np.abs(counts @ errors) < 2 * np.sqrt(counts @ errors**2))
        variances = np.maximum(errors**2, available * (available.sum(axis=1, keepdims=True) - 1))
    sums, variances = np.abs((errors * counts[:, None]).T @ x), (variances * counts[:, None]).T @ x**2
    surprise = math.log(2 * sums.size / FALSE_ALARM)
    bound = 2 * surprise * (variances + largest * np.abs(x).max(axis=0) * sums / 3)
    return ((sums**2 > bound) & (np.ptp(features, axis=0) > 0)).any(axis=0)


def copies_of_the_action(batch: LoggedBatch) -> Mask:
    """The features that are all but fixed by the action."""
    counts, n_actions = batch.counts, batch.contexts.n_actions
    x = batch.contexts.features - counts @ batch.contexts.features / counts.sum()
    sizes = np.bincount(batch.actions, counts, n_actions)
    between = (summed_by(batch.actions, x * counts[:, None], n_actions) ** 2 / sizes.clip(1)[:, None]).sum(axis=0)
    return (between > COPY * (counts @ x**2)) & (between > 1e-12 * counts.sum()) & (counts.sum() >= 10 * n_actions)


def drifting_shares(batch: LoggedBatch, logging: Floats) -> tuple[int, float, float] | None:
    """The action whose share changes most over time, with its least and greatest, if that is beyond chance."""
    if batch.details.times is None:
        return None
    n_actions, counts = batch.contexts.n_actions, batch.counts[:, None]
    periods = Periods.of(batch, n_actions)
    period, shown = periods.of_times(batch.details.times), batch.actions[:, None] == np.arange(n_actions)
    seen, due, variances = (
        summed_by(period, each * counts, len(periods.ends)) for each in (shown, logging, logging * (1 - logging))
    )
    # A constant excess is another fault, which the log's own audit reports.
    excess = seen - due * seen.sum(axis=0) / due.sum(axis=0).clip(1e-12)
    tested = variances > 10
    squares = np.where(
        tested, excess**2 / (variances * (seen.sum(axis=0) / due.sum(axis=0).clip(1e-12)).clip(1)).clip(10), 0
    )
    chances = np.where(tested.sum(axis=0) > 1, chdtrc(tested.sum(axis=0).clip(1), squares.sum(axis=0)), 1)
    if chances.min() > FALSE_DRIFT / n_actions:
        return None
    shares = seen[:, (action := int(chances.argmin()))] / seen.sum(axis=1).clip(1)
    return action, float(shares.min()), float(shares.max())


def giving_away(features: Floats, rewards: Floats) -> Mask:
    """The features that all but determine the reward, as a second outcome does."""
    every = max(-(-len(rewards) // MAX_ROWS), 1)
    possible = len(rewards) >= MIN_ROWS
    return np.array([possible and np.ptp(x) > 0 and _gives_away(x, rewards[::every]) for x in features[::every].T])


def _gives_away(feature: Floats, rewards: Floats) -> bool:
    if np.ptp(rewards) == 0:
        return False
    order = np.argsort(feature)
    feature, rewards = feature[order], rewards[order]
    paid = (rewards > rewards.min()).astype(float)
    below = np.flatnonzero(np.diff(feature)) + 1
    above = len(paid) - below
    paid_below = paid.cumsum()[below - 1]
    paid_above = paid.sum() - paid_below
    by_line = np.corrcoef(feature, rewards)[0, 1] ** 2
    by_threshold = below * above * (paid_below / below - paid_above / above) ** 2 / len(paid) ** 2 / paid.var()
    # A purchase explains few of the visits, but there is never a purchase without one.
    always_paid = max(below[paid_below == below].max(initial=0), above[paid_above == above].max(initial=0))
    if min(paid.sum(), len(paid) - paid.sum()) < 5:
        return by_line > EXPLAINED and paid.mean() > 0.5
    return max(by_line, by_threshold.max()) > EXPLAINED or (
        paid.mean() < 0.5 and paid.mean() ** always_paid < BY_CHANCE
    )
