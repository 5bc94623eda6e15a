"""Replay and the progressive validator against the truth, on logs simulated from labelled data."""

import math

import numpy as np
import pandas as pd
from scipy.stats import ks_2samp

from bandit_lab import Report, Results
from bandit_lab.analysis import NoTrials, bound_style, display_name, spare_style
from bandit_lab.ledger.conventions import deck
from bandit_lab.stats import Estimate, mean, share

DELTA = 0.05
ALIKE = 0.17
"""Two samples count as alike in distribution if their distribution functions are surely nowhere this far apart."""
SAME_VALUE = 0.05
REPLAY_PAPER = "Li, Chu, Langford and Wang 2011"


def distance(first: pd.Series, second: pd.Series) -> Estimate:
    """Kolmogorov and Smirnov's, give or take its 95% point under equal distributions."""
    found, noise = (
        ks_2samp(first, second, method="asymp").statistic,
        1.358 * math.sqrt(1 / len(first) + 1 / len(second)),
    )
    return Estimate(found, max(found - noise, 0), found + noise)


def bernstein(events: pd.Series, p_min: pd.Series) -> pd.Series:
    ratio = math.log(2 / DELTA) / (events * p_min)
    return np.sqrt(2 * ratio) + 2 / 3 * ratio


def analyse(results: Results, report: Report) -> None:
    algorithm, environment = results.distinct("algorithm")[0], next(iter(results)).parameters("environment")
    results = results.select(algorithm=[algorithm, None])
    source = "a table" if environment.get("path") else environment.get("dataset") or results.distinct("environment")[0]
    about = f"{display_name(algorithm)} on logs simulated from {source}"
    runs, errors = results.measurements("replay"), results.measurements("progressive")
    horizon = next(iter(results.select("replay"))).config.horizon

    def values(skewed: bool, method: str) -> pd.Series:
        found = runs[((runs["skew"] > 0) == skewed) & (runs["method"] == method)]["value"]
        if found.empty:
            raise NoTrials("This run has no such log.")
        return found

    def bias(skewed: bool, method: str) -> Estimate:
        return mean(values(skewed, method).to_numpy() - values(skewed, "online").to_numpy())

    table = runs.groupby(["skew", "method"], sort=False)["value"].apply(lambda each: pd.Series(mean(each)._asdict()))
    report.table(
        "methods", table.unstack(sort=False).reset_index(), f"Mean reward of {horizon} rounds. {about}.", show=True
    )

    with report.figure(
        "replay", f"The distribution of a run's mean reward. {about}.", columns=runs["skew"].nunique()
    ) as axes:
        for ax, (skew, rows) in zip(axes, runs.groupby("skew"), strict=True):
            for index, (method, group) in enumerate(rows.groupby("method", sort=False)):
                ax.ecdf(group["value"], label=method, markevery=0.25, **spare_style(index))
            log = f"Simulated log, true label forced in {skew:.0%} of events" if skew else "Simulated uniform log"
            ax.set(
                xlabel=f"x: mean reward of {horizon} rounds",
                ylabel="share of runs at or below x",
                title=f"{log}, {rows['seed'].nunique()} seeds",
            )
            ax.legend()

    errors["bound"] = bernstein(errors["events"], errors["p_min"])
    sizes = errors.assign(error=errors["error"].abs()).pivot(index="seed", columns="events", values="error")
    with report.figure("progressive", f"The progressive validator's error. {about}.", size=(5.2, 3.6)) as (ax,):
        ax.plot(errors.groupby("events")["bound"].first(), label="Bernstein's bound, δ = 0.05", **bound_style())
        ax.plot(sizes.quantile(1 - DELTA), label="95% point", **spare_style(1))
        ax.plot(sizes.mean(), label="mean", **spare_style(2))
        ax.set(
            xscale="log",
            yscale="log",
            xlabel="events",
            ylabel="absolute error",
            title=f"Simulated uniform log, {len(sizes)} seeds",
        )
        ax.set_xticks(sizes.columns, [f"{events:,}" for events in sizes.columns])
        ax.set_xticks([], minor=True)
        ax.legend()

    for statement, skewed, method in (
        ("On a uniform log, replay gives a learner the distribution of reward that it has online.", False, "matching"),
        (
            "On a skewed log, rejection sampling gives a learner the distribution of reward that it has online.",
            True,
            "rejection",
        ),
    ):
        with report.claim(statement, REPLAY_PAPER if skewed else deck("replay", as_stated=True), "replay") as claim:
            claim.note = "The largest gap between the two distribution functions."
            claim.at_most(distance(values(skewed, method), values(skewed, "online")), ALIKE)
            claim.control(
                "matching on a skewed log", lambda: distance(values(True, "matching"), values(True, "online"))
            )

    with report.claim("On a skewed log, plain matching is biased.", REPLAY_PAPER, "replay") as claim:
        claim.note = "Its mean reward less the online one."
        claim.above(bias(True, "matching"), SAME_VALUE)
        claim.control("rejection sampling", lambda: bias(True, "rejection"))

    with report.claim("Keeping T events of a uniform log takes KT on average.", REPLAY_PAPER) as claim:
        claim.note = "Events read / KT."
        claim.within(mean(runs.loc[values(False, "matching").index, "events_a_round"]), 0.98, 1.02)
        claim.control("rejection sampling", lambda: mean(runs.loc[values(True, "rejection").index, "events_a_round"]))

    validator_claims(results, errors, report)


def validator_claims(results: Results, errors: pd.DataFrame, report: Report) -> None:
    statement = "The progressive validator's error exceeds Bernstein's bound in at most a share δ of runs."
    with report.claim(statement, deck("progressive"), "progressive") as claim:
        last = errors[errors["events"] == errors["events"].max()]
        claim.note = (
            f"Against what its policies would have earned on the same contexts. The bound is {last['bound'].max():.3g}."
        )
        claim.at_most(share(last["error"].abs() > last["bound"]), DELTA)
        claim.vacuous_beyond(last["bound"].max(), 1)
        claim.control("a validator without weights", lambda: share(last["unweighted_error"].abs() > last["bound"]))

    def largest_scaled(column: str) -> Estimate:
        scaled = errors[column].abs() * np.sqrt(errors["events"] * errors["p_min"])
        return max(mean(own) for _, own in scaled.groupby(errors["events"]))

    with report.claim(
        "At every T, the validator's mean error is at most 1/√(T · min p).", deck("progressive"), "progressive"
    ) as claim:
        claim.note = "The largest mean absolute error, times √(T · min p)."
        claim.at_most(largest_scaled("error"), 1)
        claim.control("a validator without weights", lambda: largest_scaled("unweighted_error"))

    statement = "The validator gives a policy that never settles the same value as one that never changes."
    with report.claim(statement, deck("progressive_limit")) as claim:
        rows = results.measurements("convergence").set_index("seed")
        settled, unsettled = rows[rows["settled"]], rows[~rows["settled"]]
        claim.note = "The difference of the two values. The first policy swings between always right and uniform play."
        claim.within(mean(unsettled["validated"] - settled["validated"]), -SAME_VALUE, SAME_VALUE)
        claim.control(
            "the true value of their last policies", lambda: mean(unsettled["last_policy"] - settled["last_policy"])
        )
