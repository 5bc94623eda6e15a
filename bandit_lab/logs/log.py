"""What every log offers, whatever its format."""

from abc import ABC, abstractmethod
from collections.abc import Iterator
from dataclasses import dataclass
from typing import NamedTuple

from bandit_lab.core.arrays import Floats, Ids
from bandit_lab.core.rounds import Rounds


class Events(NamedTuple):
    """A validated block of logged decisions, in the order in which they were made."""

    rounds: Rounds
    actions: Ids
    """The logged action, which is always in its round's pool."""
    rewards: Floats
    """In the user's units, within `LogInfo.reward_range`."""
    propensities: Floats
    """In (0, 1]; NaN if the log has none."""
    weights: Floats
    """How many events of the real traffic each row stands for."""


@dataclass(frozen=True)
class LogInfo:
    """What is known of a log before it is streamed."""

    events: int
    actions: tuple[str, ...]
    """The label of each action id."""
    features: tuple[str, ...]
    """The name of each column of a context. The last one is the constant 1."""
    pool_size: float
    """The harmonic mean of the number of available actions."""
    uniform: bool
    """Whether every action was drawn uniformly from its pool."""
    smallest_propensity: float
    """NaN if the log has no propensities."""
    checksum: str
    mean_weight: float = 1.0
    largest_weight: float = 1.0
    n_action_features: int = 0
    memberships: int = 0
    """How many of a context's first columns are cluster memberships that sum to 1."""
    reward_range: tuple[float, float] = (0.0, 1.0)
    skipped: int = 0
    """Rows of the files that did not become events."""
    simulated: bool = False
    """A simulated log is drawn afresh for each seed."""
    notes: tuple[str, ...] = ()
    """Caveats for the user, in plain words."""
    units: str = ""
    """A sentence that goes with every answer, if the rewards are not the numbers in the file."""
    recorded_policies: tuple[str, ...] = ()
    """Kept columns that hold the actions of a policy to evaluate."""


class Log(ABC):
    """An environment of logged events. Subclasses are dataclasses whose fields are their config keys."""

    @abstractmethod
    def describe(self) -> LogInfo:
        """Validate the whole log, or raise `BanditError`. Every call after the first is cheap, in any process."""

    @abstractmethod
    def events(self, seed: int = 0) -> Iterator[Events]:
        """Stream the log in blocks of bounded size. Only a simulated log depends on the seed."""

    def opened(self) -> "Log":
        """The log as it is now, for streaming many times without checking its sources again."""
        return self
