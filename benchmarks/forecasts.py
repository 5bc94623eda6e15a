"""The whole command of a forecast on a million rows, and the time of an agent's calls."""

import os
import resource
import subprocess
import sys
import tempfile
import time
from pathlib import Path

import numpy as np
import pandas as pd

from bandit_lab import Agent, TableLog
from benchmarks.timing import Row, timed

ACTIONS = FEATURES = 10
CALLS = 5000


def _clicks(rows: int) -> pd.DataFrame:
    rng = np.random.default_rng(0)
    frame = pd.DataFrame(rng.normal(size=(rows, FEATURES)).round(3)).add_prefix("x")
    frame["arm"] = rng.integers(ACTIONS, size=rows)
    return frame.assign(click=1 * (rng.random(rows) < 0.04 + 0.01 * frame["x0"] * (frame["arm"] % 3 - 1)))


def _forecast(folder: str, visits_per_day: int) -> tuple[float, float]:
    """The command's seconds, and the peak megabytes of its largest process."""
    log = ["path=clicks.csv", "action=arm", "reward=click", "propensity=uniform", "features=all"]
    keys = [*(f"environment.{key}" for key in log), f"forecast.visits_per_day={visits_per_day}", "forecast.days=14"]
    command = [sys.executable, "-m", "bandit_lab", "experiment=forecast", *keys]
    start, variables = time.perf_counter(), os.environ | {"BANDIT_LAB_CACHE": str(Path(folder, "cache"))}
    subprocess.run(command, cwd=folder, env=variables, check=True, capture_output=True)
    return time.perf_counter() - start, resource.getrusage(resource.RUSAGE_CHILDREN).ru_maxrss / 1000


def _microseconds(algorithm: str) -> tuple[float, float]:
    """The time of one `act`, and of one `learn`."""
    frame = _clicks(CALLS)
    agent, rows = Agent(algorithm, TableLog(frame, "arm", "click", "uniform", features="all")), frame.to_dict("records")
    decisions: list = []
    acting = timed(CALLS, lambda: decisions.extend(map(agent.act, rows)) or 0.0)  # type: ignore[func-returns-value]
    learning = timed(CALLS, lambda: len([agent.learn(decisions.pop(), 0) for _ in rows]))  # type: ignore[func-returns-value]
    return 1e6 / acting.rate, 1e6 / learning.rate


def measure() -> list[Row]:
    rows: list[tuple[str, float, str]] = []
    with tempfile.TemporaryDirectory() as folder:
        _clicks(1_000_000).to_csv(Path(folder, "clicks.csv"), index=False)
        for visits_per_day, cache in ((70_000, "nothing cached"), (3000, "cached"), (700_000, "cached")):
            seconds, megabytes = _forecast(folder, visits_per_day)
            work = f"a forecast of 14 days of {visits_per_day:,} visits, {cache}"
            rows += [(work, seconds, "s"), ("peak memory of any forecast so far", megabytes, "MB")]
    for algorithm in ("linucb", "lints", "thompson"):
        calls = zip(("act", "learn"), _microseconds(algorithm), strict=True)
        rows += [(f"{algorithm}: {call}", value, "µs") for call, value in calls]
    return [{"work": work, "value": value, "unit": unit} for work, value, unit in rows]
