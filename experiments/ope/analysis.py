"""Evaluating a fixed policy: the estimators' errors, their rate, double robustness, and the intervals' coverage.

Data cannot show that two things are exactly equal, so each such claim has a margin, set here.
"""

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike

from bandit_lab import Report, Results, stats
from bandit_lab.analysis import NoTrials, plot_forest, series_style
from bandit_lab.ledger.conventions import THIS_STUDY, deck, grows_no_faster, growth_in
from bandit_lab.stats import Estimate

NO_BIAS = 0.2
"""A bias is negligible within this share of the estimator's root mean squared error."""
SAME_SIZE = 0.1
LEAST_COVERAGE, WIDEST = 0.92, 1.3
SMALLER, MUCH_SMALLER = 0.8, 0.5
EASY_WORLDS = ["easy", "near_logger"]
ESTIMATORS = ["dm", "ips", "dr"]


DEFINED = "IPS weights the rewards by 1/p, DM asks a model of the reward, and DR combines the two."


def analyse(results: Results, report: Report) -> None:
    parts = {"datasets": datasets, "deviation": deviation, "robustness": robustness, "coverage": coverage}
    for case, part in parts.items():
        with report.optional(f"The part on {case}"):
            part(results.measurements(case), report)


def root_mean(squares: ArrayLike) -> Estimate:
    return Estimate(*np.sqrt(np.maximum(stats.mean(squares), 0)))


def relative_bias(errors: pd.Series) -> Estimate:
    return stats.mean(errors / np.sqrt(np.mean(errors**2)))


def rmse_ratio(errors: pd.Series, others: pd.Series) -> Estimate:
    """Of two estimators on the same logs, with the delta method's interval."""
    scale = np.mean(others**2)
    ratio = np.mean(errors**2) / scale
    return root_mean(ratio + (errors**2 - ratio * others**2) / scale)


def datasets(logs: pd.DataFrame, report: Report) -> None:
    rows, by_dataset = [], logs.groupby("dataset", sort=False)
    for dataset, group in by_dataset:
        for name in (*ESTIMATORS, "ips_of_rewards"):
            rmse, low, high = root_mean(group[name] ** 2)
            exact = root_mean(group[f"exact_{name}"] ** 2).value if f"exact_{name}" in group else np.nan
            row = {"dataset": dataset, "error_rate": group["error_rate"].mean(), "estimator": name}
            rows.append(row | {"bias": group[name].mean(), "rmse": rmse, "low": low, "high": high, "exact": exact})
    table = pd.DataFrame(rows)
    caption = (
        "Estimating a logistic classifier's error rate from uniform logs of its losses, on real data. exact is the "
        "RMSE by formula; ips_of_rewards applies IPS to 1 − loss instead."
    )
    report.table("errors", table, caption)
    title = f"UCI sets, {by_dataset.size().min():,} simulated logs of each"
    caption = f"The error in estimating a classifier's error rate from uniform logs of its losses. {DEFINED}"
    with report.figure("errors", caption, size=(6.4, 5.2), title=title) as (ax,):
        plot_forest(table, ax, rows="dataset", value="rmse").set(xlabel="RMSE over logs, 95% intervals", xscale="log")
    with report.claim(
        "On logs made from real data, IPS has no bias to speak of.", deck("ips_unbiased", as_stated=True), "errors"
    ) as claim:
        claim.within(relative_bias(logs["ips"] / logs["exact_ips"]), -NO_BIAS, NO_BIAS)
        claim.note = "Bias as a share of RMSE, pooled over the data sets."
        claim.control("the direct method", lambda: relative_bias(logs["dm"] / logs["exact_ips"]))
    with report.claim(
        "On m uniformly logged rows, IPS of a loss rate e has RMSE √(e(K−1)/m).", THIS_STUDY, "errors"
    ) as claim:
        claim.within(root_mean((logs["ips"] / logs["exact_ips"]) ** 2), 1 - SAME_SIZE, 1 + SAME_SIZE)
        claim.note = "Measured over exact, pooled over the data sets."
        claim.control("IPS of the rewards", lambda: root_mean((logs["ips_of_rewards"] / logs["exact_ips"]) ** 2))
    for other, label in (("dm", "DM"), ("ips", "IPS of the losses"), ("ips_of_rewards", "IPS of the rewards")):
        with report.claim(f"On real data sets, DR has a lower RMSE than {label}.", THIS_STUDY, "errors") as claim:
            ratios = np.array([rmse_ratio(group["dr"], group[other]).value for _, group in by_dataset])
            claim.at_most(Estimate(*np.exp(stats.mean(np.log(ratios)))), 1)
            claim.note = (
                "The geometric mean of the ratio, with the data set as the unit. "
                f"DR's is lower on {np.sum(ratios < 1)} of {len(ratios)}."
            )


def deviation(squares: pd.DataFrame, report: Report) -> None:
    squares = squares.assign(matches=squares["rows"] * squares["propensity"])
    caption = "Error against T·p, the expected number of matching rows, in a simulated world. DR has the true means."
    with report.figure("deviation", caption) as (ax,):
        for name in ("ips", "dr"):
            rmse = squares.groupby(["matches", "propensity"])[name].apply(root_mean)
            matches, (value, low, high) = rmse.index.get_level_values("matches"), np.array(rmse.tolist()).T
            ax.errorbar(matches, value, yerr=[value - low, high - value], linestyle="", **series_style(name))
        ax.plot(matches, 1 / np.sqrt(matches), color="black", linewidth=1, linestyle=":", label="1/√(T·p)")
        ax.set(
            xscale="log",
            yscale="log",
            xlabel="T·p",
            ylabel="RMSE",
            title="Error against matching rows, on simulated logs",
        )
        ax.legend()

    def exponent(name: str, along: str) -> Estimate:
        # Scaled so that each value of the other parameter counts alike.
        other = squares["matches"] / squares[along]
        return growth_in(squares.assign(scaled=squares[name] * other), along, "scaled").exponent().scaled(0.5)

    def largest_scaled(name: str) -> Estimate:
        scaled = (squares[name] * squares["matches"]).groupby([squares["rows"], squares["propensity"]])
        return max(root_mean(group) for _, group in scaled)

    with report.claim("The RMSE of IPS is at most 1/√(T · min p).", deck("ips_deviation"), "deviation") as claim:
        claim.at_most(largest_scaled("ips"), 1)
        claim.note = "The largest RMSE · √(T · p) over a grid of T and p."
        claim.control("a mean without weights", lambda: largest_scaled("unweighted"))
    with report.claim("The error of IPS falls at least as fast as 1/√T.", deck("ips_deviation"), "deviation") as claim:
        grows_no_faster(claim, exponent("ips", "rows"), -0.5, "T")
        claim.control("a mean without weights", lambda: exponent("unweighted", "rows"))


def robustness(logs: pd.DataFrame, report: Report) -> None:
    def where(rewards: str, propensities: str, noise: float) -> pd.DataFrame:
        return logs[
            (logs["reward_model"] == rewards) & (logs["propensities"] == propensities) & (logs["noise"] == noise)
        ]

    noisy, quiet = logs["noise"].max(), logs["noise"].min()
    rows = [
        {"noise": noise, "models": f"r̂ {rewards}, p̂ {propensities}", "estimator": name}
        | dict(zip(("bias", "low", "high"), stats.mean(group[name]), strict=True))
        | {"rmse": root_mean(group[name] ** 2).value}
        for (noise, rewards, propensities), group in logs.groupby(["noise", "reward_model", "propensities"])
        for name in ESTIMATORS
    ]
    table, caption = pd.DataFrame(rows), "Bias when the reward model r̂ and the propensities p̂ are right or wrong."
    report.table("robustness", table, f"{caption} At noise 1 rewards are coin flips.")
    with report.figure(
        "robustness", caption, size=(5.6, 3.6), title="Which errors an estimator survives, on simulated logs"
    ) as (ax,):
        plot_forest(table[table["noise"] == noisy], ax, rows="models", value="bias")
        ax.axvline(0, color="0.3", linewidth=1, linestyle=":")
        ax.set_xlabel("bias, 95% intervals (simulated)")
    for right, models in (("propensities", ("wrong", "right")), ("reward model", ("right", "wrong"))):
        with report.claim(
            f"With only the {right} right, DR has no bias to speak of.",
            deck("dr_unbiased", as_stated=True),
            "robustness",
        ) as claim:
            claim.within(relative_bias(where(*models, noisy)["dr"]), -NO_BIAS, NO_BIAS)
            claim.note = "Bias as a share of RMSE, in a simulated world."
            claim.control("DR with both wrong", lambda: relative_bias(where("wrong", "wrong", noisy)["dr"]))
    with report.claim(
        "With both models wrong, DR's bias is the mean product of their errors.", THIS_STUDY, "robustness"
    ) as claim:
        wrong = where("wrong", "wrong", noisy)
        claim.within(stats.mean(wrong["dr"] / wrong["exact_dr_bias"]), 1 - SAME_SIZE, 1 + SAME_SIZE)
        claim.note = "Measured bias over exact."

    def against_ips(noise: float) -> Estimate:
        perfect = where("right", "right", noise)
        return rmse_ratio(perfect["dr"], perfect["ips"])

    def ips_against_itself() -> Estimate:
        errors = where("right", "right", noisy)["ips"].to_numpy()
        return rmse_ratio(pd.Series(errors[:-1:2]), pd.Series(errors[1::2]))

    with report.claim(
        "With the right reward model, DR has a smaller error than IPS.", deck("dr_faster"), "deviation"
    ) as claim:
        claim.at_most(against_ips(noisy), SMALLER)
        claim.note = "DR's RMSE over that of IPS. Both fall as 1/√T, so DR needs fewer rows for the same error."
        claim.control("IPS on other logs", ips_against_itself)
    with report.claim("DR's error is much smaller where rewards vary little.", deck("dr_faster")) as claim:
        claim.at_most(against_ips(quiet), MUCH_SMALLER)
        claim.note = f"The same ratio, with {quiet:g} times the noise of a coin flip."
        claim.control("DR with all the noise", lambda: against_ips(noisy))


def coverage(counts: pd.DataFrame, report: Report) -> None:
    grouped = counts.groupby(["world", "estimator", "interval"], sort=False)
    table = grouped.agg(logs=("logs", "sum"), covered=("covered", "sum"), width=("width", "mean")).reset_index()
    low, high = stats.binomial_interval(table["covered"], table["logs"].max())
    table = table.assign(coverage=table["covered"] / table["logs"], low=low, high=high).drop(columns="covered")
    caption = "How often each 95% interval holds the truth, on simulated logs."
    report.table("coverage", table, caption)
    worst = table.sort_values("coverage", kind="stable").drop_duplicates(["world", "interval"]).sort_index()
    caption = (
        "How often the 95% interval holds the truth, for the estimator that does worst on each kind of simulated log. "
        "The normal interval is the textbook one, and the padded one is ours, which allows for rewards that the log "
        "may lack. In “near logger” the policy is close to the one that logged, and in “hidden reward” much of its "
        "reward lies where the logger seldom goes."
    )
    title = f"Coverage on {table['logs'].max():,} simulated logs of each kind"
    with report.figure("coverage", caption, size=(6.4, 3.6), title=title) as (ax,):
        plot_forest(worst.assign(world=worst["world"].str.replace("_", " ")), ax, "world", "interval", "coverage")
        ax.axvline(0.95, color="0.3", linewidth=1, linestyle=":")
        ax.set(xlabel="coverage of the worst estimator's interval (the dotted line is 95%)", xlim=(0, 1.02))

    def least(method: str) -> Estimate:
        return min(Estimate(*row) for row in worst[worst["interval"] == method][["coverage", "low", "high"]].to_numpy())

    with report.claim("The padded 95% interval covers, for every estimator and log.", THIS_STUDY, "coverage") as claim:
        claim.at_least(least("padded"), LEAST_COVERAGE)
        claim.note = "The lowest coverage."
        claim.control("the normal interval", lambda: least("normal"))
    with report.claim("On easy logs the padded interval is hardly wider than the normal one.", THIS_STUDY) as claim:
        easy = counts[counts["world"].isin(EASY_WORLDS)]
        if easy.empty:
            raise NoTrials("This run has no easy world.")
        widths = easy.pivot_table("width", ["world", "estimator", "seed"], "interval")
        ratios = (widths["padded"] / widths["normal"]).groupby(["world", "estimator"])
        claim.at_most(max(stats.mean(group) for _, group in ratios), WIDEST)
        claim.note = f"The largest ratio of mean widths in the worlds {' and '.join(EASY_WORLDS)}."
