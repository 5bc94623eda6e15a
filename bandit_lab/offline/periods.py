"""The log's time, cut into periods of about equal traffic."""

from dataclasses import dataclass

import numpy as np

from bandit_lab.core.arrays import Floats, Ints
from bandit_lab.offline.batch import LoggedBatch

MAX_PERIODS = 31
DECISIONS_PER_ACTION = 50


@dataclass(frozen=True)
class Periods:
    ends: Floats
    """The last time of each period. Equal times are never parted, so a column of days gives a period for each."""

    @classmethod
    def of(cls, batch: LoggedBatch, n_actions: int) -> "Periods":
        times = np.zeros(1) if batch.details.times is None or not batch.size else batch.details.times
        most = int(np.clip(batch.counts.sum() / (DECISIONS_PER_ACTION * n_actions), 1, MAX_PERIODS))
        if len(distinct := np.unique(times)) <= most:
            return cls(distinct)
        return cls(
            np.unique(np.quantile(times, np.arange(1, most + 1) / most, method="inverted_cdf", weights=batch.counts))
        )

    def of_times(self, times: Floats) -> Ints:
        return np.searchsorted(self.ends[:-1], times)

    def features(self, times: Floats) -> Floats:
        """A trend, and a step after each period. A penalty on a step draws a period towards its neighbours."""
        trend = np.interp(times, self.ends, np.linspace(-3, 3, len(self.ends)))
        return np.column_stack([trend, 3.0 * (times[:, None] > self.ends[:-1])])
