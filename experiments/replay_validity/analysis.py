"""Replay and the progressive validator against the truth, on logs simulated from labelled data."""

import math

import numpy as np
import pandas as pd
from scipy.stats import ks_2samp

from bandit_lab import Report, Results
from bandit_lab.analysis import NoTrials, display_name, spare_style
from bandit_lab.analysis.conventions import TUTORIAL
from bandit_lab.stats import Estimate, mean, share, worst_case_exponent

DELTA = 0.05
ALIKE = 0.1
"""Two samples count as alike in distribution if their distribution functions are surely nowhere this far apart."""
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
    results = results.select(algorithm=algorithm)
    source = "a table" if environment.get("path") else environment.get("dataset") or results.distinct("environment")[0]
    about = f"{display_name(algorithm)} on logs simulated from {source}"
    runs, errors = results.measurements("replay"), results.measurements("progressive")
    horizon = next(iter(results.select("replay"))).config.horizon

    def values(skewed: bool, method: str) -> pd.Series:
        found = runs[((runs["skew"] > 0) == skewed) & (runs["method"] == method)]["value"]
        if found.empty:
            raise NoTrials("This run has no such log.")
        return found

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
        ax.plot(
            errors.groupby("events")["bound"].first(), label="Bernstein's bound, δ = 0.05", color="black", linestyle=":"
        )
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
        ("On a skewed log, so does rejection sampling.", True, "rejection"),
    ):
        with report.claim(statement, REPLAY_PAPER if skewed else TUTORIAL, "replay") as claim:
            claim.note = "The largest gap between the two distribution functions."
            claim.at_most(distance(values(skewed, method), values(skewed, "online")), ALIKE)

    with report.claim("On a skewed log, plain matching is biased.", REPLAY_PAPER, "replay") as claim:
        claim.note = "Its mean reward less the online one."
        claim.above(mean(values(True, "matching").to_numpy() - values(True, "online").to_numpy()), 0)

    with report.claim("Keeping T events of a uniform log takes KT on average.", REPLAY_PAPER) as claim:
        claim.note = "Events read / KT."
        claim.within(mean(runs.loc[values(False, "matching").index, "events_a_round"]), 0.98, 1.02)

    with report.claim(
        "The progressive validator's error passes its bound in at most a share δ of runs.", TUTORIAL, "progressive"
    ) as claim:
        last = errors[errors["events"] == errors["events"].max()]
        claim.note = (
            f"Against what its policies would have earned on the same contexts. The bound is {last['bound'].max():.3g}."
        )
        claim.at_most(share(last["error"].abs() > last["bound"]), DELTA)
        claim.vacuous_beyond(last["bound"].max(), 1)

    with report.claim("The progressive validator's error falls as 1/√T.", TUTORIAL, "progressive") as claim:
        claim.note = "The fitted exponent of the mean absolute error. The learner improves with T, which adds variance."
        claim.within(worst_case_exponent(sizes.columns, sizes.to_numpy()[:, :, None]), -0.6, -0.4)
