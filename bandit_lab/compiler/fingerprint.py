"""Names code by what it does, so that stored trials and machine code can never outlive an edit.

The walk starts from loaded objects, not from files: it follows every global that a function mentions. An edit
therefore changes the fingerprint of just what can reach it, and a class typed into a notebook has one too.
"""

import contextlib
import copyreg
import dataclasses
import functools
import hashlib
import importlib
import site
import sys
import sysconfig
from collections.abc import Iterator, Mapping
from pathlib import Path
from types import CodeType, FunctionType, MethodType, ModuleType
from typing import Any

import joblib
import numpy as np

_LIBRARY_FOLDERS = (sysconfig.get_path("stdlib"), *site.getsitepackages(), site.getusersitepackages())
# Written by Python or by pickling, not by the class's author.
_CLASS_BOOKKEEPING = {
    *("__module__", "__doc__", "__dict__", "__weakref__", "__annotations__", "__orig_bases__", "__parameters__"),
    *("__firstlineno__", "__slotnames__", "__slots__", "__static_attributes__", "__annotate_func__", "_abc_impl"),
    *("__annotations_cache__", "__dataclass_fields__", "__dataclass_params__", "__abstractmethods__", "__repr__"),
}
_own_packages = {"bandit_lab", "__main__"}
# What this module and the compiler remember, which changes as a process runs.
_MEMORIES = {"_own_packages", "_entries", "_by_version", "_entry_point"}


def digest(*parts: object) -> str:
    return hashlib.sha256(repr(parts).encode()).hexdigest()[:20]


def fingerprint(*objects: object) -> str:
    """A digest of data, and of all the code that the functions and classes among it can reach."""
    return digest(_Walk().describe(objects))


def adopt(plug_in: object) -> None:
    """Follow the code of a learner's or an environment's package, even if it is installed like a library."""
    package = str(getattr(plug_in, "__module__", "")).partition(".")[0]
    if package not in sys.stdlib_module_names:
        _own_packages.add(package)


def is_library(module_name: str | None) -> bool:
    """Whether a module is someone else's installed code, which its version identifies."""
    module = sys.modules.get(module_name or "")
    if module is None or module.__name__.partition(".")[0] in _own_packages:
        return False
    if file := getattr(module, "__file__", None):
        return file.startswith(_LIBRARY_FOLDERS)
    folders = getattr(module, "__path__", ())
    return module.__spec__ is not None and all(folder.startswith(_LIBRARY_FOLDERS) for folder in folders)


def is_users(module_name: str) -> bool:
    return module_name.partition(".")[0] != "bandit_lab" and not is_library(module_name)


def names_in(code: CodeType) -> set[str]:
    return set(code.co_names).union(*(names_in(inner) for inner in code.co_consts if isinstance(inner, CodeType)))


def attributes_of(module: ModuleType, names: set[str]) -> dict[str, Any]:
    return {name: getattr(module, name) for name in sorted(names.intersection(dir(module)))}


def _mentioned_by(function: FunctionType) -> Iterator[object]:
    """The globals, attributes of modules, local imports of this package and enclosed values that `function` uses."""
    names, opened = names_in(function.__code__) - _MEMORIES, []
    found = [function.__globals__[name] for name in sorted(names) if name in function.__globals__]
    found += [importlib.import_module(name) for name in sorted(names) if name.startswith("bandit_lab.")]
    for value in found:
        if not isinstance(value, ModuleType) or is_library(value.__name__):
            yield value
        elif value not in opened:
            opened.append(value)
            found.extend(attributes_of(value, names).values())
    for cell in function.__closure__ or ():
        with contextlib.suppress(ValueError):  # The variable has no value yet.
            yield cell.cell_contents


class _Walk:
    def __init__(self) -> None:
        self.code_seen: dict[object, int] = {}
        self.inside: set[int] = set()

    def describe(self, value: Any) -> object:
        if value is None or isinstance(value, str | bytes | int | float | Path):
            return repr(value)
        if isinstance(value, type | FunctionType):
            return self.code(value)
        if id(value) in self.inside:
            return "itself"
        self.inside.add(id(value))
        description = self.data(value)
        self.inside.remove(id(value))
        return description

    def code(self, value: type | FunctionType) -> object:
        if is_library(value.__module__):
            return value.__module__, value.__qualname__, _version(value.__module__)
        if value in self.code_seen:
            return self.code_seen[value]
        self.code_seen[value] = len(self.code_seen)
        if isinstance(value, type):
            members = {name: member for name, member in vars(value).items() if name not in _CLASS_BOOKKEEPING}
            return self.describe([value.__name__, value.__bases__, members])
        return self.describe([value.__code__, value.__defaults__, value.__kwdefaults__, list(_mentioned_by(value))])

    def data(self, value: Any) -> object:
        if isinstance(value, CodeType):
            return value.co_code, value.co_names, self.describe(value.co_consts)
        if isinstance(value, Mapping):
            return [(repr(key), self.describe(value[key])) for key in sorted(value, key=repr)]
        if isinstance(value, tuple | list):
            own_class = type(value) if hasattr(value, "_fields") else None
            return [self.describe(item) for item in (own_class, *value)]
        if isinstance(value, set | frozenset):
            return sorted(map(repr, value))
        if isinstance(value, ModuleType):
            return value.__name__, _version(value.__name__)
        if isinstance(value, np.ndarray | np.generic) or hasattr(value, "to_numpy"):
            return joblib.hash(value)
        return self.describe([type(value), _parts_of(value)])


def _parts_of(value: Any) -> object:
    """What an object is made of. For most, that is what pickling would save."""
    if isinstance(value, property | functools.cached_property | functools.partial | MethodType):
        return [getattr(value, name, None) for name in ("fget", "func", "args", "keywords", "__func__", "__self__")]
    if hasattr(value, "__wrapped__"):
        return value.__wrapped__
    if dataclasses.is_dataclass(value):
        return [getattr(value, field.name) for field in dataclasses.fields(value)]
    try:
        saved = copyreg.dispatch_table.get(type(value), lambda each: each.__reduce_ex__(4))(value)
    except Exception:  # An open file, a lock or the like.
        return getattr(value, "__name__", None)
    if isinstance(saved, str):
        return saved
    return [*saved[:3], *(items and list(items) for items in saved[3:5])]


def _version(module_name: str) -> str | None:
    return getattr(sys.modules.get(module_name.partition(".")[0]), "__version__", None)
