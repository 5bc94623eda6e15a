"""Learning, in one pass and bounded memory, how each of a table's feature columns should be encoded."""

import math
from collections import Counter
from collections.abc import Sequence

import numpy as np

from bandit_lab.core.arrays import Floats
from bandit_lab.errors import BanditError, require
from bandit_lab.tables.cells import look_like_numbers
from bandit_lab.tables.encoder import Encoder, NumberColumn, TextColumn, read_feature
from bandit_lab.tables.labels import count_cells
from bandit_lab.tables.names import folded, matching, natural_order, quoted, some
from bandit_lab.tables.rows import Rows
from bandit_lab.tables.table import MAX_FEATURES, Table, too_many_features

MAX_CATEGORIES = 100
MAX_COUNTED = 10_000
FEW_CATEGORIES = 20


class Moments:
    """A running mean and spread, merged a block at a time so that a Unix time loses no precision."""

    def __init__(self) -> None:
        self.count, self.mean, self.squares, self.low, self.high = 0, 0.0, 0.0, math.inf, -math.inf

    def add(self, values: Floats) -> None:
        if size := len(values):
            mean = float(values.mean())
            shift, total = mean - self.mean, self.count + size
            self.squares += float(np.square(values - mean).sum()) + shift**2 * self.count * size / total
            self.count, self.mean = total, self.mean + shift * size / total
            self.low, self.high = min(self.low, values.min()), max(self.high, values.max())

    @property
    def deviation(self) -> float:
        return math.sqrt(self.squares / self.count) or 1.0


class ColumnFitter:
    def __init__(self, name: str, categorical: bool) -> None:
        self.name, self.categorical = name, categorical
        self.moments = Moments()
        self.rows = self.unreadable = self.decorated = 0
        self.first_fault, self.surely_numbers = "", False
        self.counts: Counter[str] | None = Counter()

    def add(self, rows: Rows) -> None:
        column = rows.column(self.name)
        self.rows += len(rows)
        if not self.categorical:
            values, unreadable = read_feature(rows, self.name)
            self.moments.add(values[~np.isnan(values)])
            if unreadable.any():
                self.unreadable += int(unreadable.sum())
                self.decorated += int(look_like_numbers(column.filter(unreadable)).sum())
                self.first_fault = self.first_fault or rows.fault(unreadable, self.name, "is not a plain finite number")
        # A column of a few numbers may yet turn out to be text, so its values are counted too.
        if self.counts is not None:
            self.counts.update(count_cells(column))
            self.surely_numbers = not (self.categorical or self.unreadable) and len(self.counts) > MAX_CATEGORIES
            if self.surely_numbers or len(self.counts) > MAX_COUNTED:
                self.counts = None

    @property
    def holds_numbers(self) -> bool:
        """Whether most of its values are numbers, or nearly so."""
        mostly = self.moments.count + self.decorated >= self.unreadable - self.decorated
        return not self.categorical and (self.surely_numbers or mostly)

    def as_numbers(self, standardise: bool, lenient: bool, notes: list[str]) -> NumberColumn | None:
        moments = self.moments
        if self.unreadable and not (lenient and moments.count > self.unreadable):
            undecided = ", set decimal_comma to true or false" if "," in self.first_fault.rpartition(": ")[2] else ""
            raise BanditError(
                f"{self.first_fault} The column seems to hold numbers. "
                f"Mend it{undecided}, or list the column under `categorical` or `ignore`."
            )
        if self.unreadable:
            notes.append(f"Cells counted as missing: {self.unreadable:,}. For example, {self.first_fault}")
        has_gaps = moments.count < self.rows
        if moments.count == 0 or (moments.low == moments.high and not has_gaps):
            return None
        centre, scale = (moments.mean, moments.deviation) if standardise else (0.0, 1.0)
        return NumberColumn(self.name, moments.mean, centre, scale, has_gaps, bool(self.unreadable))

    def as_text(self, notes: list[str]) -> TextColumn | None:
        counts: Counter[str] = Counter()
        for value, count in (self.counts or {}).items():
            counts[folded(value)] += count
        if len(counts) == 1:
            return None
        common = sorted(counts, key=lambda value: (-counts[value], value))[:MAX_CATEGORIES]
        if len(counts) > FEW_CATEGORIES:
            common = [value for value in common if counts[value] > 1]
        if self.counts is None:
            notes.append(f"Column {self.name!r} is left out: it is text with over {MAX_COUNTED:,} different values.")
        elif len(common) < len(counts):
            notes.append(
                f"Column {self.name!r} is text with {len(counts):,} different values, such as {quoted(max(counts))}. "
                + (f"Only the {len(common)} commonest get a feature." if common else "None repeats, so it is left out.")
            )
        elif not self.categorical and sum(value[:1].isdigit() for value in counts) > FEW_CATEGORIES:
            notes.append(f"Column {self.name!r} is read as categories, because of values like {quoted(max(counts))}.")
        return TextColumn(self.name, sorted(common, key=natural_order)) if common else None


class EncoderFitter:
    def __init__(self, table: Table, features: Sequence[str], categorical: Sequence[str] = ()) -> None:
        self.table, self.decimal_comma = table, table.dialect.decimal_comma
        marked = {name: matching(name, features) for name in categorical}
        for name, found in marked.items():
            require(found, f"`categorical` names {name!r}, which is not among the features: {some(features)}.")
        positions = {at for found in marked.values() for at in found}
        self.columns = [ColumnFitter(name, at in positions) for at, name in enumerate(features)]

    def add(self, rows: Rows) -> None:
        if self.decimal_comma is None:
            self.decimal_comma = rows.decimal_comma
        for column in self.columns:
            column.add(rows)

    def encoder(self, standardise: bool = True) -> tuple[Encoder, list[str]]:
        """The encoder, and notes on what it leaves out. A column that never varies gives no feature."""
        notes: list[str] = []
        lenient = self.table.dialect.skip_bad_rows
        columns = [
            column.as_numbers(standardise, lenient, notes) if column.holds_numbers else column.as_text(notes)
            for column in self.columns
        ]
        encoder = Encoder(tuple(column for column in columns if column), self.decimal_comma)
        require(len(encoder.names) <= MAX_FEATURES + 1, too_many_features(self.table.name))
        return encoder, notes
