"""A trial in which a learner is replayed on a log, and is scored by the mean reward of each bucket."""

from collections.abc import Iterator, Sequence
from dataclasses import asdict
from typing import TYPE_CHECKING, Any, Self

import numpy as np

from bandit_lab import stats
from bandit_lab.core.components import as_data
from bandit_lab.core.learner import with_greedy
from bandit_lab.core.limits import SAMPLED_CONTEXTS
from bandit_lab.core.problem import Problem
from bandit_lab.logs.log import Log
from bandit_lab.policies.clusters import clusters
from bandit_lab.protocols.buckets import BUCKETS, SUM_COLUMNS, BucketTally
from bandit_lab.protocols.ectr import bucket_values, ectr_row
from bandit_lab.protocols.factory import BuiltLearner, LearnerFactory, learner_factory
from bandit_lab.protocols.regret import checkpoints_of
from bandit_lab.protocols.replay import LEARNING, Replay, ReplayedBlock, replay
from bandit_lab.protocols.trial import (
    DecisionLog,
    Decisions,
    Facts,
    Record,
    Row,
    StoredTrials,
    Trial,
    TrialConfig,
    in_own_units,
    interval_columns,
)

if TYPE_CHECKING:
    import pandas as pd

_FEW_EVENTS = 30


class ReplayTrial(Trial):
    protocols = ("matching", "rejection", "progressive")
    main_measure = "value"

    def __init__(
        self, log: Log, algorithm: LearnerFactory, horizon: int | None, options: Replay, checkpoints: int = 1
    ) -> None:
        self.log, self.algorithm, self.options = log.opened(), algorithm, options
        self.info = self.log.describe()
        self.horizon = min(horizon or self.info.events, self.info.events)
        self.checkpoints = checkpoints_of(self.horizon, checkpoints)

    @classmethod
    def from_config(cls, config: TrialConfig, environment: Any) -> Self | None:
        if config.algorithm is None or not isinstance(environment, Log):
            return None
        algorithm = learner_factory(config.algorithm, config.delay)
        return cls(environment, algorithm, config.horizon, config.replay, config.checkpoints)

    def start(self, seed: int) -> BuiltLearner:
        info = self.info
        problem = Problem(
            len(info.actions),
            self.options.expected_rounds(info, self.horizon),
            len(info.features),
            info.n_action_features,
            mean_pool=float(info.pool_size),
            memberships=info.memberships,
            seed=seed,
            logged=True,
            chooses_actions=self.options.method != "progressive",
            make_policies=clusters,
            make_sample=lambda: next(self.log.events(seed)).rounds.contexts[:SAMPLED_CONTEXTS],
        )
        return self.algorithm.build(problem)

    def _replayed(self, built: BuiltLearner) -> Iterator[ReplayedBlock]:
        return replay(with_greedy(built.learner), self.log, self.options, self.horizon, built.problem.seed)

    def facts(self, seed: int) -> Facts:
        built = self.start(seed)
        return {
            **{key: as_data(value) for key, value in asdict(self.info).items() if key != "smallest_propensity"},
            "notes": [*self.info.notes, *filter(None, [self.info.units])],
            "protocol": self.options.method_for(self.info),
            "horizon": self.horizon,
            "checkpoints": self.checkpoints.tolist(),
            **built.facts(),
        }

    def run(self, seeds: Sequence[int]) -> Iterator[Record]:
        for seed in seeds:
            yield self._record(self.start(seed))

    def _record(self, built: BuiltLearner) -> Record:
        tally = BucketTally(self.options.method_for(self.info), self.info.uniform, self.checkpoints)
        for block in self._replayed(built):
            tally.add(block)
        low, high = self.info.reward_range
        return built.measures() | {
            "rounds": tally.kept,
            "reward": low * tally.kept + (high - low) * tally.earned,
            "events": tally.events,
            "rejected": tally.events - tally.kept,
            "skipped": self.info.skipped,
            "value_curve": in_own_units(tally.running.curve, self.info.reward_range),
            **tally.columns(),
        }

    def decision_log(self, seed: int) -> DecisionLog:
        built = self.start(seed)

        def decisions(block: ReplayedBlock) -> Decisions:
            rows = np.flatnonzero(block.kept)
            propensities = block.probabilities[LEARNING] if built.problem.chooses_actions else block.propensities
            rewards = in_own_units(block.rewards[rows], self.info.reward_range)
            return Decisions(block.rounds, rows, block.logged_actions[rows], rewards, propensities[rows])

        return DecisionLog(built.core, self.info.actions, True, map(decisions, self._replayed(built)))

    @staticmethod
    def derived_columns(stored: StoredTrials) -> dict[str, "pd.Series"]:
        return {f"{name}_value": bucket_values(stored.trials, name, stored.facts["reward_range"]) for name in BUCKETS}

    @staticmethod
    def trial_table(stored: StoredTrials) -> "pd.DataFrame":
        return stored.trials.drop(columns=SUM_COLUMNS).assign(comparator=None, simulated=stored.facts["simulated"])

    @staticmethod
    def summary_columns(stored: StoredTrials) -> Row:
        # These means get no intervals, because seeds that share a real log also share its luck.
        row = {name: stored.trials[name].mean() for name in ("rounds", "events", "rejected", "skipped", "reward")}
        return row | interval_columns("value", _learning_value(stored)) | {"simulated": stored.facts["simulated"]}

    @staticmethod
    def rows(table: str, stored: StoredTrials) -> list[Row]:
        trials, facts, config = stored
        shares = {"learning": config.replay.learning, "deployment": config.replay.deployment}
        return [
            {"bucket": bucket, **ectr_row(trials, bucket, facts), "simulated": facts["simulated"]}
            for bucket, share in shares.items()
            if table == "ectr" and share > 0
        ]

    @staticmethod
    def estimate(measure: str, stored: StoredTrials) -> stats.Estimate | None:
        return _learning_value(stored) if measure == "value" else Trial.estimate(measure, stored)

    @staticmethod
    def seeds_are_independent(facts: Facts) -> bool:
        return facts["simulated"]

    @staticmethod
    def caveats(stored: StoredTrials) -> list[str]:
        kept = stored.trials["rounds"].mean()
        if stored.config.replay.learning == 0 or kept >= _FEW_EVENTS:
            return []
        outcome = "so its value is undefined" if kept == 0 else "too few to learn from or to judge it by"
        return [f"replay kept {kept:.3g} of {stored.facts['horizon']:,} events per seed, {outcome}."]


def _learning_value(stored: StoredTrials) -> stats.Estimate:
    row = ectr_row(stored.trials, "learning", stored.facts)
    return stats.Estimate(row["value"], row["value_low"], row["value_high"])
