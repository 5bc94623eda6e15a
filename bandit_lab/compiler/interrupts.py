"""Keeps Ctrl-C working. Python handles it only in the main thread, and never while that runs machine code."""

import threading
from collections.abc import Callable
from concurrent.futures import Future, wait
from typing import TypeVar

Result = TypeVar("Result")


class _Helper(threading.Thread):
    abandoned = False


def interruptibly(work: Callable[[], Result]) -> Result:
    """Do `work` in another thread, while this one waits. After Ctrl-C that thread stops at its next compiled call."""
    if threading.current_thread() is not threading.main_thread():
        return work()
    outcome: Future[Result] = Future()

    def attempt() -> None:
        try:
            outcome.set_result(work())
        except BaseException as error:
            outcome.set_exception(error)

    helper = _Helper(target=attempt, daemon=True)
    try:
        helper.start()
        # Without a timeout, the wait itself cannot be interrupted on Windows.
        while not outcome.done():
            wait([outcome], timeout=0.1)
    finally:
        helper.abandoned = True
    return outcome.result()


def stop_if_abandoned() -> None:
    if getattr(threading.current_thread(), "abandoned", False):
        raise KeyboardInterrupt


def is_work_abandoned() -> bool:
    return any(isinstance(thread, _Helper) for thread in threading.enumerate())
