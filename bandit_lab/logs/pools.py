"""The actions that each event of a block had to choose from."""

from typing import NamedTuple, Self

import numpy as np
from numpy.typing import ArrayLike

from bandit_lab.core.arrays import Ids, Ints, ids, ints


class Pools(NamedTuple):
    actions: Ids
    offsets: Ints
    """Event i had `actions[offsets[i]:offsets[i + 1]]`."""

    @classmethod
    def of(cls, events: ArrayLike, actions: ArrayLike, size: int) -> Self:
        """From pairs of an event and one of its actions. Each pool comes out sorted, and without repeats."""
        pairs = np.sort(ints(events) << 32 | ints(actions))
        pairs = pairs[np.diff(pairs, prepend=-1) > 0]
        return cls(ids(pairs & 0xFFFFFFFF), ints(np.searchsorted(pairs, np.arange(size + 1) << 32)))

    @property
    def sizes(self) -> Ints:
        return np.diff(self.offsets)
