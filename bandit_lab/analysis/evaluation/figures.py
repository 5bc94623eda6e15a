"""The report's figures. `drawn` is a table whose column `policy` lists the candidates to show, in order."""

import math
import textwrap
from typing import Any

import pandas as pd
from matplotlib.axes import Axes

from bandit_lab.analysis import plot_forest, series_style
from bandit_lab.analysis.report.page import Report
from bandit_lab.offline.names import called, row_label
from bandit_lab.offline.result import EvaluationRecord

MAX_PANELS = 8
COLOURS = {"better": "#0072B2", "worse": "#D55E00", "unclear": "#777777", "": "#333333"}
LEGEND = {"better": "clearly better", "worse": "clearly worse", "unclear": "could be chance"}
ZERO_LINE: dict[str, Any] = {"color": "0.3", "linewidth": 1, "linestyle": ":"}


def draw_lifts(found: EvaluationRecord, drawn: pd.DataFrame, report: Report, caption: str) -> None:
    """A panel for each outcome."""
    outcomes = list(found.lifts["metric"].unique())[:MAX_PANELS]
    columns = min(len(outcomes), 3)
    size = (6.4 if columns == 1 else 4.2, 1.5 + 0.3 * len(drawn))
    with report.figure("lifts", caption, math.ceil(len(outcomes) / columns), columns, size) as axes:
        for at, (ax, outcome) in enumerate(zip(axes, outcomes, strict=False)):
            _draw_lifts_in_one_outcome(drawn.merge(found.lifts[found.lifts["metric"] == outcome]), ax, found.recommend)
            better = "\n(lower is better)" if found.is_cost and at == 0 else ""
            ax.set_xlabel(_axis_label(f"lift in {outcome} over {called(found.baseline)}") + better)
            ax.tick_params(labelleft=at % columns == 0)


def _draw_lifts_in_one_outcome(lifts: pd.DataFrame, ax: Axes, recommended: str | None) -> None:
    plot_forest(lifts.assign(estimator="dr", policy=_distinct_labels(lifts["policy"])), ax, value="lift")
    ax.collections[0].set_color([COLOURS[verdict] for verdict in lifts["verdict"]])
    ax.lines[0].remove()
    for verdict, own in lifts.groupby("verdict"):
        ax.plot(own["lift"], own.index, "o", color=COLOURS[str(verdict)], label=LEGEND.get(str(verdict)))
    ax.axvline(0, **ZERO_LINE)
    if recommended:
        first, *others = (label.get_text() for label in ax.get_yticklabels())
        ax.set_yticklabels([f"{first} (recommended)", *others])
        ax.get_yticklabels()[0].set_fontweight("bold")
    if lifts["verdict"].any():
        title = "against the baseline"
        ax.legend(loc="lower center", bbox_to_anchor=(0.5, 1), ncols=3, title=title, title_fontsize="small")
    elif legend := ax.get_legend():
        legend.remove()


def draw_estimates(estimates: pd.DataFrame, drawn: pd.DataFrame, report: Report, caption: str, measure: str) -> None:
    rows = drawn.assign(name=_distinct_labels(drawn["policy"])).merge(estimates)
    with report.figure("forest", caption, size=(6.4, 1.3 + 0.5 * len(drawn))) as (ax,):
        plot_forest(rows, ax, "name").set_xlabel(measure)


def draw_fading(fading: pd.DataFrame, report: Report) -> None:
    caption = "The lead that fades, in each period of the log, with 95% intervals."
    with report.figure("fading", caption, size=(6.4, 3.8)) as (ax,):
        margins = [fading["lead"] - fading["low"], fading["high"] - fading["lead"]]
        ax.errorbar(fading.index, fading["lead"], margins, marker="o", capsize=3, color=COLOURS["better"])
        ax.axhline(0, **ZERO_LINE)
        ax.set_xticks(fading.index, list(map(_axis_label, fading["start"])), rotation=45, ha="right")
        ax.set(xlabel="start of the period", ylabel="lead per decision")
    report.table("fading", fading, caption)


def draw_looks(looks: pd.DataFrame, report: Report, measure: str, intervals: str) -> None:
    caption = f"The lifts at each look, with {intervals} that allow for every look and every candidate."
    report.table("looks", looks, caption)
    is_dated, has_times = pd.api.types.is_string_dtype(looks["time"]), looks["time"].notna().all()
    x = pd.to_datetime(looks["time"], format="ISO8601") if is_dated else looks["time" if has_times else "rows"]
    with report.figure("looks", caption, size=(6.4, 3.8)) as (ax,):
        for place, (name, own) in enumerate(looks.assign(x=x).groupby("policy", sort=False)):
            style = series_style(row_label(str(name)), place)
            ax.plot(own["x"], own["lift"], markersize=3, **style)
            ax.fill_between(own["x"], own["low"], own["high"], color=style["color"], alpha=0.15, linewidth=0)
        ax.axhline(0, **ZERO_LINE)
        # The first looks are so wide that they would flatten the rest.
        later = looks[looks["rows"] >= looks["rows"].max() / 8]
        low, high = min(later["low"].min(), 0), max(later["high"].max(), 0)
        ax.set(xlabel="time" if has_times else "decisions", ylabel=_axis_label(measure))
        if high > low:
            ax.set_ylim(low - (high - low) / 10, high + (high - low) / 10)
        ax.tick_params(axis="x", rotation=30 if is_dated else 0)
        ax.legend()


def _axis_label(text: str) -> str:
    """The user's text, wrapped, and escaped as a legend's labels are."""
    return series_style(textwrap.fill(textwrap.shorten(text, 90, placeholder="…"), 48))["label"]


def _distinct_labels(candidates: pd.Series) -> pd.Series:
    """Where an action is called what another candidate is, both keep their full names."""
    labels = candidates.map(row_label)
    return labels.mask(labels.duplicated(keep=False), candidates)
