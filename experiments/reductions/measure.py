"""The reductions on real labels, their regret bounds on problems that can be solved exactly, and worked examples."""

from collections import defaultdict
from collections.abc import Callable
from dataclasses import replace
from typing import Annotated

import numpy as np
from scipy.special import expit
from sklearn.tree import DecisionTreeClassifier, DecisionTreeRegressor

from bandit_lab import stream
from bandit_lab.config.parameters import Count, validated
from bandit_lab.core.arrays import Floats, Ints
from bandit_lab.environments.datasets.classification import Classification
from bandit_lab.errors import require_choice
from bandit_lab.offline.batch import Contexts, LoggedBatch
from bandit_lab.offline.estimators.finite_world import FiniteWorld, context_ids_of, every_row, one_hot
from bandit_lab.offline.learning import reductions, tournaments
from bandit_lab.offline.learning.reductions import REDUCTIONS, BaseLearners, DeterministicPolicy, Greedy
from bandit_lab.offline.learning.tournaments import LEFT, RIGHT, BinaryLearner, Match, grow_offset_tree, offset_examples
from bandit_lab.supervised.fitting import fit_means
from bandit_lab.supervised.predictors import Constant, Predictor

TRAINING_SHARE = 0.7
CONTEXTS = 3


def uniform_log(seed: int, dataset: str, miss: float = 0) -> tuple[LoggedBatch, Callable[[DeterministicPolicy], float]]:
    """A log of some rows, and a function for a policy's error on the rest. A label pays 1 if true, or else `miss`."""
    (contexts, labels, names), rng = Classification(dataset).table(), stream(seed, "reductions log")
    k, (train, test) = len(names), np.split(rng.permutation(len(labels)), [round(TRAINING_SHARE * len(labels))])
    actions, unseen = rng.integers(k, size=len(train)), Contexts.of(k, contexts[test])
    log = LoggedBatch.of(Contexts.of(k, contexts[train]), actions, np.where(actions == labels[train], 1.0, miss), 1 / k)
    return log, lambda policy: float(np.mean(policy(unseen) != labels[test]))


def base_learners(base: str) -> BaseLearners:
    require_choice("base learner", base, ("linear", "tree"))
    if base == "linear":
        return BaseLearners()
    return BaseLearners(DecisionTreeRegressor(min_samples_leaf=5), DecisionTreeClassifier(min_samples_leaf=5))


def with_the_slides_rewards(seed: int, dataset: str, base: str) -> list[dict]:
    """Test errors when a wrong label pays ½, as in the tutorial's first example."""
    learners, (log, error_of) = replace(base_learners(base), offset=0.5), uniform_log(seed, dataset, 0.5)
    names, guess = ("offset_tree", "weighted_classification"), 1 - 1 / log.contexts.n_actions
    return [{name: error_of(REDUCTIONS[name](log, learners, stream(seed, name))) for name in names} | {"guess": guess}]


def on_dataset(seed: int, dataset: str, base: str) -> list[dict]:
    """Each reduction's test error."""
    learners, (log, error_of) = base_learners(base), uniform_log(seed, dataset)
    at_half = replace(learners, offset=0.5)
    policies = {name: reduce(log, at_half, stream(seed, name)) for name, reduce in REDUCTIONS.items()}
    policies["offset_tree_at_mean"] = reductions.offset_tree(log, learners, stream(seed, "offset_tree"))
    policies["weighted_binary"] = weighted_binary(log.take(log.rewards > 0), learners.binary(stream(seed, "binary")))
    if base == "tree":
        policies["one_regressor"] = one_regressor(log, learners, stream(seed, "one_regressor"))
    guess = 1 - 1 / log.contexts.n_actions
    return [{"method": name, "error": error_of(policy), "guess": guess} for name, policy in policies.items()]


def one_regressor(log: LoggedBatch, learners: BaseLearners, rng: np.random.Generator) -> DeterministicPolicy:
    """Argmax regression as the tutorial states it, with one regressor on (x, a). A linear one would ignore x."""
    k = log.contexts.n_actions

    def joined(contexts: Contexts, actions: Ints) -> Floats:
        return np.hstack([contexts.features, one_hot(actions, k)])

    predict = fit_means(learners.regressor, joined(log.contexts, log.actions), log.rewards, 1 / log.propensities, rng)
    return Greedy(lambda x: np.column_stack([predict(joined(x, np.full(len(x.features), a))) for a in range(k)]))


def online_offset_tree(log: LoggedBatch) -> DeterministicPolicy:
    """One pass, in which each node is a logistic regression that takes one AdaGrad step for each of its examples."""
    d = log.contexts.features.shape[1]
    weights: dict[Match, Floats] = defaultdict(lambda: np.zeros(d))
    squares: dict[Match, float] = defaultdict(float)

    def teach(actions: range, x: Floats, action: int, reward: float) -> bool:
        """Whether the action wins among these, and so goes on to teach the node above."""
        if len(actions) == 1:
            return True
        match = Match.among(actions)
        side = RIGHT if action in match.right else LEFT
        if not teach(match[side], x, action, reward):
            return False
        (label,), (weight,) = offset_examples(np.array([side]), np.array([reward]), np.ones(1), 0.5)
        score = weights[match] @ x
        gradient = weight * (expit(score) - label) * x
        squares[match] += gradient @ gradient
        weights[match] -= gradient / np.sqrt(squares[match] + 1e-12)
        return (score > 0) == side

    def winner(actions: range, x: Floats) -> int:
        while len(actions) > 1:
            match = Match.among(actions)
            actions = match[int(weights[match] @ x > 0)]
        return actions[0]

    every = range(log.contexts.n_actions)
    for x, action, reward in zip(log.contexts.features, log.actions.tolist(), log.rewards, strict=True):
        teach(every, x, action, reward)
    return lambda contexts: np.array([winner(every, x) for x in contexts.features])


def online(seed: int, dataset: str) -> list[dict]:
    """The test error of an online Offset Tree, of a batch one, and of an online one that is taught shuffled rewards."""
    log, error_of = uniform_log(seed, dataset)
    policies = {
        "online": online_offset_tree(log),
        "batch": reductions.offset_tree(log, BaseLearners(offset=0.5), stream(seed, "offset_tree")),
        "shuffled": online_offset_tree(replace(log, rewards=stream(seed, "shuffle").permutation(log.rewards))),
    }
    return [{name: error_of(policy) for name, policy in policies.items()} | {"guess": 1 - 1 / log.contexts.n_actions}]


def weighted_binary(log: LoggedBatch, learn: BinaryLearner) -> DeterministicPolicy:
    """Importance-weighted classification taken on down to binary problems, as the tutorial's bound assumes.

    With no model, imputing gives the logged action r/p and the others 0.
    """
    rewards = reductions.impute(log, np.zeros(log.contexts.available.shape))
    return tournaments.grow_filter_tree(log.contexts, rewards, log.weights, learn)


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
        """The binary regret on the induced distribution, which pools the examples of all the nodes."""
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
    by_regression = Greedy(lambda contexts: guesses[context_ids_of(contexts)])
    found: dict[str, tuple[DeterministicPolicy, float]] = {
        "argmax_regression": (by_regression, np.sqrt(2 * k * np.mean((guesses - means) ** 2))),
        "weighted_binary": (by_weights, 4 * k * weighted.regret),
        "offset_tree": (by_offset, (k - 1) * offset.regret),
    }
    each_context = Contexts.of(k, np.arange(CONTEXTS)[:, None])
    return [
        {
            "method": name,
            "regret": world.value - world.value_of(one_hot(policy(each_context), k)),
            "bound": float(bound),
            "regret_of_uniform": world.value - float(means.mean()),
        }
        for name, (policy, bound) in found.items()
    ]


def induced_masses(rewards: tuple[float, float], offset: float, left_propensity: float) -> Floats:
    """The expected weight that the offset trick gives to each of two labels."""
    propensities = np.array([left_propensity, 1 - left_propensity])
    labels, weights = offset_examples(np.array([LEFT, RIGHT]), np.array(rewards), propensities, offset)
    return np.bincount(labels, propensities * weights, 2).astype(float)


def tree_example(answers: tuple[int, ...] = (LEFT, RIGHT, LEFT), offset: float = 0.5) -> list[tuple[int, float]]:
    """The labels and weights, from the leaves up, that (x, action 3 of 7, 0.75, 0.5) gives if nodes answer so."""
    taught: list[tuple[int, float]] = []

    def learn(x: Floats, sides: Ints, weights: Floats) -> Predictor:
        taught.extend(zip(sides.tolist(), weights.tolist(), strict=True))
        return Constant(np.eye(2)[answers[len(taught) - 1] if len(sides) else LEFT])

    grow_offset_tree(LoggedBatch.of(Contexts.of(7, [[1.0]]), [2], [0.75], 0.5), learn, offset)
    return taught


def regression_worst_case(k: int, gap: float) -> float:
    """Policy regret over its bound, for a regressor that puts the best of K actions a hair below the second."""
    means = np.array([0.5 + gap, 0.5, *np.zeros(k - 2)])
    guesses = np.array([0.5 + gap / 2, np.nextafter(0.5 + gap / 2, 1), *np.zeros(k - 2)])
    (choice,) = Greedy(lambda _: guesses[None])(Contexts.of(k, [[1.0]]))
    return float((means.max() - means[choice]) / np.sqrt(2 * k * np.mean((guesses - means) ** 2)))


def examples(seed: int) -> list[dict]:
    """The tutorial's worked examples, at its offset and at 0. They hold for any propensity, so the seed draws one."""
    rng, rows = stream(seed, "examples"), []
    propensity, worst_case = rng.uniform(0.05, 0.95), regression_worst_case(6, rng.uniform(0.05, 0.5))
    for offset in (0.5, 0.0):
        first, third = (induced_masses(rewards, offset, propensity) for rewards in ((0.5, 1), (0.75, 1)))
        path = ", ".join(f"{('Left', 'Right')[side]} {weight:g}" for side, weight in tree_example(offset=offset))
        row = {"first_left": first[LEFT], "first_right": first[RIGHT], "third_noise": third[LEFT] / third.sum()}
        rows.append({"offset": offset, **row, "tree_path": path, "regression_worst_case": worst_case})
    return rows
