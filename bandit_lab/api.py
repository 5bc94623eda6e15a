"""Running experiments from Python, with plain objects."""

from collections.abc import Iterable, Mapping
from pathlib import Path
from typing import Any

from filelock import FileLock
from rich.console import Console

from bandit_lab.analysis import overview
from bandit_lab.analysis.report import Report
from bandit_lab.analysis.results import Results
from bandit_lab.analysis.scripts import load_analysis
from bandit_lab.errors import BanditError, require, require_choice, warn
from bandit_lab.runner import store
from bandit_lab.runner.export import export_logs
from bandit_lab.runner.plan import plan
from bandit_lab.runner.presets import as_spec, labelled, resolved
from bandit_lab.runner.run import run_trials
from bandit_lab.runner.study import Study
from bandit_lab.runner.workers import collecting_notes

_OTHER_KEYS = ("first_seed", "checkpoints", "delay", "class_regret", "replay", "export_logs", "backend", "scheduler")


def compare(
    environment: object,
    algorithms: Mapping[str, object] | Iterable[object] | str | type,
    *,
    horizon: int | None = None,
    seeds: int = 20,
    grid: Mapping[str, Iterable[object]] | None = None,
    out: str | Path = "runs/compare",
    n_jobs: int = -1,
    progress: bool = False,
    **config: Any,
) -> Results:
    """Run each algorithm in the environment under each seed. Trials already stored in `out` are not run again.

    Args:
        environment: A built-in name, a dict of a `name` and parameters, your own class, a `functools.partial` of that
            class, or an instance of a dataclass.
        algorithms: One algorithm, a list of them, or a dict from labels to them. Each is a built-in name, a dict of a
            `name` and parameters, your own class, or a `functools.partial` of that class.
        horizon: The number of rounds, or of events on a log. By default it is the environment's own.
        seeds: The number of trials of each setting.
        grid: The values to sweep for each parameter, as in `{"environment.gap": [0.1, 0.2]}`.
        out: The folder that stores the trials and the tables.
        n_jobs: The number of worker processes. -1 gives one per core.
        progress: Whether to show a progress bar.
        config: Any other top-level config key, such as `delay` or `backend`.

    Example:
        >>> results = compare({"name": "bernoulli", "means": [0.1, 0.9]}, ["ucb1", "uniform"], horizon=200, n_jobs=1)
        >>> results.summary().sort_values("regret")["algorithm"].tolist()
        ['ucb1', 'uniform']
    """
    for key in config:
        require_choice("argument", key, _OTHER_KEYS)
    config |= {"environment": as_spec("environment", environment), "algorithm": labelled(algorithms), "grid": grid}
    config |= {"horizon": horizon, "seeds": resolved(seeds), "n_jobs": n_jobs}
    results = run_study(plan(config, Path(out)), Console(quiet=True), progress, figures=False)
    for caveat in overview.caveats(results):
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
    return run_study(plan(config, Path(config.get("out") or "runs/run")), Console(quiet=not progress), progress)


def run_study(
    study: Study, console: Console, progress: bool = True, checksums: list | None = None, figures: bool = True
) -> Results:
    """Trials that fail are reported last, after everything that can be made of the others."""
    folder, analyse = study.folder, load_analysis(study.analysis) if figures else None
    with collecting_notes() as notes:
        done = run_trials(study, progress, checksums)
    # Runs into one folder may compute side by side, but take turns to describe it.
    with FileLock(folder / ".lock"):
        stale = _files_of_last_run(folder)
        store.write_manifest(folder, done.manifest | {"files": stale})
        results = Results(folder, done.manifest)
        report = Report(folder, study.title or "A comparison", console)
        if study.export_logs and not done.failures:
            with collecting_notes() as export_notes:
                export_logs(study.settings, study.export_logs, folder / "logs")
            notes += export_notes
        for caveat in (*notes, *overview.caveats(results)):
            report.note(caveat)
        try:
            if analyse and list(results):
                with report.optional("The rest of the analysis"):
                    analyse(results, report)
        finally:
            overview.standard_tables(results, report)
            report.finish(study.question)
            for name in set(stale) - set(report.files):
                (folder / name).unlink(missing_ok=True)
            store.write_manifest(folder, done.manifest | {"files": sorted(set(report.files))})
    stored = sum(len(each.trials) for each in results)
    console.print(
        f"{done.computed:,} trials computed, {max(stored - done.computed, 0):,} reused. Results: {folder}",
        markup=False,
        soft_wrap=True,
        highlight=False,
    )
    done.raise_failures()
    return results


def _files_of_last_run(folder: Path) -> list[str]:
    """Its figures and tables, which must not linger beside another run's."""
    try:
        names = store.read_manifest(folder).get("files", [])
    except BanditError:
        return []
    return [name for name in names if folder.resolve() in (folder / name).resolve().parents]
