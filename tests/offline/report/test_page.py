"""The report and the files of `experiment=evaluate`, and what the report of a replay explains."""

import json
from pathlib import Path

import duckdb
import pandas as pd
import pytest

from bandit_lab import BanditError, load_policy
from bandit_lab.analysis.report.page import Report

COLUMNS = ["environment.action=arm", "environment.reward=click", "environment.propensity=p"]


def test_evaluate_answers_and_keeps_labels_as_text(clicks, run, tmp_path):
    labels = {"007": "=1+1", "text": r"$\oops$ [/b]", "video": "<script>x</script>"}
    clicks.replace({"arm": labels}).to_csv(tmp_path / "clicks.csv", index=False)
    model = "evaluate.reward_model={_target_:sklearn.tree.DecisionTreeRegressor,max_depth:2}"
    options = [
        f"environment.path='{tmp_path}/clicks.csv'",
        *COLUMNS,
        model,
        "evaluate.clip=3",
        "environment.features=all",
    ]
    printed = run(tmp_path / "out", "experiment=evaluate", *options)
    assert "Personalise: give <script>x</script> where" in printed and labels["text"] in printed
    estimates = pd.read_csv(tmp_path / "out/estimates.csv")
    assert list(estimates) == ["policy", "estimator", "value", "low", "high", "ess"]
    assert set(estimates["estimator"]) == {"ips", "snips", "dm", "dr", "clipped_ips", "switch_dr"}
    assert {"uniform", "logged", *(f"always:{label}" for label in labels.values())} < set(estimates["policy"])
    page = (tmp_path / "out/report.html").read_text(encoding="utf-8")
    assert "<script>x" not in page and "&lt;script&gt;x" in page
    assert "Features: age" in page and (tmp_path / "out/forest.png").is_file()


def test_evaluate_refuses_an_environment_that_is_no_log(run, tmp_path):
    with pytest.raises(BanditError, match="needs a log"):
        run(tmp_path, "experiment=evaluate", "environment=switching")


def test_the_first_screen_has_each_action_and_no_file_has_an_unused_value(clicks, run, tmp_path):
    clicks.assign(email=[f"u{at % 50}@example.org" for at in range(3000)]).to_csv(tmp_path / "clicks.csv", index=False)
    options = [f"environment.path='{tmp_path}/clicks.csv'", *COLUMNS, "environment.features=all"]
    printed = run(
        tmp_path / "out", "experiment=evaluate", *options, "evaluate.baseline=007", "evaluate.sql_dialect=mysql"
    )
    rows = {line.split()[0]: line.split() for line in printed.split("Further lifts")[0].splitlines() if line.strip()}
    video = clicks[clicks["arm"] == "video"]
    assert rows["video"][1:3] == [f"{len(video):,}", f"{video['click'].mean():.4g}"]
    assert (rows["007"][-1], rows["video"][-1]) == ("baseline", "better")
    assert "`age`" in (tmp_path / "out/policy.sql").read_text(encoding="utf-8")
    assert not [file for file in (tmp_path / "out").rglob("*.*") if file.is_file() and b"@example" in file.read_bytes()]


def test_a_policy_that_sql_cannot_express_is_still_saved(clicks, run, tmp_path):
    clicks.assign(age=clicks["age"].map("{}%".format)).to_csv(tmp_path / "clicks.csv", index=False)
    options = [f"environment.path='{tmp_path}/clicks.csv'", *COLUMNS, "environment.features=[age]"]
    printed = run(tmp_path / "out", "experiment=evaluate", *options, "evaluate.learn=tree")
    assert (
        "The policy is in policy.json. " in printed and "'age'" in printed.partition("policy.json. ")[2].split("\n")[0]
    )
    assert not (tmp_path / "out/policy.sql").exists()


def test_a_run_leads_with_the_decision_and_takes_back_a_policy_that_no_longer_wins(clicks, run, in_tmp):
    clicks.assign(day=pd.date_range("2024-01-01", periods=10).repeat(300), spend=clicks["click"] * 3).to_csv("log.csv")
    roles = "path=log.csv action=arm reward=click propensity=p time=day features=[age,city]"
    command = ["experiment=evaluate", *(f"environment.{each}" for each in roles.split())]
    command += ["evaluate.metrics=[spend]", "evaluate.learn=[]"]
    run(in_tmp / "out", *command, "evaluate.baseline='007'", "evaluate.interval=sequential")
    decision, page = json.loads(Path("out/decision.json").read_text()), Path("out/report.html").read_text()
    action = decision["recommend"].removeprefix("always:")
    assert (
        page.index(f"Give everyone {action}")
        < page.index("lifts.png")
        < page.index("looks.png")
        < page.index("forest.png")
    )
    assert [each["metric"] for each in decision["lifts"]] == ["click", "spend"]
    assert load_policy("out/policy.json").predict(pd.DataFrame(index=[0])).tolist() == [action]
    assert duckdb.sql(f"SELECT {Path('out/policy.sql').read_text()}").fetchall() == [(action,)]
    run(in_tmp / "out", *command, "horizon=60", "evaluate.confidence=0.9999")
    assert json.loads(Path("out/decision.json").read_text())["recommend"] is None
    assert not list(Path("out").glob("policy.*")) and len(pd.read_csv("out/plan.csv")) == 5


def uneven_test(rare_clicks):
    """`sure` gains 0.2 on 1,000 rows. `rare` has only 50, so its lift is much less certain."""
    counts = {"control": (1000, 200), "sure": (1000, 400), "rare": (50, rare_clicks)}
    rows = [(arm, int(at < clicks), n / 2050) for arm, (n, clicks) in counts.items() for at in range(n)]
    return pd.DataFrame(rows, columns=["arm", "click", "p"]).sample(frac=1, random_state=0)


@pytest.mark.parametrize(("rare_clicks", "is_explained"), [(22, True), (15, False)])
@pytest.mark.parametrize("is_cost", [False, True])
def test_a_lift_that_looks_better_than_the_winners_gets_a_reason(run, in_tmp, rare_clicks, is_explained, is_cost):
    uneven_test(rare_clicks).eval("miss = 1 - click").to_csv("log.csv", index=False)
    roles = ["path=log.csv", "action=arm", "propensity=p", "cost=miss" if is_cost else "reward=click"]
    options = [*(f"environment.{each}" for each in roles), "evaluate.baseline=control"]
    printed = run(in_tmp / "out", "experiment=evaluate", *options)
    reason = "The lift of “rare” looks better than that of the recommended policy, “sure”, but"
    page = Path("out/report.html").read_text(encoding="utf-8")
    assert "Give everyone sure." in printed
    assert (reason in printed, reason in page, "looks better" in printed) == (is_explained,) * 3
    assert "always:X gives everyone the action X" in page and "learned:X" not in page


def test_the_figure_marks_the_winner_and_the_page_gives_its_full_name(clicks, run, in_tmp, monkeypatch):
    labels = {}

    def note_labels(report, figure, name, caption):
        labels[name] = [label.get_text() for label in figure.axes[0].get_yticklabels()]

    monkeypatch.setattr(Report, "_save", note_labels)
    clicks.to_csv("log.csv", index=False)
    options = ["environment.path=log.csv", *COLUMNS, "environment.features=[age]", "evaluate.learn=offset_tree"]
    run(in_tmp / "out", "experiment=evaluate", *options, "evaluate.baseline=007")
    assert labels["lifts"][0] == "personalised by a model (recommended)"
    assert sorted(labels["lifts"][1:]) == ["text", "video"]
    assert "“Personalised by a model” is learned:offset_tree." in Path("out/report.html").read_text(encoding="utf-8")


@pytest.mark.parametrize(
    ("outcome", "method", "meaning", "kept"),
    [
        ("reward", "auto", "10% more reward.", "rejection: an event may be kept when"),
        ("cost", "progressive", "10% more cost, and lower is better.", "progressive: every event is kept"),
    ],
)
def test_a_replay_defines_its_terms_before_its_tables(clicks, run, in_tmp, interpreted, outcome, method, meaning, kept):
    clicks.head(300).to_csv("log.csv", index=False)
    roles = ["path=log.csv", "action=arm", "propensity=p", f"{outcome}=click"]
    options = [*(f"environment.{each}" for each in roles), "algorithm=ucb1", "seeds=2", f"replay.method={method}"]
    printed = run(in_tmp / "out", "environment=log", *options)
    order = ["On this log, ", f"So 1.1 means {meaning}", "A bucket is a part of the traffic.", "Means over seeds"]
    assert sorted(order, key=printed.index) == order
    assert f"The method of replay is {kept}" in Path("out/report.html").read_text(encoding="utf-8")
