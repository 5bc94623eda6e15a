"""An evaluation of the user's log, as rows that the runner can store."""

from typing import Any

from bandit_lab import evaluate
from bandit_lab.errors import require
from bandit_lab.logs.log import Log

TABLES = ("estimates", "differences", "ranking", "diagnostics")


def evaluation(seed: int, environment: Any, settings: dict[str, Any], horizon: int | None = None) -> list[dict]:
    """One row, with each table as a mapping of columns."""
    require(isinstance(environment, Log), "experiment=evaluate needs a log, as in environment=log or open_bandit.")
    found = evaluate(environment, seed, **({"horizon": horizon} | settings))
    row = {"answer": found.answer, "warnings": found.warnings, "features": found.features}
    row |= {"confidence": settings.get("confidence", 0.95), "simulated": environment.describe().simulated}
    return [row | {name: getattr(found, name).to_dict("list") for name in TABLES}]
