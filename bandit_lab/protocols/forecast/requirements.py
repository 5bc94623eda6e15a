"""What a forecast needs of a log beyond its audit. Each check ends in the cause and what to do about it."""

from typing import TYPE_CHECKING

import numpy as np

from bandit_lab.core.arrays import Floats
from bandit_lab.core.wording import counted
from bandit_lab.errors import require
from bandit_lab.tables.names import quoted

if TYPE_CHECKING:
    from bandit_lab.offline.sampled_log import SampledLog

FOLDS = 5
MIN_UNITS = 2 * FOLDS
"""The fewest rows of each action, or units if the log has them, so that every fold has some."""
MIN_REACH = 0.9
MAX_TURNOVER = 0.25
_REFUSED = "This log gives no forecast."


def require_forecastable(log: "SampledLog") -> None:
    """The rows of `log` must be in their own order."""
    require(not log.info.findings.no_winner, f"{_REFUSED} {log.info.findings.no_winner}")
    require(
        not log.info.findings.lead_reverses,
        f"{_REFUSED} {log.info.findings.fading} A forecast assumes that the rewards do not drift. Keep the later rows "
        "with `only`, or replay the log instead.",
    )
    require(len(log.info.actions) > 1, f"{_REFUSED} It has only one action, so there is nothing to choose.")
    _require_rows_of_every_action(log)
    _require_lasting_actions(log)
    _require_overlap(log)


def rows_due(log: "SampledLog", rows: slice = slice(None)) -> Floats:
    """The traffic that uniform play would have given each action."""
    shares, contexts = (log.batch.weights / log.pool_sizes)[rows], log.batch.contexts
    return np.full(contexts.n_actions, shares.sum()) if contexts.all_available else shares @ contexts.available[rows]


def _require_rows_of_every_action(log: "SampledLog") -> None:
    actions, units = log.batch.actions, log.batch.details.units
    if units is not None:
        actions = np.unique(np.column_stack([actions, units]), axis=0)[:, 0]
    counts = np.bincount(actions, minlength=len(log.info.actions))
    rarest = int(counts.argmin())
    if units is None:
        needed = round(log.size / log.share * MIN_UNITS / max(counts[rarest], 1))
        what, more = counted(counts[rarest], "row"), f"At least {needed:,} rows are needed to start."
    elif log.info.unit:
        what, more = f"{counted(counts[rarest], 'value')} of {log.info.unit}", "Log for longer."
    else:
        what, more = counted(counts[rarest], "summary row"), "Give a row for each day, or the rewards' spread as `sd`."
    require(
        counts[rarest] >= MIN_UNITS,
        f"This log is too short for a forecast. It has {what} for action "
        f"{quoted(log.info.actions[rarest])}, and each action needs {MIN_UNITS}. {more} Or leave that action out "
        "with `only`, and set propensity=estimate.",
    )


def _require_lasting_actions(log: "SampledLog") -> None:
    """The forecast draws its visits from the whole log at once. That would give a short-lived action a long life."""
    if log.info.has_pools and (quarter := log.size // 4):
        early, late = (rows_due(log, rows) for rows in (slice(quarter), slice(-quarter, None)))
        noise = np.sqrt(len(early) / quarter)
        require(
            np.abs(early / early.sum() - late / late.sum()).sum() / 2 <= MAX_TURNOVER + noise,
            f"{_REFUSED} Its actions come and go over time, and a forecast assumes that they stay for the whole "
            "period. Keep a stretch in which they do, with `only` or `horizon`, or replay the log instead.",
        )


def _require_overlap(log: "SampledLog") -> None:
    """An action's weights add up to its due, unless there is traffic in which the logger almost never shows it."""
    if log.info.uniform or log.info.has_fixed_shares:
        return
    weights, due = log.uniform_weights, rows_due(log)
    seen = log.sum_by_action(weights)
    most_reached = seen / due + 3 * np.sqrt(log.sum_by_action(weights**2) / seen / due)
    worst = int(most_reached.argmin())
    require(
        most_reached[worst] >= MIN_REACH,
        f"{_REFUSED} In about {1 - seen[worst] / due[worst]:.0%} of its traffic the logger almost never shows "
        f"{quoted(log.info.actions[worst])}, so the log cannot tell what a learner would find there. Keep the rows in "
        "which every action had a fair chance, with `only` or `horizon`.",
    )
