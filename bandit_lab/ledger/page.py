"""Writes the ledger. A check is a row of one study's `claims.csv`, and stands under the statement that it tests."""

import shlex
from collections import Counter
from pathlib import Path
from typing import Any

import pandas as pd

from bandit_lab.analysis.report.claims import CLAIM_COLUMNS, DECK, ORIGINS, OTHER_PAPER, OURS
from bandit_lab.analysis.report.page import CLAIMS, FINDINGS, render
from bandit_lab.analysis.report.text import to_csv
from bandit_lab.composing.overrides import key_of
from bandit_lab.config.keys import EXECUTION_KEYS
from bandit_lab.core.files import write_atomically
from bandit_lab.ledger import decks, ectr_table
from bandit_lab.runner.storage.store import read_manifest

LEDGER_FILES = (CLAIMS, "checks.csv", "index.html", "README.md")
REPLICATION = "replication.csv"
"""The `checks.csv` of the same studies on other seeds. A ledger of the studies as they ship reads it if it is there."""
VERDICTS = ("fails", "not reproduced", "inconclusive", "holds", "uninformative", "vacuous", "untestable")
"""A statement that has several checks takes the first of these that any of them has."""
UNSETTLED = "unsettled"
_COLUMNS = [*CLAIM_COLUMNS, "study", "command", "origin", "slide", "statement", "control"]
_SHOWN_ORDER = ("holds", "fails", "not reproduced", "inconclusive", "uninformative", "vacuous", UNSETTLED)
_ECTR_ROWS = f"{ectr_table.ROWS}.csv"
_PAGES = Path(__file__).with_name("pages")


def write_ledger(overrides: dict[str, list[str]], folder: Path, draft: Path) -> None:
    """Write into `draft` the tables, `index.html` for a browser and `README.md` for a code host.

    `overrides` has the name of each study in `folder`, with the arguments that it was run with.
    """
    arguments = {
        name: [shlex.quote(each) for each in own if key_of(each) not in EXECUTION_KEYS]
        for name, own in overrides.items()
    }
    studies = [_read_study(name, folder / name, own) for name, own in arguments.items()]
    checks = pd.DataFrame([row for study in studies for row in study["checks"]], columns=_COLUMNS)
    is_replicated = not any(arguments.values()) and (folder / REPLICATION).is_file()
    repeated = _read_rows(folder / REPLICATION) if is_replicated else []
    second_verdicts = {(row["study"], row["claim"]): row["verdict"] for row in repeated}
    checks["repeated"] = [second_verdicts.get(key, "") for key in zip(checks["study"], checks["claim"], strict=True)]
    claims = ledger_rows(checks)
    table = pd.DataFrame(claims, columns=[*_COLUMNS, "repeated"])
    for name, frame in ((CLAIMS, table), ("checks.csv", checks)):
        write_atomically(draft / name, to_csv(frame).encode())
    tested = [claim for claim in claims if claim["verdict"] != "untestable"]
    lists = {origin: [claim for claim in tested if claim["origin"] == origin] for origin in ORIGINS}
    ectr_rows = pd.DataFrame([row for study in studies for row in study["ectr_rows"]])
    content = {
        "studies": studies,
        "findings": [finding for study in studies for finding in study["findings"]],
        "lists": lists,
        "verdicts": [each for each in _SHOWN_ORDER if any(claim["verdict"] == each for claim in tested)],
        "counts": {origin: Counter(claim["verdict"] for claim in own) for origin, own in lists.items()},
        "untestable": [claim for claim in claims if claim["verdict"] == "untestable"],
        "ectr_table": ectr_table.as_cells(ectr_rows) if len(ectr_rows) else [],
        "repeated": int((table["repeated"] != "").sum()),
        "unsettled": int((table["verdict"] == UNSETTLED).sum()),
        "errata": decks.errata(),
    }
    for template, name in (("index.html", "index.html"), ("ledger.md", "README.md")):
        write_atomically(draft / name, render(_PAGES / template, title="Studies and claims", **content))


def _read_rows(path: Path) -> list[dict[Any, Any]]:
    numbers = {name: [""] for name in ("measured", "low", "high")}
    return pd.read_csv(path, dtype={"predicted": str}, keep_default_na=False, na_values=numbers).to_dict("records")


def _read_study(name: str, folder: Path, arguments: list[str]) -> dict[str, Any]:
    manifest, command = read_manifest(folder), " ".join([f"bandit-lab experiment={name}", *arguments])

    def rows(file: str) -> list[dict[str, Any]]:
        found = _read_rows(folder / file) if file in manifest["files"] else []
        return [
            row | {"study": name, "command": command, "figure": row["figure"] and f"{name}/{row['figure']}"}
            for row in found
        ]

    return {
        "name": name,
        "title": manifest["config"].get("title") or name,
        "question": manifest["config"].get("question") or "",
        "command": command,
        "figures": [file for file in manifest["files"] if file.endswith(".png")],
        "checks": rows(CLAIMS),
        "findings": rows(FINDINGS),
        "ectr_rows": _read_rows(folder / _ECTR_ROWS) if _ECTR_ROWS in manifest["files"] else [],
    }


def ledger_rows(checks: pd.DataFrame) -> list[dict[str, Any]]:
    """A row for each statement of the decks, in their order, and then a row for each other check."""
    rows: list[dict[Any, Any]] = checks.to_dict("records")
    groups = [(each.text, [row for row in rows if row["statement"] == each.key]) for each in decks.statements()]
    groups += [(row["claim"], [row]) for origin in (OTHER_PAPER, OURS) for row in rows if row["origin"] == origin]
    return [_ledger_row(statement, own) for statement, own in groups if own]


def _ledger_row(statement: str, checks: list[dict[str, Any]]) -> dict[str, Any]:
    """A statement takes the worst verdict of its checks, and the numbers of the first check with that verdict."""
    verdict = min((check["verdict"] for check in checks), key=VERDICTS.index)
    deciding = next(check for check in checks if check["verdict"] == verdict)
    second_verdicts = [check["repeated"] for check in checks]
    repeated = min(second_verdicts, key=VERDICTS.index) if all(second_verdicts) else ""
    note = f"{deciding['claim']} {deciding['note']}" if deciding["origin"] == DECK else deciding["note"]
    if repeated not in ("", verdict):
        note, verdict = f"The verdict was “{verdict}”, and on other seeds “{repeated}”. {note}", UNSETTLED
    return deciding | {"claim": statement, "verdict": verdict, "note": note, "repeated": repeated, "checks": checks}
