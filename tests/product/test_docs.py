"""The manual's commands and snippets run, and its links lead somewhere."""

import re
import shlex
import sys
from pathlib import Path

import pytest

from bandit_lab import cli

ROOT = Path(__file__).parents[2]
PAGES = [ROOT / "README.md", *sorted(ROOT.glob("docs/**/*.md"))]
BLOCK = re.compile(r"^```(bash|python|yaml)\n(.*?)^```", re.MULTILINE | re.DOTALL)


def name_of(page):
    return page.relative_to(ROOT).as_posix().removeprefix("docs/")


def small(arguments):
    if any(each.startswith("manifest=") for each in arguments):
        return ["n_jobs=1"]
    if "experiment=deep_tails" in arguments:
        return [
            "n_jobs=1",
            "horizon=10",
            "seeds=4",
            "deep_tails={down_to:0.05,plain_trials:40,chains:8,samples:4,redraws:0}",
        ]
    if "experiment=forecast" in arguments:
        return ["n_jobs=1", "forecast.visits_per_day=20", "forecast.days=2", "algorithm=epsilon_greedy_arms"]
    return [
        "n_jobs=1",
        "horizon=120",
        *(["seeds=2"] if "experiment=evaluate" not in arguments else []),
    ]


@pytest.mark.parametrize("page", [page for page in PAGES if BLOCK.search(page.read_text())], ids=name_of)
@pytest.mark.slow
def test_a_pages_examples_run(page, users_files, monkeypatch):
    monkeypatch.setattr(sys, "path", [*sys.path, str(users_files)])
    scope, ran = {"__name__": "__main__"}, 0
    for language, code in BLOCK.findall(page.read_text()):
        if named := re.match(r"# (\S+\.(py|yaml))\n", code):
            Path(named[1]).parent.mkdir(parents=True, exist_ok=True)
            Path(named[1]).write_text(code[named.end() :])
        elif language == "python":
            exec(code, scope)
            ran += 1
        else:
            for program, *arguments in (
                shlex.split(line, comments=True) for line in code.replace("\\\n", " ").splitlines() if line
            ):
                if program == "make":
                    assert f"\n{arguments[0]}:" in (ROOT / "Makefile").read_text()
                    continue
                assert program == "bandit-lab"
                with monkeypatch.context() as patched:
                    patched.setenv("NUMBA_DISABLE_JIT", "0" if "tides" in code or "stress" in code else "1")
                    patched.setattr(sys, "argv", [program, *arguments, *small(arguments)])
                    cli.main()
                ran += 1
    assert ran


@pytest.mark.parametrize("page", [*PAGES, ROOT / "CONTRIBUTING.md"], ids=name_of)
def test_links_lead_somewhere(page):
    for target, heading in re.findall(r"\]\((?!http)([^)#]*)#?([^)]*)\)", page.read_text()):
        path = page.parent / target if target else page
        assert path.exists(), target
        if heading:
            titles = re.findall(r"^#+ (.*)", path.read_text(), re.MULTILINE)
            assert heading in [re.sub(r"[^\w -]", "", title.lower()).replace(" ", "-") for title in titles]
