"""Teaches a new learner a log, without passing on the logger's biases.

A logger that showed an action mostly to keen users, or mostly in a good week, makes it look better than it is. So each
action's rows are first resampled by their importance weights, to as many as those weights are worth: Kish's effective
sample size. If an action's propensity never varies, that leaves its rows just as they are.
"""

from collections.abc import Iterator

import numpy as np

from bandit_lab.compiler import jit
from bandit_lab.core.arrays import Floats, Ints, floats, ints
from bandit_lab.core.learner import Learner, with_greedy
from bandit_lab.core.limits import BLOCK_ROUNDS
from bandit_lab.core.rounds import Workspace
from bandit_lab.core.seeds import learners_stream, stream
from bandit_lab.offline.sampled_log import SampledLog
from bandit_lab.protocols.replay.loop import ReplayedBlock, replay_block


def resampled_rows(log: SampledLog, seed: int) -> Ints:
    """The rows to teach, in the log's order unless that is no order of time."""
    rng, expected = stream(seed, "warm start"), log.uniform_weights * _copies_per_weight(log)[log.batch.actions]
    rows = np.repeat(np.arange(log.size), ints(expected.round(9) + rng.random(log.size)))
    return rng.permutation(rows) if log.info.has_counts or log.info.findings.disorder else rows


def teach(learner: Learner, log: SampledLog, rows: Ints, seed: int) -> None:
    learner, t = with_greedy(learner), 0
    workspace = Workspace.start(learner, len(log.info.actions), learners_stream(seed, "warm learner"))
    for block in _blocks(log, rows):
        t = jit.call(replay_block, learner, block, workspace, t)


def _blocks(log: SampledLog, rows: Ints) -> Iterator[ReplayedBlock]:
    """Blocks for the progressive replay, which teaches every row. Their propensities are those of the resampled log."""
    copies = _copies_per_weight(log)
    for start in range(0, len(rows), BLOCK_ROUNDS):
        part = log.take(rows[start : start + BLOCK_ROUNDS])
        batch, ones = part.batch, np.ones(part.size)
        yield ReplayedBlock(
            rounds=part.rounds,
            logged_actions=ints(batch.actions),
            rewards=floats(log.scale.for_learner(batch.rewards)),
            propensities=copies[batch.actions] / (batch.contexts.available @ copies),
            weights=ones,
            in_bucket=np.stack([ones > 0, ones < 0]),
            keeps_all=True,
            scales=ones,
            uniforms=ones,
            probabilities=np.zeros((2, part.size)),
            kept=np.zeros(part.size, bool),
            unit_groups=ints(()),
        )


def _copies_per_weight(log: SampledLog) -> Floats:
    """Σw / Σw² for each action, which makes its expected copies add up to its effective sample size."""
    return log.sum_by_action(log.uniform_weights) / log.sum_by_action(log.uniform_weights**2).clip(1e-300)
