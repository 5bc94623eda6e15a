"""The same algorithms as a researcher would vectorise them across seeds, in NumPy and in JAX.

They draw their own randomness in double precision, but only for the action played. They keep no regret curve and store
nothing.
"""

import math
from collections.abc import Callable
from typing import Any

import numpy as np

from benchmarks.timing import Timed, timed

ROUNDS, K, D, ALPHA = 2000, 10, 10, 0.5
MEANS = np.linspace(0.1, 0.9, K)
SWITCHING = np.where(np.arange(ROUNDS)[:, None] < ROUNDS // 2, [1.0, 0.8], [0.0, 1.0])
P_MIN, BONUS = (math.sqrt(math.log(each) / (2 * ROUNDS)) for each in (2, 2 / 0.05))
# Many seeds spread the cost of each step, until their state no longer fits in the cache. A power of two would
# slow these peers by up to half, since rows that far apart compete for the same cache lines.
SEEDS = {"exp4p": 2000, "ucb1": 2000, "linucb": 200}


def _linear_world(rng: np.random.Generator, seeds: int) -> tuple[np.ndarray, np.ndarray]:
    """Uniform features are cheaper to draw than those of `linear`, and cost LinUCB the same."""
    return rng.random((ROUNDS, seeds, D)), rng.random((seeds, K, D)) / D


def _numpy_exp4p(rng: np.random.Generator, seeds: int) -> float:
    scores, earned = np.zeros((2, seeds)), np.zeros((2, seeds))
    for rewards in SWITCHING:
        weights = np.exp(scores - scores.max(axis=0))
        p = weights * ((1 - 2 * P_MIN) / weights.sum(axis=0)) + P_MIN
        first = rng.random(seeds) < p[0]
        seen = rewards[:, None] * (first, ~first)
        scores += P_MIN / 2 * (seen + BONUS) / p
        earned += seen
    return earned.sum()


def _numpy_ucb1(rng: np.random.Generator, seeds: int) -> float:
    counts, sums, means, errors = np.zeros((4, seeds * K))
    errors += 1e9
    for t in range(ROUNDS):
        actions = (means + math.sqrt(2 * math.log(t + 2)) * errors).reshape(seeds, K).argmax(axis=1)
        cells = np.arange(0, seeds * K, K) + actions
        count, total = counts[cells] + 1, sums[cells] + (rng.random(seeds) < MEANS[actions])
        counts[cells], sums[cells], means[cells], errors[cells] = count, total, total / count, 1 / np.sqrt(count)
    return sums.sum()


def _numpy_linucb(rng: np.random.Generator, seeds: int) -> float:
    contexts, truth = _linear_world(rng, seeds)
    inverses, thetas, earned = np.zeros((seeds, K, D, D)) + np.eye(D), np.zeros((seeds, K, D)), 0
    for x in contexts:
        gains = np.matvec(inverses.reshape(seeds, K * D, D), x).reshape(seeds, K, D)
        means, variances = np.matvec(thetas, x), np.matvec(gains, x)
        played = np.arange(seeds), (means + ALPHA * np.sqrt(variances)).argmax(axis=1)
        rewards, gain = rng.random(seeds) < np.vecdot(truth[played], x), gains[played]
        scaled = gain / (1 + variances[played][:, None])
        inverses[played] -= scaled[:, :, None] * gain[:, None]
        thetas[played] += scaled * (rewards - means[played])[:, None]
        earned += rewards.sum()
    return earned


def with_numpy(algorithm: str) -> Timed:
    play = {"exp4p": _numpy_exp4p, "ucb1": _numpy_ucb1, "linucb": _numpy_linucb}[algorithm]
    rng, rounds = np.random.default_rng(0), ROUNDS * SEEDS[algorithm]
    return timed(rounds, lambda: play(rng, SEEDS[algorithm]) / rounds, repeats=8)


def _one_seed_in_jax(algorithm: str) -> Callable:
    import jax
    import jax.numpy as jnp

    def exp4p(uniforms: Any) -> Any:
        def play(scores: Any, round: Any) -> Any:
            uniform, rewards = round
            p = jax.nn.softmax(scores) * (1 - 2 * P_MIN) + P_MIN
            seen = jnp.where(jnp.arange(2) == (uniform >= p[0]), rewards, 0)
            return scores + P_MIN / 2 * (seen + BONUS) / p, seen.sum()

        return jax.lax.scan(play, jnp.zeros(2), (uniforms, SWITCHING))[1].sum()

    def ucb1(uniforms: Any) -> Any:
        def play(state: Any, round: Any) -> Any:
            (counts, sums), (uniform, t) = state, round
            is_played = jnp.arange(K) == jnp.argmax(sums / counts + jnp.sqrt(2 * jnp.log(t + 2) / counts))
            return (counts + is_played, sums + (is_played & (uniform < MEANS))), None

        return jax.lax.scan(play, (jnp.zeros(K) + 1e-9, jnp.zeros(K)), (uniforms, np.arange(ROUNDS, dtype=float)))[0][
            1
        ].sum()

    def linucb(uniforms: Any, contexts: Any, truth: Any) -> Any:
        def play(state: Any, round: Any) -> Any:
            (inverses, thetas), (uniform, x) = state, round
            gains, means = inverses @ x, thetas @ x
            variances = gains @ x
            action = jnp.argmax(means + ALPHA * jnp.sqrt(variances))
            reward, scaled = uniform < truth[action] @ x, gains[action] / (1 + variances[action])
            inverses = inverses.at[action].add(-jnp.outer(scaled, gains[action]))
            return (inverses, thetas.at[action].add(scaled * (reward - means[action]))), reward

        start = (jnp.zeros((K, D, D)) + jnp.eye(D), jnp.zeros((K, D)))
        return jax.lax.scan(play, start, (uniforms, contexts))[1].sum()

    every: dict[str, Callable] = {"exp4p": exp4p, "ucb1": ucb1, "linucb": linucb}
    return every[algorithm]


def with_jax(algorithm: str) -> Timed:
    """NumPy draws the random numbers, which on a processor is faster than JAX's own generator."""
    import jax

    jax.config.update("jax_enable_x64", True)
    is_linear, seeds, rng = algorithm == "linucb", SEEDS[algorithm], np.random.default_rng(0)
    play = jax.jit(jax.vmap(_one_seed_in_jax(algorithm), in_axes=(1, 1, 0) if is_linear else 1))

    def work() -> float:
        world = _linear_world(rng, seeds) if is_linear else ()
        return float(play(rng.random((ROUNDS, seeds)), *world).mean()) / ROUNDS

    return timed(ROUNDS * seeds, work, repeats=12)
