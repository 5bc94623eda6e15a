"""What a setting's trials depend on, which decides whether stored ones can be used again.

The *key* covers the config, the data, bandit-lab's own code, the libraries, and the user's objects in memory. The
user's *files* are recorded with each batch, because some become known only as it runs. A stored batch counts if its
key is the same and all its files still have the same bytes.
"""

import contextlib
import os
import sys
from collections.abc import Iterable, Mapping
from pathlib import Path
from types import FunctionType, SimpleNamespace
from typing import Any

import numpy as np

from bandit_lab.compiler import jit
from bandit_lab.compiler.fingerprint import Walk, digest, library_stamp
from bandit_lab.compiler.origins import is_own, is_users, users_modules
from bandit_lab.core.components import TARGET
from bandit_lab.errors import BanditError, warn
from bandit_lab.protocols.trial import TrialConfig
from bandit_lab.runner.imports import Imports
from bandit_lab.runner.provenance import computing_versions, library_versions
from bandit_lab.runner.watching import CHANGING, WRITTEN, Seen, at_import, checksum_of

_PLAIN = (type(None), bool, int, float, str)
_DATA = (*_PLAIN, bytes, tuple, list, dict, set, frozenset, np.ndarray, np.generic, SimpleNamespace, Path)


class Code:
    """The code and live objects in a config, with all that they reach. Many settings of a run share one."""

    def __init__(self, objects: list[Any]) -> None:
        self.imports, walk = Imports(), Walk()
        parts = [walk.fingerprint(objects)]
        self.strings = set(walk.strings)
        self.is_built_in = all(is_own(getattr(each, "__module__", None)) for each in objects if not _is_data(each))
        self.is_built_in &= not (walk.users_code or walk.namespaces)
        for file in walk.own_files:
            self.imports.add_imports_of(file)
        parts += self._describe_modules(walk)
        for cache in walk.caches:
            cache.cache_clear()  # Otherwise it would neither see a changed file, nor show which files it reads.
        self.is_compiled = any(isinstance(each, type) and jit.is_marked(each) for each in walk.users_code)
        libraries = sorted((walk.libraries | self.imports.libraries) - sys.stdlib_module_names)
        self.versions = library_versions(libraries)
        stamps = [] if self.is_built_in else list(map(library_stamp, libraries))
        self.fingerprint = digest(parts, computing_versions(), self.versions, stamps)
        self.filenames = {each.__code__.co_filename for each in walk.users_code if isinstance(each, FunctionType)}
        """These include the made-up names of a notebook's cells."""
        self.script = next((each.get("__file__") for each in walk.namespaces.values() if _is_main(each)), None)

    def _describe_modules(self, walk: Walk) -> list[str]:
        """Follow imports and live objects in turn, until neither leads to another of the user's modules."""
        loaded = {namespace["__file__"]: namespace for namespace in users_modules().values()}
        self.loaded_files = set(loaded)
        described: dict[int, str] = {}
        scanned: set[object] = set()
        while True:
            for function in [
                each for each in walk.users_code if isinstance(each, FunctionType) and each not in scanned
            ]:
                scanned.add(function)
                # A whole script is not scanned, or a helper of its plots would count too.
                if _is_main(function.__globals__) or not function.__globals__.get("__file__"):
                    self.imports.add_code(function.__code__)
            reached = [
                *walk.namespaces.values(),
                *(loaded[file] for file in sorted(self.imports.sources) if file in loaded),
            ]
            namespace = next((each for each in reached if id(each) not in described and not _is_main(each)), None)
            if namespace is None:
                return list(described.values())
            if file := namespace.get("__file__"):
                self.imports.add_source(os.path.abspath(file))  # noqa: PTH100
                self.imports.add_module(namespace.get("__name__", ""))
            described[id(namespace)] = walk.fingerprint(_state_of(namespace))


def _is_main(namespace: Mapping[str, Any]) -> bool:
    return namespace.get("__name__") == "__main__"


def _is_data(value: object) -> bool:
    return isinstance(value, _DATA) or hasattr(type(value), "iloc")


def _state_of(namespace: Mapping[str, Any]) -> dict[str, Any]:
    """A module's globals, which a program may have changed since its file was loaded."""
    return {
        name: value
        for name, value in sorted(namespace.items())
        if not name.startswith("__") and (_is_data(value) or is_users(_module_of(value)))
    }


def _module_of(value: Any) -> str:
    return (value if isinstance(value, type | FunctionType) else type(value)).__module__


class Dependencies:
    """One setting's fingerprint, and the checksums of the user's files that its trials are known to use."""

    def __init__(self, config: TrialConfig, shared: dict[tuple, Code]) -> None:
        """`shared` lasts for one run, so that code which many settings use is examined once."""
        objects: list[Any] = []
        strings: set[str] = set()
        skeleton = _skeleton(config.for_manifest(), objects, strings)
        if (identity := tuple(map(id, objects))) not in shared:
            shared[identity] = Code(objects)
        self.code = shared[identity]
        self.fingerprint = digest(skeleton, self.code.fingerprint)
        self.sources, self.files = set(self.code.imports.sources), Seen()
        self._required: set[str] = set()
        if not self.code.is_built_in:
            self._add_known_files(strings | self.code.strings)

    def _add_known_files(self, strings: Iterable[str]) -> None:
        for source in self.sources:
            self._add_source(source)
        if (script := self.code.script) and Path(script).is_file():
            self.sources.add(script := os.path.abspath(script))  # noqa: PTH100
            self.files.add(script, digest(_lines_that_have_run(script)))
        # A library may open a file from C, which the audit hook cannot see. So a file counts if it is merely named.
        named = {os.path.abspath(text) for text in strings if os.path.isfile(text)}  # noqa: PTH100, PTH113
        for path in named - self.files.checksums.keys():
            self.files.add(path, checksum_of(path))
        self._required = self.sources | named

    def _add_source(self, source: str) -> None:
        is_loaded = source in at_import or source in self.code.loaded_files
        if not is_loaded:
            self.files.add(source, checksum_of(source))
            return
        for path, checksum in at_import.setdefault(source, Seen({source: checksum_of(source)})).checksums.items():
            self.files.add(path, checksum)
            if checksum not in (WRITTEN, checksum_of(path)):
                warn(f"{portable(path)} has changed since it was loaded. The old version runs until you reload it.")

    def learn(self, seen: Seen, in_whole_run: Seen) -> None:
        """Add what was `seen` while some of this setting's trials were built or run.

        Code may keep a file's content for later. So whatever this code has opened `in_whole_run` counts too.
        """
        if self.code.is_built_in:
            return
        imports = Imports()
        for name in seen.unpickled:
            imports.add_module(name)
        for source in seen.sources - self.sources:
            imports.add_source(source)
        for source in imports.sources - self.sources:
            self._add_source(source)
        self.sources |= imports.sources
        for reader in self.sources | self.code.filenames:
            for path in in_whole_run.opened_by.get(reader, ()):
                self.files.add(path, in_whole_run.checksums[path])
        for path, checksum in seen.checksums.items():
            self.files.add(path, checksum)
        if changing := [
            path
            for path, checksum in self.files.checksums.items()
            if checksum == CHANGING and path not in in_whole_run.may_change
        ]:
            raise BanditError(
                f"{portable(changing[0])} changed during the run, or since it was loaded. "
                "No trial that used the new version was stored. Run again, in a new Python if this is a notebook."
            )

    def record(self) -> dict[str, str] | None:
        """What is stored beside a batch."""
        return None if self.code.is_built_in else {portable(path): each for path, each in self.files.checksums.items()}

    def accepts(self, record: Mapping[str, str] | None) -> bool:
        """Whether a batch that was stored with this record is what the trials would give now."""
        if record is None:
            return self.code.is_built_in
        then = {os.path.abspath(path): checksum for path, checksum in record.items()}  # noqa: PTH100
        read = {path: checksum for path, checksum in then.items() if checksum != WRITTEN}
        now = {path: self.files.checksums.get(path) or checksum_of(path) for path in read}
        if now != read or CHANGING in read.values() or not self._required <= then.keys():
            return False
        for path, checksum in then.items():
            self.files.add(path, checksum)
        self.sources |= {path for path in read if path.endswith(".py")}
        return True


def portable(path: str) -> str:
    """A path inside the current folder is kept relative, so that a copy of the project looks at its own files."""
    with contextlib.suppress(ValueError):
        return Path(path).relative_to(Path.cwd()).as_posix()
    return path


def _skeleton(value: Any, objects: list[Any], strings: set[str]) -> object:
    """The plain data in a config. Anything else is moved to `objects`."""
    if type(value) is dict:
        # Beside a target, `name` is only a label, and the order of the parameters means nothing.
        keys = sorted(value.keys() - {"name"}) if TARGET in value else value
        return [(_skeleton(key, objects, strings), _skeleton(value[key], objects, strings)) for key in keys]
    if type(value) in (list, tuple):
        return type(value).__name__, [_skeleton(item, objects, strings) for item in value]
    if type(value) in _PLAIN:
        strings.update([value] if isinstance(value, str) else [])
        return value
    objects.append(value)
    return ...


def _lines_that_have_run(script: str) -> list[bytes]:
    """A script counts down to the statement that started the run. The plots below that cannot have changed a trial."""
    lines, frame = Path(script).read_bytes().splitlines(), sys._getframe()
    while frame.f_back and not (frame.f_code.co_name == "<module>" and _is_main(frame.f_globals)):
        frame = frame.f_back
    return lines[: frame.f_lineno - 1] if frame.f_globals.get("__file__") == script else lines
