"""What a loop reuses in every round of a trial."""

from typing import NamedTuple, Self

import numpy as np

from bandit_lab.compiler.jit import compiled
from bandit_lab.core.arrays import Floats
from bandit_lab.core.rounds import MEMO_SIZE


@compiled
class Workspace(NamedTuple):
    p: Floats
    memo: Floats
    rng: np.random.Generator
    """The learner's own generator. The loop never draws from it."""
    no_rewards: Floats
    """What a round shows in place of the hidden rewards. An empty slice of those would still point at them."""

    @classmethod
    def start(cls, n_actions: int, rng: np.random.Generator) -> Self:
        return cls(np.zeros(n_actions), np.zeros(MEMO_SIZE), rng, np.empty(0))
