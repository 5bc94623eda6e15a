"""The loop that plays a site's period on a log: some rows teach the learner, and the others score it.

*Teaching.* Replay (Li, Chu, Langford and Wang, 2011, arXiv:1003.5956) keeps a row in proportion to the learner's
probability of the logged action, so a pass over a log of K actions yields only 1/K as many visits. To reach the
site's traffic the loop goes round the rows again, as in the bootstrapped replay of Mary, Preux and Nicol (2014,
arXiv:1405.3536). Unlike there, rows are not drawn independently. Each builds up credit and is taught whenever that
passes a whole number, so none is repeated while its like are unused.

*Scoring.* A learner that is taught the same rows again takes their noise for real differences, so the rewards that it
collects flatter it. Its gain is therefore measured on held-out rows, by the doubly robust score

    Σ_b (π(b|x) − 1/K) · m_b  +  (K·π(a|x) − 1) · w · (r − m_a),

where m holds the actions' mean rewards in the teaching rows, and w is the row's weight under uniform play.
"""

from typing import Any, NamedTuple

from bandit_lab.compiler import jit
from bandit_lab.compiler.handover import keepable, suited
from bandit_lab.core.arrays import Floats, Ints
from bandit_lab.core.rounds import MEMO_SIZE, Rounds, Workspace

EXACT_PASSES, EXACT_PASSES_OF_A_LONG_LOG, LONG_LOG = 4, 2, 400_000
"""Once the teaching is worth this many passes, each further pass stands for several, since it shows nothing new."""
MAX_PASSES_FOR_A_BATCH = 8
BATCHES, CURSOR = 0, 1


@jit.compiled
class Rows(NamedTuple):
    """All the log's rows, in a random order."""

    rounds: Rounds
    actions: Ints
    rewards: Floats
    """As the learner sees them."""
    uniform_weights: Floats
    sampling_weights: Floats


@jit.compiled
class Waiting(NamedTuple):
    """The decisions of a batch, which wait for its end. Each is a row that stands for `counts` visits."""

    rows: Ints
    counts: Ints
    probabilities: Floats
    memos: Floats


@jit.compiled
class Teaching(NamedTuple):
    rows: Ints
    credits: Floats
    """Each starts at a uniform number, so its whole part is how often the row has been taught."""
    visits_per_pass: float
    visits_per_batch: float
    visits: int
    progress: Ints
    """The number of `BATCHES` so far, and the `CURSOR` at which the next one starts reading."""
    waiting: Waiting


@jit.compiled
class Scoring(NamedTuple):
    rows: Ints
    action_means: Floats
    gains: Floats
    """Each row's doubly robust score."""
    leverages: Floats
    """Each row's (K·π(a|x) − 1) · w: how far its reward moves its score."""


def play_stretch(
    learner: Any, rows: Rows, teaching: Teaching, scoring: Scoring, workspace: Workspace, start: int, stop: int
) -> None:
    """Play the visits from `start` to `stop`. The held-out rows are spread over them, and each is scored once."""
    rounds, space, t, scored = suited(rows.rounds), suited(workspace), start, 0
    while t < stop:
        batch_start = int(teaching.progress[BATCHES] * teaching.visits_per_batch + 0.5)
        batch_end = int((teaching.progress[BATCHES] + 1) * teaching.visits_per_batch + 0.5)
        t = min(batch_end, stop)
        while scored < len(scoring.rows):
            moment = start + int((scored + 0.5) / len(scoring.rows) * (stop - start))
            if moment >= t:
                break
            score_row(learner, rounds, rows, scoring, space, scored, moment)
            scored += 1
        if t == batch_end and t < teaching.visits:
            waiting = decide(learner, rounds, rows, teaching, space, batch_start, batch_end - batch_start)
            update(learner, rounds, rows, teaching.waiting, space, batch_start, batch_end, waiting)
            teaching.progress[BATCHES] += 1


def score_row(learner: Any, rounds: Any, rows: Rows, scoring: Scoring, space: Any, at: int, t: int) -> None:
    i, means = scoring.rows[at], scoring.action_means
    round, p = rounds.at(i, t, space.no_rewards, keepable(space.memo), space.rng), keepable(space.p)
    learner.predict(round, p)
    space.check_distribution(round.actions, p)
    pool_size, logged_action, predicted = len(round.actions), rows.actions[i], 0.0
    for a in round.actions:
        predicted += (p[a] - 1 / pool_size) * means[a]
    leverage = (pool_size * p[logged_action] - 1) * rows.uniform_weights[i]
    scoring.gains[at] = rows.sampling_weights[i] * predicted + leverage * (rows.rewards[i] - means[logged_action])
    scoring.leverages[at] = leverage
    space.clear(round.actions)


def decide(learner: Any, rounds: Any, rows: Rows, teaching: Teaching, space: Any, start: int, visits: int) -> int:
    """Read on until the learner's choices have matched enough rows for a batch. Returns how many rows then wait."""
    waiting, n, at = teaching.waiting, len(teaching.rows), teaching.progress[CURSOR]
    exact_passes = EXACT_PASSES if n < LONG_LOG else EXACT_PASSES_OF_A_LONG_LOG
    credit_per_weight = max(teaching.visits_per_pass, visits, start / exact_passes) / n
    size = found = read = 0
    while found < visits and size < len(waiting.rows) and read < MAX_PASSES_FOR_A_BATCH * n:
        i = teaching.rows[at]
        round = rounds.at(i, start + found, space.no_rewards, keepable(space.memo), space.rng)
        p = keepable(space.p)
        learner.predict(round, p)
        space.check_distribution(round.actions, p)
        before = teaching.credits[at]
        teaching.credits[at] += len(round.actions) * p[rows.actions[i]] * rows.uniform_weights[i] * credit_per_weight
        count = min(int(teaching.credits[at]) - int(before), visits - found)
        if count > 0:
            waiting.rows[size], waiting.counts[size] = i, count
            for a in round.actions:
                waiting.probabilities[size, a] = p[a]
            for place in range(MEMO_SIZE):
                waiting.memos[size, place] = round.memo[place]
            size, found = size + 1, found + count
        space.clear(round.actions)
        at, read = at + 1 if at + 1 < n else 0, read + 1
    teaching.progress[CURSOR] = at
    return size


def update(learner: Any, rounds: Any, rows: Rows, waiting: Waiting, space: Any, t: int, stop: int, size: int) -> None:
    """Teach the waiting rows as the visits from `t` to `stop`. If they are too few, they are taught again."""
    at = 0
    while t < stop and size > 0:
        i = waiting.rows[at]
        for _ in range(min(waiting.counts[at], stop - t)):
            memo, p = keepable(space.memo), keepable(space.p)
            round = rounds.at(i, t, space.no_rewards, memo, space.rng)
            for a in round.actions:
                p[a] = waiting.probabilities[at, a]
            for place in range(MEMO_SIZE):
                memo[place] = waiting.memos[at, place]
            learner.update(round, rows.actions[i], rows.rewards[i], p)
            space.clear(round.actions)
            t += 1
        at = at + 1 if at + 1 < size else 0
