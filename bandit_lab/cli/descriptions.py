"""What the declarations and docstrings say of a class or a function. `--help` and the manual's reference show this."""

import inspect
import json
import re
from collections.abc import Callable, Mapping
from typing import Any, NamedTuple

from bandit_lab.config.parameters import Limit, declared_limits


class Parameter(NamedTuple):
    name: str
    value: str
    limit: Limit | None
    meaning: str


def described_parameters(values: Mapping[str, Any], target: Callable, *also: Callable) -> list[Parameter]:
    """Each key with its value, its limit, and what the docstring of `target`, or of one of `also`, says of it."""
    limits = declared_limits(getattr(target, "build", target))
    meanings = {name: text for each in (*also, target) for name, text in documented_parameters(each).items()}
    return [
        Parameter(name, as_typed(value), limits.get(name), meanings.get(name, ""))
        for name, value in values.items()
        if name not in ("_target_", "name")
    ]


def as_typed(value: Any) -> str:
    """A value as a config spells it."""
    return value if isinstance(value, str) else json.dumps(value, default=str)


def docstring(target: object) -> str:
    return inspect.cleandoc(target.__doc__ or "")


def introduction(target: object) -> str:
    """A docstring up to its parameters."""
    return docstring(target).partition("\n\nArgs:")[0]


def documented_parameters(target: object) -> dict[str, str]:
    """The entries under `Args:` in the docstring of a function, or in those of a class and its bases."""
    owners = reversed(target.__mro__) if isinstance(target, type) else [target]
    return entries("\n".join(docstring(each).partition("Args:\n")[2].partition("\n\n")[0] for each in owners))


def entries(section: str) -> dict[str, str]:
    """The text after each `name:` in a section of a docstring, on one line."""
    found = re.findall(r"^ {4}(\w+): (.*(?:\n {8}.*)*)", section, re.MULTILINE)
    return {name: " ".join(text.split()) for name, text in found}
