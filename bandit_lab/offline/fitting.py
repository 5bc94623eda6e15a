"""The first pass over a log: fit the models and learn the policies, on a sample of bounded size."""

import math
from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

import numpy as np

from bandit_lab.core.arrays import Floats, Ints, floats
from bandit_lab.core.seeds import stream
from bandit_lab.errors import require
from bandit_lab.logs.log import Log, LogInfo
from bandit_lab.offline.batch import Contexts, LoggedBatch, Mask, cut, join
from bandit_lab.offline.importance import ModelledBatch
from bandit_lab.offline.models import CrossFitted, fit_propensities, fit_rewards
from bandit_lab.offline.options import EvaluationOptions
from bandit_lab.offline.reductions import REDUCTIONS, DeterministicPolicy
from bandit_lab.supervised.fitting import default_classifier

SAMPLE_NUMBERS = 16_000_000
MIN_ROWS_TO_LEARN = 10


class AssignedBatch(NamedTuple):
    """Logged rows, each with its random fold and whether it is held out or sampled. Every pass assigns the same."""

    batch: LoggedBatch
    folds: Ints
    held_out: Mask
    sampled: Mask


@dataclass(frozen=True)
class FittedModels:
    """Each model is fitted when it is first needed, so a log that needs none is read only once."""

    log: Log
    info: LogInfo
    options: EvaluationOptions
    seed: int

    @property
    def estimates_propensities(self) -> bool:
        return math.isnan(self.info.smallest_propensity)

    @property
    def rows(self) -> int:
        return min(self.info.events, self.options.horizon or self.info.events)

    @property
    def tau(self) -> float:
        return self.options.tau or (0.1 / self.info.pool_size if self.estimates_propensities else 0.0)

    @property
    def uses_features(self) -> bool:
        return bool(self.options.reductions) or self.estimates_propensities or not self.options.rewards_given

    @cached_property
    def uses_action_features(self) -> bool:
        """Each action has a regressor of its own, which can learn only from features that change between rounds."""
        return self.info.n_action_features > 0 and len(next(self.log.events(self.seed)).rounds.action_features) > 1

    @cached_property
    def sample_share(self) -> float:
        per_action = 1 + self.uses_action_features * self.info.n_action_features
        numbers_per_row = len(self.info.features) + len(self.info.actions) * per_action
        return min(1.0, min(self.options.fit_rows, SAMPLE_NUMBERS / numbers_per_row) / self.rows)

    def batches(self) -> Iterator[AssignedBatch]:
        # The role's name decides the draws, so it must stay as it is.
        rng, options, left = stream(self.seed, "evaluation lots"), self.options, self.rows
        for events in self.log.events(self.seed):
            for batch in cut(events, len(self.info.actions), self.uses_action_features):
                if batch.size > left:
                    batch = batch.take(np.arange(left))
                fold, held_out, sampled = rng.random((batch.size, 3)).T
                folds = (fold * options.folds).astype(np.int64)
                yield AssignedBatch(batch, folds, held_out < options.holdout, sampled < self.sample_share)
                if (left := left - batch.size) == 0:
                    return

    @cached_property
    def sample(self) -> AssignedBatch:
        kept = [(p.batch.take(p.sampled), p.folds[p.sampled], p.held_out[p.sampled]) for p in self.batches()]
        batches, folds, held_out = zip(*kept, strict=True)
        batch = join(batches)
        return AssignedBatch(batch, np.concatenate(folds), np.concatenate(held_out), np.ones(batch.size, bool))

    @cached_property
    def policies(self) -> dict[str, DeterministicPolicy]:
        """The learned policies, none of which has seen the reward of a held-out row."""
        if not self.options.reductions or np.sum(~self.sample.held_out) < MIN_ROWS_TO_LEARN:
            return {}
        batch = self._with_propensities(self.sample)[0].take(~self.sample.held_out)
        batch = batch._replace(propensities=np.maximum(batch.propensities, self.tau))
        learners = self.options.learners
        return {name: REDUCTIONS[name](batch, learners, stream(self.seed, name)) for name in self.options.reductions}

    def modelled_batch(self, assigned: AssignedBatch) -> ModelledBatch:
        batch, logging = self._with_propensities(assigned)
        if self.options.rewards_given:
            predictions = self._given_rewards(batch.contexts)
        else:
            predictions = self._reward_models(batch.contexts, assigned.folds).clip(*self.info.reward_range)
        return ModelledBatch(batch, predictions, logging, self.tau)

    def _with_propensities(self, assigned: AssignedBatch) -> tuple[LoggedBatch, Floats | None]:
        batch = assigned.batch
        if self.estimates_propensities:
            logging = self._propensity_models(batch.contexts, assigned.folds)
            return batch._replace(propensities=batch.at_logged_action(logging)), logging
        if self.info.uniform:
            return batch, np.broadcast_to(batch.propensities[:, None], batch.contexts.available.shape)
        return batch, None

    def _given_rewards(self, contexts: Contexts) -> Floats:
        table, shape = floats(self.options.reward_model(contexts.features)), contexts.available.shape
        require(table.shape == shape, f"reward_model gave a table of shape {table.shape}, not {shape}.")
        require(np.isfinite(table).all(), "reward_model gave NaN or infinity.")
        return table

    @cached_property
    def _reward_models(self) -> CrossFitted:
        regressor, rng = self.options.learners.regressor, stream(self.seed, "reward model")
        batch, folds, *_ = self.sample
        return CrossFitted.fit(lambda rows: fit_rewards(rows, regressor, rng), batch, folds, self.options.folds)

    @cached_property
    def _propensity_models(self) -> CrossFitted:
        chosen, rng = self.options.propensity_model, stream(self.seed, "propensity model")
        classifier = default_classifier() if chosen is None else chosen
        batch, folds, *_ = self.sample
        return CrossFitted.fit(lambda rows: fit_propensities(rows, classifier, rng), batch, folds, self.options.folds)
