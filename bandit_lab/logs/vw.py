"""Vowpal Wabbit's `--cb` and `--cb_adf` text. Its labels are costs, so a reward is minus the cost."""

import itertools
import zlib
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Annotated

import numpy as np
import pyarrow as pa

from bandit_lab.core.arrays import Floats, floats, ids, ints
from bandit_lab.core.limits import BLOCK_NUMBERS, MAX_ACTIONS
from bandit_lab.core.parameters import (
    ActionCount,
    Count,
    Flag,
    checked_range,
    validated,
)
from bandit_lab.errors import MissingParameters, require
from bandit_lab.logs.batches import event_batch, owners, read_batches, with_features, write_batches
from bandit_lab.logs.converted import Conversion, ConvertedLog
from bandit_lab.logs.pools import Pools
from bandit_lab.logs.vw_lines import Example, Features, Malformed, looks_like_adf, paragraphs, parse_adf, parse_cb
from bandit_lab.tables.encoder import CONSTANT
from bandit_lab.tables.files import find_files
from bandit_lab.tables.names import natural_order
from bandit_lab.tables.rows import BadRows, block_size
from bandit_lab.tables.table import MAX_FEATURES

_EXAMPLES_AT_ONCE = 512
_SPARSE = pa.list_(pa.struct([("column", pa.int32()), ("value", pa.float64())]))
_DRAFT = pa.struct(
    [
        *(("action", pa.int64()), ("reward", pa.float64()), ("propensity", pa.float64())),
        *(("pool", pa.list_(pa.int64())), ("shared", _SPARSE), ("of_actions", pa.list_(_SPARSE))),
    ]
)


@validated
@dataclass(frozen=True)
class VwLog(ConvertedLog):
    """A log in Vowpal Wabbit's text format.

    Args:
        path: A file or a glob.
        adf: Whether the format is `--cb_adf`. By default the first file's layout decides.
        n_actions: The K of `--cb K`. By default it is the largest action in the log.
        reward_range: By default it is [0, 1] if that holds every reward, and otherwise the narrowest range that holds
            them and 0.
        hashed_features: Hash the features' names into this many columns, instead of giving each its own.
        skip_bad_rows: Whether to count and skip bad rows, instead of stopping at the first.
    """

    path: str | Path | None = None
    adf: Flag | None = None
    n_actions: ActionCount | None = None
    reward_range: Sequence[float] | None = None
    hashed_features: Annotated[int, Count(1, MAX_FEATURES)] | None = None
    skip_bad_rows: bool = False

    def __post_init__(self) -> None:
        if self.path is None:
            raise MissingParameters("Name the Vowpal Wabbit file with", {"path": "FILE"})
        if self.reward_range is not None:
            checked_range(self.reward_range)

    def sources(self) -> list[object]:
        return [self.path]

    def convert(self, scratch: Path) -> Conversion:
        """The text is read once, into sparse rows. They are made dense when every feature is known."""
        files = find_files(self.path)
        reader, draft = _Reader(self, looks_like_adf(files[0]) if self.adf is None else self.adf), scratch / "sparse"
        write_batches(draft, (batch for file in files for batch in reader.drafts(file)))
        notes = reader.bad.notes()
        if reader.unlabelled:
            notes.append(f"Examples skipped for having no label: {reader.unlabelled:,}.")
        require(reader.last_action >= 0, " ".join([f"{self.path} has no labelled examples.", *notes]))
        width = len(reader.of_actions.columns) + 1 if reader.adf else 0
        require(
            len(reader.actions) * width <= BLOCK_NUMBERS,
            f"{self.path} has {len(reader.actions):,} actions of {width:,} features, over the limit of "
            f"{BLOCK_NUMBERS:,} numbers an event. Set hashed_features to fewer.",
        )
        step = block_size(len(reader.shared.columns) + len(reader.actions) * (width + 1))
        parts = (batch[at : at + step] for batch in read_batches(draft) for at in range(0, len(batch), step))
        return Conversion(
            map(reader.dense, parts),
            list(map(str, reader.actions)),
            [*reader.shared.names, CONSTANT],
            n_action_features=width,
            reward_range=reader.reward_range,
            skipped=reader.bad.count + reader.unlabelled,
            notes=notes,
        )


class _Vocabulary:
    """Gives each feature a column. Columns end up sorted by name, and scaled by their largest value."""

    def __init__(self, hashed: int | None, source: object) -> None:
        self.hashed, self.source = hashed, source
        self.columns: dict[str, int] = {}
        self.scales = np.zeros(MAX_FEATURES)
        self.names: list[str] = []

    def sparse(self, features: Features) -> list[tuple[int, float]]:
        if self.hashed:
            features = tuple((f"hash_{zlib.crc32(name.encode()) % self.hashed}", value) for name, value in features)
        return [(self.columns.setdefault(name, len(self.columns)), value) for name, value in features]

    def measure(self, rows: pa.Array) -> None:
        require(
            len(self.columns) <= MAX_FEATURES,
            f"{self.source} has over {MAX_FEATURES:,} features, which is the limit. Try hashed_features=256.",
        )
        entries = rows.flatten()
        np.maximum.at(self.scales, ints(entries.field("column")), np.abs(floats(entries.field("value"))))
        if len(self.names) < len(self.columns):
            self.names = sorted(self.columns, key=natural_order)
            self.places = np.argsort([self.columns[name] for name in self.names])

    def dense(self, rows: pa.Array) -> Floats:
        """A feature that is given twice in a row adds up."""
        table, entries = np.zeros((len(rows), len(self.names) + 1)), rows.flatten()
        if len(entries):
            columns, scales = ints(entries.field("column")), np.where(self.scales > 0, self.scales, 1.0)
            np.add.at(table, (owners(rows), self.places[columns]), floats(entries.field("value")) / scales[columns])
        table[:, -1] = 1.0
        return table


class _Reader:
    def __init__(self, log: VwLog, adf: bool) -> None:
        self.log, self.adf, self.bad = log, adf, BadRows(log.skip_bad_rows)
        self.shared, self.of_actions = (_Vocabulary(log.hashed_features, log.path) for _ in range(2))
        self.unlabelled, self.first_action, self.last_action = 0, 1, -1
        self.lowest = self.highest = 0.0
        self.has_pools = False
        self.declared = (-np.inf, np.inf) if log.reward_range is None else checked_range(log.reward_range)

    @property
    def actions(self) -> range:
        """`--cb` counts from 1, unless the log shows an action 0."""
        count = self.log.n_actions or self.last_action + 1 - self.first_action
        return range(self.first_action, self.first_action + count)

    @property
    def reward_range(self) -> tuple[float, float]:
        if self.log.reward_range is not None:
            return self.declared
        return (0.0, 1.0) if self.lowest >= 0 and self.highest <= 1 else (self.lowest, self.highest)

    def drafts(self, file: Path) -> Iterator[pa.RecordBatch]:
        rows = map(self._row, self._examples(file))
        while some := list(itertools.islice(rows, _EXAMPLES_AT_ONCE)):
            batch = pa.RecordBatch.from_struct_array(pa.array(some, _DRAFT))
            self.shared.measure(batch["shared"])
            self.of_actions.measure(batch["of_actions"].flatten())
            yield batch

    def dense(self, draft: pa.RecordBatch) -> pa.RecordBatch:
        size, n_actions, pools, action_features = len(draft), len(self.actions), None, None
        if self.has_pools:
            available = np.zeros((size, n_actions), bool)
            available[owners(draft["pool"]), ints(draft["pool"].flatten()) - self.first_action] = True
            available[~available.any(axis=1)] = True
            events, actions = available.nonzero()
            pools = Pools.of(events, actions, size)
            if self.adf:
                action_features = np.zeros((size, n_actions, len(self.of_actions.names) + 1))
                action_features[available] = self.of_actions.dense(draft["of_actions"].flatten())
        logged_actions = ids(ints(draft["action"]) - self.first_action)
        batch = event_batch(logged_actions, floats(draft["reward"]), floats(draft["propensity"]), pools=pools)
        return with_features(batch, self.shared.dense(draft["shared"]), action_features)

    def _examples(self, file: Path) -> Iterator[Example]:
        for lines in paragraphs(file, self.adf):
            try:
                example = parse_adf(lines) if self.adf else parse_cb(lines)
            except Malformed as error:
                self.bad.reject(f"{file}, read as {'--cb_adf' if self.adf else '--cb'}, {error}")
                continue
            if example is None:
                self.unlabelled += 1
            else:
                self._measure(example, f"{file}, line {lines[0][0]}")
                yield example

    def _measure(self, example: Example, place: str) -> None:
        reward, (low, high), most = 0.0 - example.cost, self.declared, self.log.n_actions or MAX_ACTIONS
        self.first_action = min(self.first_action, example.action, *example.pool)
        self.last_action = max(self.last_action, example.action, *example.pool)
        self.lowest, self.highest = min(self.lowest, reward), max(self.highest, reward)
        self.has_pools |= bool(example.pool)
        if self.last_action - self.first_action >= most:
            require(False, f"{place}: action {self.last_action} is past the limit of {most:,} actions.")
        if not low <= reward <= high:
            require(False, f"{place}: the reward, which is minus the cost, is {reward:g}, outside reward_range.")

    def _row(self, example: Example) -> tuple:
        shared, of_actions = self.shared.sparse(example.shared), list(map(self.of_actions.sparse, example.of_actions))
        return example.action, 0.0 - example.cost, example.probability, example.pool, shared, of_actions
