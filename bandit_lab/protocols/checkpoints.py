"""The rounds at which a trial's curves have a point."""

import functools
from collections.abc import Iterable, Mapping

from bandit_lab.compiler.portable import power
from bandit_lab.core.arrays import Ints, ints, read_only
from bandit_lab.core.parameters import Count
from bandit_lab.errors import require

Checkpoints = int | str | tuple[int, ...]
"""How many evenly spaced ones, or `LOG`, or the rounds themselves."""
LOG = "log"
MAX_CHECKPOINTS = 10_000
POINTS_PER_DECADE = 20


def checked_checkpoints(given: object) -> Checkpoints:
    if isinstance(given, str):
        require(given == LOG, f"checkpoints must be a number, a list of rounds or `{LOG}`, not {given!r}.")
        return LOG
    if not isinstance(given, Iterable) or isinstance(given, Mapping):
        return Count(high=MAX_CHECKPOINTS).check("checkpoints", given)
    rounds = list(given)
    require(0 < len(rounds) <= MAX_CHECKPOINTS, f"A list of checkpoints needs from 1 to {MAX_CHECKPOINTS:,} rounds.")
    return tuple(sorted({Count().check("A checkpoint", each) for each in rounds}))


@functools.lru_cache(maxsize=16)
def checkpoints_of(horizon: int, checkpoints: Checkpoints) -> Ints:
    """Increasing round counts, the last of which is the horizon."""
    if isinstance(checkpoints, int):
        count = min(checkpoints, horizon)
        rounds: Iterable[int] = (-(-horizon * step // count) for step in range(1, count))
    elif isinstance(checkpoints, tuple):
        rounds = checkpoints
    else:
        steps = range(POINTS_PER_DECADE * len(str(horizon)))
        rounds = (round(power(10, step / POINTS_PER_DECADE)) for step in steps)
    return read_only(ints([*sorted({each for each in rounds if each < horizon}), horizon]))
