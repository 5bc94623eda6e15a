"""The models of the outcomes and of the logger, and the learned policies. Each is fitted when it is first needed."""

import math
from collections.abc import Callable, Iterator
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Any

import numpy as np

from bandit_lab.core.arrays import Floats, Ints, floats
from bandit_lab.core.seeds import stream
from bandit_lab.errors import require
from bandit_lab.offline.batch import Contexts, LoggedBatch, Mask
from bandit_lab.offline.importance import ModelledBatch
from bandit_lab.offline.models import Model, cross_predict, fit_propensities, fit_rewards
from bandit_lab.offline.options import TREE
from bandit_lab.offline.periods import Periods
from bandit_lab.offline.policy_tree import grow_policy_tree
from bandit_lab.offline.reductions import REDUCTIONS, DeterministicPolicy, impute
from bandit_lab.offline.sampling import AssignedBatch, Traffic
from bandit_lab.supervised.fitting import default_classifier, default_regressor
from bandit_lab.tables.encoder import Encoder

MIN_ROWS_TO_LEARN = 10
MIN_TAU = 1e-3


@dataclass(frozen=True)
class FittedModels:
    traffic: Traffic
    encoder: Encoder | None
    hidden: Mask
    """The features that a guard has left out. Every model sees them as 0."""
    _learned: dict[tuple[str, int | None], DeterministicPolicy] = field(default_factory=dict)

    @property
    def estimates_propensities(self) -> bool:
        return math.isnan(self.traffic.info.smallest_propensity)

    @cached_property
    def tau(self) -> float:
        """By default it stays well below the share of the rarest action."""
        if self.traffic.options.tau or not self.estimates_propensities:
            return self.traffic.options.tau or 0.0
        shares = np.bincount(self.sample.batch.actions, self.sample.batch.weights)
        return min(0.1 / self.traffic.info.pool_size, max(shares[shares > 0].min() / shares.sum() / 4, MIN_TAU))

    @cached_property
    def sample(self) -> AssignedBatch:
        return self._without_hidden(self.traffic.sample)

    def batches(self) -> Iterator[AssignedBatch]:
        return map(self._without_hidden, self.traffic.batches())

    def modelled_batch(self, assigned: AssignedBatch) -> ModelledBatch:
        batch, logging = self._with_propensities(assigned)
        if self.traffic.options.rewards_given:
            predictions = self._given_rewards(assigned.events)[assigned.event_of] - self.traffic.action_costs
        else:
            predictions = self._predict(self._reward_models, assigned).clip(*self.traffic.reward_range)
        return ModelledBatch(batch, predictions, logging, self.tau)

    def modelled_metrics(self, assigned: AssignedBatch, modelled: ModelledBatch) -> Iterator[ModelledBatch]:
        """The same rows with each further metric in place of the reward."""
        for at, (low, high) in enumerate(self.traffic.info.metrics.values()):
            predictions = self._predict(self._metric_models[at], assigned).clip(low, high)
            yield replace(modelled, batch=_with_metric(modelled.batch, at), predictions=predictions)

    @cached_property
    def learned_names(self) -> list[str]:
        """The ways to learn, if the log is long enough both to learn a policy and to score it."""
        if not (names := self.traffic.options.reductions):
            return []
        sample, folds = self.sample, range(self.traffic.options.folds)
        parts = [~sample.held_out] if self.traffic.options.holdout else [sample.folds != fold for fold in folds]
        if self.traffic.options.holdout and not sample.held_out.any():
            return []
        return names if min(sample.batch.counts[rows].sum() for rows in parts) >= MIN_ROWS_TO_LEARN else []

    def choices(self, name: str, assigned: AssignedBatch) -> Ints:
        """What a learned policy does on each row. Unless rows are held out, it is the policy of the other folds."""
        if self.traffic.options.holdout:
            return self.policy(name)(assigned.batch.contexts)
        choices = np.empty(assigned.batch.size, np.int64)
        for fold, rows, contexts in assigned.by_fold:
            choices[rows] = self.policy(name, fold)(contexts)
        return choices

    def policy(self, name: str, fold: int | None = None) -> DeterministicPolicy:
        """A policy that has seen no reward of this fold, nor any that is held out."""
        if (name, fold) not in self._learned:
            options, rng = self.traffic.options, stream(self.traffic.seed, name if fold is None else f"{name} {fold}")
            batch, rows = self._floored_sample, self._rows_to_learn_from(fold)
            if name == TREE:
                scores = self._scores_without(fold, rows)
                self._learned[name, fold] = grow_policy_tree(batch.take(rows), scores, self.encoder)
            else:
                self._learned[name, fold] = REDUCTIONS[name](batch.take(rows), options.learners, rng)
        return self._learned[name, fold]

    def _rows_to_learn_from(self, fold: int | None) -> Ints:
        """The folds' policies share out `fit_rows` between them, so that more folds do not cost more time."""
        rows, options = np.flatnonzero(~self.sample.held_out & (self.sample.folds != fold)), self.traffic.options
        most = max(options.fit_rows // options.folds, MIN_ROWS_TO_LEARN)
        if fold is None or len(rows) <= most:
            return rows
        return np.sort(stream(self.traffic.seed, f"rows of fold {fold}").choice(rows, most, replace=False))

    def _scores_without(self, fold: int | None, rows: Ints) -> Floats:
        """Doubly robust scores for these rows, by a reward model that the rows to be scored had no part in."""
        batch = self._floored_sample.take(rows)
        if self.traffic.options.rewards_given or (fold is None and not self.traffic.options.holdout):
            return impute(batch, self.modelled_batch(self.sample).predictions[rows])
        learner, rng = self.traffic.options.learners.regressor, stream(self.traffic.seed, f"scores {fold}")
        timed = batch._replace(contexts=self._timed(batch.contexts, batch.details.times))
        # The default model is too stiff to fit its own rows' noise, so the fold's own will do.
        if fold is not None and self.traffic.options.reward_model is None:
            return impute(batch, self._reward_models[fold](timed.contexts))
        return impute(batch, cross_predict(lambda part: fit_rewards(part, learner, rng), timed, rng))

    @cached_property
    def _floored_sample(self) -> LoggedBatch:
        batch = self._with_propensities(self.sample)[0]
        return batch._replace(propensities=np.maximum(batch.propensities, self.tau))

    def _without_hidden(self, assigned: AssignedBatch) -> AssignedBatch:
        if not self.hidden.any():
            return assigned
        contexts = assigned.batch.contexts._replace(features=assigned.batch.contexts.features * ~self.hidden)
        return replace(assigned, batch=assigned.batch._replace(contexts=contexts))

    def _with_propensities(self, assigned: AssignedBatch) -> tuple[LoggedBatch, Floats | None]:
        batch = assigned.batch
        if self.estimates_propensities:
            logging = self._predict(self._propensity_models, assigned)
            return batch._replace(propensities=batch.at_logged_action(logging)), logging
        if self.traffic.info.uniform:
            return batch, np.broadcast_to(batch.propensities[:, None], batch.contexts.available.shape)
        return batch, None

    def _given_rewards(self, contexts: Contexts) -> Floats:
        table, shape = floats(self.traffic.options.reward_model(contexts.features)), contexts.available.shape
        require(table.shape == shape, f"reward_model gave a table of shape {table.shape}, not {shape}.")
        require(np.isfinite(table).all(), "reward_model gave NaN or infinity.")
        return -table if self.traffic.info.is_cost else table

    @cached_property
    def _reward_models(self) -> list[Model]:
        return self._cross_fitted(
            fit_rewards, self.traffic.options.learners.regressor, "reward model", self.sample.batch
        )

    @cached_property
    def _metric_models(self) -> list[list[Model]]:
        batches = (_with_metric(self.sample.batch, at) for at in range(len(self.traffic.info.metrics)))
        return [self._cross_fitted(fit_rewards, default_regressor(), "metric model", batch) for batch in batches]

    @cached_property
    def _propensity_models(self) -> list[Model]:
        chosen = self.traffic.options.propensity_model
        classifier = default_classifier() if chosen is None else chosen
        return self._cross_fitted(fit_propensities, classifier, "propensity model", self.sample.batch)

    def _cross_fitted(self, fit: Callable[..., Model], learner: Any, role: str, batch: LoggedBatch) -> list[Model]:
        """A model for each fold, fitted on the other folds."""
        batch, rng = (
            batch._replace(contexts=self._timed(batch.contexts, batch.details.times)),
            stream(self.traffic.seed, role),
        )
        return [fit(batch.take(self.sample.folds != fold), learner, rng) for fold in range(self.traffic.options.folds)]

    def _predict(self, models: list[Model], assigned: AssignedBatch) -> Floats:
        table, times = np.empty(assigned.batch.contexts.available.shape), assigned.batch.details.times
        for fold, rows, contexts in assigned.by_fold:
            table[rows] = models[fold](self._timed(contexts, None if times is None else times[rows]))
        return table

    def _timed(self, contexts: Contexts, times: Floats | None) -> Contexts:
        """Shares and rewards may both drift, so where shares are estimated the models see the time."""
        if times is None or not self.estimates_propensities:
            return contexts
        return contexts._replace(features=np.hstack([contexts.features, self._periods.features(times)]))

    @cached_property
    def _periods(self) -> Periods:
        return Periods.of(self.sample.batch, len(self.traffic.info.actions))


def _with_metric(batch: LoggedBatch, at: int) -> LoggedBatch:
    return batch if batch.details.metrics is None else batch._replace(rewards=floats(batch.details.metrics[:, at]))
