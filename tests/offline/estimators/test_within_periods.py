"""The comparison of actions within periods, which `evaluate` makes in a bandit's own log."""

import numpy as np
import pandas as pd
import pytest
from bandit_lab.experiments.decisions.clean_logs import nightly_thompson

from bandit_lab import TableLog, evaluate

BY_PERIOD = "within periods of steady shares"


def evaluated(frame, baseline="logged", **options):
    return evaluate(TableLog(frame, "arm", "reward", "p", **options), baseline=baseline)


def nightly(seed, **options):
    return nightly_thompson(np.random.default_rng(seed), 6000, **options)[0]


def with_shares(shares_of_b, rows_each):
    rng, share = np.random.default_rng(0), np.repeat(shares_of_b, rows_each)
    is_b, reward = rng.random(len(share)) < share, rng.integers(2, size=len(share))
    return pd.DataFrame({"arm": np.where(is_b, "B", "A"), "reward": reward, "p": np.where(is_b, share, 1 - share)})


def test_a_lift_is_that_of_least_squares_with_a_level_for_each_day():
    frame = nightly(0, lift=0.03, trend=0.2).assign(day=np.arange(6000) // 300)
    design = pd.get_dummies(frame[["day", "arm"]].astype(str)).drop(columns="arm_A").astype(float)
    effects = pd.Series(np.linalg.lstsq(design, frame["reward"])[0], design.columns)
    lifts = evaluated(frame, "A", time="day").actions.set_index("action")["lift"]
    assert lifts[["B", "C"]].tolist() == pytest.approx(effects[["arm_B", "arm_C"]].tolist())


@pytest.mark.parametrize("trend", [0, 0.1])
def test_a_real_winner_is_often_found_and_a_false_one_seldom(trend):
    found = [evaluated(nightly(seed, lift=0.1, trend=trend)).recommend for seed in range(12)]
    false = [evaluated(nightly(seed, trend=trend)).recommend for seed in range(20)]
    assert found.count("always:B") >= 5 and set(found) <= {"always:B", None} and false.count(None) >= 19


def test_daily_totals_and_days_sorted_by_action_give_the_same_lifts():
    frame = nightly(1, lift=0.1).assign(day=np.arange(6000) // 300)
    totals = frame.groupby(["day", "arm", "p", "reward"], as_index=False).size()
    expected = evaluated(frame, time="day").actions["lift"].tolist()
    assert evaluated(frame.sort_values("arm"), time="day").actions["lift"].tolist() == pytest.approx(expected)
    assert evaluated(totals, time="day", count="size", unit=False).actions["lift"].tolist() == pytest.approx(expected)


def test_a_ramp_up_and_a_logger_that_follows_the_context_keep_their_weights():
    rng = np.random.default_rng(0)
    share = rng.uniform(0.01, 0.99, 4000)
    is_b = rng.random(4000) < share
    following = pd.DataFrame({"arm": np.where(is_b, "B", "A"), "p": np.where(is_b, share, 1 - share)})
    assert BY_PERIOD not in evaluated(following.assign(reward=1 * (rng.random(4000) < share))).verdict
    assert BY_PERIOD not in evaluated(with_shares([0.02, 0.1, 0.25, 0.5], 1000)).verdict
    assert BY_PERIOD in evaluated(nightly(0, lift=0.1)).verdict


def test_a_bandit_that_drops_one_of_two_actions_is_not_said_to_log_the_wrong_probability():
    assert not evaluated(with_shares([0.5, 0.4, 0.2, 0.1, *[1e-5] * 6], 400)).is_withheld


def test_a_bandit_that_follows_the_weekend_is_not_told_to_give_everyone_one_action():
    rng, day = np.random.default_rng(0), np.arange(14_000) // 1000
    is_weekend, share = (
        day % 7 >= 5,
        np.repeat([0.5, 0.8, 0.95, 0.99, 0.995, 0.5, 0.01, *[0.999] * 5, 0.002, 0.001], 1000),
    )
    is_b = rng.random(14_000) < share
    rates = np.where(is_weekend, np.where(is_b, 0.05, 0.3), np.where(is_b, 0.14, 0.08))
    frame = pd.DataFrame({"arm": np.where(is_b, "B", "A"), "p": np.where(is_b, share, 1 - share)})
    found = evaluated(frame.assign(reward=1 * (rng.random(14_000) < rates)))
    assert found.recommend is None and BY_PERIOD not in found.verdict
