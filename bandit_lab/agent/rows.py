"""Turns one raw row, a dict, into a context. The log's own encoder does that, with a shortcut for plain numbers."""

import functools
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace
from typing import Any

import numpy as np
import pandas as pd
import pyarrow as pa

from bandit_lab.core.arrays import Floats
from bandit_lab.errors import BanditError, require
from bandit_lab.tables.cells.values import MISSING
from bandit_lab.tables.encoding.columns import Column, NumberColumn
from bandit_lab.tables.encoding.encoder import Encoder
from bandit_lab.tables.formats.typed import Frame
from bandit_lab.tables.names import Header
from bandit_lab.tables.nested import parent_of, parse_cell

MAX_TIMES_LARGEST = 1000
"""A feature or a reward that is so many times the log's largest is a mistake that a learner would not get over."""
REMEMBERED_CELLS = 10_000
_PLAIN = (float, int, str, bool)
_LISTS = list | tuple | np.ndarray | pd.Series


class RowEncoder:
    def __init__(self, encoder: Encoder, unused: Sequence[str], largest: Floats) -> None:
        """The `unused` columns give zeros, and need not be in a row. `largest` has each feature's size in the log."""
        self._encoder, self._limits = encoder, MAX_TIMES_LARGEST * np.maximum(largest, 1)
        self._used = [column for column in encoder.columns if column.source not in unused]
        self.columns = [column.source for column in self._used]
        self._starts = [encoder.sources.index(name) for name in self.columns]
        self._features_of_cell = functools.lru_cache(REMEMBERED_CELLS, typed=True)(self._by_the_logs_encoder)

    def cells(self, row: Any) -> list[Any]:
        """The row's value in each of `columns`. Any kind of missing value is None."""
        require(hasattr(row, "keys"), f"A row must be a dict of columns, not a {type(row).__name__}.")
        try:
            values = [row[name] for name in self.columns]
        except KeyError:
            values = self._nested_or_respelt(row)
        return [value if type(value) in _PLAIN and value == value else _as_plain(value) for value in values]

    def context(self, cells: Sequence[Any]) -> Floats:
        context = np.zeros(len(self._limits))
        context[-1] = 1.0
        for at, (column, start, cell) in enumerate(zip(self._used, self._starts, cells, strict=True)):
            if (
                type(cell) in (float, int)
                and type(column) is NumberColumn
                and column.marks != "."
                and abs(cell) < 1e100
            ):
                context[start] = (cell - column.centre) / column.scale
            else:
                features = self._features_of_cell(at, cell)
                context[start : start + len(features)] = features
        if (is_too_large := np.abs(context) > self._limits).any():
            name = self._encoder.sources[int(is_too_large.argmax())]
            value = cells[self.columns.index(str(name))]
            raise BanditError(f"The row's {name!r} is {value!r}, which is far beyond any value in the log.")
        return context

    def _by_the_logs_encoder(self, at: int, cell: Any) -> Floats:
        column: Column = self._used[at]
        try:
            alone = replace(self._encoder, columns=(column,), list_lengths={})
            return alone.encode(pa.table({column.source: [cell]}))[0, :-1]
        except BanditError as error:
            raise BanditError(str(error).replace(f"{Frame.name}, row 1", "The row")) from None
        except (pa.ArrowException, OverflowError):
            raise BanditError(f"The row's {column.source!r} cannot be read: it is {cell!r}.") from None

    def _nested_or_respelt(self, row: Any) -> list[Any]:
        """A name like `user.age` may lie inside a nested value, and a key may differ from the log's in its case."""
        flat = dict(pair for key in row.keys() for pair in _leaves(str(key), row[key]))  # noqa: SIM118
        keys = _keys_among(tuple(flat), (*self.columns, *self._encoder.list_lengths))
        for name, (least, most) in self._encoder.list_lengths.items():
            value = parse_cell(cell) if isinstance(cell := flat.get(keys[name]), str) else cell
            if isinstance(value, _LISTS) and not least <= len(value) <= most:
                lengths = least if least == most else f"{least} to {most}"
                raise BanditError(f"The row's list {name!r} has length {len(value)}, where the log's have {lengths}.")
        for name in (name for name in self.columns if keys[name] not in flat):
            _require_nested(name, flat)
        return [flat.get(keys[name]) for name in self.columns]


def _require_nested(name: str, flat: dict[str, Any]) -> None:
    """A field may be absent from a list, an object or a missing value, but not from anything else."""
    header = Header(flat)
    parent = header.names[header.find(parent_of(name, header) or name, "The row")]
    value = parse_cell(flat[parent]) if isinstance(flat[parent], str) else flat[parent]
    is_missing = pd.api.types.is_scalar(value) and (pd.isna(value) or str(value).strip().lower() in MISSING)
    require(is_missing or isinstance(value, Mapping | _LISTS), f"The row's {parent!r} is no list or object: {value!r}.")


@functools.lru_cache(100)
def _keys_among(keys: tuple[str, ...], names: tuple[str, ...]) -> dict[str, str]:
    """Each name's key. A field that a nested value lacks is missing, as it is in a log, but a column must be there."""
    header = Header(keys)
    is_absent_field = {name: not header.matching(name) and parent_of(name, header) for name in names}
    return {name: name if is_absent_field[name] else keys[header.find(name, "The row")] for name in names}


def _leaves(name: str, value: Any) -> Iterator[tuple[str, Any]]:
    """The value under its name, and then all that it holds under names such as `user.age` and `scores.0`."""
    yield name, value
    value = parse_cell(value) if isinstance(value, str) and value.startswith(("{", "[")) else value
    if isinstance(value, Mapping | _LISTS):
        for key, part in value.items() if isinstance(value, Mapping) else enumerate(value):
            yield from _leaves(f"{name}.{key}", part)


def _as_plain(value: Any) -> Any:
    require(pd.api.types.is_scalar(value), f"A cell of the row must be a single value, not {value!r}.")
    if pd.isna(value):
        return None
    if isinstance(value, np.datetime64 | np.timedelta64):
        return pd.Series([value])[0]
    return value.item() if isinstance(value, np.number | np.bool_ | np.str_) else value
