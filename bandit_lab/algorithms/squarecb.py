import math
from typing import NamedTuple, Self

import numpy as np

from bandit_lab.algorithms.linear_reward_model import LinearRewardModel
from bandit_lab.compiler.jit import compiled
from bandit_lab.compiler.lanes import where
from bandit_lab.core.arrays import Floats, Ints, ints
from bandit_lab.core.parameters import (
    NonNegative,
    Positive,
    validated,
)
from bandit_lab.core.problem import Problem
from bandit_lab.core.rounds import Round


@compiled
class SquareCB(NamedTuple):
    """SquareCB (Foster and Rakhlin, 2020): plays an action with probability 1/(K + γ · its predicted gap to the best).

    If the regressor's class holds the true means, regret is O(√(KT · R)), where R is the regressor's own regret in
    squared loss. Ours is online ridge regression, without importance weights, so a round costs O(Kd + d²) whatever
    the number of policies. Departures: γ grows with t, and tied best actions share the remaining probability.

    Args:
        gamma: In round t, γ is this number times √t. A larger one explores less.
        regularization: λ, the ridge penalty. Each model starts from A = λI.
        shared: True fits one θ to the actions' features, and false fits a θ for each action to the context. By default
            θ is shared if the actions have features and the context is only a constant.
    """

    model: LinearRewardModel
    gamma: float
    means: Floats
    updates: Ints

    @classmethod
    @validated
    def build(
        cls, problem: Problem, gamma: NonNegative = 10.0, regularization: Positive = 1.0, shared: bool | None = None
    ) -> Self:
        model = LinearRewardModel.build(problem, shared, regularization)
        return cls(model, float(gamma), np.zeros(problem.n_actions), ints([0]))

    def predict(self, round: Round, p: Floats) -> None:
        self.model.estimate_all(0, round, self.means)
        top, gamma = -np.inf, self.gamma * math.sqrt(round.t + 1)
        for a in round.actions:
            top = max(top, self.means[a])
        rest, ties = 1.0, 0
        for a in round.actions:
            p[a] = 1 / (len(round.actions) + gamma * (top - self.means[a]))
            rest -= p[a]
            ties += self.means[a] == top
        for a in round.actions:
            p[a] += where(self.means[a] == top, rest / ties, 0.0)

    def update(self, round: Round, action: int, reward: float, p: Floats) -> None:
        self.model.fit(0, round, action, reward)
        self.updates[0] += 1

    def greedy(self, round: Round, p: Floats) -> None:
        self.model.play_best(round, p)

    def measures(self) -> dict[str, float]:
        return {"oracle_calls": self.updates[0]}
