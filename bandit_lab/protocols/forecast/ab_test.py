"""`test_then_ship`: the A/B test that a site would run if it had no bandit."""

from typing import NamedTuple, Self

import numpy as np

from bandit_lab.algorithms.context_free.arm_means import ArmMeans
from bandit_lab.compiler.jit import compiled
from bandit_lab.config.components import TARGET, Spec
from bandit_lab.config.sections import Forecast
from bandit_lab.core.arrays import Floats, Ints
from bandit_lab.core.distributions import play_uniformly
from bandit_lab.core.problem import Problem
from bandit_lab.core.rounds import Round
from bandit_lab.errors import require
from bandit_lab.protocols.factory import LearnerFactory

AB_TEST = "test_then_ship"


@compiled
class ABTest(NamedTuple):
    """Splits the traffic evenly until the test's results are in, and then gives everyone the action that did best."""

    arms: ArmMeans
    results_awaited: Ints

    @classmethod
    def build(cls, problem: Problem, share: float) -> Self:
        return cls(ArmMeans.build(problem), np.array([max(int(share * problem.horizon), 1)]))

    def predict(self, round: Round, p: Floats) -> None:
        if self.results_awaited[0] > 0:
            play_uniformly(round.actions, p)
        else:
            self.arms.play_best(round, p)

    def update(self, round: Round, action: int, reward: float, p: Floats) -> None:
        if self.results_awaited[0] > 0:
            self.arms.add(round, action, reward)
            self.results_awaited[0] -= 1


def is_ab_test(algorithm: LearnerFactory) -> bool:
    return algorithm.make_learner == ABTest.build


def with_ab_test(algorithms: dict[str, Spec], forecast: Forecast) -> dict[str, Spec]:
    require(AB_TEST not in algorithms, f"Every forecast has a row {AB_TEST}, so give your algorithm another label.")
    return algorithms | {AB_TEST: {TARGET: ABTest, "name": AB_TEST, "share": forecast.test_share}}
