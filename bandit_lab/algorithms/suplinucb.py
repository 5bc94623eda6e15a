import math
from typing import NamedTuple, Self

import numpy as np

from bandit_lab.algorithms.linear_reward_model import LinearRewardModel
from bandit_lab.compiler.jit import compiled
from bandit_lab.core.arrays import Floats
from bandit_lab.core.distributions import play_best
from bandit_lab.core.parameters import (
    Positive,
    StrictProbability,
    validated,
)
from bandit_lab.core.problem import Problem
from bandit_lab.core.rounds import Round

NO_LEVEL = -1


@compiled
class SupLinUCB(NamedTuple):
    """SupLinUCB (Chu, Li, Reyzin and Schapire, 2011): LinUCB in levels, each with a model on rounds of its own.

    Whether a round joins a level never depends on that level's rewards, so its confidence bounds are valid. If every
    mean is ⟨θ, x_a⟩ with ‖θ‖, ‖x_a‖ ≤ 1, regret is O(√(Td ln³(KT ln T/δ))) with probability 1 − δ. A round costs
    O(Kd² ln T). Where the paper allows any action with a wide confidence interval, we play the widest.

    Args:
        delta: δ, the probability with which the guarantee may fail.
        alpha: α, the width of the confidence intervals. By default it is the paper's √(½ ln(2TK/δ)).
        shared: True fits one θ to the actions' features, and false fits a θ for each action to the context. By default
            θ is shared if the actions have features and the context is only a constant.
    """

    models: LinearRewardModel
    alpha: float
    negligible_width: float
    widths: Floats
    bounds: Floats
    """Each action's upper bound, or −∞ once it is ruled out."""

    @classmethod
    @validated
    def build(
        cls,
        problem: Problem,
        delta: StrictProbability = 0.05,
        alpha: Positive | None = None,
        shared: bool | None = None,
    ) -> Self:
        alpha = math.sqrt(math.log(2 * problem.horizon * problem.pool_size / delta) / 2) if alpha is None else alpha
        models = LinearRewardModel.build(problem, shared, 1.0, copies=math.ceil(math.log2(problem.horizon) / 2) + 1)
        return cls(models, float(alpha), problem.horizon**-0.5, *np.zeros((2, problem.n_actions)))

    def eliminate(self, round: Round) -> tuple[int, float]:
        """Go down the levels, ruling actions out. Return the level that decides, and its largest width."""
        for a in round.actions:
            self.bounds[a] = 0.0
        level, tolerance = 0, 0.5
        while True:
            widest, top = 0.0, -np.inf
            for a in round.actions:
                self.models.focus(round, a)
                self.widths[a] = -np.inf
                if self.bounds[a] > -np.inf:
                    self.widths[a] = self.alpha * math.sqrt(self.models.uncertainty(level, a))
                    self.bounds[a] = self.models.estimate(level, a) + self.widths[a]
                    widest, top = max(widest, self.widths[a]), max(top, self.bounds[a])
            if not self.negligible_width < widest <= tolerance:
                return level, widest
            for a in round.actions:
                if self.bounds[a] < top - 2 * tolerance:
                    self.bounds[a] = -np.inf
            level, tolerance = level + 1, tolerance / 2

    def predict(self, round: Round, p: Floats) -> None:
        level, widest = self.eliminate(round)
        explores = widest > self.negligible_width
        round.memo[0] = level if explores else NO_LEVEL
        play_best(round.actions, self.widths if explores else self.bounds, p)

    def update(self, round: Round, action: int, reward: float, p: Floats) -> None:
        if round.memo[0] != NO_LEVEL:
            self.models.fit(int(round.memo[0]), round, action, reward)

    def greedy(self, round: Round, p: Floats) -> None:
        """Play the best of the remaining actions, by the estimates of the last level whose intervals were narrow."""
        level, _ = self.eliminate(round)
        self.models.estimate_all(max(level - 1, 0), round, p)
        for a in round.actions:
            p[a] = p[a] if self.bounds[a] > -np.inf else -np.inf
        play_best(round.actions, p, p)
