"""The reductions on real labels, their regret bounds on problems that can be solved exactly, and worked examples."""

from dataclasses import replace
from typing import Annotated

import numpy as np
from sklearn.tree import DecisionTreeClassifier, DecisionTreeRegressor

from bandit_lab import stream
from bandit_lab.core.arrays import Floats, Ints
from bandit_lab.core.parameters import (
    Count,
    validated,
)
from bandit_lab.environments.classification import Classification
from bandit_lab.errors import require_choice
from bandit_lab.offline.batch import Contexts, LoggedBatch
from bandit_lab.offline.finite_world import FiniteWorld, context_ids_of, every_row, one_hot
from bandit_lab.offline.reductions import REDUCTIONS, BaseLearners, DeterministicPolicy, Greedy, impute, offset_tree
from bandit_lab.offline.trees import LEFT, RIGHT, BinaryLearner, grow_filter_tree, grow_offset_tree, offset_examples
from bandit_lab.supervised.predictors import Constant, Predictor

TRAINING_SHARE = 0.7
CONTEXTS = 3


def on_dataset(seed: int, dataset: str, base: str) -> list[dict]:
    """Each reduction's test error, after learning from a uniform log in which only the true label pays."""
    require_choice("base learner", base, ("linear", "tree"))
    learners = BaseLearners()
    if base == "tree":
        learners = BaseLearners(DecisionTreeRegressor(min_samples_leaf=5), DecisionTreeClassifier(min_samples_leaf=5))
    (contexts, labels, names), rng = Classification(dataset).table(), stream(seed, "reductions log")
    k, (train, test) = len(names), np.split(rng.permutation(len(labels)), [round(TRAINING_SHARE * len(labels))])
    actions = rng.integers(k, size=len(train))
    log = LoggedBatch.of(Contexts.of(k, contexts[train]), actions, actions == labels[train], 1 / k)
    policies = {
        name: reduce(log, replace(learners, offset=0.5), stream(seed, name)) for name, reduce in REDUCTIONS.items()
    }
    policies["offset_tree_at_mean"] = offset_tree(log, learners, stream(seed, "offset_tree"))
    policies["weighted_binary"] = weighted_binary(log.take(log.rewards > 0), learners.binary(stream(seed, "binary")))
    unseen = Contexts.of(k, contexts[test])
    return [
        {"method": name, "error": float(np.mean(policy(unseen) != labels[test]))} for name, policy in policies.items()
    ]


def weighted_binary(log: LoggedBatch, learn: BinaryLearner) -> DeterministicPolicy:
    """Importance-weighted classification taken on down to binary problems, as the tutorial's bound assumes.

    With no model, imputing gives the logged action r/p and the others 0.
    """
    return grow_filter_tree(log.contexts, impute(log, np.zeros(log.contexts.available.shape)), log.weights, learn)


class ErringLearner:
    """A binary learner that is wrong at random, and adds up the regret that this brings on the examples it gets."""

    def __init__(self, rng: np.random.Generator) -> None:
        self.rng, self.error_rate = rng, rng.random() ** 2
        self.lost = self.mass = 0.0

    def __call__(self, x: Floats, sides: Ints, weights: Floats) -> Predictor:
        masses = np.zeros((CONTEXTS, 2))
        np.add.at(masses, (x[:, 0].astype(int), sides), weights)
        answers = masses.argmax(axis=1) ^ (self.rng.random(CONTEXTS) < self.error_rate)
        self.lost += float(np.sum(masses.max(axis=1) - masses[np.arange(CONTEXTS), answers]))
        self.mass += float(masses.sum())
        return lambda contexts: one_hot(answers[contexts[:, 0].astype(int)], 2)

    @property
    def regret(self) -> float:
        """On the induced distribution, which pools the examples of all the nodes."""
        return self.lost / self.mass


@validated
def bounds(seed: int, actions: Annotated[int, Count(2, 1000)], problems: int = 50) -> list[dict]:
    """Exact policy regret beside each theorem's bound, for random problems, loggers and imperfect learners."""
    rng = stream(seed, f"bounds {actions}")
    return [row for _ in range(problems) for row in _bounds_on_one_problem(actions, rng)]


def _bounds_on_one_problem(k: int, rng: np.random.Generator) -> list[dict]:
    means = rng.beta(0.5, 0.5, (CONTEXTS, k))
    world = FiniteWorld(means, rng.dirichlet(np.ones(k), CONTEXTS), one_hot(means.argmax(axis=1), k))
    rows, guesses = every_row(world), means + rng.random() ** 2 / 2 * rng.normal(size=means.shape)
    weighted, offset = ErringLearner(rng), ErringLearner(rng)
    by_weights = weighted_binary(rows, weighted)
    by_offset = grow_offset_tree(rows, offset, 0.5)
    found: dict[str, tuple[DeterministicPolicy, float]] = {
        "argmax_regression": (
            Greedy(lambda s: guesses[context_ids_of(s)]),
            np.sqrt(2 * k * np.mean((guesses - means) ** 2)),
        ),
        "weighted_binary": (by_weights, 4 * k * weighted.regret),
        "offset_tree": (by_offset, (k - 1) * offset.regret),
    }
    each_context = Contexts.of(k, np.arange(CONTEXTS)[:, None])
    return [
        {
            "method": name,
            "regret": world.value - world.value_of(one_hot(policy(each_context), k)),
            "bound": float(bound),
        }
        for name, (policy, bound) in found.items()
    ]


def induced_masses(rewards: tuple[float, float], offset: float, left_propensity: float) -> Floats:
    """The expected weight that the offset trick gives to each of two labels."""
    propensities = np.array([left_propensity, 1 - left_propensity])
    labels, weights = offset_examples(np.array([LEFT, RIGHT]), np.array(rewards), propensities, offset)
    return np.bincount(labels, propensities * weights, 2).astype(float)


def tree_example(answers: tuple[int, ...] = (LEFT, RIGHT, LEFT)) -> list[tuple[int, float]]:
    """The labels and weights, from the leaves up, that (x, action 3 of 7, 0.75, 0.5) gives if nodes answer so."""
    taught: list[tuple[int, float]] = []

    def learn(x: Floats, sides: Ints, weights: Floats) -> Predictor:
        taught.extend(zip(sides.tolist(), weights.tolist(), strict=True))
        return Constant(np.eye(2)[answers[len(taught) - 1] if len(sides) else LEFT])

    grow_offset_tree(LoggedBatch.of(Contexts.of(7, [[1.0]]), [2], [0.75], 0.5), learn, 0.5)
    return taught


def examples(seed: int) -> list[dict]:
    """The tutorial's worked examples. They hold for any propensity, so the seed draws one."""
    propensity = stream(seed, "examples").uniform(0.05, 0.95)
    first = induced_masses((0.5, 1), 0.5, propensity)
    third, without_offset = (induced_masses((0.75, 1), offset, propensity) for offset in (0.5, 0))
    row = {"first_left": first[LEFT], "first_right": first[RIGHT], "third_noise": third[LEFT] / third.sum()}
    row["third_noise_without_offset"] = without_offset[LEFT] / without_offset.sum()
    path = ", ".join(f"{('Left', 'Right')[side]} {weight:g}" for side, weight in tree_example())
    return [{name: float(value) for name, value in row.items()} | {"tree_path": path}]
