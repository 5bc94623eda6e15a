"""`test_then_ship`: the A/B test that a site would run if it had no bandit."""

from typing import NamedTuple, Self

import numpy as np

from bandit_lab.compiler.jit import compiled
from bandit_lab.config.components import TARGET, Spec
from bandit_lab.config.sections import Forecast
from bandit_lab.core.arrays import Floats, Ints
from bandit_lab.core.distributions import play_best, play_uniformly
from bandit_lab.core.problem import Problem
from bandit_lab.core.rounds import Round
from bandit_lab.errors import require
from bandit_lab.protocols.factory import LearnerFactory

AB_TEST = "test_then_ship"
SWEEPS = 50


@compiled
class ABTest(NamedTuple):
    """Splits the traffic evenly until the test's results are in, and then gives everyone the action that did best.

    Two actions are compared only on the visits at which both were on offer, since some pools get keener visitors than
    others. Where every action is always on offer, that ranks them by their mean rewards.
    """

    weights: Floats
    """[a, b] is the traffic that the visits stand for at which a was shown, and b was on offer."""
    totals: Floats
    """The reward of that traffic."""
    effects: Floats
    results_awaited: Ints

    @classmethod
    def build(cls, problem: Problem, share: float) -> Self:
        k, size = problem.n_actions, max(int(share * problem.horizon), 1)
        return cls(np.zeros((k, k)), np.zeros((k, k)), np.zeros(k), np.array([size]))

    def predict(self, round: Round, p: Floats) -> None:
        if self.results_awaited[0] > 0:
            play_uniformly(round.actions, p)
        else:
            play_best(round.actions, self.effects, p)

    def update(self, round: Round, action: int, reward: float, p: Floats) -> None:
        if self.results_awaited[0] > 0:
            for other in round.actions:
                self.weights[action, other] += len(round.actions)
                self.totals[action, other] += len(round.actions) * reward
            self.results_awaited[0] -= 1
            if self.results_awaited[0] == 0:
                self.fit_effects()

    def fit_effects(self) -> None:
        """Fit effects[a] − effects[b] to a's lead over b, by least squares with Gauss and Seidel's sweeps."""
        weights, totals, effects = self.weights, self.totals, self.effects
        for _ in range(SWEEPS):
            for a in range(len(effects)):
                evidence, implied = 0.0, 0.0
                for b in range(len(effects)):
                    weight = min(weights[a, b], weights[b, a])
                    if a != b and weight > 0:
                        lead = totals[a, b] / weights[a, b] - totals[b, a] / weights[b, a]
                        evidence, implied = evidence + weight, implied + weight * (effects[b] + lead)
                effects[a] = implied / evidence if evidence > 0 else -np.inf


def is_ab_test(algorithm: LearnerFactory) -> bool:
    return algorithm.make_learner == ABTest.build


def with_ab_test(algorithms: dict[str, Spec], forecast: Forecast) -> dict[str, Spec]:
    require(AB_TEST not in algorithms, f"Every forecast has a row {AB_TEST}, so give your algorithm another label.")
    return algorithms | {AB_TEST: {TARGET: ABTest, "name": AB_TEST, "share": forecast.test_share}}
