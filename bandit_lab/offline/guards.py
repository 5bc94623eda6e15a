"""Columns that must not sway a verdict, and faults of the propensities that rule one out."""

import math
import re
from dataclasses import dataclass, field, replace

import numpy as np

from bandit_lab.logs.log import Log
from bandit_lab.logs.table import TableLog
from bandit_lab.offline import suspects
from bandit_lab.offline.batch import Mask
from bandit_lab.offline.sampling import Traffic
from bandit_lab.offline.wording import joined
from bandit_lab.tables.names import as_names, loosely, quoted

_TIME_NAME = re.compile(r".*(date|day|week|month|datetime|timestamp|edat)|(event|log|sent)?(dt|ts|at|time)")
_ALLOW_FOR_TIME = "Give each row's propensity, or set propensity=estimate with a `time` column, which allows for time."


@dataclass
class Findings:
    hidden: Mask
    """The features that no model may use."""
    caveats: list[str] = field(default_factory=list)
    rule_out_a_verdict: bool = False


def with_returning_users(log: Log) -> tuple[Log, list[str]]:
    """The log with any id that repeats out of its features, and as its unit if the actions keep to it."""
    if not (isinstance(log, TableLog) and (ids := log.describe().repeated_ids)):
        return log, []
    unit = next((name for name in ids if ids[name]), None)
    listed = set(map(loosely, [*as_names(log.features), *as_names(log.categorical)]))
    caveats = []
    if unit and loosely(unit) in listed:
        advice = "the intervals are too narrow. Take it out of `features` and `categorical`, and name it as `unit`."
        return log, [f"Column {unit!r} is an id that repeats, and each id keeps its action, so {advice}"]
    if unit:
        caveats.append(
            f"Column {unit!r} is an id that repeats, and each id keeps its action. So it is no feature, and the rows "
            f"of one id count as one unit. Set unit={unit!r} to say so yourself."
        )
    if others := [name for name in ids if name != unit and loosely(name) not in listed]:
        caveats.append(
            f"{_columns(others, 'is an id that repeats', 'are ids that repeat')}, and not used as a feature. "
            "If it marks returning users, name it as `unit`. To use it after all, list it in `features`."
        )
    return replace(log, unit=unit, ignore=[*as_names(log.ignore), *others]), caveats


def inspect(traffic: Traffic, table: TableLog | None, uses_features: bool) -> Findings:
    info = traffic.info
    findings = Findings(np.zeros(len(info.features), bool), list(info.doubts), info.has_wrong_propensities)
    if table is None and not uses_features:
        return findings
    sample, known = traffic.sample.batch, not math.isnan(info.smallest_propensity)
    if info.has_wrong_propensities or not sample.size:
        return findings
    rows = suspects.independent_rows(sample)
    logging = suspects.logging_policy(rows, info.uniform) if known else None
    if logging is not None and (drift := suspects.drifting_shares(rows, logging)):
        findings.rule_out_a_verdict = True
        findings.caveats.append(
            f"The share of action {quoted(info.actions[drift[0]])} moves between {drift[1]:.0%} and {drift[2]:.0%} "
            f"over time, which the propensities deny. Any drift would pass for its effect. {_ALLOW_FOR_TIME}"
        )
        return findings
    sources = np.array(table.encoder().sources if table else info.features, object)
    can_hide = table is not None and table.features is None
    fate = "It is left out" if can_hide else "It is used, since it is listed in `features`" if table else "It is used"

    def flag(suspect: Mask, one: str, several: str, advice: str) -> None:
        if names := list(dict.fromkeys(sources[suspect & ~flagged])):
            flagged[np.isin(sources, names)] = True
            findings.caveats.append(f"{_columns(names, one, several)}. {_as_many(f'{fate}. {advice}', names)}")

    # Where propensities are estimated, whatever predicts the action or the reward may be a confounder, and must stay.
    flagged = np.zeros(len(sources), bool)
    predictive = suspects.unbalanced(rows, logging) if known else ~flagged
    flag(
        predictive & suspects.copies_of_the_action(rows),
        "is a copy of the action",
        "are copies of the action",
        "If it decided the action, this log cannot tell their effects apart.",
    )
    if known:
        if dates := [
            name for name in dict.fromkeys(sources[predictive & ~flagged]) if _TIME_NAME.fullmatch(loosely(name))
        ]:
            findings.rule_out_a_verdict = True
            findings.caveats.append(
                f"The actions' shares change with {dates[0]!r}, which the propensities deny. {_ALLOW_FOR_TIME}"
            )
            return findings
        flag(
            predictive,
            "predicts the randomised action, so it seems to be an outcome",
            "predict the randomised action, so they seem to be outcomes",
            "List an outcome under `metrics`. If it was known before the action, then the propensities are wrong, and "
            "this verdict may be too: set propensity=estimate.",
        )
        flag(
            suspects.giving_away(sample.contexts.features, traffic.gross_rewards),
            "all but gives the reward away, so it seems to be an outcome",
            "all but give the reward away, so they seem to be outcomes",
            "List an outcome under `metrics`."
            + " If it was known before the action, list it in `features`." * can_hide,
        )
    findings.hidden = flagged & can_hide
    return findings


def _columns(names: list[str], one: str, several: str) -> str:
    return f"Column {names[0]!r} {one}" if len(names) == 1 else f"Columns {joined(map(repr, names))} {several}"


def _as_many(text: str, names: list[str]) -> str:
    return text if len(names) == 1 else text.replace("It is", "Each is", 1).replace("If it", "If one")
