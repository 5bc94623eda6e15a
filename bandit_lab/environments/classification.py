"""A labelled table as a bandit: the actions are the classes, and only the true one pays."""

import functools
from collections.abc import Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import NamedTuple

import numpy as np

from bandit_lab.core.arrays import Floats, Ints, ints
from bandit_lab.core.paths import DATA
from bandit_lab.core.seeds import stream
from bandit_lab.environments.world import TRUE_LABEL, Block, World
from bandit_lab.errors import MissingParameters, require, require_choice, warn
from bandit_lab.policies.features import stumps
from bandit_lab.tables.encoder_fitter import EncoderFitter
from bandit_lab.tables.labels import Labels, blank, label_ids
from bandit_lab.tables.names import as_names
from bandit_lab.tables.rows import BadRows
from bandit_lab.tables.table import Dialect, Table, data_checksum

DATASETS = ("ecoli", "glass", "letter", "optdigits", "pendigits", "satimage", "vehicle", "yeast")
MAX_ENCODED_CELLS = 200_000_000


class LabelledTable(NamedTuple):
    """The arrays are shared by every trial of a process, so they are read-only."""

    contexts: Floats
    """Standardised features, then the constant 1."""
    labels: Ints
    names: tuple[str, ...]
    """The name of each label."""


@dataclass(frozen=True)
class Classification:
    """A labelled table as a bandit. The rows come in an order drawn under the seed, and in a new one on each pass.

    Args:
        dataset: A bundled UCI set, which is used unless `path` is given.
        path: Your own table: a file or a glob.
        label: The column of classes.
        features: The columns of the context. By default, all but the label and those under `ignore`.
        ignore: Columns to leave out of the default features.
        categorical: Features whose numbers are names, such as postcodes.
        encoding: The encoding of delimited text, such as `cp1252`.
        decimal_comma: Whether `1,234` is a little over one. By default the file's other numbers decide.
        skip_bad_rows: Whether to count and skip bad rows, instead of stopping at the first.
    """

    dataset: str = "pendigits"
    path: str | Path | None = None
    label: str | None = None
    features: Sequence[str] | None = None
    ignore: Sequence[str] = ()
    categorical: Sequence[str] = ()
    encoding: str = "utf-8"
    decimal_comma: bool | None = None
    skip_bad_rows: bool = False

    def __post_init__(self) -> None:
        if self.path is None:
            require_choice("dataset", self.dataset, DATASETS)
        else:
            require(isinstance(self.path, str | Path), "path must name a file or be a glob.")
            if self.label is None:
                raise MissingParameters(f"Name the column of classes in {self.path} with", {"label": "NAME"})

    @property
    def horizon(self) -> int:
        return len(self.table().labels)

    def checksum(self) -> str:
        return data_checksum(self._path)

    def table(self) -> LabelledTable:
        """The rows in the order of the file."""
        features = None if self.features is None else tuple(as_names(self.features))
        ignore, categorical = tuple(as_names(self.ignore)), tuple(as_names(self.categorical))
        return _read(replace(self, features=features, ignore=ignore, categorical=categorical), self.checksum())

    def start(self, seed: int, horizon: int) -> World:
        contexts, labels, names = self.table()

        @functools.lru_cache(maxsize=1)
        def order(lap: int) -> Ints:
            return stream(seed, f"shuffle {lap}").permutation(len(labels))

        def block(t: Ints) -> Block:
            laps, places = np.divmod(t, len(labels))
            rows = np.empty_like(t)
            for lap in np.unique(laps).tolist():
                rows[laps == lap] = order(lap)[places[laps == lap]]
            rewards = np.zeros((len(t), len(names)))
            rewards[np.arange(len(t)), labels[rows]] = 1.0
            return Block(rewards, contexts=contexts[rows])

        return World(len(names), block, contexts.shape[1], policies=stumps, comparator=TRUE_LABEL, action_labels=names)

    @property
    def _path(self) -> str | Path:
        return DATA / "uci" / f"{self.dataset}.csv.gz" if self.path is None else self.path


@functools.lru_cache(maxsize=len(DATASETS))
def _read(source: Classification, checksum: str) -> LabelledTable:
    """`checksum` is an argument so that an edited file is read again."""
    label = "class" if source.label is None else str(source.label)
    dialect = Dialect(source.encoding, source.decimal_comma, source.skip_bad_rows)
    table = Table(source._path, [label, *(source.features or ())], [label, *source.categorical], dialect)
    features = table.feature_columns(source.features, [label, *source.ignore])
    require(not any(table.same_column(label, name) for name in features), f"The label {label!r} cannot be a feature.")
    fitter, labels, bad = (
        EncoderFitter(table, features, source.categorical),
        Labels(table.name, label),
        BadRows(dialect.skip_bad_rows),
    )
    too_large = (
        f"{table.name} has over {MAX_ENCODED_CELLS:,} cells once encoded, which is the limit. Use a sample of it."
    )
    blocks, size = [], 0
    for rows in table.blocks([label, *features], bad):
        if (unlabelled := blank(rows.column(label))).any():
            bad.reject(rows.fault(unlabelled, label, "is not a label"), int(unlabelled.sum()))
        blocks.append(rows := rows.where(~unlabelled))
        require((size := size + len(rows)) * len(features) <= MAX_ENCODED_CELLS, too_large)
        labels.add(rows.column(label))
        fitter.add(rows)
    table.require_rows(size, bad)
    names, (encoder, notes) = labels.in_order(), fitter.encoder()
    require(len(names) > 1, f"{labels.place} has the single class {names[0]!r}, so there is nothing to choose.")
    require(size * len(encoder.names) <= MAX_ENCODED_CELLS, too_large)
    for note in (*bad.notes(), *labels.notes(), *notes):
        warn(note)
    contexts = np.concatenate([encoder.encode_rows(rows) for rows in blocks])
    classes = ints(np.concatenate([label_ids(rows.column(label), names) for rows in blocks]))
    contexts.flags.writeable = classes.flags.writeable = False
    return LabelledTable(contexts, classes, names)
