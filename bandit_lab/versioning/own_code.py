"""Finds the files of bandit-lab that a module can run or read, so that a cache is keyed on those alone.

A module *reaches* what its import statements name, and whatever those modules reach in turn. A module counts by the
checksum of its syntax, so a comment changes no key, and a data file counts by its bytes.
"""

import functools
import importlib.util
import json
import os
import pkgutil
import sys
from collections.abc import Iterable, Iterator
from pathlib import Path
from typing import NamedTuple

from bandit_lab.versioning.origins import OWN_PACKAGE, is_own
from bandit_lab.versioning.syntax import Syntax, read_with_index, sha256

_PACKAGE = Path(__file__).parents[1]
_STUDIES = "bandit_lab.experiments"
# These start runs or report on them, so a user's trial is not taken to depend on them.
_TOP_LAYERS = ("__main__", "agent", "analysis", "api", "cli", "composing", "experiments", "ledger", "testing")
# What import statements cannot show. `build_learner` finds any learner or policy class by its name, and `DATA` is the
# folder of the bundled data sets.
_PACKAGES_BEHIND = {"build_learner": ("bandit_lab.algorithms", "bandit_lab.policies")}
_FOLDER_BEHIND = {"DATA": "data"}
_NOT_DATA = (".py", ".pyi", ".md", ".typed")

Checksums = dict[str, str]
"""The checksum of each module by its dotted name, and of each data file by its path."""


class _Module(NamedTuple):
    file: Path
    source: bytes


@functools.cache
def own_version(modules: frozenset[str], with_users_code: bool = False) -> str:
    """A checksum of all that these modules reach.

    A user's Python may ask for any built-in by name, so `with_users_code` adds everything below the reports.
    """
    reached = reached_from(modules) | _checksums(_below_the_reports() if with_users_code else ())
    return sha256(json.dumps(reached).encode())


def reached_from(modules: Iterable[str]) -> Checksums:
    """The modules and data files that these modules can run or read. A package stands for every module in it."""
    reached: set[str] = set()
    waiting = set().union(*(_contents()[name] | _loaded_by(name) for name in modules))
    while waiting:
        reached |= waiting
        waiting = set().union(*map(_imported_by, waiting)) - reached
    return _checksums(reached)


def own_code() -> str:
    """The manifest's checksum of bandit-lab. It is taken from bytes, which every version of Python reads alike."""
    return sha256(b"".join(_modules()[name].source for name in _below_the_reports()))[:20]


@functools.cache
def imports_of(module: str) -> list[str]:
    """The absolute names in the import statements of one of bandit-lab's modules."""
    if module not in _modules():
        return []
    package = module if _modules()[module].file.stem == "__init__" else module.rpartition(".")[0]
    return [importlib.util.resolve_name(name, package) for name in _syntax()[module].imports]


def _below_the_reports() -> list[str]:
    above = set().union(*(_contents().get(f"{OWN_PACKAGE}.{name}", ()) for name in _TOP_LAYERS))
    return [name for name in _modules() if name not in above]


def _checksums(modules: Iterable[str]) -> Checksums:
    checksums = {}
    for module in sorted(modules):
        checksums[module] = _syntax()[module].checksum
        checksums |= _data_read_by(module)
    return checksums


@functools.cache
def _imported_by(module: str) -> set[str]:
    """The modules that one module's import statements reach directly."""
    names = list(filter(is_own, imports_of(module)))
    names += [package for name in names for package in _PACKAGES_BEHIND.get(name.rpartition(".")[2], ())]
    return set().union(*map(_loaded_by, names))


@functools.cache
def _loaded_by(name: str) -> set[str]:
    """The modules that importing a package, a module or a member gives access to, with the packages above them."""
    parent, _, member = name.rpartition(".")
    if parent == OWN_PACKAGE and name not in _contents():  # A public name, which the package imports on first use.
        return _loaded_by(getattr(getattr(sys.modules[parent], member, None), "__module__", OWN_PACKAGE))
    return _contents().get(name, set()) | (_prefixes(name) & _modules().keys())


@functools.cache
def _contents() -> dict[str, set[str]]:
    """The modules in each package, at any depth. A module holds only itself."""
    contents: dict[str, set[str]] = {}
    for module in _modules():
        for prefix in _prefixes(module):
            contents.setdefault(prefix, set()).add(module)
    return contents


def _prefixes(name: str) -> set[str]:
    parts = name.split(".")
    return {".".join(parts[: last + 1]) for last in range(len(parts))}


@functools.cache
def _data_read_by(module: str) -> Checksums:
    members = {name.rpartition(".")[2] for name in imports_of(module)}
    folders = [_PACKAGE / folder for member, folder in _FOLDER_BEHIND.items() if member in members]
    # The package's own `__file__` only finds the stub of its public names.
    if _syntax()[module].mentions_own_path and module != OWN_PACKAGE:
        folders.append(_modules()[module].file.parent)
    return {name: checksum for folder in folders for name, checksum in _data_in(folder).items()}


@functools.cache
def _data_in(folder: Path) -> Checksums:
    files = (file for file in _files_in(folder) if file.suffix not in _NOT_DATA)
    return {file.relative_to(folder.parent).as_posix(): sha256(file.read_bytes()) for file in files}


@functools.cache
def _modules() -> dict[str, _Module]:
    """Every module's source. All are read at one moment, so a later edit cannot relabel code that is already loaded."""
    (studies,) = pkgutil.resolve_name(_STUDIES).__path__
    modules = {}
    for package, folder in ((OWN_PACKAGE, _PACKAGE), (_STUDIES, Path(studies))):
        for file in _files_in(folder):
            if file.suffix == ".py":
                path = str(file).removeprefix(str(folder)).removesuffix(".py").removesuffix(f"{os.sep}__init__")
                modules[package + path.replace(os.sep, ".")] = _Module(file, file.read_bytes())
    return modules


def _files_in(folder: Path) -> Iterator[Path]:
    """In a fixed order, and without hidden files. `_shipped` is where a wheel keeps the studies and the configs."""
    for entry in sorted(os.scandir(folder), key=lambda entry: entry.name) if folder.is_dir() else ():
        if not entry.name.startswith((".", "__pycache__", "_shipped")):
            yield from _files_in(folder / entry.name) if entry.is_dir() else [folder / entry.name]


@functools.cache
def _syntax() -> dict[str, Syntax]:
    return read_with_index({name: module.source for name, module in _modules().items()}, _PACKAGE)
