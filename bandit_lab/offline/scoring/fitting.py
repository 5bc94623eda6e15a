"""The cross-fitted models behind a doubly robust score: r̂ for each outcome, and p̂ where the log has no propensities."""

from collections.abc import Callable, Iterator
from dataclasses import replace
from functools import cached_property
from typing import Any

import numpy as np

from bandit_lab.core.arrays import Floats, Ints, floats
from bandit_lab.core.seeds import stream
from bandit_lab.core.wording import joined
from bandit_lab.errors import require
from bandit_lab.offline.batch import Contexts, LoggedBatch
from bandit_lab.offline.estimators.scorer import Scorer
from bandit_lab.offline.learning import logger_model
from bandit_lab.offline.learning.models import Model, cross_predict, fit_propensities, fit_rewards
from bandit_lab.offline.learning.reductions import impute
from bandit_lab.offline.scoring.folds import FoldedLog, Periods
from bandit_lab.offline.scoring.totals import ActionTotals
from bandit_lab.supervised.fitting import default_classifier, default_regressor

MIN_ROWS_FOR_TREES = 200
"""A smaller sample leaves boosted trees too few rows to split, so the logger's model stays linear."""


class FittedModels:
    """Each model is fitted on the log's sample when it is first needed, once for each fold."""

    def __init__(self, log: FoldedLog) -> None:
        self.log, self.info, self.options = log, log.info, log.options

    def scorer(self, batch: LoggedBatch) -> Scorer:
        """The `Scorer` of any policy's reward on these rows."""
        filled, logging = self.with_propensities(batch)
        if self.options.rewards_given:
            contexts, event_of_row = batch.events
            predictions = self._given_rewards(contexts)[event_of_row] - self.log.action_costs
        elif self._is_plain_test:
            predictions = np.broadcast_to(self._totals.means(), batch.contexts.available.shape)
        else:
            predictions = self._predict(self._reward_models, batch).clip(*self.log.reward_range)
        # Among few units, an action's share of the rows can be far from its propensity.
        uses_shares = self._is_plain_test or (self.info.has_units and self.log.has_fixed_shares)
        return Scorer(filled, predictions, logging, self.log.tau, self._totals.shares if uses_shares else None)

    def metric_scorers(self, batch: LoggedBatch, of_reward: Scorer) -> Iterator[Scorer]:
        """The same scorer with each further metric in place of the reward."""
        for at, (low, high) in enumerate(self.info.metrics.values()):
            if self._is_plain_test:
                predictions = np.broadcast_to(self._totals.means(1 + at), of_reward.predictions.shape)
            else:
                predictions = self._predict(self._metric_models[at], batch).clip(low, high)
            yield replace(of_reward, batch=_with_metric(of_reward.batch, at), predictions=predictions)

    def training_batch(self, rows: Ints) -> LoggedBatch:
        """The sample's `rows` as a policy learns from them: with floored propensities, and without their dates."""
        return self._undated(self._floored_sample.take(rows))

    def imputed_rewards(self, rows: Ints, fold: int | None) -> Floats:
        """Every action's doubly robust score on these rows of the sample, by a model that has not seen `fold`."""
        batch = self._floored_sample.take(rows)
        if self.options.rewards_given or (fold is None and not self.options.holdout):
            return impute(batch, self.scorer(self.log.sample).predictions[rows])
        # The default model is too stiff to fit its own rows' noise, so the fold's own will do.
        if fold is not None and self.options.reward_model is None:
            return impute(batch, self._reward_models[fold](self._timed(batch).contexts))
        regressor, rng = self.options.learners.regressor, stream(self.log.seed, f"scores {fold}")
        return impute(batch, cross_predict(lambda part: fit_rewards(part, regressor, rng), self._timed(batch), rng))

    @cached_property
    def imbalance(self) -> str:
        """Why the log gives no answer, if its estimated propensities fail to balance the features between actions."""
        if not (self.log.estimates_propensities and (columns := self._unbalanced_by(self._propensity_models))):
            return ""
        return (
            f"The actions still differ in {joined(map(repr, columns))} once the estimated propensities are allowed "
            "for. Give `evaluate` a `propensity_model` that fits the logger better, or give the logged propensities."
        )

    # The outcomes' models.

    @property
    def _is_plain_test(self) -> bool:
        """In a plain A/B test each action's mean is the model, so a lift is the difference of two rates."""
        return not self.log.has_features and self.options.reward_model is None and self.log.has_fixed_shares

    @cached_property
    def _totals(self) -> ActionTotals:
        totals = ActionTotals(len(self.info.actions), len(self.info.metrics), counts_units=False)
        for batch in self.log.batches():
            totals.add(batch)
        return totals

    def _given_rewards(self, contexts: Contexts) -> Floats:
        table, shape = floats(self.options.reward_model(contexts.features)), contexts.available.shape
        require(table.shape == shape, f"reward_model gave a table of shape {table.shape}, not {shape}.")
        require(np.isfinite(table).all(), "reward_model gave NaN or infinity.")
        return -table if self.info.is_cost else table

    @cached_property
    def _reward_models(self) -> list[Model]:
        regressor = self._default_regressor if self.options.reward_model is None else self.options.learners.regressor
        return self._cross_fitted(fit_rewards, regressor, "reward model", self.log.sample)

    @cached_property
    def _metric_models(self) -> list[list[Model]]:
        batches = (_with_metric(self.log.sample, at) for at in range(len(self.info.metrics)))
        return [self._cross_fitted(fit_rewards, self._default_regressor, "metric model", batch) for batch in batches]

    @property
    def _default_regressor(self) -> Any:
        """Where the logger is not linear in the features, the reward may not be either, and a line leaves a bias."""
        return logger_model.boosted_regressor() if self._needs_trees else default_regressor()

    # The logger's model.

    def with_propensities(self, batch: LoggedBatch) -> tuple[LoggedBatch, Floats | None]:
        """The rows with their propensities filled in, and every action's propensity if that is known."""
        if self.log.estimates_propensities:
            if self.log.has_fixed_shares:
                logging = np.tile(self._totals.shares, (batch.size, 1))
            else:
                logging = self._predict(self._propensity_models, batch)
            return replace(batch, propensities=batch.at_logged_action(logging)), logging
        if self.info.uniform:
            return batch, np.broadcast_to(batch.propensities[:, None], batch.contexts.available.shape)
        return batch, None

    @cached_property
    def _floored_sample(self) -> LoggedBatch:
        batch, _ = self.with_propensities(self.log.sample)
        return replace(batch, propensities=np.maximum(batch.propensities, self.log.tau))

    @cached_property
    def _propensity_models(self) -> list[Model]:
        chosen = self.options.propensity_model
        if chosen is None and not self._needs_trees:
            return self._linear_propensity_models
        classifier = logger_model.boosted_classifier() if chosen is None else chosen
        return self._cross_fitted(fit_propensities, classifier, "propensity model", self.log.sample)

    @cached_property
    def _linear_propensity_models(self) -> list[Model]:
        return self._cross_fitted(fit_propensities, default_classifier(), "propensity model", self.log.sample)

    @cached_property
    def _needs_trees(self) -> bool:
        """Whether propensities are estimated, and logistic regression does not describe the logger."""
        log = self.log
        if not (log.estimates_propensities and log.has_features and log.sample.size >= MIN_ROWS_FOR_TREES):
            return False
        if logger_model.trees_fit_better(self._timed(log.sample), stream(log.seed, "choice of propensity model")):
            return True
        return bool(self._unbalanced_by(self._linear_propensity_models))

    def _unbalanced_by(self, models: list[Model]) -> list[str]:
        if not self.log.has_features:
            return []
        batch, encoder = self.log.sample, self.log.encoder
        logging = self._predict(models, batch)
        if self.info.units_keep_their_action and batch.details.units is not None:
            # A unit was given its action once, so only its first row is evidence of how the logger chose.
            first = np.unique(batch.details.units, return_index=True)[1]
            batch, logging = batch.take(first), logging[first]
            batch = replace(batch, weights=batch.weights / batch.counts, details=batch.details._replace(counts=None))
        columns = list(map(str, encoder.sources if encoder else self.info.features))
        return logger_model.unbalanced_features(batch, logging, columns)

    # Cross-fitting, and what the models see of the time.

    def _cross_fitted(self, fit: Callable[..., Model], learner: Any, role: str, batch: LoggedBatch) -> list[Model]:
        """A model for each fold, fitted on the other folds."""
        batch, rng = self._timed(batch), stream(self.log.seed, role)
        return [fit(batch.take(batch.folds != fold), learner, rng) for fold in range(self.options.folds)]

    def _predict(self, models: list[Model], batch: LoggedBatch) -> Floats:
        table, times = np.empty(batch.contexts.available.shape), batch.details.times
        for fold, rows, contexts in batch.by_fold:
            table[rows] = models[fold](self._with_time(contexts, None if times is None else times[rows]))
        return table

    def _timed(self, batch: LoggedBatch) -> LoggedBatch:
        return replace(batch, contexts=self._with_time(batch.contexts, batch.details.times))

    def _with_time(self, contexts: Contexts, times: Floats | None) -> Contexts:
        """Shares and rewards may both drift, so where shares are estimated the models see the time."""
        if times is None or not self.log.estimates_propensities:
            return contexts
        return contexts._replace(features=np.hstack([contexts.features, self._periods.features(times)]))

    @cached_property
    def _periods(self) -> Periods:
        return Periods.of(self.log.sample, len(self.info.actions))

    def _undated(self, batch: LoggedBatch) -> LoggedBatch:
        """The rows with 0 for each feature that dates the decision, since a rule on past dates would never apply."""
        if not ((encoder := self.log.encoder) and (clocks := self.info.clock_features)):
            return batch
        features = batch.contexts.features * [source not in clocks for source in encoder.sources]
        return replace(batch, contexts=batch.contexts._replace(features=features))


def _with_metric(batch: LoggedBatch, at: int) -> LoggedBatch:
    return batch if batch.details.metrics is None else replace(batch, rewards=floats(batch.details.metrics[:, at]))
