"""Comparing and ordering the names that people give to columns and labels."""

import re
import unicodedata
from collections.abc import Iterable, Sequence

from bandit_lab.errors import BanditError, require, unknown

_TYPEWRITTEN = str.maketrans("‘’“”–—", "''\"\"--")


def natural_order(name: str) -> tuple[list[str | tuple[int, str]], str]:
    """A sort key that ignores letter case, and puts x2 before x10."""
    parts = re.split(r"0*([0-9]+)", name.casefold())
    return [(len(part), part) if at % 2 else part for at, part in enumerate(parts)], name


def folded(text: str) -> str:
    return " ".join(unicodedata.normalize("NFKC", text).casefold().translate(_TYPEWRITTEN).split())


def loosely(name: str) -> str:
    """What stays of a column's name whatever its letter case, spaces, hyphens and underscores."""
    return re.sub(r"[\s_-]", "", folded(name))


def matching(name: str, columns: Sequence[str]) -> list[int]:
    """The positions of the columns with exactly this name, or else with loosely this name."""
    if name in columns:
        return [at for at, column in enumerate(columns) if column == name]
    return [at for at, column in enumerate(columns) if column and loosely(column) == loosely(name)]


def find_column(name: str, columns: Sequence[str], source: str) -> int:
    found = matching(name, columns)
    if not found:
        raise BanditError(f"{source}: {unknown('column', name, (column[:60] for column in columns if column))}")
    require(len(found) == 1, f"{source} has {len(found)} columns called {name!r}. Give each its own name.")
    return found[0]


def as_names(names: object) -> list[str]:
    """A parameter that holds no name, one name or several, as a list of text."""
    if names is None:
        return []
    several = names if isinstance(names, Iterable) and not isinstance(names, str) else [names]
    return list(dict.fromkeys(str(name).strip() for name in several))


def quoted(value: object) -> str:
    text = "" if value is None else str(value).strip()
    return repr(text if len(text) <= 40 else text[:40] + "...") if text else "a blank"


def some(names: Sequence[str]) -> str:
    return ", ".join(map(quoted, names[:5])) + (f" and {len(names) - 5:,} more" if len(names) > 5 else "")
