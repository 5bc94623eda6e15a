import pickle
import subprocess
import sys
import tracemalloc
from dataclasses import dataclass

import numpy as np
import pandas as pd
import pytest
from sklearn.ensemble import RandomForestRegressor
from sklearn.model_selection import GridSearchCV, ShuffleSplit
from sklearn.neighbors import KNeighborsRegressor
from sklearn.svm import LinearSVC
from sklearn.tree import DecisionTreeClassifier, DecisionTreeRegressor, ExtraTreeRegressor

from bandit_lab.core.arrays import ids
from bandit_lab.core.rounds import Rounds
from bandit_lab.errors import BanditError
from bandit_lab.logs.log import Events, Log, LogInfo
from bandit_lab.logs.open_bandit import OpenBanditLog
from bandit_lab.logs.table.log import TableLog
from bandit_lab.logs.vw.log import VwLog
from bandit_lab.offline import batch
from bandit_lab.offline.evaluation import evaluate


def log_of(frame, propensity="p", **options):
    return TableLog(frame, action="arm", reward="click", propensity=propensity, **{"features": "all"} | options)


def estimate(found, policy, estimator="dr"):
    return found.estimates.set_index(["policy", "estimator"]).loc[policy, estimator]


def holds(row, truth):
    return row["low"] <= truth <= row["high"]


def warned(found, words):
    return any(words in warning for warning in found.warnings)


def by_age(rows):
    return np.where(rows["age"] < 40, "video", "text")


def test_it_finds_a_better_policy_that_works_on_new_rows(clicks):
    found = evaluate(log_of(clicks))
    assert found.recommend == "learned:tree" and set(found.diagnostics["rows"]) == {3000}
    assert found.answer.startswith("Personalise: give video where age ≤ 39.5; text where age > 39.5.")
    assert (found.warnings, set(found.features)) == ((), {"age", "city=lima", "city=oslo"})
    for policy, truth in {"uniform": 0.8 / 3, "logged": 0.3, "always:007": 0.1, "always:video": 0.35}.items():
        assert all(holds(estimate(found, policy, name), truth) for name in ("ips", "snips", "dm", "dr"))
    assert estimate(found, "logged").value == pytest.approx(clicks["click"].mean())
    assert ["logged", "always:007"] in found.ranking.to_numpy().tolist()
    new = pd.DataFrame({"city": ["Oslo", "Perth"], "age": [22, 58]})
    for policy in pickle.loads(pickle.dumps(found.policies)).values():
        assert policy.predict(new).tolist() == ["video", "text"]
        assert policy.predict(new, available=[True, False, False]).tolist() == ["007", "007"]
    with pytest.raises(BanditError, match="age"):
        policy.predict(new[["city"]])


def test_every_way_to_supply_a_policy_gives_the_same_estimates(clicks, monkeypatch):
    monkeypatch.setattr(batch, "BATCH_ROWS", 700)
    table = pd.get_dummies(by_age(clicks)).astype(float).assign(**{"007": 0.0})
    frame = clicks.assign(mine=by_age(clicks)).join(table.add_prefix("q_"))
    policies = {
        "column": "mine",
        "labels": by_age,
        "frame": lambda rows: pd.get_dummies(by_age(rows)).astype(float),
        "array": lambda rows: by_age(rows)[:, None] == np.array(["007", "text", "video"]),
    }
    found = evaluate(log_of(frame), policy=policies, probabilities="q_", learn=[])
    expected = np.mean((frame["mine"] == frame["arm"]) * frame["click"] / frame["p"])
    for name in (*policies, "probabilities"):
        assert estimate(found, f"policy:{name}", "ips").value == pytest.approx(expected)
        assert estimate(found, f"policy:{name}").tolist() == pytest.approx(estimate(found, "policy:column").tolist())
    assert set(found.features) == {"age", "city=lima", "city=oslo"}


def test_a_learned_policy_can_be_judged_on_another_log(clicks):
    learned = evaluate(log_of(clicks[:1500]), learn="offset_tree").policies["learned:offset_tree"]
    found = evaluate(log_of(clicks[1500:]), policy={"earlier": learned}, learn=[])
    assert estimate(found, "policy:earlier").low > 0.5


@pytest.mark.parametrize(
    ("settings", "message"),
    [
        ({"policy": "city"}, r"row 1, column 'city': '\w+' is not an action"),
        ({"policy": "mien"}, "Unknown column 'mien'"),
        ({"policy": 3}, "A policy is a column's name"),
        ({"policy": lambda rows: "text"}, "must return an action for each row"),
        ({"probabilities": {"text": "p"}}, "row 1: the probabilities .* sum to 0"),
        ({"probabilities": {"text": "age"}}, "row 1, column 'age': .* is not a probability"),
        ({"probabilities": {"txet": "p"}}, "Did you mean text"),
        ({"learn": ["offset"]}, "Did you mean offset_tree"),
        ({"confidence": 95}, "confidence must be a number strictly between"),
        ({"offset": 2}, "offset must be a number between 0 and 1"),
        ({"fold": 2}, "Did you mean folds"),
        ({"reward_model": "forest"}, "reward_model must be a scikit-learn estimator"),
        ({"reward_model": lambda contexts: contexts}, "reward_model gave a table of shape"),
        ({"classifier": DecisionTreeRegressor()}, "classifier must be a scikit-learn classifier"),
        ({"propensity_model": LinearSVC()}, "has no predict_proba"),
    ],
)
def test_bad_settings_get_a_short_message(clicks, settings, message):
    with pytest.raises(BanditError, match=message):
        evaluate(log_of(clicks[:100]), **settings)


def test_a_winner_among_fifty_policies_tuned_on_coin_flips_is_worth_a_half():
    rng = np.random.default_rng(0)
    frame = pd.DataFrame(rng.random((3000, 3))).add_prefix("x")
    frame = frame.assign(arm=rng.integers(2, size=3000), click=rng.integers(2, size=3000))
    tuner = GridSearchCV(ExtraTreeRegressor(), {"random_state": range(50)}, cv=ShuffleSplit(1, random_state=0))
    found = evaluate(log_of(frame, "uniform"), reward_model=tuner, learn="argmax_regression", confidence=0.999)
    chosen = found.policies["learned:argmax_regression"].predict(frame) == frame["arm"].astype(str)
    scored = estimate(found, "learned:argmax_regression")
    assert holds(scored, 0.5)
    assert not holds(scored, frame["click"][chosen].mean()), "scoring on the rows it learned from would flatter it"
    assert found.answer.startswith("This log cannot rank")


def test_a_result_depends_on_the_seed_and_not_on_the_batches(clicks, monkeypatch):
    def run(seed):
        return evaluate(log_of(clicks), seed, reward_model=RandomForestRegressor(3), learn="offset_tree").estimates

    first = run(0)
    monkeypatch.setattr(batch, "BATCH_ROWS", 701)
    pd.testing.assert_frame_equal(run(0), first)
    assert not np.allclose(run(1)["value"], first["value"])


def test_a_horizon_reads_only_the_first_events(clicks):
    found = evaluate(log_of(clicks), horizon=1234, policy=by_age, learn=[])
    assert set(found.diagnostics["rows"]) == {1234}
    assert estimate(found, "logged").value == pytest.approx(clicks["click"][:1234].mean())


def test_a_policy_that_the_log_never_follows_cannot_be_told():
    frame = pd.DataFrame({"arm": ["A"] * 10, "click": 1, "p": 1.0})
    found = evaluate(log_of(frame, actions=["A", "B"]))
    assert np.isnan(estimate(found, "always:B", "ips").value)
    assert estimate(found, "always:B")[["low", "high", "ess"]].tolist() == [0, 1, 0]
    assert warned(found, "This log cannot tell what always:B would earn")
    assert warned(found, "Missing overlap") and holds(estimate(found, "uniform", "snips"), 0.5)


def test_one_row_with_a_given_model():
    log = log_of(pd.DataFrame({"arm": ["A"], "click": 0, "p": 0.5}))
    found = evaluate(log, reward_model=lambda contexts: np.full((len(contexts), 1), 0.8))
    assert [estimate(found, "always:A", name).value for name in ("ips", "dm", "dr")] == pytest.approx([0, 0.8, -0.8])
    assert not found.policies and warned(
        evaluate(log_of(pd.DataFrame({"arm": "A", "click": 0, "p": 1, "x": [1, 2]}))), "too short"
    )
    assert estimate(evaluate(log), "always:A", "ips").value == 0


def test_rounded_propensities_show_in_the_mean_weight():
    frame = pd.DataFrame({"arm": np.arange(800) % 80, "click": np.arange(800) % 3 // 2, "p": 0.01})
    found = evaluate(log_of(frame), learn=[], constants=5)
    assert found.is_withheld and "mean importance weight is 1.25" in found.verdict
    found = evaluate(log_of(frame, "uniform"), learn=[], constants=5)
    assert warned(found, "Only the 5 commonest of 80") and found.estimates["policy"].nunique() == 7


def test_sampling_weights_and_pools_are_respected():
    rows = [("A", 1, "A B", 1), ("B", 0, "A B", 1), ("B", 1, "B C", 4), ("C", 0, "B C", 4)]
    frame = pd.DataFrame(rows * 5, columns=["arm", "click", "pool", "w"]).assign(pool=lambda f: f["pool"].str.split())
    log = log_of(frame, "uniform", pool="pool", weight="w")
    found = evaluate(log, learn=[])
    values = [estimate(found, f"always:{action}", "ips").value for action in "ABC"]
    assert values == pytest.approx([0.2 * 1 + 0.8 * 0.5, 0.8, 0.2 * 0.5])
    assert warned(found, "plays uniformly")
    with pytest.raises(BanditError, match=r"row 3.*not in that event's pool"):
        evaluate(log, policy=lambda rows: ["A"] * len(rows))


def test_estimated_propensities_undo_confounding():
    rng = np.random.default_rng(0)
    old = rng.random(6000) < 0.5
    treated = rng.random(6000) < np.where(old, 0.9, 0.1)
    click = rng.random(6000) < np.where(old, 0.2, 0.7) + 0.1 * treated
    frame = pd.DataFrame({"old": old, "arm": np.where(treated, "drug", "none"), "click": click}).astype({"click": int})
    log, settings = log_of(frame, "estimate"), {"learn": "offset_tree", "propensity_model": DecisionTreeClassifier()}
    found = evaluate(log, **settings)
    assert click[treated].mean() < 0.4 and "propensities are estimated" in found.verdict
    assert all(holds(estimate(found, "always:drug", name), 0.55) for name in ("ips", "snips", "dr"))
    floored = evaluate(log, tau=0.4, **settings)
    assert estimate(floored, "always:drug", "ips").value == pytest.approx(0.5 * 0.3 + 0.5 * 0.8 / 4, abs=0.03)
    assert holds(estimate(floored, "always:drug", "ips"), 0.55) and warned(floored, "Missing overlap")


@pytest.mark.parametrize("share", [1.0, 0.1], ids=["determines", "implies"])
def test_a_second_outcome_does_not_sway_the_answer(clicks, share):
    rng = np.random.default_rng(1)
    spend = clicks["click"] * (rng.random(3000) < share) * rng.lognormal(size=3000)
    found, expected = (evaluate(log_of(frame, features=None)) for frame in (clicks.assign(spend=spend), clicks))
    assert found.features == () and found.lifts.equals(expected.lifts) and "'spend' under `features`" in found.answer


def test_costs_become_rewards(tmp_path, interpreted):
    (tmp_path / "log.vw").write_text("1:-1:0.5 | x\n2:0:0.5 | x\n")
    assert estimate(evaluate(VwLog(tmp_path / "log.vw")), "always:1", "ips").value == 1


def test_regression_learns_from_action_features_that_change(tmp_path, interpreted):
    draws, examples = np.random.default_rng(0).integers(2, size=(300, 2)), []
    for good, shown in draws:
        lines = [f"{f'0:{-int(a == good)}:0.5 ' * int(a == shown)}| quality:{int(a == good)}\n" for a in range(2)]
        examples.append("".join(lines))
    (tmp_path / "log.vw").write_text("\n".join(examples))
    log = VwLog(tmp_path / "log.vw", adf=True)
    found, first = evaluate(log, learn="argmax_regression"), next(log.events()).rounds
    assert estimate(found, "learned:argmax_regression", "snips").value == 1
    policy = found.policies["learned:argmax_regression"]
    assert policy.predict([[1.0]], action_features=first.action_features[:1]).tolist() == [policy.actions[draws[0, 0]]]
    with pytest.raises(BanditError, match="needs action_features"):
        policy.predict([[1.0]])


@pytest.mark.parametrize(
    ("logger", "expected"), [("random", (0.0046, 0.0046, 10_000)), ("bts", (0.003009, 0.003189, 655.7))]
)
def test_the_open_bandit_sample_cannot_rank_policies(logger, expected):
    found = evaluate(OpenBanditLog(logger), learn="weighted_classification")
    ips, snips = (estimate(found, "uniform", name) for name in ("ips", "snips"))
    assert (round(ips.value, 6), round(snips.value, 6), round(ips.ess, 1)) == expected
    assert found.answer.startswith("This log cannot rank") and warned(found, "rows earned a reward")


@dataclass
class CoinFlips(Log):
    blocks: int

    def describe(self):
        return LogInfo(2000 * self.blocks, tuple("abcdefghij"), ("constant",), 10, True, 0.1, "", simulated=True)

    def events(self, seed=0):
        rng, ones = np.random.default_rng(seed), np.ones(2000)
        for _ in range(self.blocks):
            yield Events(Rounds.of(10), ids(rng.integers(10, size=2000)), rng.random(2000).round(), ones / 10, ones)


def test_memory_does_not_grow_with_the_log():
    def peak(blocks):
        tracemalloc.start()
        try:
            evaluate(CoinFlips(blocks), fit_rows=1000, constants=2, learn="weighted_classification")
            return tracemalloc.get_traced_memory()[1]
        finally:
            tracemalloc.stop()

    assert peak(30) < 1.5 * peak(3)


def test_a_log_may_be_named_and_costing_is_announced():
    found = evaluate(
        "open_bandit", np.int64(0), horizon=3e2, learn=[], constants=0, reward_model=KNeighborsRegressor(2)
    )
    assert found.diagnostics["rows"][0] == 300 and any("trained by costing" in each for each in found.warnings)


def test_rare_categories_do_not_crowd_a_true_segment_out_of_the_tree():
    rng = np.random.default_rng(0)
    age, is_b = rng.integers(20, 60, 40_000), rng.random(40_000) < 0.5
    frame = pd.DataFrame({"arm": np.where(is_b, "b", "a"), "age": age, "shop": rng.integers(90, size=40_000)})
    frame["click"] = rng.random(40_000) < 0.3 + is_b * np.where(age < 25, -0.2, 0.4)
    found = evaluate(log_of(frame, "uniform", categorical=["shop"]), learn="tree")
    assert found.verdict.startswith("Personalise: give a where age ≤ 24.5; b where age > 24.5.")


def test_a_saved_policy_is_judged_on_a_log_that_names_no_features(clicks):
    saved = evaluate(log_of(clicks[:1500]), learn="tree").policy
    found = evaluate(log_of(clicks[1500:], features=None), policy={"saved": saved})
    assert found.recommend == "policy:saved" and estimate(found, "policy:saved").low > 0.5
    again = evaluate(log_of(clicks[1500:]), policy={"saved": saved}, learn="tree")
    assert again.recommend == "policy:saved" and "not clearly ahead" not in again.verdict


def test_sqlglot_is_imported_only_for_sql_and_an_evaluation_imports_nothing_of_the_report():
    program = """
import sys, bandit_lab.offline.export.learned
assert "sqlglot" not in sys.modules
import bandit_lab.experiments.evaluate.measure
assert not {"matplotlib", "bandit_lab.analysis"} & sys.modules.keys()
"""
    subprocess.run([sys.executable, "-c", program], check=True)
