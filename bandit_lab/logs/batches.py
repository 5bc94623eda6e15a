"""Event batches: Arrow record batches with a row for each event. Every reader makes them, and the cache stores them."""

import itertools
from collections import defaultdict
from collections.abc import Iterable, Iterator
from pathlib import Path
from typing import NamedTuple, Self

import numpy as np
import pyarrow as pa
from numpy.typing import ArrayLike

from bandit_lab.core.arrays import Floats, Ids, Ints, floats, ids, ints
from bandit_lab.core.rounds import Rounds
from bandit_lab.logs.log import EventDetails, Events

KEPT = "kept:"
"""The prefix of a column that is no part of an event, but is stored beside it for `ConvertedLog.kept`."""


class Pools(NamedTuple):
    """The actions on offer. Event i had `actions[offsets[i]:offsets[i + 1]]`."""

    actions: Ids
    offsets: Ints

    @classmethod
    def of(cls, events: ArrayLike, actions: ArrayLike, size: int) -> Self:
        """From pairs of an event and one of its actions. Each pool comes out sorted, and without repeats."""
        pairs = np.sort(ints(events) << 32 | ints(actions))
        pairs = pairs[np.diff(pairs, prepend=-1) > 0]
        return cls(ids(pairs & 0xFFFFFFFF), ints(np.searchsorted(pairs, np.arange(size + 1) << 32)))

    @classmethod
    def in_batch(cls, batch: pa.RecordBatch) -> Self:
        offsets = view(batch["pool"].offsets)
        return cls(view(batch["pool"].flatten()), offsets - offsets[0])

    @property
    def sizes(self) -> Ints:
        return np.diff(self.offsets)


def event_batch(
    actions: ArrayLike,
    rewards: ArrayLike,
    propensities: ArrayLike,
    weights: ArrayLike | None = None,
    pools: Pools | None = None,
    **details: np.ndarray | None,
) -> pa.RecordBatch:
    """A batch for `with_features` to finish. By default every action is offered. `details` fill `EventDetails`."""
    actions = ids(actions)
    columns = {"action": actions, "reward": floats(rewards), "propensity": floats(propensities)}
    columns["weight"] = np.ones(len(actions)) if weights is None else floats(weights)
    if pools is not None:
        columns["pool"] = pa.LargeListArray.from_arrays(pools.offsets, ids(pools.actions))
    return pa.record_batch(columns | {name: _column(values) for name, values in details.items() if values is not None})


def with_features(batch: pa.RecordBatch, contexts: Floats, action_features: Floats | None = None) -> pa.RecordBatch:
    """The batch with its features. For each event, `contexts` has a row and `action_features` a table by action."""
    batch = batch.append_column("context", _column(contexts))
    return batch if action_features is None else batch.append_column("action_features", _column(action_features))


def to_events(batch: pa.RecordBatch, n_actions: int, action_features: Floats | None) -> Events:
    """The batch as NumPy arrays. `action_features` serves for every event, unless the batch has each event's own."""
    size, names = len(batch), batch.schema.names
    if "action_features" in names:
        action_features = view(batch["action_features"].flatten()).reshape(size, n_actions, -1)
    rounds = Rounds.of(n_actions, view(batch["context"].flatten()).reshape(size, -1), action_features=action_features)
    if "pool" in names:
        actions, offsets = Pools.in_batch(batch)
        spans = np.column_stack([offsets[:-1], offsets[1:]])
        rounds = rounds._replace(pool_actions=ints(actions), pool_spans=ints(spans))
    numbers = (floats(view(batch[name])) for name in ("reward", "propensity", "weight"))
    return Events(rounds, ids(view(batch["action"])), *numbers)


def to_details(batch: pa.RecordBatch) -> EventDetails:
    names = batch.schema.names
    metrics = view(batch["metrics"].flatten()).reshape(len(batch), -1) if "metrics" in names else None
    columns = {name: view(batch[name]) for name in ("counts", "units", "times", "days") if name in names}
    return EventDetails(**columns, metrics=metrics)


def owners(lists: pa.Array) -> Ints:
    """The row that each element of a column of lists is in."""
    return np.repeat(np.arange(len(lists)), ints(lists.value_lengths().fill_null(0)))


def view(numbers: pa.Array) -> np.ndarray:
    """A column as NumPy sees it. Unlike `to_numpy`, this does not import pandas into a worker that only streams."""
    return np.from_dlpack(numbers)


def write_batches(file: Path, batches: Iterable[pa.RecordBatch], compressed: bool = True) -> None:
    options = pa.ipc.IpcWriteOptions(compression="lz4" if compressed else None, use_threads=False)
    rest = iter(batches)
    first = list(itertools.islice(rest, 1))
    schema = first[0].schema if first else pa.schema([])
    with pa.OSFile(str(file), "wb") as sink, pa.ipc.new_file(sink, schema, options=options) as writer:
        for batch in itertools.chain(first, rest):
            writer.write_batch(batch)


def read_batches(file: Path, positions: Iterable[int] | None = None) -> Iterator[pa.RecordBatch]:
    # Not mapped into memory, where every page that has been read would count against the process.
    with pa.OSFile(str(file)) as source:
        reader = pa.ipc.open_file(source, options=pa.ipc.IpcReadOptions(use_threads=False))
        yield from map(reader.get_batch, range(reader.num_record_batches) if positions is None else positions)


def sorted_on_disk(batches: Iterable[pa.RecordBatch], keys: Floats, size: int, file: Path) -> Iterator[pa.RecordBatch]:
    """A stable bucket sort: deal the events into buckets of `size` ranks in `file`, then sort each bucket in memory."""
    ranks = np.empty(len(keys), np.int64)
    ranks[np.argsort(keys, kind="stable")] = np.arange(len(keys))
    pieces_of: dict[int, list[int]] = defaultdict(list)

    def pieces() -> Iterator[pa.RecordBatch]:
        start = written = 0
        for batch in batches:
            own = ranks[start : (start := start + len(batch))]
            ranked = batch.append_column("rank", pa.array(own)).sort_by("rank")
            buckets = np.unique(np.sort(own) // size, return_index=True, return_counts=True)
            for bucket, first, count in zip(*buckets, strict=True):
                pieces_of[bucket].append(written)
                written += 1
                yield ranked.slice(first, count)

    write_batches(file, pieces())
    for bucket in sorted(pieces_of):
        yield pa.concat_batches(list(read_batches(file, pieces_of[bucket]))).sort_by("rank").drop_columns("rank")


def _column(array: np.ndarray) -> pa.Array:
    if array.ndim == 1:
        return pa.array(array)
    return pa.FixedSizeListArray.from_arrays(floats(array).ravel(), array[0].size)
