"""Turning rows into contexts, in the same way for every file of a log and for new rows."""

import bisect
import functools
import itertools
import re
from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from typing import Any, Self

import numpy as np
import pyarrow as pa

from bandit_lab.core.arrays import Floats, Ints, floats, ints
from bandit_lab.errors import BanditError
from bandit_lab.tables.cells import distinct, plain_numbers
from bandit_lab.tables.decimal_mark import Spelling
from bandit_lab.tables.names import folded
from bandit_lab.tables.new_rows import all_rows
from bandit_lab.tables.rows import Rows

COLUMNS_AT_ONCE = 64
CONSTANT = "constant"
# Beyond this a sum of squares could overflow.
MAX_MAGNITUDE = 1e100


@dataclass(frozen=True)
class NumberColumn:
    """Becomes (value − centre) / scale. A missing value counts as the mean."""

    source: str
    mean: float
    centre: float
    scale: float
    marks_missing: bool
    """Whether a second feature is 1 where the value is missing."""
    lenient: bool
    """Whether a cell that is not a number counts as missing, instead of being refused."""

    @property
    def names(self) -> list[str]:
        return [self.source, f"{self.source} is missing"][: 1 + self.marks_missing]


@dataclass(frozen=True)
class TextColumn:
    """Becomes an indicator for each category. Any other value leaves them all 0."""

    source: str
    categories: list[str]
    spellings: dict[str, list[str]] = field(default_factory=dict)
    """How the log wrote each category, where that differs from its folded name."""

    @property
    def names(self) -> list[str]:
        return [f"{self.source}={category}" for category in self.categories]

    def write(self, rows: Rows, out: Floats) -> None:
        texts, at = distinct(rows.column(self.source))
        position = {category: index for index, category in enumerate(self.categories)}
        # A column of numbers may have been text in the log, and be typed in new rows, where 10.0 is spelt 10.
        position = {re.sub(r"^(-?\d+)\.0$", r"\1", name): index for name, index in position.items()} | position
        places = ints([position.get(folded(value), -1) for value in texts])[at]
        known = np.flatnonzero(places >= 0)
        out[known, places[known]] = 1.0


@dataclass(frozen=True)
class Encoder:
    columns: tuple[NumberColumn | TextColumn, ...]
    decimal_comma: bool | None = None
    unused: frozenset[str] = frozenset()
    """Columns that new rows need not have. Their features are 0."""

    @functools.cached_property
    def names(self) -> tuple[str, ...]:
        """The name of each feature. The last is the constant 1."""
        return (*(name for column in self.columns for name in column.names), CONSTANT)

    @property
    def sources(self) -> tuple[str | None, ...]:
        """The raw column that each feature comes from; None for the constant."""
        return (*(column.source for column in self.columns for _ in column.names), None)

    def column_of(self, feature: int) -> tuple[NumberColumn | TextColumn, int]:
        """The column that gives a feature, and which of its features that is."""
        at = bisect.bisect_right(self._starts, feature) - 1
        return self.columns[at], feature - self._starts[at]

    def scaling(self, feature: int) -> tuple[float, float]:
        """The centre and the scale of a feature. An indicator has 0 and 1."""
        column, which = self.column_of(feature)
        return (column.centre, column.scale) if isinstance(column, NumberColumn) and which == 0 else (0.0, 1.0)

    def encode(self, frame: Any) -> Floats:
        """A context for each row of a table that has the raw columns, such as a DataFrame."""
        rows = all_rows(frame, [column.source for column in self.columns if column.source not in self.unused])
        return self.encode_rows(replace(rows, spelling=Spelling(self.decimal_comma)))

    def encode_rows(self, rows: Rows) -> Floats:
        contexts = np.zeros((len(rows), len(self.names)))
        contexts[:, -1] = 1.0
        placed = [each for each in zip(self.columns, self._starts, strict=False) if each[0].source not in self.unused]
        for column, start in placed:
            if isinstance(column, TextColumn):
                column.write(rows, contexts[:, start : start + len(column.categories)])
        numeric = [(column, start) for column, start in placed if isinstance(column, NumberColumn)]
        for at in range(0, len(numeric), COLUMNS_AT_ONCE):
            columns, starts = zip(*numeric[at : at + COLUMNS_AT_ONCE], strict=True)
            _write_numbers(rows, columns, ints(starts), contexts)
        return contexts

    @functools.cached_property
    def _starts(self) -> list[int]:
        return list(itertools.accumulate((len(column.names) for column in self.columns), initial=0))

    def as_dict(self) -> dict[str, Any]:
        return {
            "columns": list(map(vars, self.columns)),
            "decimal_comma": self.decimal_comma,
            "unused": sorted(self.unused),
        }

    @classmethod
    def from_dict(cls, fields: dict[str, Any]) -> Self:
        columns = (TextColumn(**each) if "categories" in each else NumberColumn(**each) for each in fields["columns"])
        return cls(tuple(columns), fields["decimal_comma"], frozenset(fields["unused"]))


def _write_numbers(rows: Rows, columns: Sequence[NumberColumn], starts: Ints, contexts: Floats) -> None:
    values, faults = read_features(rows, [column.source for column in columns])
    for at, unreadable in faults.items():
        if not columns[at].lenient:
            raise BanditError(rows.fault(unreadable, columns[at].source, "is not a finite number"))
    mean, centre, scale = floats([(column.mean, column.centre, column.scale) for column in columns]).T[:, :, None]
    missing, marked = np.isnan(values), np.flatnonzero([column.marks_missing for column in columns])
    contexts[:, starts] = ((np.where(missing, mean, values) - centre) / scale).T
    contexts[:, starts[marked] + 1] = missing[marked].T


def read_features(rows: Rows, names: Sequence[str]) -> tuple[Floats, dict[int, np.ndarray]]:
    """A row of finite numbers or NaN for each column, and for any column that has them, its unreadable cells."""
    values, faults = _numbers_together(rows, names), {}
    if values is None:
        read = [rows.numbers(name) for name in names]
        values = np.array([column for column, _ in read])
        faults = {at: unreadable for at, (_, unreadable) in enumerate(read) if unreadable.any()}
    if (huge := np.abs(values) > MAX_MAGNITUDE).any():
        faults |= {at: faults.get(at, False) | huge[at] for at in np.flatnonzero(huge.any(axis=1)).tolist()}
        values = np.where(huge, np.nan, values)
    return values, faults


def _numbers_together(rows: Rows, names: Sequence[str]) -> Floats | None:
    """A wide table has short blocks, so the calls would cost more than the work if each column had its own."""
    cells, (spelling, *others) = [rows.cells[name] for name in names], set(map(rows.spelling_of, names))
    if others or spelling.points_in_doubt or len({column.type for column in cells}) > 1:
        return None
    values = plain_numbers(pa.concat_arrays(cells), spelling.decimal_comma)
    return None if values is None else values.reshape(len(names), len(rows))
