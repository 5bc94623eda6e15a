"""Runs a loop as machine code.

Learners and loops are ordinary Python. `call(loop, learner, ...)` runs the loop as machine code when every NamedTuple
among its arguments is marked `@compiled`, and as it stands otherwise. Whatever functions the loop and the methods
mention are compiled with them. numba is imported on first use.
"""

import contextlib
import functools
import os
import re
from collections.abc import Callable
from pathlib import Path
from types import FunctionType, ModuleType
from typing import Any, TypeVar

import numpy as np

from bandit_lab.compiler.fingerprint import adopt, attributes_of, fingerprint, is_library, names_in
from bandit_lab.errors import BanditError

Marked = TypeVar("Marked")
# Inlining makes a loop and its learner one function; NumPy's error model spares each division a test for zero.
_OPTIONS: Any = {"forceinline": True, "error_model": "numpy"}
_entries: dict[tuple, Callable] = {}
_by_version: dict[str, Any] = {}


def compiled(cls: Marked) -> Marked:
    """Mark a learner, policy class or adversary, so that the loops compile its methods.

    Args:
        cls: A NamedTuple whose fields are arrays, numbers and other compiled NamedTuples.

    Example:
        >>> from typing import NamedTuple
        >>> @compiled
        ... class AlwaysFirst(NamedTuple):
        ...     @classmethod
        ...     def build(cls, problem):
        ...         return cls()
        ...
        ...     def predict(self, round, p):
        ...         p[round.actions[0]] = 1
        ...
        ...     def update(self, round, action, reward, p):
        ...         pass
        >>> from bandit_lab import compare
        >>> compare("switching", AlwaysFirst, horizon=100, seeds=1, n_jobs=1).trials()["reward"].tolist()
        [50.0]
    """
    if not (isinstance(cls, type) and issubclass(cls, tuple) and hasattr(cls, "_fields")):
        raise BanditError(f"@compiled needs a NamedTuple, and {getattr(cls, '__name__', cls)} is not one.")
    adopt(cls)
    cls._compiled = True  # type: ignore[attr-defined]
    return cls


def reassociated(function: Marked) -> Marked:
    """Let the compiler reorder and fuse this function's sums, which vectorising them needs. NaN still propagates."""
    function._fastmath = {"reassoc", "contract"}  # type: ignore[attr-defined]
    return function


def is_marked(cls: type) -> bool:
    """The mark is not inherited: a subclass's methods may be anything."""
    return "_compiled" in vars(cls)


def is_compiled(value: object) -> bool:
    return _shape(value, [], False) is not None


def call(function: Callable[..., Marked], *args: object, unroll: bool = False) -> Marked:
    """`function(*args)`, compiled if its arguments allow it. A compiled function returns numbers or new arrays.

    `unroll` makes every axis of length 2 or less a constant of the machine code. Loops along those axes then cost
    nothing, and each new pattern of such axes costs a compilation.
    """
    leaves: list[object] = []
    shapes = tuple([_shape(arg, leaves, unroll) for arg in args])
    if None in shapes or os.environ.get("NUMBA_DISABLE_JIT") == "1":
        return function(*args)
    if (function, shapes) not in _entries:
        _entries[function, shapes] = _entry_point(function, shapes, leaves)
    return _entries[function, shapes](*leaves)


def notice_edits() -> None:
    """Look at the code again before the next call: a notebook can redefine a function that compiled code has frozen."""
    _entries.clear()


def _shape(value: Any, leaves: list[object], unroll: bool) -> Any:
    """Append the arrays and numbers in `value` to `leaves`. Return how they nest, or None if it cannot be compiled."""
    kind = type(value)
    if kind is np.ndarray:
        leaves.append(value)
        flags = value.flags
        fixed = tuple([length if length <= 2 else None for length in value.shape]) if unroll else ()
        return "array", fixed, value.dtype, value.ndim, flags.c_contiguous, flags.writeable
    if kind is np.random.Generator:
        leaves.append(value)
        return "generator", ()
    if value is None or kind in (int, float, bool) or isinstance(value, np.number | np.bool_):
        leaves.append(value)
        return "scalar", kind
    if not is_marked(kind):
        return None
    fields = tuple([_shape(field, leaves, unroll) for field in value])
    return None if None in fields else (kind, fields)


def _entry_point(function: Callable, shapes: tuple, leaves: list[object]) -> Callable:
    """Compile `function` behind an entry that takes flat arguments and rebuilds the NamedTuples from them.

    numba's disk cache watches one file and shares one index among a function's signatures. So each version of the
    code, for each signature, gets an entry with a name of its own: no edit goes unseen, and no two workers collide.
    """
    import numba

    from bandit_lab.compiler.extensions import borrow

    signature = tuple(map(numba.typeof, leaves))
    version = fingerprint(function, str(shapes), _classes_in(shapes), _compiler_source())
    if version in _by_version:
        return _by_version[version]
    scope: dict[str, Any] = {"__name__": __name__, "function": _versioned_copy(function)}
    parameters: list[str] = []

    def rebuild(shape: tuple) -> str:
        if isinstance(shape[0], str):
            parameters.append(name := f"leaf{len(parameters)}")
            if shape[0] == "scalar":
                return name
            scope[f"borrow_{name}"] = borrow(shape[1])
            return f"borrow_{name}({name})"
        scope[name := f"tuple{len(scope)}"] = _versioned_copy(shape[0])
        return f"{name}(({', '.join(map(rebuild, shape[1])) or 0},))"  # numba cannot pass an empty tuple.

    arguments = ", ".join(map(rebuild, shapes))
    exec(compile(f"def entry({', '.join(parameters)}): return function({arguments})", __file__, "exec"), scope)
    scope["entry"].__qualname__ = f"{function.__name__}_{version}"
    entry = numba.njit(scope["entry"], error_model="numpy")
    with contextlib.suppress(RuntimeError):  # No folder can be written, not even the user's cache.
        entry.enable_caching()
    try:
        entry.compile(signature)
    except (numba.NumbaError, numba.core.errors.UnsupportedBytecodeError) as error:
        raise BanditError(_explain(str(error))) from error
    except OSError:  # A full disk loses the cached copy, not the compiled one.
        if not entry.signatures:
            raise
    return _by_version.setdefault(version, entry.get_overload(signature))


@functools.cache
def _compiler_source() -> list[bytes]:
    return [file.read_bytes() for file in sorted(Path(__file__).parent.glob("*.py"))]


def _classes_in(shapes: tuple) -> list:
    return [(kind, _classes_in(rest[0])) for kind, *rest in shapes if isinstance(kind, type)]


def _versioned_copy(original: Any) -> Any:
    """What numba is given in place of a function or a NamedTuple class, under a name that holds its version.

    Machine-code symbols carry only bare names, so without this two classes of one name would share their code.
    """
    name = f"{original.__name__}_{fingerprint(original)}"
    if name not in _by_version:
        (_copy_class if isinstance(original, type) else _copy_function)(original, name)
    return _by_version[name]


def _copy_class(cls: Any, name: str) -> None:
    from bandit_lab.compiler.extensions import tuple_with_methods

    members = {key: member for base in reversed(cls.__mro__) for key, member in vars(base).items()}
    methods = {key: _versioned_copy(member) for key, member in members.items() if _is_own_function(member)}
    _by_version[name] = tuple_with_methods(name, cls._fields or ["unused"], methods, _OPTIONS)


def _copy_function(function: FunctionType, name: str) -> None:
    from numba.extending import register_jitable

    scope: dict[str, Any] = {"__name__": __name__}
    copy = _by_version[name] = FunctionType(function.__code__, scope, name, function.__defaults__, function.__closure__)
    copy.__qualname__ = name
    names = names_in(function.__code__) - {"__name__"}
    modules: dict[ModuleType, ModuleType] = {}

    def stand_in(value: Any) -> Any:
        if not isinstance(value, ModuleType) or is_library(value.__name__):
            return _versioned_copy(value) if _is_own_function(value) else value
        if value not in modules:
            modules[value] = ModuleType(f"{value.__name__}_{name}")
            vars(modules[value]).update({key: stand_in(each) for key, each in attributes_of(value, names).items()})
        return modules[value]

    scope.update({key: stand_in(function.__globals__[key]) for key in names if key in function.__globals__})
    register_jitable(fastmath=vars(function).get("_fastmath", False), **_OPTIONS)(copy)


def _is_own_function(value: object) -> bool:
    return isinstance(value, FunctionType) and not is_library(value.__module__) and not value.__name__.startswith("__")


def _explain(report: str) -> str:
    """The innermost cause in numba's long report, and where it is."""
    lines = [line.strip() for line in re.sub(r"\x1b\[\d+m", "", report).splitlines() if line.strip()]
    place = next((at for at, line in enumerate(lines) if line.startswith('File "')), len(lines))
    starts = [at for at, line in enumerate(lines[:place]) if "Failed in nopython mode" in line]
    cause, *rest = lines[starts[-1] + 1 if starts else 0 :]
    if cause.startswith("No implementation of function") and rest:
        cause = f"numba has no {rest[0].removeprefix('>>> ')}"
    source = [lines[at - 1] for at in range(place, len(lines)) if lines[at] == "^"]
    where = " ".join(lines[place : place + 1] + source[:1])
    advice = "Use only numbers, arrays and what numba supports, or remove @compiled to run it as plain Python."
    return f"Could not compile: {re.sub(r'_[0-9a-f]{20}', '', cause)[:300]}\n  {where}\n{advice}"
