"""The same algorithms as a careful user would write them for one seed, in per-round NumPy."""

import math
from typing import Any

import numpy as np

from benchmarks.timing import Timed, timed
from benchmarks.workloads import first_block


def numpy_linucb(environment: Any, rounds: int, alpha: float = 0.5) -> Timed:
    block = first_block(environment, rounds)
    k, d = block.rewards.shape[1], block.rounds.contexts.shape[1]

    def work() -> float:
        inverses, thetas, earned = np.tile(np.eye(d), (k, 1, 1)), np.zeros((k, d)), 0.0
        stacked = inverses.reshape(k * d, d)
        for x, rewards in zip(block.rounds.contexts, block.rewards, strict=True):
            gains = stacked.dot(x).reshape(k, d)
            means, variances = thetas.dot(x), gains.dot(x)
            a = (means + alpha * np.sqrt(variances)).argmax()
            step = gains[a] / (1 + variances[a])
            inverses[a] -= step[:, None] * gains[a]
            thetas[a] += step * (rewards[a] - means[a])
            earned += rewards[a]
        return earned / rounds

    return timed(rounds, work)


def numpy_exp4p(environment: Any, rounds: int, delta: float = 0.05) -> Timed:
    block, world = first_block(environment, rounds), environment.start(0, rounds)
    advice = world.policies(None).advisor.rows.astype(np.intp)
    k, n = world.n_actions, advice.shape[1]
    p_min, bonus = math.sqrt(math.log(n) / (k * rounds)), math.sqrt(math.log(n / delta) / (k * rounds))

    def work() -> float:
        scores, earned = np.zeros(n), 0.0
        uniforms = np.random.default_rng(0).random(rounds)
        for context, rewards, uniform in zip(block.rounds.context_ids, block.rewards, uniforms, strict=True):
            votes = np.bincount(advice[context], np.exp(scores - scores.max()), k)
            p = votes * ((1 - k * p_min) / votes.sum()) + p_min
            a = min(p.cumsum().searchsorted(uniform), k - 1)
            steps = p_min / 2 * bonus / p
            steps[a] += p_min / 2 * rewards[a] / p[a]
            scores += steps[advice[context]]
            earned += rewards[a]
        return earned / rounds

    return timed(rounds, work)
