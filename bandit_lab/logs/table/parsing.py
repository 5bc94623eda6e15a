"""Parses and checks the columns that have a *role*, such as the action or the reward, one block of rows at a time."""

import re
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
import pyarrow as pa

from bandit_lab.core.arrays import Floats, Ints, floats
from bandit_lab.errors import BanditError
from bandit_lab.logs.batches import Pools, event_batch, owners
from bandit_lab.logs.table.roles import SHARES_ROUNDING, SUCCESSES, TOTAL, WHAT_IS_THE_REWARD, Roles
from bandit_lab.tables.cells.labels import blank, label_ids
from bandit_lab.tables.cells.meanings import TRUTH_WORDS
from bandit_lab.tables.cells.values import distinct, times
from bandit_lab.tables.encoding.encoder import MAX_MAGNITUDE
from bandit_lab.tables.formats.typed import plain_array
from bandit_lab.tables.names import first_few
from bandit_lab.tables.nested import is_list, parse_cell
from bandit_lab.tables.rows import BadRows, Rows

MAX_COUNT = 1e15
"""A float holds every whole number up to this exactly."""
SINGLE_PRECISION = 1e-6
"""How far past a limit a number may be, relative to it, for having once been a float32."""
_IF_OUTSIDE = "Declare a range that holds it, as reward_range=[LOW,HIGH]."
_IF_BLANK = "If it means that nothing happened, set missing_reward=0."
_QUOTED = r"""(?:"(?:[^"\\]|\\.)*"|'(?:[^'\\]|\\.)*')(?=\s*(?:[|;,]|$)|\s+['"])"""
_POOL_LABEL = re.compile(rf"({_QUOTED})|([^|;,\s][^|;,]*)")


class ParsedRows(NamedTuple):
    """A block's rows with the values of their roles. A role that the log does not have is None."""

    rows: Rows
    rewards: Floats
    """In the column's own units, even if those are costs."""
    metrics: Floats | None
    propensities: Floats | None
    weights: Floats | None
    counts: Floats | None
    times: Floats | None
    pools: pa.Array | None
    """A list of labels for each row."""

    def take(self, at: Ints) -> "ParsedRows":
        arrays = (None if each is None else each[at] for each in self[1:-1])
        return ParsedRows._make((self.rows.take(at), *arrays, None if self.pools is None else self.pools.take(at)))

    def as_event_batch(self, roles: Roles, actions: Sequence[str], units: Ints | None = None) -> pa.RecordBatch:
        """The rows as an event batch without features. `actions` has all the log's labels, in the order of the ids."""
        logged, pools = label_ids(self.rows.column(roles.action), actions), None
        if self.pools is not None:
            pools = Pools.of(owners(self.pools), label_ids(self.pools.flatten(), actions), len(logged))
        rewards = 0.0 - self.rewards if roles.is_cost else self.rewards
        propensities = roles.propensities.of(logged, actions, pools) if self.propensities is None else self.propensities
        weights = np.ones(len(logged)) if self.weights is None else self.weights
        weights = weights if self.counts is None else weights * self.counts
        details = {"counts": self.counts, "units": units, "times": self.times, "metrics": self.metrics}
        return event_batch(logged, rewards, propensities, weights, pools, **details)


class BlockParser:
    """Parses one block. `valid` marks the rows that have passed every check so far."""

    def __init__(self, rows: Rows, roles: Roles, bad: BadRows) -> None:
        self.rows, self.roles, self.bad, self.valid = rows, roles, bad, np.ones(len(rows), bool)

    def valid_rows(self) -> ParsedRows:
        rows, roles = self.rows, self.roles
        self._check(~blank(rows.column(roles.action)), roles.action, "is not an action")
        parsed = ParsedRows(
            rows,
            rewards := self._rewards(roles.reward),
            np.column_stack([self._metric(name) for name in roles.metrics]) if roles.metrics else None,
            self._propensities(),
            self._weights(roles.weight) if roles.weight else None,
            self._counts(roles.count, rewards) if roles.count else None,
            self._times(roles.time) if roles.time else None,
            self._pools(roles.pool) if roles.pool else None,
        )
        if parsed.counts is not None:
            return self._as_equal_decisions(parsed, parsed.counts)
        parsed = parsed._replace(rewards=self._within_range(rewards))
        return parsed if self.valid.all() else parsed.take(np.flatnonzero(self.valid))

    def _check(self, right: np.ndarray, column: str, complaint: str, advice: str = "") -> None:
        if (wrong := self.valid & ~right).any():
            self.bad.reject(self.rows.fault(wrong, column, complaint), int(wrong.sum()), len(self.rows), advice)
            self.valid[wrong] = False

    def _as_equal_decisions(self, parsed: ParsedRows, counts: Floats) -> ParsedRows:
        """Split each row that sums up many decisions into one or two rows, within which all rewards are equal."""
        roles, summary, rewards, spreads = self.roles, self.roles.summary, parsed.rewards, None
        if summary.reward_is is None:
            self.rows.refuse(self.valid & ~np.isin(rewards, (0, 1)), roles.reward, "is not 0 or 1", WHAT_IS_THE_REWARD)
        if summary.reward_is in (TOTAL, SUCCESSES):
            complaint = f"is the total of no decisions, as {roles.count!r} is 0"
            self._check((counts > 0) | (rewards == 0), roles.reward, complaint)
            rewards = rewards / counts.clip(1)
            if parsed.metrics is not None:
                parsed = parsed._replace(metrics=parsed.metrics / counts.clip(1)[:, None])
        if (name := summary.spread) is not None:
            spreads = np.where(counts > 1, self._numbers(name), 0.0)
            self._check((spreads >= 0) & (spreads <= MAX_MAGNITUDE), name, "is not a finite spread of 0 or more")
        means = rewards if summary.reward_is == SUCCESSES else self._within_range(rewards)
        rows, rewards, counts = summary.as_equal_decisions(means, np.where(self.valid, counts, 0), spreads)
        return parsed.take(rows)._replace(rewards=rewards, counts=counts)

    def _rewards(self, name: str) -> Floats:
        values, missing = self._outcomes(name)
        if self.roles.missing_reward is None:
            self._check(~missing, name, "is not a finite number", _IF_BLANK)
        values = np.where(missing, self.roles.missing_reward or 0.0, values)
        self._check(np.abs(values) <= MAX_MAGNITUDE, name, "is not a finite number")
        return values

    def _metric(self, name: str) -> Floats:
        """A further outcome's values. A bad one is an error, as skipping its row would change the reward's result."""
        values, missing = self._outcomes(name)
        values = np.where(missing, 0.0, values) if self.roles.missing_reward == 0 else values
        wrong = self.valid & ~(np.abs(values) <= MAX_MAGNITUDE)
        self.rows.refuse(wrong, name, "is not a finite number", _IF_BLANK if missing[wrong.argmax()] else "")
        return values

    def _propensities(self) -> Floats | None:
        if (columns := self.roles.propensities.by_action) is not None:
            return self._propensities_by_action(columns)
        if (name := self.roles.propensities.column) is None:
            return None
        values = _snapped(self._numbers(name), 0.0, 1.0)
        if (label := self.roles.propensities.of_action) is not None:
            self._check((values >= 0) & (values <= 1), name, "is not a probability")
            values = np.where(label_ids(self.rows.column(self.roles.action), [label]) == 0, values, 1 - values)
            self._check(values > 0, name, f"as the probability of {label!r} rules out the row's own action")
        self._check((values > 0) & (values <= 1), name, "is not a probability in (0, 1]")
        return values

    def _propensities_by_action(self, columns: dict[str, str]) -> Floats:
        labels, names = list(columns), list(columns.values())
        logged = label_ids(self.rows.column(self.roles.action), labels)
        complaint = f"has no column under `propensity`, which lists {first_few(labels)}"
        self._check(logged < len(labels), self.roles.action, complaint)
        table = np.array([_snapped(self._numbers(name), 0.0, 1.0) for name in names])
        for action, (name, values) in enumerate(zip(names, table, strict=True)):
            # A blank stands for an action that was not on offer.
            self._check(~((values < 0) | (values > 1)), name, "is not a probability")
            self._check((values > 0) | (logged != action), name, "rules out the row's own action")
        sums_to_one = np.abs(np.nansum(table, axis=0) - 1) <= SHARES_ROUNDING * len(names) / 2
        self._check(sums_to_one, names[0], "and the other actions' probabilities do not sum to 1")
        return table[np.minimum(logged, len(names) - 1), np.arange(len(logged))]

    def _weights(self, name: str) -> Floats:
        weights = self._numbers(name)
        self._check((weights > 1 / MAX_MAGNITUDE) & (weights < MAX_MAGNITUDE), name, "is not a positive finite weight")
        return weights

    def _counts(self, name: str, rewards: Floats) -> Floats:
        counts = self._numbers(name)
        self._check((counts >= 0) & (counts <= MAX_COUNT) & (counts == np.floor(counts)), name, "is not a count")
        if self.roles.summary.reward_is == SUCCESSES:
            is_count = (rewards >= 0) & (rewards <= counts) & (rewards == np.floor(rewards))
            self._check(is_count, self.roles.reward, f"is not a whole number from 0 to the row's {name!r}")
        return counts

    def _times(self, name: str) -> Floats:
        moments = times(self.rows.column(name), self.roles.time_format, self.rows.spelling_of(name).decimal_comma)
        wanted = self.roles.time_format or "a number or like 2024-01-31 09:30 (time_format takes others, as %d/%m/%Y)"
        self._check(np.isfinite(moments), name, f"is not {wanted}")
        return moments

    def _pools(self, name: str) -> pa.Array:
        pools = read_pools(self.rows.cells[name], actions := self.rows.cells[self.roles.action])
        self._check(_is_offered(actions, pools), name, f"does not include the row's {self.roles.action!r}")
        return pools

    def _within_range(self, rewards: Floats) -> Floats:
        """The rewards. One outside the declared range is an error, since skipping the largest would bias estimates."""
        low, high = self.roles.reward_range or (0.0, 1.0)
        rewards = _snapped(rewards, low, high)
        if self.roles.reward_range:
            outside = self.valid & ((rewards < low) | (rewards > high))
            self.rows.refuse(outside, self.roles.reward, f"is outside [{low:g}, {high:g}]", _IF_OUTSIDE)
        return rewards

    def _numbers(self, name: str) -> Floats:
        return self.rows.unambiguous_numbers(name)[0]

    def _outcomes(self, name: str) -> tuple[Floats, np.ndarray]:
        """Each number or truth value, or else NaN, and which cells are blank."""
        values, unreadable = self.rows.unambiguous_numbers(name)
        missing = np.isnan(values) & ~unreadable
        if unreadable.any():
            words, at = distinct(self.rows.column(name))
            values = np.where(unreadable, floats([TRUTH_WORDS.get(word.lower(), np.nan) for word in words])[at], values)
        return values, missing


def _snapped(values: Floats, low: float, high: float) -> Floats:
    """Move onto a limit each value that is past it by no more than single precision."""
    near = (values >= low - SINGLE_PRECISION * abs(low)) & (values <= high + SINGLE_PRECISION * abs(high))
    return np.where(near, values.clip(low, high), values)


def read_pools(column: pa.Array, actions: pa.Array) -> pa.Array:
    """A list of labels for each row. A pool is a list, or text like `A|B`, `A B` or `["A", "B"]`."""
    if not pa.types.is_nested(column.type):
        (cells, at), known = distinct(column), set(distinct(actions)[0])
        column = pa.array([_split_pool(cell, known) for cell in cells], pa.list_(pa.string())).take(at)
    if not is_list(column) or pa.types.is_nested(column.type.value_type):
        raise BanditError("The pool must hold a list of labels in each row, not objects or lists of lists.")
    labels = plain_array(column.flatten())
    named = ~blank(labels)
    offsets = np.searchsorted(owners(column)[named], np.arange(len(column) + 1))
    return pa.LargeListArray.from_arrays(offsets, labels.filter(named))


def _split_pool(cell: str, actions: set[str]) -> list[str]:
    """Quotes keep a label whole. Otherwise the separator is the first of `|`, `;` and `,` in use, or else space."""
    inner = cell[1:-1].strip() if cell.startswith(("[", "(", "{")) and cell.endswith(("]", ")", "}")) else cell
    if cell in actions or inner in actions:
        return [cell if cell in actions else inner]
    if inner.startswith(("'", '"')) or re.search(r"""[|;,]\s*['"]""", inner):
        return [
            str(parse_cell(quoted)) if quoted else bare.strip("'\" ") for quoted, bare in _POOL_LABEL.findall(inner)
        ]
    return inner.split(next((mark for mark in "|;," if mark in inner), None))


def _is_offered(actions: pa.Array, pools: pa.Array) -> np.ndarray:
    (labels, _), pool_labels, pool_rows = distinct(actions), pools.flatten(), owners(pools)
    offered = np.zeros(len(actions), bool)
    offered[pool_rows[label_ids(pool_labels, labels) == label_ids(actions, labels)[pool_rows]]] = True
    return offered
