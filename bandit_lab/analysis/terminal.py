"""Where a run prints."""

import io
import os
import sys

from rich.console import Console


class Terminal(Console):
    """A run must not be lost because its summary cannot be printed, in a narrow encoding or into a closed pipe."""

    def __init__(self, quiet: bool = False) -> None:
        if not quiet and isinstance(sys.stdout, io.TextIOWrapper) and sys.stdout.errors == "strict":
            sys.stdout.reconfigure(errors="backslashreplace")
        super().__init__(quiet=quiet)
        if not quiet and not self.is_terminal and not self.is_jupyter:
            self.width = 140

    def on_broken_pipe(self) -> None:
        self.quiet = True
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())

    def say(self, text: str) -> None:
        self.print(text, markup=False, soft_wrap=True, highlight=False)
