"""A block of a table's rows that knows where it came from, and what to do with a row that is wrong."""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, replace
from typing import Protocol, Self

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from bandit_lab.core.arrays import Ints
from bandit_lab.core.limits import BLOCK_NUMBERS, BLOCK_ROUNDS
from bandit_lab.errors import BanditError
from bandit_lab.tables.cells import text
from bandit_lab.tables.names import quoted

MAX_BLOCK_BYTES = 2**26


@dataclass
class BadRows:
    """Refuses the first bad row, or counts them all if `skip`."""

    skip: bool = False
    count: int = 0
    first: str = ""

    def reject(self, fault: str, count: int = 1) -> None:
        if not self.skip:
            raise BanditError(f"{fault} Mend it, or set skip_bad_rows to true to leave such rows out.")
        self.count, self.first = self.count + count, self.first or fault

    def notes(self) -> list[str]:
        return [f"Bad rows skipped: {self.count:,}. For example, {self.first}"] if self.count else []


@dataclass(frozen=True)
class Rows:
    source: str
    row_numbers: Ints
    cells: dict[str, pa.Array]
    decimal_comma: bool | None = None

    def __len__(self) -> int:
        return len(self.row_numbers)

    def column(self, name: str) -> pa.Array:
        """A column that must have a single value in each cell."""
        if pa.types.is_nested(self.cells[name].type):
            raise BanditError(
                f"{self.source}, column {name!r} holds lists. "
                "Give each value a column of its own, name it as a log's pool, or list it under `ignore`."
            )
        return self.cells[name]

    def fault(self, wrong: np.ndarray, name: str, complaint: str) -> str:
        """Where the first `wrong` cell of a column is, and what it holds."""
        at = int(wrong.argmax())
        place = f"{self.source}, row {self.row_numbers[at]}, column {name!r}"
        return f"{place}: {quoted(self.cells[name][at].as_py())} {complaint}."

    def part(self, start: int, stop: int) -> Self:
        cells = {name: column[start:stop] for name, column in self.cells.items()}
        return replace(self, row_numbers=self.row_numbers[start:stop], cells=cells)

    def where(self, chosen: np.ndarray) -> Self:
        if chosen.all():
            return self
        cells = {name: column.filter(chosen) for name, column in self.cells.items()}
        return replace(self, row_numbers=self.row_numbers[chosen], cells=cells)


class Source(Protocol):
    """One file or DataFrame."""

    name: str
    columns: list[str]

    def blocks(self, positions: dict[str, int], bad: BadRows) -> Iterator[Rows]:
        """The columns at these positions, under these names, without the rows that are wholly empty."""


def block_size(numbers_per_row: int) -> int:
    return max(1, min(BLOCK_ROUNDS, BLOCK_NUMBERS // max(numbers_per_row, 1)))


def regrouped(batches: Iterable[pa.RecordBatch], size: int) -> Iterator[pa.RecordBatch]:
    """The same rows in batches of `size`, so that no sum depends on where a file's buffers happened to end.

    Only very long rows make a batch end sooner.
    """
    held: list[pa.RecordBatch] = []
    room, weight = size, 0
    for batch in batches:
        while len(batch) >= room:
            yield pa.concat_batches([*held, batch[:room]])
            held, batch, room, weight = [], batch[room:], size, 0
        if len(batch):
            held.append(batch)
            room, weight = room - len(batch), weight + batch.nbytes
        if weight > MAX_BLOCK_BYTES:
            yield pa.concat_batches(held)
            held, room, weight = [], size, 0
    if held:
        yield pa.concat_batches(held)


def filled(columns: Sequence[pa.Array]) -> np.ndarray:
    """Which rows have anything in them."""
    found = np.zeros(len(columns[0]), bool)
    for column in columns:
        is_text = pa.types.is_string(column.type)
        found |= np.asarray(pc.not_equal(text(column), "") if is_text else column.is_valid())
        if found.all():
            break
    return found
