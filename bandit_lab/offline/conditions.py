"""A policy tree's conditions on the log's raw columns, in words and in standard SQL."""

import re
from collections.abc import Sequence

from bandit_lab.offline.policy_tree import Path, Split, Tree, segments_of
from bandit_lab.tables.encoder import Encoder, NumberColumn, TextColumn

# How a database may spell what the log spelt otherwise.
_TRUTH_VALUES = dict.fromkeys(("true", "t", "yes", "y"), ("true", "1")) | dict.fromkeys(
    ("false", "f", "no", "n"), ("false", "0")
)


def in_words(path: Path, features: Sequence[str], encoder: Encoder | None) -> str:
    steps = _needed(path)
    if encoder:  # One category rules out the others.
        columns = [encoder.column_of(split.feature)[0] for split, _ in steps]
        if len(steps) == 2 and columns[0] is columns[1] and isinstance(columns[0], TextColumn):
            steps = tuple(step for step in steps if step[1]) or steps
    words = " and ".join(_words(*step, features, encoder) for step in steps) or "everyone"
    return re.sub(r"(?s)^(.+) is not missing and \((\1 .*) or missing\)$", r"\2", words)


def as_sql(tree: Tree, actions: Sequence[str], encoder: Encoder | None) -> str:
    """A CASE expression that gives each row's action as text. Only a tree with a split needs the encoder."""
    segments = [(path, _literal(actions[segment.ranking[0]])) for path, segment in segments_of(tree)]
    cases = [
        f"  WHEN {' AND '.join(_sql(*step, encoder) for step in _needed(path) if encoder) or '1 = 1'} THEN {action}\n"
        for path, action in segments[:-1] or segments
    ]
    return f"CASE\n{''.join(cases)}  ELSE {segments[-1][1]}\nEND\n"


def _needed(path: Path) -> Path:
    """A second limit on the same side of the same feature makes the first one idle."""
    return tuple({(split.feature, is_above): (split, is_above) for split, is_above in path}.values())


def _words(split: Split, is_above: bool, features: Sequence[str], encoder: Encoder | None) -> str:
    comparison = f"{features[split.feature]} {'>' if is_above else '≤'} {split.raw_threshold:.12g}"
    if encoder is None:
        return comparison
    (column, which), verb = encoder.column_of(split.feature), "is" if is_above else "is not"
    if isinstance(column, TextColumn):
        category = column.categories[which]
        return f"{column.source} {verb} {column.spellings.get(category, [category or 'blank'])[-1]}"
    if which:
        return f"{column.source} {verb} missing"
    return (
        f"({comparison} or missing)"
        if column.marks_missing and (column.mean > split.raw_threshold) == is_above
        else comparison
    )


def _sql(split: Split, is_above: bool, encoder: Encoder) -> str:
    column, which = encoder.column_of(split.feature)
    name, negation = '"' + column.source.replace('"', '""') + '"', "" if is_above else "NOT "
    if isinstance(column, NumberColumn):
        if which:
            return f"{name} IS {negation}NULL"
        return f"COALESCE({name}, {column.mean!r}) {'>' if is_above else '<='} {split.raw_threshold!r}"
    category = column.categories[which]
    spellings = [category, *column.spellings.get(category, ())]
    if category and set(column.categories) <= {"", *_TRUTH_VALUES} and len(set(column.categories) - {""}) <= 2:
        spellings += _TRUTH_VALUES[category]
    elif category.isdecimal() and f"{category}.0" not in column.categories:
        spellings.append(f"{category}.0")
    # Some databases lower only ASCII letters, so each spelling in the log is listed, and lowered in the same way.
    listed = dict.fromkeys(
        _literal(each.lower()) if each.isascii() else f"LOWER({_literal(each)})" for each in spellings
    )
    return f"LOWER(TRIM(COALESCE(CAST({name} AS VARCHAR), ''))) {negation}IN ({', '.join(listed)})"


def _literal(text: str) -> str:
    return "'" + text.replace("'", "''") + "'"
