"""The report's text, tables and files, in the order of the page: the verdict, then the estimates behind it."""

import json
import math

import numpy as np
import pandas as pd

from bandit_lab.analysis.evaluation import figures
from bandit_lab.analysis.report.page import Report
from bandit_lab.analysis.report.text import to_csv
from bandit_lab.analysis.results.run import Results
from bandit_lab.core.wording import joined, percent, rounded
from bandit_lab.offline.names import CONSTANT, LEARNED, LOGGED, SUPPLIED, UNIFORM, called, interval_called, row_label
from bandit_lab.offline.result import EvaluationRecord

MAX_DRAWN, MAX_PRINTED = 40, 10
"""The most constant policies in a figure, and in a table that the terminal shows."""
RELATIVE = "The column relative is the lift as a share of the baseline: 0.18 means +18%, and 1.18 means +118%."
ESTIMATORS_EXPLAINED = (
    "IPS weights each logged reward by its inverse propensity, and SNIPS normalises those weights. DM trusts a model "
    "of the reward. DR (doubly robust) corrects that model by IPS."
)


def write_report(results: Results, report: Report) -> None:
    row, *others = results.measurements().to_dict("records")
    found = EvaluationRecord.from_row(row)
    where = ", on a simulated log" if found.simulated else ""
    intervals = f"{interval_called(found.confidence, found.interval)}s{where}"
    _write_decision_files(found, report)
    report.text(f"{found.verdict} {_where_the_policy_is(found)}".strip(), show=True)
    _overview(found, report, intervals)
    for warning in found.warnings:
        report.note(warning)
    if others:
        report.note("Only the first evaluation of this run is reported. Another seed only splits the rows differently.")
    if len(found.fading):
        figures.draw_fading(found.fading, report)
    if found.is_withheld:
        report.text("The tables below rest on what the audit found to be false. They are for looking into the log.")
    else:
        _lifts_and_segments(found, report, intervals)
    if found.feature_columns:
        report.text(f"Features: {joined(found.feature_columns, MAX_DRAWN)}.")
    _full_tables(found, report, intervals)


def _write_decision_files(found: EvaluationRecord, report: Report) -> None:
    own = found.lifts[found.lifts["policy"] == found.recommend].to_json(orient="records", double_precision=15)
    keys = ("recommend", "baseline", "answer", "confidence", "interval", "warnings")
    content = {key: getattr(found, key) for key in keys} | {"lifts": json.loads(own)}
    report.file("decision.json", json.dumps(content, indent=1, ensure_ascii=False) + "\n")
    if found.policy_json:
        report.file("policy.json", found.policy_json)
    if found.sql:
        report.file("policy.sql", found.sql)


def _where_the_policy_is(found: EvaluationRecord) -> str:
    if found.policy_json and found.sql:
        return "The policy is in policy.json, and as SQL in policy.sql."
    if found.policy_json:
        return f"The policy is in policy.json. {found.why_no_sql or ''}"
    if found.recommend and found.recommend.startswith((SUPPLIED, LEARNED)):
        return "The policy rests on a model or a column of yours, which has no open format, so it is not saved."
    return ""


def _overview(found: EvaluationRecord, report: Report, intervals: str) -> None:
    """Each action's units and rate, and its lift."""
    report.file("actions.csv", to_csv(found.actions))
    rows, cut = found.actions, ""
    if len(rows) > MAX_PRINTED:
        rows = rows.sort_values("low", ascending=found.is_cost, kind="stable")
        cut = f" The first {MAX_PRINTED} of {len(rows):,} actions; actions.csv has all."
    rows = rows.sort_values("verdict", key=lambda verdicts: verdicts != "baseline", kind="stable").head(MAX_PRINTED)
    counts = {"decisions": rows["decisions"]}
    if (rows["units"] != rows["decisions"]).any():
        counts = {f"units ({found.unit or 'rows'})": rows["units"]} | counts
    shown = pd.DataFrame({"action": rows["action"], **counts, f"mean {found.lifts['metric'].iloc[0]}": rows["rate"]})
    caption = "What each action got."
    if not found.is_withheld:
        shown = shown.assign(**_lifts_as_text(rows))
        caption = (
            f"What each action got, and the lift over {called(found.baseline)} of giving it to everyone, with "
            f"{intervals} that allow for the number of comparisons."
        )
    report.table("overview", shown, caption + cut, show=True)


def _lifts_and_segments(found: EvaluationRecord, report: Report, intervals: str) -> None:
    baseline, reward, leading = called(found.baseline), found.lifts["metric"].iloc[0], _leading_lifts(found)
    # The overview has already shown each constant policy's lift in the reward.
    if len(rows := leading[~leading["policy"].str.startswith(CONSTANT) | (leading["metric"] != reward)]):
        shown = pd.DataFrame({"policy": rows["policy"].map(row_label), "outcome": rows["metric"]})
        shown = shown.assign(**_lifts_as_text(rows))
        caption = f"Further lifts over {baseline}, with {intervals}."
        if rows["policy"].str.startswith(LEARNED).any():
            caption += " To be recommended, personalising must also clearly beat the best single action."
        report.table("further", shown, caption, show=True)
    drawn, cut = _shortlist(_ranked_lifts(found), MAX_DRAWN)
    if reason := _why_a_larger_lift_lost(found, drawn):
        report.text(reason, show=True)
    if len(found.segments) > 1:
        caption = "Who gets what, and each segment's lift. Segments that were found in this log look a little too good."
        report.table("segments", found.segments, caption, show=True)
    if found.lifts["low"].notna().any() and len(drawn):
        caption = f"The lifts per decision, with {intervals} that allow for the number of comparisons.{cut}"
        figures.draw_lifts(found, drawn[["policy"]], report, caption)
    if len(found.looks):
        figures.draw_looks(found.looks, report, f"lift in {reward} over {baseline}", intervals)
    if found.baseline == LOGGED:
        report.text("To measure the lifts against a control instead, name its action as evaluate.baseline.")


def _why_a_larger_lift_lost(found: EvaluationRecord, drawn: pd.DataFrame) -> str:
    """Why the policies in `drawn` that look better than the recommended one, which is its first row, are not chosen."""
    if found.recommend is None:
        return ""
    gains = -drawn["lift"] if found.is_cost else drawn["lift"]
    looks_better = (gains > gains.iloc[0]) & ~np.isclose(gains, gains.iloc[0], atol=0)
    clearly_better = found.ranking.loc[found.ranking["worse"] == found.recommend, "better"]
    rivals = drawn.loc[looks_better & ~drawn["policy"].isin(clearly_better), "policy"]
    if rivals.empty:
        return ""
    names = joined(f"“{row_label(name)}”" for name in rivals)
    subject = f"The lift of {names} looks" if len(rivals) == 1 else f"The lifts of {names} look"
    return (
        f"{subject} better than that of the recommended policy, “{row_label(found.recommend)}”, but this log does not "
        "show a clear difference. The recommendation goes to the gain that is surest, and to a personalised policy "
        "only if it is clearly ahead."
    )


def _names_explained(found: EvaluationRecord) -> str:
    """The key to the candidates' names in the full tables and the files."""
    names = pd.Series(found.estimates["policy"].unique())
    meanings = {
        LOGGED: f"{LOGGED} is what the log did",
        UNIFORM: f"{UNIFORM} picks an action at random",
        CONSTANT: f"{CONSTANT}X gives everyone the action X",
        SUPPLIED: f"{SUPPLIED}X is a policy of yours",
        LEARNED: f"{LEARNED}X is a personalised policy that the method X learned from this log",
    }
    used = [meaning for prefix, meaning in meanings.items() if names.str.startswith(prefix).any()]
    key = f"The tables below and the files list every candidate by its full name: {'; '.join(used)}."
    learned = [name for name in _ranked_lifts(found)["policy"] if name.startswith(LEARNED)]
    if learned and not found.is_withheld:
        key += f" “{row_label(learned[0]).capitalize()}” is {learned[0]}."
    return key


def _full_tables(found: EvaluationRecord, report: Report, intervals: str) -> None:
    leading = _leading_lifts(found)[["policy", "metric", "lift", "low", "high", "relative", "verdict"]]
    report.file("leading.csv", to_csv(leading))
    if len(found.segments) <= 1:
        report.file("segments.csv", to_csv(found.segments))
    if len(found.plan):
        caption = f"The decisions in all (rows) that would detect each lift, in traffic like this log's. {RELATIVE}"
        report.table("plan", found.plan, caption)
    else:
        report.file("plan.csv", to_csv(found.plan))
    report.text(_names_explained(found))
    caption = f"Every lift, with {intervals}. {RELATIVE}"
    report.table("lifts", found.lifts[["policy", "verdict", *found.lifts.columns[1:-1]]], caption)
    mean = "mean cost" if found.is_cost else "mean reward"
    if not found.is_withheld:
        names = dict.fromkeys([found.baseline, *_ranked_lifts(found)["policy"]])
        drawn, cut = _shortlist(pd.DataFrame({"policy": list(names)}), MAX_DRAWN)
        caption = f"What each policy would get, by each estimator. {ESTIMATORS_EXPLAINED}{cut}"
        figures.draw_estimates(found.estimates, drawn, report, caption, f"{mean}, {intervals}")
    caption = f"The {mean} per decision, with {intervals}. ess is the effective sample size."
    report.table("estimates", found.estimates, caption)
    report.table("ranking", found.ranking, "The comparisons that hold after a correction for their number.")
    caption = (
        "Importance weights. Their mean should be near 1; possible_weight is the largest that the intervals allow "
        "for; missing is the most of a policy's choices that the log may not reach."
    )
    report.table("diagnostics", found.diagnostics, caption)


def _ranked_lifts(found: EvaluationRecord) -> pd.DataFrame:
    """The lifts in the reward: the recommended policy, the actions and the user's own, and one learned policy.

    Each group is in order of its intervals' worse ends, so that a lucky estimate from a few rows does not head it.
    """
    lifts = found.lifts[found.lifts["verdict"] != ""]
    lifts = lifts.sort_values("high" if found.is_cost else "low", ascending=found.is_cost, kind="stable")
    lifts = lifts.sort_values("policy", key=lambda names: names != found.recommend, kind="stable")
    names = lifts["policy"]
    is_learned, is_recommended = names.str.startswith(LEARNED), names == found.recommend
    best_learned = lifts[is_learned & (is_learned.cumsum() == 1) & ~is_recommended]
    return pd.concat([lifts[is_recommended | names.str.startswith((CONSTANT, SUPPLIED))], best_learned])


def _leading_lifts(found: EvaluationRecord) -> pd.DataFrame:
    """The first of the ranked lifts, then the recommended policy's in each further metric."""
    in_metrics = found.lifts[(found.lifts["policy"] == found.recommend) & (found.lifts["verdict"] == "")]
    return pd.concat([_shortlist(_ranked_lifts(found), MAX_PRINTED)[0], in_metrics])


def _shortlist(table: pd.DataFrame, most: int) -> tuple[pd.DataFrame, str]:
    """The table with at most so many constant policies, and a sentence about any that were cut."""
    constant = table["policy"].str.startswith(CONSTANT)
    cut = f" Of {constant.sum()} constant policies, the {most} that are most surely good."
    return table[~constant | (constant.cumsum() <= most)], cut if constant.sum() > most else ""


def _lifts_as_text(rows: pd.DataFrame) -> dict[str, list[str]]:
    """Columns for a table, with each number rounded to suit the width of its interval."""
    lifts, intervals = [], []
    for value, low, high, share in rows[["lift", "low", "high", "relative"]].to_numpy(float).tolist():
        if math.isnan(width := high - low):
            lift, interval = "" if math.isnan(value) else f"{value:.3g}", ""
        else:
            lift, interval = rounded(value, width), f"{rounded(low, width)} to {rounded(high, width)}"
        lifts.append(f"{lift} ({percent(share)})" if math.isfinite(share) else lift)
        intervals.append(interval)
    return {"lift": lifts, "interval": intervals, "verdict": list(rows["verdict"])}
