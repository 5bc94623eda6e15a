"""Running experiments from Python, with plain objects."""

from collections.abc import Callable, Iterable, Iterator, Mapping
from pathlib import Path
from typing import Any

from bandit_lab.analysis import overview
from bandit_lab.analysis.kinds.replay import assumptions
from bandit_lab.analysis.report.page import Report
from bandit_lab.analysis.results.run import Results, loadable, run_config_of
from bandit_lab.analysis.results.setting import SettingResults, settings_of
from bandit_lab.analysis.scripts import Script
from bandit_lab.analysis.terminal import Terminal
from bandit_lab.config.keys import CASE_KEYS, COMPONENTS, TYPED, RunConfig, keys_of
from bandit_lab.config.presets import labelled, labelled_worlds
from bandit_lab.core.files import keep_as_private_as
from bandit_lab.core.wording import counted
from bandit_lab.errors import BanditError, collecting_notes, require, require_choice, warn
from bandit_lab.runner.export import export_logs, exported_trials
from bandit_lab.runner.planning.ignored_keys import given_parameters
from bandit_lab.runner.planning.plan import plan
from bandit_lab.runner.planning.study import Study
from bandit_lab.runner.run import Run
from bandit_lab.runner.staleness.imports import Imports
from bandit_lab.runner.storage import provenance, store
from bandit_lab.runner.storage.outputs import LOGS, Outputs

_COMPARE_KEYWORDS = [
    name for name, key in (CASE_KEYS | keys_of(RunConfig)).items() if key.in_compare and name not in COMPONENTS
]


def compare(
    environment: object,
    algorithms: Mapping[str, object] | Iterable[object] | str | type,
    *,
    horizon: int | None = None,
    seeds: int | None = None,
    grid: Mapping[str, Iterable[object]] | None = None,
    out: str | Path | None = "runs/compare",
    n_jobs: int = -1,
    progress: bool = False,
    **config: Any,
) -> Results:
    """Run each algorithm in the environment under each seed. Trials already stored in `out` are not run again.

    Args:
        environment: A built-in name, a dict of a `name` and parameters, your own class, a `functools.partial` of that
            class, or an instance of a dataclass. Several go in a list, or in a dict from labels to them.
        algorithms: One algorithm, a list of them, or a dict from labels to them. Each is a built-in name, a dict of a
            `name` and parameters, your own class, or a `functools.partial` of that class.
        horizon: The number of rounds, or of events on a log. By default it is the environment's own.
        seeds: The number of trials of each setting. By default it is 20, or 1 for a forecast, which repeats itself.
        grid: The values to sweep for each parameter, as in `{"environment.gap": [0.1, 0.2]}`.
        out: The folder that stores the trials and the tables. None means the default.
        n_jobs: The number of worker processes. -1 gives one per core.
        progress: Whether to show a progress bar.
        config: Any other top-level config key, such as `tune_seeds`, `baseline`, `bakeoff`, `forecast` or `delay`.

    Example:
        >>> results = compare({"name": "bernoulli", "means": [0.1, 0.9]}, ["ucb1", "uniform"], horizon=200, n_jobs=1)
        >>> results.summary().sort_values("regret")["algorithm"].tolist()
        ['ucb1', 'uniform']
    """
    for key in config:
        require_choice("argument", key, _COMPARE_KEYWORDS)
    algorithms = list(algorithms) if isinstance(algorithms, Iterator) else algorithms
    worlds, config[TYPED] = labelled_worlds(environment), given_parameters(environment, algorithms)
    environment = worlds if len(worlds) > 1 else next(iter(worlds.values()), None)
    config |= {"environment": environment, "algorithm": labelled(algorithms), "grid": grid}
    seeds = 1 if seeds is None and config.get("forecast") is not None else seeds
    config |= {"horizon": horizon, "seeds": seeds, "n_jobs": n_jobs}
    results = run_study(plan(config, Path(out or "runs/compare")), Terminal(quiet=True), progress, figures=False)
    for caveat in dict.fromkeys([*overview.caveats(results), *assumptions(results)]):
        warn(caveat)
    return results


def run(config: Mapping[str, Any], *, progress: bool = False) -> Results:
    """Do what the command would: run the trials, then write the tables, figures and report into the config's `out`.

    Args:
        config: One study's config, as `compose` gives it.
        progress: Whether to show a progress bar and print the summary.

    Example:
        >>> from bandit_lab import compose
        >>> results = run(compose("environment=switching", "algorithm=exp4p", "horizon=50", "n_jobs=1", "out=example"))
        >>> (results.folder / "report.html").is_file()
        True
    """
    require(not config.get("studies") and not config.get("manifest"), "run takes one study. Use the command for this.")
    return run_study(plan(config, Path(config.get("out") or "runs/run")), Terminal(quiet=not progress), progress)


def run_study(
    study: Study,
    terminal: Terminal,
    progress: bool = True,
    figures: bool = True,
    approve: Callable[[dict[str, Any]], None] | None = None,
) -> Results:
    """Check, compute, analyse, and only then replace the outputs. `approve` sees the manifest before any trial runs."""
    script = Script(str(study.config.analysis)) if figures and study.config.analysis else None
    with collecting_notes() as notes:
        runner = Run(study, progress)
        planned = runner.manifest()
        settings = settings_of(study.folder, planned["cells"])
        overview.require_possible(settings, run_config_of(planned))
        Outputs(study.folder, runner.inputs()).require_free(_file_names(runner, settings, script, figures))
        if approve:
            approve(planned)
        runner.compute(progress)
    outputs, failure = Outputs(study.folder, runner.inputs()), runner.failures.as_error()
    _keep_last_outputs(outputs, failure)
    with outputs.draft() as draft:
        manifest = runner.manifest()
        manifest["code"] = provenance.write_reproduce_folder(
            draft, study.folder, _source_copies(runner, script), manifest["versions"]
        )
        results = Results(study.folder, manifest)
        report = Report(draft, study.config.title or overview.title(results), terminal)
        if study.config.export_logs and not failure:
            with collecting_notes() as export_notes:
                export_logs(runner.settings, study.config.export_logs, draft)
            for log in draft.glob(f"{LOGS}/*"):
                keep_as_private_as(log, runner.inputs(), study.folder)
            runner.require_same_data()
            notes += export_notes
        for caveat in (*notes, *overview.caveats(results)):
            report.note(caveat)
        try:
            if figures and list(results):
                with report.optional("The rest of the analysis"), loadable(results):
                    (script.analyse if script else overview.analyse)(results, report)
        except BanditError as error:
            _keep_last_outputs(outputs, failure := failure or error)
        overview.standard_tables(results, report)
        report.finish(study.config.question or "")
        outputs.swap_in(draft, manifest | {"finished": not failure})
    runner.delete_retired_batches()
    for line in runner.how_played(built_ins_too=not terminal.quiet):
        (Terminal(stderr=True) if terminal.quiet else terminal).say(line)
    reused = max(sum(len(each.trials) for each in results) - runner.computed, 0)
    terminal.say(f"{counted(runner.computed, 'trial')} computed, {reused:,} reused. Results: {study.folder}")
    if failure:
        raise failure
    return results


def _keep_last_outputs(outputs: Outputs, failure: BanditError | None) -> None:
    """A run that failed reports what it can, but never in place of a run that finished."""
    if failure and outputs.holds_a_finished_run():
        kept = f"The tables and figures in {outputs.folder} are still those of the last run that finished."
        raise BanditError(f"{failure}\n{kept}") from failure


def _file_names(runner: Run, settings: list[SettingResults], script: Script | None, figures: bool) -> Iterator[str]:
    """The files that the run will write, as far as they can be known before it starts."""
    of_bakeoff = bool(runner.study.as_written.get("bakeoff"))
    yield from (store.MANIFEST, "report.html", provenance.REQUIREMENTS)
    yield from overview.file_names(
        settings, runner.study.config.baseline, figures and (of_bakeoff or not script), of_bakeoff
    )
    yield from script.file_names() if script else ()
    yield from exported_trials(runner.settings, runner.study.config.export_logs)
    yield from _source_copies(runner, script)


def _source_copies(runner: Run, script: Script | None) -> dict[str, Path]:
    if not (script and script.is_users):
        return provenance.source_copies(runner.sources(), None)
    imports = Imports()
    imports.add_imports_of(str(script.path.absolute()))
    return provenance.source_copies(runner.sources() | imports.sources, script.path)
