"""The iid worlds behind the Ω(√KT) lower bound (Auer, Cesa-Bianchi, Freund and Schapire, 2002)."""

import math
from dataclasses import dataclass
from typing import Annotated, ClassVar

import numpy as np

from bandit_lab.core.arrays import Ints, ids
from bandit_lab.core.limits import MAX_ACTIONS
from bandit_lab.core.parameters import (
    Count,
    NonNegative,
    validated,
)
from bandit_lab.core.policy_class import AdviceTable, ListedPolicies
from bandit_lab.core.problem import Problem
from bandit_lab.core.seeds import stream
from bandit_lab.environments.world import BEST_MEAN, Block, World, coin_flips, draw_ids
from bandit_lab.errors import require

MAX_MAPS = 1_000_000


@validated
@dataclass(frozen=True)
class LowerBound:
    """Every action pays with probability ½, but for a random one that pays with ½ + scale · √(K/T), at most 1.

    At the default scale that gap is too small to find in T rounds. With several contexts, each is such a game of its
    own share of the rounds, and the policies are all the maps from contexts to actions.

    Args:
        n_actions: K, the number of actions.
        n_contexts: The number of contexts, which are equally likely.
        scale: The size of the gap, in units of √(K/T).
    """

    n_actions: Annotated[int, Count(2, MAX_ACTIONS)] = 5
    n_contexts: Annotated[int, Count(1, 1000)] = 1
    scale: NonNegative = 0.25
    horizon: ClassVar[int] = 10_000

    def start(self, seed: int, horizon: int) -> World:
        k, m = self.n_actions, self.n_contexts
        world, noise = stream(seed, "world"), stream(seed, "rewards")
        gap = min(0.5, self.scale * math.sqrt(k * m / horizon))
        means, one_hot = 0.5 + gap * (world.integers(k, size=(m, 1)) == np.arange(k)), np.eye(m)

        def block(t: Ints) -> Block:
            if m == 1:
                rows = means.repeat(len(t), axis=0)
                return Block(coin_flips(noise, rows), rows)
            which = draw_ids(world, m, len(t))
            rows = means.take(which, axis=0)
            return Block(coin_flips(noise, rows), rows, one_hot.take(which, axis=0), which)

        return World(k, block, n_features=m, n_contexts=m, policies=every_map, comparator=BEST_MEAN)


def every_map(problem: Problem) -> ListedPolicies:
    k, m = problem.n_actions, problem.n_contexts
    require(k**m <= MAX_MAPS, f"There are {k}^{m} maps from contexts to actions, and the limit is {MAX_MAPS:,}.")
    return ListedPolicies(AdviceTable.of(ids(np.indices((k,) * m).reshape(m, -1))), k**m, k)
