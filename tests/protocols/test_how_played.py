"""A run says how it played each learner, and names the line that kept it from a faster way."""

import numpy as np
import pytest
from support.marks import needs_compiler
from support.users_learners import NEWS, Uniform

from bandit_lab import BanditError, BanditWarning, compare, compiled, compose, run
from bandit_lab.compiler.failures import why_not_in_lanes

pytestmark = [pytest.mark.usefixtures("in_tmp"), needs_compiler]


@compiled
class Counts:
    def __init__(self, problem):
        self.wins, self.history = np.ones(problem.n_actions), []  # history

    def predict(self, round, p):
        p[round.actions] = self.wins[round.actions] / self.wins[round.actions].sum()

    def update(self, round, action, reward, p):
        self.wins[action] += reward


@compiled
class Branches(Counts):
    def update(self, round, action, reward, p):
        if reward > 0:  # branch
            super().update(round, action, reward, p)


@compiled
class Remembers(Counts):
    def update(self, round, action, reward, p):
        self.history.append(reward)


def line_marked(comment):
    with open(__file__, encoding="utf-8") as file:  # noqa: PTH123
        return next(number for number, line in enumerate(file, 1) if line.endswith(f"# {comment}\n"))


def said(capsys, learner, world="bernoulli", **keys):
    compare(world, {"mine": learner, "ucb1": "ucb1"}, **{"horizon": 20_000, "seeds": 12, "n_jobs": 1} | keys)
    (line,) = capsys.readouterr().err.splitlines()
    return line


def test_numbas_colours_stay_out_of_the_reason():
    report = "\x1b[1mbool(lanes)\nFault: a branch At: mine.py, line 3: if x:\x1b[0m\n"
    assert "(mine.py, line 3: if x:). For lanes" in why_not_in_lanes(TypeError(report))


def test_each_compiled_way_is_named(capsys):
    assert said(capsys, Counts) == "mine was played in lanes, 32 seeds at once."
    line = said(capsys, Branches)
    assert line.startswith("mine was played compiled, lane by lane") and "np.where" in line
    assert f"test_how_played.py, line {line_marked('branch')}: if reward > 0:" in line
    assert "one seed at a time, because at this horizon a worker needs 12 seeds" in said(
        capsys, Counts, seeds=2, out="few"
    )
    assert "`record`" in said(capsys, Counts, record=["pulls"], horizon=10)


@pytest.mark.filterwarnings("ignore::bandit_lab.BanditWarning")
def test_plain_python_is_put_down_to_its_line(capsys):
    line = said(capsys, Uniform, NEWS, horizon=None, seeds=1)
    assert "as plain Python, because `Uniform` is not `@compiled` (users_learners.py, line" in line
    with pytest.warns(BanditWarning, match="plain Python"):
        line = said(capsys, Remembers, horizon=10, seeds=100)
    assert f"`history` is a list (test_how_played.py, line {line_marked('history')}). Keep it in a NumPy array" in line


@compiled
class Frozen(Counts):
    def __init__(self, problem):
        super().__init__(problem)
        self.update = lambda *arguments: None  # in place of a method


@pytest.mark.filterwarnings("ignore::bandit_lab.BanditWarning")
def test_an_attribute_in_place_of_a_method_is_not_passed_over(capsys):
    place = f"(test_how_played.py, line {line_marked('in place of a method')})"
    assert f"as plain Python, because its attribute `update` is a function {place}" in said(capsys, Frozen, horizon=10)


def test_the_command_speaks_of_built_ins_too(capsys):
    run(compose("environment=bernoulli", "algorithm=ucb1", "horizon=10", "seeds=2", "n_jobs=1"), progress=True)
    assert "ucb1 was played compiled, one seed at a time" in capsys.readouterr().out


@compiled
class Shares(Counts):
    wins = np.ones(2)

    def __init__(self, problem):
        pass


def test_state_that_a_batch_keeps_in_its_class_is_found():
    with pytest.raises(BanditError, match="leaves state behind"):
        compare("bernoulli", Shares, horizon=20_000, seeds=12, n_jobs=1)


@pytest.mark.slow
def test_a_worker_compiles_a_subclass_and_knows_its_file(capsys):
    line = said(capsys, Branches, seeds=48, n_jobs=2)
    assert "lane by lane" in line and f"test_how_played.py, line {line_marked('branch')}: if reward > 0:" in line
