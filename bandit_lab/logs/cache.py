"""Logs in files. Each is parsed and validated once, into a cache that every later trial and process streams."""

import contextlib
import json
import os
import shutil
import tempfile
from abc import abstractmethod
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import asdict, dataclass, field, fields
from pathlib import Path
from typing import TYPE_CHECKING, Any

import numpy as np
import pyarrow as pa

from bandit_lab.core.arrays import Floats, floats
from bandit_lab.core.files import cache_folder, caching, forget_unused, locked
from bandit_lab.errors import require
from bandit_lab.logs.audit.audited_table import AuditedTable
from bandit_lab.logs.audit.findings import audit
from bandit_lab.logs.audit.order import RowOrder
from bandit_lab.logs.audit.split import SplitTotals
from bandit_lab.logs.batches import KEPT, read_batches, to_details, to_events, write_batches
from bandit_lab.logs.log import EventDetails, Events, Findings, Log, LogInfo
from bandit_lab.tables.encoding.encoder import Encoder
from bandit_lab.tables.formats.typed import is_frame
from bandit_lab.tables.names import as_names
from bandit_lab.tables.parts import data_checksum
from bandit_lab.tables.rows import block_size, regrouped
from bandit_lab.tables.table import table_paths
from bandit_lab.versioning.fingerprint import digest, fingerprint

if TYPE_CHECKING:
    import pandas as pd

_EVENTS, _INFO, _ACTION_FEATURES = "events.arrow", "info.json", "action_features.npy"
LOG_CHANGED = "The log changed while it was being read. Read a copy that nothing is writing to."


@dataclass(frozen=True)
class Conversion:
    """The result of reading a log's files: event batches, the labels of their actions and their features' names."""

    batches: Iterable[pa.RecordBatch]
    actions: Sequence[str]
    features: Sequence[str]
    notes: Sequence[str] = ()
    info: dict[str, Any] = field(default_factory=dict)
    """Further fields of `LogInfo`, such as `reward_range` and `skipped`."""
    action_features: Floats | None = None
    """A row for each action, if that holds for the whole log."""
    encoder: Encoder | None = None
    table: AuditedTable | None = None
    n_varying_action_features: int = 0
    """How many features an action has, if each event has its own table of them."""


@dataclass(frozen=True)
class CacheEntry(Log):
    """One log's folder in the cache: its event batches, its action features and its `LogInfo`."""

    folder: Path

    def describe(self) -> LogInfo:
        fields = self.stored()["info"]
        fields["smallest_propensity"] = fields["smallest_propensity"] or np.nan
        fields["findings"] = Findings(**fields["findings"])
        return LogInfo(**fields | {key: tuple(value) for key, value in fields.items() if isinstance(value, list)})

    def events(self, seed: int = 0) -> Iterator[Events]:
        return (events for events, _ in self.detailed_events(seed))

    def detailed_events(self, seed: int = 0) -> Iterator[tuple[Events, EventDetails]]:
        n_actions = len(self.stored()["info"]["actions"])
        action_features = floats(np.load(self.folder / _ACTION_FEATURES))
        return ((to_events(batch, n_actions, action_features), to_details(batch)) for batch in self.batches())

    def batches(self) -> Iterator[pa.RecordBatch]:
        return read_batches(self.folder / _EVENTS)

    def stored(self) -> dict[str, Any]:
        return json.loads((self.folder / _INFO).read_text())

    def is_whole(self) -> bool:
        """False if any of the files is missing, or has changed since it was written."""
        try:
            return self.stored()["stamps"] == self._stamps()
        except (OSError, ValueError, KeyError, TypeError):
            return False

    def write(self, log: Conversion, checksum: str) -> None:
        """Store the events, and audit them in the same pass."""
        split, order, n_actions = SplitTotals(log.actions), RowOrder(), len(log.actions)
        action_features = np.empty((n_actions, 0)) if log.action_features is None else log.action_features
        numbers_per_event = len(log.features) + n_actions * log.n_varying_action_features

        def audited() -> Iterator[pa.RecordBatch]:
            for batch in regrouped(log.batches, block_size(numbers_per_event)):
                events, details = to_events(batch, n_actions, action_features), to_details(batch)
                require(max(events.actions.max(), events.rounds.pool_actions.max()) < n_actions, LOG_CHANGED)
                split.add(events, details)
                order.add(events, details)
                yield batch

        write_batches(self.folder / _EVENTS, audited())
        require(split.events, LOG_CHANGED)
        np.save(self.folder / _ACTION_FEATURES, action_features)
        findings = audit(split, order, log.table)
        info = LogInfo(
            events=split.events,
            actions=tuple(log.actions),
            features=tuple(log.features),
            pool_size=split.pool_size,
            uniform=split.uniform,
            smallest_propensity=float(np.nan_to_num(split.smallest_propensity)),  # JSON has no NaN.
            checksum=checksum,
            has_fixed_shares=split.has_fixed_shares,
            mean_weight=split.traffic / split.events,
            largest_weight=split.largest_weight,
            n_action_features=log.n_varying_action_features or action_features.shape[1],
            notes=(*log.notes, *filter(None, [findings.refusal]), *split.notes()),
            findings=findings,
            **log.info,
        )
        stored = {"info": asdict(info), "encoder": log.encoder and asdict(log.encoder), "stamps": self._stamps()}
        (self.folder / _INFO).write_text(json.dumps(stored))

    def _stamps(self) -> list[list[int]]:
        statuses = ((self.folder / name).stat() for name in (_EVENTS, _ACTION_FEATURES))
        return [[status.st_size, status.st_mtime_ns] for status in statuses]


@dataclass(frozen=True)
class ConvertedLog(Log):
    """The base of every format of log. A format is a frozen dataclass with a field `path` and a method `convert`."""

    @abstractmethod
    def convert(self, scratch: Path) -> Conversion:
        """Read and validate the files. `scratch` is a folder that lasts until the batches have been stored."""

    def checksum(self) -> str:
        """A digest of every file or DataFrame that the events depend on."""
        return data_checksum(*table_paths(vars(self)))

    def describe(self) -> LogInfo:
        return self.opened().describe()

    def events(self, seed: int = 0) -> Iterator[Events]:
        return self.opened().events(seed)

    def detailed_events(self, seed: int = 0) -> Iterator[tuple[Events, EventDetails]]:
        return self.opened().detailed_events(seed)

    def kept(self) -> Iterator["pd.DataFrame"]:
        """The `keep` columns as text, in a block for each block of `events`."""
        for batch in self.opened().batches():
            names = [name for name in batch.schema.names if name.startswith(KEPT)]
            yield batch.select(names).rename_columns([name.removeprefix(KEPT) for name in names]).to_pandas()

    def opened(self) -> CacheEntry:
        """This log's entry in the cache, which the first process to ask for it fills while the others wait."""
        checksum = self.checksum()
        parameters = [(field.name, _as_key(getattr(self, field.name))) for field in fields(self)]
        entry = CacheEntry(cache_folder() / "logs" / digest(fingerprint(type(self)), parameters, checksum))
        if not entry.is_whole():
            with caching("logs") as folder, locked(entry.folder.with_suffix(".lock")) as alone:
                if not entry.is_whole():
                    for left_behind in folder.glob(f"{entry.folder.name}.*/") if alone else ():
                        shutil.rmtree(left_behind, ignore_errors=True)
                    forget_unused(folder)
                    self._fill(entry, checksum)
        with contextlib.suppress(OSError):
            os.utime(entry.folder)
        return entry

    def _fill(self, entry: CacheEntry, checksum: str) -> None:
        # Where there are no locks, another process may be filling the same entry, so each has its own draft.
        with tempfile.TemporaryDirectory(prefix=f"{entry.folder.name}.", dir=entry.folder.parent) as work:
            draft, scratch = Path(work, "entry"), Path(work, "scratch")
            draft.mkdir()
            scratch.mkdir()
            CacheEntry(draft).write(self.convert(scratch), checksum)
            require(self.checksum() == checksum, LOG_CHANGED)
            if not entry.is_whole():
                shutil.rmtree(entry.folder, ignore_errors=True)
            try:
                draft.rename(entry.folder)
            except OSError:
                if not entry.is_whole():
                    raise


def _as_key(value: object) -> object:
    """A parameter as text, for the entry's name. A DataFrame is left out, since the checksum stands for it."""
    if isinstance(value, Mapping):
        return [(str(key), _as_key(item)) for key, item in value.items()]
    if isinstance(value, list | tuple):
        return list(map(_as_key, value))
    if value is None or is_frame(value):
        return None
    return repr(value) if isinstance(value, str | int | float) else as_names(value)
