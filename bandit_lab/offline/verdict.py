"""What the estimates amount to, in plain words."""

from collections.abc import Iterable, Mapping
from typing import NamedTuple

from bandit_lab.offline.estimators import PolicyEstimates
from bandit_lab.offline.overlap import Diagnosis

LOGGED, CONSTANT = "logged", "always:"
DECIDING = "dr"
FEW_EFFECTIVE_ROWS = 100
NOTABLE_SHARE = 0.01
MAX_NAMED = 6


class Ranking(NamedTuple):
    """The comparisons that hold after a Bonferroni correction for the number of candidates."""

    wins: list[tuple[str, str]]
    """Pairs of a better and a worse policy."""
    choice: str | None
    """Of the policies that beat the logged behaviour, the one whose gain has the highest lower bound."""

    def beaten_by(self, name: str) -> list[str]:
        return [worse for better, worse in self.wins if better == name]


def rank(estimates_of: Mapping[str, PolicyEstimates], method: str, confidence: float) -> Ranking:
    """Against the logged behaviour the paired difference decides. Other policies must have disjoint intervals."""
    others = {name: estimates for name, estimates in estimates_of.items() if name != LOGGED}
    each = 1 - (1 - confidence) / len(others)
    values = {name: estimates.estimate(DECIDING, method, each) for name, estimates in others.items()}
    gains = {name: estimates.difference(DECIDING, method, each) for name, estimates in others.items()}
    better = [name for name, gain in gains.items() if gain.low > 0]
    wins = [(name, LOGGED) for name in better] + [(LOGGED, name) for name, gain in gains.items() if gain.high < 0]
    wins += [(one, other) for one in values for other in values if values[one].low > values[other].high]
    return Ranking(wins, max(better, key=lambda name: gains[name].low, default=None))


def answer(estimates_of: Mapping[str, PolicyEstimates], ranking: Ranking, method: str, confidence: float) -> str:
    """What to deploy, and then the best of the policies that need no model, if that is another."""
    text = _recommendation(estimates_of, ranking, method, confidence)
    constants = [name for name in estimates_of if name.startswith(CONSTANT)]
    wins = {name: [worse for worse in ranking.beaten_by(name) if worse.startswith(CONSTANT)] for name in constants}
    best = max(constants, key=lambda name: len(wins[name]), default=None)
    if best and wins[best] and ranking.choice not in constants:
        text += f" Among the constant policies, {best} clearly beats {joined(wins[best])}."
    return text


def _recommendation(
    estimates_of: Mapping[str, PolicyEstimates], ranking: Ranking, method: str, confidence: float
) -> str:
    if not ranking.wins:
        return (
            f"This log cannot rank the policies: among {len(estimates_of)} of them, every difference could be chance."
        )
    if ranking.choice is None:
        worse = ranking.beaten_by(LOGGED)
        if len(worse) == len(estimates_of) - 1:
            return "Keep the logged behaviour: it clearly beats every candidate."
        rest = (
            f"It clearly beats {joined(worse)}. This log cannot rank the others"
            if worse
            else "This log cannot rank any"
        )
        return f"No candidate is clearly better than the logged behaviour. {rest} against it."
    choice, beaten_names = ranking.choice, ranking.beaten_by(ranking.choice)
    value, gain = (
        f(DECIDING, method, confidence) for f in (estimates_of[choice].estimate, estimates_of[choice].difference)
    )
    rivals = [name for name in estimates_of if name != choice and name not in beaten_names]
    return (
        f"The best-supported policy is {choice}. It would earn {value.value:.4g} per decision "
        f"({100 * confidence:g}% interval {value.low:.4g} to {value.high:.4g}), which is {gain.value:.3g} more than "
        f"the logged behaviour ({gain.low:.3g} to {gain.high:.3g}). It clearly beats {joined(beaten_names)}."
        + (f" It is not clearly ahead of {joined(rivals)}." if rivals else "")
    )


def overlap_warnings(diagnoses: Mapping[str, Diagnosis], estimated: bool) -> list[str]:
    """One warning for each kind of trouble, naming the policies that have it."""
    unmatched = [name for name, d in diagnoses.items() if not d.matched]
    seen = {name: d for name, d in diagnoses.items() if d.matched}
    uncovered = [f"{name} (up to {d.missing:.0%})" for name, d in seen.items() if d.missing >= NOTABLE_SHARE]
    overweight = [f"{name} ({d.mean_weight:.3g})" for name, d in seen.items() if d.overweight]
    thin = [
        f"{name} ({d.ess:,.0f} of {d.rows:,} rows; largest weight {d.largest_weight:,.3g})"
        for name, d in seen.items()
        if d.ess < FEW_EFFECTIVE_ROWS
    ]
    suspect = "The propensity model fits badly" if estimated else "The logged propensities look wrong"
    troubles = [
        (unmatched, "This log cannot tell what {} would earn: no row shows an action that it would take."),
        (
            uncovered,
            "Missing overlap: the log almost never shows a share of the choices of {}. This log cannot tell what "
            "those choices earn, so the intervals allow them any reward.",
        ),
        (overweight, f"{suspect}: the mean importance weight should be 1, and is higher for {{}}. Do not trust these."),
        (thin, "The effective sample size is small for {}."),
    ]
    return [text.format(joined(names)) for names, text in troubles if names]


def joined(names: Iterable[str]) -> str:
    names = list(names)
    if len(names) > MAX_NAMED + 1:
        names = [*names[:MAX_NAMED], f"{len(names) - MAX_NAMED} more"]
    return " and ".join(filter(None, [", ".join(names[:-1]), names[-1]]))
