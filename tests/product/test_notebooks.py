import os
import re
import sys
from pathlib import Path

import nbformat
import pytest
from nbclient import NotebookClient

from bandit_lab import compose, run

NOTEBOOKS = sorted(Path(__file__).parents[2].glob("notebooks/*.ipynb"))


@pytest.mark.parametrize("path", NOTEBOOKS, ids=lambda path: path.stem)
def test_a_notebook_runs_on_small_results_and_is_readable_as_it_is(path, in_tmp, monkeypatch):
    notebook = nbformat.read(path, as_version=4)
    assert any(cell.get("outputs") for cell in notebook.cells) and path.stat().st_size < 400_000
    with monkeypatch.context() as patched:
        patched.setenv("NUMBA_DISABLE_JIT", "1")
        for study in ("regret", "bad_ideas", "tails", "ectr"):
            if f"../results/{study}" in path.read_text():
                run(compose(f"experiment={study}", "seeds=2", "horizon=100", "n_jobs=1", f"out=results/{study}"))
    if "tune_seeds" in path.read_text():
        # Compiling its learners would take a minute.
        monkeypatch.setenv("NUMBA_DISABLE_JIT", "1")
        for cell in notebook.cells:
            cell.source = re.sub(r"seeds=\d+", "seeds=2", cell.source.replace("horizon=10_000", "horizon=40"))
    monkeypatch.setenv("PATH", f"{Path(sys.executable).parent}{os.pathsep}{os.environ['PATH']}")
    (in_tmp / "notebooks").mkdir()
    NotebookClient(notebook, timeout=600, resources={"metadata": {"path": in_tmp / "notebooks"}}).execute()
    assert all(cell.execution_count for cell in notebook.cells if cell.cell_type == "code")
