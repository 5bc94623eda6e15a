"""The marks by which the compiler knows how to treat a class or a function."""

from typing import TypeVar

Marked = TypeVar("Marked")


def is_marked(cls: type) -> bool:
    """Whether a class is `@compiled`. The mark is not inherited: a subclass's methods may be anything."""
    return "_compiled" in vars(cls)


def primitive(function: Marked) -> Marked:
    """The function's body serves plain Python. `compiler/primitives.py` gives it machine code with the same result."""
    function._primitive = True  # type: ignore[attr-defined]
    return function


def is_primitive(function: object) -> bool:
    return "_primitive" in vars(function)
