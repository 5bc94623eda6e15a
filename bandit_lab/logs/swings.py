"""Swings: how the differences between the actions change from day to day, beyond the noise of each day's rows.

An interval that counts rows is for the logged days alone. If each day favours some action by chance, as the news or a
campaign may, then the days are the sample, and one more row of the same day says little about tomorrow.

Null hypothesis: a *contrast* y, which is one mixture of the actions less another, has the same mean on every day.
Statistic: B/W, where B = Σ w²·(y − ȳ)²/(1 − w) is the variance of ȳ that the days show, W is the variance that the rows
    show, and w is each day's share of the information. ν·B/W is about χ², with ν = 1/Σw² − 1 degrees of freedom.
Source: the test is after Cochran (1954), and B is the clustered variance of Bell and McCaffrey (2002).
False alarms: 10%. The level is lax, since an alarm only widens an interval and a miss gives false winners.
"""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
import scipy

from bandit_lab.core.arrays import Floats, floats, ints

FALSE_ALARM = 0.1
LEAST_FREEDOM = 3
"""With fewer degrees of freedom, a false alarm would hide even the plainest winner."""


class Swing(NamedTuple):
    """The standard error of a contrast when the days are the sample. It is 0 if the days differ only by chance."""

    standard_error: float = 0.0
    freedom: float = math.inf


@dataclass(frozen=True)
class DailyMeans:
    """Each action's mean of one outcome on each day. The arrays are lists, so that they can be stored as JSON."""

    clock: str = ""
    """What tells the day, as a sentence would name it. It is empty for a log without days."""
    strata: Sequence[int] = ()
    """For each day, a code for the features that describe it as a whole. Days are compared within their stratum."""
    sizes: Sequence[Sequence[float]] = ()
    """Kish's effective number of decisions, by day and action."""
    means: Sequence[Sequence[float]] = ()
    variances: Sequence[Sequence[float]] = ()
    """The variance of each mean."""

    @property
    def explanation(self) -> str:
        """The sentence that goes with an interval which a swing has widened."""
        return (
            f"The difference between the actions varies with {self.clock} by more than its rows' noise, so the "
            "interval allows for that. A longer test would narrow it more than heavier traffic would."
        )

    def swing(self, contrast: Floats, known_variance: float) -> Swing:
        """`contrast` has a share for each action. `known_variance` is what its interval already allows for."""
        is_compared = np.abs(contrast) > 1e-9
        if not (self.clock and is_compared.any()):
            return Swing()
        sizes, strata = floats(self.sizes)[:, is_compared], ints(self.strata)
        shows_all = sizes.min(axis=1) >= 2
        days = shows_all & (np.bincount(strata, shows_all)[strata] > 1)
        if not days.any():
            return Swing()
        precisions = 1 / ((1 / sizes[days]) @ contrast[is_compared] ** 2)
        weights, strata = precisions / precisions.sum(), np.unique(strata[days], return_inverse=True)[1]
        if (freedom := float(1 / (weights @ weights) - strata.max() - 1)) < LEAST_FREEDOM:
            return Swing()
        values, shares = floats(self.means)[days] @ contrast, weights / np.bincount(strata, weights)[strata]
        residuals = values - np.bincount(strata, shares * values)[strata]
        between = float(weights**2 @ (residuals**2 / (1 - shares)))
        within = max(float(weights**2 @ floats(self.variances)[days] @ contrast**2), known_variance)
        is_beyond_chance = freedom * between > within * scipy.special.chdtri(freedom, FALSE_ALARM)
        is_beyond_rounding = between > 1e-20 * (values @ values)
        return Swing(math.sqrt(between), freedom) if is_beyond_chance and is_beyond_rounding else Swing()
