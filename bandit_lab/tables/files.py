"""Finding, opening and identifying the user's files."""

import contextlib
import glob
import lzma
import os
import zipfile
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import pyarrow as pa

from bandit_lab.errors import BanditError, require
from bandit_lab.tables.names import natural_order

MAX_LINE_BYTES = 2**20
TOO_LONG = f"is longer than the limit of {MAX_LINE_BYTES:,} bytes"
_CODECS = {".gz": "gzip", ".bz2": "bz2", ".zst": "zstd", ".lz4": "lz4"}


def find_files(path: object) -> list[Path]:
    """The file of this name, or else those that match it as a glob, in natural order. A list keeps its own order."""
    if isinstance(path, list | tuple) and path:
        return [file for each in path for file in find_files(each)]
    require(isinstance(path, str | os.PathLike), f"A path must name a file or be a glob, not {path!r}.")
    named = Path(str(path)).expanduser()
    require(not named.is_dir(), f"{named} is a folder. Name a file, or several with a glob such as '{named / '*.gz'}'.")
    if named.is_file():
        return [named]
    matches = sorted(glob.glob(str(named), recursive=True), key=natural_order)  # noqa: PTH207
    files = [file for file in map(Path, matches) if file.is_file()]
    require(files, f"No file matches {named}" + ("." if named.is_absolute() else f" in {Path.cwd()}."))
    return files


def format_suffix(file: Path) -> str:
    """The suffix beneath any compression's, in lower case."""
    packed = file.suffix.lower() in (*_CODECS, ".xz", ".zip")
    return (file.with_suffix("") if packed else file).suffix.lower()


@contextlib.contextmanager
def reading(file: Path) -> Iterator[None]:
    """Name the file in whatever a library says of it."""
    try:
        yield
    except (OSError, EOFError, lzma.LZMAError, zipfile.BadZipFile, pa.ArrowException) as error:
        raise BanditError(f"Cannot read {file}: {str(error).strip()[:200]}") from error


@contextlib.contextmanager
def opened(file: Path) -> Iterator[Any]:
    """The file's bytes, decompressed as its suffix says."""
    suffix = file.suffix.lower()
    with reading(file), contextlib.ExitStack() as stack:
        if suffix == ".zip":
            archive = stack.enter_context(zipfile.ZipFile(file))
            names = [name for name in archive.namelist() if not name.endswith("/") and "__MACOSX" not in name]
            require(len(names) == 1, f"{file} holds {len(names)} files. Unpack it, and name those to read.")
            yield stack.enter_context(archive.open(names[0]))
        elif suffix == ".xz":
            yield stack.enter_context(lzma.open(file))
        else:
            yield stack.enter_context(pa.input_stream(str(file), compression=_CODECS.get(suffix)))


def whole_lines(file: Path) -> Iterator[tuple[int, bytes]]:
    """Chunks that end where a line or the file does, each with the number of its first line."""
    number, rest = 1, b""
    with opened(file) as stream:
        while data := stream.read(MAX_LINE_BYTES):
            data = rest + data
            # Only the line begun in an earlier read can be longer than one read.
            first_end = data.find(b"\n")
            require((len(data) if first_end < 0 else first_end) <= MAX_LINE_BYTES, f"{file}, line {number} {TOO_LONG}.")
            end = data.rfind(b"\n") + 1
            chunk, rest = data[:end], data[end:]
            if chunk:
                yield number, chunk
                number += chunk.count(b"\n")
    if rest:
        yield number, rest
