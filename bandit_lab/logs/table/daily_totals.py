"""Adds up each action's outcomes by day, over all the rows of a table, for `swings.py`."""

from typing import Self

import numpy as np
import pyarrow as pa

from bandit_lab.core.arrays import Floats, Ints, summed_by
from bandit_lab.logs.audit.balance import quantile_bins
from bandit_lab.logs.audit.sample import Column, Sample
from bandit_lab.logs.batches import to_details, view
from bandit_lab.logs.swings import LEAST_FREEDOM, DailyMeans
from bandit_lab.logs.table.parsing import ParsedRows
from bandit_lab.tables.cells.values import times

FEWEST_DAYS, MOST_DAYS = LEAST_FREEDOM + 1, 100
MOST_CELLS, DECISIONS_FOR_A_CELL = 20_000, 10
"""A cell is one action on one day. Neighbouring days are merged if the cells would be too many or too small."""


class DailyTotals:
    def __init__(self, clock: Column, starts: Floats, strata: Ints, n_actions: int) -> None:
        """`starts` holds each day's first moment."""
        self.clock, self.starts, self.strata, self.n_actions = clock, starts, strata, n_actions
        self._sums: Floats | float = 0.0

    @classmethod
    def for_sample(cls, sample: Sample) -> Self | None:
        """None if no clock shows enough days. Of several, the one with the fewest is taken to date the decisions."""
        most = min(MOST_DAYS, int(min(MOST_CELLS, sample.counts.sum() / DECISIONS_FOR_A_CELL) / sample.n_actions))
        clocks = [each for each in sample.clocks_of_decisions if _count_days(each) >= FEWEST_DAYS]
        if not clocks or most < FEWEST_DAYS:
            return None
        name = min(clocks, key=_count_days).name
        dated = sample.take(np.flatnonzero(sample.column(name).codes >= 0))
        clock = dated.column(name)
        days = np.unique(quantile_bins(clock.days, most), return_inverse=True)[1]
        starts = np.full(days.max() + 1, np.inf)
        np.minimum.at(starts, days, clock.numbers[clock.codes])
        return cls(clock, starts, dated.strata_of_days(days), sample.n_actions)

    def add(self, block: ParsedRows, events: pa.RecordBatch) -> None:
        name, rows, (counts, _, moments, metrics) = self.clock.name, block.rows, to_details(events)
        if moments is None:
            moments = times(rows.column(name), self.clock.time_format, rows.spelling_of(name).decimal_comma)
        cells = np.searchsorted(self.starts[1:], moments, "right") * self.n_actions
        weights = view(events["weight"]) / np.nan_to_num(view(events["propensity"]), nan=1) * np.isfinite(moments)
        outcomes = np.column_stack([view(events["reward"]), *(() if metrics is None else metrics.T)])
        squares = weights**2 / (1 if counts is None else counts)
        terms = [weights, squares, *(weights * outcomes.T), *(weights * outcomes.T**2)]
        size = len(self.starts) * self.n_actions
        self._sums = self._sums + summed_by(cells + view(events["action"]), np.column_stack(terms), size)

    def means(self) -> list[DailyMeans]:
        """Those of the reward, and then of each further metric."""
        weights, squares, *totals = np.transpose(self._sums).reshape(-1, len(self.starts), self.n_actions)
        sizes = weights**2 / squares.clip(1e-300)
        means, mean_squares = np.split(totals / weights.clip(1e-300), 2)
        variances = (mean_squares - means**2).clip(0) / (sizes - 1).clip(1)
        days = repr(self.clock.name), self.strata.tolist(), sizes.tolist()
        return [DailyMeans(*days, *outcome) for outcome in zip(means.tolist(), variances.tolist(), strict=True)]


def _count_days(clock: Column) -> int:
    return len(np.unique(clock.days[clock.codes >= 0]))
