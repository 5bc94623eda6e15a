"""A log's decisions in memory, in the form in which a forecast or an agent teaches them to a learner."""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any, NamedTuple, Self

import numpy as np

from bandit_lab.core.arrays import Floats, Ints, floats, ints
from bandit_lab.core.rounds import Rounds
from bandit_lab.core.seeds import stream
from bandit_lab.errors import require
from bandit_lab.logs.log import Log, LogInfo
from bandit_lab.offline.batch import LoggedBatch, Mask, join
from bandit_lab.offline.options import EvaluationOptions
from bandit_lab.offline.scoring.fitting import FittedModels
from bandit_lab.offline.scoring.folds import FoldedLog
from bandit_lab.offline.scoring.supplied import table_of
from bandit_lab.tables.encoding.encoder import Encoder

MAX_NUMBERS = 32_000_000
"""The most numbers in the sample, 256 MB. A longer log is sampled at random."""
_OTHER_NUMBERS_PER_ROW = 8


class RewardScale(NamedTuple):
    """A learner sees (reward − origin) / unit.

    Clicks, and rewards with a declared range, become [0, 1]. Any others, such as revenue, get the mean 0 and the
    standard deviation ½ for which the learners' defaults are made, so that no result depends on the currency.
    """

    origin: float
    unit: float
    is_bounded: bool

    @classmethod
    def of(cls, info: LogInfo, rewards: Floats, weights: Floats) -> Self:
        low, high = info.reward_range
        if info.range_is_known:
            return cls(low, high - low, True)
        worst = -1.0 if info.is_cost else 0.0
        if np.isin(rewards, (worst, worst + 1)).all():
            return cls(worst, 1.0, True)
        mean = float(np.average(rewards, weights=weights))
        return cls(mean, 2 * float(np.average((rewards - mean) ** 2, weights=weights)) ** 0.5 or 1.0, False)

    def for_learner(self, rewards: Any) -> Any:
        return (rewards - self.origin) / self.unit


@dataclass(frozen=True)
class SampledLog:
    """One row for each decision, with its propensity filled in. A summary's rows are expanded into their decisions."""

    info: LogInfo
    encoder: Encoder | None
    batch: LoggedBatch
    constant_action_features: Floats
    share: float
    """The share of the log's decisions that the sample holds."""

    @classmethod
    def of(cls, log: Log, horizon: int | None = None) -> Self:
        """Read the first `horizon` events of a log. One that fails its audit is refused."""
        opened, table = log.opened(), table_of(log)
        info, encoder = opened.describe(), table.encoder() if table else None
        require(not info.findings.refusal, f"No learner can learn from this log. {info.findings.refusal}")
        folded = FoldedLog(opened, info, encoder, EvaluationOptions(learn=None, horizon=horizon), seed=0)
        models = FittedModels(folded)
        require(not models.imbalance, f"No learner can learn from this log. {models.imbalance}")
        decisions = sum(batch.counts.sum() for batch in folded.batches()) if info.has_counts else folded.rows
        per_row = len(info.features) + len(info.actions) * (1 + folded.n_action_features) + _OTHER_NUMBERS_PER_ROW
        share = min(1.0, MAX_NUMBERS / per_row / decisions)
        batch = join(list(_single_decisions(folded, models, share)))
        if encoder and info.clock_features:  # A rule on past dates would never apply again.
            batch.contexts.features[:, [source in info.clock_features for source in encoder.sources]] = 0
        return cls(info, encoder, batch, next(opened.events()).rounds.action_features[:1], share)

    def take(self, rows: Ints) -> Self:
        return replace(self, batch=self.batch.take(rows))

    @property
    def size(self) -> int:
        return self.batch.size

    @property
    def rows_look_alike(self) -> bool:
        """Whether a learner is shown the same in every round."""
        features, _, action_features = contexts = self.batch.contexts
        return contexts.all_available and all((each == each[0]).all() for each in (features, action_features))

    @cached_property
    def scale(self) -> RewardScale:
        return RewardScale.of(self.info, self.batch.rewards, self.batch.weights)

    @cached_property
    def pool_sizes(self) -> Floats:
        contexts = self.batch.contexts
        return floats(np.full(self.size, contexts.n_actions) if contexts.all_available else contexts.available.sum(1))

    @cached_property
    def uniform_weights(self) -> Floats:
        """The importance weights that make the rows look as if the logger had played uniformly."""
        return self.batch.weights / (self.batch.propensities * self.pool_sizes)

    def sum_by_action(self, values: Floats) -> Floats:
        return floats(np.bincount(self.batch.actions, values, len(self.info.actions)))

    @cached_property
    def rounds(self) -> Rounds:
        features, available, action_features = self.batch.contexts
        action_features = action_features if action_features.shape[2] else self.constant_action_features
        rounds = Rounds.of(len(self.info.actions), features, action_features=action_features)
        return (rounds if self.batch.contexts.all_available else _with_pools(rounds, available)).trimmed().read_only()


def _single_decisions(log: FoldedLog, models: FittedModels, share: float) -> Iterator[LoggedBatch]:
    rng = stream(0, "sampled decisions")
    for batch in log.batches():
        batch, _ = models.with_propensities(batch)
        counts, details = batch.counts, batch.details._replace(counts=None, times=None, metrics=None)
        propensities = np.maximum(batch.propensities, log.tau)
        batch = replace(batch, propensities=propensities, weights=batch.weights / counts, details=details)
        yield batch.take(np.repeat(np.arange(batch.size), rng.binomial(ints(counts), share)))


def _with_pools(rounds: Rounds, available: Mask) -> Rounds:
    stops = available.sum(axis=1).cumsum()
    spans = np.column_stack([np.append(0, stops[:-1]), stops])
    return rounds._replace(pool_actions=ints(available.nonzero()[1]), pool_spans=ints(spans))
