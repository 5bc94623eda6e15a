"""Parses a config, once, into a study whose cases and grids are expanded into settings."""

import inspect
import itertools
from collections.abc import Collection, Iterator, Mapping
from dataclasses import replace
from pathlib import Path

from bandit_lab.config.components import TARGET, Component, Spec, as_data
from bandit_lab.config.keys import COMPONENTS, KEYS, CaseConfig, RunConfig, TrialConfig, keys_of, parsed
from bandit_lab.config.nesting import Config, section
from bandit_lab.config.parameters import Count
from bandit_lab.config.presets import as_component, as_spec, labelled, labelled_worlds, resolved
from bandit_lab.core.limits import MAX_SETTINGS, MAX_SETTINGS_OF_SETS
from bandit_lab.environments.datasets.classification import DATASETS
from bandit_lab.errors import require, require_choice
from bandit_lab.protocols.deep_tails.trial import MIN_RUNS
from bandit_lab.protocols.forecast.ab_test import with_ab_test
from bandit_lab.protocols.measurement import keys_of_measurement
from bandit_lab.runner.planning.cases import cases_of
from bandit_lab.runner.planning.datasets import worlds_of_sets
from bandit_lab.runner.planning.grid import algorithms_labels, flattened, points, swept_for
from bandit_lab.runner.planning.ignored_keys import ignored_keys
from bandit_lab.runner.planning.study import Setting, Study
from bandit_lab.runner.planning.tuning import TUNING_OFFSET, Tuning
from bandit_lab.tables.formats.streams import with_streams_stored
from bandit_lab.versioning.origins import is_own, treat_as_users


def plan(config: Config, folder: Path) -> Study:
    """Check the config, import the code that it names, and refuse any key that would have no effect."""
    study = plan_as_written(config, folder)
    errors = ignored_keys(config, study.settings)
    require(not errors, next(iter(errors.values()), ""))
    return study


def plan_as_written(config: Config, folder: Path) -> Study:
    """The plan of a config that may have keys with no effect, as that of a stored run may."""
    run_config, users_grid = parsed(RunConfig, config), flattened(section(config, "grid"))
    expanded = (setting for name, case in cases_of(config) for setting in _settings_of_case(name, case, users_grid))
    most = MAX_SETTINGS_OF_SETS if config.get("bakeoff") else MAX_SETTINGS
    settings = list(itertools.islice(expanded, most + 1))
    require(len(settings) <= most, f"The grid has more than {most:,} settings.")
    require(settings, "There is nothing to run.")
    return Study(settings, folder, run_config, as_written=as_data(config))


def _settings_of_case(name: str, case: Config, users_grid: Config) -> Iterator[Setting]:
    """One setting for each world, algorithm and point of the grid. `users_grid` is the top-level part of that grid."""
    counts = parsed(CaseConfig, case)
    shared, taken_keys = _shared_by_case(case, counts.seeds)
    # A measurement would give the same rows at every point of a grid over something that it does not take.
    unused = [path for path in users_grid if case["measure"] and path.partition(".")[0] not in taken_keys]
    whole_grid = {path: values for path, values in case["grid"].items() if path not in unused}
    worlds: dict = _worlds(case["environment"]) if "environment" in taken_keys else {None: None}
    algorithms: dict = labelled(case["algorithm"]) if "algorithm" in taken_keys else {None: None}
    for path in users_grid:
        if path.startswith("algorithm.") and "algorithm" in taken_keys:
            require_choice("algorithm in the grid", path.split(".")[1], algorithms)
    if shared["forecast"] is not None:
        algorithms = with_ab_test(algorithms, KEYS["forecast"].checked("forecast", shared["forecast"]))
    seeds = range(counts.first_seed, counts.first_seed + (counts.repeats if "seeds" in taken_keys else counts.seeds))
    too_few = shared["deep_tails"] is not None and len(seeds) < MIN_RUNS
    require(not too_few, f"A deep tail's interval comes from independent runs, so it needs seeds={MIN_RUNS} or more.")
    tuning_seeds = range(seeds.start + TUNING_OFFSET, seeds.start + TUNING_OFFSET + counts.tune_seeds)

    def settings_in(worlds: Mapping[str, Spec], is_scored_set: bool = False) -> Iterator[Setting]:
        for (world, environment), (label, algorithm) in itertools.product(worlds.items(), algorithms.items()):
            components = {key: spec for key, spec in (("environment", environment), ("algorithm", algorithm)) if spec}
            grid = whole_grid if counts.bakeoff else _grid_of_world(whole_grid, world, worlds)
            tuned = algorithms_labels(grid, label) if tuning_seeds else ()
            if is_scored_set and tuned:  # The first point stands for the one that the other sets will choose.
                grid = {path: each[:1] if path.startswith("algorithm.") else each for path, each in grid.items()}
            for point, swept in points(grid, shared | components, label):
                labels = {"case": name, "environment": world, "algorithm": label, **swept}
                apart = (*tuned, "environment") if counts.bakeoff else tuned
                contest = tuple(value for key, value in labels.items() if key not in apart)
                tuning = Tuning(contest, tuned, tuning_seeds) if tuned else None
                config = _trial_config(_in_one_pass(point) if counts.bakeoff else point)
                yield Setting(labels, config, seeds, tuning, swept_for(grid, label), bool(counts.bakeoff))

    if not counts.bakeoff:
        yield from settings_in(worlds)
        return
    is_plain = len(worlds) == 1 and not case["measure"] and shared["deep_tails"] is None
    require(is_plain, "A bake-off plays ordinary trials of the one environment `classification`.")
    for path in ("environment.path", "environment.dataset"):
        require(path not in whole_grid, f"A bake-off cannot sweep {path}. List the sets as bakeoff.datasets.")
    (environment,) = worlds.values()
    yield from settings_in(worlds_of_sets(counts.bakeoff.datasets, environment), is_scored_set=True)
    to_tune_on = worlds_of_sets(counts.bakeoff.tune_on or DATASETS, environment, are_scored=False)
    for setting in settings_in(to_tune_on) if tuning_seeds else ():
        if setting.tuning:
            yield replace(setting, seeds=tuning_seeds, is_for_tuning=True)


def _in_one_pass(point: Config) -> Config:
    """A bake-off plays no row twice, so its horizon is the most rows of a set."""
    limit = {} if point["horizon"] is None else {"max_rows": Count().check("horizon", point["horizon"])}
    return {**point, "horizon": None, "environment": point["environment"] | limit}


def _shared_by_case(case: Config, seeds: int) -> tuple[Spec, Collection[str]]:
    """The keys that all of a case's settings start from, and which further keys its trials take.

    A measurement that takes `seeds` uses them itself, and is run `repeats` times.
    """
    shared = {key: case[key] for key in keys_of(TrialConfig) if key not in COMPONENTS}
    if not case["measure"]:
        return shared, ("environment", "algorithm")
    for key in ("comparator", "record"):
        require(not case[key], f"This study makes measurements of its own, so it takes no `{key}`.")
    shared["measure"] = measure = resolved(as_spec("measurement", case["measure"]))
    taken_keys = keys_of_measurement(Component.parse(measure))
    shared["horizon"] = shared["horizon"] if "horizon" in taken_keys else None
    measure |= {"seeds": seeds} if "seeds" in taken_keys else {}
    return shared, taken_keys


def _worlds(environments: object) -> dict[str, Spec]:
    """Each environment by its label. A table that is a stream, such as a query, is stored for the workers."""
    require(environments, "Name an environment or a study, as in environment=switching. See bandit-lab --help.")
    return {
        label: with_streams_stored(spec) if is_own(as_data(spec[TARGET]).rpartition(".")[0]) else spec
        for label, spec in labelled_worlds(environments).items()
    }


def _grid_of_world(grid: Spec, world: str, worlds: Mapping[str, Spec]) -> Spec:
    """Among several worlds, a parameter is swept in those that have it. One that none has is refused later."""

    def is_swept(path: str) -> bool:
        if len(worlds) == 1 or not path.startswith("environment."):
            return True
        targets = {label: as_component("environment", spec).target for label, spec in worlds.items()}
        takers = [label for label in worlds if path.split(".")[1] in inspect.signature(targets[label]).parameters]
        return world in takers or not takers

    return {path: values for path, values in grid.items() if is_swept(path)}


def _trial_config(point: Config) -> TrialConfig:
    specs = {group: as_component(group, point[group]).as_spec() for group in COMPONENTS if group in point}
    for spec in filter(None, (*specs.values(), specs.get("algorithm", {}).get("policies"))):
        treat_as_users(spec[TARGET])
    return parsed(TrialConfig, resolved({key: point[key] for key in point if key not in specs}) | specs)
