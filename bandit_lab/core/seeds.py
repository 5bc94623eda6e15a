"""Random streams, derived from a seed and a role so that no two uses ever share draws."""

import zlib
from typing import Any

import numpy as np

Seeds = int | tuple[int, ...]
"""One seed, or one for each lane."""


def stream(seed: Seeds, role: str) -> Any:
    """The random generator for one role in one trial.

    Args:
        seed: The trial's seed.
        role: What the draws are for, such as "rewards". Different roles get independent streams.

    Example:
        >>> stream(0, "rewards").random() == stream(0, "rewards").random() != stream(0, "contexts").random()
        True
    """
    key = zlib.crc32(role.encode())
    if isinstance(seed, tuple):
        from bandit_lab.compiler.lane_generator import LaneGenerator

        return LaneGenerator.seeded(key, seed)
    return np.random.Generator(np.random.PCG64(np.random.SeedSequence((key, seed))))
