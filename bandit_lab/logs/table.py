"""A user's own log, in a table with a row for each decision."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
import pyarrow as pa

from bandit_lab.core.parameters import Number, checked_range
from bandit_lab.errors import MissingParameters, require
from bandit_lab.logs.action_table import read_action_features
from bandit_lab.logs.batches import event_batch, with_features, with_kept
from bandit_lab.logs.converted import Conversion, ConvertedLog
from bandit_lab.logs.ordering import in_time_order
from bandit_lab.logs.pools import Pools
from bandit_lab.logs.roles import ParsedRows, Roles
from bandit_lab.tables.cells import distinct
from bandit_lab.tables.encoder import Encoder
from bandit_lab.tables.encoder_fitter import EncoderFitter
from bandit_lab.tables.labels import Labels, label_ids
from bandit_lab.tables.names import as_names
from bandit_lab.tables.rows import BadRows, block_size
from bandit_lab.tables.source import Dialect, Expected
from bandit_lab.tables.streams import store_streams
from bandit_lab.tables.table import Table, table_paths

UNIFORM, ESTIMATE = "uniform", "estimate"
_BLOCKS_SORTED_AT_ONCE = 8


@dataclass(frozen=True)
class TableLog(ConvertedLog):
    """Your own log, in a table of any usual format. Action ids follow the sorted labels, with 2 before 10.

    Args:
        path: A file, a folder, a glob or a list of them; or a table of pandas, polars, DuckDB or pyarrow.
        action: The column of logged actions.
        reward: The column of rewards.
        propensity: The column of the logged actions' probabilities, or `uniform`, or `estimate` for a log that has
            none.
        features: The columns of the context. By default, every column that has no other role.
        pool: The column of available actions. By default all are available.
        time: The column to sort the events by.
        weight: The column that says how many events of the real traffic a row stands for.
        reward_range: The least and the greatest possible reward.
        actions: Every action, for a log in which some never appear.
        action_features: A file or DataFrame with one row per action, which is found in a column named like `action`.
        keep: Columns for `kept` to hand back.
        ignore: Columns to leave out of the default features.
        categorical: Features whose numbers are names, such as postcodes.
        standardise: Whether to give numeric features mean 0 and variance 1.
        time_format: A `strptime` pattern, for dates that are not in ISO 8601.
        encoding: The encoding of delimited text, such as `cp1252`.
        decimal_comma: Whether `1,234` is a little over one. By default the file's other numbers decide.
        skip_bad_rows: Whether to count and skip bad rows, instead of stopping at the first.
        header: False if the first row is data. The columns are then named `0`, `1` and so on.
        separator: The character between the fields of delimited text. By default the first rows decide.
        sheet: The name of a workbook's sheet. By default it is the first.
        join: More columns from a second table, as in `{path: rewards.csv, key: id}`, or a list of such tables.
        missing_reward: What a blank reward means, such as 0. By default a blank is a bad row.

    Example:
        >>> import pandas as pd
        >>> frame = pd.DataFrame({"arm": ["b", "a"], "click": [1, 0], "age": [30, 50]})
        >>> info = TableLog(frame, action="arm", reward="click", propensity="uniform").describe()
        >>> info.actions, info.features
        (('a', 'b'), ('age', 'constant'))
    """

    path: Any = None
    action: str | None = None
    reward: str | None = None
    propensity: str | None = None
    features: Sequence[str] | None = None
    pool: str | None = None
    time: str | None = None
    weight: str | None = None
    reward_range: Sequence[float] = (0.0, 1.0)
    actions: Sequence[str] | None = None
    action_features: Any = None
    keep: Sequence[str] = ()
    ignore: Sequence[str] = ()
    categorical: Sequence[str] = ()
    standardise: bool = True
    time_format: str | None = None
    encoding: str = "utf-8"
    decimal_comma: bool | None = None
    skip_bad_rows: bool = False
    header: bool | None = None
    separator: str | None = None
    sheet: str | None = None
    join: Any = None
    missing_reward: float | None = None

    def __post_init__(self) -> None:
        needed = {"path": "FILE", "action": "COLUMN", "reward": "COLUMN", "propensity": "COLUMN"}
        missing = {key: value for key, value in needed.items() if getattr(self, key) is None}
        choices = " If no column holds propensities, say `uniform` or `estimate`." if self.propensity is None else ""
        if missing:
            raise MissingParameters("A log needs", missing, choices)
        require(
            not isinstance(self.propensity, float),
            f"propensity must be a column, `uniform` or `estimate`, not the number {self.propensity}.",
        )
        if self.missing_reward is not None:
            Number(*checked_range(self.reward_range)).check("missing_reward", self.missing_reward)
        checked_range(self.reward_range)
        store_streams(self)

    def encoder(self) -> Encoder:
        """Encodes new raw rows exactly as the log's were."""
        return Encoder.from_dict(self._extras()["encoder"])

    def sources(self) -> list[object]:
        return table_paths(vars(self))

    def convert(self, scratch: Path) -> Conversion:
        """A first pass validates the rows and learns the labels and the encoding. The batches are a second."""
        reading, bad = _Reading(self), BadRows(self.skip_bad_rows)
        table, roles = reading.table, reading.roles
        fitter, labels = (
            EncoderFitter(table, reading.features, as_names(self.categorical)),
            Labels(table.name, roles.action),
        )
        size, latest, in_order = 0, -np.inf, True
        for block in reading.parsed_rows(bad):
            size += len(block.rows)
            labels.add(block.rows.column(roles.action) if block.pool_labels is None else block.pool_labels)
            fitter.add(block.rows)
            if block.times is not None:
                in_order &= bool((np.diff(block.times, prepend=latest) >= 0).all())
                latest = block.times[-1]
        table.require_rows(size, bad)
        if self.actions is not None:
            labels.declare(as_names(self.actions))
        actions, table_notes = labels.in_order(), reading.notes()
        encoder, notes = fitter.encoder(lambda: (block.rows for block in reading.parsed_rows()), self.standardise)
        action_features = None
        if self.action_features is not None:
            dialect = Dialect(self.encoding, self.decimal_comma)
            action_features, more = read_action_features(self.action_features, roles.action, actions, dialect)
            notes += more
        batches = reading.batches(actions, encoder)
        if not in_order:
            times = np.concatenate([block.times for block in reading.parsed_rows() if block.times is not None])
            period = _BLOCKS_SORTED_AT_ONCE * block_size(len(encoder.names))
            batches = in_time_order(batches, times, period, scratch / "periods.arrow")
        return Conversion(
            batches,
            actions,
            encoder.names,
            action_features,
            n_action_features=0 if action_features is None else action_features.shape[1],
            reward_range=roles.reward_range,
            skipped=bad.count,
            notes=[*table_notes, *bad.notes(), *labels.notes(), *notes],
            extras={"encoder": encoder.as_dict()},
        )


class _Reading:
    """A log's table, opened, with the part that each column plays."""

    def __init__(self, log: TableLog) -> None:
        keyword = str(log.propensity).lower()
        self.uniform, self.keep = keyword == UNIFORM, as_names(log.keep)
        optional = (None if keyword in (UNIFORM, ESTIMATE) else log.propensity, log.weight, log.time, log.pool)
        propensity, weight, time, pool = (None if name is None else str(name) for name in optional)
        reward_range = checked_range(log.reward_range)
        self.roles = roles = Roles(
            str(log.action),
            str(log.reward),
            propensity,
            weight,
            time,
            pool,
            reward_range,
            log.time_format,
            log.missing_reward,
        )
        named = None if log.features is None else as_names(log.features)
        categorical = as_names(log.categorical)
        labels = [roles.action, *as_names(pool), *categorical]
        expected = Expected([*roles.columns, *(named or [])], [*labels, *self.keep], [*labels, *as_names(time)])
        dialect = Dialect(log.encoding, log.decimal_comma, log.skip_bad_rows, log.header, log.separator, log.sheet)
        self.table = Table(log.path, expected, dialect, log.join)
        self.table.require_columns(roles.columns)
        self.features = self.table.feature_columns(
            named, [*roles.columns, *self.keep, *as_names(log.ignore)], categorical
        )
        outcomes = [roles.action, roles.reward, *as_names(propensity)]
        for at, name in enumerate(outcomes):
            clash = any(self.table.same_column(name, other) for other in (*outcomes[:at], *(named or [])))
            require(not clash, f"Column {name!r} can be only one of action, reward, propensity and feature.")

    def notes(self) -> list[str]:
        notes, roles = self.table.notes(self.features), self.roles
        if not roles.time and (sorters := list(filter(self.table.parts.orders_rows_by, (roles.action, roles.reward)))):
            notes.append(
                f"The rows come sorted by {sorters[0]!r}, since it is a partition. That misleads a learner in replay, "
                "and anything that reads only the first rows. Name a `time` column to put them in order."
            )
        return notes

    def parsed_rows(self, bad: BadRows | None = None) -> Iterator[ParsedRows]:
        bad = bad or BadRows(self.table.dialect.skip_bad_rows)
        blocks = self.table.blocks([*self.roles.columns, *self.features, *self.keep], bad)
        return (block for rows in blocks if len((block := self.roles.read(rows, bad)).rows))

    def batches(self, actions: Sequence[str], encoder: Encoder) -> Iterator[pa.RecordBatch]:
        step = block_size(len(encoder.names))
        for block in self.parsed_rows():
            rows, pools = block.rows, None
            if block.pool_labels is not None and block.pool_rows is not None:
                pools = Pools.of(block.pool_rows, label_ids(block.pool_labels, actions), len(rows))
            propensities = block.propensities
            if propensities is None:
                sizes = np.full(len(rows), len(actions)) if pools is None else pools.sizes
                propensities = 1 / sizes if self.uniform else np.full(len(rows), np.nan)
            logged_actions = label_ids(rows.column(self.roles.action), actions)
            batch = event_batch(logged_actions, block.rewards, propensities, block.weights, pools)
            for name in self.keep:
                texts, at = distinct(rows.column(name))
                batch = with_kept(batch, name, pa.array(texts, pa.string()).take(at))
            # Categories can make a context far wider than its row.
            for start in range(0, len(rows), step):
                yield with_features(batch[start : start + step], encoder.encode_rows(rows.part(start, start + step)))
