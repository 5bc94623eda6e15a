"""Writing, locking and identifying files."""

import contextlib
import errno
import hashlib
import os
import re
import shutil
import stat
import time
import uuid
from collections.abc import Iterable, Iterator
from pathlib import Path

import filelock
import platformdirs

from bandit_lab.errors import BanditError
from bandit_lab.versioning.fingerprint import digest
from bandit_lab.versioning.privacy import owner_only

# An entry of the cache is deleted after this long without use, and a draft that a killed process left, after a day.
UNUSED_DAYS, _DRAFT_DAYS = 30, 1
# Hashing a file of up to this many bytes takes a few milliseconds, so its checksum is not worth remembering.
_QUICKLY_HASHED = 2**20


def write_atomically(path: Path, content: bytes, durable: bool = False, mode: int | None = None) -> None:
    """Write a file that readers see whole or not at all. A `durable` one is on the disk before it takes its name."""
    path.parent.mkdir(parents=True, exist_ok=True)
    draft = path.with_name(f".{uuid.uuid4().hex}.tmp")
    try:
        with open(
            draft, "wb", opener=lambda name, flags: os.open(name, flags, 0o666 if mode is None else mode)
        ) as file:
            if mode is not None:
                os.fchmod(file.fileno(), mode)
            file.write(content)
            if durable:
                file.flush()
                os.fsync(file.fileno())
        draft.replace(path)
    finally:
        draft.unlink(missing_ok=True)


def keep_as_private_as(copy: Path, sources: Iterable[Path], destination: Path) -> None:
    """Leave `copy` to its owner alone, unless all its sources are open to whoever can reach its `destination` folder.

    Call this while the copy is still in a private draft folder, so that nobody can have opened it.
    """
    if not all(_is_open_to_all(source.resolve(), destination.resolve()) for source in sources):
        copy.chmod(copy.stat().st_mode & stat.S_IRWXU)


def _is_open_to_all(source: Path, destination: Path) -> bool:
    """Whether anyone can read `source`. A folder above both paths does not count, since it hides the copy too."""
    readable, passable = stat.S_IRGRP | stat.S_IROTH, stat.S_IXGRP | stat.S_IXOTH
    folders = (folder for folder in source.parents if not destination.is_relative_to(folder))
    needed = {source: readable} | dict.fromkeys(folders, passable)
    return source.exists() and all(path.stat().st_mode & bits == bits for path, bits in needed.items())


@contextlib.contextmanager
def locked(path: Path) -> Iterator[bool]:
    """Take turns with other processes. Some cluster file systems have no locks, and there this yields False at once."""
    with contextlib.ExitStack() as stack:
        held = False
        try:
            held = stack.enter_context(filelock.FileLock(path)) is not None
        except NotImplementedError:
            pass
        except OSError as error:
            if error.errno not in (errno.ENOLCK, errno.ENOSYS, errno.EOPNOTSUPP):
                raise
        yield held


def cache_folder() -> Path:
    return Path(os.environ.get("BANDIT_LAB_CACHE") or platformdirs.user_cache_dir("bandit-lab")).expanduser()


@contextlib.contextmanager
def caching(kind: str) -> Iterator[Path]:
    """The cache's folder for entries of this kind. What is written there is private, and a failure is explained."""
    folder = cache_folder() / kind
    try:
        with owner_only():
            folder.mkdir(parents=True, exist_ok=True)
            # The folder may have been made with a wider mode, or be on a file system that has no modes.
            with contextlib.suppress(OSError):
                folder.chmod(stat.S_IRWXU)
            yield folder
    except OSError as error:
        advice = "Set BANDIT_LAB_CACHE to a folder that can be written and has room."
        raise BanditError(f"Cannot cache the log in {folder}: {error}. {advice}") from error


def forget_unused(folder: Path) -> None:
    """Delete the entries of the cache that nothing has used lately, and the drafts that killed processes left."""
    for entry in folder.glob("[0-9a-f]" * len(digest()) + "*"):
        with contextlib.suppress(OSError):
            days_unused = (time.time() - entry.stat().st_mtime) / 86_400
            if entry.suffix != ".lock" and days_unused > (_DRAFT_DAYS if entry.suffix else UNUSED_DAYS):
                shutil.rmtree(entry) if entry.is_dir() else entry.unlink()


def file_stamp(file: Path) -> tuple[int, int, int]:
    status = file.stat()
    return status.st_size, status.st_mtime_ns, status.st_ctime_ns


def sha256_of(file: Path) -> str:
    with file.open("rb") as stream:
        return hashlib.file_digest(stream, "sha256").hexdigest()


def file_checksum(file: Path) -> str:
    """The SHA-256 of a file. That of a large file is remembered until its size or times change."""
    stamp = file_stamp(file)
    if stamp[0] <= _QUICKLY_HASHED:
        return sha256_of(file)
    memo = cache_folder() / "checksums" / digest(str(file.resolve()), *stamp)
    with contextlib.suppress(OSError):
        if re.fullmatch(b"[0-9a-f]{64}", known := memo.read_bytes()):
            return known.decode()
    checksum = sha256_of(file)
    with contextlib.suppress(OSError), owner_only():
        write_atomically(memo, checksum.encode())
    return checksum
