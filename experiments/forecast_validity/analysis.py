"""How near forecasts come to the truth, how often they promise a gain that is not there, and how often they cover."""

import pandas as pd
from matplotlib.axes import Axes

from bandit_lab import Report, Results, stats
from bandit_lab.analysis import display_name, plot_forest
from bandit_lab.ledger.conventions import THIS_STUDY
from bandit_lab.stats import Estimate

SITES = {
    "no_effect": "no effect",
    "one_better": "one better action",
    "spread": "a spread of actions",
    "context": "a gain that needs the context",
    "revenue": "revenue",
}
FORECAST, IN_SAMPLE, TRUTH = "forecast", "scored on the rows that taught it", "truth"
MAX_BIAS, MAX_PROMISES, MIN_COVERAGE, GAIN_TOLERANCE = 0.01, 0.05, 0.9, 0.2


def with_truth(results: Results) -> pd.DataFrame:
    """A row for each forecast that the audit let through. A learner that ignores the context gains nothing from it."""
    truth = results.measurements("truth").groupby(["site", "learner"])["ectr"].mean().rename(TRUTH)
    others = [results.measurements(case) for case in ("gains", "long_logs") if case in results.distinct("case")]
    logs = pd.concat([results.measurements("no_effect").assign(site="no_effect"), *others], ignore_index=True)
    logs = logs[~logs["withheld"].astype(bool)].join(truth, on=["site", "learner"])
    has_no_gain = (logs["site"] == "no_effect") | ((logs["site"] == "context") & (logs["learner"] != "linucb"))
    logs[TRUTH] = logs[TRUTH].mask(has_no_gain, 1.0)
    return logs.assign(covers=(logs["low"] <= logs[TRUTH]) & (logs[TRUTH] <= logs["high"]), promises=logs["low"] > 1)


def summary(logs: pd.DataFrame) -> pd.DataFrame:
    groups = logs.groupby(["site", "log_length", "learner"])
    means = groups[[TRUTH, "ectr", "in_sample", "covers", "promises"]].mean().rename(columns={"ectr": FORECAST})
    return means.assign(logs=groups.size()).reset_index()


def headline_learner(logs: pd.DataFrame) -> pd.DataFrame:
    """The rows of the learner that suits each site: LinUCB where the context matters, and else Thompson sampling."""
    return logs[logs["learner"] == logs["site"].map(lambda site: "linucb" if site == "context" else "thompson")]


def per_log(logs: pd.DataFrame, column: str) -> pd.Series:
    """The mean over the learners, since their forecasts from one log are not independent."""
    return logs.groupby(["site", "log_length", "seed"])[column].mean()


def draw_site(logs: pd.DataFrame, site: str, ax: Axes) -> None:
    rows = [
        (f"log of {length:g} × the period", name, *stats.mean(own[column]))
        for length, own in logs.groupby("log_length")
        for name, column in ((FORECAST, "ectr"), (IN_SAMPLE, "in_sample"))
    ]
    plot_forest(pd.DataFrame(rows, columns=["policy", "estimator", "value", "low", "high"]), ax)
    ax.axvline(logs[TRUTH].iloc[0], color="0.3", linestyle="--", label=TRUTH)
    ax.legend()
    ax.set(title=f"{SITES[site]}: {display_name(logs['learner'].iloc[0])}", xlabel="eCTR")


def analyse(results: Results, report: Report) -> None:
    with report.optional("The part on simulated sites"):
        simulated(with_truth(results), report)
    with report.optional("The part on real clicks"):
        real_clicks(results.measurements("headlines"), report)


def simulated(logs: pd.DataFrame, report: Report) -> None:
    caption = (
        "Means over simulated logs. log_length is the log's rows over the period's visits. `covers` is the share of "
        "intervals that hold the truth, and `promises` the share that lie above 1."
    )
    report.table("sites", summary(logs), caption)
    caption = "Mean forecasts from simulated logs, with 95% intervals. The truth comes from playing each site online."
    with report.figure(
        "forecasts", caption, 2, 3, (4.6, 2.6), "Forecasts beside the truth, on simulated sites"
    ) as axes:
        for ax, (site, own) in zip(axes, headline_learner(logs).groupby("site", sort=False), strict=False):
            draw_site(own, str(site), ax)

    no_effect = logs[logs["site"] == "no_effect"]
    with report.claim(
        "Where no action is better, the mean forecast is an eCTR of 1.", THIS_STUDY, "forecasts"
    ) as claim:
        claim.within(stats.mean(per_log(no_effect, "ectr")), 1 - MAX_BIAS, 1 + MAX_BIAS)
        claim.control("scoring on the rows that taught", lambda: stats.mean(per_log(no_effect, "in_sample")))
    with report.claim(
        "Where no action is better, a forecast seldom promises a gain.", THIS_STUDY, "forecasts"
    ) as claim:
        claim.note = "The share of logs in which any default learner's interval lies above 1."
        claim.at_most(stats.share(per_log(no_effect, "promises") > 0), MAX_PROMISES)
        claim.control("promising whatever looks 1% better", lambda: stats.share(per_log(no_effect, "ectr") > 1.01))
    statement = "From a log as long as the period, the mean forecast is within a fifth of the true gain."
    with report.claim(statement, THIS_STUDY, "forecasts") as claim:
        claim.note = "The forecast gain over the true one, pooled over the four sites. The table has each."
        gains = headline_learner(logs[(logs[TRUTH] > 1) & (logs["log_length"] == 1)])
        claim.within(stats.mean((gains["ectr"] - 1) / (gains[TRUTH] - 1)), 1 - GAIN_TOLERANCE, 1 + GAIN_TOLERANCE)
        claim.control("the low end of its interval", lambda: stats.mean((gains["low"] - 1) / (gains[TRUTH] - 1)))
    with report.claim(
        "A forecast's interval holds the truth in 90% of logs or more.", THIS_STUDY, "forecasts"
    ) as claim:
        claim.note = "Pooled over the sites and the lengths of log. The table has each."
        own = headline_learner(logs)
        claim.at_least(stats.share(own["covers"]), MIN_COVERAGE)
        quarter = (own["high"] - own["low"]) / 8
        claim.control("an interval a quarter as wide", lambda: stats.share((own["ectr"] - own[TRUTH]).abs() <= quarter))


def real_clicks(tests: pd.DataFrame, report: Report) -> None:
    def as_ectr(own: pd.DataFrame, column: str) -> Estimate:
        return stats.mean(1 + own[column] / own["uniform_rate"].mean())

    names = {"forecast": FORECAST, "in_sample": IN_SAMPLE, "scored": "replayed on the other impressions"}
    rows = [
        (display_name(str(learner)), name, *as_ectr(own, column))
        for learner, own in tests.groupby("learner", sort=False)
        for column, name in names.items()
    ]
    table = pd.DataFrame(rows, columns=["learner", "estimate", "ectr", "low", "high"])
    count = tests["seed"].nunique()
    caption = (
        f"Mean eCTR over {count:,} of Upworthy's headline tests, with 95% intervals. Each forecast reads a quarter of "
        "a test's impressions, and the learner is then replayed on the rest."
    )
    report.table("headlines", table, caption, show=True)
    with report.figure("headlines", caption, size=(7, 2.8)) as (ax,):
        plot_forest(table, ax, "learner", "estimate", "ectr").axvline(1, color="0.3", linewidth=1, linestyle=":")
        ax.set_xlabel(f"mean eCTR over {count:,} real headline tests, with 95% intervals")
    statement = "On real headline tests, the mean forecast is near what the learner earns on other impressions."
    with report.claim(statement, THIS_STUDY, "headlines") as claim:
        claim.note = "The forecast eCTR of Thompson sampling, less its replayed one."
        own = tests[tests["learner"] == "thompson"]

        def error_of(column: str) -> Estimate:
            return stats.mean((own[column] - own["scored"]) / own["uniform_rate"].mean())

        claim.within(error_of("forecast"), -0.03, 0.03)
        claim.control("scoring on the rows that taught", lambda: error_of("in_sample"))
