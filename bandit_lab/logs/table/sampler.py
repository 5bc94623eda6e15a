"""Draws the audit's sample from a table, during the pass that validates it."""

from collections.abc import Sequence

import numpy as np
import pyarrow as pa

from bandit_lab.core.arrays import Floats, Ints, ints
from bandit_lab.core.seeds import stream
from bandit_lab.logs.audit.sample import Column, Role, Sample
from bandit_lab.logs.batches import Pools, to_details, view
from bandit_lab.logs.table.parsing import ParsedRows
from bandit_lab.logs.table.roles import Roles
from bandit_lab.tables.cells.values import text
from bandit_lab.tables.dates import as_seconds
from bandit_lab.tables.names import Header, as_names
from bandit_lab.tables.parts import is_named

MAX_ROWS, MIN_ROWS, MAX_CELLS = 200_000, 20_000, 3_000_000
"""To bound memory, the sample's limit is as many rows as make `MAX_CELLS`, within those two numbers."""
MAX_COLUMNS, MAX_ACTIONS_CHECKED = 300, 20


def audited_columns(header: Header, roles: Roles, features: Sequence[str]) -> dict[str, Role]:
    """The unit, the time, the features, and every column that has no role, even if it is ignored."""
    taken = {at for name in (*roles.columns, *features) for at in header.matching(name)}
    unique = ((at, name) for at, name in enumerate(header.names) if is_named(name) and header.matching(name) == [at])
    spare = [name for at, name in unique if at not in taken]
    columns = dict.fromkeys(as_names(roles.unit), Role.UNIT) | dict.fromkeys(as_names(roles.time), Role.TIME)
    # The smaller group comes first, so that a wide table's features cannot crowd out its unit.
    for group in sorted([dict.fromkeys(spare, Role.NONE), dict.fromkeys(features, Role.FEATURE)], key=len):
        columns |= {name: role for name, role in group.items() if name not in columns}
    return dict(list(columns.items())[:MAX_COLUMNS])


class Sampler:
    """Keeps each row whose random number is below a threshold, which falls whenever too many rows are held."""

    def __init__(self, roles: Roles, columns: dict[str, Role]) -> None:
        self.roles, self.columns = roles, columns
        self._most_rows = int(np.clip(MAX_CELLS // max(len(columns), 1), MIN_ROWS, MAX_ROWS))
        self._rng, self._threshold, self._rows_read = stream(0, "audit sample"), 1.0, 0
        self._held: list[tuple[ParsedRows, Ints, Floats]] = []

    def add(self, block: ParsedRows) -> None:
        # The two rows that one row of a summary gives share an id, and so are kept or dropped together.
        row_ids = np.cumsum(np.diff(block.rows.row_numbers, prepend=-1) != 0) - 1
        draws = self._rng.random(row_ids[-1] + 1)[row_ids]
        self._held.append(self._thinned(block, row_ids + self._rows_read, draws))
        self._rows_read += int(row_ids[-1]) + 1
        while self._rows_read * self._threshold > self._most_rows:
            self._threshold *= 0.75
            self._held = [self._thinned(*each) for each in self._held]

    def _thinned(self, block: ParsedRows, row_ids: Ints, draws: Floats) -> tuple[ParsedRows, Ints, Floats]:
        kept = np.flatnonzero(draws < self._threshold)
        return (block, row_ids, draws) if len(kept) == len(draws) else (block.take(kept), row_ids[kept], draws[kept])

    def sample(self, actions: Sequence[str]) -> Sample:
        blocks = [block for block, _, _ in self._held if len(block.rows)]
        events = pa.concat_batches([block.as_event_batch(self.roles, actions) for block in blocks])
        shown, (counts, _, times, *_) = ints(view(events["action"])), to_details(events)
        sizes, offered = np.bincount(shown), None
        checked = np.argsort(-sizes, kind="stable")[: min(np.count_nonzero(sizes), MAX_ACTIONS_CHECKED)]
        if self.roles.pool:
            pooled, offsets = Pools.in_batch(events)
            offered = np.column_stack([np.logical_or.reduceat(pooled == each, offsets[:-1]) for each in checked])
        sample = Sample(
            shown,
            view(events["reward"]),
            view(events["propensity"]),
            view(events["weight"]),
            np.ones(len(shown)) if counts is None else counts,
            np.concatenate([row_ids for _, row_ids, _ in self._held]),
            None if offered is None or offered.all() else offered,
            checked,
            actions,
            tuple(filter(None, (self._column(name, blocks, times) for name in self.columns))),
        )
        return sample if times is None else sample.take(np.argsort(times, kind="stable"))

    def _column(self, name: str, blocks: Sequence[ParsedRows], times: Floats | None) -> Column | None:
        """None for a column of lists or objects, which no check can use."""
        pieces = [block.rows.column(name) if name == self.roles.unit else block.rows.cells[name] for block in blocks]
        if name != self.roles.unit and any(pa.types.is_nested(each.type) for each in pieces):
            return None
        cells = pa.concat_arrays(pieces if len({piece.type for piece in pieces}) == 1 else list(map(text, pieces)))
        if name == self.roles.time and times is not None:
            moments, first, codes = np.unique(times, return_index=True, return_inverse=True)
            return Column(name, Role.TIME, codes, cells.take(first), moments, seconds=as_seconds(moments), is_date=True)
        return Column.of(name, self.columns[name], cells, blocks[0].rows.spelling_of(name).decimal_comma)
