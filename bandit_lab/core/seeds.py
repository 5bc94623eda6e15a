"""Random streams, derived from a seed and a role so that no two uses ever share draws."""

import zlib

import numpy as np


def stream(seed: int, role: str) -> np.random.Generator:
    """The random generator for one role in one trial.

    Args:
        seed: The trial's seed.
        role: What the draws are for, such as "rewards". Different roles get independent streams.

    Example:
        >>> stream(0, "rewards").random() == stream(0, "rewards").random() != stream(0, "contexts").random()
        True
    """
    return np.random.Generator(np.random.PCG64(np.random.SeedSequence((zlib.crc32(role.encode()), seed))))
