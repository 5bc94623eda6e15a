"""A claim that a study checks, and the verdict that the data gives it. docs/studies.md defines the verdicts."""

import math
from collections.abc import Callable
from dataclasses import dataclass, field
from typing import NamedTuple, Self

from bandit_lab.analysis.results import NoTrials
from bandit_lab.stats import Estimate

DECK, OTHER_PAPER, OURS = ORIGINS = ("deck", "other paper", "ours")
THIS_STUDY = "This study"
CLAIM_COLUMNS = ("claim", "predicted", "measured", "low", "high", "verdict", "source", "figure", "note")


class Statement(NamedTuple):
    """Something that a slide deck says, as the source of a claim. `bandit_lab.ledger.decks` lists them."""

    key: str
    text: str
    slide: str
    source: str
    is_as_stated: bool = False


def _rounded(number: float) -> str:
    return f"{number:z,.{0 if abs(number) >= 100 else 3}f}"


@dataclass
class Claim:
    """A row of `claims.csv`. A claim holds if its whole 95% interval is as predicted, and fails if none of it is."""

    claim: str
    source: str
    figure: str = ""
    predicted: str = ""
    measured: float = math.nan
    low: float = math.nan
    high: float = math.nan
    verdict: str = "untestable"
    note: str = ""
    origin: str = OURS
    slide: str = ""
    statement: str = ""
    """The key of the decks' statement that this checks, if any."""
    setting: str = ""
    """Our data or sizes, where they are not the source's. A miss is then “not reproduced”, and never “fails”."""
    revised: str = ""
    """How the rule was changed after a look at the data, if it was."""
    can_fail: bool = True
    controls: list[str] = field(default_factory=list)
    _allowed: tuple[float, float] = (-math.inf, math.inf)

    @classmethod
    def citing(cls, source: str | Statement, claim: str) -> Self:
        if not isinstance(source, Statement):
            return cls(claim, source, origin=OURS if source == THIS_STUDY else OTHER_PAPER)
        key, _, slide, citation, is_as_stated = source
        return cls(claim, citation, origin=DECK, slide=slide, statement=key, can_fail=is_as_stated)

    def within(self, estimate: Estimate, low: float, high: float) -> None:
        self.measured, self.low, self.high = map(float, estimate)
        self.predicted, self._allowed = self.predicted or f"from {low:.4g} to {high:.4g}", (low, high)
        self.verdict = "holds" if self._passes(estimate) else "fails" if self._misses(estimate) else "inconclusive"

    def at_most(self, estimate: Estimate, bound: float) -> None:
        self.predicted = self.predicted or f"≤ {bound:.6g}"
        self.within(estimate, -math.inf, bound)

    def at_least(self, estimate: Estimate, bound: float) -> None:
        self.predicted = self.predicted or f"≥ {bound:.6g}"
        self.within(estimate, bound, math.inf)

    def above(self, estimate: Estimate, bound: float) -> None:
        self.predicted = self.predicted or f"> {bound:.6g}"
        self.within(estimate, math.nextafter(bound, math.inf), math.inf)

    def control(self, name: str, measure: Callable[[], Estimate]) -> None:
        """Run a negative control: apply the last rule to an estimate that ought to fail it.

        The control must fail by a margin, with its whole interval outside the rule. Otherwise the rule cannot tell it
        from the real thing, and the verdict is "uninformative".
        """
        try:
            estimate = measure()
        except NoTrials:
            self.controls.append(f"{name} was not run")
            return
        misses, (value, low, high) = self._misses(estimate), map(_rounded, estimate)
        remark = "" if misses else ", and passes" if self._passes(estimate) else f" ({low} to {high}), which may pass"
        self.controls.append(f"{name} gives {value}{remark}")
        # A miss stays in view, since a statement takes the verdict of its other checks before an uninformative one.
        if not misses and self.verdict in ("holds", "inconclusive"):
            self.verdict = "uninformative"

    def vacuous_beyond(self, bound: float, largest_possible: float) -> None:
        """Mark a bound that no outcome could have broken."""
        if bound >= largest_possible:
            self.verdict = "vacuous"
            reason = f"The bound, {bound:,.6g}, is above the most possible, {largest_possible:,.6g}."
            self.note = f"{self.note} {reason}".strip()

    def row(self) -> dict[str, object]:
        verdict, setting = self.verdict, self.setting
        if verdict == "fails" and (setting or not self.can_fail):
            verdict, setting = "not reproduced", setting or "the worlds, constants and margins of this check"
        note = f"{self.note} Our setting: {setting}.".strip() if setting else self.note
        note = f"{note} Changed after a look at the data: {self.revised}.".strip() if self.revised else note
        changed = {"verdict": verdict, "note": note, "control": "; ".join(self.controls)}
        return {name: getattr(self, name) for name in (*CLAIM_COLUMNS, "origin", "slide", "statement")} | changed

    def _misses(self, estimate: Estimate) -> bool:
        return bool(estimate.high < self._allowed[0] or estimate.low > self._allowed[1])

    def _passes(self, estimate: Estimate) -> bool:
        return bool(self._allowed[0] <= estimate.low and estimate.high <= self._allowed[1])
