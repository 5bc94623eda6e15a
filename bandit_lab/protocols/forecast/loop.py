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

from typing import Any, NamedTuple, Self

import numpy as np

from bandit_lab.compiler import jit
from bandit_lab.compiler.handover import keepable, suited
from bandit_lab.core.arrays import Floats, Ints
from bandit_lab.core.rounds import MEMO_SIZE, Rounds, Workspace

EXACT_PASSES, EXACT_PASSES_OF_A_LONG_LOG, LONG_LOG = 4, 2, 400_000
"""Once the teaching is worth this many passes, each further pass stands for several, since it shows nothing new."""
MAX_PASSES_FOR_A_BATCH = 8
VISITS_FOR_A_CALL = 1_000_000
"""Machine code does not notice Ctrl-C, so it returns to Python this often."""
BATCHES, CURSOR = 0, 1
STRETCH, SCORED = 0, 1


@jit.compiled
class Rows(NamedTuple):
    """All the log's rows, in a random order."""

    rounds: Rounds
    actions: Ints
    rewards: Floats
    """As the learner sees them."""
    uniform_weights: Floats
    sampling_weights: Floats
    sharing_a_prediction: int
    """1, unless the rows have no features and no pools. They then look alike, and one prediction serves K of them."""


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
    """Rows that are each scored once in every stretch of the period, at evenly spread moments."""

    rows: Ints
    action_means: Floats
    stretch_starts: Ints
    """The first visit of each stretch, and then the number of visits."""
    first_places: Ints
    """Where among the rows each stretch begins."""
    progress: Ints
    """The `STRETCH`, and how many rows it has `SCORED`."""
    gains: Floats
    """Each row's doubly robust score, as a mean over the period."""
    leverages: Floats
    """Likewise each row's (K·π(a|x) − 1) · w: how far its reward moves its score."""
    gain_by_stretch: Floats
    """What each stretch adds to the sum of `gains`."""

    @classmethod
    def start(cls, rows: Ints, action_means: Floats, stretch_starts: Ints, rng: np.random.Generator) -> Self:
        n, stretches = len(rows), len(stretch_starts) - 1
        first_places, progress = rng.integers(max(n, 1), size=stretches), np.zeros(2, np.int64)
        return cls(rows, action_means, stretch_starts, first_places, progress, *map(np.zeros, (n, n, stretches)))


def play_batches(
    learner: Any, rows: Rows, teaching: Teaching, held_out: Scoring, in_sample: Scoring, workspace: Workspace, t: int
) -> int:
    """Play whole batches from visit t, for about `VISITS_FOR_A_CALL` or to the period's end. Returns the new t."""
    rounds, space, pause = suited(rows.rounds), suited(workspace), min(t + VISITS_FOR_A_CALL, teaching.visits)
    while t < pause:
        teaching.progress[BATCHES] += 1
        start, t = t, min(int(teaching.progress[BATCHES] * teaching.visits_per_batch + 0.5), teaching.visits)
        for scoring in (held_out, in_sample):
            score_until(learner, rounds, rows, scoring, space, t)
        if t < teaching.visits:
            waiting = decide(learner, rounds, rows, teaching, space, start, t - start)
            update(learner, rounds, rows, teaching.waiting, space, start, t, waiting)
    return t


def score_until(learner: Any, rounds: Any, rows: Rows, scoring: Scoring, space: Any, t: int) -> None:
    """Score the rows whose moments come before visit t."""
    n, means, (stretch, scored) = len(scoring.rows), scoring.action_means, scoring.progress
    while stretch < len(scoring.first_places) and n > 0:
        start, stop = scoring.stretch_starts[stretch], scoring.stretch_starts[stretch + 1]
        size = min(rows.sharing_a_prediction, n - scored)
        moment = start + int((scored + size / 2) / n * (stop - start))
        if moment >= t:
            break
        at, share = (scoring.first_places[stretch] + scored) % n, (stop - start) / scoring.stretch_starts[-1]
        round = rounds.at(scoring.rows[at], moment, space.no_rewards, keepable(space.memo), space.rng)
        p = keepable(space.p)
        learner.predict(round, p)
        space.check_distribution(round.actions, p)
        pool_size, predicted = len(round.actions), 0.0
        for a in round.actions:
            predicted += (p[a] - 1 / pool_size) * means[a]
        for _ in range(size):
            i = scoring.rows[at]
            leverage = (pool_size * p[rows.actions[i]] - 1) * rows.uniform_weights[i]
            gain = rows.sampling_weights[i] * predicted + leverage * (rows.rewards[i] - means[rows.actions[i]])
            scoring.gains[at] += share * gain
            scoring.leverages[at] += share * leverage
            scoring.gain_by_stretch[stretch] += share * gain
            at = at + 1 if at + 1 < n else 0
        space.clear(round.actions)
        stretch, scored = (stretch, scored + size) if scored + size < n else (stretch + 1, 0)
    scoring.progress[STRETCH], scoring.progress[SCORED] = stretch, scored


def decide(learner: Any, rounds: Any, rows: Rows, teaching: Teaching, space: Any, start: int, visits: int) -> int:
    """Read on until the learner's choices have matched enough rows for a batch. Returns how many rows then wait."""
    waiting, n, at = teaching.waiting, len(teaching.rows), teaching.progress[CURSOR]
    exact_passes = EXACT_PASSES if n < LONG_LOG else EXACT_PASSES_OF_A_LONG_LOG
    credit_per_weight = max(teaching.visits_per_pass, visits, start / exact_passes) / n
    size = found = read = 0
    while found < visits and size < len(waiting.rows) and read < MAX_PASSES_FOR_A_BATCH * n:
        round = rounds.at(teaching.rows[at], start + found, space.no_rewards, keepable(space.memo), space.rng)
        p = keepable(space.p)
        learner.predict(round, p)
        space.check_distribution(round.actions, p)
        for _ in range(rows.sharing_a_prediction):
            i, before = teaching.rows[at], teaching.credits[at]
            weight = len(round.actions) * p[rows.actions[i]] * rows.uniform_weights[i]
            teaching.credits[at] += weight * credit_per_weight
            count = min(int(teaching.credits[at]) - int(before), visits - found)
            at, read = at + 1 if at + 1 < n else 0, read + 1
            if count > 0:
                waiting.rows[size], waiting.counts[size] = i, count
                for a in round.actions:
                    waiting.probabilities[size, a] = p[a]
                for place in range(MEMO_SIZE):
                    waiting.memos[size, place] = round.memo[place]
                size, found = size + 1, found + count
                if found == visits or size == len(waiting.rows):
                    break
        space.clear(round.actions)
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
