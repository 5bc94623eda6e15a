"""A study as the runner holds it, once its config has been parsed."""

from dataclasses import dataclass
from pathlib import Path
from typing import Any

from bandit_lab.protocols.trial import TrialConfig
from bandit_lab.runner.workers import Backend


@dataclass(frozen=True)
class Setting:
    """One algorithm in one environment at one point of the grid, to be run under many seeds."""

    labels: dict[str, Any]
    """What the tables say of it: `case`, `environment`, `algorithm` and each swept parameter."""
    config: TrialConfig
    seeds: range

    def __str__(self) -> str:
        return ", ".join(f"{key}={value}" for key, value in self.labels.items() if value is not None)


@dataclass(frozen=True)
class Study:
    settings: list[Setting]
    folder: Path
    backend: Backend
    title: str | None
    question: str
    analysis: str | None
    """The name of a study that ships, or the path of a script."""
    export_logs: int
    as_written: dict[str, Any]
    """The config, which goes into the manifest so that the run can be repeated."""
