"""Turns a table into events. A first pass validates the rows and learns the labels and the encoding."""

from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from bandit_lab.core.arrays import Ints, ints
from bandit_lab.errors import require
from bandit_lab.logs.action_table import read_action_features
from bandit_lab.logs.batches import event_batch, owners, with_details, with_features, with_kept
from bandit_lab.logs.converted import Conversion
from bandit_lab.logs.log import range_holding
from bandit_lab.logs.ordering import in_time_order
from bandit_lab.logs.pools import Pools
from bandit_lab.logs.returning import ReturningUsers, is_named_like_an_id
from bandit_lab.logs.roles import ParsedRows, Roles
from bandit_lab.tables.cells import distinct, keys, numbers
from bandit_lab.tables.encoder import Encoder
from bandit_lab.tables.encoder_fitter import EncoderFitter
from bandit_lab.tables.labels import Labels, label_ids
from bandit_lab.tables.names import Header, as_names
from bandit_lab.tables.rows import BadRows, Rows, block_size
from bandit_lab.tables.source import Dialect, Expected
from bandit_lab.tables.table import Table

_BLOCKS_SORTED_AT_ONCE = 8


class TableReader:
    """`log` is the `TableLog` whose other settings apply."""

    def __init__(self, roles: Roles, log: Any) -> None:
        self.roles, self.log, self.keep = roles, log, as_names(log.keep)
        named, categorical = None if log.features is None else as_names(log.features), as_names(log.categorical)
        labels = [roles.action, *as_names(roles.pool), *as_names(roles.unit), *categorical]
        expected = Expected([*roles.columns, *(named or [])], [*labels, *self.keep], [*labels, *as_names(roles.time)])
        dialect = Dialect(log.encoding, log.decimal_comma, log.skip_bad_rows, log.header, log.separator, log.sheet)
        self.table = table = Table(log.path, expected, dialect, log.join)
        table.require_columns(roles.columns)
        outcomes = [roles.action, roles.reward, *as_names(roles.propensities.column), *as_names(roles.count)]
        for at, name in enumerate(outcomes):
            clash = any(table.same_column(name, other) for other in (*outcomes[:at], *(named or [])))
            require(not clash, f"Column {name!r} can be only one of action, reward, propensity, count and feature.")
        never = Header([*as_names(roles.unit), *roles.metrics])
        named = named and [name for name in named if not never.matching(name)]
        taken = [*roles.columns, *self.keep, *as_names(log.ignore)]
        self.features = table.feature_columns(named, taken, categorical)
        spoken_for = Header([*roles.columns, *as_names(log.ignore)])
        ids = (name for name in table.header.names if is_named_like_an_id(name) and not spoken_for.matching(name))
        unique = (name for name in ids if len(table.header.matching(name)) == 1)
        self.possible_ids = (
            [] if roles.unit else list(dict.fromkeys([*([] if roles.count else self.features), *unique]))
        )

    def convert(self, scratch: Path) -> Conversion:
        roles, table, bad = self.roles, self.table, BadRows(self.table.dialect.skip_bad_rows)
        fitter, labels = (
            EncoderFitter(table, self.features, as_names(self.log.categorical)),
            Labels(table.name, roles.action),
        )
        users, extent = ReturningUsers(roles.action, self.possible_ids), _Extent(roles)
        for block in self._parsed_rows(bad, self.possible_ids):
            labels.add(block.rows.column(roles.action) if block.pools is None else block.pools.flatten())
            fitter.add(block.rows)
            # A row that counts several decisions of one id repeats that id.
            counts = block.details.counts
            twice = block if counts is None else block.take(np.arange(len(counts)).repeat(ints(counts.clip(max=2))))
            users.add(twice.rows, twice.propensities)
            extent.add(block)
        table.require_rows(extent.rows, bad)
        actions, notes = self._actions(labels), [*self._notes(), *bad.notes(), *labels.notes()]
        encoder, more = fitter.encoder(lambda: (block.rows for block in self._parsed_rows()), self.log.standardise)
        action_features = None
        if self.log.action_features is not None:
            dialect = Dialect(self.log.encoding, self.log.decimal_comma)
            action_features, of_actions = read_action_features(self.log.action_features, roles.action, actions, dialect)
            more += of_actions
        batches = self._batches(actions, encoder)
        if not extent.in_order:
            times = np.concatenate(
                [times for block in self._parsed_rows() if (times := block.details.times) is not None]
            )
            period = _BLOCKS_SORTED_AT_ONCE * block_size(len(encoder.names))
            batches = in_time_order(batches, times, period, scratch / "periods.arrow")
        seen, *of_metrics = map(range_holding, extent.lowest.tolist(), extent.highest.tolist())
        (low, high), is_cost = roles.reward_range or seen, self.log.cost is not None
        return Conversion(
            batches,
            actions,
            encoder.names,
            action_features,
            n_action_features=0 if action_features is None else action_features.shape[1],
            reward_range=(0.0 - high, 0.0 - low) if is_cost else (low, high),
            skipped=bad.count,
            notes=[*notes, *more],
            info={
                "reward_name": roles.reward,
                "is_cost": is_cost,
                "range_is_known": roles.reward_range is not None,
                "has_counts": roles.count is not None,
                "unit": roles.unit,
                "time_is_date": extent.time_is_date,
                "metrics": dict(zip(roles.metrics, of_metrics, strict=True)),
                "repeated_ids": users.ids(roles.propensities.are_known),
            },
            extras={"encoder": encoder.as_dict()},
        )

    def _actions(self, labels: Labels) -> tuple[str, ...]:
        shown, propensities = list(labels.counts), self.roles.propensities
        if self.log.actions is not None:
            labels.declare(as_names(self.log.actions))
        elif propensities.shares:
            labels.declare([*shown, *propensities.shares])
        propensities.require_actions(shown, actions := labels.in_order(repeat=self.roles.count is None))
        return actions

    def _notes(self) -> list[str]:
        notes, roles = self.table.notes(self.features), self.roles
        if not roles.time and (sorters := list(filter(self.table.parts.orders_rows_by, (roles.action, roles.reward)))):
            notes.append(
                f"The rows come sorted by {sorters[0]!r}, since it is a partition. That misleads a learner in replay, "
                "and anything that reads only the first rows. Name a `time` column to put them in order."
            )
        return notes

    def _parsed_rows(self, bad: BadRows | None = None, more: Sequence[str] = ()) -> Iterator[ParsedRows]:
        bad = bad or BadRows(self.table.dialect.skip_bad_rows)
        names = [*self.roles.columns, *self.features, *self.keep]
        blocks = self.table.blocks(list(dict.fromkeys([*names, *more])), bad)
        return (block for rows in blocks if len((block := self.roles.read(rows, bad)).rows))

    def _batches(self, actions: Sequence[str], encoder: Encoder) -> Iterator[pa.RecordBatch]:
        step, roles = block_size(len(encoder.names)), self.roles
        for rows, rewards, propensities, weights, details, offered in self._parsed_rows():
            logged = label_ids(rows.column(roles.action), actions)
            pools = (
                None if offered is None else Pools.of(owners(offered), label_ids(offered.flatten(), actions), len(rows))
            )
            if propensities is None:
                propensities = roles.propensities.of(logged, actions, pools)
            if details.counts is not None:
                weights = details.counts * (1.0 if weights is None else weights)
            batch = event_batch(
                logged, rewards if self.log.cost is None else 0.0 - rewards, propensities, weights, pools
            )
            batch = with_details(batch, details._replace(units=_hashed(rows, roles.unit) if roles.unit else None))
            for name in self.keep:
                texts, at = distinct(rows.column(name))
                batch = with_kept(batch, name, pa.array(texts, pa.string()).take(at))
            # Categories can make a context far wider than its row.
            for start in range(0, len(rows), step):
                yield with_features(batch[start : start + step], encoder.encode_rows(rows.part(start, start + step)))


class _Extent:
    """How many rows there are, how far their outcomes reach, and whether they are in order of time."""

    def __init__(self, roles: Roles) -> None:
        self.roles, self.rows, self.latest, self.in_order, self.time_is_date = roles, 0, -np.inf, True, False
        self.lowest, self.highest = np.zeros((2, 1 + len(roles.metrics)))

    def add(self, block: ParsedRows) -> None:
        outcomes = np.column_stack([block.rewards, *(() if block.details.metrics is None else block.details.metrics.T)])
        self.lowest, self.highest = (
            np.minimum(self.lowest, outcomes.min(axis=0)),
            np.maximum(self.highest, outcomes.max(axis=0)),
        )
        self.rows += len(block.rows)
        if (times := block.details.times) is not None and self.roles.time:
            self.in_order &= bool((np.diff(times, prepend=self.latest) >= 0).all())
            self.latest = times[-1]
            self.time_is_date = bool(self.roles.time_format or numbers(block.rows.column(self.roles.time)[:1])[1][0])


def _hashed(rows: Rows, name: str) -> Ints:
    """The same for a unit in every block, file and process. A row that names none is a unit of its own."""
    import pandas as pd

    coded = (units := keys(rows.column(name))).dictionary_encode()
    hashes = pd.util.hash_array(np.asarray(coded.dictionary), categorize=False)[ints(coded.indices)]
    return ints(np.where(pc.equal(units, ""), pd.util.hash_array(rows.row_numbers), hashes) >> 1)
