"""`experiment=all`: runs every study, then gathers their claims or checks them against the tracked tables."""

import tempfile
from pathlib import Path

from bandit_lab.analysis.terminal import Terminal
from bandit_lab.api import run_study
from bandit_lab.cli.config import compose
from bandit_lab.cli.ledger import differences, write_ledger
from bandit_lab.errors import BanditError, require
from bandit_lab.runner.outputs import LEDGER_FILES, Outputs
from bandit_lab.runner.plan import plan


def run_all(names: list[str], overrides: list[str], folder: Path, terminal: Terminal, config_dir: str | None) -> None:
    """A study that fails does not stop the others."""
    configs = {name: compose(f"experiment={name}", *overrides, config_dir=config_dir) for name in names}
    outputs = Outputs(folder)
    outputs.require_free(LEDGER_FILES)
    done, failures = {}, {}
    for name, config in configs.items():
        terminal.rule(name)
        try:
            run_study(study := plan(config, folder / name), terminal)
            done[name] = study
        except BanditError as error:
            failures[name] = f"{name}: {error}"
    # A ledger that lacks a study must not replace one that has it.
    if done and not (failures and (folder / "index.html").exists()):
        with outputs.draft() as draft:
            write_ledger(done, overrides, draft)
            outputs.swap_in(draft)
        terminal.say(f"All studies: {folder / 'index.html'}")
    require(not failures, "\n".join(failures.values()))


def verify(
    names: list[str], fitted: list[str], overrides: list[str], tracked: Path, terminal: Terminal, config_dir: str | None
) -> None:
    """Recompute each study from nothing, and name every table that differs from the one in `tracked`."""
    require(tracked.is_dir(), f"There is no {tracked} folder here to compare with.")
    found = []
    for name in names:
        with tempfile.TemporaryDirectory() as fresh:
            config = compose(f"experiment={name}", *overrides, config_dir=config_dir)
            run_study(plan(config, Path(fresh)), Terminal(quiet=True))
            changes = differences(tracked / name, Path(fresh), name in fitted)
        terminal.print(f"{name}: {'DIFFERS' if changes else 'same'}", highlight=False)
        found += changes
    require(not found, "\n  ".join(["These tables differ from a fresh run:", *found]))
