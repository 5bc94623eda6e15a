"""Keeps Ctrl-C working. Python handles it only in the main thread, and never while that runs machine code."""

import contextlib
import threading
from collections.abc import Callable
from queue import Empty, SimpleQueue
from typing import Any, TypeVar

Result = TypeVar("Result")


class _Helper(threading.Thread):
    """It lasts from call to call, since starting a thread takes as long as a short trial."""

    def __init__(self) -> None:
        super().__init__(daemon=True)
        self.jobs: SimpleQueue[Callable[[], object]] = SimpleQueue()
        self.outcomes: SimpleQueue[tuple[Any, BaseException | None]] = SimpleQueue()
        self.is_busy = False

    def run(self) -> None:
        while True:
            try:
                self.outcomes.put((self.jobs.get()(), None))
            except BaseException as error:
                self.outcomes.put((None, error))

    def do(self, work: Callable[[], Result]) -> Result:
        self.is_busy = True
        self.jobs.put(work)
        while self.is_busy:
            # Without a timeout, the wait itself cannot be interrupted on Windows.
            with contextlib.suppress(Empty):
                result, error = self.outcomes.get(timeout=0.1)
                self.is_busy = False
        if error:
            raise error
        return result


_helpers: list[_Helper] = []


def interruptibly(work: Callable[[], Result]) -> Result:
    """Do `work` in another thread, while this one waits. Ctrl-C ends the wait, and abandons that thread."""
    if threading.current_thread() is not threading.main_thread():
        return work()
    if not _helpers or _helpers[-1].is_busy or not _helpers[-1].is_alive():
        _helpers.append(_Helper())
        _helpers[-1].start()
    return _helpers[-1].do(work)


def is_work_abandoned() -> bool:
    return any(helper.is_busy for helper in _helpers)
