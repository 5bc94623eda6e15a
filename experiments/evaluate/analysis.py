"""Which policy should I deploy? The decision first, then the estimates behind it and whether the log can be trusted."""

import json
import textwrap
from typing import Any

import pandas as pd
from matplotlib.axes import Axes

from bandit_lab import Report, Results
from bandit_lab.analysis import plot_forest, series_style

LOGGED, CONSTANT = "logged", "always:"
MAX_DRAWN, MAX_PRINTED, MAX_METRICS_DRAWN = 40, 10, 8
COLOURS = {"better": "#0072B2", "worse": "#D55E00", "unclear": "#777777", "": "#333333"}
LEGEND = {"better": "clearly better", "worse": "clearly worse", "unclear": "could be chance"}
SHOWN = ["policy", "metric", "lift", "low", "high", "relative", "verdict"]
Found = dict[str, Any]


def analyse(results: Results, report: Report) -> None:
    found, *others = results.measurements().to_dict("records")
    found |= {name: None for name in ("recommend", "policy_json", "policy_sql") if not isinstance(found[name], str)}
    kind = "sequential intervals" if found["interval"] == "sequential" else "intervals"
    intervals = f"{100 * found['confidence']:g}% {kind}" + (", on a simulated log" if found["simulated"] else "")
    report.text(f"{found['verdict']} {hand_over(found, report)}".strip(), show=True)
    for caveat in found["caveats"]:
        report.note(caveat)
    decision(found, report, intervals)
    for warning in found["warnings"][len(found["caveats"]) :]:
        report.note(warning)
    if others:
        report.note("Only the first evaluation of this run is reported. Another seed only splits the rows differently.")
    report.text(f"Features used: {', '.join(found['features']) or 'none'}.")
    estimators(found, report, intervals)


def hand_over(found: Found, report: Report) -> str:
    """Write the decision and the policy, and say where the policy is."""
    lifts = pd.DataFrame(found["lifts"])
    own = json.loads(lifts[lifts["policy"] == found["recommend"]].to_json(orient="records", double_precision=15))
    content = {name: found[name] for name in ("recommend", "baseline", "answer", "confidence", "interval", "warnings")}
    report.file("decision.json", json.dumps(content | {"lifts": own}, indent=1, ensure_ascii=False) + "\n")
    if found["policy_json"]:
        report.file("policy.json", found["policy_json"])
    if found["policy_sql"]:
        report.file("policy.sql", found["policy_sql"])
    if found["policy_json"]:
        return "The policy is in policy.json" + (", and as SQL in policy.sql." if found["policy_sql"] else ".")
    is_users = str(found["recommend"]).startswith(("policy:", "learned:"))
    return "The policy rests on a model or a column of yours, which has no open format, so it is not saved." * is_users


def decision(found: Found, report: Report, intervals: str) -> None:
    lifts, segments, plan, looks = (pd.DataFrame(found[name]) for name in ("lifts", "segments", "plan", "looks"))
    baseline, metrics = found["baseline"].removeprefix(CONSTANT), list(lifts["metric"].unique())
    main = lifts[lifts["metric"] == metrics[0]]
    main = main.sort_values("high" if found["is_cost"] else "low", ascending=found["is_cost"], kind="stable")
    main = main.sort_values("policy", key=lambda names: importance(names, found["recommend"]), kind="stable")
    drawn, cut = shortlist(main[["policy"]], MAX_DRAWN)
    caption = f"The lifts per decision, with {intervals}. Colours allow for the number of candidates.{cut}"
    columns = min(len(metrics), MAX_METRICS_DRAWN, 3)
    shape = -(-min(len(metrics), MAX_METRICS_DRAWN) // columns), columns
    with report.figure("lifts", caption, *shape, (6.4 if columns == 1 else 4.2, 1.5 + 0.3 * len(drawn))) as axes:
        for at, (ax, metric) in enumerate(zip(axes, metrics[:MAX_METRICS_DRAWN], strict=False)):
            draw_lifts(drawn.merge(lifts[lifts["metric"] == metric]), ax, found["recommend"])
            better = "\n(lower is better)" if found["is_cost"] and at == 0 else ""
            ax.set_xlabel(label(f"lift in {metric} over {baseline}") + better)
            ax.tick_params(labelleft=at % columns == 0)
    if len(looks):
        draw_looks(looks, report, f"lift in {metrics[0]} over {baseline}", intervals)
    leading = shortlist(main[main["policy"].str.startswith((CONSTANT, "policy:"))], MAX_PRINTED)[0]["policy"]
    leading = [found["recommend"], *leading, *main["policy"][main["policy"].str.startswith("learned:")][:1]]
    guardrails = lifts[(lifts["policy"] == found["recommend"]) & (lifts["metric"] != metrics[0])]
    shown = pd.concat([main[main["policy"].isin(leading)], guardrails])[SHOWN]
    report.table("leading", shown, f"The leading lifts over {baseline}, with {intervals}.", show=True)
    if len(segments):
        caption = "Who gets what, and each segment's lift. Segments that were found in this log look a little too good."
        report.table("segments", segments, caption, show=len(segments) > 1)
    report.table("plan", plan, "The decisions in all that would detect each lift, in traffic like this log's.")
    if found["baseline"] == LOGGED:
        report.text("To measure the lifts against a control instead, name its action as evaluate.baseline.")
    report.table(
        "lifts", lifts, f"Every lift, with {intervals}. The corrected ones allow for the number of candidates."
    )


def importance(names: pd.Series, recommended: str | None) -> pd.Series:
    """The recommended policy comes first, and mixtures and learned policies last."""
    return (names != recommended) * (1 + ~names.str.startswith((CONSTANT, "policy:")))


def label(text: str) -> str:
    return series_style(textwrap.fill(textwrap.shorten(text, 90, placeholder="…"), 48))["label"]


def draw_lifts(lifts: pd.DataFrame, ax: Axes, recommended: str | None) -> None:
    plot_forest(lifts.assign(estimator="dr"), ax, value="lift")
    ax.collections[0].set_color([COLOURS[verdict] for verdict in lifts["verdict"]])
    ax.lines[0].remove()
    for verdict, own in lifts.groupby("verdict"):
        ax.plot(own["lift"], own.index, "o", color=COLOURS[str(verdict)], label=LEGEND.get(str(verdict)))
    ax.axvline(0, color="0.3", linewidth=1, linestyle=":")
    if recommended:
        ax.get_yticklabels()[0].set_fontweight("bold")
    if lifts["verdict"].any():
        ax.legend(
            loc="lower center", bbox_to_anchor=(0.5, 1), ncols=3, title="against the baseline", title_fontsize="small"
        )
    elif legend := ax.get_legend():
        legend.remove()


def draw_looks(looks: pd.DataFrame, report: Report, measure: str, intervals: str) -> None:
    caption = f"The lifts at each look, with {intervals} that allow for every look and every candidate."
    report.table("looks", looks, caption)
    is_dated, has_times = pd.api.types.is_string_dtype(looks["time"]), looks["time"].notna().all()
    looks = looks.assign(
        x=pd.to_datetime(looks["time"], format="ISO8601") if is_dated else looks["time" if has_times else "rows"]
    )
    with report.figure("looks", caption, size=(6.4, 3.8)) as (ax,):
        for place, (name, own) in enumerate(looks.groupby("policy", sort=False)):
            style = series_style(str(name), place)
            ax.plot(own["x"], own["lift"], markersize=3, **style)
            ax.fill_between(own["x"], own["low"], own["high"], color=style["color"], alpha=0.15, linewidth=0)
        ax.axhline(0, color="0.3", linewidth=1, linestyle=":")
        # The first looks are so wide that they would flatten the rest.
        later = looks[looks["rows"] >= looks["rows"].max() / 8]
        low, high = min(later["low"].min(), 0), max(later["high"].max(), 0)
        ax.set(xlabel="time" if has_times else "decisions", ylabel=label(measure))
        if high > low:
            ax.set_ylim(low - (high - low) / 10, high + (high - low) / 10)
        ax.tick_params(axis="x", rotation=30 * is_dated)
        ax.legend()


def estimators(found: Found, report: Report, intervals: str) -> None:
    estimates, differences, diagnostics, ranking = (
        pd.DataFrame(found[name]) for name in ("estimates", "differences", "diagnostics", "ranking")
    )
    summary, mean = (
        summarise(estimates, differences, found["is_cost"]),
        "Mean cost" if found["is_cost"] else "Mean reward",
    )
    draw(report, estimates, differences, summary, f"{mean.lower()}, {intervals}")
    listed, cut = shortlist(summary, MAX_PRINTED)
    report.table(
        "policies", listed, f"Doubly robust estimates, less the logged behaviour as `gain`, with {intervals}.{cut}"
    )
    report.table("estimates", estimates, f"{mean} per decision, with {intervals}. ess is the effective sample size.")
    report.table("differences", differences, f"Each policy less the logged behaviour, with paired {intervals}.")
    report.table("ranking", ranking, "The comparisons that hold after a correction for their number.")
    report.table(
        "diagnostics",
        diagnostics,
        "Importance weights. Their mean should be near 1; possible_weight is the largest that the intervals allow "
        "for; missing is the most of a policy's choices that the log may not reach.",
    )


def summarise(estimates: pd.DataFrame, differences: pd.DataFrame, is_cost: bool) -> pd.DataFrame:
    """By the worse end, so that a lucky estimate from a few rows does not head the list."""
    values, gains = (table[table["estimator"] == "dr"].drop(columns="estimator") for table in (estimates, differences))
    gains = gains.rename(columns={"difference": "gain", "low": "gain_low", "high": "gain_high"})
    return values.merge(gains, how="left").sort_values("high" if is_cost else "low", ascending=is_cost, kind="stable")


def shortlist(summary: pd.DataFrame, most: int) -> tuple[pd.DataFrame, str]:
    """The summary with at most so many constant policies, and a sentence about any that were cut."""
    constant = summary["policy"].str.startswith(CONSTANT)
    cut = f" Of {constant.sum()} constant policies, the {most} that are most surely good."
    return summary[~constant | (constant.cumsum() <= most)], cut if constant.sum() > most else ""


def draw(
    report: Report, estimates: pd.DataFrame, differences: pd.DataFrame, summary: pd.DataFrame, measure: str
) -> None:
    drawn, cut = shortlist(summary[["policy"]], MAX_DRAWN)
    caption = "What each policy would get by each estimator, and its difference from the logged behaviour (dotted)."
    with report.figure("forest", caption + cut, 1, 2, (5.2, 1.3 + 0.42 * len(drawn))) as (left, right):
        plot_forest(drawn.merge(estimates), left)
        # The logged behaviour keeps its row, empty, so that the two panels line up.
        grid = drawn.merge(differences[["estimator"]].drop_duplicates(), how="cross")
        plot_forest(grid.merge(differences, how="left"), right, value="difference")
        left.axvline(summary.set_index("policy").loc[LOGGED, "value"], color="0.3", linewidth=1, linestyle=":")
        right.axvline(0, color="0.3", linewidth=1, linestyle=":")
        left.set_xlabel(measure)
        right.set_xlabel("less the logged behaviour")
        right.tick_params(labelleft=False)
