"""Times work in a process of its own, on one core, so that each contender's peak memory is its own."""

import multiprocessing
import os
import resource
import sys
import time
from collections.abc import Callable
from concurrent.futures import ProcessPoolExecutor
from pathlib import Path
from typing import Any, NamedTuple
from unittest import mock

Row = dict[str, Any]


class Timed(NamedTuple):
    rounds: int
    seconds: float
    reward: float
    """The mean per round."""
    peak_mb: float = 0.0

    @property
    def rate(self) -> float:
        return self.rounds / self.seconds


def timed(rounds: int, work: Callable[[], float], repeats: int = 3) -> Timed:
    """The fastest of `repeats`, which leaves out compilation and most of a shared machine's noise."""
    runs = []
    for _ in range(repeats):
        start = time.perf_counter()
        reward = work()
        runs.append(Timed(rounds, time.perf_counter() - start, reward))
    return min(runs, key=lambda run: run.seconds)


def alone(contender: Callable[..., Timed], *args: object, variables: dict[str, str] | None = None) -> Timed:
    """The process also gets these environment `variables`."""
    with (
        mock.patch.dict(os.environ, {"OMP_NUM_THREADS": "1", "OPENBLAS_NUM_THREADS": "1", **(variables or {})}),
        ProcessPoolExecutor(1, multiprocessing.get_context("spawn")) as pool,
    ):
        return pool.submit(_on_one_core, contender, *args).result()


def _on_one_core(contender: Callable[..., Timed], *args: object) -> Timed:
    if hasattr(os, "sched_setaffinity"):
        os.sched_setaffinity(0, {max(os.sched_getaffinity(0))})
    return contender(*args)._replace(peak_mb=peak_megabytes())


def peak_megabytes() -> float:
    """On Linux `getrusage` would report the parent's peak, which a child inherits."""
    if sys.platform == "linux":
        return int(Path("/proc/self/status").read_text().split("VmHWM:")[1].split()[0]) * 1024 / 1e6
    return resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / 1e6


def race(work: str, ours: dict[str, Timed], peers: dict[str, Timed]) -> list[Row]:
    """Each peer is compared with the first of `ours`."""
    first = next(iter(ours.values()))

    def row(name: str, run: Timed) -> Row:
        return {"work": work, "contender": name, "per second": run.rate, "reward": run.reward, "peak MB": run.peak_mb}

    return [row(name, run) for name, run in ours.items()] + [
        row(name, run) | {"ours / theirs": first.rate / run.rate} for name, run in peers.items()
    ]
