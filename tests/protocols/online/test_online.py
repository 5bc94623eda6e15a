import tracemalloc
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from support.by_hand import a_round
from support.marks import needs_compiler

from bandit_lab import BanditError, Block, Problem, World, compare
from bandit_lab.algorithms.experts.epsilon_greedy import EpsilonGreedy
from bandit_lab.composing.registration import choices
from bandit_lab.config.sections import Delay
from bandit_lab.environments import world
from bandit_lab.protocols.delay import delayed
from bandit_lab.protocols.kinds import build_trial
from bandit_lab.runner.planning.plan import plan

pytestmark = pytest.mark.usefixtures("interpreted", "in_tmp")
FROM_DATA = ("log", "yahoo", "vw", "open_bandit", "upworthy", "news", "reward_table")
SIMULATED = [name for name in choices("environment") if name not in FROM_DATA]


class Recorder:
    """Plays the actions in turn."""

    def __init__(self, problem=None):
        self.updates = []

    def predict(self, round, p):
        p[round.t % len(p)] = 1

    def update(self, round, action, reward, p):
        seen = len(round.rewards) if isinstance(round.rewards, np.ndarray) else 0
        self.updates.append((round.t, reward, round.context[0], round.memo[0], seen))

    def measures(self):
        return {f"reward_{t}": reward for t, reward, *_ in self.updates[:3]} | {"seen": self.updates[0][-1]}


class SeesAll(Recorder):
    needs_all_rewards = True


@dataclass
class Unbounded:
    reward_range: tuple = (0, 1)
    context: float = 1.0

    def start(self, seed, horizon):
        return World(
            3, lambda t: Block([[-1, 0, 3]] * len(t), contexts=[[self.context]]), reward_range=self.reward_range
        )


def one_trial(environment, algorithm, **options):
    return compare(environment, [algorithm], seeds=1, n_jobs=1, **options).trials().iloc[0]


@pytest.mark.parametrize("name", SIMULATED)
def test_a_world_does_not_depend_on_the_block_size(name, monkeypatch):
    trial = build_trial(
        plan({"environment": name, "algorithm": {"a": "uniform"}, "horizon": 60}, Path()).settings[0].config
    )
    whole, *others = trial.run([3, 4, 5])
    monkeypatch.setattr(world, "BLOCK_ROUNDS", 17)
    np.testing.assert_equal(next(trial.run([3])), whole)
    assert any(not np.array_equal(other["regret_curve"], whole["regret_curve"]) for other in others)


def test_regret_to_the_best_fixed_policy_can_be_negative():
    class Clairvoyant(Recorder):
        def predict(self, round, p):
            p[int(round.t >= 5)] = 1

    trial = one_trial("piecewise", Clairvoyant, horizon=10)
    assert (trial["reward"], trial["regret"], trial["comparator"]) == (
        pytest.approx(9),
        pytest.approx(-4),
        "best policy in hindsight",
    )


def test_pseudo_regret_counts_means_and_regret_counts_rewards():
    trials = compare({"name": "bernoulli", "means": [0.2, 0.7]}, [Recorder], horizon=100, seeds=5, n_jobs=1).trials()
    assert trials["pseudo_regret"].tolist() == pytest.approx([25] * 5) and trials["regret"].nunique() > 1


def test_class_regret_is_to_the_learners_own_class():
    only_the_worse = {"name": "ftl", "policies": {"name": "table", "advice": [[0]]}}
    trial = one_trial("switching", only_the_worse, horizon=100, class_regret=True)
    assert (trial["regret"], trial["class_regret"]) == (pytest.approx(40), 0)


def test_rewards_outside_the_unit_interval_need_a_range_and_are_reported_in_it():
    with pytest.raises(BanditError, match="reward_range"):
        one_trial(Unbounded(), Recorder, horizon=3)
    trial = one_trial(Unbounded((-1, 3)), Recorder, horizon=3)
    assert trial[["reward_0", "reward_1", "reward_2", "reward", "regret"]].tolist() == [0, 0.25, 1, 2, 7]


@pytest.mark.parametrize("bounds", [(np.nan, 1), (np.inf, np.inf), (3, -1)])
def test_a_range_that_cannot_scale_rewards_is_refused(bounds):
    with pytest.raises(BanditError, match="two numbers with LOW below HIGH"):
        one_trial(Unbounded(bounds), Recorder, horizon=3)


def test_regret_to_the_best_mean_needs_the_means():
    @dataclass
    class Coins:
        def start(self, seed, horizon):
            return World(2, lambda t: Block(np.eye(2)[t % 2]), comparator="best mean")

    with pytest.raises(BanditError, match="needs the means"):
        one_trial(Coins, Recorder, horizon=4)


def test_hidden_rewards_cannot_be_reached_through_what_stands_for_them():
    class Prying(Recorder):
        def update(self, round, action, reward, p):
            self.found = round.rewards.base

    with pytest.raises(BanditError, match="is hidden"):
        one_trial("bernoulli", Prying, horizon=3)


@pytest.mark.parametrize("world", ["linear", {"name": "news", "visits": 50}])
def test_a_policy_class_that_nothing_uses_is_refused(world):
    with pytest.raises(BanditError, match="uses no policy class"):
        compare(world, {"name": "linucb", "policies": "stumps"}, horizon=3, seeds=1, n_jobs=1)


@needs_compiler
@pytest.mark.parametrize("action_set", ["indexed", "sphere"])
def test_a_wide_world_holds_only_a_few_rounds_at_a_time(action_set, monkeypatch):
    monkeypatch.delenv("NUMBA_DISABLE_JIT")
    one_trial({"name": "linear", "action_set": action_set}, {"name": "ftl", "policies": "stumps"}, horizon=20)
    wide = {"name": "linear", "n_actions": 2000, "n_features": 500, "action_set": action_set}
    tracemalloc.start()
    one_trial(wide, {"name": "ftl", "policies": "stumps"}, horizon=20)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < 8 * (8 * 2000 * 500)


def test_no_nan_reaches_a_learner():
    with pytest.raises(BanditError, match="NaN"):
        one_trial(Unbounded((-1, 3), np.nan), Recorder, horizon=3)


@pytest.mark.parametrize("delay", [0, 2])
def test_only_a_learner_that_asks_sees_all_rewards(delay):
    assert [one_trial("switching", kind, horizon=5, delay=delay)["seen"] for kind in (Recorder, SeesAll)] == [0, 2]


def test_a_late_reward_is_weighted_by_the_probability_at_decision_time():
    problem = Problem(2, 10)
    learner = delayed(core := EpsilonGreedy.build(problem), problem, Delay(1), False)
    learner.update(a_round(2, t=0), 0, 1.0, np.array([0.2, 0.8]))
    assert core.totals.scores[0] == 0
    learner.update(a_round(2, t=1), 0, 1.0, np.array([0.8, 0.2]))
    assert core.totals.scores[0] == pytest.approx(5)


@given(st.integers(1, 9), st.sampled_from(["fixed", "random", "batched"]))
def test_every_delayed_reward_arrives_once_on_time_and_unchanged(rounds, kind):
    learner, arrivals = delayed(core := Recorder(), Problem(2, 60), Delay(rounds, kind), False), {}
    for t in range(60):
        round = a_round(2, [t + 0.5], t)
        round.memo[0] = -t
        learner.update(round, 0, t / 100, np.array([1.0, 0.0]))
        arrivals |= {update[0]: t for update in core.updates[len(arrivals) :]}
    assert core.updates == [(t, t / 100, t + 0.5, -t, 0) for t in arrivals]
    assert set(range(60 - 2 * rounds)) <= set(arrivals)
    for t, arrival in arrivals.items():
        assert (
            arrival - t
            in {"fixed": [rounds], "batched": [rounds - 1 - t % rounds], "random": range(2 * rounds + 1)}[kind]
        )
