"""What the runner adds: the overhead of a trial, scaling over workers, start-up and memory."""

import subprocess
import sys
import tempfile

import numpy as np

from bandit_lab.compiler import jit
from bandit_lab.core.seeds import stream
from bandit_lab.environments.piecewise import Switching
from benchmarks.timing import Row, Timed, alone, timed
from benchmarks.workloads import our_whole_path, run_stored

SHORT, MANY = 1000, 100_000


def _draw_from_each(world: np.random.Generator, draws: np.random.Generator, learner: np.random.Generator) -> float:
    return world.random() + draws.random() + learner.random()


def _least_trial() -> Timed:
    """Seeding three generators and one compiled call that takes them."""
    seeds = range(5000)
    roles = ("world", "draws", "learner")
    return timed(
        len(seeds), lambda: sum(jit.call(_draw_from_each, *(stream(seed, role) for role in roles)) for seed in seeds)
    )


def _short_trials() -> Timed:
    """Its `reward` is the number of files written."""
    run_stored(Switching(), "exp4p", SHORT, 1)
    return timed(MANY, lambda: run_stored(Switching(), "exp4p", SHORT, MANY)[1], repeats=1)


def _seconds(*arguments: str) -> float:
    def work() -> float:
        with tempfile.TemporaryDirectory() as folder:
            subprocess.run(
                [sys.executable, "-m", "bandit_lab", *arguments], cwd=folder, check=True, capture_output=True
            )
        return 0.0

    return timed(1, work).seconds


def measure() -> list[Row]:
    least, short = alone(_least_trial), alone(_short_trials)
    long = alone(our_whole_path, Switching(), "exp4p", 100_000_000, 1, 1)
    overhead = 1 / short.rate - SHORT / long.rate
    run_stored(Switching(), "exp4p", 100_000, 16, n_jobs=2)
    one, two = (timed(1, lambda n=n: run_stored(Switching(), "exp4p", 100_000, 2000, n)[0], 2).seconds for n in (1, 2))  # type: ignore[misc]
    return [
        {"work": work, "value": value, "unit": unit}
        for work, value, unit in (
            ("100,000 trials of 1,000 rounds", short.seconds, "s"),
            ("files that they are stored in", short.reward, "files"),
            ("overhead per trial, beyond its rounds", 1e6 * overhead, "µs"),
            ("seeding three generators and one compiled call", 1e6 / least.rate, "µs"),
            ("the first over the second (target: at most 3)", overhead * least.rate, "times"),
            ("two workers over one (target: at least 1.8)", one / two, "times"),
            ("peak memory, a trial of 100M rounds (target: under 500)", long.peak_mb, "MB"),
            ("--help", _seconds("--help"), "s"),
            (
                "a small run with figures, compiled before",
                _seconds("environment=switching", "algorithm=exp4p", "horizon=1000"),
                "s",
            ),
        )
    ]
