"""Logged rows as plain arrays, few enough at a time that a table of rows by actions stays small."""

from collections.abc import Iterator, Sequence
from typing import NamedTuple, Self

import numpy as np
from numpy.typing import ArrayLike, NDArray

from bandit_lab.core.arrays import Floats, Ints, floats, ints
from bandit_lab.core.rounds import Rounds
from bandit_lab.logs.log import Details, Events

Mask = NDArray[np.bool_]
BATCH_ROWS = 32_768
BATCH_NUMBERS = 2_000_000
_NO_DETAILS = Details()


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
        return Contexts(*(taken(array, rows) for array in self))

    def features_of(self, action: int) -> Floats:
        own = self.action_features[:, action]
        return np.hstack([self.features, own]) if own.size else self.features

    def best(self, scores: Floats) -> Ints:
        """Each row's available action with the top score. A tie goes to the first."""
        return (scores if self.all_available else np.where(self.available, scores, -np.inf)).argmax(axis=1)

    @property
    def all_available(self) -> bool:
        return bool((self.available if self.available.strides[0] else self.available[:1]).all())


class LoggedBatch(NamedTuple):
    contexts: Contexts
    actions: Ints
    rewards: Floats
    propensities: Floats
    weights: Floats
    """Sampling weights: how much real traffic each row stands for."""
    details: Details = _NO_DETAILS

    @classmethod
    def of(cls, contexts: Contexts, actions: ArrayLike, rewards: ArrayLike, propensities: ArrayLike) -> Self:
        """Rows of equal weight. One propensity may stand for all."""
        ones = np.ones(len(contexts.features))
        return cls(contexts, ints(actions), floats(rewards), floats(propensities) * ones, ones)

    @property
    def size(self) -> int:
        return len(self.actions)

    def take(self, rows: Mask | Ints) -> "LoggedBatch":
        rows = np.flatnonzero(rows) if rows.dtype == bool else rows
        columns = (array.take(rows) for array in (self.actions, self.rewards, self.propensities, self.weights))
        return LoggedBatch._make((self.contexts.take(rows), *columns, details_of(self.details, rows)))

    @property
    def counts(self) -> Floats:
        """How many decisions each row stands for."""
        return np.ones(self.size) if self.details.counts is None else self.details.counts

    def at_logged_action(self, table: Floats) -> Floats:
        """The logged action's entry in each row of a table."""
        return pick(table, self.actions)


def pick(table: NDArray, actions: Ints) -> NDArray:
    if table.flags.c_contiguous:
        return table.ravel().take(np.arange(0, table.size, table.shape[1]) + actions)
    return table[np.arange(len(actions)), actions]


def taken(array: NDArray, rows: Mask | Ints) -> NDArray:
    """Rows that are all the same, and are stored once, stay so."""
    rows = np.flatnonzero(rows) if rows.dtype == bool else rows
    if len(array) and not array.strides[0]:
        return np.broadcast_to(array[:1], (len(rows), *array.shape[1:]))
    return array.take(rows, axis=0)


def details_of(details: Details, rows: NDArray | slice) -> Details:
    return Details._make(None if array is None else array[rows] for array in details)


def join(batches: Sequence[LoggedBatch]) -> LoggedBatch:
    contexts, *columns, details = zip(*batches, strict=True)
    joined = Details._make(
        None if arrays[0] is None else np.concatenate(arrays) for arrays in zip(*details, strict=True)
    )
    features, available, action_features = map(np.concatenate, zip(*contexts, strict=True))
    available = np.broadcast_to(True, available.shape) if available.all() else available
    return LoggedBatch._make((Contexts(features, available, action_features), *map(np.concatenate, columns), joined))


def cut(events: Events, details: Details, n_actions: int, with_action_features: bool) -> Iterator[LoggedBatch]:
    """A block of events as consecutive batches."""
    rounds, size = events.rounds, len(events.actions)
    action_features = rounds.action_features if with_action_features else np.empty((1, n_actions, 0))
    step = max(1, min(BATCH_ROWS, BATCH_NUMBERS // (n_actions * (1 + action_features.shape[2]))))
    for start in range(0, size, step):
        rows = slice(start, min(start + step, size))
        contexts = Contexts(_rows(rounds.contexts, rows), _available(rounds, rows), _rows(action_features, rows))
        numbers = events.rewards[rows], events.propensities[rows], events.weights[rows]
        yield LoggedBatch(contexts, ints(events.actions[rows]), *numbers, details_of(details, rows))


def _rows(array: NDArray, rows: slice) -> NDArray:
    return array[rows] if len(array) > 1 else np.broadcast_to(array, (rows.stop - rows.start, *array.shape[1:]))


def _available(rounds: Rounds, rows: slice) -> Mask:
    starts, stops = (rounds.pool_spans[rows] if len(rounds.pool_spans) > 1 else rounds.pool_spans).T
    sizes = stops - starts
    places = np.repeat(stops - sizes.cumsum(), sizes) + np.arange(sizes.sum())
    available = np.zeros((len(sizes), rounds.action_features.shape[1]), bool)
    available[np.repeat(np.arange(len(sizes)), sizes), rounds.pool_actions[places]] = True
    return np.broadcast_to(available, (rows.stop - rows.start, available.shape[1]))
