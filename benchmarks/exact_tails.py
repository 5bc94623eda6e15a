"""The exact law of regret on two Bernoulli actions, of which the first is better, by dynamic programming."""

from collections.abc import Callable, Sequence
from typing import Any

import numpy as np
from scipy import special, stats

Survival = Callable[[Any], np.ndarray]
Means = Sequence[float]


def survival(outcomes: np.ndarray, masses: np.ndarray) -> Survival:
    """P(outcome ≥ x), as a function."""
    order = np.argsort(outcomes)
    outcomes, chances = np.asarray(outcomes)[order], np.append(np.cumsum(np.asarray(masses)[order][::-1])[::-1], 0)
    return lambda x: chances[np.searchsorted(outcomes, np.asarray(x) - 1e-6)]


def of_pulls(masses: np.ndarray, means: Means) -> Survival:
    """Pseudo-regret, from the law of the worse action's pulls."""
    return survival(np.arange(len(masses)) * (means[0] - means[1]), masses)


def uniform_play(means: Means, horizon: int) -> Survival:
    return of_pulls(stats.binom.pmf(np.arange(horizon + 1), horizon, 0.5), means)


def explore_then_commit(means: Means, horizon: int, m: int) -> Survival:
    """Regret, which is what the better action earned in the rounds of the worse one, less what that earned."""

    def earnings(n: int, mean: float) -> np.ndarray:
        return stats.binom.pmf(np.arange(n + 1), n, mean)

    def shortfall(n: int) -> np.ndarray:
        """From −n to n."""
        return np.convolve(earnings(n, means[0]), earnings(n, means[1])[::-1])

    rest, better = horizon - 2 * m, earnings(m, means[0])
    errs = np.cumsum(better) - better / 2
    after_right, after_wrong = (np.convolve(better, (earnings(m, means[1]) * each)[::-1]) for each in (1 - errs, errs))
    masses = np.pad(after_right, rest) + np.convolve(after_wrong, shortfall(rest))
    return survival(np.arange(-m - rest, m + rest + 1), masses)


def ucb1_plays_worse(t: int, n0: int, s0: np.ndarray, s1: np.ndarray) -> np.ndarray:
    n1 = t - n0
    if n0 == 0 or n1 == 0:
        return np.full(np.broadcast(s0, s1).shape, 0.5 if n0 == n1 else float(n1 == 0))
    alpha = np.sqrt(2 * np.log(t + 1))
    first, second = s0 / n0 + alpha / np.sqrt(n0), s1 / n1 + alpha / np.sqrt(n1)
    return (second > first) + 0.5 * (second == first)


def thompson_plays_worse(t: int, n0: int, s0: np.ndarray, s1: np.ndarray) -> np.ndarray:
    """P(Beta(c, d) > Beta(a, b)) is a tail of the hypergeometric law, as the two are order statistics of uniforms."""
    log_factorial = special.gammaln(np.arange(1, t + 4))

    def log_choose(n: Any, k: Any) -> np.ndarray:
        return log_factorial[n] - log_factorial[k] - log_factorial[n - k]

    # The chance that the first sample's (s0 + 1)-th smallest has exactly s1 of the second sample below it.
    exactly = log_choose(s0 + s1, s0) + log_choose(t + 1 - s0 - s1, n0 - s0) - log_choose(t + 2, n0 + 1)
    return np.cumsum(np.exp(exactly), axis=1)


def index_learner(plays_worse: Callable, means: Means, horizon: int) -> Survival:
    """The state is the better action's pulls, and each action's successes."""
    masses = [np.ones((1, 1))]
    for t in range(horizon):
        after = [np.zeros((n0 + 1, t + 2 - n0)) for n0 in range(t + 2)]
        for n0, mass in enumerate(masses):
            if mass.max() > 1e-25:
                worse = mass * plays_worse(t, n0, *np.ogrid[: n0 + 1, : t - n0 + 1]).clip(0, 1)
                after[n0][:, 1:] += worse * means[1]
                after[n0][:, :-1] += worse * (1 - means[1])
                after[n0 + 1][1:] += (mass - worse) * means[0]
                after[n0 + 1][:-1] += (mass - worse) * (1 - means[0])
        masses = after
    return of_pulls(np.array([mass.sum() for mass in masses[::-1]]), means)


def known_cases(means: Means, horizon: int, m: int) -> dict[str, tuple[dict[str, Any], str, Callable[[], Survival]]]:
    """Each learner's parameters, the measure whose law is known, and what computes that law."""
    return {
        "uniform": ({}, "pseudo_regret", lambda: uniform_play(means, horizon)),
        "etc": ({"m": m}, "regret", lambda: explore_then_commit(means, horizon, m)),
        "ucb1": ({}, "pseudo_regret", lambda: index_learner(ucb1_plays_worse, means, horizon)),
        "thompson": ({}, "pseudo_regret", lambda: index_learner(thompson_plays_worse, means, horizon)),
    }
