"""A trial in which a learner plays a world, and is scored by its regret."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any, NamedTuple, Self

import numpy as np

from bandit_lab import stats
from bandit_lab.core.arrays import Floats
from bandit_lab.core.learner import Learner
from bandit_lab.core.limits import MAX_ACTIONS, SAMPLED_CONTEXTS
from bandit_lab.core.parameters import Count, PositiveCount, validated
from bandit_lab.core.problem import Problem
from bandit_lab.environments.world import Environment, World
from bandit_lab.errors import BanditError, require
from bandit_lab.protocols.comparators import BestPolicy, comparator_named
from bandit_lab.protocols.factory import BuiltLearner, LearnerFactory, learner_factory
from bandit_lab.protocols.online import PlayedBlock, play
from bandit_lab.protocols.regret import RegretTally, add_block, checkpoints_of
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

_MEASURES = ("reward", "regret", "pseudo_regret", "class_regret")
_QUANTILES = (0.5, 0.95, 0.99)


class Episode(NamedTuple):
    """One seed's world and learner, before the first round."""

    world: World
    problem: Problem
    """It has the world's own policy class, whichever class the learner was given."""
    built: BuiltLearner

    def play(self, wrapper: Learner | None = None) -> Iterator[PlayedBlock]:
        """Play every round, with the learner or with a `wrapper` around it that watches it."""
        all_rewards = self.built.needs_all_rewards or getattr(wrapper, "needs_all_rewards", False)
        return play(self.built.learner if wrapper is None else wrapper, self.world, self.problem, all_rewards)


@validated
@dataclass(frozen=True)
class OnlineTrial(Trial):
    """Plays an algorithm in an environment. A measurement can use one to run trials of its own.

    Args:
        environment: An object with `start(seed, horizon)`.
        algorithm: Makes the learner.
        horizon: The number of rounds.
        checkpoints: How many points of each curve to keep.
        class_regret: Whether to measure regret to the learner's own policy class as well.

    Example:
        >>> from bandit_lab.algorithms.uniform import Uniform
        >>> from bandit_lab.environments.piecewise import Bernoulli
        >>> trial = OnlineTrial(Bernoulli([1.0, 1.0]), LearnerFactory(Uniform.build), horizon=10)
        >>> [record["reward"] for record in trial.run(range(2))]
        [10.0, 10.0]
    """

    environment: Environment
    algorithm: LearnerFactory
    horizon: PositiveCount
    checkpoints: int = 1
    class_regret: bool = False

    protocols = ("online",)
    main_measure = "regret"

    @classmethod
    def from_config(cls, config: TrialConfig, environment: Any) -> Self | None:
        if config.algorithm is None or not hasattr(environment, "start"):
            return None
        horizon = config.horizon or getattr(environment, "horizon", 0)
        require(horizon, "This environment has no horizon of its own. Give one, as in horizon=10000.")
        algorithm = learner_factory(config.algorithm, config.delay)
        return cls(environment, algorithm, horizon, config.checkpoints, config.class_regret)

    def start(self, seed: int) -> Episode:
        """This `seed`'s `world`, its `problem`, and the learner that was `built` for it, ready to `play()`."""

        def sample() -> Floats:
            blocks = self.environment.start(seed, self.horizon).blocks(min(self.horizon, SAMPLED_CONTEXTS))
            # A single row holds for every round.
            if len(first := next(blocks).rounds.contexts) == 1:
                return first
            return np.concatenate([first, *(block.rounds.contexts for block in blocks)])

        world = self.environment.start(seed, self.horizon)
        sizes = (world.n_actions, self.horizon, world.n_features, world.n_action_features, world.n_contexts)
        problem = Problem(*sizes, world.mean_pool, seed=seed, make_policies=world.policies, make_sample=sample)
        return Episode(world, problem, self.algorithm.build(problem))

    def facts(self, seed: int) -> Facts:
        world, _, built = self.start(seed)
        Count(high=MAX_ACTIONS).check("The number of actions", world.n_actions)
        return {
            "protocol": "online",
            "comparator": comparator_named(world.comparator).name,
            "simulated": not hasattr(self.environment, "checksum"),
            "horizon": self.horizon,
            "checkpoints": checkpoints_of(self.horizon, self.checkpoints).tolist(),
            **built.facts(),
        }

    def run(self, seeds: Sequence[int]) -> Iterator[Record]:
        """Yield a dict for each of the `seeds`, with `reward`, `regret` and the learner's own measures."""
        for seed in seeds:
            yield self._record(self.start(seed))

    def _record(self, episode: Episode) -> Record:
        world, problem, built = episode
        comparator, checkpoints = comparator_named(world.comparator), checkpoints_of(self.horizon, self.checkpoints)
        tallies = {"regret": RegretTally.start(comparator.start(problem), checkpoints)}
        if self.class_regret:
            tallies["class_regret"] = RegretTally.start(BestPolicy.start(built.problem), checkpoints)
        for played in episode.play():
            block = played.block
            if comparator.needs_means and not block.means_are_known:
                raise BanditError(f"Regret to the {comparator.name} needs the means. Give each Block its `means`.")
            if block.start == 0 and block.means_are_known:
                # Where the rewards are their own means, one tally serves for both.
                noiseless = block.means is block.rewards
                tallies["pseudo_regret"] = (
                    tallies["regret"] if noiseless else RegretTally.start(comparator.start(problem), checkpoints)
                )
            for name, tally in tallies.items():
                if name != "pseudo_regret":
                    add_block(tally, played, block.rewards)
                elif tally is not tallies["regret"]:
                    add_block(tally, played, block.means)
        low, high = world.reward_range
        record: Record = built.measures() | {"rounds": self.horizon}
        record["reward"] = low * self.horizon + (high - low) * float(tallies["regret"].earned[0])
        for name, tally in tallies.items():
            curve = (high - low) * tally.regret
            record |= {name: float(curve[-1]), f"{name}_curve": curve}
        return record

    def decision_log(self, seed: int) -> DecisionLog:
        episode = self.start(seed)
        world, digits = episode.world, len(str(episode.world.n_actions - 1))

        def decisions(played: PlayedBlock) -> Decisions:
            rows = np.arange(len(played.actions))
            rewards = in_own_units(played.block.rewards[rows, played.actions], world.reward_range)
            return Decisions(played.block.rounds, rows, played.actions, rewards, played.propensities)

        # The zeros in front make the labels sort as their numbers do.
        labels = world.action_labels or [f"{action:0{digits}}" for action in range(world.n_actions)]
        return DecisionLog(episode.built.core, labels, world.mean_pool is not None, map(decisions, episode.play()))

    @staticmethod
    def trial_table(stored: StoredTrials) -> "pd.DataFrame":
        return stored.trials.assign(comparator=stored.facts["comparator"], simulated=stored.facts["simulated"])

    @staticmethod
    def summary_columns(stored: StoredTrials) -> Row:
        trials, facts, _ = stored
        row = {"rounds": trials["rounds"].mean()}
        for name in (name for name in _MEASURES if name in trials):
            row |= interval_columns(name, stats.mean(trials[name]))
        row |= {f"regret_q{round(100 * level)}": trials["regret"].quantile(level) for level in _QUANTILES}
        row["regret_max"] = trials["regret"].max()
        return row | {"comparator": facts["comparator"], "simulated": facts["simulated"]}
