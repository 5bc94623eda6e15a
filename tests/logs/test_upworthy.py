import numpy as np
import pytest

from bandit_lab import BanditError, LearnerFactory, build_learner, compose, evaluate, run
from bandit_lab.config.sections import Replay
from bandit_lab.logs.upworthy import Upworthy, sound_tests
from bandit_lab.protocols.replay.trial import ReplayTrial


def test_the_period_of_faulty_randomisation_is_left_out():
    totals = np.sum([(sum(each.impressions), sum(each.clicks)) for each in sound_tests()], axis=0)
    assert (len(sound_tests()), *totals) == (3824, 64_202_796, 844_221)


def test_each_seed_gives_the_same_impressions_in_another_order():
    test, orders = sound_tests()[0], []
    for seed in (0, 1):
        blocks = list(Upworthy(0).events(seed))
        actions, rewards = (np.concatenate([getattr(each, name) for each in blocks]) for name in ("actions", "rewards"))
        assert np.bincount(actions).tolist() == list(test.impressions)
        assert np.bincount(actions, rewards).tolist() == list(test.clicks)
        orders.append(actions.tolist())
    assert orders[0] != orders[1]


def test_replay_gives_each_test_a_new_learner_and_stops_at_its_horizon():
    sizes, events = [], sum(sum(each.impressions) for each in sound_tests()[:3]) - 100
    factory = LearnerFactory(lambda problem: sizes.append(problem.n_actions) or build_learner("ucb1", problem))
    (record,) = ReplayTrial(Upworthy(), factory, events, Replay()).run([0])
    assert sizes == [len(each.impressions) for each in sound_tests()[:3]] and record["events"] == events


def test_a_replays_report_says_what_traffic_it_answers_for(in_tmp):
    results = run(compose("environment=upworthy", "environment.test=0", "algorithm=ucb1", "seeds=1", "n_jobs=1"))
    page, kept = (results.folder / "report.html").read_text(), results.trials()["rounds"].item()
    assert f"Replay kept about {kept:,} of" in page and "experiment=forecast" in page


def test_an_evaluation_takes_one_test():
    assert evaluate({"name": "upworthy", "test": 0}).actions["decisions"].tolist() == list(sound_tests()[0].impressions)
    with pytest.raises(BanditError, match=r"name one, as in environment\.test=0"):
        evaluate("upworthy")
    with pytest.raises(BanditError, match="from 0 to 3,823"):
        Upworthy(3824)
