"""A statement from a paper, and the verdict that the data gives it."""

import math
from dataclasses import dataclass

from bandit_lab.stats import Estimate

VERDICTS = ("holds", "fails", "inconclusive", "vacuous", "untestable")


@dataclass
class Claim:
    """A claim holds if its whole 95% interval is where the statement puts it, and fails if none of it is."""

    claim: str
    source: str
    figure: str = ""
    predicted: str = ""
    measured: float = math.nan
    low: float = math.nan
    high: float = math.nan
    verdict: str = "untestable"
    note: str = ""

    def within(self, estimate: Estimate, low: float, high: float) -> None:
        self.measured, self.low, self.high = map(float, estimate)
        self.predicted = self.predicted or f"from {low:.4g} to {high:.4g}"
        inside, outside = low <= self.low and self.high <= high, self.high < low or self.low > high
        self.verdict = "holds" if inside else "fails" if outside else "inconclusive"

    def at_most(self, estimate: Estimate, bound: float) -> None:
        self.predicted = self.predicted or f"≤ {bound:.6g}"
        self.within(estimate, -math.inf, bound)

    def at_least(self, estimate: Estimate, bound: float) -> None:
        self.predicted = self.predicted or f"≥ {bound:.6g}"
        self.within(estimate, bound, math.inf)

    def above(self, estimate: Estimate, bound: float) -> None:
        self.predicted = self.predicted or f"> {bound:.6g}"
        self.within(estimate, math.nextafter(bound, math.inf), math.inf)

    def vacuous_beyond(self, bound: float, largest_possible: float) -> None:
        """Mark a bound that no outcome could have broken."""
        if bound >= largest_possible:
            self.verdict = "vacuous"
            self.note = (
                f"{self.note} The bound, {bound:,.6g}, is above the most possible, {largest_possible:,.6g}.".strip()
            )
