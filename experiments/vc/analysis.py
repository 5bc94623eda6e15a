"""VE's regret to a whole infinite class, its two parts, and Sauer's lemma."""

import functools
import math

import numpy as np
import pandas as pd
from matplotlib.axes import Axes

from bandit_lab import Report, Results
from bandit_lab.analysis import NoTrials, algorithm_style, bound_style, legend_below, log_axes, spare_style
from bandit_lab.ledger.conventions import deck, grows_no_faster, growth_in
from bandit_lab.stats import Estimate, exponent, mean, share

FAMILIES = ("thresholds", "intervals")
ABOUT_BEST = 2
"""A length τ counts as about the best if its regret is within this factor of the least."""


def runs(results: Results, case: str) -> pd.DataFrame:
    rows = results.measurements(case)
    t, d = rows["rounds"], rows["d"]
    return rows.assign(bound=9 * np.sqrt(2 * t * (d * np.log(np.e * t / d) + np.log(2 / rows["delta"]))))


def longest(rows: pd.DataFrame) -> pd.DataFrame:
    return rows[rows["rounds"] == rows["rounds"].max()]


def by_tau(results: Results) -> pd.DataFrame:
    """The sweep of τ, and the paper's own τ where it ran at the same horizon."""
    swept, own = runs(results, "tau").assign(case="tau"), runs(results, "thresholds")
    return pd.concat([swept, own[own["rounds"] == swept["rounds"].max()].assign(case="thresholds")])


def analyse(results: Results, report: Report) -> None:
    caption = (
        "VE plays uniformly for τ rounds, keeps one policy for each labelling of those contexts, and runs Exp4.P on "
        "them. This is its mean regret to an infinite class, with 95% intervals. On the right it is split in two parts."
    )
    with report.figure("ve", caption, columns=3, size=(3.7, 4)) as axes:
        for ax, family in zip(axes, FAMILIES, strict=False):
            with report.optional(f"VE over {family}"):
                draw_against_horizon(ax, runs(results, family), family)
        draw_against_tau(axes[2], by_tau(results))

    caption = "Distinct labellings of n random contexts, the most over the seeds. Contexts may coincide."
    with report.figure("sauer", caption, size=(5, 3.7)) as (ax,):
        rows = results.measurements("sauer")
        for index, (family, own) in enumerate(rows.groupby("family", sort=False)):
            counts, d, style = own.groupby("n")["labellings"].max(), own["d"].iloc[0], spare_style(index + 1)
            ax.plot(counts, label=f"{family}, d = {d}", **{**style, "linestyle": "-"})
            ax.plot(counts.index, (np.e * counts.index / d) ** d, ":", color=style["color"], label=f"$(en/{d})^{d}$")
        log_axes(ax, counts.index)
        ax.set(xlabel="contexts, n", ylabel="labellings", title=f"Simulated contexts, {rows['seed'].nunique()} seeds")
        ax.legend()
    claims(results, report)


def draw_against_horizon(ax: Axes, rows: pd.DataFrame, family: str) -> None:
    growth_in(rows, "rounds", "regret").draw(ax, algorithm_style("ve", []) | {"label": "VE"})
    bounds = rows.groupby("rounds")["bound"].first()
    ax.plot(bounds, label=f"its bound: {exponent(bounds.index, bounds):.2f}", **bound_style())
    ax.plot(bounds.index, bounds.index, color="0.6", linewidth=1, label="T, the most possible")
    log_axes(ax, bounds.index)
    ax.set(xlabel="T", ylabel="regret to the class", title=f"{family} (simulated), {rows['seed'].nunique()} seeds")
    legend_below(ax)


def draw_against_tau(ax: Axes, rows: pd.DataFrame) -> None:
    for measure, label, style in (
        ("regret", "VE to the whole class", algorithm_style("ve", [])),
        ("regret_to_kept", "VE to the kept policies", spare_style(1)),
        ("regret_of_kept", "the kept policies to the whole class", spare_style(2)),
    ):
        found = growth_in(rows, "tau", measure)
        value, low, high = np.array(found.worst()).T
        ax.errorbar(found.x, value, yerr=[value - low, high - value], capsize=2, label=label, **style)
    log_axes(ax, found.x)
    title = f"thresholds (simulated), T = {rows['rounds'].max():,}, {len(found.samples)} seeds"
    ax.set(xlabel="uniform rounds, τ", ylabel="regret", title=title)
    legend_below(ax, None)


def claims(results: Results, report: Report) -> None:
    reason = "It is arithmetic: ln N is infinite, and Exp4.P cannot even list the class."
    report.untestable("Exp4.P's bound is infinite for an infinite class.", deck("infinite_class"), reason)
    for family in FAMILIES:
        whole_class_claims(results, family, report)
    part_claims(results, report)

    def largest_count(fewer_dimensions: int) -> Estimate:
        rows = results.measurements("sauer")
        rows = rows.assign(d=rows["d"] - fewer_dimensions).query("d > 0")
        return Estimate.exact((rows["labellings"] / (math.e * rows["n"] / rows["d"]) ** rows["d"]).max())

    with report.claim(
        "Thresholds and intervals keep to Sauer's bound.", deck("sauer", as_stated=True), "sauer"
    ) as claim:
        claim.note = "The largest count / bound, counted by brute force."
        claim.at_most(largest_count(0), 1)
        claim.control("the bound of one dimension fewer", lambda: largest_count(1))

    reason = "VE keeps a policy for each labelling of τ contexts, so its cost grows as τ^d by construction."
    report.untestable("VE's cost is exponential in d.", deck("ve_inefficient"), reason)


def whole_class_claims(results: Results, family: str, report: Report) -> None:
    statement = f"Over {family}, VE exceeds 9√(2T(d ln(eT/d) + ln(2/δ))) in at most a share δ of runs."
    with report.claim(statement, deck("ve_rate", as_stated=True), "ve") as claim:
        rows = longest(runs(results, family))
        claim.note = f"The share at the longest horizon. Mean regret is {rows['regret'].mean():,.0f}."
        claim.at_most(share(rows["regret"] > rows["bound"]), rows["delta"].max())
        claim.vacuous_beyond(rows["bound"].max(), rows["rounds"].max())
        claim.control("uniform play", lambda: share(rows["regret_of_uniform"] > rows["bound"]))

    with report.claim(f"Over {family}, VE's regret grows no faster than its bound.", deck("ve_rate"), "ve") as claim:
        rows = runs(results, family)
        found = growth_in(rows, "rounds", "regret")
        grows_no_faster(claim, found.exponent(), exponent(found.x, rows.groupby("rounds")["bound"].first()), "T", True)
        claim.control("uniform play", lambda: growth_in(rows, "rounds", "regret_of_uniform").exponent())


def part_claims(results: Results, report: Report) -> None:
    def largest_ratio(rows: pd.DataFrame, measure: str, bound: pd.Series | float) -> Estimate:
        return max(mean(ratios) for _, ratios in (rows[measure] / bound).groupby(rows["tau"].to_numpy()))

    statement = "VE's mean regret to the kept policies is at most τ + 6√(2T ln(2(eτ/d)^d/δ))."
    with report.claim(statement, deck("ve_to_kept"), "ve") as claim:
        rows = by_tau(results)
        t, d, tau = rows["rounds"], rows["d"], rows["tau"]
        bound = tau + 6 * np.sqrt(2 * t * (d * np.log(np.e * tau / d) + np.log(2 / rows["delta"])))
        claim.note = "Mean regret over that bound, at the τ where it is largest."
        claim.at_most(largest_ratio(rows, "regret_to_kept", bound), 1)
        claim.vacuous_beyond(bound.min(), t.max())
        uniform = rows.assign(uniform=rows["regret_of_uniform"] - rows["regret_of_kept"])
        claim.control("uniform play", functools.partial(largest_ratio, uniform, "uniform", bound))

    with report.claim(
        "On average, the best kept policy trails the class by at most (T/τ) d ln T.", deck("kept_to_class"), "ve"
    ) as claim:
        rows = by_tau(results)
        bound = rows["rounds"] / rows["tau"] * rows["d"] * np.log(rows["rounds"])
        claim.note = "The mean shortfall over that bound, at the τ where it is largest."
        claim.at_most(largest_ratio(rows, "regret_of_kept", bound), 1)
        claim.vacuous_beyond(bound.min(), rows["rounds"].max())
        claim.control(
            "a class that stays as it was at the least τ", lambda: largest_ratio(rows, "regret_of_kept", bound.min())
        )

    statement = f"At the paper's τ, VE's regret is within {ABOUT_BEST} times that at the best τ."
    with report.claim(statement, deck("ve_length"), "ve") as claim:
        found, papers = growth_in(by_tau(results), "tau", "regret"), by_tau(results).query("case == 'thresholds'")
        if papers.empty:
            raise NoTrials("The paper's τ did not run at the horizon of the sweep.")
        regrets, own = dict(zip(found.x, found.worst(), strict=True)), papers["tau"].iloc[0]
        best = min(regrets, key=lambda tau: regrets[tau].value)
        claim.note = f"Regret at the paper's τ = {own:,.0f}, less {ABOUT_BEST} times that at the best τ = {best:,.0f}."
        claim.at_most(regrets[own].minus(regrets[best].scaled(ABOUT_BEST)), 0)
        claim.control(f"τ = {min(regrets):,.0f}", lambda: regrets[min(regrets)].minus(regrets[best].scaled(ABOUT_BEST)))
