"""Which columns are clocks, and the checks of drift, turns and fading along them."""

import numpy as np
import pandas as pd
import pyarrow as pa
import pytest
from bandit_lab.experiments.decisions import clean_logs
from bandit_lab.experiments.decisions.clean_logs import clicks, coin
from support.auditing import AUDIT, OFFLINE, decide, lift, nothing, simulated

from bandit_lab.logs.audit.sample import Column, Role


def test_a_lead_that_only_shrinks_is_still_recommended_and_shown(rng):
    day, treated = np.arange(20_000) // 2000, coin(rng, 20_000)
    found = decide(clicks(rng, treated, 0.1 + treated * np.where(day < 5, 0.2, 0.08), at=day), time="at")
    assert found.recommend == "always:B" and "fades" in found.verdict
    assert found.fading["lead"].tolist() == pytest.approx([0.2] * 5 + [0.08] * 5, abs=0.05)


def spelt(moments, pattern):
    moments = pd.to_datetime(moments)
    return moments.dt.strftime(pattern) if "%" in pattern else (moments - pd.Timestamp(0)) // pd.Timedelta(1, pattern)


CLEAR_SPELLINGS = ["%d.%m.%Y", "%b %d, %Y", "%d %B %Y %I:%M %p", "%d-%b-%y", "%a, %d %b %Y %H:%M:%S GMT"]
CLEAR_SPELLINGS += ["%Y-%m-%d %H:%M:%S UTC", "%Y%m%d", "s", "ms", "us", "ns"]


@pytest.mark.parametrize("pattern", [*CLEAR_SPELLINGS, "%m/%d/%y %H:%M", "%d/%m/%y"])
def test_dates_are_a_clock_however_they_are_spelt(pattern):
    frame, _ = simulated("slow_novelty")
    frame["created_at"] = spelt(frame.pop("seen_on"), pattern)
    assert "fades" in decide(frame).verdict
    assert pattern not in CLEAR_SPELLINGS or "fades" in decide(frame, time="created_at").verdict


@pytest.mark.parametrize("pattern", ["%d/%m/%Y", "%m/%d/%Y"])
def test_unnamed_dates_that_read_two_ways_are_taken_to_lie_close_together(pattern):
    days = pd.Series(["2026-04-02", "2026-03-11", "2026-03-12", "2026-04-01"])
    assert Column.of("on", Role.NONE, pa.array(spelt(days, pattern))).codes.tolist() == [3, 0, 1, 2]


@pytest.mark.parametrize("stray", [None, "0000-00-00 00:00:00"])
def test_a_few_rows_without_a_date_leave_it_a_clock(stray):
    frame, _ = simulated("slow_novelty")
    frame.loc[::20, "seen_on"] = stray
    assert "fades" in decide(frame).verdict


def test_text_that_only_looks_like_dates_is_no_clock():
    assert not Column.of("version", Role.NONE, pa.array(["14.13.22", "15.13.22"])).is_clock


def test_a_date_that_the_reward_moves_is_no_clock(rng, switch_off):
    frame, _ = clean_logs.independent_rows(rng, 20_000, 0.05)
    frame["updated_at"] = clean_logs.dates(np.arange(20_000) // 2000 + 10 * frame["reward"].to_numpy(int))
    assert decide(frame).recommend == "always:B"
    switch_off(AUDIT + "sample._MAX_REWARD_LAG", 1)
    assert decide(frame).recommend is None


def test_an_effect_may_vary_with_a_date_that_is_a_feature(rng):
    day, treated = rng.integers(300, size=20_000), coin(rng, 20_000)
    frame = clicks(rng, treated, 0.1 + 0.1 * treated * (day < 150), signed_up=clean_logs.dates(day))
    assert "If 'signed_up' is not the time of the decision" in decide(frame).verdict
    assert decide(frame, features=["signed_up"]).recommend == "always:B"


def test_no_policy_goes_by_the_date_of_the_decision(rng, switch_off):
    day, treated = np.arange(20_000) // 2000, coin(rng, 20_000)
    frame = clicks(rng, treated, 0.1 + 0.1 * (treated == (day >= 5)), date=clean_logs.dates(day), x=coin(rng, 20_000))
    assert decide(frame, learn=["tree"], features="all").recommend is None
    switch_off(OFFLINE + "scoring.fitting.FittedModels._undated", lambda _, batch: batch)
    switch_off(AUDIT + "findings.find_fading", nothing)
    switch_off("bandit_lab.logs.table.days.Calendar.of", nothing)
    assert decide(frame, learn=["tree"], features="all").recommend == "learned:tree"


def test_a_logger_that_goes_by_the_calendar_is_allowed_for_or_named(switch_off):
    frame, settings = simulated("logger_likes_weekends", rows=20_000)
    found = decide(frame, **settings)
    assert not found.is_withheld and lift(found)["low"] < 0 < lift(found)["high"]
    assert "with 'date'" in decide(frame, propensity="estimate").verdict
    assert "with the day of the week of 'date'" in decide(simulated("logger_likes_weekends")[0], unit=False).verdict
    switch_off(OFFLINE + "scoring.folds.as_seconds", nothing)
    assert lift(decide(frame, **settings))["low"] > 0


def test_actions_that_take_turns_need_a_unit(switch_off):
    frame, settings = simulated("hourly_turns")
    assert decide(frame.assign(hour=frame["at"].str[:13]), **settings, unit="hour").actions["units"].sum() == 72
    assert "with the hour of 'at'" in decide(frame, **settings).verdict
    frame = frame.assign(at=range(len(frame)))
    assert "take turns" in decide(frame, **settings, propensity="estimate").verdict
    switch_off(AUDIT + "findings.check_turns", nothing)
    assert not decide(frame, **settings, propensity="estimate").is_withheld
