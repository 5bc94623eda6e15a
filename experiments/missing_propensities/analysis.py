"""Logs without propensities: the bias that the threshold τ brings, and the policies that such a log can teach."""

import functools

import numpy as np
import pandas as pd
from matplotlib.axes import Axes

from bandit_lab import Report, Results, stats
from bandit_lab.analysis import NoTrials, plot_forest, series_style
from bandit_lab.ledger.conventions import THIS_STUDY, deck, seeds_title
from bandit_lab.stats import Estimate

ROUNDING = 1e-9
REPAIRED = 0.1
"""A bias is repaired if at most this share of it remains."""
LEAST_FALL, LEAST_LEAD = 0.001, 0.05
REVISED = "the rule asks for a margin over 0, so that a control with no effect fails it clearly"
LOGGERS = {"mixture": "a mixture of deterministic policies", "linucb": "LinUCB"}


def analyse(results: Results, report: Report) -> None:
    with report.optional("The part on bias"):
        bias(results.measurements("bias"), report)
    for case, logger in LOGGERS.items():
        with report.optional(f"The part on {logger}"):
            policies(results.measurements(case), report, case, logger)
    with report.optional("The part on the ad experiment"):
        ad_experiment(results.measurements("mixture"), report)
    reason = "That log is not public, and the slide's text gives no figures. The figure has LinUCB log public data."
    with report.claim(
        "The results on LinUCB's log of 64.7 million events.", deck("linucb_log"), "policies_linucb"
    ) as claim:
        claim.note = reason


def bias(logs: pd.DataFrame, report: Report) -> None:
    by_tau, smallest = logs.groupby("tau"), logs["smallest_propensity"].min()
    table = by_tau[["bias_with_true_p", "ips", "dr", "bound"]].mean().reset_index()
    caption = "Bias against τ on a simulated log from four deterministic policies, with learned propensities."
    report.table("bias", table, f"{caption} The bound √reg/τ applies while τ ≤ {smallest:.3g}.")
    covered = logs[logs["tau"] <= smallest + ROUNDING]
    with report.figure("bias", f"{caption} Bars are 95% intervals.", columns=2, size=(4.8, 3.7)) as (left, ax):
        draw_bound(left, covered)
        ax.plot(table["tau"], table["bias_with_true_p"], color="black", linewidth=1, label="exact for IPS, true p")
        for name in ("ips", "dr"):
            value, low, high = np.array([stats.mean(group) for _, group in by_tau[name]]).T
            ax.errorbar(table["tau"], value, yerr=[value - low, high - value], linestyle="", **series_style(name))
        ax.axvline(smallest, color="0.3", linewidth=1, linestyle=":", label="the policy's smallest p")
        ax.set(xscale="log", xlabel="threshold τ", ylabel="bias", title=f"Past the smallest p. {seeds_title(logs)}")
        ax.set_xticks(table["tau"], [f"{tau:g}" for tau in table["tau"]])
        ax.minorticks_off()
        ax.legend()

    def largest_ratio(column: str) -> Estimate:
        if covered.empty:
            raise NoTrials("Every τ of this run is above the smallest propensity.")
        return Estimate.exact((covered[column] / covered["bound"]).abs().max())

    with report.claim(
        "Where p ≥ τ, the exact bias is at most √reg/τ either way.",
        deck("learned_propensities", as_stated=True),
        "bias",
    ) as claim:
        claim.at_most(largest_ratio("expected_error"), 1)
        claim.note = f"The largest bias, in units of the bound, over {len(covered):,} fitted p̂ and τ."
        claim.control("a mean without weights", lambda: largest_ratio("error_without_weights"))

    def least_fall(name: str) -> Estimate:
        errors = logs[logs["tau"] >= smallest - ROUNDING].pivot_table(name, "seed", "tau")
        if errors.shape[1] < 2:
            raise NoTrials("This run has fewer than two τ from the smallest propensity up.")
        return min(stats.mean(-step) for step in np.diff(errors).T)

    with report.claim(
        "Past the smallest p, the bias grows with each step in τ.", deck("threshold_bias"), "bias"
    ) as claim:
        claim.above(least_fall("ips"), LEAST_FALL)
        claim.revised = REVISED
        claim.note = "The least fall in the estimate from one τ to the next."
        claim.control("DR with a good reward model", lambda: least_fall("dr"))
    with report.claim("A good reward model inside DR repairs the bias of a threshold τ.", THIS_STUDY, "bias") as claim:
        worst = logs[logs["tau"] == logs["tau"].max()]
        claim.within(stats.mean(worst["dr"] / abs(worst["ips"].mean())), -REPAIRED, REPAIRED)
        claim.note = "DR's bias as a share of that of IPS, at the largest τ."
        claim.control("IPS", lambda: stats.mean(worst["ips"] / abs(worst["ips"].mean())))


def draw_bound(ax: Axes, covered: pd.DataFrame) -> None:
    for place, (tau, own) in enumerate(covered.groupby("tau")):
        ax.plot(
            own["bound"], own["expected_error"].abs(), linestyle="", markersize=3, **series_style(f"τ = {tau:g}", place)
        )
    if len(covered):
        ends = [0, covered["bound"].max()]
        ax.plot(ends, ends, color="black", linewidth=1, label="the bound")
        ax.set(
            ylim=(-0.01, 0.4),
            xlim=(0, None),
            xlabel="√reg(p̂)/τ",
            ylabel="size of the exact bias",
            title="Where p ≥ τ, for each fitted p̂ (simulated)",
        )
        ax.legend()


def policies(rows: pd.DataFrame, report: Report, case: str, logger: str) -> None:
    rows = rows[rows["policy"].isin(["learned", "random", "naive"])].eval("covered = low <= truth <= high")
    groups, figure = rows.groupby(["dataset", "tau", "policy", "estimator"], sort=False), f"policies_{case}"
    table = groups[["value", "low", "high", "truth", "covered"]].mean().reset_index()
    caption = (
        f"Real data logged by {logger}: estimates with a learned p̂, their 95% intervals and the truth, averaged over "
        "seeds. Learned and random keep to actions whose p̂ reaches the least τ. "
        "Naive uses no weights and may choose any action."
    )
    ips = rows[rows["estimator"] == "ips"]
    caption += (
        f" The intervals take p̂ to be right, and those of IPS hold the truth in {ips['covered'].mean():.0%} of these "
        "logs. Where a fitted p̂ is too small, IPS errs high, and can pass 1."
    )
    report.table(figure, table, caption)
    taus = table.assign(row=table["dataset"] + ", " + table["policy"]).groupby("tau")
    title = seeds_title(rows, f"Logs simulated from UCI sets by {logger}")
    with report.figure(figure, caption, 1, taus.ngroups, (4.9, 5), title) as axes:
        for ax, (tau, own) in zip(axes, taus, strict=True):
            truths = own.assign(estimator="truth", value=own["truth"], low=np.nan, high=np.nan).drop_duplicates("row")
            shown = pd.concat([own, truths])
            plot_forest(shown, ax, "row").set(xlabel=f"mean reward, with the threshold τ = {tau:g}")
            ax.set_xlim(-0.03, max(table["high"].max(), 1) + 0.03)


def ad_experiment(rows: pd.DataFrame, report: Report) -> None:
    setting = (
        "UCI sets of at most 26 actions, logged by small trees, with ridge regression as the naive policy. "
        "The slide's log is private, and has 880,000 ads, among which a naive policy can stray much further"
    )

    def lead(ahead: str, behind: str, column: str = "value") -> Estimate:
        by_seed = rows[rows["estimator"] == "ips"].pivot_table(column, "seed", "policy")
        return stats.mean(by_seed[ahead] - by_seed[behind])

    for key, ahead, behind in (
        ("ads_learned", "learned", "random"),
        ("ads_learned", "learned", "naive"),
        ("ads_naive", "random", "naive"),
    ):
        with report.claim(
            f"The {ahead} policy's estimate is above the {behind} policy's.", deck(key), "policies_mixture"
        ) as claim:
            claim.note = (
                "The gain in estimated reward, averaged over the data sets and thresholds. The labels give the true "
                f"gain, which is {lead(ahead, behind, 'truth').value:.3f}."
            )
            claim.setting, claim.revised = (
                setting,
                f"p̂ is counted, since a fitted one gave estimates above 1; {REVISED}",
            )
            claim.above(lead(ahead, behind), LEAST_LEAD)
            claim.control("a policy learned from shuffled rewards", functools.partial(lead, "shuffled", behind))

    def fall(estimator: str) -> Estimate:
        own = rows[(rows["policy"] == "learned") & (rows["estimator"] == estimator)]
        by_tau = own.pivot_table("value", "seed", "tau").to_numpy()
        return stats.mean(by_tau[:, 0] - by_tau[:, -1])

    with report.claim(
        "The estimate of the learned policy falls as τ rises.", deck("ads_threshold"), "policies_mixture"
    ) as claim:
        claim.note, claim.setting = "The fall from the least τ to the greatest. It is learned afresh at each.", setting
        claim.revised = REVISED
        claim.above(fall("ips"), LEAST_FALL)
        claim.control("the doubly robust estimate", lambda: fall("dr"))
