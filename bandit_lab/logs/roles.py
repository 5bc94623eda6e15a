"""Reading and checking the columns that make a table a log."""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from bandit_lab.core.arrays import Floats, Ints
from bandit_lab.errors import BanditError
from bandit_lab.logs.batches import owners
from bandit_lab.tables.cells import distinct, matches, numbers, text, times
from bandit_lab.tables.encoder import MAX_MAGNITUDE
from bandit_lab.tables.labels import blank, label_ids
from bandit_lab.tables.rows import BadRows, Rows

_TRUTH = {"true": 1.0, "yes": 1.0, "false": 0.0, "no": 0.0}
_SEPARATOR = "[|;,]"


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

    @property
    def columns(self) -> list[str]:
        named = (self.action, self.reward, self.propensity, self.weight, self.time, self.pool)
        return [name for name in named if name is not None]

    def read(self, rows: Rows, bad: BadRows) -> ParsedRows:
        valid = np.ones(len(rows), bool)

        def check(right: np.ndarray, column: str, complaint: str) -> None:
            if (wrong := valid & ~right).any():
                bad.reject(rows.fault(wrong, column, complaint), int(wrong.sum()))
                valid[wrong] = False

        propensities = weights = moments = pool_labels = pool_rows = None
        check(~blank(rows.column(self.action)), self.action, "is not an action")
        rewards = _rewards(rows.column(self.reward), rows.decimal_comma)
        check(np.isfinite(rewards), self.reward, "is not a finite number")
        if self.propensity:
            propensities = numbers(rows.column(self.propensity), rows.decimal_comma)[0]
            check((propensities > 0) & (propensities <= 1), self.propensity, "is not a probability in (0, 1]")
        if self.weight:
            weights = numbers(rows.column(self.weight), rows.decimal_comma)[0]
            check(
                (weights > 1 / MAX_MAGNITUDE) & (weights < MAX_MAGNITUDE),
                self.weight,
                "is not a positive finite weight",
            )
        if self.time:
            moments = times(rows.column(self.time), self.time_format, rows.decimal_comma)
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


def _rewards(column: pa.Array, decimal_comma: bool | None) -> Floats:
    values, unreadable = numbers(column, decimal_comma)
    if unreadable.any():
        words, at = distinct(column)
        values = np.where(unreadable, np.array([_TRUTH.get(word.lower(), np.nan) for word in words])[at], values)
    return values


def _pools(column: pa.Array, actions: pa.Array) -> tuple[pa.Array, Ints]:
    """Every label of every pool, and its row. A pool is a list, or text like `A|B`, `A B` or `["A", "B"]`."""
    written = not pa.types.is_nested(column.type)
    if written:
        cells = pc.replace_substring_regex(text(column), r"^[\[({](.*)[\])}]$", r"\1")
        spaced = ~matches(cells, _SEPARATOR) & np.asarray(pc.not_equal(pc.utf8_trim(cells, "'\" "), text(actions)))
        cells = pc.if_else(spaced, pc.replace_substring_regex(cells, r"""['"]\s+['"]""", "|"), cells)
        cells = pc.if_else(spaced & ~matches(cells, _SEPARATOR), pc.replace_substring(cells, " ", "|"), cells)
        column = pc.split_pattern(pc.replace_substring(pc.replace_substring(cells, ",", "|"), ";", "|"), "|")
    labels = pc.utf8_trim(column.flatten(), "'\" ") if written else column.flatten()
    named = ~blank(labels)
    return labels.filter(named), owners(column)[named]


def _offered(actions: pa.Array, pool_labels: pa.Array, pool_rows: Ints) -> np.ndarray:
    labels, _ = distinct(actions)
    offered = np.zeros(len(actions), bool)
    offered[pool_rows[label_ids(pool_labels, labels) == label_ids(actions, labels)[pool_rows]]] = True
    return offered
