"""Cuts numba's long report of a failure down to its cause, in plain words, and the line of the user's that has it."""

import linecache
import re
from pathlib import Path
from types import CodeType
from typing import Any

from bandit_lab.compiler.lanes.values import NoLanes
from bandit_lab.compiler.marks import NeedsPython
from bandit_lab.errors import READ_ONLY_ADVICE

LACKING_ADVICE = "For lanes, write that line with what docs/extending.md lists under Lanes"
_BRANCH_ADVICE = "For lanes, choose with `np.where(condition, a, b)`, `min`, `max` or `np.argmax`"
_ADVICE = "Write it with numbers, arrays and what numba supports, or remove @compiled to run it as plain Python."
_MARK = re.compile(r"Fault: (?P<cause>.*) At: (?P<place>[^\n\x1b]*)")  # With colorama, numba adds colours.
_WRITES_READ_ONLY = re.compile(r"setitem\(readonly|modify readonly|output that is read-only")
_WRONG_ARGUMENTS = re.compile(r"(?:too many positional|missing a required|got an unexpected keyword) argument.*")
_PLAIN_WORDS = {
    r"_[0-9a-f]{20}": "",
    # numba's causes.
    r"Unknown attribute '(\w+)' of type Module\(<module '([a-zA-Z0-9.]+).*": r"`\2.\1` cannot be compiled",
    r"Use of unsupported NumPy function '([\w.]+)'.*": r"`\1` cannot be compiled",
    r"Unknown attribute '(\w+)' of type ([A-Z]\w+)\(.*": r"a \2 has no `.\1`",
    r"Unknown attribute '(\w+)' of type (.*)": r"`.\1` of \2 cannot be compiled as it is used here",
    r"Untyped global name '(\w+)'.*": r"`\1` is not a number, an array or a function that can be compiled",
    r"NameError: name '(\w+)' is not defined": r"`\1` is not defined",
    r"Cannot unify (.*) and (.*) for '([^.']+)[^']*'.*": r"`\3` is \1 on one path and \2 on another",
    r"Can't unify return type from the following types: (.*)": r"it returns different types on different paths: \1",
    r"Cannot infer the type of variable '([^.']+).*": r"`\1` has no known type, as an empty list has none",
    r"Type of variable '\$.* cannot be determined.*": "numba loses what `:=` assigns. Assign it on its own line",
    r"The use of yield in a closure.*": "a generator expression cannot be compiled. Put it in square brackets",
    r"Cannot capture the non-constant value.*": "a lambda cannot be an argument. For `max(key=)`, use `np.argmax`",
    r"Use of unsupported opcode.*": "this kind of statement cannot be compiled",
    r"Cannot resolve setattr: .*\.(\w+) = .*": r"`.\1` cannot be assigned to. For that, use an ordinary class",
    r">>> .*OptionalType.*": "a variable that may be None is used as a number. Start it as a number",
    r"compiler re-entrant.*": "a function that calls itself cannot be compiled. Write a loop",
    r"NumPyRandomGeneratorType_|BoundFunction": "",
    r">>> [gs]etitem\((array\(.*?\)), (float\d+).*": r"an index must be a whole number, and this one is a \2",
    r">>> (?:substitute_for_)?(\w+)\((.*)\)": r"`\1` does not take (\2) when it is compiled",
    r"Invalid use of <built-in function (\w+)> with parameters (.*)": r"`\1` does not take \2 when it is compiled",
    r"\. Raised from .*": "",
    # numba's types.
    r"(?:readonly )?array\((\w+), 1d, \w\)(?: of ids)?": r"a vector of \1",
    r"(?:readonly )?array\((\w+), (\d)d, \w\)": r"an array of \1 with \2 axes",
    r"(?:reflected )?list\((.*?)\)<iv=.*?>": r"a list of \1",
    r"(?:Integer)?Literal\[(\w+)\]\(.*?\)": r"\1",
    r"NumPyRandomGeneratorType": "a random generator",
    r"unicode_type": "text",
}


def mark_fault(error: Any, code: CodeType) -> None:
    """Add the cause and the line to an error in a user's function, unless it is from another of theirs that it calls.

    numba copies the text of an error into that of each caller, and into nothing else.
    """
    if _MARK.search(report := str(error)):
        return
    file, location = code.co_filename, getattr(error, "loc", None)
    line = location.line if location and location.filename == file else _line_in(report, code)
    place = f"{Path(file).name}, line {line}: {linecache.getline(file, line).strip()}".removesuffix(": ")
    error.args = (f"{report}\nFault: {_cause(report)} At: {place}",)


def why_not_compiled(report: str) -> str:
    cause, place = mark.groups() if (mark := _MARK.search(report)) else (_cause(report), "")
    place = place and f"\n  {place}"
    if _WRITES_READ_ONLY.search(report):
        return f"It writes to a read-only array.{place}\n{READ_ONLY_ADVICE}"
    return f"Could not compile: {cause.rstrip('.')}.{place}\n{_ADVICE}"


def why_not_in_lanes(error: Exception) -> str:
    if isinstance(error, NoLanes | NeedsPython):
        return str(error)
    # A built-in learner has no line for its user to change.
    mark, branches = _MARK.search(report := str(error)), "bool(lanes" in report
    if branches:
        return f"it branches on its data ({mark['place']}). {_BRANCH_ADVICE}" if mark else "it branches on its data"
    named = mark and re.match(r"`[\w.]+`", mark["cause"])
    what = f"{named[0]} in a way" if named else "something"
    return f"it uses {what} that lanes lack" + (f" ({mark['place']}). {LACKING_ADVICE}" if mark else "")


def _line_in(report: str, code: CodeType) -> int:
    """The line of this function that the report names, or else its first."""
    named = re.search(rf"{re.escape(code.co_filename)} \((\d+)", report)
    return int(named[1]) if named else code.co_firstlineno


def _cause(report: str) -> str:
    """The outermost cause. Anything deeper is about numba's own source, or ours."""
    lines = [line.strip() for line in re.sub(r"\x1b\[\d+m", "", report).splitlines() if line.strip()]
    preambles = ("Failed in nopython mode", "- Resolution failure", "No implementation of function")
    cause = next((line for line in lines if not line.startswith(preambles)), report)
    # numba tries several versions of a library's function, and some always take another number of arguments.
    if (wrong := _WRONG_ARGUMENTS.search(report)) and (
        "keyword" in wrong[0] or re.match(r">>> \w+_[0-9a-f]{20}\(", cause)
    ):
        return f"a call has other arguments than compiled code takes ({wrong[0]})"
    for pattern, words in _PLAIN_WORDS.items():
        cause = re.sub(pattern, words, cause)
    return cause[:300]
