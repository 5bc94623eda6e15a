"""The check of rows that may be no decisions: users outside the test, totals, a repeated header, a reward's code.

These are rules on spelling and shape, with no null hypothesis and no rate of false alarms. Each asks the user a
question, which one setting answers.
"""

from collections.abc import Iterator

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from bandit_lab.logs.audit.audited_table import AuditedTable
from bandit_lab.logs.audit.sample import Column, Role, Sample
from bandit_lab.tables.cells.values import keys
from bandit_lab.tables.names import folded, quoted

NO_ACTION = ("null", "na", "n/a", "#n/a", "nan", "nil", "undefined", "\\n", "<na>", "(null)", "(not set)")
"""How exports spell an empty cell. `none` is left out, since it often names the control."""
TOTALS = ("total", "totals", "subtotal", "grand total")
MISSING_REWARD_CODES = (99, 999, 9999, 99999)
MIN_PERIODS = 5
"""The fewest periods over which a steady rise suggests running totals."""


def doubtful_rows(table: AuditedTable) -> Iterator[str]:
    """The questions that the user must answer."""
    sample = table.sample
    meanings = dict.fromkeys(NO_ACTION, "mark rows outside the test") | dict.fromkeys(TOTALS, "mark a row of totals")
    meanings[folded(table.action_column)] = "come from a repeated header"
    for label in (each for each in sample.labels if each not in table.declared_actions and folded(each) in meanings):
        yield (
            f"Is {quoted(label)} an action, or does it {meanings[folded(label)]}? To leave those rows out, list the "
            "real actions under `only`, as in only={arm:[a,b]}. If it is an action, list them all under `actions`."
        )
    odd = np.unique(sample.rewards[~np.isin(np.abs(sample.rewards), (0, 1))])
    is_code = len(odd) == 1 and abs(odd[0]) in MISSING_REWARD_CODES and (np.abs(sample.rewards) == 1).any()
    if is_code and not table.declares_reward_range:
        yield (
            f"Is the reward {abs(odd[0]):.0f}, among zeros and ones, a code for a missing value? To leave those rows "
            "out, keep 0 and 1 with `only`. If it is a reward, declare a `reward_range` that holds it."
        )
    if sample.is_summary:
        yield from _questions_of_a_summary(sample)


def _questions_of_a_summary(sample: Sample) -> Iterator[str]:
    for column in sample.columns:
        texts = pa.concat_arrays([keys(column.values), pa.array(column.blanks, pa.string())])
        is_total = pc.is_in(pc.utf8_lower(texts), pa.array(TOTALS))
        if len(column.values) > is_total.true_count and len(totals := texts.filter(is_total)):
            yield (
                f"The rows where {column.name!r} is {quoted(totals[0].as_py())} seem to add up the others, which "
                "would count each decision twice. Remove them, or keep the others with `only`."
            )
    periods = [*sample.clocks, *(each for each in sample.with_role(Role.NONE) if not each.is_numeric)]
    for clock in (each for each in periods if not sample.with_role(Role.UNIT) and _are_running_totals(sample, each)):
        yield (
            f"Each action's count and reward only rise with {clock.name!r}, as running totals do. If they are, keep "
            f"the last of them with `only`. If each row has decisions of its own, set unit={clock.name!r}."
        )


def _are_running_totals(sample: Sample, clock: Column) -> bool:
    """Over k periods, running totals grow about k-fold, or √k-fold if they count returning users once."""
    for action in sample.checked_actions:
        own = sample.actions == action
        moments = np.unique(clock.codes[own], return_inverse=True)[1]
        counts = np.bincount(moments, sample.counts[own])
        totals = np.abs(np.bincount(moments, (sample.counts * sample.rewards)[own]))
        if len(counts) < MIN_PERIODS or counts[-1] < len(counts) ** 0.5 * counts[0]:
            return False
        if (np.diff(counts) < 0).any() or (np.diff(totals) < -1e-9 * totals[-1]).any():
            return False
    return True
