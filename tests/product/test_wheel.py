import os
import subprocess
import sys
import zipfile
from pathlib import Path

import pytest

ROOT = Path(__file__).parents[2]


@pytest.mark.slow
def test_the_wheel_runs_a_study_from_anywhere(tmp_path):
    subprocess.run([sys.executable, "-m", "hatchling", "build", "-t", "wheel", "-d", tmp_path], cwd=ROOT, check=True)
    with zipfile.ZipFile(next(tmp_path.glob("*.whl"))) as wheel:
        wheel.extractall(tmp_path / "site")
        shipped = {name.removeprefix("bandit_lab/_shipped/") for name in wheel.namelist()}
    wanted = [*ROOT.glob("configs/**/*.yaml"), *ROOT.glob("experiments/*/*.py"), ROOT / "bandit_lab/py.typed"]
    assert {path.relative_to(ROOT).as_posix() for path in wanted} <= shipped
    command = [
        sys.executable,
        "-m",
        "bandit_lab",
        "experiment=open_bandit",
        "horizon=200",
        "seeds=2",
        "n_jobs=1",
        "out=run",
    ]
    environment = os.environ | {"PYTHONPATH": str(tmp_path / "site"), "NUMBA_DISABLE_JIT": "1"}
    subprocess.run(command, cwd=tmp_path, env=environment, check=True)
    assert '"commit": null' in (tmp_path / "run/manifest.json").read_text() and (tmp_path / "run/claims.csv").exists()
