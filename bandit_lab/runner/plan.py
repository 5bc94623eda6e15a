"""Parses a config, once, into a study whose cases and grids are expanded into settings."""

import inspect
import itertools
from collections.abc import Iterator, Mapping
from dataclasses import fields
from pathlib import Path
from typing import Any

from bandit_lab.compiler.origins import adopt, is_own
from bandit_lab.core.components import TARGET, Spec, as_data
from bandit_lab.core.parameters import Count, TrueOrFalse, as_plain_number
from bandit_lab.core.presets import as_component, as_spec, label_of, labelled, merged, resolved
from bandit_lab.errors import BanditError, require, require_choice
from bandit_lab.protocols.delay import Delay
from bandit_lab.protocols.replay import Replay
from bandit_lab.protocols.trial import TrialConfig
from bandit_lab.runner.grid import flattened, points
from bandit_lab.runner.study import Backend, Setting, Study
from bandit_lab.tables.streams import with_streams_stored

Config = Mapping[str, Any]
CASE_DEFAULTS: Config = {
    "environment": None,
    "algorithm": None,
    "measure": None,
    "horizon": None,
    "seeds": 20,
    "first_seed": 0,
    "repeats": 1,
    "checkpoints": 200,
    "delay": 0,
    "replay": {},
    "class_regret": False,
    "grid": {},
}
MAX_SETTINGS = 10_000
MAX_SEEDS = 10_000_000
MAX_CHECKPOINTS = 10_000


def plan(config: Config, folder: Path) -> Study:
    """Check the config and import the code that it names. Nothing after this reads the config."""
    backend = Backend(
        as_plain_number(config.get("n_jobs", -1)), config.get("backend") or "local", config.get("scheduler")
    )
    exported = config.get("export_logs") or 0
    exported = Count(low=0).check("export_logs", int(exported) if isinstance(exported, bool) else exported)
    settings = list(itertools.islice(_settings(config), MAX_SETTINGS + 1))
    require(len(settings) <= MAX_SETTINGS, f"The grid has more than {MAX_SETTINGS:,} settings.")
    require(settings, "There is nothing to run.")
    return Study(
        settings,
        folder,
        backend,
        title=config.get("title"),
        question=config.get("question") or "",
        analysis=config.get("analysis"),
        export_logs=exported,
        fresh=TrueOrFalse().check("fresh", config.get("fresh", False)),
        as_written=as_data(config),
    )


def _section(config: Config, key: str) -> Spec:
    section = config.get(key) or {}
    require(isinstance(section, Mapping), f"{key} must hold further keys, as in {key}.<name>=..., not {section!r}.")
    return section


def _settings(config: Config) -> Iterator[Setting]:
    """A top-level key is the user's, and replaces each case's own."""
    written = _section(config, "cases") or {"main": {}}
    cases = {name: _section(written, name) for name in written if written[name] is not False}
    if config.get("environment") and any(case.get("environment") for case in cases.values()):
        raise BanditError(
            f"This study has several worlds, so `environment=` cannot replace one. Its cases: {', '.join(cases)}. "
            "Change one with cases.<case>.environment.<key>=..."
        )
    users = {key: config[key] for key in CASE_DEFAULTS.keys() - {"grid", "replay"} if config.get(key) not in (None, {})}
    users_grid = flattened(_section(config, "grid"))
    for name, own in cases.items():
        case = merged(merged(CASE_DEFAULTS, _section(config, "every_case")), own)
        for key in case:
            require_choice("key of a case", key, CASE_DEFAULTS)
        grid = {path: values for path, values in flattened(_section(case, "grid")).items() if path not in users}
        case |= users | {"grid": grid | users_grid}
        case["replay"] = merged(_section(case, "replay"), _section(config, "replay"))
        yield from _settings_of_case(name, case, users_grid)


def _settings_of_case(name: str, case: Config, users_grid: Config) -> Iterator[Setting]:
    limits = {"seeds": Count(1, MAX_SEEDS), "repeats": Count(1, MAX_SEEDS), "first_seed": Count(0)}
    case = {**case, **{key: limit.check(key, case[key]) for key, limit in limits.items()}}
    shared, count = _shared_by_case(case)
    algorithms: dict = labelled(case["algorithm"]) if "algorithm" in shared else {None: None}
    for path in users_grid:
        if path.startswith("algorithm.") and "algorithm" in shared:
            require_choice("algorithm in the grid", path.split(".")[1], algorithms)
    for label, algorithm in algorithms.items():
        for point, swept in points(case["grid"], shared | ({"algorithm": algorithm} if algorithm else {}), label):
            environment = label_of("environment", point["environment"]) if "environment" in point else None
            labels = {"case": name, "environment": environment, "algorithm": label, **swept}
            yield Setting(labels, _trial_config(point), range(case["first_seed"], case["first_seed"] + count))


def _shared_by_case(case: Config) -> tuple[Spec, int]:
    """The keys that all of a case's settings start from, and the number of trials of each.

    A measurement that takes `seeds` uses them itself, and is run `repeats` times.
    """
    shared = {key: case[key] for key in ("horizon", "checkpoints", "delay", "replay", "class_regret")}
    wanted: Any = ("environment", "algorithm")
    if case["measure"]:
        shared["measure"] = measure = resolved(as_spec("measurement", case["measure"]))
        wanted = inspect.signature(measure[TARGET]).parameters.keys() - measure.keys()
        shared["horizon"] = shared["horizon"] if "horizon" in wanted else None
        measure |= {"seeds": case["seeds"]} if "seeds" in wanted else {}
    if "environment" in wanted:
        advice = "Name an environment or a study, as in environment=switching. See bandit-lab --help."
        require(case["environment"], advice)
        environment = as_spec("environment", case["environment"])
        is_built_in = is_own(as_data(environment[TARGET]).rpartition(".")[0])
        shared["environment"] = with_streams_stored(environment) if is_built_in else environment
    shared |= {"algorithm": None} if "algorithm" in wanted else {}
    return shared, case["repeats" if "seeds" in wanted else "seeds"]


def _trial_config(point: Config) -> TrialConfig:
    delay = point["delay"] if isinstance(point["delay"], Mapping) else {"rounds": point["delay"]}
    environment, algorithm, measure = (
        as_component(group, point[group]) if group in point else None
        for group in ("environment", "algorithm", "measure")
    )
    for component in filter(None, (environment, algorithm, measure)):
        adopt(component.target)
    if algorithm and algorithm.parameters.get("policies"):
        adopt(algorithm.parameters["policies"][TARGET])
    return TrialConfig(
        environment,
        algorithm,
        measure,
        None if point["horizon"] is None else Count().check("horizon", point["horizon"]),
        Count(high=MAX_CHECKPOINTS).check("checkpoints", point["checkpoints"]),
        _options("delay", Delay, delay),
        _options("replay", Replay, point["replay"]),
        TrueOrFalse().check("class_regret", point["class_regret"]),
    )


def _options(key: str, kind: Any, given: Config) -> Any:
    for name in given:
        require_choice(f"key of {key}", name, (field.name for field in fields(kind)))
    return kind(**resolved(given))
