"""What an agent takes from its log and its algorithm: enough to build the same untaught learner without either."""

from dataclasses import dataclass, field
from typing import Any, Self

import numpy as np

from bandit_lab.config.catalogue import catalogue
from bandit_lab.config.components import TARGET, Spec, as_data, is_built_in, names_a_component
from bandit_lab.config.presets import as_component, label_of
from bandit_lab.core.arrays import Floats
from bandit_lab.core.limits import SAMPLED_CONTEXTS
from bandit_lab.core.problem import Problem
from bandit_lab.errors import require
from bandit_lab.offline.sampled_log import RewardScale, SampledLog
from bandit_lab.policies.clusters import clusters
from bandit_lab.protocols.factory import BuiltLearner, learner_factory
from bandit_lab.protocols.posing import with_reward_scale
from bandit_lab.tables.encoding.encoder import Encoder


@dataclass
class Blueprint:
    """An agent's file stores these fields."""

    algorithm: Spec
    seed: int
    horizon: int
    warm_rounds: int
    """How many rounds the log taught, which come before the agent's first."""
    actions: tuple[str, ...]
    pool_column: str | None
    pool_size: float
    encoder: Encoder
    unused_columns: list[str]
    largest_features: Floats
    largest_reward: float
    action_features: Floats
    scale: RewardScale
    is_cost: bool
    sample_contexts: Floats = field(repr=False)
    """Some of the log's contexts, if the learner places clusters or thresholds among them."""

    @classmethod
    def of(
        cls, algorithm: Spec, log: SampledLog, pool_column: str | None, seed: int, horizon: int, warm_rounds: int
    ) -> Self:
        assert log.encoder
        info, contexts = log.info, log.batch.contexts.features
        return cls(
            algorithm,
            seed,
            horizon,
            warm_rounds,
            info.actions,
            pool_column,
            float(info.pool_size),
            log.encoder,
            list(info.clock_features),
            np.maximum(contexts.max(axis=0), -contexts.min(axis=0)),
            float(np.abs(log.batch.rewards).max()),
            log.constant_action_features.copy(),
            log.scale,
            info.is_cost,
            contexts[:: -(-log.size // SAMPLED_CONTEXTS)].copy(),
        )

    def build(self) -> BuiltLearner:
        """A new learner. Rows of the log that it does not ask for are dropped, so that no file holds them."""
        sample, self.sample_contexts = self.sample_contexts, self.sample_contexts[:0].copy()

        def make_sample() -> Floats:
            self.sample_contexts = sample
            return sample.copy()

        problem = Problem(
            len(self.actions),
            self.warm_rounds + self.horizon,
            len(self.encoder.names),
            self.action_features.shape[2],
            mean_pool=self.pool_size,
            seed=self.seed,
            logged=True,
            make_policies=clusters,
            make_sample=make_sample,
        )
        factory = learner_factory(as_component("algorithm", self.algorithm))
        factory.require_policies_are_used(built := factory.build(with_reward_scale(problem, self.scale)))
        return built

    def algorithm_as_data(self) -> dict[str, Any]:
        """The name of a built-in learner, with its parameters. Anything else could be loaded only by running code."""
        parameters = {key: value for key, value in self.algorithm.items() if key not in (TARGET, "name")}
        name = label_of("algorithm", {TARGET: self.algorithm[TARGET]})
        is_ours = name in catalogue("algorithm") and catalogue("algorithm")[name].path == as_data(
            self.algorithm[TARGET]
        )
        require(is_ours and is_built_in(parameters) and not names_a_component(parameters), NO_OPEN_FORMAT)
        return {"name": name, **as_data(parameters)}


NO_OPEN_FORMAT = (
    "This agent holds a class or a model that is not bandit-lab's own. That has no open format, so it cannot be saved."
)
