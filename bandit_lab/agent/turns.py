"""The two halves of a round of online play, apart: a decision now, and its update whenever the reward comes."""

from typing import Any, NamedTuple

from bandit_lab.compiler import jit
from bandit_lab.compiler.handover import keepable, suited
from bandit_lab.core.arrays import Floats
from bandit_lab.core.rounds import MEMO_SIZE, Rounds, Workspace


@jit.compiled
class Turn(NamedTuple):
    """One round, with what the learner answered in it."""

    rounds: Rounds
    p: Floats
    memo: Floats


def decide(learner: Any, turn: Turn, workspace: Workspace, t: int, uniform: float) -> int:
    """Fill in the turn's `p` and `memo`, and return the action that is drawn."""
    space = suited(workspace)
    p, memo = keepable(space.p), keepable(space.memo)
    round = suited(turn.rounds).at(0, t, space.no_rewards, memo, space.rng)
    learner.predict(round, p)
    for a in round.actions:
        turn.p[a] = p[a]
    for place in range(MEMO_SIZE):
        turn.memo[place] = memo[place]
    action = space.draw(round.actions, p, uniform)
    space.clear(round.actions)
    return action


def add_probabilities(learner: Any, turn: Turn, workspace: Workspace, t: int, action: int, draws: int) -> float:
    """The sum of the action's probabilities over further calls of `predict`, each with new draws of the learner."""
    rounds, space, total = suited(turn.rounds), suited(workspace), 0.0
    for _ in range(draws):
        round, p = rounds.at(0, t, space.no_rewards, keepable(space.memo), space.rng), keepable(space.p)
        learner.predict(round, p)
        total += p[action]
        space.clear(round.actions)
    return total


def update(learner: Any, turn: Turn, workspace: Workspace, t: int, action: int, reward: float) -> None:
    space = suited(workspace)
    round = suited(turn.rounds).at(0, t, space.no_rewards, keepable(turn.memo), space.rng)
    learner.update(round, action, reward, keepable(turn.p))
