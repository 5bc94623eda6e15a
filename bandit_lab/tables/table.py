"""A user's table: one file, a glob of files or a DataFrame, streamed in blocks with columns found by name."""

import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from pathlib import Path

from bandit_lab.compiler.fingerprint import digest
from bandit_lab.core.files import file_checksum
from bandit_lab.errors import require
from bandit_lab.tables.delimited import DelimitedFile
from bandit_lab.tables.files import find_files, format_suffix, reading
from bandit_lab.tables.json_lines import JsonLinesFile
from bandit_lab.tables.names import find_column, matching, natural_order
from bandit_lab.tables.rows import BadRows, Rows, Source
from bandit_lab.tables.typed import Frame, ParquetFile, is_frame

MAX_FEATURES = 5000
# What pandas leaves behind of its index, and a spreadsheet of a trailing separator.
_NAMELESS = r"|Unnamed: \d+|__index_level_\d+__"


@dataclass(frozen=True)
class Dialect:
    encoding: str = "utf-8"
    decimal_comma: bool | None = None
    skip_bad_rows: bool = False

    def __post_init__(self) -> None:
        require(self.decimal_comma in (None, True, False), "decimal_comma must be true, false or null.")
        require(self.skip_bad_rows in (True, False), "skip_bad_rows must be true or false.")


class Table:
    """`expected` names columns that the header should have, and `labels` those that never hold quantities."""

    def __init__(self, path: object, expected: Sequence[str], labels: Sequence[str], dialect: Dialect) -> None:
        self.dialect = dialect
        if is_frame(path):
            self.sources: list[Source] = [Frame(path)]
        else:
            self.sources = [_open(file, expected, labels, dialect) for file in find_files(path)]
        self.name = Frame.name if is_frame(path) else str(path)

    def feature_columns(self, named: Sequence[str] | None, taken: Sequence[str]) -> list[str]:
        """The columns named, or else all that are not `taken`, sorted so that their order in a file does not matter."""
        first = self.sources[0]
        for name in taken:
            find_column(name, first.columns, first.name)
        names = list(named or [])
        for source in self.sources if named is None else []:
            require(len(source.columns) <= 2 * MAX_FEATURES, too_many_features(source.name))
            known = {at for name in (*taken, *names) for at in matching(name, source.columns)}
            others = (name for at, name in enumerate(source.columns) if at not in known)
            names = sorted({*names, *(name for name in others if not re.fullmatch(_NAMELESS, name))}, key=natural_order)
        require(len(names) <= MAX_FEATURES, too_many_features(self.name))
        return names

    def same_column(self, one: str, other: str) -> bool:
        first = self.sources[0]
        return find_column(one, first.columns, first.name) == find_column(other, first.columns, first.name)

    def blocks(self, names: Sequence[str], bad: BadRows) -> Iterator[Rows]:
        found = [{name: find_column(name, source.columns, source.name) for name in names} for source in self.sources]
        for source, positions in zip(self.sources, found, strict=True):
            for rows in filter(len, source.blocks(positions, bad)):
                declared = self.dialect.decimal_comma
                yield rows if declared is None else replace(rows, decimal_comma=declared)

    def require_rows(self, count: int, bad: BadRows) -> None:
        require(count, " ".join([f"{self.name} has no rows to use.", *bad.notes()]))


def too_many_features(source: str) -> str:
    return f"{source} gives over {MAX_FEATURES:,} features, which is the limit. Name fewer under `features`."


def data_checksum(*paths: object) -> str:
    """A digest of the contents of files, globs and DataFrames, wherever they lie."""
    parts = (Frame(path).checksum() if is_frame(path) else list(map(_checksum, find_files(path))) for path in paths)
    return digest(*parts)


def _checksum(file: Path) -> str:
    with reading(file):
        return file_checksum(file)


def _open(file: Path, expected: Sequence[str], labels: Sequence[str], dialect: Dialect) -> Source:
    suffix = format_suffix(file)
    require(suffix not in (".xlsx", ".xls", ".ods"), f"{file} is a workbook. Save its sheet as CSV.")
    if suffix in (".parquet", ".pq"):
        return ParquetFile(file)
    if suffix in (".jsonl", ".ndjson", ".json"):
        return JsonLinesFile(file, dialect.skip_bad_rows)
    return DelimitedFile(file, expected, labels, dialect.encoding)
