"""A run's folder: `manifest.json`, and `trials/<key>/*.parquet` with one row per seed.

A file is named for its bytes, so a damaged one is recognised, and two runs that write the same trials cannot clash.
"""

import hashlib
import json
import os
import uuid
from pathlib import Path
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq

from bandit_lab.errors import BanditError, require, warn

FORMAT = 1
MANIFEST = "manifest.json"


def write_atomically(path: Path, content: bytes, durable: bool = False) -> None:
    path.parent.mkdir(parents=True, exist_ok=True)
    draft = path.with_name(f".{uuid.uuid4().hex}.tmp")
    try:
        with draft.open("wb") as file:
            file.write(content)
            if durable:
                file.flush()
                os.fsync(file.fileno())
        draft.replace(path)
    finally:
        draft.unlink(missing_ok=True)


def encode(records: list[dict[str, Any]]) -> bytes:
    """The Parquet file of some trials. A curve becomes a list column."""
    columns = {}
    for name in {name: None for record in records for name in record}:
        values: list[Any] = [record.get(name) for record in records]
        if isinstance(values[0], np.ndarray):
            columns[name] = pa.FixedSizeListArray.from_arrays(_arrow(np.concatenate(values)), len(values[0]))
        else:
            columns[name] = pa.array(values)
    sink = pa.BufferOutputStream()
    pq.write_table(pa.table(columns), sink, use_dictionary=False, write_statistics=False)
    return sink.getvalue().to_pybytes()


def _arrow(values: np.ndarray) -> pa.Array:
    return pa.Array.from_buffers(pa.float64(), len(values), [None, pa.py_buffer(values)])


def save(folder: Path, key: str, content: bytes) -> None:
    write_atomically(folder / "trials" / key / f"{_name(content)}.parquet", content)


def read(folder: Path, key: str, seeds: range, curve: str | None = None, repair: bool = False) -> pa.Table:
    """The stored trials among `seeds`, in order and once each: their numbers, and perhaps one of their curves.

    `repair` deletes a damaged file instead of only passing over it.
    """
    tables = []
    for path in sorted((folder / "trials" / key).glob("*.parquet")):
        content = path.read_bytes()
        if _name(content) != path.stem:
            if repair:
                path.unlink(missing_ok=True)
            warn(
                f"{folder / 'trials'} had a damaged file. Running {'now' if repair else 'again'} recomputes its trials."
            )
            continue
        file = pq.ParquetFile(pa.BufferReader(content))
        names = [name for name in file.schema_arrow.names if name == curve or not name.endswith("_curve")]
        tables.append(file.read(names, use_threads=False))
    if not tables:
        return pa.table({"seed": pa.array([], pa.int64())})
    table = pa.concat_tables(tables, promote_options="permissive")
    found, first = np.unique(table["seed"].to_numpy(), return_index=True)
    return table.take(first[(found >= seeds.start) & (found < seeds.stop)])


def _name(content: bytes) -> str:
    return hashlib.sha256(content).hexdigest()[:24]


def write_manifest(folder: Path, manifest: dict[str, Any]) -> None:
    write_atomically(folder / MANIFEST, json.dumps({"format": FORMAT, **manifest}).encode(), durable=True)


def read_manifest(path: Path) -> dict[str, Any]:
    path = path / MANIFEST if path.is_dir() else path
    require(path.is_file(), f"There is no stored run at {path}. Run the experiment first.")
    try:
        manifest = json.loads(path.read_bytes())
        newer = manifest["format"] > FORMAT
    except (ValueError, KeyError, TypeError):
        raise BanditError(f"{path} is not a manifest, or is damaged. Running the same command rewrites it.") from None
    require(not newer, f"{path} was written by a later bandit-lab. Upgrade to open it.")
    return manifest
