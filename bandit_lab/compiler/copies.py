"""What numba is given in place of our functions and classes: copies whose names hold their versions.

The symbols of machine code carry only bare names, so two classes of one name would otherwise share their code. Whatever
functions a copy mentions are copied too, and so are compiled with it.
"""

import contextlib
from collections.abc import Iterator
from types import CellType, FunctionType, ModuleType
from typing import Any

import numba
from numba.extending import is_jitted, register_jitable

from bandit_lab.compiler.extensions import tuple_with_methods
from bandit_lab.compiler.fingerprint import attributes_of, digest, fingerprint, names_in
from bandit_lab.compiler.origins import is_library

# Inlining makes a loop and its learner one function. NumPy's error model spares each division a test for zero.
_OPTIONS: Any = {"forceinline": True, "error_model": "numpy"}
_copies: dict[str, Any] = {}
Place = tuple[dict[str, Any], str] | CellType
"""Where a function finds a value: under a name in a module, or in a cell of its closure."""
_jitted_helpers: list[Place] = []
"""The helpers that the user compiled with numba themselves."""


def versioned_copy(original: Any, checked: bool) -> Any:
    """A function's copy, or the constructor of a NamedTuple class's. If it is `checked`, so is every index in it."""
    name = f"{original.__name__}_{digest(fingerprint(original), checked)}"
    if name not in _copies:
        (_copy_class if isinstance(original, type) else _copy_function)(original, name, checked)
    return _copies[name]


def _copy_class(cls: Any, name: str, checked: bool) -> None:
    members = {key: member for base in reversed(cls.__mro__) for key, member in vars(base).items()}
    methods = {key: versioned_copy(member, checked) for key, member in members.items() if _is_plain_function(member)}
    _copies[name] = tuple_with_methods(name, cls._fields or ["unused"], methods, _OPTIONS | {"boundscheck": checked})


def _copy_function(original: Any, name: str, checked: bool) -> None:
    function, scope = getattr(original, "py_func", original), dict[str, Any](__name__=__name__)
    cells = [(cell, CellType()) for cell in function.__closure__ or ()]
    copy = FunctionType(function.__code__, scope, name, function.__defaults__, tuple(new for _, new in cells))
    copy.__qualname__ = name
    if is_jitted(original):
        options: Any = original.targetoptions | {"boundscheck": checked, "locals": original.locals}
        _copies[name] = numba.jit(copy, **options)
    else:
        fastmath = vars(function).get("_fastmath", False)
        _copies[name] = register_jitable(fastmath=fastmath, boundscheck=checked, **_OPTIONS)(copy)
    names = names_in(function.__code__) - {"__name__"}
    modules: dict[ModuleType, ModuleType] = {}

    def stand_in(place: Place, value: Any) -> Any:
        if isinstance(value, ModuleType) and not is_library(value.__name__):
            if value not in modules:
                modules[value] = ModuleType(f"{value.__name__}_{name}")
                attributes = attributes_of(value, names).items()
                vars(modules[value]).update({key: stand_in((vars(value), key), each) for key, each in attributes})
            return modules[value]
        if checked and is_jitted(value) and _is_plain_function(value.py_func):
            _jitted_helpers.append(place)
            return versioned_copy(value, checked)
        return versioned_copy(value, checked) if _is_plain_function(value) else value

    namespace = function.__globals__
    scope.update({key: stand_in((namespace, key), namespace[key]) for key in names if key in namespace})
    for cell, new in cells:
        new.cell_contents = stand_in(cell, cell.cell_contents)


def _is_plain_function(value: object) -> bool:
    return isinstance(value, FunctionType) and not is_library(value.__module__) and not value.__name__.startswith("__")


@contextlib.contextmanager
def helpers_interpreted() -> Iterator[None]:
    """Called from Python, a helper that the user compiled would check no index."""
    originals = [(place, helper) for place in _jitted_helpers if is_jitted(helper := _value_at(place))]
    for place, helper in originals:
        _put(place, helper.py_func)
    try:
        yield
    finally:
        for place, helper in originals:
            _put(place, helper)


def _value_at(place: Place) -> Any:
    return place.cell_contents if isinstance(place, CellType) else place[0].get(place[1])


def _put(place: Place, value: object) -> None:
    if isinstance(place, CellType):
        place.cell_contents = value
    else:
        place[0][place[1]] = value
