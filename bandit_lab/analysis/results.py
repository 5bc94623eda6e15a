"""A stored run, as tidy tables."""

import contextlib
from collections.abc import Iterator, Mapping
from functools import cached_property
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from bandit_lab.errors import BanditError
from bandit_lab.protocols.kinds import kind_of
from bandit_lab.protocols.trial import Facts, Row, StoredTrials, TrialConfig
from bandit_lab.runner import store
from bandit_lab.stats import Estimate
from bandit_lab.stats.estimates import half_width


class NoTrials(BanditError):
    """The run has no trials of what was asked for. A report leaves out the figure or claim that raises this."""


class SettingResults:
    """The stored trials of one algorithm in one environment, at one point of the grid.

    Attributes:
        labels: Its `case`, `environment`, `algorithm` and each swept parameter.
        facts: What was known before its trials ran, such as `horizon`, `pool_size`, `log_n` and `simulated`.
        trials: A DataFrame with one row per seed.
        config: Its `horizon`, `checkpoints`, `delay`, `replay` and `class_regret`.
        spec: The same config, as the plain data that the manifest holds.
    """

    def __init__(self, folder: Path, entry: dict[str, Any]) -> None:
        self.labels: dict[str, Any] = entry["labels"]
        self.facts: Facts = entry["facts"]
        self.spec: dict[str, Any] = entry["spec"]
        self.notes: list[str] = entry["notes"]
        self.config, self.kind = TrialConfig.from_manifest(self.spec), kind_of(self.facts)
        self._place = (folder, entry)

    @cached_property
    def trials(self) -> pd.DataFrame:
        frame = store.read(*self._place).to_pandas(use_threads=False)
        derived = self.kind.derived_columns(StoredTrials(frame, self.facts, self.config)) if len(frame) else {}
        return frame.assign(**derived) if derived else frame

    @property
    def stored(self) -> StoredTrials:
        return StoredTrials(self.trials, self.facts, self.config)

    def parameters(self, component: str) -> Mapping[str, Any]:
        """The parameters of its `algorithm`, `environment` or `measure`."""
        return self.config.components()[component].parameters

    def estimate(self, measure: str) -> Estimate:
        """The mean of a measure, such as `regret` or `value`, with its 95% interval."""
        if (estimate := self.kind.estimate(measure, self.stored)) is None:
            raise NoTrials(f"The trials of {self.labels['algorithm']} have no {measure}.")
        return estimate

    def measurements(self) -> list[Row]:
        """The rows that its measurement returned, each with the labels and the seed."""
        labels = {key: value for key, value in self.labels.items() if value is not None}
        return [labels | row for row in self.kind.rows("measurements", self.stored)]

    def curves(self, measure: str) -> np.ndarray:
        """A measure over time, with one row per seed and one column per checkpoint."""
        table = store.read(*self._place, curve=f"{measure}_curve")
        if f"{measure}_curve" not in table.column_names:
            raise NoTrials(f"The trials of {self.labels['algorithm']} have no curve of {measure}.")
        return table[f"{measure}_curve"].combine_chunks().flatten().to_numpy().reshape(len(table), -1)


class Results:
    """What a run stored. `compare`, `run` and `load` return one.

    `select` narrows it, and iterating over it gives each setting's results. Its tables have a column for each label.

    Example:
        >>> from bandit_lab import compare
        >>> results = compare("switching", ["exp4", "exp4p"], horizon=50, seeds=3, n_jobs=1)
        >>> results.distinct("algorithm")
        ['exp4', 'exp4p']
        >>> results.select(algorithm="exp4p").trials()["seed"].tolist()
        [0, 1, 2]
    """

    def __init__(self, folder: Path, manifest: dict[str, Any], settings: list[SettingResults] | None = None) -> None:
        self.folder, self.manifest = folder, manifest
        every = (SettingResults(folder, entry) for entry in manifest["cells"])
        self._settings = [each for each in every if len(each.trials)] if settings is None else settings

    def __repr__(self) -> str:
        count = len(self._settings)
        return f"<Results: {sum(len(each.trials) for each in self):,} trials of {count} setting{'s' * (count != 1)}>"

    def __iter__(self) -> Iterator[SettingResults]:
        return iter(self._settings)

    def select(self, case: str | None = None, **labels: object) -> "Results":
        """Keep the settings with these labels, as in `select("switching", algorithm="exp4p")`.

        Args:
            case: The name of one of a study's cases.
            labels: The value that each label must have. A list allows any of its values.
        """
        wanted = {key: value if isinstance(value, list) else [value] for key, value in labels.items()}
        wanted |= {"case": [case]} if case is not None else {}
        kept = [each for each in self if all(each.labels.get(key) in allowed for key, allowed in wanted.items())]
        if not kept:
            asked = ", ".join(f"{key}={'/'.join(map(str, allowed))}" for key, allowed in wanted.items())
            raise NoTrials(f"This run has no trials with {asked}.")
        return Results(self.folder, self.manifest, kept)

    def only(self, case: str | None = None, **labels: object) -> SettingResults:
        """The one setting of this `case` that has these `labels`, which are given as to `select`."""
        first, *others = selected = self.select(case, **labels)
        if others:
            raise NoTrials(f"This run sweeps {', '.join(selected.varying())}, where one setting is needed.")
        return first

    def distinct(self, label: str) -> list[Any]:
        """The values that a `label` takes, in the order of the run."""
        return list(dict.fromkeys(each.labels[label] for each in self if each.labels.get(label) is not None))

    def varying(self) -> list[str]:
        """The labels that differ between settings."""
        return [name for name in self._label_names() if len(self.distinct(name)) > 1]

    def trials(self) -> pd.DataFrame:
        """One row per trial."""
        frames = [each.kind.trial_table(each.stored) for each in self._scored()]
        if frames:
            common = pd.DataFrame([each.kind.common_columns(each.facts) | each.labels for each in self._scored()])
            repeated = common.loc[common.index.repeat(list(map(len, frames)))].reset_index(drop=True)
            frames = [pd.concat(frames, ignore_index=True).assign(**dict(repeated.items()))]
        return self._ordered(frames, "seed", "rounds", "reward", "regret")

    def summary(self) -> pd.DataFrame:
        """One row per setting: means over the seeds with 95% intervals, and quantiles of regret."""
        rows = [
            each.labels | {"seeds": len(each.trials)} | each.kind.summary_columns(each.stored)
            for each in self._scored()
        ]
        return self._ordered([pd.DataFrame(rows)])

    def curves(self, measure: str = "regret") -> pd.DataFrame:
        """One row per setting and checkpoint: the mean over the seeds, with its 95% interval.

        Args:
            measure: `regret`, `pseudo_regret`, `class_regret` or, on a log, `value`.
        """
        frames = []
        for each in self._scored():
            curves = each.curves(measure)
            centre, half = curves.mean(axis=0), half_width(curves)
            columns = {"round": each.facts["checkpoints"], measure: centre, "low": centre - half, "high": centre + half}
            frames.append(pd.DataFrame(columns).assign(**each.labels))
        return self._ordered(frames)

    def ectr(self) -> pd.DataFrame:
        """One row per setting and bucket, for the settings that ran on a log."""
        return self._ordered(
            [pd.DataFrame([each.labels | row for each in self for row in each.kind.rows("ectr", each.stored)])]
        )

    def measurements(self, case: str | None = None) -> pd.DataFrame:
        """The rows that a study's measurements returned, each with its seed and labels. `case` keeps one case's."""
        rows = [row for each in self.select(case) for row in each.measurements()]
        if not rows:
            raise NoTrials("This run has no measurements.")
        return pd.DataFrame(rows)

    def _scored(self) -> list[SettingResults]:
        return [each for each in self if each.kind.main_measure]

    def _label_names(self) -> list[str]:
        return list(dict.fromkeys(name for each in self for name in each.labels))

    def _ordered(self, frames: list[pd.DataFrame], *always: str) -> pd.DataFrame:
        if not frames or frames[0].empty:
            raise NoTrials("This run has no trials of that kind.")
        frame = pd.concat(frames, ignore_index=True)
        first = [*(name for name in self._label_names() if name in frame), *always]
        return frame.reindex(columns=[*first, *(name for name in frame if name not in first)])


def load(folder: str | Path) -> Results:
    """Open a stored run. This imports and runs none of the code that the run names.

    Args:
        folder: The run's `out` folder.

    Example:
        >>> from bandit_lab import compare
        >>> _ = compare("bernoulli", "ucb1", horizon=50, seeds=3, n_jobs=1, out="stored")
        >>> load("stored")
        <Results: 3 trials of 1 setting>
    """
    return Results(Path(folder), _being_analysed.get(Path(folder).resolve()) or store.read_manifest(Path(folder)))


_being_analysed: dict[Path, dict[str, Any]] = {}


@contextlib.contextmanager
def loadable(results: Results) -> Iterator[None]:
    """A run's manifest is stored after its analysis. A script that calls `load` must not get the last run instead."""
    _being_analysed[folder := results.folder.resolve()] = results.manifest
    try:
        yield
    finally:
        _being_analysed.pop(folder, None)
