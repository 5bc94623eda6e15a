"""Parsing Vowpal Wabbit's text: `action:cost:probability 'tag |namespace:scale feature:value ...`."""

import functools
import itertools
import math
from collections.abc import Iterator
from pathlib import Path
from typing import NamedTuple

from bandit_lab.core.limits import MAX_ACTIONS
from bandit_lab.errors import require
from bandit_lab.tables.encoder import MAX_MAGNITUDE
from bandit_lab.tables.files import whole_lines
from bandit_lab.tables.names import quoted

Features = tuple[tuple[str, float], ...]
Lines = list[tuple[int, str]]
_LINES_SAMPLED = 2 * MAX_ACTIONS


class Malformed(ValueError):
    def __init__(self, line: int, complaint: str) -> None:
        super().__init__(f"line {line}: {complaint}.")


class Example(NamedTuple):
    action: int
    cost: float
    probability: float
    pool: list[int]
    """Empty if every action was available."""
    shared: Features
    of_actions: list[Features]


def paragraphs(file: Path, adf: bool) -> Iterator[Lines]:
    """The numbered lines of each example: a single one, or with `adf` all up to a blank line."""
    lines: Lines = []
    for number, line in _numbered_lines(file):
        if line:
            lines.append((number, line))
            if len(lines) > MAX_ACTIONS + 1:
                require(False, f"{file}, line {number}: no blank line within the limit of {MAX_ACTIONS:,} actions.")
        if lines and not (adf and line):
            yield lines
            lines = []
    if lines:
        yield lines


def looks_like_adf(file: Path) -> bool:
    """Whether there is a `shared` line, or most runs of lines are several with at most one label among them."""
    lines = (line for _, line in itertools.islice(_numbered_lines(file), _LINES_SAMPLED))
    runs = [list(map(_label_tokens, run)) for filled, run in itertools.groupby(lines, bool) if filled]
    shared = any(run[0] == ["shared"] for run in runs)
    several = [run for run in runs if len(run) > 1]
    return shared or 2 * sum(sum(map(bool, run)) <= 1 for run in several) > len(several)


def parse_cb(lines: Lines) -> Example | None:
    """None if the line has no label. Several labels list the available actions, and one has the probability."""
    ((number, line),) = lines
    labels = [_label(token, number) for token in _label_tokens(line)]
    features = _features(line, number)
    observed = [label for label in labels if label[2] is not None]
    if not observed and all(label[1] is None for label in labels):
        return None
    if len(observed) != 1:
        raise Malformed(number, f"{len(observed)} labels have a probability, where action:cost:probability needs one")
    pool = [label[0] for label in labels] if len(labels) > 1 else []
    return Example(*observed[0], pool, features, [])  # type: ignore[arg-type]


def parse_adf(lines: Lines) -> Example | None:
    """None if no line has a label. The action is the labelled line's position, whatever number the label gives."""
    shared: Features = ()
    if _label_tokens(lines[0][1]) == ["shared"]:
        shared, lines = _features(lines[0][1], lines[0][0]), lines[1:]
    observed = None
    for position, (number, line) in enumerate(lines):
        for token in _label_tokens(line):
            _, cost, probability = _label(token, number)
            if cost is None:
                continue
            if probability is None or observed:
                raise Malformed(number, "an example takes one label, action:cost:probability, and ends at a blank line")
            observed = position, cost, probability
    of_actions = [_features(line, number) for number, line in lines]
    return observed and Example(*observed, list(range(len(lines))), shared, of_actions)


def _numbered_lines(file: Path) -> Iterator[tuple[int, str]]:
    for first, chunk in whole_lines(file):
        # To Vowpal Wabbit a name is any bytes.
        lines = chunk.decode("utf-8-sig", "backslashreplace").removesuffix("\n").split("\n")
        yield from enumerate(map(str.strip, lines), first)


def _label_tokens(line: str) -> list[str]:
    """The words before the first bar, less a tag: one that starts with an apostrophe or touches the bar."""
    head, bar, _ = line.partition("|")
    tokens = head.split()
    if tokens and (tokens[-1][0] == "'" or (bar and not head[-1].isspace() and not _is_label(tokens))):
        tokens.pop()
    return tokens


def _is_label(tokens: list[str]) -> bool:
    """A label typed against the bar would be a tag to Vowpal Wabbit, and its event lost."""
    return len(tokens) == 1 and (tokens[0] == "shared" or tokens[0].count(":") == 2)


def _label(token: str, line: int) -> tuple[int, float | None, float | None]:
    action, *rest = token.split(":")
    try:
        cost, probability = [float(part) for part in rest] + [None] * (2 - len(rest))
        number = int(action)
    except ValueError:
        raise Malformed(line, f"{quoted(token)} is not a label, action:cost:probability") from None
    if number < 0 or not math.isfinite(cost or 0):
        raise Malformed(line, f"{quoted(token)} has a negative action or a cost that is not finite")
    if probability is not None and not 0 < probability <= 1:
        raise Malformed(line, f"{quoted(token)} has a probability outside (0, 1]")
    return number, cost, probability


def _features(line: str, number: int) -> Features:
    _, bar, rest = line.partition("|")
    if not bar:
        raise Malformed(number, f"{quoted(line)} has no | before its features")
    try:
        return _parse_features(rest)
    except ValueError as error:
        raise Malformed(number, str(error)) from None


@functools.lru_cache(maxsize=256)
def _parse_features(text: str) -> Features:
    """Cached, because the lines that describe actions repeat in every example."""
    features = []
    for section in text.split("|"):
        tokens, prefix, scale, nameless = section.split(), "", 1.0, itertools.count()
        if tokens and not section[0].isspace():
            namespace, colon, factor = tokens.pop(0).partition(":")
            prefix, scale = f"{namespace}^", float(factor) if colon else 1.0
        for token in tokens:
            name, colon, written = token.partition(":")
            try:
                value = scale * float(written) if colon else scale
            except ValueError:
                name, value = f"{name}^{written}", scale
            if not abs(value) <= MAX_MAGNITUDE or (colon and not written):
                raise ValueError(f"{quoted(token)} has no finite value")
            features.append((prefix + (name or str(next(nameless))), value))
    return tuple(features)
