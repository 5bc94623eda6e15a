"""The config keys whose values have parts of their own, such as `delay` and `replay`, with the check of each."""

import math
from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from typing import Annotated, Any

from bandit_lab.config.parameters import Count, Number, OneOf, Positive, validated
from bandit_lab.errors import require, require_choice

DELAY_KINDS = ("fixed", "random", "batched")
STATIC, DYNAMIC = "static", "dynamic"
PULLS, BEST_SHARE, SIMPLE_REGRET, MEASURES = RECORDABLE = ("pulls", "best_share", "simple_regret", "measures")

Checkpoints = int | str | tuple[int, ...]
"""How many evenly spaced checkpoints a curve has, or `LOG`, or the rounds themselves."""
LOG = "log"
MAX_CHECKPOINTS = 10_000
MAX_FORECAST_VISITS = 10**10


@dataclass(frozen=True)
class Delay:
    """How late rewards arrive.

    Args:
        rounds: The length of the delay, in decisions.
        kind: A `fixed` delay is `rounds` decisions, and a `random` one is uniform from 0 to twice that. A `batched` one
            delivers all the waiting rewards once in every `rounds` decisions.
    """

    rounds: int = 0
    kind: str = "fixed"

    def __post_init__(self) -> None:
        object.__setattr__(self, "rounds", Count(low=0).check("delay", self.rounds))
        require_choice("kind of delay", self.kind, DELAY_KINDS)

    def __bool__(self) -> bool:
        return self.rounds > 0


@dataclass(frozen=True)
class Replay:
    """How a log is replayed. Its events fall into two buckets, which overlap only as far as their shares require.

    Args:
        method: `matching`, `rejection` or `progressive`. `auto` takes matching for a uniform log, and else rejection.
        learning: The share of the events in which the learner explores and is taught.
        deployment: The share in which it gives its best guess, and is taught nothing.
    """

    method: str = "auto"
    learning: float = 1.0
    deployment: float = 1.0

    def __post_init__(self) -> None:
        require_choice("replay.method", self.method, ("auto", "matching", "rejection", "progressive"))
        Number(0, 1).check("replay.learning", self.learning)
        Number(0, 1).check("replay.deployment", self.deployment)


@validated
@dataclass(frozen=True)
class Search:
    """The config's `deep_tails`.

    Args:
        down_to: The smallest probability to reach, 1e-8 by default. The cost grows with its logarithm.
        measure: What the tail is of, `regret` by default.
        plain_trials: How many ordinary trials each independent run starts with, 5,000 by default. More of them help
            where a bad run comes of one stroke of luck.
        chains: The number of Markov chains in each independent run, 96 by default. They are played 32 at a time.
        samples: How many trials each chain adds to a level's population, 16 by default.
        redraws: How hard the chains work: about how often, at each level, a chain tries to redraw each of its trial's
            random numbers. By default it is 4 from 10,000 rounds up, and rises to 14 for short trials.
    """

    down_to: Annotated[float, Number(1e-30, 0.1)] = 1e-8
    measure: Annotated[str, OneOf("regret", "pseudo_regret")] = "regret"
    plain_trials: Annotated[int, Count(1, 10**7)] = 5000
    chains: Annotated[int, Count(2, 1024)] = 96
    samples: Annotated[int, Count(4, 64)] = 16
    redraws: Annotated[float, Number(0, 1000)] | None = None

    def redraws_for(self, horizon: int) -> float:
        return min(max(400 / math.sqrt(horizon), 4), 14) if self.redraws is None else self.redraws


@validated
@dataclass(frozen=True)
class Forecast:
    """The config's `forecast`.

    Args:
        visits_per_day: How many decisions your site makes in a day.
        days: The length of the period to forecast.
        updates_per_day: How often a learner is given the rewards since its last update. 1 is a nightly job, and 0.143 a
            weekly one.
        test_days: How long the A/B test of `test_then_ship` runs. By default it is half the period, or 14 days if that
            is less.
        worthwhile: The least gain over uniform play that would pay for a bandit. 0.05 is 5%.
    """

    visits_per_day: Annotated[int, Count()] | None = None
    days: Annotated[int, Count(high=3650)] | None = None
    updates_per_day: Positive = 1
    test_days: Positive | None = None
    worthwhile: Positive = 0.05

    def __post_init__(self) -> None:
        require(
            self.visits_per_day and self.days,
            "A forecast needs your traffic and the period, as in forecast.visits_per_day=3000 forecast.days=14.",
        )
        require(
            self.visits <= MAX_FORECAST_VISITS,
            f"The period has {self.visits:,} visits, and the limit is {MAX_FORECAST_VISITS:,}. Forecast fewer days.",
        )
        require(self.test_share <= 1, f"forecast.test_days must be at most the period's {self.days} days.")

    @property
    def visits(self) -> int:
        return (self.visits_per_day or 0) * (self.days or 0)

    @property
    def batches(self) -> float:
        """How many intervals between updates the period holds."""
        return (self.days or 0) * self.updates_per_day

    @property
    def test_share(self) -> float:
        """The share of the period that the A/B test takes."""
        assert self.days
        return (self.test_days or min(self.days / 2, 14)) / self.days


@dataclass(frozen=True)
class Bakeoff:
    """The config's `bakeoff`.

    Args:
        datasets: The sets to score. Each is a file, a bundled name or an id such as `openml:61`, and a glob or a folder
            gives a set for each of its files. A set with options of its own is written as `{path: a.csv, label: y}`.
        tune_on: The sets on which each algorithm's grid is tuned, by default the bundled ones. A scored set that is
            among them is left out of its own tuning.
    """

    datasets: Any = None
    tune_on: Any = None

    def __post_init__(self) -> None:
        for name, given in vars(self).items():
            entries = list(given) if isinstance(given, list | tuple) else None if given is None else [given]
            require(entries or (name == "tune_on" and given is None), f"bakeoff.{name} must name a data set.")
            object.__setattr__(self, name, entries)


def checked_checkpoints(given: object) -> Checkpoints:
    if isinstance(given, str):
        require(given == LOG, f"checkpoints must be a number, a list of rounds or `{LOG}`, not {given!r}.")
        return LOG
    if not isinstance(given, Iterable) or isinstance(given, Mapping):
        return Count(high=MAX_CHECKPOINTS).check("checkpoints", given)
    rounds = list(given)
    require(0 < len(rounds) <= MAX_CHECKPOINTS, f"A list of checkpoints needs from 1 to {MAX_CHECKPOINTS:,} rounds.")
    return tuple(sorted({Count().check("A checkpoint", each) for each in rounds}))


def checked_record(given: object) -> tuple[str, ...]:
    names = list(given) if isinstance(given, list | tuple | set) else [given]
    for name in names:
        require_choice("thing to record", name, RECORDABLE)
    return tuple(name for name in RECORDABLE if name in names)
