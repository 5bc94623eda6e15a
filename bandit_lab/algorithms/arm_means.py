"""Each action's mean reward, which the context-free learners keep."""

import math
from typing import Any, NamedTuple, Self

import numpy as np

from bandit_lab.compiler.jit import compiled
from bandit_lab.core.arrays import Floats
from bandit_lab.core.distributions import play_best
from bandit_lab.core.problem import Problem
from bandit_lab.core.rounds import Round
from bandit_lab.policies.memberships import memberships


@compiled
class OneSegment(NamedTuple):
    size: int = 1

    def of(self, round: Round) -> int:
        return 0


@compiled
class NearestCluster(NamedTuple):
    size: int
    memberships: Any

    def of(self, round: Round) -> int:
        return int(np.argmax(self.memberships.of(round)))


@compiled
class ArmMeans(NamedTuple):
    """Arrays have a row for each segment of users: one for all, or one for each cluster."""

    segments: OneSegment | NearestCluster
    counts: Floats
    sums: Floats
    means: Floats
    errors: Floats
    """1/√count."""

    @classmethod
    def build(cls, problem: Problem, segmented: bool) -> Self:
        clusters = memberships(problem) if segmented else None
        segments = OneSegment() if clusters is None else NearestCluster(clusters.size, clusters)
        shape = (segments.size, problem.n_actions)
        return cls(segments, np.zeros(shape), np.zeros(shape), np.zeros(shape), np.full(shape, np.inf))

    def add(self, round: Round, action: int, reward: float) -> None:
        segment = self.segments.of(round)
        count, total = self.counts[segment, action] + 1, self.sums[segment, action] + reward
        self.counts[segment, action], self.sums[segment, action] = count, total
        self.means[segment, action], self.errors[segment, action] = total / count, 1 / math.sqrt(count)

    def play_best(self, round: Round, p: Floats) -> None:
        play_best(round.actions, self.means[self.segments.of(round)], p)
