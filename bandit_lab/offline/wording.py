"""Names and numbers as a sentence gives them."""

import math
from collections.abc import Iterable

from bandit_lab.offline.options import CONSTANT, LEARNED, LOGGED, TREE, UNIFORM

MAX_NAMED = 6
_PHRASES = {LOGGED: "the logged behaviour", UNIFORM: "a uniform mix", LEARNED + TREE: "the policy tree"}


def called(candidate: str) -> str:
    return _PHRASES.get(candidate) or action_called(candidate.removeprefix(CONSTANT))


def action_called(label: str) -> str:
    """A bare number would read as an amount."""
    return label if any(map(str.isalpha, label)) else f"action {label}"


def joined(names: Iterable[str]) -> str:
    names = list(names)
    if len(names) > MAX_NAMED + 1:
        names = [*names[:MAX_NAMED], f"{len(names) - MAX_NAMED} more"]
    return " and ".join(filter(None, [", ".join(names[:-1]), names[-1]]))


def rounded(value: float, precision: float) -> str:
    """To the second digit of `precision`, such as an interval's width, but never so far that it looks like 0."""
    sizes = [size for size in (abs(precision), 10 * abs(value)) if 0 < size < math.inf]
    places = 1 - math.floor(math.log10(min(sizes))) if sizes else 0
    return f"{value:,.{max(places, 0)}f}" if places < 10 else f"{value:.1e}"


def percent(share: float) -> str:
    return f"{share:+.0%}" if abs(share) >= 0.095 else f"{100 * share:+.2g}%"
