"""JSON Lines: one object per line. Values are read as typed, and a nested object's keys are joined with dots."""

import json
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import pyarrow as pa

from bandit_lab.core.arrays import ints
from bandit_lab.errors import require
from bandit_lab.tables.files import whole_lines
from bandit_lab.tables.rows import BadRows, Rows

MAX_KEYS = 10_000


class JsonLinesFile:
    def __init__(self, file: Path, skip_bad_rows: bool) -> None:
        self.file, self.name = file, str(file)
        keys: dict[str, Any] = {}
        for _, records in self._records(BadRows(skip_bad_rows)):
            for record in records:
                keys.update(record)
            require(len(keys) <= MAX_KEYS, f"{file} has over {MAX_KEYS:,} different keys, which is the limit.")
        require(keys, f"{file} is empty.")
        self.columns = list(keys)

    def blocks(self, positions: dict[str, int], bad: BadRows) -> Iterator[Rows]:
        keys = {name: self.columns[at] for name, at in positions.items()}
        for line_numbers, records in self._records(bad):
            cells = {name: _column([record.get(key) for record in records]) for name, key in keys.items()}
            yield Rows(self.name, ints(line_numbers), cells)

    def _records(self, bad: BadRows) -> Iterator[tuple[list[int], list[dict[str, Any]]]]:
        decode = json.JSONDecoder(parse_float=str, parse_int=str, parse_constant=str).decode
        for first, chunk in whole_lines(self.file):
            line_numbers, records = [], []
            for number, line in enumerate(chunk.removeprefix(b"\xef\xbb\xbf").splitlines(), first):
                if not line.strip():
                    continue
                try:
                    record = decode(line.decode())
                except (ValueError, RecursionError):
                    record = None
                if isinstance(record, dict):
                    line_numbers.append(number)
                    records.append(_flat(record) if line.count(b"{") > 1 else record)
                else:
                    require(
                        number > 1 or line.lstrip()[:1] != b"[", f"{self.file} is an array, not one object per line."
                    )
                    bad.reject(f"{self.file}, line {number} is not one whole JSON object in UTF-8.")
            if records:
                yield line_numbers, records


def _flat(record: dict[str, Any], prefix: str = "") -> dict[str, Any]:
    flat = {}
    for key, value in record.items():
        flat.update(_flat(value, f"{prefix}{key}.") if isinstance(value, dict) else {prefix + key: value})
    return flat


def _column(values: list[Any]) -> pa.Array:
    kinds = set(map(type, values)) - {type(None)}
    if kinds == {list}:
        return pa.array([value and list(map(_spelt, value)) for value in values], pa.list_(pa.string()))
    return pa.array(values if kinds <= {str} else list(map(_spelt, values)), pa.string())


def _spelt(value: Any) -> str | None:
    return value if value is None or isinstance(value, str) else json.dumps(value)
