"""Reading and checking the columns that make a table a log."""

import re
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
import pyarrow as pa

from bandit_lab.core.arrays import Floats, Ints
from bandit_lab.errors import BanditError, require
from bandit_lab.logs.batches import owners
from bandit_lab.tables.cells import distinct, times
from bandit_lab.tables.encoder import MAX_MAGNITUDE
from bandit_lab.tables.labels import blank, label_ids
from bandit_lab.tables.nested import parsed
from bandit_lab.tables.rows import BadRows, Rows
from bandit_lab.tables.typed import plain

_TRUTH = dict.fromkeys(("true", "t", "yes", "y"), 1.0) | dict.fromkeys(("false", "f", "no", "n"), 0.0)
_POOL_LABEL = re.compile(r""""(?:[^"\\]|\\.)*"|'(?:[^'\\]|\\.)*'|[^|;,\s][^|;,]*""")
SINGLE_PRECISION = 1e-6
"""How far past a limit a number may be, relative to it, for having once been a float32."""


class ParsedRows(NamedTuple):
    """The valid rows of a block. A column that the log does not have is None."""

    rows: Rows
    rewards: Floats
    propensities: Floats | None
    weights: Floats | None
    times: Floats | None
    pool_labels: pa.Array | None
    pool_rows: Ints | None
    """The row that each of `pool_labels` belongs to."""


@dataclass(frozen=True)
class Roles:
    """The name of the column in each role, if there is one."""

    action: str
    reward: str
    propensity: str | None
    weight: str | None
    time: str | None
    pool: str | None
    reward_range: tuple[float, float]
    time_format: str | None
    missing_reward: float | None

    @property
    def columns(self) -> list[str]:
        named = (self.action, self.reward, self.propensity, self.weight, self.time, self.pool)
        return [name for name in named if name is not None]

    def read(self, rows: Rows, bad: BadRows) -> ParsedRows:
        valid = np.ones(len(rows), bool)

        def check(right: np.ndarray, column: str, complaint: str, advice: str = "") -> None:
            if (wrong := valid & ~right).any():
                bad.reject(rows.fault(wrong, column, complaint), int(wrong.sum()), len(rows), advice)
                valid[wrong] = False

        propensities = weights = moments = pool_labels = pool_rows = None
        check(~blank(rows.column(self.action)), self.action, "is not an action")
        rewards, missing = _rewards(rows, self.reward)
        if self.missing_reward is None:
            check(~missing, self.reward, "is not a finite number", "If it means no reward, set missing_reward=0.")
        rewards = _snapped(np.where(missing, self.missing_reward or 0.0, rewards), *self.reward_range)
        check(np.isfinite(rewards), self.reward, "is not a finite number")
        if self.propensity:
            propensities = _snapped(_numbers(rows, self.propensity)[0], 0.0, 1.0)
            check((propensities > 0) & (propensities <= 1), self.propensity, "is not a probability in (0, 1]")
        if self.weight:
            weights = _numbers(rows, self.weight)[0]
            check(
                (weights > 1 / MAX_MAGNITUDE) & (weights < MAX_MAGNITUDE),
                self.weight,
                "is not a positive finite weight",
            )
        if self.time:
            moments = times(rows.column(self.time), self.time_format, rows.spelling_of(self.time).decimal_comma)
            wanted = self.time_format or "a number or like 2024-01-31 09:30 (time_format takes others, as %d/%m/%Y)"
            check(np.isfinite(moments), self.time, f"is not {wanted}")
        if self.pool:
            pool_labels, pool_rows = _pools(rows.cells[self.pool], rows.cells[self.action])
            offered = _offered(rows.cells[self.action], pool_labels, pool_rows)
            check(offered, self.pool, f"does not include the row's {self.action!r}")
            kept = valid[pool_rows]
            pool_labels, pool_rows = pool_labels.filter(kept), (np.cumsum(valid) - 1)[pool_rows[kept]]
        self._refuse_out_of_range(rows, rewards, valid)
        propensities, weights, moments = (x if x is None else x[valid] for x in (propensities, weights, moments))
        return ParsedRows(rows.where(valid), rewards[valid], propensities, weights, moments, pool_labels, pool_rows)

    def _refuse_out_of_range(self, rows: Rows, rewards: Floats, valid: np.ndarray) -> None:
        """Never skipped: leaving out the largest rewards would bias every estimate."""
        low, high = self.reward_range
        if (outside := valid & ((rewards < low) | (rewards > high))).any():
            fault = rows.fault(outside, self.reward, f"is outside [{low:g}, {high:g}]")
            raise BanditError(f"{fault} Declare the range of rewards as reward_range=[LOW,HIGH].")


def _numbers(rows: Rows, name: str) -> tuple[Floats, np.ndarray]:
    """A number that reads two ways is never skipped, since the rows that are left would all be small."""
    values, unreadable = rows.numbers(name)
    require(not (message := rows.ambiguity(name, unreadable)), message)
    return values, unreadable


def _rewards(rows: Rows, name: str) -> tuple[Floats, np.ndarray]:
    """Each reward or NaN, and which are missing."""
    values, unreadable = _numbers(rows, name)
    missing = np.isnan(values) & ~unreadable
    if unreadable.any():
        words, at = distinct(rows.column(name))
        values = np.where(unreadable, np.array([_TRUTH.get(word.lower(), np.nan) for word in words])[at], values)
    return values, missing


def _snapped(values: Floats, low: float, high: float) -> Floats:
    near = (values >= low - SINGLE_PRECISION * abs(low)) & (values <= high + SINGLE_PRECISION * abs(high))
    return np.where(near, values.clip(low, high), values)


def _pools(column: pa.Array, actions: pa.Array) -> tuple[pa.Array, Ints]:
    """Every label of every pool, and its row. A pool is a list, or text like `A|B`, `A B` or `["A", "B"]`."""
    if not pa.types.is_nested(column.type):
        (cells, at), known = distinct(column), set(distinct(actions)[0])
        column = pa.array([_split(cell, known) for cell in cells], pa.list_(pa.string())).take(at)
    labels = plain(column.flatten())
    named = ~blank(labels)
    return labels.filter(named), owners(column)[named]


def _split(cell: str, actions: set[str]) -> list[str]:
    """Quotes keep a label whole. Without them, the first of the marks that the cell has is the separator."""
    inner = cell[1:-1].strip() if cell.startswith(("[", "(", "{")) and cell.endswith(("]", ")", "}")) else cell
    if cell in actions or inner in actions:
        return [cell if cell in actions else inner]
    if inner.startswith(("'", '"')) or re.search(r"""[|;,]\s*['"]""", inner):
        return [str(parsed(token)) if token[0] in "'\"" else token for token in _POOL_LABEL.findall(inner)]
    return inner.split(next((mark for mark in "|;," if mark in inner), None))


def _offered(actions: pa.Array, pool_labels: pa.Array, pool_rows: Ints) -> np.ndarray:
    labels, _ = distinct(actions)
    offered = np.zeros(len(actions), bool)
    offered[pool_rows[label_ids(pool_labels, labels) == label_ids(actions, labels)[pool_rows]]] = True
    return offered
