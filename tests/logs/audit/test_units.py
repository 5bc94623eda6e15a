"""Finding the unit of an experiment, and the checks of units that come back."""

import numpy as np
import pandas as pd
import pytest
from bandit_lab.experiments.decisions import clean_logs
from bandit_lab.experiments.decisions.clean_logs import clicks, coin
from scipy.stats import ttest_ind
from support.auditing import AUDIT, decide, lift, log_of, nothing, simulated

from bandit_lab import evaluate
from bandit_lab.logs.audit.agreement import Agreement


def test_a_lead_that_comes_from_fewer_visits_is_withheld(switch_off):
    frame, settings = simulated("visits_driven_away")
    assert "drives visits away" in decide(frame, **settings, propensity="estimate").verdict
    switch_off(AUDIT + "findings.check_visits", nothing)
    assert decide(frame, **settings, propensity="estimate").recommend == "always:B"


def test_a_store_that_draws_its_action_daily_is_allowed_for(switch_off):
    frame, _ = simulated("store_days")
    found = decide(frame)
    assert found.unit == "date" and not found.is_withheld
    open_over_midnight = pd.to_datetime(frame["date"]) + pd.to_timedelta(17 + np.arange(len(frame)) % 12, "h")
    opened = frame["store"].str.replace("s", "201") + "-01-01"
    assert decide(frame.assign(date=opened, at=open_over_midnight)).unit == "store"
    switch_off(AUDIT + "units._unit_drawn_daily", nothing)
    by_row = decide(frame.drop(columns="date"), unit=False)
    assert np.ptp(lift(found)[["low", "high"]]) > 1.5 * np.ptp(lift(by_row)[["low", "high"]])
    assert decide(frame).unit is None or decide(frame).is_withheld


@pytest.mark.parametrize("column", ["template", "exit_page"])
def test_a_column_that_spells_the_action_or_the_reward_is_no_unit(rng, switch_off, column):
    is_mobile, treated = coin(rng, 20_000), coin(rng, 20_000)
    frame = clicks(rng, treated, 0.1 + 0.1 * is_mobile + 0.03 * treated)
    if column == "template":
        frame[column], rule = frame["arm"] + np.where(is_mobile, "-mobile", "-desktop"), "units._spells_the_action"
    else:
        frame[column] = np.where(treated, "/new", "/old") + np.where(frame["reward"] > 0, "/thanks", "/home")
        rule = "units._follows_reward"
    assert decide(frame).recommend == "always:B"
    switch_off(AUDIT + rule, nothing)
    assert decide(frame).unit == column


def test_items_that_an_action_favours_are_not_visitors_driven_away(rng):
    treated, popularity = coin(rng, 5000), 1 / np.arange(1, 1001)
    item = np.where(treated, rng.integers(1000, size=5000), rng.choice(1000, 5000, p=popularity / popularity.sum()))
    assert not decide(clicks(rng, treated, 0.1 + 0.05 * treated, item=np.char.mod("sku%d", item))).is_withheld


def test_a_summary_by_two_columns_is_no_noisier_than_its_decisions(rng, switch_off):
    country, device, treated = np.indices((3, 2, 2)).reshape(3, -1)
    clicked = np.rint(5000 * (0.05 + 0.03 * country + 0.1 * device) * (1 + 0.1 * treated))
    frame = pd.DataFrame({"arm": clean_logs.labels(treated), "country": country, "device": device, "k": clicked})
    settings = {"reward": None, "count": "n", "successes": "k"}
    found = decide(frame.assign(n=5000), **settings)
    assert (found.recommend, found.unit) == ("always:B", None)
    switch_off(AUDIT + "summaries._finest_strata", lambda _, stratum: stratum.codes)
    assert decide(frame.assign(n=5000), **settings).unit == "country"


@pytest.mark.parametrize(
    ("scenario", "unit"),
    [
        ("unnamed_visitors", "vkey"),
        ("crossing_visitors", "vkey"),
        ("ignored_decimal_visitors", "key"),
        ("partly_anonymous_visitors", "who"),
        ("stores", "store"),
        ("pupils_in_classes", "room"),
        ("switchback", "when"),
    ],
)
def test_a_unit_is_found_by_how_its_rows_behave(scenario, unit):
    frame, settings = simulated(scenario)
    found, named, by_row = (decide(frame, **settings | each) for each in ({}, {"unit": unit}, {"unit": False}))
    welch = ttest_ind(*(own for _, own in frame.groupby("arm")["reward"]), equal_var=False).confidence_interval()
    assert found.unit == unit and found.lifts.equals(named.lifts) and any(repr(unit) in each for each in found.warnings)
    assert 1.2 < np.ptp(lift(found)[["low", "high"]]) / np.ptp(welch) < 6 and by_row.unit is None
    if scenario != "partly_anonymous_visitors":
        assert found.actions["units"].tolist() == frame.groupby("arm")[unit].nunique().tolist()


def test_a_unit_is_found_from_a_sample_of_a_long_log(monkeypatch):
    monkeypatch.setattr("bandit_lab.logs.table.sampler.MAX_ROWS", 1000)
    monkeypatch.setattr("bandit_lab.tables.rows.BLOCK_ROUNDS", 700)
    frame, _ = simulated("unnamed_visitors")
    assert decide(frame.sort_values("arm")).unit == "vkey"


def test_columns_that_only_follow_the_action_are_no_units(rng, switch_off):
    frame, _ = clean_logs.wide_export(rng, 5000)
    product = frame["arm"] + pd.Series(rng.integers(100, size=5000)).astype(str)
    frame = frame.assign(
        seconds=frame["seconds"] + 20 * (frame["arm"] == "B"), bought=product.where(frame["reward"] > 0)
    )
    assert decide(frame).unit is None
    switch_off(AUDIT + "units._follows_reward", nothing)
    assert decide(frame).unit == "bought"
    switch_off(AUDIT + "units.agreement_of_neighbours", lambda *_: Agreement())
    assert decide(frame).unit == "seconds"


def test_creatives_are_units_only_if_their_rewards_differ():
    row = np.arange(6000)
    frame = pd.DataFrame({"arm": np.where(row % 2, "B", "A"), "creative": [f"c{each}" for each in row % 6]})
    assert decide(frame.assign(reward=row // 6 % 10 == 0)).unit is None
    assert decide(frame.assign(reward=row // 6 % 10 <= row % 6)).unit == "creative"


def test_a_place_that_swayed_the_logger_is_no_unit_once_it_is_a_feature(rng):
    store = rng.integers(40, size=6000)
    frame = clicks(rng, rng.random(6000) < np.where(store < 20, 0.1, 0.9), 0.2 + 0.3 * (store >= 20), store=store)
    found = decide(frame, propensity="estimate", features=["store"], categorical=["store"])
    assert (found.recommend, found.unit, len(found.features), found.is_withheld) == (None, None, 40, False)


@pytest.mark.parametrize("unit", ["user", None])
def test_users_who_cross_one_way_are_compared_by_first_exposure(switch_off, unit):
    frame, _ = simulated("keen_users_come_back")
    first = decide(frame.drop_duplicates("user").drop(columns="user"))
    assert lift(decide(frame, unit=unit))["lift"] == pytest.approx(lift(first)["lift"])
    backwards = frame.assign(at=range(len(frame)))[::-1]
    assert lift(decide(backwards, unit=unit, time="at"))["lift"] == pytest.approx(lift(first)["lift"])
    assert "name a `time` column" in decide(frame.sort_values("arm"), unit=unit).verdict
    switch_off(AUDIT + "units.crossing_is_uneven", nothing)
    assert lift(decide(frame, unit=unit))["lift"] > lift(first)["lift"] + 0.02


def test_users_who_get_a_new_draw_on_each_visit_keep_all_their_rows(rng):
    frame = clicks(rng, coin(rng, 3000), 0.1, user=rng.integers(300, size=3000))
    assert decide(frame).unit is None and decide(frame, unit="user").actions["decisions"].sum() == 3000


def test_a_policy_of_the_users_sees_unnamed_columns_and_an_anonymous_row_stands_alone(rng):
    frame, _ = clean_logs.returning_users(rng, 4000)
    frame["user"] = frame["user"].where(frame["user"] < 150)
    found = evaluate(log_of(frame), policy={"mine": lambda rows: np.where(rows["user"] < 50, "A", "B")})
    assert "policy:mine" in set(found.lifts["policy"]) and found.features == ()
    assert found.actions["units"].sum() == 150 + frame["user"].isna().sum()
