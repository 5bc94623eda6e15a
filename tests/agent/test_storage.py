"""An agent's file: it restores every built-in learner, opens in later releases, and is never half written."""

import json
import os
import stat
import zipfile
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

from bandit_lab import Agent, BanditError, TableLog
from bandit_lab.agent import agent as agent_module
from bandit_lab.config.catalogue import catalogue

pytestmark = pytest.mark.usefixtures("in_tmp", "interpreted")
SAVED = Path(__file__).with_name("saved_agents")
# The first needs every action's reward, and the second is not ours.
NAMES = [name for name in catalogue("algorithm") if name not in ("erm", "vowpal_wabbit")]
NEED_A_LIST_OF_POLICIES = ("iltcb", "uniform_over_actions", "uniform_over_hypotheses")
ROWS = [{"age": 20 + 7 * at % 40, "city": ["Oslo", "Lima", None][at % 3]} for at in range(12)]


@pytest.fixture(autouse=True)
def few_draws(monkeypatch):
    monkeypatch.setattr(agent_module, "COMPILED_DRAWS", 8)
    monkeypatch.setattr(agent_module, "PYTHON_DRAWS", 8)


def used_agent(name):
    """An agent with some decisions done, and two that wait."""
    rng = np.random.default_rng(0)
    frame = pd.DataFrame({"age": rng.integers(20, 60, 24), "city": rng.choice(["Oslo", "Lima"], 24)})
    frame = frame.assign(arm=rng.choice(["a", "b"], 24), click=rng.integers(2, size=24))
    log = TableLog(frame, "arm", "click", "uniform", features=["age", "city"])
    parameters = {"policies": "stumps"} if name in NEED_A_LIST_OF_POLICIES else {}
    agent = Agent(name, log, horizon=40, **parameters | ({"width": 4} if name == "neural_linear" else {}))
    for decision in [agent.act(row) for row in ROWS[:6]][:4]:
        agent.learn(decision, decision.action == "a")
    return agent


def carried_on(agent):
    for waiting in agent.pending():
        agent.learn(waiting, 1)
    for row in ROWS:
        agent.learn(decision := agent.act(row), (decision.action == "b") == (row["age"] > 40))
    return agent.decisions()


@pytest.mark.filterwarnings("ignore::bandit_lab.BanditWarning")
@pytest.mark.parametrize("name", NAMES)
def test_a_saved_agent_goes_on_as_the_original_does(name):
    (original := used_agent(name)).save("saved.agent")
    assert carried_on(Agent.load("saved.agent")).equals(carried_on(original))


@pytest.mark.filterwarnings("ignore::bandit_lab.BanditWarning")
@pytest.mark.parametrize("name", NAMES)
def test_an_agent_of_format_1_goes_on_as_it_did(name):
    """A new learner needs a file here. One whose fields have changed needs a migration, and never a new file."""
    expected = pd.read_csv(SAVED / "decisions.csv").query("learner == @name")
    found = carried_on(Agent.load(SAVED / f"{name}.agent"))
    assert found["action"].tolist() == expected["action"].tolist()
    assert found["probability"].tolist() == pytest.approx(expected["probability"].tolist())


def rewritten(change):
    used_agent("linucb").save("saved.agent")
    with zipfile.ZipFile("saved.agent") as old, zipfile.ZipFile("changed.agent", "w") as new:
        change(content := json.loads(old.read("agent.json")))
        new.writestr("agent.json", json.dumps(content))
        new.writestr("arrays.bin", old.read("arrays.bin"))
    return "changed.agent"


@pytest.mark.parametrize(
    ("change", "message"),
    [
        (lambda content: content.update(version=2), "needs a later release"),
        (lambda content: content["blueprint"]["algorithm"].update(_target_="os.getcwd"), "not a whole agent"),
        (lambda content: content["blueprint"]["algorithm"].update(alpha={"_target_": "os.getcwd"}), "not a whole"),
        (lambda content: content["blueprint"]["algorithm"].update(name="os.getcwd"), "Unknown algorithm"),
        (lambda content: content["state"]["learner"]["models"]["thetas"].update(shape=[1, 2]), "not a whole agent"),
        (lambda content: content["state"]["learner"]["models"]["thetas"].update(array="O"), "not a whole agent"),
    ],
)
def test_a_file_that_names_code_or_does_not_fit_is_refused(change, message):
    with pytest.raises(BanditError, match=message):
        Agent.load(rewritten(change))


def test_a_cut_or_damaged_file_is_refused():
    used_agent("linucb").save("saved.agent")
    whole = Path("saved.agent").read_bytes()
    for content in (b"", whole[:-30], whole[:-400] + bytes([whole[-400] ^ 1]) + whole[-399:]):
        Path("bad.agent").write_bytes(content)
        with pytest.raises(BanditError, match="not a whole agent"):
            Agent.load("bad.agent")


def test_a_failed_save_leaves_the_old_file_and_nothing_else(monkeypatch):
    (agent := used_agent("linucb")).save("saved.agent")
    before = Path("saved.agent").read_bytes()
    agent.act(ROWS[0])

    def disk_is_full(_):
        raise OSError(28, "No space left on device")

    monkeypatch.setattr(os, "fsync", disk_is_full)
    with pytest.raises(BanditError, match="No space left"):
        agent.save("saved.agent")
    assert Path("saved.agent").read_bytes() == before and [each.name for each in Path().iterdir()] == ["saved.agent"]


def test_a_new_file_is_private_and_an_old_one_keeps_its_mode():
    (agent := used_agent("linucb")).save(file := Path("saved.agent"))
    assert stat.S_IMODE(file.stat().st_mode) == 0o600 and not Agent.load(file)._blueprint.sample_contexts.size
    file.chmod(0o640)
    agent.save(file)
    assert stat.S_IMODE(file.stat().st_mode) == 0o640
