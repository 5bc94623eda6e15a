"""The check of the split: whether the events are shared between the actions as the propensities say.

Null hypothesis: each of the K actions was drawn with its stated propensity, and no row was lost.
Statistic: with uniform or fixed shares, n·KL(seen ‖ due) for each action's share of n effective events, against
    ln(2K / 0.03). Otherwise the mean importance weight 1 / (pool size · propensity), which should be 1.
Source: Chernoff's bound (Hoeffding, 1963). A failure is called a sample ratio mismatch (Fabijan et al., 2019).
False alarms: at most 3% by that loose bound, and about 1 in 600 with two actions. The test of units adds about 0.2%.
"""

import math
from collections.abc import Sequence

import numpy as np

from bandit_lab.core.limits import UNIT_GROUPS
from bandit_lab.logs.audit.sample import track_shares
from bandit_lab.logs.log import EventDetails, Events, unit_groups
from bandit_lab.stats.estimates import student_margin
from bandit_lab.tables.names import quoted

FALSE_ALARM = 0.03
MAX_ACTIONS_BY_UNIT = 100
"""With more actions, the table of units by actions would be too large, and the test of units is left out."""
ROUNDING = 1e-3
"""The relative error that is put down to rounding, in a uniform propensity or in the sum of fixed shares."""
_FALSE_ALARM_BY_UNIT = FALSE_ALARM / 30
_MIN_UNITS_OF_AN_ACTION = 10
# A mean weight counts as 1 within this slack, for rounded propensities, plus this many standard errors.
_WEIGHT_SLACK, _STANDARD_ERRORS = 0.02, 4


class SplitTotals:
    """Running sums over every event. `traffic` is the sum of the events' weights, by which most other sums weigh."""

    def __init__(self, actions: Sequence[str]) -> None:
        self.actions, self.events, self.uniform = actions, 0, True
        self.smallest_propensity, self.largest_weight = math.inf, 0.0
        self.traffic = self._squared_weights = self._inverse_pool_sizes = 0.0
        self._propensities = self._importance = self._squared_importance = 0.0
        self._shown, self._due_if_uniform, self._inverse_propensities, self._shares = np.zeros((4, len(actions)))
        self._surprises, self._squared_surprises = np.zeros(len(actions)), 0.0
        self._by_unit = np.zeros((UNIT_GROUPS, len(actions) if len(actions) <= MAX_ACTIONS_BY_UNIT else 1))

    def add(self, events: Events, details: EventDetails) -> None:
        spans, weights, n_actions = events.rounds.pool_spans, events.weights, len(self.actions)
        sizes = spans[:, 1] - spans[:, 0]
        uniform_propensities = np.broadcast_to(1 / sizes, weights.shape)
        importance = uniform_propensities / events.propensities
        self.events += len(weights)
        self.uniform &= bool((np.abs(importance - 1) <= ROUNDING).all())
        self.smallest_propensity = float(np.minimum(self.smallest_propensity, events.propensities.min()))
        self.largest_weight = max(self.largest_weight, float(weights.max()))
        self.traffic += float(weights.sum())
        self._inverse_pool_sizes += float(uniform_propensities.sum())
        self._squared_weights += float((np.square(weights) / (1 if details.counts is None else details.counts)).sum())
        if details.units is not None:
            cells = unit_groups(details.units) * (width := self._by_unit.shape[1]) + events.actions % width
            self._by_unit += np.bincount(cells, weights, self._by_unit.size).reshape(-1, width)
        track_shares(self._shares, events.actions, events.propensities)
        self._propensities += float(weights @ events.propensities)
        self._inverse_propensities += np.bincount(events.actions, weights / events.propensities, n_actions)
        surprises = weights * (1 - events.propensities)
        self._surprises += np.bincount(events.actions, surprises, n_actions)
        self._squared_surprises += float((surprises**2 / (1 if details.counts is None else details.counts)).sum())
        with np.errstate(over="ignore"):
            self._importance += float((weights * importance).sum())
            self._squared_importance += float((weights * np.square(importance)).sum())
        self._shown += np.bincount(events.actions, weights, n_actions)
        due = weights * uniform_propensities
        due_by_pool = due if len(sizes) > 1 else due.sum(keepdims=True)
        self._due_if_uniform += np.bincount(events.rounds.pool_actions, np.repeat(due_by_pool, sizes), n_actions)

    @property
    def pool_size(self) -> float:
        return round(self.events / self._inverse_pool_sizes, 9)

    @property
    def has_fixed_shares(self) -> bool:
        """Whether every action is always offered, each with one propensity, and those sum to 1."""
        return self.pool_size == len(self.actions) and bool(abs(self._shares.sum() - 1) < ROUNDING)

    def check(self) -> str:
        """Why the propensities cannot be right, or an empty string."""
        if math.isnan(self.smallest_propensity):
            return ""
        if self.uniform:
            return self._ratio_mismatch(self._due_if_uniform, "The log is said to be uniform")
        if self.has_fixed_shares:
            return self._ratio_mismatch(self._shares * self.traffic, "The propensities give fixed shares")
        if (action := self._action_described_by_propensities()) is not None:
            return (
                f"The propensities look like the probability of action {quoted(action)} on every row, and not that "
                f"of the row's own action. If so, set propensity_of={action!r}."
            )
        if (mean := self._mean_importance) > 1:
            return (
                f"The uniform policy's mean importance weight is {mean:.3g}, not 1, so the propensities are too small, "
                "perhaps from rounding. Give exact ones as `propensity`, or else `estimate`."
            )
        return ""

    def notes(self) -> list[str]:
        """A mean importance weight below 1 is only noted, since a sound but nearly deterministic logger gives one."""
        if math.isnan(self.smallest_propensity) or self.check() or (mean := self._mean_importance) == 1:
            return []
        return [
            f"The uniform policy's mean importance weight is {mean:.3g}, not 1. The propensities are too large, or "
            "some actions had next to no chance."
        ]

    def _ratio_mismatch(self, expected: np.ndarray, claim: str) -> str:
        seen, due = (np.clip(counts / self.traffic, 1e-15, 1 - 1e-15) for counts in (self._shown, expected))
        divergence = seen * np.log(seen / due) + (1 - seen) * np.log((1 - seen) / (1 - due))
        limit = math.log(2 * len(self.actions) / FALSE_ALARM)
        is_off = self._effective_events * divergence > limit
        if len(units := self._by_unit[self._by_unit.any(axis=1)]) > 1 and units.shape[1] > 1:
            # A t-test on the units' own spread sees more where they are very many, or each have every action.
            errors = np.sqrt(np.square(units - units.sum(axis=1, keepdims=True) * seen).sum(axis=0)) / self.traffic
            margins = student_margin(errors, len(units) - 1, _FALSE_ALARM_BY_UNIT / len(self.actions))
            is_off_by_units = np.abs(seen - due) > margins * math.sqrt(len(units) / (len(units) - 1))
            has_enough_units = np.count_nonzero(units, axis=0) >= min(len(units), _MIN_UNITS_OF_AN_ACTION)
            is_off_by_rows = self.traffic**2 / self._squared_weights * divergence > limit
            is_off |= is_off_by_units & has_enough_units & is_off_by_rows
        if not is_off.any():
            return ""
        worst = int(np.where(is_off, seen - due, -np.inf).argmax())
        return (
            f"{claim}, but action {quoted(self.actions[worst])} fills {self._shown[worst]:,.0f} "
            f"of {self.traffic:,.0f} events, where about {expected[worst]:,.0f} are expected. "
            "Rows may have been lost. If not, give as `propensity` the shares that were intended, as in "
            "{a: 0.9, b: 0.1}, or else `estimate`; name a `pool`; or keep the randomised rows with `only`."
        )

    def _action_described_by_propensities(self) -> str | None:
        """Of two actions, the one that is shown as often as the propensities say, if the other's weights are off."""
        if len(self.actions) != 2 or self.pool_size != 2:
            return None
        noise, errors = 1 / math.sqrt(self._effective_events), np.abs(self._inverse_propensities / self.traffic - 1)
        weight_margin = _STANDARD_ERRORS * noise * math.sqrt(4 * self._squared_importance / self.traffic)
        action = int(errors.argmin())
        is_its_share = abs(self._shown[action] - self._propensities) / self.traffic < 0.01 + 2 * noise
        # With weights that are too small, a logger that all but never shows an action would look the same.
        is_shown = self._shown.min() / self.traffic > 0.02 and errors[action] < _WEIGHT_SLACK + weight_margin
        other_is_off = errors.max() > 0.1 + weight_margin
        # A bandit that has dropped an action also leaves its weights short. But if the propensities are right, each
        # action's sum of 1 − p has the same expectation, Σp(1 − p), however small they get.
        are_wrong = abs(self._surprises[0] - self._surprises[1]) > _STANDARD_ERRORS * math.sqrt(self._squared_surprises)
        return self.actions[action] if is_its_share and is_shown and other_is_off and are_wrong else None

    @property
    def _effective_events(self) -> float:
        """Kish's effective sample size (Σw)² / Σw², of the rows or of the groups of units, whichever is smaller."""
        return self.traffic**2 / max(self._squared_weights, float(np.square(self._by_unit.sum(axis=1)).sum()))

    @property
    def _mean_importance(self) -> float:
        """The uniform policy's mean importance weight, or 1 if it is within 2% and four standard errors of that."""
        mean = self._importance / self.traffic
        error = math.sqrt(max(self._squared_importance / self.traffic - mean * mean, 0) / self._effective_events)
        return 1.0 if self.has_fixed_shares or abs(mean - 1) <= _WEIGHT_SLACK + _STANDARD_ERRORS * error else mean
