"""A forecast's interval, which allows for the log's noise, for the learner's luck, and for a log that is short.

The held-out score is unbiased for the learner that was taught. But a learner that is taught the same rows again knows
less than one that sees fresh visits, so a short log gives too low a gain. The upper end is raised to allow for that.
"""

import json
import math
from typing import TYPE_CHECKING, NamedTuple, Self

import numpy as np

from bandit_lab.core.arrays import Floats
from bandit_lab.stats.estimates import TAIL, Estimate, student_margin
from bandit_lab.stats.swings import Swing

if TYPE_CHECKING:
    import pandas as pd

GROUPS = 256
"""The rows are dealt into this many independent groups, whose sums give the standard error."""
FOLDS_SHARE_NOISE = 2
"""Each row scores one fold's learner and teaches the others. With nothing to learn, that doubles the variance."""


class Gain(NamedTuple):
    """A learner's gain per visit over uniform play, in the log's own units, as a mean over its trials."""

    value: float
    in_sample: float
    reuse: float
    errors: Floats
    """What each group of rows adds to the error of the value."""
    pooled_variance: float
    """The variance that follows from the spread of all the rewards, which an action with few clicks might hide."""
    variance_of_runs: float
    unseen: float
    swing: Swing
    n_actions: int
    n_groups: int
    n_runs: int

    @classmethod
    def of(cls, trials: "pd.DataFrame", n_groups: int, n_actions: int) -> Self:
        value, in_sample, reuse, pooled, of_runs, unseen = (
            float(trials[name].mean())
            for name in ("gain", "gain_in_sample", "reuse", "pooled_variance", "variance_of_runs", "unseen_gain")
        )
        errors, n_runs = mean_of_lists(trials["errors"]), int(trials["runs"].sum())
        swing, of_runs = Swing(trials["swing"].mean(), trials["swing_freedom"].min()), of_runs / len(trials)
        return cls(value, in_sample, reuse, errors, pooled, of_runs, unseen, swing, n_actions, n_groups, n_runs)

    @property
    def variance_of_log(self) -> float:
        of_rows = float(self.errors @ self.errors) * self.n_groups / (self.n_groups - 1)
        return FOLDS_SHARE_NOISE * max(of_rows, self.pooled_variance)

    def margin(self, tail: float = TAIL) -> float:
        """Each source of noise has its own degrees of freedom, since there may be as few as five runs.

        Held-out rows share their days with the teaching rows. So a learner is paid for finding whichever action had the
        luckiest days, and the margin between days takes Bonferroni's rule over the actions.
        """
        of_rows = student_margin(math.sqrt(self.variance_of_log), self.n_groups - 1, tail)
        of_days = self.swing.margin(2 * tail / self.n_actions)
        of_runs = student_margin(math.sqrt(self.variance_of_runs), self.n_runs - 1, tail)
        return math.hypot(of_rows, of_days, of_runs)

    def estimate(self, tail: float = TAIL) -> Estimate:
        """Repeating each row c times lowers the ratio of signal to noise by √c, and the gain by at most about as much.

        The gain in sample errs high, so it limits the upper end too. It gets a wider margin, since a log in which the
        best action was unlucky misleads the learner as well as its score.
        """
        margin = self.margin(tail)
        raised = min((max(self.value, 0) + margin) * math.sqrt(self.reuse), self.in_sample + 1.5 * margin)
        high = max(self.value + margin, raised)
        return Estimate(self.value, self.value - margin + min(self.unseen, 0), high + max(self.unseen, 0))

    def less(self, other: Self) -> Self:
        """The lead over another learner on the same log, in which the noise that they share cancels."""
        return self._replace(
            value=self.value - other.value,
            in_sample=self.in_sample - other.value,
            errors=self.errors - other.errors,
            pooled_variance=0.0,
            variance_of_runs=self.variance_of_runs + other.variance_of_runs,
            unseen=self.unseen - other.unseen,
            swing=Swing(
                abs(self.swing.standard_error - other.swing.standard_error),
                min(self.swing.freedom, other.swing.freedom),
            ),
        )


def mean_of_lists(lists: "pd.Series") -> Floats:
    """The mean over the trials of a list that each has stored as JSON."""
    return np.mean([json.loads(each) for each in lists], axis=0)
