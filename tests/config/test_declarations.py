"""One declaration is all that a new config key or a new learner needs. Each test adds one to a copy of the package."""

import dataclasses
import os
import shutil
import subprocess
import sys
from pathlib import Path

import pytest

from bandit_lab import compose
from bandit_lab.config.keys import KEYS
from bandit_lab.config.paths import CONFIGS, PACKAGE
from bandit_lab.offline.options import EvaluationOptions

KEY = """    patience: int = key(3, "The rounds to wait.", Count(1, 9), taken_by=[ONLINE], grid_depth=1)
"""
LEARNER = """
from bandit_lab.config.catalogue import built_in
from bandit_lab.config.parameters import PositiveCount, validated


@built_in("stubborn", "Always plays one action")
class Stubborn:
    @validated
    def __init__(self, problem, action: PositiveCount = 1):
        self.action = action

    def predict(self, round, p):
        p[self.action if self.action in round.actions else round.actions[0]] = 1

    def update(self, round, action, reward, p):
        pass
"""
USE = """
from pathlib import Path
import pytest
from bandit_lab import BanditError, check_algorithm, compare, compose
from bandit_lab.cli.help import help_text
from bandit_lab.runner.planning.plan import plan

def patience(*overrides):
    return [each.config.patience for each in plan(compose("algorithm=ucb1", *overrides), Path()).settings]

assert patience("environment=bernoulli") == [3] and patience("environment=bernoulli", "patience=5") == [5]
assert patience("environment=bernoulli", "+grid.patience=[1,2]") == [1, 2]
with pytest.raises(BanditError, match="patience must be a whole number from 1 to 9"):
    patience("environment=bernoulli", "patience=10")
with pytest.raises(BanditError, match="the replay of a log takes no `patience`"):
    patience("environment=news", "patience=5")

(stored,) = compare({"name": "bernoulli", "means": [0, 1]}, "stubborn", horizon=7, seeds=1, n_jobs=1, patience=4)
assert stored.config.patience == 4 and stored.trials["reward"].tolist() == [7]
assert compose("algorithm=stubborn", "algorithm.stubborn.action=2")["algorithm"]["stubborn"]["action"] == 2
check_algorithm("stubborn")
assert "The rounds to wait." in help_text([], None) and "Always plays one action" in help_text([], None)
"""


@pytest.mark.usefixtures("interpreted")
def test_a_key_and_a_learner_each_need_one_declaration(in_tmp):
    package = shutil.copytree(PACKAGE, in_tmp / "site/bandit_lab", ignore=shutil.ignore_patterns("data", "*.nb[ic]"))
    shutil.copytree(CONFIGS, in_tmp / "site/configs")
    (package / "algorithms/stubborn.py").write_text(LEARNER)
    keys = package / "config/keys.py"
    keys.write_text(keys.read_text().replace("    class_regret: bool", f"{KEY}    class_regret: bool"))
    subprocess.run([sys.executable, "-c", USE], env=os.environ | {"PYTHONPATH": "site"}, check=True)


def test_the_manual_has_every_key():
    manual = (Path(__file__).parents[2] / "docs/reference/keys.md").read_text()
    assert [name for name in KEYS if f"`{name}" not in manual] == []


def test_the_evaluate_study_lists_every_option_with_its_default():
    """Hydra must know the keys before any study runs, and importing their class would slow every command."""
    options = dataclasses.asdict(EvaluationOptions())
    del options["horizon"]
    assert compose("experiment=evaluate")["evaluate"] == options
