"""The news experiment without replay: a learner plays only the visits that replay would keep.

Those visits have the same law as a log that is shorter by the size of the pool. Each choice is scored by its known
click rate, which has far less noise than its click.
"""

from dataclasses import replace
from typing import Any, NamedTuple

import numpy as np

from bandit_lab import LearnerFactory, compiled, stream
from bandit_lab.compiler import jit
from bandit_lab.config.sections import Replay
from bandit_lab.core.arrays import Floats, Ids
from bandit_lab.core.distributions import clear, draw
from bandit_lab.core.learner import with_greedy
from bandit_lab.core.rounds import Rounds, Workspace
from bandit_lab.environments.news import News, Newsroom
from bandit_lab.errors import require
from bandit_lab.policies.clusters import clusters
from bandit_lab.protocols.replay.loop import expected_rounds
from bandit_lab.protocols.replay.trial import ReplayTrial

LEARNING, DEPLOYMENT, UNIFORM = range(3)
SCORED_EVERY = 16  # One visit in this many is scored in all three buckets, which keeps the scoring cheap.


@compiled
class Visits(NamedTuple):
    """A block of kept visits, of which the first has the number `start`."""

    start: int
    rounds: Rounds
    uniform_actions: Ids
    uniforms: Floats
    """For each visit, the numbers that draw the action and the click."""


def play(learner: Any, traffic: Newsroom, visits: Visits, workspace: Workspace, clicks: Floats) -> None:
    """Teach the learner each visit, and add the click rates of the scored ones to their buckets' `clicks`."""
    p, memo, rng, no_rewards, _ = workspace
    for i in range(len(visits.uniforms)):
        t = visits.start + i
        round = visits.rounds.at(i, t, no_rewards, memo, rng)
        if t % SCORED_EVERY == 0:
            learner.greedy(round, p)
            clicks[DEPLOYMENT] += traffic.click_rate(round.context, draw(round.actions, p, visits.uniforms[i, 0]), t)
            clear(round.actions, p)
            clicks[UNIFORM] += traffic.click_rate(round.context, visits.uniform_actions[i], t)
        learner.predict(round, p)
        action = draw(round.actions, p, visits.uniforms[i, 0])
        rate = traffic.click_rate(round.context, action, t)
        if t % SCORED_EVERY == 0:
            clicks[LEARNING] += rate
        learner.update(round, action, 1.0 * (visits.uniforms[i, 1] < rate), p)
        clear(round.actions, p)


def kept_visits(
    seed: int,
    environment: News,
    algorithm: LearnerFactory,
    horizon: int,
    newcomer: str | None = None,
    learning: float = 0.9,
) -> list[dict[str, float]]:
    """The relative eCTR of both buckets, for a log of `horizon` visits of which the share `learning` teaches."""
    require(isinstance(environment, News), "Only environment=news has known click rates. On a log, use replay.")
    log, options = replace(environment, visits=horizon), Replay(learning=learning)
    if newcomer:
        algorithm = replace(algorithm, policies=lambda problem: clusters(problem, newcomer=newcomer))
    learner = with_greedy(ReplayTrial(log, algorithm, None, options).start(seed).learner)
    kept = replace(log, visits=expected_rounds(options, log.describe(), horizon))
    traffic, draws, clicks, start = kept.traffic(seed)[0], stream(seed, "draws"), np.zeros(3), 0
    workspace = Workspace.start(learner, log.articles, stream(seed, "learner"))
    for events in kept.events(seed):
        visits = Visits(start, events.rounds.trimmed(), events.actions, draws.random((len(events.actions), 2)))
        jit.call(play, learner, traffic, visits, workspace, clicks)
        start += len(events.actions)
    return [{"learning": clicks[LEARNING] / clicks[UNIFORM], "deployment": clicks[DEPLOYMENT] / clicks[UNIFORM]}]
