"""The site's hooks, on a small repository. `make docs` builds the real one."""

import re
import shutil
import subprocess
import sys
from pathlib import Path

import pytest

pytest.importorskip("mkdocs")
pytestmark = pytest.mark.slow
ROOT = Path(__file__).parents[2]


def build(folder, guide, **other_files):
    shutil.copytree(ROOT / "manual/site", folder / "manual/site")
    settings = (ROOT / "mkdocs.yml").read_text().partition("\nnav:")[0]
    files = {
        "mkdocs.yml": f"{settings}\nnav: [README.md, docs/guide.md]",
        "README.md": "# Home",
        "docs/guide.md": guide,
    }
    for name, text in (files | other_files).items():
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        (folder / name).write_text(text)
    command = [sys.executable, "-m", "mkdocs", "build", "--strict"]
    return subprocess.run(command, cwd=folder, capture_output=True, text=True)


def test_a_page_brings_its_files_and_its_maths_and_loads_nothing_from_other_hosts(tmp_path):
    guide = "[a](../LICENSE) [b](../results/one) [c](../src) `[d](../unused.txt)` $x_i < 1$\n\n$$\n\\frac{a}{b}\n$$\n"
    files = {
        "LICENSE": "Free",
        "results/one/report.html": '<a href="table.csv">table</a>',
        "results/one/table.csv": "a,b",
        "src/code.py": "x = 1",
        "unused.txt": "",
    }
    assert build(tmp_path, guide, **files).returncode == 0
    site = tmp_path / "site"
    page = (site / "docs/guide.html").read_text()
    for target in ("LICENSE.html", "results/one/report.html", "src/index.html"):
        assert f'href="../{target}"' in page and (site / target).exists()
    assert (site / "results/one/table.csv").exists() and (site / "src/code.py.html").exists()
    assert not list(site.glob("unused*"))
    assert page.count("<math") == 2 and "<mfrac>" in page
    assert not re.search(r'<(script|link|img)[^>]*(src|href)="(https?:)?//', page)


@pytest.mark.parametrize(
    ("guide", "files", "message"),
    [
        ("[a](../absent.png)", {}, "absent.png"),
        ("[a](../README.md#absent)", {}, "#absent"),
        (r"$\absent{x}$", {}, r"Cannot typeset \absent"),
        ("Text\n$$\nx\n$$\nmore", {}, "needs a blank line"),
        ("", {"docs/new.md": "# New"}, "Add docs/new.md to `nav`"),
    ],
)
def test_a_mistake_fails_the_build(tmp_path, guide, files, message):
    result = build(tmp_path, guide, **files)
    assert result.returncode and message in result.stderr + result.stdout
