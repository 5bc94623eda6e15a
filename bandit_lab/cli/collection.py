"""`experiment=all`: runs every study, then gathers their claims or checks them against the tracked tables."""

import tempfile
from pathlib import Path

from rich.console import Console

from bandit_lab.api import run_study
from bandit_lab.cli.config import compose
from bandit_lab.cli.ledger import differences, write_ledger
from bandit_lab.errors import BanditError, require
from bandit_lab.runner.plan import plan


def run_all(names: list[str], overrides: list[str], folder: Path, console: Console, config_dir: str | None) -> None:
    """A study that fails does not stop the others."""
    configs = {name: compose(f"experiment={name}", *overrides, config_dir=config_dir) for name in names}
    done, failures = {}, {}
    for name, config in configs.items():
        console.rule(name)
        try:
            run_study(study := plan(config, folder / name), console)
            done[name] = study
        except BanditError as error:
            failures[name] = f"{name}: {error}"
    if done:
        write_ledger(done, overrides, folder)
        console.print(f"All studies: {folder / 'index.html'}", markup=False, soft_wrap=True)
    require(not failures, "\n".join(failures.values()))


def verify(names: list[str], overrides: list[str], tracked: Path, console: Console, config_dir: str | None) -> None:
    """Recompute each study from nothing, and name every table that differs from the one in `tracked`."""
    require(tracked.is_dir(), f"There is no {tracked} folder here to compare with.")
    found = []
    for name in names:
        with tempfile.TemporaryDirectory() as fresh:
            config = compose(f"experiment={name}", *overrides, config_dir=config_dir)
            run_study(plan(config, Path(fresh)), Console(quiet=True))
            changes = differences(tracked / name, Path(fresh))
        console.print(f"{name}: {'DIFFERS' if changes else 'same'}", highlight=False)
        found += changes
    require(not found, "\n  ".join(["These tables differ from a fresh run:", *found]))
