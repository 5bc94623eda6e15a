"""What the runner adds: the cost of short trials and settings, scaling over workers, start-up and memory."""

import subprocess
import sys
import tempfile

import numpy as np

from bandit_lab.environments.piecewise import Switching
from benchmarks.timing import Row, Timed, alone, timed
from benchmarks.workloads import our_whole_path, run_stored

SHORT, MANY, SETTINGS = 1000, 100_000, 1000


def _short_trials() -> Timed:
    """Its `reward` is the number of files written."""
    return timed(MANY, lambda: run_stored(Switching(), "exp4p", SHORT, MANY)[1])


def _grid() -> Timed:
    grid = {"environment.gap": np.linspace(0, 1, SETTINGS).tolist()}
    return timed(SETTINGS, lambda: run_stored("switching", "exp4p", 100, 2, grid=grid)[0])


def _seconds(*arguments: str) -> float:
    def work() -> float:
        with tempfile.TemporaryDirectory() as folder:
            subprocess.run(
                [sys.executable, "-m", "bandit_lab", *arguments], cwd=folder, check=True, capture_output=True
            )
        return 0.0

    return timed(1, work).seconds


def measure() -> list[Row]:
    short, grid = alone(_short_trials), alone(_grid)
    long = alone(our_whole_path, Switching(), "exp4p", 100_000_000, 1, 1)
    one, two = (timed(1, lambda n=n: run_stored(Switching(), "exp4p", 1_000_000, 2048, n)[0]).seconds for n in (1, 2))  # type: ignore[misc]
    return [
        {"work": work, "value": value, "unit": unit}
        for work, value, unit in (
            ("100,000 trials of 1,000 rounds", short.seconds, "s"),
            ("files that they are stored in", short.reward, "files"),
            ("a grid of 1,000 settings, each 2 trials of 100 rounds", grid.seconds, "s"),
            ("two workers over one", one / two, "times"),
            ("peak memory, a trial of 100M rounds", long.peak_mb, "MB"),
            ("--help", _seconds("--help"), "s"),
            (
                "a small run with figures, compiled before",
                _seconds("environment=switching", "algorithm=exp4p", "horizon=1000"),
                "s",
            ),
        )
    ]
