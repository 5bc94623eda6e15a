"""An agent's decisions: those that are done, as its log, and all that an update needs of those that await a reward."""

import math
import zlib
from dataclasses import dataclass, field
from typing import Any, NamedTuple

import pandas as pd

from bandit_lab.core.arrays import Floats
from bandit_lab.errors import BanditError


class Decision(NamedTuple):
    """What `Agent.act` chose.

    Args:
        action: The action's label, as text.
        probability: The chance that the agent had of choosing it.
        id: Text that names this decision. `Agent.learn` takes it in place of the decision, also after a restart.

    Example:
        >>> Decision("video", 0.25, "17-0a1b2c3d").action
        'video'
    """

    action: str
    probability: float
    id: str


@dataclass
class History:
    """Each list has an entry for each decision, from the one numbered `first` on."""

    columns: list[str]
    cells: list[list[Any]] = field(default_factory=list)
    """A list for each of the `columns`, which are those of the rows."""
    first: int = 0
    actions: list[int] = field(default_factory=list)
    probabilities: list[float] = field(default_factory=list)
    rewards: list[float] = field(default_factory=list)
    checksums: list[int] = field(default_factory=list)
    """An id holds one, so that another agent's decision, or one that a crash lost, is not taken for ours."""
    waiting: dict[int, Floats] = field(default_factory=dict)
    """By a decision's number: its context, p, memo and pool, end to end."""

    def __post_init__(self) -> None:
        self.cells = self.cells or [[] for _ in self.columns]

    @property
    def next_number(self) -> int:
        return self.first + len(self.actions)

    def add(self, cells: list[Any], action: int, probability: float, turn: Floats, salt: int) -> str:
        """Record a decision, and return its id."""
        number, checksum = self.next_number, zlib.crc32(turn.tobytes(), salt ^ action)
        for column, cell in zip(self.cells, cells, strict=True):
            column.append(cell)
        self.actions.append(action)
        self.probabilities.append(probability)
        self.rewards.append(math.nan)
        self.checksums.append(checksum)
        self.waiting[number] = turn
        return _id(number, checksum)

    def number_awaiting_reward(self, decision: Decision | str) -> int:
        given = getattr(decision, "id", decision)
        if not (isinstance(given, str) and (digits := given.partition("-")[0]).isdecimal() and len(digits) < 20):
            raise BanditError(f"learn needs the decision that `act` gave, or its `id`, and not {decision!r}.")
        number = int(digits)
        if number < self.first:
            raise BanditError(f"Decision {given} is among those that the agent was told to forget.")
        if number >= self.next_number or given != _id(number, self.checksums[number - self.first]):
            raise BanditError(f"Decision {given} is unknown. Another agent made it, or it came after the last save.")
        if number not in self.waiting:
            raise BanditError(f"Decision {given} already has its reward, {self.rewards[number - self.first]:g}.")
        return number

    def settle(self, number: int, reward: float) -> None:
        self.rewards[number - self.first] = reward
        del self.waiting[number]

    def forget(self, keep: int) -> None:
        dropped = max(len(self.actions) - keep, 0)
        for each in (*self.cells, self.actions, self.probabilities, self.rewards, self.checksums):
            del each[:dropped]
        self.first += dropped
        self.waiting = {number: turn for number, turn in self.waiting.items() if number >= self.first}

    def table(self, labels: tuple[str, ...], outcome: str) -> pd.DataFrame:
        columns: dict[str, Any] = {
            "action": pd.array([labels[action] for action in self.actions], dtype=str),
            "probability": pd.array(self.probabilities, dtype=float),
            outcome: pd.array(self.rewards, dtype=float),
        }
        for name, cells in zip(self.columns, self.cells, strict=True):
            columns[f"row.{name}" if name.lower() in ("action", "probability", "reward", "cost") else name] = cells
        ids = [_id(number, checksum) for number, checksum in enumerate(self.checksums, self.first)]
        return pd.DataFrame(columns, index=ids)


def _id(number: int, checksum: int) -> str:
    return f"{number}-{checksum:08x}"
