"""The Upworthy Research Archive (Matias, Munger, Aubin Le Quere and Ebersole, 2021): randomised tests of headlines."""

import functools
from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from datetime import date

import numpy as np

from bandit_lab.config.catalogue import built_in
from bandit_lab.config.paths import DATA
from bandit_lab.core.arrays import floats, ids
from bandit_lab.core.files import file_checksum
from bandit_lab.core.limits import BLOCK_ROUNDS
from bandit_lab.core.rounds import Rounds
from bandit_lab.core.seeds import stream
from bandit_lab.errors import BanditError, require
from bandit_lab.logs.log import Events, Log, LogInfo

_FILE = DATA / "upworthy" / "upworthy.csv.gz"
FAULTY_FROM, FAULTY_TO = date(2013, 6, 25), date(2014, 1, 10)
"""The archive's authors warn that its randomisation was faulty in this period."""
_NOTE = (
    "Upworthy's counts have no context and no order in time, so each seed puts a test's impressions in a random order."
)


@dataclass(frozen=True)
class HeadlineTest(Log):
    """One test, as a log with an event for each impression. A headline's propensity is its share of them."""

    impressions: Sequence[int]
    clicks: Sequence[int]

    def describe(self) -> LogInfo:
        total, k = sum(self.impressions), len(self.impressions)
        return LogInfo(
            total,
            actions=tuple(f"headline {at}" for at in range(k)),
            features=("constant",),
            pool_size=float(k),
            uniform=False,
            smallest_propensity=min(self.impressions) / total,
            checksum=str((self.impressions, self.clicks)),
            has_fixed_shares=True,
            memberships=1,
            reward_name="clicks",
            notes=(_NOTE,),
        )

    def events(self, seed: int = 0) -> Iterator[Events]:
        shown, clicks = np.array(self.impressions), np.array(self.clicks)
        # An outcome is twice the headline's number, plus 1 for a click.
        outcomes = np.repeat(np.arange(2 * len(shown)), np.column_stack([shown - clicks, clicks]).ravel())
        stream(seed, "impressions").shuffle(outcomes)
        rounds, shares = Rounds.of(len(shown)), shown / shown.sum()
        for start in range(0, len(outcomes), BLOCK_ROUNDS):
            block = outcomes[start : start + BLOCK_ROUNDS]
            yield Events(rounds, ids(block >> 1), floats(block & 1), shares[block >> 1], np.ones(len(block)))


@built_in("upworthy", "Upworthy's real clicks: 64M impressions in 3,824 randomised tests of news headlines.")
@dataclass(frozen=True)
class Upworthy(Log):
    """The Upworthy Research Archive's exploratory tests, less those from the period of faulty randomisation.

    Replay gives each test a new learner, and adds up the results. There is no context, and no order in time.

    Args:
        test: The number of one test, from 0 in order of date. `evaluate` and a forecast need one. By default, all.
    """

    test: int | None = None

    def __post_init__(self) -> None:
        is_known = self.test is None or (type(self.test) is int and 0 <= self.test < len(sound_tests()))
        require(is_known, f"test must be a whole number from 0 to {len(sound_tests()) - 1:,}, not {self.test!r}.")

    def parts(self) -> Sequence[Log]:
        return sound_tests() if self.test is None else [sound_tests()[self.test]]

    def checksum(self) -> str:
        return file_checksum(_FILE)

    def describe(self) -> LogInfo:
        tests = [each.describe() for each in self.parts()]
        events = sum(each.events for each in tests)
        return replace(
            max(tests, key=lambda each: each.pool_size),
            events=events,
            pool_size=events / sum(each.events / each.pool_size for each in tests)
            if len(tests) > 1
            else tests[0].pool_size,
            smallest_propensity=min(each.smallest_propensity for each in tests),
            checksum=self.checksum(),
        )

    def events(self, seed: int = 0) -> Iterator[Events]:
        if self.test is None:
            raise BanditError("Each of Upworthy's tests has its own headlines, so name one, as in environment.test=0.")
        return self.parts()[0].events(seed)


@functools.cache
def sound_tests() -> tuple[HeadlineTest, ...]:
    from pyarrow import csv

    table = csv.read_csv(_FILE, convert_options=csv.ConvertOptions(column_types={"test": "string"}))
    counts = defaultdict(list)
    for row in table.sort_by([(name, "ascending") for name in ("date", "test", "headline")]).to_pylist():
        if not FAULTY_FROM <= row["date"] <= FAULTY_TO:
            counts[row["test"]].append((row["impressions"], row["clicks"]))
    return tuple(HeadlineTest(*zip(*pairs, strict=True)) for pairs in counts.values())
