"""Subset simulation (Au and Beck, 2001): the far tail of a trial's outcome, found without looking inside the trial.

Each level keeps the worst fifth of a population of trials, and grows a new population from them by Markov chains. A
move redraws some of a trial's keys, and is kept if the outcome stays above the level. So the n-th population is a
sample of the worst share 5⁻ⁿ of all trials. Every step of a chain joins it, as in Dau and Chopin (2022).
"""

import math
from collections.abc import Callable
from dataclasses import dataclass
from typing import Annotated, NamedTuple

import numpy as np

from bandit_lab.core.arrays import Floats, Ints
from bandit_lab.core.parameters import Count, Number, OneOf, validated

KEPT_SHARE, WANTED_ACCEPTANCE = 0.2, 0.35
LEVELS_ON_A_PLATEAU = 3
WANTED_WORTH, LEAST_WORTH, MAX_STRIDE = 3 / 16, 1.25, 16
SIGNIFICANT_DIGITS = 8
POINTS_PER_LEVEL = 400
REACHED, PLATEAU, STALLED = "reached", "plateau", "stalled"


@validated
@dataclass(frozen=True)
class Search:
    """The config's `deep_tails`.

    Args:
        down_to: The smallest probability to reach, 1e-8 by default. The cost grows with its logarithm.
        measure: What the tail is of, `regret` by default.
        chains: The number of Markov chains in each independent run, 96 by default. They are played 32 at a time.
        steps: The fewest trials of each chain at each level, 16 by default. Chains that mix slowly take up to 16 times
            as many.
    """

    down_to: Annotated[float, Number(1e-30, 0.1)] = 1e-8
    measure: Annotated[str, OneOf("regret", "pseudo_regret")] = "regret"
    chains: Annotated[int, Count(2, 1024)] = 96
    steps: Annotated[int, Count(3, 256)] = 16


class Trials(NamedTuple):
    """Each array has an entry for each trial."""

    seeds: Ints
    keys: np.ndarray
    outcomes: Floats
    details: Floats
    """Whatever else is to be shown of a trial."""
    ties: Floats
    """Uniform numbers that order equal outcomes, so that a level can fall among them."""

    def take(self, which: np.ndarray) -> "Trials":
        return Trials(*(each[which] for each in self))

    def in_order(self) -> Ints:
        return np.lexsort((self.ties, self.outcomes))


class Level(NamedTuple):
    outcome: float
    tie: float

    def is_passed_by(self, trials: Trials) -> np.ndarray:
        return (trials.outcomes > self.outcome) | ((trials.outcomes == self.outcome) & (trials.ties > self.tie))


class Tail(NamedTuple):
    outcomes: Floats
    """In increasing order."""
    probabilities: Floats
    """The chance of that outcome or more."""
    ending: str
    last_level: float
    trials: int
    typical: Floats
    """The details of the median trial."""
    bad: Floats
    """Those of the median trial at the last level."""


Play = Callable[[Ints, np.ndarray], tuple[Floats, Floats]]
"""Gives the outcome and the details of each trial, from its seed and its keys."""


class SubsetSimulation:
    def __init__(self, play: Play, key_shape: tuple[int, ...], search: Search, rng: np.random.Generator) -> None:
        self.play, self.key_shape, self.search, self.rng = play, key_shape, search, rng
        self.redrawn_share, self.trials = 0.3, 0
        self.decimals: int | None = None

    def run(self) -> Tail:
        batches = [self._fresh(self.search.chains) for _ in range(self.search.steps)]
        population, mass, flat_levels, ending = _together(batches), 1.0, 0, REACHED
        typical, strata, level = _median(population), [], Level(-math.inf, 0.0)
        while mass > self.search.down_to and ending == REACHED:
            order, kept = population.in_order(), math.ceil(KEPT_SHARE * len(population.seeds))
            below, above = population.outcomes[order[:-kept]], population.take(order[-kept:])
            level = Level(below[-1], population.ties[order[-kept - 1]])
            strata.append((below, mass / len(order)))
            mass *= kept / len(order)
            population, worth = self._grow(above, level)
            flat_levels = flat_levels + 1 if population.outcomes.max() == level.outcome else 0
            if flat_levels == LEVELS_ON_A_PLATEAU:
                ending = PLATEAU
            elif worth < LEAST_WORTH:
                ending = STALLED
        strata.append((np.sort(population.outcomes), mass / len(population.seeds)))
        return Tail(*_survival(strata), ending, float(level.outcome), self.trials, typical, _median(population))

    def _words(self, *shape: int) -> np.ndarray:
        return self.rng.integers(2**64, size=shape, dtype=np.uint64)

    def _fresh(self, count: int) -> Trials:
        return self._played(
            self.rng.integers(2**32, size=count), self._words(count, *self.key_shape), self.rng.random(count)
        )

    def _played(self, seeds: Ints, keys: np.ndarray, ties: Floats) -> Trials:
        """Outcomes are rounded, so that those that differ only by the order of a sum count as equal."""
        outcomes, details = self.play(seeds, keys)
        self.trials += len(seeds)
        if self.decimals is None:
            self.decimals = SIGNIFICANT_DIGITS - math.ceil(math.log10(np.abs(outcomes).max() or 1))
        return Trials(seeds, keys, outcomes.round(self.decimals) + 0.0, details, ties)

    def _grow(self, above: Trials, level: Level) -> tuple[Trials, float]:
        """The next population, and how many independent trials each chain is worth.

        Chains that mix slowly run for twice as long, again and again, and keep only every other step.
        """
        count, pool = self.search.chains, len(above.seeds)
        # Evenly spaced in the order of their outcomes, from a random start, so that each has the same chance.
        chains = above.take(((np.arange(count) + self.rng.random()) * pool / count).astype(int))
        steps, stride = [], 1
        while True:
            while len(steps) < self.search.steps:
                for _ in range(stride):
                    chains = self._step(chains, level)
                steps.append(chains)
            worth = _independent_trials_per_chain(population := _together(steps), count)
            if worth >= WANTED_WORTH * self.search.steps or stride == MAX_STRIDE:
                return population, worth
            steps, stride = steps[1::2], 2 * stride

    def _step(self, chains: Trials, level: Level) -> Trials:
        """The keys are redrawn from their own law, so a move needs no test but the level."""
        count, keys = len(chains.seeds), chains.keys.copy()
        redrawn = self.rng.random(keys.shape[:-1]) < self.redrawn_share
        keys[redrawn] = self._words(int(redrawn.sum()), keys.shape[-1])
        seeds = np.where(
            self.rng.random(count) < self.redrawn_share, self.rng.integers(2**32, size=count), chains.seeds
        )
        proposed = self._played(seeds, keys, chains.ties)
        accepted = level.is_passed_by(proposed)
        change = 1 + (accepted.mean() - WANTED_ACCEPTANCE)
        self.redrawn_share = min(max(self.redrawn_share * change, 1 / redrawn[0].size), 0.9)
        for new, old in zip(proposed, chains, strict=True):
            new[~accepted] = old[~accepted]
        lowest_tie = np.where(proposed.outcomes == level.outcome, level.tie, 0.0)
        return proposed._replace(ties=lowest_tie + (1 - lowest_tie) * self.rng.random(count))


def _together(batches: list[Trials]) -> Trials:
    return Trials(*map(np.concatenate, zip(*batches, strict=True)))


def _independent_trials_per_chain(population: Trials, chains: int) -> float:
    """For estimating the next level. A chain that never moves is worth one."""
    is_kept = np.argsort(population.in_order()) >= (1 - KEPT_SHARE) * len(population.seeds)
    return is_kept.var() / max(is_kept.reshape(-1, chains).mean(axis=0).var(), 1e-12)


def _median(trials: Trials) -> Floats:
    return trials.details[trials.in_order()[len(trials.seeds) // 2]]


def _survival(strata: list[tuple[Floats, float]]) -> tuple[Floats, Floats]:
    """Each stratum has its outcomes in order, and the probability that each stands for."""
    outcomes = np.concatenate([each for each, _ in strata])
    weights = np.concatenate([np.full(len(each), weight) for each, weight in strata])
    distinct, first = np.unique(outcomes, return_index=True)
    chances = np.minimum(np.cumsum(weights[::-1])[::-1][first], 1.0)
    every = -(-len(distinct) // (POINTS_PER_LEVEL * len(strata)))
    kept = np.unique(np.append(np.arange(0, len(distinct), every), len(distinct) - 1))
    return distinct[kept], chances[kept]
