"""Simulated sites whose truth is known. Each gives uniform logs to forecast from, and a world to play for the truth."""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd

from bandit_lab import Block, TableLog, World, stream
from bandit_lab.core.arrays import Floats, Ints

FEATURES = ["x1", "x2"]


@dataclass(frozen=True)
class Site:
    """A visitor who is shown action a responds with probability rates[a] + slopes[a] · x1.

    Args:
        rates: Each action's rate of response, over all visitors.
        slopes: How each rate changes with the first of two standardised features. Without slopes there are no features.
        order_spread: If given, a response is a lognormal order of mean 1, whose logarithm has this standard deviation.
    """

    rates: Sequence[float]
    slopes: Sequence[float] | None = None
    order_spread: float | None = None

    @property
    def suited_learner(self) -> str:
        return "linucb" if self.slopes else "thompson"

    @property
    def uniform_value(self) -> float:
        return float(np.mean(self.rates))

    def visits(self, rng: np.random.Generator, size: int) -> tuple[Floats, Floats, Floats]:
        """Each visit's features, and each action's mean and actual reward there."""
        features = rng.uniform(-math.sqrt(3), math.sqrt(3), (size, len(FEATURES) if self.slopes else 0))
        means = np.tile(self.rates, (size, 1)) + (features[:, :1] * self.slopes if self.slopes else 0)
        rewards = 1.0 * (rng.random((size, 1)) < means)
        if self.order_spread:
            rewards *= rng.lognormal(-(self.order_spread**2) / 2, self.order_spread, (size, 1))
        return features, means, rewards

    def log(self, rng: np.random.Generator, rows: int) -> TableLog:
        (features, _, rewards), shown = self.visits(rng, rows), rng.integers(len(self.rates), size=rows)
        names = FEATURES[: features.shape[1]]
        frame = pd.DataFrame(features, columns=names).assign(arm=shown, reward=rewards[np.arange(rows), shown])
        return TableLog(frame, action="arm", reward="reward", propensity="uniform", features=names or None)

    @property
    def reward_scale(self) -> tuple[float, float]:
        """The origin and the unit of the rewards that a learner sees, which a forecast estimates from its log."""
        if not self.order_spread:
            return 0.0, 1.0
        mean = self.uniform_value
        return mean, 2 * math.sqrt(mean * math.exp(self.order_spread**2) - mean**2)

    def start(self, seed: int, horizon: int) -> World:
        rng, (origin, unit) = stream(seed, "visits"), self.reward_scale

        def block(t: Ints) -> Block:
            features, means, rewards = self.visits(rng, len(t))
            contexts = np.column_stack([features, np.ones(len(t))])
            return Block((rewards - origin) / unit, means=(means - origin) / unit, contexts=contexts)

        unbounded: Any = {"reward_range": (-math.inf, math.inf), "noise_sd": 0.5} if self.order_spread else {}
        return World(len(self.rates), block, 1 + (len(FEATURES) if self.slopes else 0), **unbounded)


SITES = {
    "no_effect": Site([0.1] * 5),
    "one_better": Site([0.1] * 4 + [0.14]),
    "spread": Site([0.085, 0.095, 0.105, 0.115, 0.125]),
    "context": Site([0.1] * 5, slopes=[-0.04, -0.02, 0, 0.02, 0.04]),
    "revenue": Site([0.1] * 4 + [0.16], order_spread=0.8),
}
