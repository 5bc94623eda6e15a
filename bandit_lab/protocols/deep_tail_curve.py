"""One tail curve with intervals, from independent runs of subset simulation. It ends where it cannot be trusted."""

from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np

from bandit_lab.core.arrays import Floats
from bandit_lab.protocols.subset_simulation import PLATEAU, STALLED
from bandit_lab.stats.estimates import half_width

MAX_RELATIVE_ERROR = 0.4
"""The runs disagree where the standard error of their mean is above this share of it."""
MAX_STALLED_SHARE = 0.25
SEEN_PAST_A_STALL = 10
"""Chains that have stopped are still a sample, which shows a regret this many times rarer than their level."""
MAX_POINTS = 400
NO_HIGHER = "regret went no higher. Either it cannot, or it can only by a jump that is too rare to be found"


class Curve(NamedTuple):
    regret: Floats
    probability: Floats
    low: Floats
    high: Floats
    why_short: str
    """Why it ends before the probability that was asked for. It is empty if it does not."""


def tail_curve(runs: Sequence[dict[str, Any]], down_to: float) -> Curve:
    """Each run is nearly unbiased, and is skewed upwards. So the interval is Student's, on the scale of logarithms."""
    regret = np.unique(np.concatenate([run["outcomes"] for run in runs]))
    by_run = np.array([np.append(run["probabilities"], 0)[np.searchsorted(run["outcomes"], regret)] for run in runs])
    mean, end, why_short = by_run.mean(axis=0), len(regret), ""
    stalled = sorted(_reach(run) for run in runs if run["ending"] == STALLED)[int(MAX_STALLED_SHARE * len(runs)) :]
    limits = {
        "the chains stopped mixing: few moves changed the regret": regret > min(stalled, default=np.inf),
        "the independent runs disagree beyond it": by_run.std(axis=0, ddof=1)
        > MAX_RELATIVE_ERROR * mean * len(runs) ** 0.5,
    }
    factor = np.exp(half_width(by_run) / mean)
    low, high = mean / factor, np.minimum(mean * factor, 1.0)
    # It goes on until the whole interval is below `down_to`, so that the quantile there has an interval too.
    if (high <= down_to).any():
        end = int(np.argmax(high <= down_to)) + 1
    elif any(run["ending"] == PLATEAU for run in runs) or by_run[:, -1].all():
        why_short = NO_HIGHER
    else:
        why_short = "no run found a higher regret"
    for reason, is_beyond in limits.items():
        if is_beyond[:end].any():
            end, why_short = max(int(np.argmax(is_beyond)), 1), reason
    shown = _spread_out(regret[:end], mean[:end])
    return Curve(regret[shown], mean[shown], low[shown], high[shown], why_short if mean[end - 1] > down_to else "")


def _reach(run: dict[str, Any]) -> float:
    outcomes, chances = np.array(run["outcomes"]), np.array(run["probabilities"])
    return outcomes[chances >= chances[outcomes >= run["last_level"]].max() / SEEN_PAST_A_STALL].max()


def _spread_out(regret: Floats, probability: Floats) -> np.ndarray:
    """Every point if they are few, and otherwise some that are evenly spread along each axis of the figure."""
    if len(regret) <= MAX_POINTS:
        return np.arange(len(regret))
    axes = (regret, -np.log(probability))
    spread = [np.searchsorted(axis, np.linspace(axis[0], axis[-1], MAX_POINTS // 2)) for axis in axes]
    return np.unique(np.concatenate([*spread, [len(regret) - 1]]).clip(max=len(regret) - 1))


def quantile_of(curve: Curve, delta: float) -> tuple[float, float, float] | None:
    """The least regret whose chance of being passed is at most δ, with its interval. None if the curve ends sooner."""

    def crossing(chances: Floats) -> float:
        chances = np.minimum.accumulate(chances)
        return float(np.interp(-np.log(delta), -np.log(chances), curve.regret, right=np.nan))

    value, low, high = map(crossing, (curve.probability, curve.low, curve.high))
    return None if np.isnan(value) else (value, low, np.inf if np.isnan(high) else high)
