"""Runs a study: checks every setting, computes the trials that are not stored yet, and writes the manifest."""

import itertools
import math
import platform
import subprocess
from collections import defaultdict
from collections.abc import Iterator
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from rich.console import Console
from rich.progress import MofNCompleteColumn, Progress

from bandit_lab.core.components import as_data
from bandit_lab.core.paths import PACKAGE
from bandit_lab.errors import BanditError, require
from bandit_lab.protocols.kinds import build_trial, kind_of
from bandit_lab.runner import store
from bandit_lab.runner.keys import COMPUTING_LIBRARIES, Keys, checksum_of, versions
from bandit_lab.runner.study import Setting, Study
from bandit_lab.runner.workers import Batch, collecting_notes, describe_error

MAX_SEEDS_PER_BATCH = 2000
LISTED_FAILURES = 10


@dataclass
class Run:
    settings: list[Setting]
    manifest: dict[str, Any]
    computed: int = 0
    untried: int = 0
    failures: dict[str, list[int]] = field(default_factory=lambda: defaultdict(list))

    def raise_failures(self) -> None:
        if self.failures and len(self.settings) == len(self.settings[0].seeds) == 1:
            raise BanditError(next(iter(self.failures)).removeprefix(f"{self.settings[0]}: "))
        lines = [
            f"  {what} [seed {', '.join(map(str, sorted(seeds)[:10]))}{', ...' if len(seeds) > 10 else ''}]"
            for what, seeds in itertools.islice(self.failures.items(), LISTED_FAILURES)
        ]
        count = sum(map(len, self.failures.values()))
        untried = f", and {self.untried} more were not tried after so many failures" * bool(self.untried)
        require(
            not count, "\n".join([f"{count} trial{'s' * (count > 1)} failed{untried}. Any others are stored.", *lines])
        )


def run_trials(study: Study, progress: bool = True, checksums: list | None = None) -> Run:
    """`checksums` are those that each setting's data must have, when a run is repeated from its manifest."""
    folder, settings, backend = study.folder, study.settings, study.backend
    require(folder.is_dir() or not folder.exists(), f"out must be a folder, and {folder} is a file.")
    keys = Keys()
    entries = [_entry(setting, keys) for setting in settings]
    same_data = checksums is None or checksums == [entry["checksum"] for entry in entries]
    require(same_data, "The data is not what the manifest's run read: its checksum differs.")
    result = Run(settings, {"config": study.as_written, "cells": entries, **_provenance()})
    folder.mkdir(parents=True, exist_ok=True)
    batches = _batches(settings, entries, folder, backend.workers)
    columns = (*Progress.get_default_columns(), MofNCompleteColumn())
    with Progress(*columns, console=Console(stderr=True), disable=not (progress and batches)) as bar:
        counter = bar.add_task("trials", total=sum(len(batch.seeds) for batch in batches))
        for outcome in backend.run(batches):
            entry = entries[outcome.setting]
            if outcome.file:
                store.save(folder, entry["key"], outcome.file)
            for seed, message in outcome.failures:
                result.failures[f"{settings[outcome.setting]}: {message}"].append(seed)
            result.computed += outcome.finished
            result.untried += len(outcome.seeds) - outcome.finished - len(outcome.failures)
            bar.advance(counter, len(outcome.seeds))
    return result


def _entry(setting: Setting, keys: Keys) -> dict[str, Any]:
    """What the manifest says of a setting. Building its first learner finds a bad parameter before any trial starts."""
    with collecting_notes() as notes:
        try:
            checksum, trial = checksum_of(setting.config), build_trial(setting.config)
        except (BanditError, OSError):
            raise
        except Exception as error:
            raise BanditError(f"Cannot build {setting}: {describe_error(error)}") from error
        try:
            facts = trial.facts(setting.seeds[0])
        except Exception as error:
            where = f"{setting.labels['algorithm']} cannot run on {setting.labels['environment']}"
            raise BanditError(f"{where}: {describe_error(error)}") from error
    return {
        "labels": setting.labels,
        "key": keys.of(setting.config, checksum),
        "checksum": checksum,
        "first_seed": setting.seeds.start,
        "seeds": len(setting.seeds),
        "spec": as_data(setting.config.for_manifest()),
        "facts": facts,
        "notes": [*facts.pop("notes", ()), *(f"{setting.labels['algorithm']}: {note}" for note in notes)],
    }


def _batches(settings: list[Setting], entries: list[dict[str, Any]], folder: Path, workers: int) -> list[Batch]:
    planned: dict[str, set[int]] = defaultdict(set)
    pieces = math.ceil(8 * workers / len(settings))

    def of_setting(index: int) -> Iterator[Batch]:
        setting, key, facts = settings[index], entries[index]["key"], entries[index]["facts"]
        taken = planned[key].union(store.read(folder, key, setting.seeds, repair=True)["seed"].to_pylist())
        missing = [seed for seed in setting.seeds if seed not in taken]
        planned[key].update(missing)
        most = kind_of(facts).batch_size(facts)
        size = max(1, min(most, MAX_SEEDS_PER_BATCH, math.ceil(len(missing) / pieces)))
        return (Batch(index, setting.config, tuple(missing[at : at + size])) for at in range(0, len(missing), size))

    # Taking the settings in turn lets workers compile different learners at once.
    turns = itertools.zip_longest(*map(of_setting, range(len(settings))))
    return [batch for turn in turns for batch in turn if batch]


def _provenance() -> dict[str, Any]:
    packages = versions("bandit-lab", *COMPUTING_LIBRARIES, "pandas", "pyarrow", "joblib")
    return {
        "versions": {"python": platform.python_version(), **packages},
        "commit": _commit(),
        "machine": platform.machine(),
    }


def _commit() -> str | None:
    if not (PACKAGE.parent / ".git").exists():
        return None
    try:
        command = ["git", "describe", "--always", "--dirty", "--abbrev=40", "--exclude=*"]
        return subprocess.run(command, cwd=PACKAGE, capture_output=True, text=True, check=True).stdout.strip()
    except (OSError, subprocess.CalledProcessError):
        return None
