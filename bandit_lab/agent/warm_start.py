"""Teaches a new learner a log, without passing on the logger's biases.

A logger that showed an action mostly to keen users, or mostly in a good week, makes it look better than it is. That
happens just when an action's rewards go with its propensities. Each action's rows are then resampled by their
importance weights, to as many as those weights are worth: Kish's effective sample size. Otherwise resampling would only
lose rows.
"""

from collections.abc import Iterator
from typing import NamedTuple, Self

import numpy as np
from scipy.special import chdtrc
from scipy.stats import rankdata

from bandit_lab.compiler import jit
from bandit_lab.core.arrays import Floats, Ints, floats, ints
from bandit_lab.core.learner import Learner, with_greedy
from bandit_lab.core.limits import BLOCK_ROUNDS
from bandit_lab.core.rounds import Workspace
from bandit_lab.core.seeds import learners_stream, stream
from bandit_lab.offline.sampled_log import SampledLog
from bandit_lab.protocols.replay.loop import ReplayedBlock, replay_block

FALSE_ALARM = 0.1
"""How often a sound log is resampled. It is high, since a needless resampling costs less than a bias."""


class Lessons(NamedTuple):
    log: SampledLog
    copies: Floats
    """How often each row is to be taught, on average."""
    propensities: Floats
    """Each row's propensity among those copies."""

    @classmethod
    def of(cls, log: SampledLog) -> Self:
        batch, is_biased = log.batch, _rewards_follow_propensities(log)
        weights = log.uniform_weights if is_biased else batch.weights
        per_weight = log.sum_by_action(weights) / log.sum_by_action(weights**2).clip(1e-300)
        evened = (
            per_weight[batch.actions] / (batch.contexts.available @ per_weight) if is_biased else batch.propensities
        )
        return cls(log, weights * per_weight[batch.actions], evened)

    def rows(self, seed: int) -> Ints:
        """The rows to teach, in the log's order unless that is no order of time."""
        rng, info = stream(seed, "warm start"), self.log.info
        rows = np.repeat(np.arange(self.log.size), ints(self.copies.round(9) + rng.random(self.log.size)))
        return rng.permutation(rows) if info.has_counts or info.findings.disorder else rows

    def teach(self, learner: Learner, rows: Ints, seed: int) -> None:
        learner, t = with_greedy(learner), 0
        workspace = Workspace.start(learner, len(self.log.info.actions), learners_stream(seed, "warm learner"))
        for block in self._blocks(rows):
            t = jit.call(replay_block, learner, block, workspace, t)

    def _blocks(self, rows: Ints) -> Iterator[ReplayedBlock]:
        """Blocks for the progressive replay, which teaches every row."""
        for start in range(0, len(rows), BLOCK_ROUNDS):
            part = self.log.take(own := rows[start : start + BLOCK_ROUNDS])
            ones = np.ones(part.size)
            yield ReplayedBlock(
                rounds=part.rounds,
                logged_actions=ints(part.batch.actions),
                rewards=floats(self.log.scale.for_learner(part.batch.rewards)),
                propensities=self.propensities[own],
                weights=ones,
                in_bucket=np.stack([ones > 0, ones < 0]),
                keeps_all=True,
                scales=ones,
                uniforms=ones,
                probabilities=np.zeros((2, part.size)),
                kept=np.zeros(part.size, bool),
                unit_groups=ints(()),
            )


def _rewards_follow_propensities(log: SampledLog) -> bool:
    """Tests Spearman's correlation ρ of the two within each action. With none, Σ n·ρ² is χ², by the action."""
    batch, statistic, freedom = log.batch, 0.0, 0
    lean = (batch.propensities * log.pool_sizes).round(9)
    in_order = np.argsort(batch.actions, kind="stable")
    for rows in np.split(in_order, np.flatnonzero(np.diff(batch.actions[in_order])) + 1):
        if np.ptp(lean[rows]) and np.ptp(batch.rewards[rows]):
            statistic += len(rows) * np.corrcoef(rankdata(lean[rows]), rankdata(batch.rewards[rows]))[0, 1] ** 2
            freedom += 1
    return freedom > 0 and bool(chdtrc(freedom, statistic) < FALSE_ALARM)
