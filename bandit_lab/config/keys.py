"""Every top-level config key, declared once, as a field of the class that holds its checked value.

A declaration gives the key's default, its check, its line in `--help`, its place in Hydra's config and its keyword in
`compare`. The three classes differ in how far a key reaches: one trial, one case of a study, or the whole run.
"""
# ruff: noqa: RUF009

import dataclasses
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from typing import Any, TypeVar

import joblib

from bandit_lab.config.components import Component
from bandit_lab.config.parameters import Count, Limit, OneOf, TrueOrFalse, as_plain_number
from bandit_lab.config.sections import (
    DYNAMIC,
    STATIC,
    Bakeoff,
    Checkpoints,
    Delay,
    Forecast,
    Replay,
    Search,
    checked_checkpoints,
    checked_record,
)
from bandit_lab.errors import require, require_choice

Keys = TypeVar("Keys")

ONLINE, REPLAY, DEEP_TAIL, FORECAST = "online play", "the replay of a log", "a deep tail", "a forecast"
"""The names of the kinds of trial that play a learner."""
COMPONENTS = ("measure", "environment", "algorithm")
TYPED, SETTLED = "typed", "settled"
"""The two records that `compose` adds to a config. `runner/planning/ignored_keys.py` explains them."""
MAX_SEEDS, MAX_WORKERS = 10_000_000, 1024


@dataclass(frozen=True)
class Key:
    """The declaration of a config key.

    Args:
        default: Its value where the config has none, as a config would spell it.
        help: What it means, in a line.
        check: A `Limit`, or a function that turns the config's value into the checked one.
        parts: For a key that holds further keys, the dataclass that they make. These merge part by part.
        taken_by: The kinds of trial that it has an effect on. By default, every kind that plays a learner.
        grid_depth: If a grid can sweep it, how many names the path has: `replay.learning` has two.
        in_hydra: Whether Hydra's config has it from the start. Any other is set by a study, or typed with a `+`.
        in_compare: Whether `compare` takes it as a keyword.
        changes_results: False if it only says how or where a run is computed.
    """

    default: Any
    help: str
    check: Limit | Callable[[Any], Any] | None = None
    parts: type | None = None
    taken_by: Sequence[str] | None = None
    grid_depth: int | None = None
    in_hydra: bool = True
    in_compare: bool = True
    changes_results: bool = True

    def checked(self, name: str, value: Any) -> Any:
        if value is None and (value := self.default) is None:
            return None
        if self.check:
            value = self.check.check(name, value) if isinstance(self.check, Limit) else self.check(value)
        if self.parts:
            for part in value:
                require_choice(f"key of {name}", part, (field.name for field in dataclasses.fields(self.parts)))
            return self.parts(**value)
        return value


def key(default: Any, help: str, check: Limit | Callable[[Any], Any] | None = None, **options: Any) -> Any:
    return dataclasses.field(metadata={Key: Key(default, help, check, **options)})


def keys_of(cls: Any) -> dict[str, Key]:
    return {field.name: field.metadata[Key] for field in dataclasses.fields(cls)}


def parsed(cls: type[Keys], config: Mapping[str, Any]) -> Keys:
    """The keys of `cls`, each checked, with its default where `config` has no value."""
    return cls(**{name: each.checked(name, config.get(name)) for name, each in keys_of(cls).items()})


def _as_delay_parts(given: Any) -> Mapping[str, Any]:
    return given if isinstance(given, Mapping) else {"rounds": given}


def _checked_log_count(given: Any) -> int:
    return Count(low=0).check("export_logs", int(given) if isinstance(given, bool) else given)


def _checked_workers(given: Any) -> int:
    workers = as_plain_number(given)
    require(
        isinstance(workers, int) and workers != 0 and workers <= MAX_WORKERS,
        f"n_jobs must be a number of workers up to {MAX_WORKERS}, or -1 for every core, not {workers!r}.",
    )
    return workers


@dataclass(frozen=True)
class TrialConfig:
    """Everything that a trial depends on, apart from its seed."""

    environment: Component | None = key(None, "A log, or one world or several.", Component.parse, grid_depth=2)
    algorithm: Component | None = key(None, "One algorithm, or a list of them.", Component.parse, grid_depth=3)
    measure: Component | None = key(
        None,
        "A study's own function, which is called in place of playing a learner.",
        Component.parse,
        taken_by=(),
        grid_depth=2,
        in_hydra=False,
        in_compare=False,
    )
    horizon: int | None = key(None, "The rounds of a trial, or the events read from a log.", Count(), grid_depth=1)
    checkpoints: Checkpoints = key(200, "The points of a curve: how many, which, or `log`.", checked_checkpoints)
    delay: Delay = key(0, "The rounds until a reward arrives.", _as_delay_parts, parts=Delay, grid_depth=1)
    replay: Replay = key(
        {}, "How a log is replayed: `method`, `learning`, `deployment`.", parts=Replay, taken_by=[REPLAY], grid_depth=2
    )
    class_regret: bool = key(
        False, "Whether to measure regret to the learner's own policy class too.", TrueOrFalse(), taken_by=[ONLINE]
    )
    comparator: str | None = key(
        None, "Whether regret is `static` or `dynamic`.", OneOf(STATIC, DYNAMIC), taken_by=[ONLINE, DEEP_TAIL]
    )
    record: tuple[str, ...] = key((), "More to keep of each trial, such as `pulls`.", checked_record, taken_by=[ONLINE])
    deep_tails: Search | None = key(
        None,
        "Search the far tail of regret, in place of plain trials.",
        parts=Search,
        taken_by=[DEEP_TAIL],
        in_hydra=False,
    )
    forecast: Forecast | None = key(
        None,
        "Forecast from a log what each learner would earn at your `visits_per_day`, over so many `days`.",
        parts=Forecast,
        taken_by=[FORECAST],
        in_hydra=False,
    )

    def for_manifest(self) -> dict[str, Any]:
        values = {name: value for name, value in vars(self).items() if name not in COMPONENTS}
        values |= {
            name: dataclasses.asdict(value) for name, value in values.items() if KEYS[name].parts and value is not None
        }
        return values | {name: component.as_spec() for name, component in self.components().items()}

    def components(self) -> dict[str, Component]:
        return {name: component for name in COMPONENTS if (component := getattr(self, name))}


@dataclass(frozen=True)
class CaseConfig:
    """Which trials a case has. Each case of a study may set these, and those of `TrialConfig`, for itself."""

    seeds: int = key(20, "The number of trials of each setting.", Count(1, MAX_SEEDS))
    first_seed: int = key(0, "The seed of the first trial.", Count(0))
    repeats: int = key(
        1,
        "How often to run a measurement that takes `seeds` itself.",
        Count(1, MAX_SEEDS),
        taken_by=(),
        in_hydra=False,
        in_compare=False,
    )
    tune_seeds: int = key(0, "Tune each algorithm's grid on this many other seeds.", Count(0, MAX_SEEDS))
    grid: Mapping[str, Any] = key({}, "Lists of values to sweep, each under its parameter's path.")
    bakeoff: Bakeoff | None = key(
        None, "The `datasets` to compare the algorithms across.", parts=Bakeoff, taken_by=[ONLINE], in_hydra=False
    )


@dataclass(frozen=True)
class RunConfig:
    """What a run writes, and how it is computed."""

    baseline: str | None = key(None, "The label of an algorithm to test the others against.", str)
    legend: Mapping[str, str] = key({}, "What figures call each algorithm.")
    figure: Mapping[str, Any] = key(
        {"scale": None, "width": None}, "The regret figure's `scale` and `width`.", taken_by=[ONLINE], in_compare=False
    )
    export_logs: int = key(
        0, "Write this many trials of each setting as logs.", _checked_log_count, taken_by=[ONLINE, REPLAY]
    )
    title: str | None = key(None, "The report's title.", in_compare=False)
    question: str | None = key(None, "The question that the report opens with.", in_compare=False)
    analysis: str | None = key(None, "A script of your own that draws the figures.", in_compare=False)
    out: str | None = key(None, "The output folder.", changes_results=False)
    n_jobs: int = key(
        -1, "The number of worker processes; -1 is one per core.", _checked_workers, changes_results=False
    )
    backend: str = key("local", "Where workers run: `local` or `dask`.", OneOf("local", "dask"), changes_results=False)
    scheduler: str | None = key(None, "The address of a dask cluster.", changes_results=False)
    fresh: bool = key(False, "Whether to ignore the stored trials.", TrueOrFalse(), changes_results=False)

    def __post_init__(self) -> None:
        require(self.scheduler is None or self.backend == "dask", "A scheduler's address needs backend=dask.")

    @property
    def workers(self) -> int:
        return joblib.effective_n_jobs(self.n_jobs)


STUDY_KEYS = {
    "size": Key("default", "A study's size: `quick`, `default` or `large`."),
    "cases": Key(None, "A study's cases, each with keys of its own.", in_hydra=False),
    "every_case": Key(None, "The keys that all of a study's cases start from.", in_hydra=False),
}
"""These are used up as a study is expanded into settings."""
REPEAT_KEYS = {
    "manifest": Key(None, "Repeat the stored run in this folder."),
    "trust": Key(False, "Whether a repeat may run outside code that the manifest names.", changes_results=False),
}
LEDGER_KEYS = {
    "studies": Key(None, "The studies that experiment=all runs.", in_hydra=False),
    "slow_studies": Key(None, "The studies that start first.", in_hydra=False),
    "fitted_studies": Key(None, "The studies whose numbers may differ a little between processors.", in_hydra=False),
    "verify": Key(False, "Whether experiment=all checks the tracked results, and writes none.", changes_results=False),
}
CASE_KEYS = keys_of(TrialConfig) | keys_of(CaseConfig)
KEYS = CASE_KEYS | keys_of(RunConfig) | STUDY_KEYS | REPEAT_KEYS | LEDGER_KEYS
EXECUTION_KEYS = tuple(name for name, each in KEYS.items() if not each.changes_results)
STUDY_SECTIONS = {
    "evaluate": "bandit_lab.offline.options.EvaluationOptions",
    "bakeoff": "bandit_lab.config.sections.Bakeoff",
    "forecast": "bandit_lab.config.sections.Forecast",
    "deep_tails": "bandit_lab.config.sections.Search",
    "stress": "bandit_lab.experiments.stress.measure.worst_case",
}
"""Each study that has a section of keys of its own, and the class or function whose parameters those keys are."""
