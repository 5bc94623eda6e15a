"""Every study's claims on one page, and the comparison of two runs' tables."""

import shlex
from pathlib import Path

import numpy as np
import pandas as pd

from bandit_lab.analysis import text
from bandit_lab.analysis.claims import VERDICTS
from bandit_lab.analysis.report import render
from bandit_lab.cli.config import EXECUTION_KEYS, key_of
from bandit_lab.core.files import write_atomically
from bandit_lab.runner.store import read_manifest
from bandit_lab.runner.study import Study

RELATIVE_TOLERANCE = 1e-8
FITTED_TOLERANCE = 0.02
"""In a study that fits models, how far a number may move, as a share of the largest in its column."""


def write_ledger(studies: dict[str, Study], overrides: list[str], folder: Path) -> None:
    """`claims.csv`, `index.html` for a browser and `README.md` for a code host."""
    arguments = [shlex.quote(override) for override in overrides if key_of(override) not in EXECUTION_KEYS]
    sections, tables = [], []
    for name, study in studies.items():
        command, files = " ".join([f"bandit-lab experiment={name}", *arguments]), read_manifest(study.folder)["files"]
        claims = pd.read_csv(study.folder / "claims.csv", dtype={"predicted": str}) if "claims.csv" in files else None
        if claims is not None:
            tables.append(
                claims.assign(figure=f"{name}/" + claims["figure"].astype("str"), study=name, command=command)
            )
        sections.append(
            {
                "name": name,
                "title": study.title or name,
                "question": study.question,
                "command": command,
                "figures": [file for file in files if file.endswith(".png")],
                "claims": [] if claims is None else list(claims.itertuples()),
            }
        )
    ledger = pd.concat(tables) if tables else pd.DataFrame(columns=["verdict"])
    counts = {verdict: int((ledger["verdict"] == verdict).sum()) for verdict in VERDICTS}
    write_atomically(folder / "claims.csv", text.to_csv(ledger).encode())
    for template, name in (("index.html", "index.html"), ("ledger.md", "README.md")):
        write_atomically(folder / name, render(template, title="Studies and claims", sections=sections, counts=counts))


def differences(tracked: Path, fresh: Path, fitted: bool = False) -> list[str]:
    """The tables that differ, each with its first difference. The per-trial table is not tracked."""
    names = {path.name for folder in (tracked, fresh) for path in folder.glob("*.csv")} - {"trials.csv"}
    found = ((name, _first_difference(tracked / name, fresh / name, fitted)) for name in sorted(names))
    return [f"{tracked / name}: {difference}" for name, difference in found if difference]


def _first_difference(tracked: Path, fresh: Path, fitted: bool) -> str | None:
    if not (tracked.is_file() and fresh.is_file()):
        return "only one of the two has it"
    old, new = pd.read_csv(tracked), pd.read_csv(fresh)
    if len(old) != len(new) or list(old) != list(new):
        return "its rows or columns are not the same"
    for name in old:
        if pd.api.types.is_float_dtype(old[name]) and pd.api.types.is_float_dtype(new[name]):
            slack = FITTED_TOLERANCE * np.nan_to_num(old[name].abs().to_numpy(), posinf=0).max() if fitted else 0
            same = np.isclose(old[name], new[name], rtol=RELATIVE_TOLERANCE, atol=slack + 1e-12, equal_nan=True)
        else:
            same = old[name].map(str).to_numpy() == new[name].map(str).to_numpy()
        if not same.all():
            row = int(same.argmin())
            return f"row {row + 1}, {name}: {old[name][row]} became {new[name][row]}"
    return None
