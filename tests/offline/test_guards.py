import numpy as np
import pandas as pd
import pytest
from bandit_lab.experiments.decisions import measure

from bandit_lab import TableLog, evaluate
from bandit_lab.offline import suspects
from bandit_lab.offline.batch import Contexts, LoggedBatch


def decide(frame, propensity="uniform", learn=(), **options):
    return evaluate(TableLog(frame, "arm", "reward", propensity, **options), learn=learn)


@pytest.fixture
def rng():
    return np.random.default_rng(0)


@pytest.mark.parametrize(("name", "spell"), [("user_id", int), ("who", "u{}".format), ("code", int)])
def test_an_id_that_repeats_is_named_and_becomes_the_unit(rng, name, spell):
    frame, _ = measure.returning_users(rng, 5000)
    frame = frame.drop(columns="user").assign(**{name: frame["user"].map(spell)})
    found, declared = decide(frame), decide(frame, unit=name)
    assert f"'{name}' is an id that repeats" in found.answer and found.features == declared.features == ()
    assert declared.warnings == () and found.lifts.equals(declared.lifts)
    listed = decide(frame, features=[name])
    assert listed.features and "intervals are too narrow" in listed.answer


def test_an_id_with_a_new_draw_on_each_visit_is_only_left_out(rng):
    frame, _ = measure.independent_rows(rng, 3000)
    found = decide(frame.assign(user_id=rng.integers(300, size=3000), age=rng.integers(18, 80, 3000)))
    assert found.features == ("age",) and "name it as `unit`" in found.answer
    assert decide(frame.assign(user_id=range(3000))).warnings == ()


@pytest.mark.parametrize("propensity", ["uniform", "estimate"])
def test_a_copy_of_the_action_is_left_out(rng, propensity):
    frame, _ = measure.independent_rows(rng, 3000, 0.1)
    found = decide(
        frame.assign(page=np.where((frame["arm"] == "A") ^ (rng.random(3000) < 0.01), "old", "new")), propensity
    )
    assert found.recommend == "always:B" and "'page' is a copy of the action" in found.caveats[0]
    assert not any("Do not trust" in warning for warning in found.warnings)


def test_an_outcome_among_the_features_does_not_sway_the_verdict_unless_it_is_listed(rng):
    treated = rng.random(20_000) < 0.5
    visit = rng.random(20_000) < 0.1 + 0.1 * treated
    frame = measure.clicks(rng, treated, 0.02 + 0.2 * visit, visit=1 * visit, age=rng.normal(size=20_000))
    found, clean, listed = decide(frame), decide(frame, ignore=["visit"]), decide(frame, features=["visit", "age"])
    assert "'visit' predicts the randomised action" in found.answer and found.features == ("age",)
    pd.testing.assert_frame_equal(found.lifts, clean.lifts)
    assert (found.recommend, listed.recommend) == ("always:B", None) and "listed in `features`" in listed.answer


def test_a_confounder_stays_when_propensities_are_estimated(rng):
    risk = rng.normal(size=2000)
    found = decide(measure.clicks(rng, rng.random(2000) < 1 / (1 + np.exp(-risk)), risk > 0, risk=risk), "estimate")
    assert (found.recommend, found.features) == (None, ("risk",)) and "risk" not in " ".join(found.warnings)


@pytest.mark.parametrize("time", ["day", None])
def test_a_ramp_up_that_is_called_uniform_gets_no_verdict(rng, time):
    found = decide(measure.ramp_up(rng, 14_000)[0], time=time)
    assert (found.recommend, len(found.ranking)) == (None, 0) and "propensity=estimate" in found.answer


def test_the_probability_of_one_action_is_recognised_and_then_read(rng):
    p = rng.uniform(0.7, 0.9, 2000)
    frame = measure.clicks(rng, rng.random(2000) < p, 0.3, ps=p)
    assert "set propensity_of='B'" in decide(frame, "ps").answer
    right = frame.assign(ps=np.where(frame["arm"] == "B", p, 1 - p))
    assert (
        decide(frame, "ps", propensity_of="B").lifts.equals(decide(right, "ps").lifts)
        and not decide(right, "ps").warnings
    )


def test_estimated_propensities_of_many_actions_raise_no_alarm(rng):
    frame = pd.DataFrame({"arm": rng.integers(25, size=30_000), "reward": rng.random(30_000) < 0.1})
    (warning,) = decide(frame.assign(x=rng.normal(size=30_000)), "estimate").warnings
    assert warning.startswith("The propensities are estimated")


@pytest.mark.parametrize("knows_every_propensity", [True, False])
def test_balance_seldom_flags_what_the_logger_went_by_and_always_an_outcome(rng, knows_every_propensity):
    flagged = np.zeros(4)
    for _ in range(100):
        x = np.column_stack([rng.normal(size=3000), rng.random(3000) < 0.003, rng.lognormal(0, 2, 3000)])
        logging = np.where(x[:, :1] > 0, [0.8, 0.1, 0.1], [0.1, 0.2, 0.7])
        actions = (rng.random((3000, 1)) > logging.cumsum(axis=1)).sum(axis=1)
        contexts = Contexts.of(3, np.column_stack([x, rng.normal(actions == 1)]))
        batch = LoggedBatch.of(contexts, actions, np.zeros(3000), logging[np.arange(3000), actions])
        flagged += suspects.unbalanced(batch, logging if knows_every_propensity else None)
    assert flagged[:3].sum() <= 2 and flagged[3] >= 90


def test_a_place_that_swayed_the_logger_is_no_id(rng):
    store = rng.integers(40, size=6000)
    frame = measure.clicks(
        rng, rng.random(6000) < np.where(store < 20, 0.1, 0.9), 0.2 + 0.3 * (store >= 20), store_id=store
    )
    found = decide(frame, "estimate", categorical=["store_id"])
    assert (found.recommend, len(found.features), len(found.warnings)) == (None, 40, 1)


def test_a_few_stores_and_a_row_of_totals_for_each_user_are_units_too(rng):
    store = np.arange(16).repeat(100)
    found = decide(measure.clicks(rng, store % 2 == 0, rng.random(16)[store], store_id=store))
    assert "'store_id' is an id that repeats" in found.answer and found.plan.empty
    users = pd.DataFrame({"user_id": range(400), "arm": rng.integers(2, size=400), "n": rng.integers(1, 60, 400)})
    log = TableLog(users.assign(k=rng.binomial(users["n"], 0.2)), "arm", None, "uniform", count="n", successes="k")
    (caveat,) = evaluate(log, learn=[]).caveats
    assert "'user_id' is an id that repeats" in caveat


def test_a_rate_with_a_count_and_shares_that_the_rows_belie_are_pointed_out(rng):
    assert (
        "`successes`" in decide(pd.DataFrame({"arm": ["A", "B"], "n": 1000, "reward": [0.03, 0.031]}), count="n").answer
    )
    found = decide(measure.independent_rows(rng, 3000, 0.2)[0], {"A": 0.9, "B": 0.1})
    assert found.recommend is None and "where about 300 are expected" in found.answer


def test_a_policy_of_the_users_still_sees_the_id_and_an_anonymous_row_stands_alone(rng):
    frame, _ = measure.returning_users(rng, 4000)
    frame["user"] = frame["user"].where(frame["user"] < 150)
    by_id = {"mine": lambda rows: np.where(rows["user"] < 50, "A", "B")}
    found = evaluate(TableLog(frame, "arm", "reward", "uniform", unit=None), policy=by_id, learn=[], fit_rows=1)
    assert "policy:mine" in set(found.lifts["policy"])
    ((_, details),) = TableLog(frame, "arm", "reward", "uniform", unit="user").detailed_events()
    assert len(set(details.units)) == 150 + frame["user"].isna().sum()
