"""Simulated A/B tests whose truth is known, decided by `evaluate` with its defaults and by Welch's t-test."""

import contextlib
import os
import tempfile
from collections.abc import Callable, Iterator
from typing import Any
from unittest import mock

import numpy as np
import pandas as pd
from scipy.stats import ttest_ind

from bandit_lab import TableLog, evaluate, stream

DAYS, VISITS = 14, 20
CONTROL, TREATMENT = "A", "B"
Generator = np.random.Generator
Scenario = tuple[pd.DataFrame, dict[str, Any]]
"""A log, and the settings that its owner would give it."""


def clicks(rng: Generator, treated: np.ndarray, rates: Any, **columns: Any) -> pd.DataFrame:
    rewards = (rng.random(len(treated)) < rates).astype(float)
    return pd.DataFrame({"arm": np.where(treated, TREATMENT, CONTROL), "reward": rewards, **columns})


def coin(rng: Generator, rows: int) -> np.ndarray:
    return rng.random(rows) < 0.5


def noise(rng: Generator, rows: int) -> dict[str, Any]:
    return {f"x{at}": rng.normal(size=rows) for at in range(4)} | {"city": rng.choice(["north", "south", "east"], rows)}


def independent_rows(rng: Generator, rows: int, lift: float = 0.0) -> Scenario:
    treated = coin(rng, rows)
    return clicks(rng, treated, 0.1 + lift * treated), {}


def revenue(rng: Generator, rows: int, lift: float = 0.0) -> Scenario:
    """One visitor in ten buys, for a lognormal amount. The largest hundredth of the orders bring a fifth of it all."""
    frame, _ = independent_rows(rng, rows, lift)
    return frame.assign(reward=frame["reward"] * rng.lognormal(3, 1.5, rows)), {}


def revenue_96_to_4(rng: Generator, rows: int) -> Scenario:
    treated = rng.random(rows) < 0.96
    frame = clicks(rng, treated, 0.1)
    frame["reward"] *= rng.lognormal(3, 1.5, rows)
    return frame, {"propensity": {TREATMENT: 0.96, CONTROL: 0.04}}


def returning_users(rng: Generator, rows: int) -> Scenario:
    user = rng.permutation(rows) // VISITS
    treated, rates = coin(rng, user.max() + 1), rng.beta(1, 9, user.max() + 1)
    return clicks(rng, treated[user], rates[user], user=user), {"unit": "user"}


def ramp_up(rng: Generator, rows: int) -> Scenario:
    day = np.arange(rows) * DAYS // rows
    treated = rng.random(rows) < 0.1 + 0.8 * day / (DAYS - 1)
    return clicks(rng, treated, 0.07 + 0.06 * day / (DAYS - 1), day=day), {"propensity": "estimate", "time": "day"}


def thompson_sampled(rng: Generator, rows: int) -> Scenario:
    """The logger updates its Beta posteriors every 50 rows, and logs the exact chance of its draw."""
    outcomes, batches = np.ones((2, 2)), []
    for _ in range(max(rows // 50, 1)):
        draws = rng.beta(outcomes[:, 1], outcomes[:, 0], (1000, 2))
        share = (np.sum(draws[:, 1] > draws[:, 0]) + 1) / 1002
        treated, clicked = rng.random(50) < share, rng.random(50) < 0.1
        np.add.at(outcomes, (treated.astype(int), clicked.astype(int)), 1)
        batches.append((treated, clicked, np.where(treated, share, 1 - share)))
    treated, clicked, p = map(np.concatenate, zip(*batches, strict=True))
    return clicks(rng, treated, clicked, p=p), {"propensity": "p"}


def noise_features(rng: Generator, rows: int, lift: float = 0.0) -> Scenario:
    frame, _ = independent_rows(rng, rows, lift)
    return frame.assign(**noise(rng, rows)), {}


def two_segments(rng: Generator, rows: int, lift: float = 0.1) -> Scenario:
    """The young do better with the treatment, and the others with the control."""
    treated, age = coin(rng, rows), rng.integers(20, 60, rows)
    return clicks(rng, treated, 0.1 + lift * (treated == (age < 40)), age=age, **noise(rng, rows)), {}


SCENARIOS: dict[str, Callable[..., Scenario]] = {
    each.__name__: each
    for each in (
        independent_rows,
        revenue,
        revenue_96_to_4,
        returning_users,
        ramp_up,
        thompson_sampled,
        noise_features,
        two_segments,
    )
}


def decided(seed: int, scenario: str, rows: int, lift: float | None = None) -> list[dict]:
    frame, settings = SCENARIOS[scenario](stream(seed, f"{scenario} {lift}"), rows, *([] if lift is None else [lift]))
    with _own_cache():
        found = evaluate(_log(frame, settings), seed)
    row = {
        "scenario": scenario,
        "recommend": found.recommend or "",
        "welch": _welch(frame),
        "guarded": _a_guard_fired(found.caveats),
    }
    if scenario == "two_segments":
        # It has found them if it has just two segments, and gives nine people in ten their own action.
        is_right = found.policy and np.mean((found.policy.predict(frame) == TREATMENT) == (frame["age"] < 40)) >= 0.9
        row["found_segments"] = bool(found.recommend == "learned:tree" and len(found.segments) == 2 and is_right)
    return [row]


def daily_looks(seed: int, rows: int) -> list[dict]:
    """The test stops at the first day on which there is a winner. With no features, there is no policy to learn."""
    frame, _ = independent_rows(stream(seed, "daily looks"), rows)
    log, days = _log(frame, {}), [rows * day // DAYS for day in range(1, DAYS + 1)]
    with _own_cache():
        looks = (evaluate(log, seed, horizon=seen, interval="sequential", learn=[]).recommend for seen in days)
        recommend = next(filter(None, looks), "")
    return [
        {
            "scenario": "daily_looks",
            "recommend": recommend,
            "welch": next(filter(None, (_welch(frame[:seen]) for seen in days)), ""),
        }
    ]


def planned(seed: int, rows: int, place: int) -> list[dict]:
    """A pilot with no effect plans a second test, which has the lift at this `place` in the plan."""
    rng = stream(seed, f"planned {place}")
    with _own_cache():
        plan = evaluate(_log(*independent_rows(rng, rows)), seed, baseline=CONTROL, learn=[]).plan.iloc[place]
        frame, _ = independent_rows(rng, int(plan["rows"]), plan["lift"])
        found = evaluate(_log(frame, {}), seed, baseline=CONTROL, learn=[])
    return [{"recommend": found.recommend or "", "welch": _welch(frame), "stated_power": plan["power"]}]


def _log(frame: pd.DataFrame, settings: dict[str, Any]) -> TableLog:
    settings = {"propensity": "uniform"} | settings
    return TableLog(frame, action="arm", reward="reward", **settings)


def _welch(frame: pd.DataFrame) -> str:
    """The winner at the 5% level, if any, taking the rows as independent."""
    test = ttest_ind(
        *(frame["reward"][frame["arm"] == arm].to_numpy() for arm in (TREATMENT, CONTROL)), equal_var=False
    )
    return f"always:{TREATMENT if test.statistic > 0 else CONTROL}" if test.pvalue < 0.05 else ""


def _a_guard_fired(caveats: tuple[str, ...]) -> bool:
    """Any caveat counts, but for those that go with every log of its kind."""
    return any(
        not caveat.startswith(("The propensities are estimated", "The effective sample size")) for caveat in caveats
    )


@contextlib.contextmanager
def _own_cache() -> Iterator[None]:
    """Thousands of logs that are each used once would only fill the user's cache."""
    with tempfile.TemporaryDirectory() as folder, mock.patch.dict(os.environ, BANDIT_LAB_CACHE=folder):
        yield
