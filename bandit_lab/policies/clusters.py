"""Every map from B user clusters to K actions: the class of Beygelzimer et al. (2011, Section 7).

A policy's advice gives each cluster's action a probability equal to the user's membership d_b of that cluster. Its
weight is then a product over the clusters, so one B×K table S stands for all K^B scores and a round costs O(BK):

    q(a) = Σ_b d_b softmax(S_b)(a),    S_ba += d_b f(a)

https://proceedings.mlr.press/v15/beygelzimer11a.html
"""

from dataclasses import dataclass
from typing import Annotated, Any, NamedTuple

import numpy as np

from bandit_lab.compiler.arithmetic.portable import exp, exp_in_place, log
from bandit_lab.compiler.arithmetic.sums import combine_rows
from bandit_lab.compiler.jit import compiled
from bandit_lab.compiler.lanes.values import any_seed, where
from bandit_lab.config.parameters import OneOf, validated
from bandit_lab.core.arrays import Floats, Ints
from bandit_lab.core.policy_class import PolicyClass
from bandit_lab.core.problem import Problem
from bandit_lab.core.rounds import Round
from bandit_lab.policies.memberships import memberships

NEWCOMER_RULES = ("mean_score", "mean_weight", "weight_one")
MEAN_SCORE, MEAN_WEIGHT, WEIGHT_ONE = range(len(NEWCOMER_RULES))


@compiled
class ClusterScores(NamedTuple):
    """The table S. An absent action's scores are frozen, and a newcomer's start from the other available actions'."""

    memberships: Any
    scores: Floats
    known: np.ndarray
    softmax: bool
    newcomer_rule: int
    # What each cluster plays over the pool last seen. It is a cache: `credit` or another pool outdates it.
    shares: Floats
    log_total: Floats
    cached_pool: Ints
    cached_size: Ints
    scratch: Floats

    def vote(self, round: Round, q: Floats) -> float:
        k = len(round.actions)
        stale = k != self.cached_size[0]
        for j in range(k):
            stale |= self.cached_pool[j] != round.actions[j]
        if any_seed(stale):
            self.refresh(round.actions)
        combine_rows(self.memberships.of(round), self.shares, self.scratch[:k])
        for j in range(k):
            q[round.actions[j]] = self.scratch[j]
        return self.log_total[0]

    def leader(self, round: Round, p: Floats) -> None:
        self.vote(round, p)

    def refresh(self, actions: Ints) -> None:
        """Each step is done for all clusters before the next, so that the processor can overlap them."""
        k, has_newcomer, log_total = len(actions), self.has_newcomer(actions), 0.0
        for b in range(len(self.scores)):
            shares, newcomer, top = self.shares[b], self.starting_score(b, actions) if has_newcomer else 0.0, -np.inf
            for j, a in enumerate(actions):
                shares[j] = where(self.known[a], self.scores[b, a], newcomer) if has_newcomer else self.scores[b, a]
                top = max(top, shares[j])
            for j in range(k):
                shares[j] = shares[j] - top if self.softmax else 1.0 * (shares[j] == top)
            log_total += top
        for b in range(len(self.scores) if self.softmax else 0):
            exp_in_place(self.shares[b, :k])
        for b in range(len(self.scores)):
            shares, total = self.shares[b], 0.0
            for j in range(k):
                total += shares[j]
            for j in range(k):
                shares[j] /= total
            log_total += log(total)
        for j, a in enumerate(actions):
            self.cached_pool[j] = a
        self.cached_size[0], self.log_total[0] = k, log_total

    def has_newcomer(self, actions: Ints) -> bool:
        known = 0
        for a in actions:
            known += self.known[a]
        return any_seed(known < len(actions))

    def starting_score(self, b: int, actions: Ints) -> float:
        if self.newcomer_rule == WEIGHT_ONE:
            return 0.0
        total, top, count = 0.0, -np.inf, 0
        for a in actions:
            total += self.scores[b, a]
            top = max(top, where(self.known[a], self.scores[b, a], -np.inf))
            count += self.known[a]
        if self.newcomer_rule == MEAN_SCORE:
            return total / max(count, 1)
        total = 0.0
        for a in actions:
            total += exp(where(self.known[a], self.scores[b, a] - top, -np.inf))
        return where(count > 0, top + log(max(total, 1.0) / max(count, 1)), 0.0)

    def credit(self, round: Round, f: Floats) -> None:
        has_newcomer, largest = self.has_newcomer(round.actions), 0.0
        for a in round.actions:
            largest = max(largest, abs(f[a]))
        if not (has_newcomer or any_seed(largest != 0)):
            return  # Most rounds earn no click, and the cache stays good.
        membership = self.memberships.of(round)
        for b in range(len(self.scores)):
            newcomer = self.starting_score(b, round.actions) if has_newcomer else 0.0
            for a in round.actions:
                score = where(self.known[a], self.scores[b, a], newcomer) if has_newcomer else self.scores[b, a]
                self.scores[b, a] = score + membership[b] * f[a]
        for a in round.actions:
            self.known[a] = True
        self.cached_size[0] = 0

    def best(self) -> float:
        total = 0.0
        for b in range(len(self.scores)):
            total += self.scores[b].max()
        return total


@dataclass(frozen=True)
class ClusterProduct(PolicyClass):
    memberships: Any
    n_actions: int
    pool_size: float
    newcomer_rule: int

    @property
    def log_size(self) -> float:
        return self.memberships.size * log(self.pool_size)

    def weights(self) -> ClusterScores:
        return self._scores(softmax=True)

    def totals(self) -> ClusterScores:
        return self._scores(softmax=False)

    def _scores(self, softmax: bool) -> ClusterScores:
        k = self.n_actions
        scores, shares = np.zeros((2, self.memberships.size, k))
        cache = (shares, np.zeros(1), np.zeros(k, np.int64), np.zeros(1, np.int64), np.zeros(k))
        return ClusterScores(self.memberships, scores, np.zeros(k, bool), softmax, self.newcomer_rule, *cache)


@validated
def clusters(
    problem: Problem, n_clusters: int | None = None, newcomer: Annotated[str, OneOf(*NEWCOMER_RULES)] = "mean_score"
) -> ClusterProduct:
    """Every map from clusters to actions. Contexts that carry no memberships are clustered by k-means.

    The paper starts a `newcomer` at the mean score of the other actions, and does not say whether a score is a weight
    or its logarithm. `mean_score` takes the logarithm, and `mean_weight` the weight. `weight_one` starts it afresh.
    """
    rule = NEWCOMER_RULES.index(newcomer)
    return ClusterProduct(memberships(problem, n_clusters), problem.n_actions, problem.pool_size, rule)
