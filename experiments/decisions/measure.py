"""Simulated A/B tests whose truth is known, decided by `evaluate` with its defaults and by Welch's t-test."""

import contextlib
import itertools
import os
import tempfile
from collections.abc import Callable, Iterator
from typing import Any
from unittest import mock

import numpy as np
import pandas as pd
from bandit_lab.experiments.decisions import clean_logs, traps
from bandit_lab.experiments.decisions.clean_logs import CONTROL, DAYS, TREATMENT, Scenario, clicks, independent_rows
from scipy.stats import ttest_ind

from bandit_lab import TableLog, evaluate, stream

MANY_ACTIONS = 40


def scenario_named(name: str) -> Callable[..., Scenario]:
    return getattr(clean_logs, name, None) or getattr(traps, name)


def decided(seed: int, scenario: str, rows: int, lift: float | None = None) -> list[dict]:
    """The winner that each method names in one log of a scenario."""
    rng = stream(seed, f"{scenario} {lift}")
    frame, settings = scenario_named(scenario)(rng, rows, *([] if lift is None else [lift]))
    with own_cache():
        found = evaluate(_log(frame, settings), seed)
    row: dict[str, Any] = {"scenario": scenario, "recommend": found.recommend or "", "welch": _welch(frame, settings)}
    row["withheld"] = found.is_withheld
    if scenario == "two_segments":
        # The tree has found them if it has just two segments, and gives nine people in ten their own action.
        is_right = found.policy and np.mean((found.policy.predict(frame) == TREATMENT) == (frame["age"] < 40)) >= 0.9
        row["found_segments"] = bool(found.recommend == "learned:tree" and len(found.segments) == 2 and is_right)
    return [row]


def through_the_cart(seed: int, rows: int, lift: float) -> list[dict]:
    """Whether the interval holds a lift that comes wholly through another column of the log."""
    frame, settings = traps.added_to_cart(stream(seed, "through the cart"), rows, lift)
    return _holds(frame, settings, {TREATMENT: lift})


def few_units(seed: int, rows: int, units: int, interval: str) -> list[dict]:
    """Whether the interval holds a lift of 0, when whole stores were randomised."""
    rng = stream(seed, f"{units} units")
    store, treated = rng.integers(units, size=rows), rng.permutation(units) < units // 2
    frame = clicks(rng, treated[store], rng.uniform(0.1, 0.5, units)[store], store=store)
    return _holds(frame, {"unit": "store"}, {TREATMENT: 0.0}, interval=interval)


def many_actions(seed: int, rows: int) -> list[dict]:
    """Whether the interval holds for the action that looks best, among many that differ a little."""
    rng = stream(seed, "many actions")
    names, lifts = [CONTROL, *(f"B{at}" for at in range(1, MANY_ACTIONS))], rng.normal(0, 0.015, MANY_ACTIONS)
    shown = rng.integers(MANY_ACTIONS, size=rows)
    frame = pd.DataFrame({"arm": np.array(names)[shown], "reward": 1 * (rng.random(rows) < 0.1 + lifts[shown])})
    return _holds(frame, {}, dict(zip(names, lifts - lifts[0], strict=True)))


def _holds(frame: pd.DataFrame, settings: dict[str, Any], lifts: dict[str, float], **options: Any) -> list[dict]:
    """Whether the interval holds the true lift of the action that looks best against the control."""
    with own_cache():
        actions = evaluate(_log(frame, settings), baseline=CONTROL, **options).actions
    best = actions.loc[actions["lift"].idxmax()]
    return [{"holds": bool(best["low"] <= lifts[best["action"]] <= best["high"])}]


def daily_looks(seed: int, rows: int) -> list[dict]:
    """The test stops at the first day on which there is a winner."""
    frame, _ = independent_rows(stream(seed, "daily looks"), rows)
    log, days = _log(frame, {}), [rows * day // DAYS for day in range(1, DAYS + 1)]
    with own_cache():
        looks = (evaluate(log, seed, horizon=seen, interval="sequential").recommend for seen in days)
        recommend = next(filter(None, looks), "")
    welch = next(filter(None, (_welch(frame[:seen]) for seen in days)), "")
    return [{"scenario": "daily_looks", "recommend": recommend, "welch": welch}]


def planned(seed: int, rows: int, place: int) -> list[dict]:
    """A pilot with no effect plans a second test, which has the lift at this `place` in the plan."""
    rng = stream(seed, f"planned {place}")
    with own_cache():
        pilots = (evaluate(_log(*independent_rows(rng, rows)), seed, baseline=CONTROL) for _ in itertools.count())
        plan = next(pilot for pilot in pilots if not pilot.is_withheld).plan.iloc[place]
        frame, _ = independent_rows(rng, int(plan["rows"]), plan["lift"])
        found = evaluate(_log(frame, {}), seed, baseline=CONTROL)
    return [{"recommend": found.recommend or "", "welch": _welch(frame), "stated_power": plan["power"]}]


def _log(frame: pd.DataFrame, settings: dict[str, Any]) -> TableLog:
    settings = {"action": "arm", "reward": "reward", "propensity": "uniform"} | settings
    return TableLog(frame, **settings)


def _welch(frame: pd.DataFrame, settings: dict[str, Any] | None = None) -> str:
    """The winner at the 5% level, if any, taking the decisions as independent.

    Totals that are not of clicks hide the spread of the decisions, so there the rows' means are compared.
    """
    settings, arms = settings or {}, [frame[frame["arm"] == arm] for arm in (TREATMENT, CONTROL)]
    if "successes" in settings:
        totals = [(int(arm["reward"].sum()), int(arm[settings["count"]].sum())) for arm in arms]
        samples = [np.arange(shown) < clicked for clicked, shown in totals]
    else:
        samples = [arm["reward"] / (arm[settings["count"]] if "count" in settings else 1) for arm in arms]
    test = ttest_ind(*(np.asarray(each, float) for each in samples), equal_var=False)
    return f"always:{TREATMENT if test.statistic > 0 else CONTROL}" if test.pvalue < 0.05 else ""


@contextlib.contextmanager
def own_cache() -> Iterator[None]:
    """Thousands of logs that are each used once would only fill the user's cache."""
    with tempfile.TemporaryDirectory() as folder, mock.patch.dict(os.environ, BANDIT_LAB_CACHE=folder):
        yield
