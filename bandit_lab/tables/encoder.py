"""Turning rows into contexts, in the same way for every file of a log and for new rows."""

from dataclasses import dataclass
from typing import Any, Self

import numpy as np

from bandit_lab.core.arrays import Floats, ints
from bandit_lab.errors import BanditError
from bandit_lab.tables.cells import distinct, numbers
from bandit_lab.tables.names import find_column, folded
from bandit_lab.tables.rows import Rows
from bandit_lab.tables.typed import Frame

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

    def write(self, rows: Rows, out: Floats) -> None:
        values, unreadable = read_feature(rows, self.source)
        if unreadable.any() and not self.lenient:
            raise BanditError(rows.fault(unreadable, self.source, "is not a finite number"))
        missing = np.isnan(values)
        out[:, 0] = (np.where(missing, self.mean, values) - self.centre) / self.scale
        if self.marks_missing:
            out[:, 1] = missing


@dataclass(frozen=True)
class TextColumn:
    """Becomes an indicator for each category. Any other value leaves them all 0."""

    source: str
    categories: list[str]

    @property
    def names(self) -> list[str]:
        return [f"{self.source}={category}" for category in self.categories]

    def write(self, rows: Rows, out: Floats) -> None:
        texts, at = distinct(rows.column(self.source))
        position = {category: index for index, category in enumerate(self.categories)}
        places = ints([position.get(folded(value), -1) for value in texts])[at]
        known = np.flatnonzero(places >= 0)
        out[known, places[known]] = 1.0


@dataclass(frozen=True)
class Encoder:
    columns: tuple[NumberColumn | TextColumn, ...]
    decimal_comma: bool | None = None

    @property
    def names(self) -> tuple[str, ...]:
        """The name of each feature. The last is the constant 1."""
        return (*(name for column in self.columns for name in column.names), CONSTANT)

    @property
    def sources(self) -> tuple[str | None, ...]:
        """The raw column that each feature comes from; None for the constant."""
        return (*(column.source for column in self.columns for _ in column.names), None)

    def encode(self, frame: Any) -> Floats:
        """A context for each row of a pandas DataFrame that has the raw columns."""
        table = Frame(frame)
        positions = {column.source: find_column(column.source, table.columns, table.name) for column in self.columns}
        return self.encode_rows(table.rows(positions, self.decimal_comma))

    def encode_rows(self, rows: Rows) -> Floats:
        contexts, start = np.zeros((len(rows), len(self.names))), 0
        for column in self.columns:
            column.write(rows, contexts[:, start : (start := start + len(column.names))])
        contexts[:, -1] = 1.0
        return contexts

    @classmethod
    def from_dict(cls, fields: dict[str, Any]) -> Self:
        """The inverse of `dataclasses.asdict`."""
        columns = (TextColumn(**each) if "categories" in each else NumberColumn(**each) for each in fields["columns"])
        return cls(tuple(columns), fields["decimal_comma"])


def read_feature(rows: Rows, name: str) -> tuple[Floats, np.ndarray]:
    """A column's finite numbers or NaN, and which of the NaN cells are not merely missing."""
    values, unreadable = numbers(rows.column(name), rows.decimal_comma)
    huge = np.abs(values) > MAX_MAGNITUDE
    return np.where(huge, np.nan, values), unreadable | huge
