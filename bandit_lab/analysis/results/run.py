"""A stored run, as tidy tables."""

import contextlib
import copy
from collections.abc import Iterable, Iterator, Mapping
from pathlib import Path
from typing import Any

import pandas as pd

from bandit_lab.analysis.results import comparisons
from bandit_lab.analysis.results.names import checked_legend, without_clashes
from bandit_lab.analysis.results.setting import NoTrials, SettingResults, settings_of
from bandit_lab.config.keys import EXECUTION_KEYS, RunConfig, parsed
from bandit_lab.core.wording import counted
from bandit_lab.protocols.trial import Row
from bandit_lab.runner.storage import store
from bandit_lab.stats.estimates import half_width


def run_config_of(manifest: Mapping[str, Any]) -> RunConfig:
    """The options of a stored run. How it was computed is left out, so that no check of those keys can refuse it."""
    return parsed(RunConfig, {key: value for key, value in manifest["config"].items() if key not in EXECUTION_KEYS})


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

    def __init__(self, folder: Path, manifest: dict[str, Any]) -> None:
        self.folder, self.manifest, self.config = folder, manifest, run_config_of(manifest)
        entries = manifest["cells"]
        # Narrowing leaves `planned` whole, so an algorithm has the same name and style in every figure.
        self.planned = settings_of(folder, entries)
        self.legend: Mapping[str, str] = without_clashes(self.config.legend or {}, self.planned)
        self._settings = [each for each in self.planned if len(each.trials)]
        self.has_failures = sum(len(each.trials) for each in self) < sum(entry["seeds"] for entry in entries)

    def __repr__(self) -> str:
        trials = sum(len(each.trials) for each in self)
        return f"<Results: {counted(trials, 'trial')} of {counted(len(self._settings), 'setting')}>"

    def __iter__(self) -> Iterator[SettingResults]:
        return iter(self._settings)

    @property
    def first(self) -> SettingResults:
        return next(iter(self))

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
        return self.narrowed(kept)

    def narrowed(self, settings: Iterable[SettingResults]) -> "Results":
        """Keep these `settings`, for a choice that `select` cannot express."""
        kept = copy.copy(self)
        kept._settings = list(settings)
        return kept

    def scored(self) -> "Results":
        """Keep the settings whose kind of trial has a main measure. Only these are in the standard tables."""
        return self.narrowed(each for each in self if each.kind.main_measure)

    def with_legend(self, legend: Mapping[str, str]) -> "Results":
        """The same results, for figures and paper tables that show other names.

        Args:
            legend: The name to show for the label of an algorithm or an environment. Text between `$` signs is maths.
        """
        renamed = copy.copy(self)
        renamed.legend = without_clashes({**self.legend, **checked_legend(legend, self.planned)}, self.planned)
        return renamed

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
        frames = [each.kind.trial_table(each.stored) for each in self.scored()]
        if frames:
            common = pd.DataFrame([each.kind.common_columns(each.facts) | each.labels for each in self.scored()])
            repeated = common.loc[common.index.repeat(list(map(len, frames)))].reset_index(drop=True)
            frames = [pd.concat(frames, ignore_index=True).assign(**dict(repeated.items()))]
        return self._stacked(frames, "seed", "rounds", "reward", "regret")

    def summary(self) -> pd.DataFrame:
        """One row per setting: means over the seeds with 95% intervals, and quantiles of regret."""
        return self._table(
            {"seeds": len(each.trials)} | each.kind.summary_columns(each.stored) | each.labels for each in self.scored()
        )

    def curves(self, measure: str = "regret") -> pd.DataFrame:
        """One row per setting and checkpoint: the mean over the seeds, with its 95% interval.

        Args:
            measure: `reward`, `regret`, `pseudo_regret`, `class_regret`, something that the run was asked to `record`
                or, on a log, `value`.
        """
        frames = []
        for each in self.scored():
            curves = each.curves(measure)
            centre, half = curves.mean(axis=0), half_width(curves)
            columns = {"round": each.facts["checkpoints"], measure: centre, "low": centre - half, "high": centre + half}
            frames.append(pd.DataFrame(columns).assign(**each.labels))
        return self._stacked(frames)

    def ectr(self) -> pd.DataFrame:
        """One row per setting and bucket, for the settings that ran on a log."""
        return self._table_of_kinds("ectr")

    def forecast(self) -> pd.DataFrame:
        """For a run with `forecast`: each learner's `ectr` over the period with an interval, and its `extra_reward`."""
        return self._table_of_kinds("forecast")

    def pulls(self) -> pd.DataFrame:
        """One row per setting and action: how often it was played, with a 95% interval. It needs `record=[pulls]`."""
        return self._table_of_kinds("pulls")

    def deep_tail(self) -> pd.DataFrame:
        """For a run with `deep_tails`: the `probability` of each `regret` or more, which may be a `lower_bound`."""
        return self._table_of_kinds("deep_tail")

    def paired(self, baseline: str, measure: str | None = None) -> pd.DataFrame:
        """Each algorithm less the baseline, seed by seed, in each world.

        The intervals and p-values are Student's, corrected for the number of rows by Bonferroni's rule. So with
        probability 95%, all the intervals hold at once.

        Args:
            baseline: An algorithm's label.
            measure: A column of the trials. By default it is `regret` or, on a simulated log, `learning_value`.
        """
        return self._table(row for *_, row in comparisons.paired_rows(list(self.scored()), baseline, measure))

    def ranking(self, measure: str | None = None) -> pd.DataFrame:
        """One row per setting: its mean, the standard error, and its `standing` in its world.

        A standing is `best`, `not clearly worse` or `worse`. The truly best has at most a 5% chance of `worse`.

        Args:
            measure: A column of the trials. By default it is pseudo-regret where that is known, and otherwise regret.
        """
        return self._table([row for _, row in comparisons.standings(list(self.scored()), measure)])

    def tuned(self, every_point: bool = False) -> pd.DataFrame:
        """One row per tuned algorithm and world: the point of its grid that did best under the tuning seeds.

        Args:
            every_point: Whether to give the other points too.
        """
        worlds = {(each.labels["algorithm"], *each.world.items()) for each in self}
        rows = []
        for entry in self.manifest.get("tuning", ()):
            world = [item for item in entry["labels"].items() if item[0] not in ("algorithm", *entry["tuned"])]
            if (every_point or entry["chosen"]) and (entry["labels"]["algorithm"], *world) in worlds:
                row = {"tune_seeds": entry["seeds"], "measure": entry["measure"]}
                row |= dict(zip(("mean", "low", "high"), entry["mean"], strict=True))
                row |= {"at_edge": ", ".join(entry["edges"])} | ({"chosen": entry["chosen"]} if every_point else {})
                rows.append(row | entry["labels"])
        return self._table(rows)

    def measurements(self, case: str | None = None) -> pd.DataFrame:
        """The rows that a study's measurements returned, each with its seed and labels. `case` keeps one case's."""
        rows = [row for each in self.select(case) for row in each.measurements()]
        if not rows:
            raise NoTrials("This run has no measurements.")
        return pd.DataFrame(rows)

    def _table_of_kinds(self, name: str) -> pd.DataFrame:
        """A table that only some kinds of trial have rows in."""
        return self._table(each.labels | row for each in self for row in each.kind.rows(name, each.stored))

    def _table(self, rows: Iterable[Row]) -> pd.DataFrame:
        return self._stacked([pd.DataFrame(rows)])

    def _label_names(self) -> list[str]:
        return list(dict.fromkeys(name for each in self for name in each.labels))

    def _stacked(self, frames: list[pd.DataFrame], *always: str) -> pd.DataFrame:
        """The frames as one, with the labels first and then the columns that it must `always` have."""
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
    """Let a script `load` the run that it is analysing, whose manifest is stored only after the analysis."""
    _being_analysed[folder := results.folder.resolve()] = results.manifest
    try:
        yield
    finally:
        _being_analysed.pop(folder, None)
