"""Logged rows as plain arrays, few enough at a time that a table of rows by actions stays small."""

from collections.abc import Iterator, Sequence
from typing import NamedTuple, Self

import numpy as np
from numpy.typing import ArrayLike, NDArray

from bandit_lab.core.arrays import Floats, Ints, floats, ints
from bandit_lab.core.rounds import Rounds
from bandit_lab.logs.log import Events

Mask = NDArray[np.bool_]
BATCH_ROWS = 32_768
BATCH_NUMBERS = 2_000_000


class Contexts(NamedTuple):
    """What a policy may look at, with one row per decision."""

    features: Floats
    available: Mask
    """Indexed by row and action."""
    action_features: Floats
    """Indexed by row, action and feature."""

    @classmethod
    def of(cls, n_actions: int, features: ArrayLike) -> Self:
        """Contexts in which every action is available, and none has features."""
        features = floats(features)
        shape = (len(features), n_actions)
        return cls(features, np.ones(shape, bool), np.empty((*shape, 0)))

    @property
    def n_actions(self) -> int:
        return self.available.shape[1]

    def take(self, rows: Mask | Ints) -> "Contexts":
        return Contexts(self.features[rows], self.available[rows], self.action_features[rows])

    def features_of(self, action: int) -> Floats:
        own = self.action_features[:, action]
        return np.hstack([self.features, own]) if own.size else self.features

    def best(self, scores: Floats) -> Ints:
        """Each row's available action with the top score. A tie goes to the first."""
        return np.where(self.available, scores, -np.inf).argmax(axis=1)


class LoggedBatch(NamedTuple):
    contexts: Contexts
    actions: Ints
    rewards: Floats
    propensities: Floats
    weights: Floats
    """Sampling weights: how much real traffic each row stands for."""

    @classmethod
    def of(cls, contexts: Contexts, actions: ArrayLike, rewards: ArrayLike, propensities: ArrayLike) -> Self:
        """Rows of equal weight. One propensity may stand for all."""
        ones = np.ones(len(contexts.features))
        return cls(contexts, ints(actions), floats(rewards), floats(propensities) * ones, ones)

    @property
    def size(self) -> int:
        return len(self.actions)

    def take(self, rows: Mask | Ints) -> "LoggedBatch":
        actions, *numbers = (array[rows] for array in (self.actions, self.rewards, self.propensities, self.weights))
        return LoggedBatch(self.contexts.take(rows), ints(actions), *map(floats, numbers))

    def at_logged_action(self, table: Floats) -> Floats:
        """The logged action's entry in each row of a table."""
        return pick(table, self.actions)


def pick(table: NDArray, actions: Ints) -> NDArray:
    return table[np.arange(len(actions)), actions]


def join(batches: Sequence[LoggedBatch]) -> LoggedBatch:
    contexts, *columns = zip(*batches, strict=True)
    return LoggedBatch(Contexts(*map(np.concatenate, zip(*contexts, strict=True))), *map(np.concatenate, columns))


def cut(events: Events, n_actions: int, with_action_features: bool) -> Iterator[LoggedBatch]:
    """A block of events as consecutive batches."""
    rounds, size = events.rounds, len(events.actions)
    action_features = rounds.action_features if with_action_features else np.empty((1, n_actions, 0))
    step = max(1, min(BATCH_ROWS, BATCH_NUMBERS // (n_actions * (1 + action_features.shape[2]))))
    for start in range(0, size, step):
        rows = slice(start, min(start + step, size))
        contexts = Contexts(_rows(rounds.contexts, rows), _available(rounds, rows), _rows(action_features, rows))
        numbers = events.rewards[rows], events.propensities[rows], events.weights[rows]
        yield LoggedBatch(contexts, ints(events.actions[rows]), *numbers)


def _rows(array: NDArray, rows: slice) -> NDArray:
    return array[rows] if len(array) > 1 else np.broadcast_to(array, (rows.stop - rows.start, *array.shape[1:]))


def _available(rounds: Rounds, rows: slice) -> Mask:
    starts, stops = (rounds.pool_spans[rows] if len(rounds.pool_spans) > 1 else rounds.pool_spans).T
    sizes = stops - starts
    places = np.repeat(stops - sizes.cumsum(), sizes) + np.arange(sizes.sum())
    available = np.zeros((len(sizes), rounds.action_features.shape[1]), bool)
    available[np.repeat(np.arange(len(sizes)), sizes), rounds.pool_actions[places]] = True
    return np.broadcast_to(available, (rows.stop - rows.start, available.shape[1]))
