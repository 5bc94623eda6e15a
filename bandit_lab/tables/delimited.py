"""CSV and its relatives, as spreadsheets and people write them."""

import codecs
import csv
import io
import itertools
from collections import deque
from collections.abc import Iterator, Sequence
from pathlib import Path

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.csv

from bandit_lab.core.arrays import Ints, ints
from bandit_lab.errors import BanditError, require
from bandit_lab.tables.cells import matches, uses_decimal_comma
from bandit_lab.tables.files import MAX_LINE_BYTES, TOO_LONG, opened
from bandit_lab.tables.names import loosely
from bandit_lab.tables.rows import BadRows, Rows, block_size, filled, regrouped

SEPARATORS = ",;\t|"
ROWS_SEARCHED = 30
CELLS_SAMPLED = 20_000


class DelimitedFile:
    """`expected` names columns that the header should have, and `labels` those that never hold quantities."""

    def __init__(self, file: Path, expected: Sequence[str], labels: Sequence[str], encoding: str) -> None:
        self.file, self.name, self.encoding = file, str(file), encoding
        head = self._head()
        try:
            self.separator, self.header_row = _find_header(head, expected)
            rows = itertools.islice(_parse(head, self.separator), self.header_row - 1, None)
            self.columns = [name.strip() for name in next(rows)]
        except csv.Error as error:
            raise BanditError(f"The header of {file} opens a quotation mark that it does not close.") from error
        sample: list[list[str]] = []
        try:
            sample += itertools.islice(rows, 1 + CELLS_SAMPLED // len(self.columns))
        except csv.Error:  # A cell too long for the csv module ends the sample, but may be within the limit.
            sample.append([])
        self.has_rows = bool(sample)
        skipped = set(map(loosely, labels))
        quantities = [loosely(name) not in skipped for name in self.columns]
        cells = [cell for row in sample for cell in itertools.compress(row, quantities)]
        self.decimal_comma = uses_decimal_comma(pa.array(cells, pa.string()))

    def blocks(self, positions: dict[str, int], bad: BadRows) -> Iterator[Rows]:
        for batch in regrouped(self._numbered(bad) if self.has_rows else [], block_size(len(self.columns))):
            cells = {name: batch.column(at) for name, at in positions.items()}
            yield Rows(self.name, ints(batch.column("row")), cells, self.decimal_comma)

    def _head(self) -> str:
        with opened(self.file) as stream:
            data = stream.read(MAX_LINE_BYTES)
        try:
            "".encode(self.encoding)  # Refuses codecs that are not for text.
            head = codecs.getincrementaldecoder(self.encoding)().decode(data).removeprefix("\ufeff")
        except (LookupError, TypeError) as error:
            raise BanditError(f"Unknown encoding {self.encoding!r}.") from error
        except UnicodeError as error:
            raise self._not_text() from error
        require(head.strip(), f"{self.file} is empty.")
        require(len(data) < MAX_LINE_BYTES or "\n" in head or "\r" in head, f"{self.file}, row 1 {TOO_LONG}.")
        if "\0" in head[:4]:
            raise self._not_text()
        return head if len(data) < MAX_LINE_BYTES else head.rstrip("0123456789.,")  # Not half of a number.

    def _not_text(self) -> BanditError:
        return BanditError(
            f"{self.file} is not {self.encoding} text. Save it as CSV in UTF-8, "
            "or name its encoding, as in encoding='cp1252' or encoding='utf-16'."
        )

    def _numbered(self, bad: BadRows) -> Iterator[pa.RecordBatch]:
        """The rows as text, with their numbers as a spreadsheet shows them."""
        misshapen: deque[tuple[int, int, bool]] = deque()

        def set_aside(row: pyarrow.csv.InvalidRow) -> str:
            misshapen.append((row.number, row.actual_columns, not row.text.strip(f'{self.separator}" \t')))
            return "skip"

        def pass_over() -> int:
            number, width, empty = misshapen.popleft()
            if not empty:
                bad.reject(f"{self.file}, row {number} has {width} fields, but the header has {len(self.columns)}.")
            return number

        last = self.header_row
        for batch in self._batches(set_aside):
            gaps: list[int] = []
            while misshapen and misshapen[0][0] <= last + len(batch) + len(gaps):
                gaps.append(pass_over())
            span = np.arange(last + 1, last + 1 + len(batch) + len(gaps))
            row_numbers, last = np.delete(span, ints(gaps) - last - 1), last + len(span)
            self._refuse_swallowed_rows(batch.columns[-1], row_numbers)
            wanted = filled(batch.columns)
            batch = batch.append_column("row", pa.array(row_numbers))
            yield batch if wanted.all() else batch.filter(wanted)
        while misshapen:
            pass_over()

    def _batches(self, on_misshapen: object) -> Iterator[pa.RecordBatch]:
        names = [str(at) for at in range(len(self.columns))]
        options = (
            pyarrow.csv.ReadOptions(
                use_threads=False,
                block_size=MAX_LINE_BYTES,
                skip_rows=self.header_row - 1,
                skip_rows_after_names=1,
                column_names=names,
                encoding=self.encoding,
            ),
            pyarrow.csv.ParseOptions(
                delimiter=self.separator,
                newlines_in_values=True,
                ignore_empty_lines=False,
                invalid_row_handler=on_misshapen,
            ),
            pyarrow.csv.ConvertOptions(column_types=dict.fromkeys(names, pa.string())),
        )
        with opened(self.file) as stream:
            try:
                yield from pyarrow.csv.open_csv(stream, *options)
            except (pa.ArrowInvalid, UnicodeError) as error:
                if isinstance(error, UnicodeError) or "UTF8" in str(error):
                    raise self._not_text() from error
                require("straddl" not in str(error), f"A row of {self.file} {TOO_LONG}, or has an unclosed quote.")
                raise

    def _refuse_swallowed_rows(self, last_column: pa.Array, row_numbers: Ints) -> None:
        """An unclosed quote in the last column takes in the rows below it, and leaves the count of fields right."""
        if len(self.columns) > 1 and pc.any(pc.match_substring(last_column, "\n")).as_py():
            swallowed = matches(last_column, rf"\n([^\n]*[{self.separator}]){{{min(len(self.columns) - 1, 100)}}}")
            number = row_numbers[swallowed.argmax()]
            require(not swallowed.any(), f"{self.file}, row {number} opens a quotation mark that it does not close.")


def _parse(head: str, separator: str) -> Iterator[list[str]]:
    return csv.reader(io.StringIO(head, newline=""), delimiter=separator)


def _find_header(head: str, expected: Sequence[str]) -> tuple[str, int]:
    """The separator and the row that show the most expected names. Only sparser rows, like titles, may lie above."""
    wanted, candidates = set(map(loosely, expected)), []
    for separator in SEPARATORS:
        lines = itertools.islice(io.StringIO(head, newline=""), ROWS_SEARCHED)
        # Line by line, because under the wrong separator a quote may never close.
        rows = [next(_parse(line[: csv.field_size_limit()], separator), []) for line in lines]
        widths = [sum(bool(cell.strip()) for cell in row) for row in rows]
        for at in range(widths.index(max(widths)) + 1):
            found = len(wanted.intersection(map(loosely, rows[at])))
            candidates.append(((found, min(widths[at], 2), -at, widths[at]), separator, at + 1))
    return max(candidates, key=lambda candidate: candidate[0])[1:]
