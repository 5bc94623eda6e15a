"""The files that some code names. The audit hook misses a file that is opened from C, or only tested for."""

import contextlib
import os
from collections.abc import Iterable
from pathlib import Path


def named_files(strings: set[str], folders: Iterable[Path]) -> set[str]:
    """The files that these strings lead to from these folders, alone or joined, as in `here / "data" / "a.csv"`."""
    paths = {text for text in strings if Path(text).name not in (text, "", "..")}
    waiting = {Path(os.path.normpath(folder / text)) for folder in folders for text in (".", *paths)}
    files: set[Path] = set()
    visited: set[Path] = set()
    while waiting:
        path = waiting.pop()
        # A string may be too long for a path, or hold a character that no path can.
        with contextlib.suppress(OSError, ValueError):
            if path.is_file():
                files.add(path)
            elif path.is_dir() and path.resolve() not in visited:
                visited.add(path.resolve())
                waiting.update(entry for entry in path.iterdir() if entry.name in strings)
                files.update(_parquet_dataset(path) or ())
    return set(map(str, files))


def _parquet_dataset(folder: Path) -> list[Path] | None:
    """The files of a folder that pyarrow would read as one table. None means that it holds something else."""
    files = []
    for entry in (entry for entry in folder.iterdir() if not entry.name.startswith((".", "_"))):
        # A partition's folder is named as in `country=de`.
        if "=" in entry.name and entry.is_dir() and (below := _parquet_dataset(entry)) is not None:
            files += below
        elif entry.suffix in (".parquet", ".pq"):
            files.append(entry)
        else:
            return None
    return [file for file in files if file.is_file()]
