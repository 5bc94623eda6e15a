"""Finds features that give the reward away, as a second outcome column does when it is left among them."""

from collections.abc import Sequence

import numpy as np

from bandit_lab.core.arrays import Floats
from bandit_lab.offline.batch import LoggedBatch

EXPLAINED = 0.8
"""The share of variance above which a feature is suspect."""
BY_CHANCE = 1e-12
MIN_ROWS, MAX_ROWS = 30, 20_000


def leaking_features(batch: LoggedBatch, names: Sequence[str]) -> list[str]:
    if batch.size < MIN_ROWS or np.ptp(batch.rewards) == 0:
        return []
    every = -(-batch.size // MAX_ROWS)
    columns = zip(names, batch.contexts.features[::every].T, strict=True)
    return [name for name, column in columns if np.ptp(column) > 0 and _gives_away(column, batch.rewards[::every])]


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
