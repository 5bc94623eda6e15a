"""Strehl et al.'s estimator on logs that record no propensities, because their loggers were deterministic."""

from collections.abc import Sequence
from dataclasses import replace
from typing import Annotated

import numpy as np
from sklearn.tree import DecisionTreeClassifier, DecisionTreeRegressor

from bandit_lab import LearnerFactory, Problem, stream
from bandit_lab.config.parameters import Count, Number, validated
from bandit_lab.core.arrays import Floats, Ints, ints
from bandit_lab.environments.datasets.classification import Classification
from bandit_lab.errors import require
from bandit_lab.offline.batch import Contexts, LoggedBatch, pick
from bandit_lab.offline.estimators.finite_world import FiniteWorld, one_hot, with_propensities
from bandit_lab.offline.estimators.formulas import PolicyEstimates
from bandit_lab.offline.estimators.scorer import Scorer
from bandit_lab.offline.learning.models import cross_predict, fit_propensities, fit_rewards
from bandit_lab.offline.learning.reductions import BaseLearners, Greedy, argmax_regression
from bandit_lab.protocols.online.loop import play
from bandit_lab.supervised.fitting import default_classifier, default_regressor

CONTEXTS, ACTIONS = 10, 5
SHARES = (0.6, 0.25, 0.1, 0.05)
"""How much of the time each deterministic policy of a mixture serves, one after the other."""


def _serving(rows: int) -> Ints:
    """Which policy of the mixture serves each row."""
    return np.searchsorted(np.cumsum(SHARES), (np.arange(rows) + 0.5) / rows)


def bias(seed: int, taus: Sequence[float], rows: int = 4000) -> list[dict]:
    """One row per τ, on a simulated world. The target follows another of the logging policies in each context."""
    _require_taus(taus)
    build, rng = stream(0, "mixture world"), stream(seed, "mixture log")
    means = build.uniform(0.1, 0.9, (CONTEXTS, ACTIONS))
    policies = build.integers(ACTIONS, size=(len(SHARES), CONTEXTS))
    choices = policies[np.arange(CONTEXTS) % len(SHARES), np.arange(CONTEXTS)]
    world = FiniteWorld(means, np.tensordot(SHARES, one_hot(policies, ACTIONS), 1), one_hot(choices, ACTIONS))

    def draw_log() -> LoggedBatch:
        contexts = rng.integers(CONTEXTS, size=rows)
        actions = policies[_serving(rows), contexts]
        rewards = rng.random(rows) < means[contexts, actions]
        return LoggedBatch.of(Contexts.of(ACTIONS, contexts[:, None]), actions, rewards, np.nan)

    # The models come from a second log, so that the expectation of the estimate given them is a finite sum.
    earlier, log, each_context = draw_log(), draw_log(), Contexts.of(ACTIONS, np.arange(CONTEXTS)[:, None])
    estimated = fit_propensities(earlier, DecisionTreeClassifier(), rng)(each_context)
    model = fit_rewards(earlier, DecisionTreeRegressor(), rng)(each_context)
    p, p_hat, r = (pick(table, choices) for table in (world.logging, estimated, means))
    results = []
    for tau in taus:
        tally = world.estimates(with_propensities(log, estimated), model, tau)
        row = {"tau": tau, "smallest_propensity": float(p.min())}
        row["bound"] = float(np.sqrt(np.mean((p - p_hat) ** 2)) / tau)
        row["expected_error"] = float(np.mean(r * p / np.maximum(tau, p_hat))) - world.value
        row["error_without_weights"] = float(np.mean(r * p)) - world.value
        row["bias_with_true_p"] = float(np.mean(r * p / np.maximum(tau, p))) - world.value
        results.append(row | {name: tally.value(name) - world.value for name in ("ips", "dr")})
    return results


@validated
def on_mixture(seed: int, dataset: str, taus: Sequence[float], rows: Annotated[int, Count(100)] = 5000) -> list[dict]:
    """The loggers are small decision trees, each fitted to a few labelled rows of its own."""
    (contexts, labels, names), rng = Classification(dataset).table(), stream(seed, "mixture")
    order = rng.permutation(len(labels))
    taught, logged = np.array_split(order[: len(order) // 10], len(SHARES)), order[len(order) // 10 :][:rows]
    trees = [DecisionTreeClassifier(max_depth=3, random_state=0).fit(contexts[few], labels[few]) for few in taught]
    choices = np.column_stack([tree.predict(contexts[logged]) for tree in trees])
    actions = pick(choices, _serving(len(logged)))
    # The paper counts how often each ad was shown on each page. Here, rows that all loggers treat alike are a page.
    pages = np.unique(choices, axis=0, return_inverse=True)[1].ravel()
    counts = np.zeros((pages.max() + 1, len(names)))
    np.add.at(counts, (pages, actions), 1)
    log = LoggedBatch.of(Contexts.of(len(names), contexts[logged]), actions, actions == labels[logged], np.nan)
    return _compare_policies(log, (counts / counts.sum(axis=1, keepdims=True))[pages], labels[logged], taus, rng)


@validated
def on_learner(
    seed: int, algorithm: LearnerFactory, dataset: str, taus: Sequence[float], rows: Annotated[int, Count(100)] = 5000
) -> list[dict]:
    """The logger is an online learner, whose policy changes with every row."""
    environment = Classification(dataset)
    horizon = min(rows, environment.horizon)
    world = environment.start(seed, horizon)
    problem = Problem(world.n_actions, horizon, world.n_features, seed=seed)
    blocks = [
        (p.block.rounds.contexts, p.actions, p.block.rewards.argmax(axis=1))
        for p in play(algorithm.build(problem).learner, world, problem)
    ]
    contexts, actions, labels = map(np.concatenate, zip(*blocks, strict=True))
    log = LoggedBatch.of(Contexts.of(world.n_actions, contexts), ints(actions), actions == labels, np.nan)
    rng = stream(seed, "split")
    logging = cross_predict(lambda rows: fit_propensities(rows, default_classifier(), rng), log, rng)
    return _compare_policies(log, logging, labels, taus, rng)


def _compare_policies(
    log: LoggedBatch, logging: Floats, labels: Ints, taus: Sequence[float], rng: np.random.Generator
) -> list[dict]:
    """Learn on half the log; estimate on the other half, where the labels also give each policy's true value.

    `logging` holds p̂ for each row and action.
    """
    _require_taus(taus)
    logged = log.contexts
    log, held_out = replace(log, propensities=log.at_logged_action(logging)), rng.random(log.size) < 0.5
    train, right = log.take(~held_out), one_hot(labels[held_out], logged.n_actions)
    test, logging, results = log.take(held_out), logging[held_out], []
    naive = fit_rewards(train, default_regressor(), rng)(test.contexts)
    # A control: the same learner, taught rewards that belong to other rows.
    misled = replace(train, rewards=np.roll(train.rewards, train.size // 2))
    shuffled = Greedy(fit_rewards(misled, default_regressor(), rng))

    # As on the slide, the learned and the random policy choose among the same actions at every τ: those in the log.
    supported = logging >= np.minimum(min(taus), logging.max(axis=1, keepdims=True))

    def played(policy: Greedy) -> Floats:
        return one_hot(policy(test.contexts._replace(available=supported)), logged.n_actions)

    for tau in taus:
        floored = replace(train, propensities=np.maximum(train.propensities, tau))
        learned = argmax_regression(floored, BaseLearners(), rng)
        policies: dict[str, Floats] = {
            "learned": played(learned),
            "random": supported / supported.sum(axis=1, keepdims=True),
            "naive": one_hot(naive.argmax(axis=1), logged.n_actions),
            "shuffled": played(shuffled),
        }
        scorer = Scorer(test, naive.clip(0, 1), logging, tau)
        for name, policy in policies.items():
            tally = PolicyEstimates.of(scorer, policy)
            row = {"tau": tau, "policy": name, "truth": float(np.mean(np.sum(policy * right, axis=1)))}
            results += [row | {"estimator": each} | tally.estimate(each)._asdict() for each in ("ips", "dr")]
    return results


def _require_taus(taus: Sequence[float]) -> None:
    require(isinstance(taus, Sequence) and taus, f"taus must be a list of thresholds, not {taus!r}.")
    for tau in taus:
        Number(0, 1, strict=True).check("tau", tau)
