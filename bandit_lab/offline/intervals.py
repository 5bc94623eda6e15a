"""Confidence intervals for a ratio of sums, Σaᵢ / Σbᵢ, which is the form of every estimator here.

The normal interval knows only the rows that it saw. When clicks are rare or weights heavy, the rows that matter most
are often absent, and it is far too narrow. The *padded* interval adds one imagined row, the worst that could have been
logged, and takes a quantile of the Bayesian bootstrap: of ΣEᵢaᵢ / ΣEᵢbᵢ, with independent exponential Eᵢ. On a mean of
zeros and ones that construction is the Clopper–Pearson interval, and on a long, even log the extra row hardly counts.

Nothing is resampled. The ratio lies below v just when ΣEᵢ(aᵢ − v·bᵢ) is negative. The k-th cumulant of that sum is
(k−1)!·Σ(aᵢ − v·bᵢ)ᵏ, and a shifted gamma law with the same three cumulants gives its quantiles. So nine running sums
stand for a log of any length.
"""

import math
from typing import NamedTuple

from scipy.optimize import brentq
from scipy.special import gammaincinv, ndtri

from bandit_lab.core.arrays import Floats

METHODS = ("padded", "normal")


class Interval(NamedTuple):
    low: float
    high: float


class Extremes(NamedTuple):
    """What one more row could bring: the least and the greatest a/b, and the greatest b."""

    low: float
    high: float
    weight: float


class Ratio:
    """The running sums of a weighted mean: row i has the value aᵢ/bᵢ and the weight bᵢ."""

    def __init__(self) -> None:
        # Values are summed as distances from a pivot, or their cubes would drown in a large common offset.
        self._pivot = 0.0
        self._sums = [[0.0] * (power + 1) for power in (1, 2, 3)]

    def add(self, values: Floats, weights: Floats) -> None:
        total = float(weights.sum())
        if total == 0:
            return
        if self.weight == 0:
            self._pivot = float(values @ weights) / total
        a, b = (values - self._pivot) * weights, weights
        aa, bb = a * a, b * b
        added: list[list] = [[a.sum(), total], [a @ a, a @ b, b @ b], [aa @ a, aa @ b, bb @ a, bb @ b]]
        for sums, more in zip(self._sums, added, strict=True):
            sums[:] = [old + float(new) for old, new in zip(sums, more, strict=True)]

    @property
    def weight(self) -> float:
        return self._sums[0][1]

    @property
    def value(self) -> float:
        return self._pivot + self._sums[0][0] / self.weight if self.weight else math.nan

    @property
    def effective_size(self) -> float:
        """(Σb)² / Σb²: how many rows of equal weight would be as precise."""
        return self.weight**2 / self._sums[1][2] if self.weight else 0.0

    def interval(self, method: str, confidence: float, extremes: Extremes) -> Interval:
        if self.weight == 0:
            return Interval(extremes.low, extremes.high)
        level = (1 + confidence) / 2
        if method == "normal":
            margin = float(ndtri(level)) * math.sqrt(max(self._powers(self.value)[1], 0.0)) / self.weight
            return Interval(self.value - margin, self.value + margin)
        return Interval(
            self._padded_end(1 - level, extremes.low, extremes.weight),
            self._padded_end(level, extremes.high, extremes.weight),
        )

    def _powers(self, v: float) -> tuple[float, float, float]:
        """Σ(a − v·b)ᵏ for k = 1, 2 and 3."""
        (a, b), (aa, ab, bb), (aaa, aab, abb, bbb) = self._sums
        s = self._pivot - v
        return a + s * b, aa + s * (2 * ab + s * bb), aaa + s * (3 * aab + s * (3 * abb + s * bbb))

    def _padded_end(self, level: float, extreme: float, weight: float) -> float:
        """The quantile at `level` of the resampled ratio, with one more row of this value and weight."""

        def quantile_of_sum(v: float) -> float:
            (first, second, third), extra = self._powers(v), weight * (extreme - v)
            return gamma_quantile(level, first + extra, second + extra**2, 2 * (third + extra**3))

        if quantile_of_sum(self.value) * quantile_of_sum(extreme) >= 0:
            return extreme
        return brentq(quantile_of_sum, self.value, extreme, xtol=1e-12 * abs(extreme - self.value))


def gamma_quantile(level: float, mean: float, variance: float, third_cumulant: float) -> float:
    """A quantile of the shifted, and perhaps mirrored, gamma law that has these cumulants."""
    deviation = math.sqrt(max(variance, 0.0))
    skew = third_cumulant / deviation**3 if deviation**3 else 0.0
    if abs(skew) < 1e-4:
        return mean + deviation * float(ndtri(level))
    shape = 4 / skew**2
    return mean + deviation * skew / 2 * (float(gammaincinv(shape, level if skew > 0 else 1 - level)) - shape)
