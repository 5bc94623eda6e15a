"""Whether the actions differ in a column, and what follows for features and for other columns."""

import numpy as np
import pandas as pd
import pytest
from support.auditing import AUDIT, OFFLINE, decide, lift, log_of, nothing, simulated

from bandit_lab import BanditError, evaluate
from bandit_lab.logs.audit.balance import ActionResiduals, quantile_bins
from bandit_lab.logs.audit.sample import Sample


def test_a_column_whose_many_values_only_lean_is_an_assumption(switch_off):
    frame, _ = simulated("logger_likes_some_postcodes")
    assert "assumes that chance made each 'postcode' lean" in decide(frame).verdict
    assert "The actions differ in 'postcode'" in decide(frame, features=["postcode"]).verdict
    switch_off(AUDIT + "units._leans", nothing)
    assert "postcode" not in decide(frame).verdict


def test_ignore_says_what_it_takes_for_features():
    frame, _ = simulated("wide_export", rows=500)
    found = decide(frame[["arm", "reward", "x0", "x1"]], ignore=["x0"])
    assert "takes 'x1' to have been known before the decision" in found.verdict


def test_a_named_feature_that_swayed_the_logger_withholds_and_an_unnamed_one_is_an_assumption(switch_off):
    frame, settings = simulated("leaning_logger")
    found, unnamed = decide(frame, **settings), decide(frame)
    assert found.is_withheld and "'x'" in found.verdict and "propensity=estimate" in found.verdict
    assert "assumes that 'x'" in unnamed.verdict and "void" in unnamed.verdict
    assert decide(frame, **settings, propensity="estimate").recommend is None
    switch_off(AUDIT + "balance.FALSE_REFUSAL", 0)
    assert not decide(frame, **settings).is_withheld


@pytest.mark.parametrize("scenario", ["logger_likes_the_middle", "logger_likes_two_corners"])
def test_a_logger_that_is_not_linear_gets_a_model_that_fits(switch_off, scenario):
    frame, settings = simulated(scenario)
    found = decide(frame, **settings)
    assert not found.is_withheld and lift(found)["low"] < 0 < lift(found)["high"]
    switch_off(OFFLINE + "scoring.fitting.MIN_ROWS_FOR_TREES", 10**9)
    linear = decide(frame, **settings)
    assert lift(linear)["low"] > 0 and linear.is_withheld == (scenario == "logger_likes_the_middle")


@pytest.mark.parametrize("scenario", ["dwell_after_click", "last_page", "added_to_cart", "wide_export"])
def test_a_column_that_nobody_named_does_not_sway_the_answer(scenario):
    frame, _ = simulated(scenario)
    found, bare = (evaluate(log_of(each), baseline="A") for each in (frame, frame.filter(["arm", "reward", "date"])))
    assert found.lifts.equals(bare.lifts) and not (found.features or found.policies or found.unit or found.is_withheld)
    assert f"{frame.columns[-1]!r} under `features`" in found.answer and "known before the decision" in found.answer
    rates = frame.groupby("arm")["reward"].mean()
    assert found.actions["rate"].tolist() == pytest.approx(rates.tolist())
    assert lift(found)["lift"] == pytest.approx(rates["B"] - rates["A"])


def test_features_are_all_the_other_columns_only_on_request():
    frame, _ = simulated("noise_features", rows=50)
    assert log_of(frame).describe().feature_columns == ()
    assert log_of(frame, features="all").describe().feature_columns == ("city", "x0", "x1", "x2", "x3")
    assert log_of(frame, ignore=["x1", "x2"]).describe().feature_columns == ("city", "x0", "x3")
    with pytest.raises(BanditError, match="name them in `features`"):
        log_of(frame, categorical=["x0"]).describe()


def test_estimated_propensities_of_many_actions_raise_no_alarm(rng):
    frame = pd.DataFrame({"arm": rng.integers(25, size=15_000), "reward": rng.random(15_000) < 0.1})
    found = decide(frame.assign(x=rng.normal(size=15_000)), "logged", propensity="estimate", features=["x"])
    assert not (found.is_withheld or found.warnings) and "The propensities are estimated" in found.verdict


@pytest.mark.parametrize("knows_every_propensity", [True, False])
def test_balance_seldom_flags_what_the_logger_went_by_and_always_an_outcome(rng, knows_every_propensity):
    flagged, ones, rows = np.zeros(4), np.ones(3000), np.arange(3000)
    for _ in range(100):
        x = np.array([rng.normal(size=3000), rng.random(3000) < 0.003, rng.lognormal(0, 2, 3000)])
        logging = np.where(x[0, :, None] > 0, [0.8, 0.1, 0.1], [0.1, 0.2, 0.7])
        actions = (rng.random((3000, 1)) > logging.cumsum(axis=1)).sum(axis=1)
        sample = Sample(actions, ones, logging[rows, actions], ones, ones, rows, None, np.arange(3), "abc", ())
        known = ActionResiduals.of(actions[:, None] == np.arange(3), logging, ones, ones)
        residuals = known if knows_every_propensity else ActionResiduals.of_sample(sample)
        flagged += [residuals.imbalance(quantile_bins(each)).chance < 0.01 for each in (*x, rng.normal(actions == 1))]
    assert flagged[:3].sum() <= 2 and flagged[3] >= 90
