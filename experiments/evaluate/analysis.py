"""Which policy should I deploy? The answer, the estimates behind it, and whether the log can be trusted."""

import pandas as pd

from bandit_lab import Report, Results
from bandit_lab.analysis import plot_forest

LOGGED, CONSTANT = "logged", "always:"
MAX_DRAWN, MAX_PRINTED = 40, 10


def analyse(results: Results, report: Report) -> None:
    found, *others = results.measurements().to_dict("records")
    estimates, differences, diagnostics, ranking = (
        pd.DataFrame(found[name]) for name in ("estimates", "differences", "diagnostics", "ranking")
    )
    intervals = f"{100 * found['confidence']:g}% intervals" + (", on a simulated log" if found["simulated"] else "")
    summary = summarise(estimates, differences)
    report.text(found["answer"], show=True)
    for warning in found["warnings"]:
        report.note(warning)
    if others:
        report.note("Only the first evaluation of this run is reported. Another seed only splits the rows differently.")
    report.text(f"Features used: {', '.join(found['features']) or 'none'}.")
    draw(report, estimates, differences, summary, intervals)
    caption = f"Doubly robust estimates and gains over the logged behaviour, with {intervals}."
    printed, cut = shortlist(summary, MAX_PRINTED)
    report.table("policies", printed, caption + cut, show=True)
    report.table(
        "estimates", estimates, f"Mean reward per decision, with {intervals}. ess is the effective sample size."
    )
    report.table("differences", differences, f"Each policy less the logged behaviour, with paired {intervals}.")
    report.table("ranking", ranking, "The comparisons that hold after a correction for the number of candidates.")
    report.table(
        "diagnostics",
        diagnostics,
        "Importance weights. Their mean should be near 1; possible_weight is the largest that the intervals allow "
        "for; missing is the most of a policy's choices that the log may not reach.",
    )


def summarise(estimates: pd.DataFrame, differences: pd.DataFrame) -> pd.DataFrame:
    """By lower bound, so that a lucky estimate from a few rows does not head the list."""
    values, gains = (table[table["estimator"] == "dr"].drop(columns="estimator") for table in (estimates, differences))
    gains = gains.rename(columns={"difference": "gain", "low": "gain_low", "high": "gain_high"})
    return values.merge(gains, how="left").sort_values("low", ascending=False, kind="stable")


def shortlist(summary: pd.DataFrame, most: int) -> tuple[pd.DataFrame, str]:
    """The summary with at most so many constant policies, and a sentence about any that were cut."""
    constant = summary["policy"].str.startswith(CONSTANT)
    cut = f" Of {constant.sum()} constant policies, the {most} with the highest lower bounds."
    return summary[~constant | (constant.cumsum() <= most)], cut if constant.sum() > most else ""


def draw(
    report: Report, estimates: pd.DataFrame, differences: pd.DataFrame, summary: pd.DataFrame, intervals: str
) -> None:
    drawn, cut = shortlist(summary[["policy"]], MAX_DRAWN)
    caption = f"What each policy would earn, and its gain over the logged behaviour (dotted), with {intervals}."
    with report.figure("forest", caption + cut, 1, 2, (5.2, 1.3 + 0.42 * len(drawn))) as (left, right):
        plot_forest(drawn.merge(estimates), left)
        # The logged behaviour keeps its row, empty, so that the two panels line up.
        grid = drawn.merge(differences[["estimator"]].drop_duplicates(), how="cross")
        plot_forest(grid.merge(differences, how="left"), right, value="difference")
        left.axvline(summary.set_index("policy").loc[LOGGED, "value"], color="0.3", linewidth=1, linestyle=":")
        right.axvline(0, color="0.3", linewidth=1, linestyle=":")
        left.set_xlabel(f"mean reward, {intervals}")
        right.set_xlabel("gain over the logged behaviour")
        right.tick_params(labelleft=False)
