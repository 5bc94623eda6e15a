"""Score tables for N deterministic policies, at O(N) per round."""

import math
from typing import NamedTuple, Protocol, Self

import numpy as np

from bandit_lab.compiler.jit import compiled
from bandit_lab.core.arrays import Floats, Ids
from bandit_lab.core.rounds import Round
from bandit_lab.core.score_tables import extend_to_absent, spread_absent

# A cached weight starts no lower than e^-300 of the best and moves by at most e^100 before it is refreshed. So it never
# underflows, and one held up by that floor stays below e^-100 of the best, which no vote can see.
LOWEST_EXPONENT = -300.0
LARGEST_DRIFT = 100.0
PARTIAL_SUMS = 4


class Advisor(Protocol):
    def advise(self, round: Round) -> Ids:
        """The action of each policy."""


@compiled
class DeterministicSoftmaxScores(NamedTuple):
    """A round takes K exponentials, not N. Policy i's score is `settled[i] + ln(weights[i] / anchors[i])`."""

    advisor: Advisor
    settled: Floats
    anchors: Floats
    weights: Floats
    top_and_drift: Floats
    sums: Floats

    @classmethod
    def start(cls, advisor: Advisor, log_prior: Floats, n_actions: int) -> Self:
        top = log_prior.max()
        anchors = np.exp(np.maximum(log_prior - top, LOWEST_EXPONENT))
        sums = np.zeros((PARTIAL_SUMS, n_actions))
        return cls(advisor, log_prior.copy(), anchors, anchors.copy(), np.array([top, 0.0]), sums)

    def vote(self, round: Round, q: Floats) -> float:
        choices, mass = self.advisor.advise(round), self.sums[0]
        if len(choices) > 32 * PARTIAL_SUMS:
            sum_by_choice(choices, self.weights, self.sums)
        else:
            for a in range(len(mass)):
                mass[a] = 0.0
            for i in range(len(choices)):
                mass[choices[i]] += self.weights[i]
        total = 0.0
        for a in range(len(mass)):
            total += mass[a]
        spread_absent(round, mass, total, q)
        return self.top_and_drift[0] + math.log(total)

    def credit(self, round: Round, f: Floats) -> None:
        choices, factors = self.advisor.advise(round), self.sums[1]
        steps = extend_to_absent(round, f, self.sums[0])
        largest = 0.0
        for a in range(len(steps)):
            largest = max(largest, abs(steps[a]))
            factors[a] = math.exp(min(steps[a], LARGEST_DRIFT)) if steps[a] != 0 else 1.0
        self.top_and_drift[1] += largest
        if self.top_and_drift[1] > LARGEST_DRIFT:
            self.settle(choices, steps)
        elif largest > 0:
            scale_by_choice(choices, factors, self.weights)

    def settle(self, choices: Ids, steps: Floats) -> None:
        top = -np.inf
        for i in range(len(choices)):
            self.settled[i] += math.log(self.weights[i] / self.anchors[i]) + steps[choices[i]]
            top = max(top, self.settled[i])
        for i in range(len(choices)):
            self.weights[i] = self.anchors[i] = math.exp(max(self.settled[i] - top, LOWEST_EXPONENT))
        self.top_and_drift[0], self.top_and_drift[1] = top, 0.0


def scale_by_choice(choices: Ids, factors: Floats, weights: Floats) -> None:
    whole = len(choices) // PARTIAL_SUMS
    for group in range(whole):
        for part in range(PARTIAL_SUMS):
            at = np.uint64(group * PARTIAL_SUMS + part)
            weights[at] *= factors[choices[at]]
    for i in range(whole * PARTIAL_SUMS, len(choices)):
        weights[i] *= factors[choices[i]]


def sum_by_choice(choices: Ids, weights: Floats, sums: Floats) -> None:
    """Sum the weights by choice into `sums[0]`. With several partial sums, no addition waits for the one before."""
    sums[:] = 0.0
    whole = len(choices) // PARTIAL_SUMS
    for group in range(whole):
        for part in range(PARTIAL_SUMS):
            at = np.uint64(group * PARTIAL_SUMS + part)
            sums[part, choices[at]] += weights[at]
    for i in range(whole * PARTIAL_SUMS, len(choices)):
        sums[0, choices[i]] += weights[i]
    for part in range(1, PARTIAL_SUMS):
        for a in range(sums.shape[1]):
            sums[0, a] += sums[part, a]


@compiled
class DeterministicLeaderScores(NamedTuple):
    advisor: Advisor
    scores: Floats
    scratch: Floats

    def leader(self, round: Round, p: Floats) -> None:
        choices, top, ties = self.advisor.advise(round), self.best(), 0.0
        self.scratch[:] = 0.0
        for i in range(len(choices)):
            if self.scores[i] == top:
                self.scratch[choices[i]] += 1
                ties += 1
        spread_absent(round, self.scratch, ties, p)

    def credit(self, round: Round, f: Floats) -> None:
        choices, steps = self.advisor.advise(round), extend_to_absent(round, f, self.scratch)
        for i in range(len(choices)):
            self.scores[i] += steps[choices[i]]

    def best(self) -> float:
        top = -np.inf
        for score in self.scores:
            top = max(top, score)
        return top
