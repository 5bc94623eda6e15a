"""Each action's mean reward, which the context-free learners keep."""

import math
from typing import Any, NamedTuple, Self

import numpy as np

from bandit_lab.compiler.jit import compiled
from bandit_lab.core.arrays import Floats
from bandit_lab.core.distributions import play_best
from bandit_lab.core.problem import Problem
from bandit_lab.core.rounds import Round
from bandit_lab.policies.memberships import GivenMemberships, memberships


@compiled
class ArmMeans(NamedTuple):
    """Arrays have a row for each segment of users: one for all, or one for each cluster."""

    clusters: Any
    counts: Floats
    sums: Floats
    means: Floats
    errors: Floats
    """1/√count."""

    @classmethod
    def build(cls, problem: Problem, segmented: bool) -> Self:
        clusters = memberships(problem) if segmented else GivenMemberships(1)
        shape = (clusters.size, problem.n_actions)
        return cls(clusters, np.zeros(shape), np.zeros(shape), np.zeros(shape), np.full(shape, np.inf))

    def segment(self, round: Round) -> int:
        return int(np.argmax(self.clusters.of(round))) if self.clusters.size > 1 else 0

    def add(self, round: Round, action: int, reward: float) -> None:
        segment = self.segment(round)
        self.counts[segment, action] += 1
        self.sums[segment, action] += reward
        self.means[segment, action] = self.sums[segment, action] / self.counts[segment, action]
        self.errors[segment, action] = 1 / math.sqrt(self.counts[segment, action])

    def play_best(self, round: Round, p: Floats) -> None:
        play_best(round.actions, self.means[self.segment(round)], p)
