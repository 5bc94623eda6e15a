"""Fans batches of seeds out through joblib. A worker sends back a finished file, so it needs no shared disk."""

import contextlib
import os
import sys
import threading
import time
import traceback
import warnings
from collections import deque
from collections.abc import Iterator
from concurrent.futures import BrokenExecutor
from dataclasses import dataclass
from pathlib import Path
from typing import Any, NamedTuple

import cloudpickle
import joblib
from threadpoolctl import threadpool_limits

from bandit_lab.compiler import jit
from bandit_lab.compiler.fingerprint import is_users
from bandit_lab.errors import BanditError, BanditWarning, require, require_choice
from bandit_lab.protocols.kinds import build_trial
from bandit_lab.protocols.trial import Record, TrialConfig
from bandit_lab.runner import store

MAX_FAILURES_PER_BATCH = 20
ATTEMPTS = 3


class Batch(NamedTuple):
    setting: int
    config: TrialConfig | bytes
    seeds: tuple[int, ...]


class Outcome(NamedTuple):
    setting: int
    seeds: tuple[int, ...]
    finished: int
    file: bytes | None
    failures: list[tuple[int, str]]


def run_batch(batch: Batch) -> Outcome:
    records: list[Record] = []
    failures: list[tuple[int, str]] = []
    waiting = deque(batch.seeds)
    jit.notice_edits()
    # The run has already shown each setting's notes, once.
    with threadpool_limits(1), collecting_notes():
        while waiting and len(failures) < MAX_FAILURES_PER_BATCH:
            try:
                config = cloudpickle.loads(batch.config) if isinstance(batch.config, bytes) else batch.config
                for record in build_trial(config).run(tuple(waiting)):
                    records.append({**record, "seed": waiting.popleft()})
            except Exception as error:
                failures.append((waiting.popleft(), describe_error(error)))
    return Outcome(batch.setting, batch.seeds, len(records), store.encode(records) if records else None, failures)


@contextlib.contextmanager
def collecting_notes() -> Iterator[list[str]]:
    """Gathers each distinct `BanditWarning` instead of showing it."""
    notes: list[str] = []
    with warnings.catch_warnings(action="always", category=BanditWarning):
        show = warnings.showwarning

        def collect(message: Any, category: type[Warning], *rest: Any) -> None:
            if not issubclass(category, BanditWarning):
                show(message, category, *rest)
            elif str(message) not in notes:
                notes.append(str(message))

        warnings.showwarning = collect  # type: ignore[assignment]
        yield notes


def describe_error(error: BaseException) -> str:
    """One line, which points at the user's own code if that was running."""
    if isinstance(error, BanditError):
        return str(error)
    frames = [(frame, line) for frame, line in traceback.walk_tb(error.__traceback__)]
    own = [(frame, line) for frame, line in frames if is_users(frame.f_globals.get("__name__", ""))]
    frame, line = (own or frames)[-1]
    return f"{type(error).__name__}: {error} ({Path(frame.f_code.co_filename).name}, line {line})"


@dataclass(frozen=True)
class Backend:
    n_jobs: int = -1
    name: str = "local"
    address: str | None = None

    def __post_init__(self) -> None:
        valid = isinstance(self.n_jobs, int) and self.n_jobs != 0 and self.n_jobs <= 1024
        require(valid, f"n_jobs must be a number of workers up to 1024, or -1 for every core, not {self.n_jobs!r}.")
        require_choice("backend", self.name, ("local", "dask"))
        require(self.address is None or self.name == "dask", "A scheduler's address needs backend=dask.")

    @property
    def workers(self) -> int:
        return joblib.effective_n_jobs(self.n_jobs)

    def run(self, batches: list[Batch]) -> Iterator[Outcome]:
        """Yield each batch's outcome as it ends. Batches lost with a dead worker are tried again."""
        if (self.name == "local" and min(self.workers, len(batches)) <= 1) or not batches:
            yield from map(run_batch, batches)
            return
        shipped = _shipped({batch.setting: batch.config for batch in batches})
        waiting = {(batch.setting, batch.seeds): batch._replace(config=shipped[batch.setting]) for batch in batches}
        with self._configured() as deaths:
            for _ in range(ATTEMPTS):
                with contextlib.suppress(*deaths):
                    parallel = joblib.Parallel(return_as="generator_unordered", batch_size=1)
                    for outcome in parallel(joblib.delayed(run_batch)(batch) for batch in list(waiting.values())):
                        del waiting[outcome.setting, outcome.seeds]
                        yield outcome
                    return
        raise BanditError(
            f"A worker died {ATTEMPTS} times, perhaps out of memory or from compiled code that writes past an array's "
            "end (NUMBA_DISABLE_JIT=1 shows where). Finished trials are kept."
        )

    @contextlib.contextmanager
    def _configured(self) -> Iterator[tuple[type[BaseException], ...]]:
        if self.name == "local":
            options = {"initializer": _end_with_parent, "initargs": (os.getpid(),), "inner_max_num_threads": 1}
            with joblib.parallel_config("loky", n_jobs=self.workers, **options):
                yield (BrokenExecutor,)
            return
        try:
            from distributed import Client, KilledWorker
        except ImportError:
            raise BanditError("backend=dask needs the extra: pip install 'bandit-lab[dask]'") from None
        local = {"n_workers": self.workers, "threads_per_worker": 1, "dashboard_address": None, "host": "127.0.0.1"}
        try:
            client = Client(self.address, timeout=10) if self.address else Client(**local)
        except (OSError, ValueError):
            raise BanditError(f"No dask scheduler answers at {self.address}.") from None
        with client, joblib.parallel_config("dask", n_jobs=-1, wait_for_workers_timeout=3600):
            yield (KilledWorker,)


def _shipped(configs: dict[int, Any]) -> dict[int, bytes]:
    """Configs with the user's own code inside them, so that a worker needs no copy of it and cannot run a stale one."""
    already = cloudpickle.list_registry_pickle_by_value()
    own = {name: module for name, module in list(sys.modules.items()) if getattr(module, "__file__", None)}
    modules = [
        m for name, m in own.items() if m.__name__ == name != "__main__" and name not in already and is_users(name)
    ]
    for module in modules:
        cloudpickle.register_pickle_by_value(module)
    try:
        return {setting: cloudpickle.dumps(config) for setting, config in configs.items()}
    finally:
        for module in modules:
            cloudpickle.unregister_pickle_by_value(module)


def _end_with_parent(parent: int) -> None:
    """A worker whose run was killed would otherwise linger for minutes."""

    def watch() -> None:
        while os.getppid() == parent:
            time.sleep(0.5)
        os._exit(1)

    if os.getppid() == parent:
        threading.Thread(target=watch, daemon=True).start()
