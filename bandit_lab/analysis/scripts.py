"""Loads an analysis script: that of a study which ships, by its name, or the user's, by its path."""

import functools
import runpy
from collections.abc import Callable
from pathlib import Path
from typing import Any

from bandit_lab.analysis import overview
from bandit_lab.analysis.report import Report
from bandit_lab.analysis.results import Results
from bandit_lab.core.paths import EXPERIMENTS
from bandit_lab.errors import BanditError, require
from bandit_lab.runner.workers import describe_error

Analysis = Callable[[Results, Report], None]


def load_analysis(script: str | None) -> Analysis:
    if not script:
        return overview.analyse
    path = Path(script) if str(script).endswith(".py") else EXPERIMENTS / str(script) / "analysis.py"
    require(path.is_file(), f"There is no analysis script {script}. Give the path of a .py file.")
    names = _with_short_errors(runpy.run_path, str(path))
    require("analyse" in names, f"{path} has no function `analyse(results, report)`.")
    return functools.partial(_with_short_errors, names["analyse"])


def _with_short_errors(step: Callable, *args: object) -> Any:
    try:
        return step(*args)
    except (BanditError, OSError):
        raise
    except Exception as error:
        raise BanditError(f"The analysis failed; any trials are stored. {describe_error(error)}") from error
