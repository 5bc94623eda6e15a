"""The loop that runs a learner on a log, and what each of its three methods keeps of the events.

Replay (Li, Chu, Langford and Wang, 2011, arXiv:1003.5956) keeps an event with probability `scale · p[logged_action]`,
so that the kept events are distributed as if the learner had chosen them. *Matching* takes the scale 1, which is right
for a uniform log. *Rejection* sampling takes the smallest propensity over this event's, which is right for any log. The
*progressive* validator teaches the learner every event, and scores it beforehand by importance weighting.

Events fall into two buckets. In the *learning* bucket the learner explores and is taught. In the *deployment* bucket
it is only asked for its greedy choice.
"""

from collections.abc import Iterator
from typing import Any, NamedTuple

import numpy as np

from bandit_lab.compiler import jit
from bandit_lab.compiler.handover import keepable, suited
from bandit_lab.config.sections import Replay
from bandit_lab.core.arrays import Floats, Ints, ints
from bandit_lab.core.learner import with_greedy
from bandit_lab.core.limits import UNIT_GROUPS
from bandit_lab.core.rounds import Rounds, Workspace
from bandit_lab.core.seeds import learners_stream, stream
from bandit_lab.errors import require
from bandit_lab.logs.log import Events, Log, LogInfo

LEARNING, DEPLOYMENT = 0, 1


@jit.compiled
class ReplayedBlock(NamedTuple):
    """A block of events, with what the loop makes of each. `in_bucket` and `probabilities` have a row per bucket."""

    rounds: Rounds
    logged_actions: Ints
    rewards: Floats
    """Scaled to [0, 1]."""
    propensities: Floats
    weights: Floats
    in_bucket: np.ndarray
    keeps_all: bool
    """True under progressive validation."""
    scales: Floats
    uniforms: Floats
    """An event is kept if this number is below its scale times the learner's probability of the logged action."""
    probabilities: Floats
    """The learner's probability of the logged action."""
    kept: np.ndarray
    unit_groups: Ints
    """Empty unless the log names a unit."""


def replay_block(learner: Any, block: ReplayedBlock, workspace: Workspace, t: int) -> int:
    """Fill in `block`, and return the new `t`. Only kept events count as rounds, so a rejected one leaves no trace."""
    rounds, space = suited(block.rounds), suited(workspace)
    rng, no_rewards = space.rng, space.no_rewards
    for i in range(len(block.logged_actions)):
        logged_action = block.logged_actions[i]
        if block.in_bucket[DEPLOYMENT, i]:
            round, p = rounds.at(i, t, no_rewards, keepable(space.memo), rng), keepable(space.p)
            learner.greedy(round, p)
            space.check_distribution(round.actions, p)
            block.probabilities[DEPLOYMENT, i] = p[logged_action]
            space.clear(round.actions)
        if block.in_bucket[LEARNING, i]:
            round, p = rounds.at(i, t, no_rewards, keepable(space.memo), rng), keepable(space.p)
            learner.predict(round, p)
            space.check_distribution(round.actions, p)
            block.probabilities[LEARNING, i] = p[logged_action]
            if block.keeps_all:
                p = keepable(p)
                impute_logging_policy(round.actions, logged_action, block.propensities[i], p)
            if block.keeps_all or block.uniforms[i] < block.scales[i] * p[logged_action]:
                learner.update(round, logged_action, block.rewards[i], p)
                block.kept[i] = True
                t += 1
            space.clear(round.actions)
    return t


def impute_logging_policy(actions: Ints, logged_action: int, propensity: float, p: Floats) -> None:
    """A log records one probability. The other actions share the rest evenly, which is exact on a uniform log."""
    for a in actions:
        p[a] = max(1 - propensity, 1e-12) / max(len(actions) - 1, 1)
    p[logged_action] = propensity


def replay(learner: Any, log: Log, options: Replay, horizon: int, seed: int) -> Iterator[ReplayedBlock]:
    """Offer the first `horizon` events to a learner, and yield each block once that is done."""
    learner = with_greedy(learner)
    # No role here is one of online play's. A log that was exported under this seed was drawn from those very numbers.
    info, buckets, draws = log.describe(), stream(seed, "buckets"), stream(seed, "replay draws")
    workspace, t = Workspace.start(learner, len(info.actions), learners_stream(seed, "replay learner")), 0
    low, high = info.reward_range
    for events, details in log.detailed_events(seed):
        size = min(len(events.actions), horizon)
        events.rounds.check(len(events.actions), len(info.actions), len(info.features), info.n_action_features)
        bucket_draws = buckets.random(size)
        block = ReplayedBlock(
            rounds=events.rounds.trimmed().read_only(),
            logged_actions=ints(events.actions[:size]),
            rewards=(events.rewards[:size] - low) / (high - low),
            propensities=events.propensities[:size],
            weights=events.weights[:size] / info.largest_weight,
            in_bucket=np.stack([bucket_draws < options.learning, bucket_draws >= 1 - options.deployment]),
            keeps_all=options.method == "progressive",
            scales=_scales(options, info, events)[:size],
            uniforms=draws.random(size),
            probabilities=np.zeros((2, size)),
            kept=np.zeros(size, bool),
            unit_groups=ints(() if details.units is None else details.units[:size] % UNIT_GROUPS),
        )
        t = jit.call(replay_block, learner, block, workspace, t)
        yield block
        if (horizon := horizon - size) == 0:
            return


def method_for(options: Replay, info: LogInfo) -> str:
    """The method that `options` name, where `auto` is the simplest that is right for this log."""
    require(
        info.smallest_propensity > 0,
        "Replay needs the logged propensities: name their column, or say `uniform`. "
        "To have them estimated, use experiment=evaluate.",
    )
    return options.method if options.method != "auto" else "matching" if info.uniform else "rejection"


def _scales(options: Replay, info: LogInfo, events: Events) -> Floats:
    weights = events.weights / info.largest_weight
    if method_for(options, info) == "matching":
        return weights
    return weights * (1.0 if options.method == "progressive" else info.smallest_propensity) / events.propensities


def expected_rounds(options: Replay, info: LogInfo, events: int) -> int:
    """How many of `events` events the learner can expect to be taught."""
    method, kept = method_for(options, info), {"matching": 1 / info.pool_size, "rejection": info.smallest_propensity}
    share = kept[method] * info.mean_weight / info.largest_weight if method in kept else 1
    return max(1, round(events * options.learning * share))
