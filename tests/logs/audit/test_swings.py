"""Intervals on logs whose actions have good days and bad days of their own."""

import numpy as np
import pandas as pd
import pytest
from bandit_lab.experiments.decisions import clean_logs
from bandit_lab.experiments.decisions.clean_logs import clicks, coin
from scipy import stats
from support.auditing import decide, lift, log_of

from bandit_lab import evaluate
from bandit_lab.logs.table import sampler

LEADS = np.array([0.12, -0.08, 0.1, 0.03, -0.05, 0.11, -0.02, 0.07])


def swinging(rng, leads=LEADS, rows_a_day=4000):
    day = np.repeat(np.arange(len(leads)), rows_a_day)
    treated = rng.permuted(np.tile([False, True], (len(leads), rows_a_day // 2)), axis=1).ravel()
    return clicks(rng, treated, 0.3 + treated * leads[day], date=clean_logs.dates(day))


def interval_between_days(frame):
    means = frame.pivot_table("reward", "date", "arm")
    return stats.ttest_rel(means["B"], means["A"]).confidence_interval()


def test_the_interval_is_students_on_the_days_leads(rng):
    frame = swinging(rng)
    found = decide(frame)
    assert found.recommend is None and "varies with 'date'" in found.verdict
    assert lift(found)[["low", "high"]].tolist() == pytest.approx(interval_between_days(frame))
    assert decide(frame.drop(columns="date")).recommend == "always:B"


def test_every_row_counts_and_not_only_the_audits_sample(rng, monkeypatch):
    monkeypatch.setattr(sampler, "MAX_ROWS", 1000)
    monkeypatch.setattr(sampler, "MIN_ROWS", 1000)
    frame = swinging(rng)
    assert lift(decide(frame))[["low", "high"]].tolist() == pytest.approx(interval_between_days(frame))


@pytest.mark.parametrize("settings", [{}, {"time": "date"}, {"shuffle": True}, {"unit": "user"}])
@pytest.mark.parametrize("pattern", ["%Y-%m-%dT%H:%M:%S", "%d %b %Y %H:%M", "%Y%m%d"])
def test_the_days_are_found_in_any_spelling_and_order(rng, pattern, settings):
    frame = swinging(rng, rows_a_day=1000).sample(frac=1, random_state=0)
    moments = pd.to_datetime(frame["date"]) + pd.to_timedelta(rng.integers(86_400, size=len(frame)), "s")
    found = decide(frame.assign(date=moments.dt.strftime(pattern), user=np.arange(len(frame))), **settings)
    assert lift(found)[["low", "high"]].tolist() == pytest.approx(interval_between_days(frame))


def test_a_lead_that_swings_but_is_always_there_is_recommended(rng):
    found = decide(swinging(rng, LEADS + 0.2))
    assert found.recommend == "always:B" and lift(found)["high"] - lift(found)["low"] > 0.1


def test_days_that_are_good_for_every_action_alike_widen_nothing(rng):
    day, treated = np.arange(20_000) // 2000, coin(rng, 20_000)
    frame = pd.DataFrame({"arm": clean_logs.labels(treated), "reward": day % 3 + 0.5 * treated, "day": day})
    assert lift(decide(frame)).equals(lift(decide(frame.drop(columns="day"))))


def test_a_feature_that_explains_the_days_lets_a_learned_policy_win(rng):
    is_weekend = np.arange(14) % 7 >= 5
    frame = swinging(rng, np.where(is_weekend, 0.1, -0.1), 1000).assign(weekend=np.repeat(is_weekend, 1000))
    assert evaluate(log_of(frame, features=["weekend"])).recommend == "learned:tree"


def test_a_further_metric_has_its_own_swings(rng):
    frame = swinging(rng).rename(columns={"reward": "shares"})
    frame["reward"] = 1 * (rng.random(len(frame)) < np.where(frame["arm"] == "B", 0.3, 0.1))
    assert "shares shows no clear change" in evaluate(log_of(frame), baseline="A", metrics=["shares"]).verdict


def test_a_lead_that_reverses_is_named_whichever_action_ends_ahead(rng):
    late_winner = log_of(swinging(rng, np.repeat([-0.1, 0.2], 4))).describe().findings
    early_winner = log_of(swinging(rng, np.repeat([0.2, -0.1], 4))).describe().findings
    assert "'B' over 'A' reverses" in late_winner.fading and not late_winner.no_winner
    assert "'B' over 'A' fades" in early_winner.no_winner
