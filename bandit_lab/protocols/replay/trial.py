"""The trial of replay: it poses a log as a `Problem`, replays the learner on it, and stores each bucket's sums."""

import math
from collections.abc import Iterator, Sequence
from dataclasses import asdict, replace
from typing import Any, NamedTuple, Self

import numpy as np

from bandit_lab.config.components import as_data
from bandit_lab.config.keys import REPLAY, TrialConfig
from bandit_lab.config.sections import Checkpoints, Replay
from bandit_lab.core.arrays import Floats
from bandit_lab.core.isolation.global_generators import seed_for
from bandit_lab.core.limits import SAMPLED_CONTEXTS
from bandit_lab.errors import require
from bandit_lab.logs.log import Log, LogInfo
from bandit_lab.logs.table.log import TableLog
from bandit_lab.protocols.checkpoints import checkpoints_of
from bandit_lab.protocols.factory import BuiltLearner, LearnerFactory, learner_factory
from bandit_lab.protocols.how_played import Way, tell
from bandit_lab.protocols.own_draws import why_no_propensities
from bandit_lab.protocols.posing import problem_of_log
from bandit_lab.protocols.replay.buckets import add_up
from bandit_lab.protocols.replay.loop import LEARNING, ReplayedBlock, expected_rounds, method_for, replay
from bandit_lab.protocols.replay.tables import ReplayTables
from bandit_lab.protocols.trial import DecisionBlock, DecisionLog, Facts, Record, in_own_units


class _Part(NamedTuple):
    """A part of a log that has a learner of its own. Most logs are one part."""

    log: Log
    info: LogInfo
    events: int


class ReplayTrial(ReplayTables):
    """Replays an algorithm on the first `horizon` events of a log, or on them all."""

    selected_by = Log
    name = REPLAY
    protocols = ("matching", "rejection", "progressive")

    def __init__(
        self, log: Log, algorithm: LearnerFactory, horizon: int | None, options: Replay, checkpoints: Checkpoints = 1
    ) -> None:
        self.log, self.algorithm, self.options = log.opened(), algorithm, options
        self.info = self.log.describe()
        _require_replayable(self.info)
        # Only a table has keys that could mend a fault. Another log is replayed, and its report draws no conclusion.
        cause = self.info.findings.refusal or self.info.findings.disorder
        require(not (cause and isinstance(log, TableLog)), f"This log cannot be replayed. {cause}")
        low, high = self.info.reward_range
        # A log of costs holds them negated, and results show them as costs again.
        self.worst_and_best = (0.0 - low, 0.0 - high) if self.info.is_cost else (low, high)
        self.horizon = min(horizon or self.info.events, self.info.events)
        self.checkpoints = checkpoints_of(self.horizon, checkpoints)
        self.parts = list(_parts_within(self.log, self.horizon))

    @classmethod
    def from_config(cls, config: TrialConfig, environment: Any) -> Self:
        assert config.algorithm
        require(not config.comparator, "A log has no regret, so it takes no `comparator`.")
        require(not config.record, "`record` is for simulated worlds and tables. On a log, use export_logs.")
        algorithm = learner_factory(config.algorithm, config.delay)
        return cls(environment, algorithm, config.horizon, config.replay, config.checkpoints)

    def start(self, seed: int, part: _Part | None = None) -> BuiltLearner:
        log, info, events = part or self.parts[0]

        def sample() -> Floats:
            return next(log.events(seed)).rounds.contexts[:SAMPLED_CONTEXTS].copy()

        rounds = max(1, round(info.horizon_share * expected_rounds(self.options, info, events)))
        problem = problem_of_log(info, rounds, seed, sample)
        return self.algorithm.build(replace(problem, chooses_actions=self.options.method != "progressive"))

    def _replayed(self, built: BuiltLearner, wrapper: Any = None, part: _Part | None = None) -> Iterator[ReplayedBlock]:
        learner, (log, _, events) = built.learner if wrapper is None else wrapper, part or self.parts[0]
        yield from built.seeded(replay(learner, log, self.options, events, built.problem.seed))
        self.algorithm.require_policies_are_used(built, has_played=True)

    def _all_parts_replayed(self, first: BuiltLearner, seed: int) -> Iterator[ReplayedBlock]:
        yield from self._replayed(first)
        for at, part in enumerate(self.parts[1:]):
            yield from self._replayed(self.start(seed_for(seed, f"part {at}"), part), part=part)

    def facts(self, seed: int) -> Facts:
        self.algorithm.require_policies_are_used(built := self.start(seed))
        return {
            **{key: as_data(value) for key, value in asdict(self.info).items() if key != "smallest_propensity"},
            "notes": [*self.info.notes, *self._notes()],
            "reward_range": list(self.worst_and_best),
            "protocol": method_for(self.options, self.info),
            "horizon": self.horizon,
            "parts": len(self.parts),
            "checkpoints": self.checkpoints.tolist(),
            **built.facts(),
        }

    def _notes(self) -> Iterator[str]:
        info = self.info
        yield from filter(None, [info.reward_note, info.possible_features])
        if info.is_cost:
            yield f"Every value and reward here is a cost, in {info.reward_name!r}, so lower is better."
        if self.options.method == "matching" and not info.uniform:
            yield (
                "The log is not uniform, so matching is biased towards the actions that it shows most. "
                "Leave replay.method at auto."
            )

    def run(self, seeds: Sequence[int]) -> Iterator[Record]:
        method = method_for(self.options, self.info)
        tell(Way.ALONE)
        for seed in seeds:
            blocks = self._all_parts_replayed(built := self.start(seed), seed)
            record = add_up(blocks, method, self.info, self.checkpoints, self.worst_and_best)
            yield (built.measures() if len(self.parts) == 1 else {}) | record

    def decision_log(self, seed: int) -> DecisionLog:
        built = self.start(seed)

        def decisions(block: ReplayedBlock) -> DecisionBlock:
            rows = np.flatnonzero(block.kept)
            propensities = block.probabilities[LEARNING] if built.problem.chooses_actions else block.propensities
            rewards = in_own_units(block.rewards[rows], self.info.reward_range)
            return DecisionBlock(block.rounds, rows, block.logged_actions[rows], rewards, propensities[rows])

        reason = None
        if built.problem.chooses_actions:
            reason = why_no_propensities(self.algorithm, self.start(seed), self._replayed)
        if self.options.method == "matching" and not self.info.uniform:
            reason = "matching keeps more of the actions that this log shows most"
        if len(self.parts) > 1:
            reason = "each of the log's tests has actions of its own"
        return DecisionLog(reason, self.info.actions, True, map(decisions, self._replayed(built)))


def _parts_within(log: Log, horizon: int) -> Iterator[_Part]:
    for part in log.parts():
        info = part.describe()
        yield _Part(part, info, min(info.events, horizon))
        if (horizon := horizon - info.events) <= 0:
            return


def _require_replayable(info: LogInfo) -> None:
    require(not info.has_counts, "Replay needs one row per decision, in order. With `count`, use experiment=evaluate.")
    low, high = sorted(0.0 - end if info.is_cost else end for end in info.reward_range)
    require(
        info.range_is_known or info.reward_note or (low, high) == (0, 1),
        f"{info.extreme_reward} A learner must know the range beforehand. If that cell is right, "
        f"declare the range as reward_range=[{math.floor(low)},{math.ceil(high)}], or wider.",
    )
