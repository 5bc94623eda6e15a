"""The source files and libraries that some code imports, found without running it."""

import dis
import functools
import sys
from collections.abc import Iterable, Iterator
from pathlib import Path
from types import CodeType

from bandit_lab.compiler.fingerprint import names_in
from bandit_lab.compiler.origins import is_installed, is_own, is_users, locations, package_of, users_modules
from bandit_lab.runner.watching import checksum_of

# Code that mentions any of these may import a module by a name that it computes.
_IMPORTS_BY_NAME = {"import_module", "__import__", "resolve_name", "modules"}


class Imports:
    """Grows to hold everything that can be imported from what is added, at the top of a file or inside a function.

    The audit hook cannot tell this by itself, because importing a module that is already loaded raises no event.
    """

    def __init__(self) -> None:
        self.sources: set[str] = set()
        self.libraries: set[str] = set()
        self.strings: set[str] = set()
        """The strings that are written out in the `sources`."""

    def add_source(self, file: str) -> None:
        if file not in self.sources and Path(file).is_file():
            self.sources.add(file)
            self.add_imports_of(file)
            self.strings.update(_strings_in(_compiled(file, checksum_of(file))))

    def add_imports_of(self, file: str) -> None:
        if code := _compiled(file, checksum_of(file)):
            self.add_code(code)

    def add_code(self, code: CodeType) -> None:
        for level, name in _import_statements(code):
            if level:
                self._add_below(list(Path(code.co_filename).absolute().parents)[level - 1 : level], name.split("."))
            else:
                self.add_module(name)
        if _IMPORTS_BY_NAME & names_in(code):
            for name in users_modules():
                self.add_module(name)

    def add_module(self, name: str) -> None:
        """The last part of `name` may be a member of a module."""
        package, *parts = name.split(".")
        if is_own(name) or package == "__main__":
            return
        found = locations(package)
        if any(map(is_installed, found)):
            self.libraries.update({package} - sys.stdlib_module_names)
            # An installed plug-in is both: it has a version, and its source counts as the user's.
            if package not in sys.modules or not is_users(package_of(name)):
                return
        for location in found:
            self.add_source(location)
        self._add_below(map(Path, found), parts)

    def _add_below(self, folders: Iterable[Path], parts: list[str]) -> None:
        for folder in folders:
            self.add_source(str(folder / "__init__.py"))
            if parts and parts[0]:
                self.add_source(str(folder / f"{parts[0]}.py"))
                self._add_below([folder / parts[0]], parts[1:])


@functools.lru_cache(maxsize=1024)
def _compiled(file: str, checksum: str) -> CodeType | None:
    try:
        return compile(Path(file).read_bytes(), file, "exec", dont_inherit=True) if file.endswith(".py") else None
    except (SyntaxError, ValueError, OSError):  # The import itself will say what is wrong, if it is ever reached.
        return None


def _strings_in(constant: object) -> Iterator[str]:
    if isinstance(constant, str):
        yield constant
    elif isinstance(constant, CodeType | tuple | frozenset):
        for inner in constant.co_consts if isinstance(constant, CodeType) else constant:
            yield from _strings_in(inner)


def _import_statements(code: CodeType) -> Iterator[tuple[int, str]]:
    """Each name that is imported, with the number of dots before it."""
    steps = [step for step in dis.get_instructions(code) if step.opname != "EXTENDED_ARG"]
    for level, members, step in zip(steps, steps[1:], steps[2:], strict=False):
        if step.opname == "IMPORT_NAME":
            for member in members.argval or [""]:
                yield level.argval, ".".join(filter(None, [step.argval, member]))
    for inner in code.co_consts:
        if isinstance(inner, CodeType):
            yield from _import_statements(inner)
