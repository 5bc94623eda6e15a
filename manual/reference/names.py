"""The reference to the public Python names, each with its signature and its docstring."""

import functools
import inspect
from collections.abc import Iterator
from typing import Any

import bandit_lab
from bandit_lab import analysis, stats
from bandit_lab.cli.descriptions import docstring, documented_parameters, entries
from manual.reference.markdown import WIDTH, definitions, fenced, from_docstring, link, wrapped

INTRODUCTION = """\
These are all the public names. Programs that use them keep working in later releases, and every other module is
internal. [The guide to Python](../python.md) shows them at work. The examples leave out some imports: `np` is NumPy,
and `pd` is pandas. In a signature, `...` stands for a default that is not plain data."""
USERS_MEMBERS = {
    "LearnerFactory": {"build"},
    "OnlineTrial": {"start", "run"},
    "TableLog": {"describe", "events", "kept", "encoder"},
}
"""For a class whose members mostly serve the harness, those that a user calls. Listing a member promises to keep it."""
HARNESS_MEMBERS = {"Problem.as_posed", "Report.finish", "World.scaled_from"}
"""In the other classes, the members that only the harness calls."""


def names() -> Iterator[str]:
    yield INTRODUCTION
    shown = set()
    for module in (bandit_lab, stats, analysis):
        public = sorted(module.__all__, key=str.lower)
        yield from (f"## `{module.__name__}`", wrapped(", ".join(map(link, public))))
        for name in public:
            if name not in shown:
                shown.add(name)
                yield from _entry(name, getattr(module, name))


def _entry(name: str, value: Any) -> Iterator[str]:
    yield f"### `{name}`"
    if inspect.isclass(value) and (issubclass(value, Exception) or getattr(value, "_is_protocol", False)):
        yield fenced("py", f"class {name}({value.__bases__[0].__name__})")
    else:
        yield _signature(name, value)
    yield from_docstring(docstring(value))
    if inspect.isclass(value):
        yield _inherited_parameters(value)
        for member, function in _members(value).items():
            yield f"#### `{name}.{member}`"
            if inspect.isroutine(bound := getattr(value, member)) and not isinstance(bound, functools.cached_property):
                yield _signature(member, bound)
            yield from_docstring(docstring(function))


def _inherited_parameters(cls: type) -> str:
    meanings = documented_parameters(cls)
    inherited = {name: text for name, text in meanings.items() if name not in entries(docstring(cls))}
    return f"Inherited parameters:\n\n{definitions(inherited)}" if inherited else ""


def _members(cls: type) -> dict[str, Any]:
    """The public methods and properties that have a docstring, in the class or in a base of ours."""
    kinds = (classmethod, staticmethod, property, functools.cached_property)
    return {
        name: member
        for owner in reversed(cls.__mro__)
        if owner.__module__.startswith("bandit_lab.")
        for name, member in vars(owner).items()
        if _is_for_users(cls, name)
        if (inspect.isfunction(member) or isinstance(member, kinds)) and member.__doc__
    }


def _is_for_users(cls: type, name: str) -> bool:
    if cls.__name__ in USERS_MEMBERS:
        return name in USERS_MEMBERS[cls.__name__]
    is_field = name in getattr(cls, "__dataclass_fields__", ())
    return not (name.startswith("_") or is_field or f"{cls.__name__}.{name}" in HARNESS_MEMBERS)


def _signature(name: str, target: Any) -> str:
    """Without annotations, whose text is long and differs between releases of Python and NumPy."""
    parameters = [
        each.replace(annotation=each.empty, default=each.default if _is_plain(each.default) else ...)
        for each in inspect.signature(target).parameters.values()
        if each.name != "self" and not each.name.startswith("_")
    ]
    lines = [f"{name}("]
    for part in str(inspect.Signature(parameters))[1:].replace("=Ellipsis", "=...").split(" "):
        if len(lines[-1]) + len(part) > WIDTH - 30:
            lines.append("   ")
        lines[-1] += part if lines[-1].endswith("(") else f" {part}"
    return fenced("py", "\n".join(lines))


def _is_plain(default: object) -> bool:
    return default is inspect.Parameter.empty or isinstance(default, str | int | float | tuple | None)
