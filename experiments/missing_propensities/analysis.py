"""Logs without propensities: the bias that the threshold τ brings, and the policies that such a log can teach."""

import numpy as np
import pandas as pd

from bandit_lab import Report, Results, stats
from bandit_lab.analysis import NoTrials, plot_forest, series_style
from bandit_lab.analysis.conventions import TUTORIAL, seeds_title
from bandit_lab.stats import Estimate

ROUNDING = 1e-9
CLOSE = 0.05
"""An estimate is accurate within this much of the true mean reward."""
REPAIRED = 0.1
"""A bias is repaired if at most this share of it remains."""
LOGGERS = {"mixture": "a mixture of deterministic policies", "linucb": "LinUCB"}


def analyse(results: Results, report: Report) -> None:
    with report.optional("The part on bias"):
        bias(results.measurements("bias"), report)
    for case, logger in LOGGERS.items():
        with report.optional(f"The part on {logger}"):
            policies(results.measurements(case), report, case, logger)
    report.untestable(
        "The estimates of the learned, random and naive policies on 54 million logged ads.",
        TUTORIAL,
        "The ad data is private. The order of the three policies is tested on public data instead.",
    )
    report.untestable(
        "The estimates from LinUCB's replay of 64.7 million uniformly logged events.",
        TUTORIAL,
        "That log is not public, and the slides' text gives no figures. LinUCB logs public data here instead.",
    )


def bias(logs: pd.DataFrame, report: Report) -> None:
    by_tau, smallest = logs.groupby("tau"), logs["smallest_propensity"].min()
    table = by_tau[["bias_with_true_p", "ips", "dr", "bound"]].mean().reset_index()
    caption = "Bias against τ on a simulated log from four deterministic policies, with learned propensities."
    report.table("bias", table, f"{caption} The bound √reg/τ applies while τ ≤ {smallest:.3g}.")
    with report.figure("bias", f"{caption} Bars are 95% intervals.", size=(5.4, 3.7)) as (ax,):
        ax.plot(table["tau"], table["bias_with_true_p"], color="black", linewidth=1, label="exact for IPS, true p")
        for name in ("ips", "dr"):
            value, low, high = np.array([stats.mean(group) for _, group in by_tau[name]]).T
            ax.errorbar(table["tau"], value, yerr=[value - low, high - value], linestyle="", **series_style(name))
        ax.axvline(smallest, color="0.3", linewidth=1, linestyle=":", label="the policy's smallest p")
        ax.set(xscale="log", xlabel="threshold τ", ylabel="bias", title=seeds_title(logs))
        ax.set_xticks(table["tau"], [f"{tau:g}" for tau in table["tau"]])
        ax.minorticks_off()
        ax.legend()
    covered = logs[logs["tau"] <= smallest + ROUNDING]
    ratios = covered["expected_error"] / covered["bound"]
    for statement, measured, bound, note in (
        ("Where p ≥ τ, |E V̂ − V| ≤ √reg/τ.", ratios.abs(), 1, "The theorem with its upper side's sign corrected."),
        ("Where p ≥ τ, E V̂ ≤ V − √reg/τ, as the slide prints it.", ratios, -1, "The sign is a slip."),
    ):
        with report.claim(statement, TUTORIAL, "bias") as claim:
            if covered.empty:
                raise NoTrials("Every τ of this run is above the smallest propensity.")
            claim.at_most(Estimate.exact(measured.max()), bound)
            claim.note = f"{note} The largest exact bias, in units of √reg/τ, over {len(covered):,} fitted p̂ and τ."
    errors = logs[logs["tau"] >= smallest - ROUNDING].pivot_table(["ips", "dr"], "seed", "tau")
    with report.claim("Where p < τ, the bias grows with the gap.", TUTORIAL, "bias") as claim:
        if errors.shape[1] < 4:
            raise NoTrials("This run has fewer than two τ from the smallest propensity up.")
        claim.above(min(stats.mean(-step) for step in np.diff(errors["ips"]).T), 0)
        claim.note = "The least fall in the estimate from one τ to the next."
    with report.claim("A good reward model inside DR repairs the threshold's bias.", TUTORIAL, "bias") as claim:
        worst = logs[logs["tau"] == logs["tau"].max()]
        claim.within(stats.mean(worst["dr"] / abs(worst["ips"].mean())), -REPAIRED, REPAIRED)
        claim.note = "DR's bias as a share of that of IPS, at the largest τ."


def policies(rows: pd.DataFrame, report: Report, case: str, logger: str) -> None:
    groups, figure = rows.groupby(["dataset", "tau", "policy", "estimator"], sort=False), f"policies_{case}"
    table = groups[["value", "low", "high", "truth"]].mean().reset_index()
    caption = (
        f"Real data logged by {logger}: estimates with a learned p̂, their 95% intervals and the truth, averaged over "
        "seeds. Learned and random keep to actions with p̂ ≥ τ; naive uses no weights and may choose any action."
    )
    report.table(figure, table, caption)
    taus = table.assign(row=table["dataset"] + ", " + table["policy"]).groupby("tau")
    title = seeds_title(rows, f"Logs simulated from UCI sets by {logger}")
    with report.figure(figure, caption, 1, taus.ngroups, (4.9, 5), title) as axes:
        for ax, (tau, own) in zip(axes, taus, strict=True):
            truths = own.assign(estimator="truth", value=own["truth"], low=np.nan, high=np.nan).drop_duplicates("row")
            plot_forest(pd.concat([own, truths]), ax, "row").set_xlabel(f"mean reward, τ = {tau:g}")
    for column, how in (("value", "is estimated to beat"), ("truth", "truly beats")):
        by_seed = rows[rows["estimator"] == "ips"].pivot_table(column, "seed", "policy")
        for other in ("random", "naive"):
            with report.claim(
                f"Logged by {logger}, the learned policy {how} the {other} one.", TUTORIAL, figure
            ) as claim:
                claim.above(stats.mean(by_seed["learned"] - by_seed[other]), 0)
                claim.note = "The gain in mean reward, averaged over these data sets and thresholds."
    for estimator, own in rows[rows["policy"] == "learned"].groupby("estimator", sort=False):
        statement = f"Logged by {logger}, {estimator.upper()} with a learned p̂ values the learned policy accurately."
        with report.claim(statement, TUTORIAL, figure) as claim:
            claim.at_most(stats.mean((own["value"] - own["truth"]).abs().groupby(own["seed"]).mean()), CLOSE)
            covered = own["truth"].between(own["low"], own["high"]).mean()
            claim.note = f"The mean absolute error. The intervals ignore the error in p̂; {covered:.0%} hold the truth."
