"""Evaluating a fixed policy: the estimators' errors, their rate, double robustness, and the intervals' coverage.

Data cannot show that two things are exactly equal, so each such claim has a margin, set here.
"""

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike

from bandit_lab import Report, Results, stats
from bandit_lab.analysis import NoTrials, plot_forest, series_style
from bandit_lab.analysis.conventions import THIS_STUDY, TUTORIAL, seeds_title
from bandit_lab.stats import Estimate

NO_BIAS = 0.2
"""A bias is negligible within this share of the estimator's root mean squared error."""
SAME_SIZE, SAME_EXPONENT = 0.1, 0.05
LEAST_COVERAGE, WIDEST = 0.93, 1.3
MUCH_SMALLER = 0.5
EASY_WORLDS = ["easy", "near_logger"]
ESTIMATORS = ["dm", "ips", "dr"]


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
    with report.figure("errors", caption, size=(6.4, 5.2), title=title) as (ax,):
        plot_forest(table, ax, rows="dataset", value="rmse").set(xlabel="RMSE over logs, 95% intervals", xscale="log")
    with report.claim("IPS is unbiased.", TUTORIAL, "errors") as claim:
        claim.within(relative_bias(logs["ips"] / logs["exact_ips"]), -NO_BIAS, NO_BIAS)
        claim.note = "Bias as a share of RMSE, pooled over the data sets."
    with report.claim(
        "On m uniformly logged rows, IPS of a loss rate e has RMSE √(e(K−1)/m).", THIS_STUDY, "errors"
    ) as claim:
        claim.within(root_mean((logs["ips"] / logs["exact_ips"]) ** 2), 1 - SAME_SIZE, 1 + SAME_SIZE)
        claim.note = "Measured over exact, pooled over the data sets."
    for other, label in (("dm", "DM"), ("ips", "IPS of the losses"), ("ips_of_rewards", "IPS of the rewards")):
        with report.claim(f"DR has a lower RMSE than {label} on every data set.", THIS_STUDY, "errors") as claim:
            ratios = {dataset: rmse_ratio(group["dr"], group[other]) for dataset, group in by_dataset}
            worst = max(ratios, key=lambda dataset: ratios[dataset].value)
            claim.at_most(ratios[worst], 1)
            wins = sum(ratio.high < 1 for ratio in ratios.values())
            claim.note = f"The largest ratio of RMSEs, on {worst}. DR is clearly lower on {wins} of {len(ratios)}."


def deviation(squares: pd.DataFrame, report: Report) -> None:
    squares = squares.assign(matches=squares["rows"] * squares["propensity"])
    caption = "Error against T·p, the expected number of matching rows, in a simulated world. DR has the true means."
    with report.figure("deviation", caption) as (ax,):
        for name in ("ips", "dr"):
            rmse = squares.groupby(["matches", "propensity"])[name].apply(root_mean)
            matches, (value, low, high) = rmse.index.get_level_values("matches"), np.array(rmse.tolist()).T
            ax.errorbar(matches, value, yerr=[value - low, high - value], linestyle="", **series_style(name))
        ax.plot(matches, 1 / np.sqrt(matches), color="black", linewidth=1, linestyle=":", label="1/√(T·p)")
        ax.set(xscale="log", yscale="log", xlabel="T·p", ylabel="RMSE", title=seeds_title(squares))
        ax.legend()

    def exponent(name: str, along: str) -> Estimate:
        # Scaled so that each value of the other parameter counts alike.
        other = squares["matches"] / squares[along]
        table = squares.assign(scaled=squares[name] * other).pivot_table("scaled", "seed", along)
        if table.shape[1] < 2:
            raise NoTrials(f"This run does not sweep {along}.")
        return stats.worst_case_exponent(table.columns, table.to_numpy()[:, :, None]).scaled(0.5)

    with report.claim("The deviation of IPS is at most of order 1/√(T·min p).", TUTORIAL, "deviation") as claim:
        scaled = (squares["ips"] * squares["matches"]).groupby([squares["rows"], squares["propensity"]])
        claim.at_most(max(root_mean(group) for _, group in scaled), 1)
        claim.note = "The largest RMSE·√(T·p) over the grid."
    with report.claim("The deviation of IPS falls as 1/√T.", TUTORIAL, "deviation") as claim:
        claim.within(exponent("ips", "rows"), -0.5 - SAME_EXPONENT, -0.5 + SAME_EXPONENT)
        claim.note = "The fitted exponent of T."
    with report.claim(
        "With a perfect reward model DR converges at a faster rate than 1/√T.", TUTORIAL, "deviation"
    ) as claim:
        claim.at_most(exponent("dr", "rows"), -0.5 - SAME_EXPONENT)
        claim.note = "The fitted exponent of T. Read as a smaller constant, the statement has a claim of its own."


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
    table, caption = pd.DataFrame(rows), "Bias with each model right or wrong, in a simulated world."
    report.table("robustness", table, f"{caption} At noise 1 rewards are coin flips.")
    with report.figure("robustness", caption, size=(5.6, 3.6), title=seeds_title(logs)) as (ax,):
        plot_forest(table[table["noise"] == noisy], ax, rows="models", value="bias")
        ax.axvline(0, color="0.3", linewidth=1, linestyle=":")
        ax.set_xlabel("bias, 95% intervals (simulated)")
    for right, models in (("propensities", ("wrong", "right")), ("reward model", ("right", "wrong"))):
        with report.claim(f"DR is unbiased with only the {right} right.", TUTORIAL, "robustness") as claim:
            claim.within(relative_bias(where(*models, noisy)["dr"]), -NO_BIAS, NO_BIAS)
            claim.note = "Bias as a share of RMSE."
    with report.claim(
        "With both models wrong, DR's bias is the mean product of their errors.", THIS_STUDY, "robustness"
    ) as claim:
        wrong = where("wrong", "wrong", noisy)
        claim.within(stats.mean(wrong["dr"] / wrong["exact_dr_bias"]), 1 - SAME_SIZE, 1 + SAME_SIZE)
        claim.note = "Measured bias over exact."
    for statement, noise, bound in (
        ("With a perfect reward model DR has a smaller error than IPS.", noisy, 1),
        ("DR's error is much smaller when rewards vary little given the context.", quiet, MUCH_SMALLER),
    ):
        with report.claim(statement, TUTORIAL) as claim:
            perfect = where("right", "right", noise)
            claim.at_most(rmse_ratio(perfect["dr"], perfect["ips"]), bound)
            claim.note = f"DR's RMSE over that of IPS, with {noise:g} times the noise of a coin flip."


def coverage(counts: pd.DataFrame, report: Report) -> None:
    grouped = counts.groupby(["world", "estimator", "interval"], sort=False)
    table = grouped.agg(logs=("logs", "sum"), covered=("covered", "sum"), width=("width", "mean")).reset_index()
    low, high = stats.binomial_interval(table["covered"], table["logs"].max())
    table = table.assign(coverage=table["covered"] / table["logs"], low=low, high=high).drop(columns="covered")
    caption = "How often each 95% interval holds the truth, on simulated logs."
    report.table("coverage", table, caption)
    with report.figure("coverage", caption, 1, 2, (4.8, 6), seeds_title(counts)) as axes:
        for ax, (method, rows) in zip(axes, table.groupby("interval", sort=False), strict=True):
            plot_forest(rows, ax, rows="world", value="coverage")
            ax.axvline(0.95, color="0.3", linewidth=1, linestyle=":")
            ax.set(xlabel=f"coverage of the {method} interval (simulated)", xlim=(-0.03, 1.03))
    for method in table["interval"].unique():
        with report.claim(
            f"The {method} 95% interval covers, for every estimator and log.", THIS_STUDY, "coverage"
        ) as claim:
            worst = table[table["interval"] == method].sort_values("coverage").iloc[0]
            claim.at_least(Estimate(*worst[["coverage", "low", "high"]]), LEAST_COVERAGE)
            claim.note = f"The lowest coverage, which is of {worst['estimator']} in the world {worst['world']}."
    with report.claim("On easy logs the padded interval is hardly wider than the normal one.", THIS_STUDY) as claim:
        easy = counts[counts["world"].isin(EASY_WORLDS)]
        if easy.empty:
            raise NoTrials("This run has no easy world.")
        widths = easy.pivot_table("width", ["world", "estimator", "seed"], "interval")
        ratios = (widths["padded"] / widths["normal"]).groupby(["world", "estimator"])
        claim.at_most(max(stats.mean(group) for _, group in ratios), WIDEST)
        claim.note = f"The largest ratio of mean widths in the worlds {' and '.join(EASY_WORLDS)}."
