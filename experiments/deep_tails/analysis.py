"""How regret's quantiles grow with ln(1/δ), what Exp4.P's bonus does, and whether optimal learners' tails are 1/x."""

import math

import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from scipy import special

from bandit_lab import Estimate, Report, Results, plot_deep_tail
from bandit_lab.analysis import (
    LowerBound,
    NoTrials,
    SettingResults,
    algorithm_style,
    bound_style,
    deep_quantile,
    display_name,
    exp4p_guarantee,
    plot_bad_runs,
)
from bandit_lab.ledger.conventions import THIS_STUDY, deck, mark_delta, with_plain_names

FRAGILITY = "Fan and Glynn 2025"
DELTAS = (1e-2, 1e-4, 1e-6, 1e-8)
TUNED = "exp4p_uniform"
LIGHT = 0.75
"""A tail is light if the quantile's excess over the median grows as at most this power of ln(1/δ). A Gaussian's grows
as the power ½ in the limit, and an exponential's as 1."""
HEAVIER = 2
"""A tail is heavy beside another if that excess, at the last δ, is at least this many times as large."""
SHARES_OF_ROUNDS = (0.1, 0.5)
"""The slope of a tail is taken between the runs that give these shares of their rounds to the worse action."""
ABOUT_ONE_OVER_X = (-1.5, -2 / 3)
FROM_LOWER_BOUNDS = "The switching world's tails are lower bounds, because a search there would miss a rare jump."


def excess(run: SettingResults, delta: float) -> Estimate:
    return deep_quantile(run, delta).minus(deep_quantile(run, 0.5))


def ratio(top: Estimate, bottom: Estimate) -> Estimate:
    if bottom.low <= 0 or top.low <= 0:
        raise NoTrials("These runs are too small to tell the quantiles apart.")
    return Estimate(top.value / bottom.value, top.low / bottom.high, top.high / bottom.low)


def power(growth: Estimate, factor: float) -> Estimate:
    """The exponent with which something grows by `growth` when its argument grows by `factor`."""
    return Estimate(*(math.log(each) / math.log(factor) if each > 0 else -math.inf for each in growth))


def tuned_runs(results: Results) -> dict[float, SettingResults]:
    return {run.parameters("algorithm")["delta"]: run for run in results.select(algorithm=TUNED)}


def quantile_table(results: Results, report: Report) -> pd.DataFrame:
    pairs = [(run, delta) for run in results if run.labels["case"] == "switching" for delta in (0.5, *DELTAS)]
    pairs += [(run, run.parameters("algorithm")["delta"]) for run in results if run.labels["algorithm"] == TUNED]
    rows = []
    for run, delta in pairs:
        with report.optional(f"The quantile of {run.labels['algorithm']} at δ = {delta:g}"):
            quantile = deep_quantile(run, delta)
            row = {"algorithm": run.labels["algorithm"], "delta": delta, **quantile._asdict()}
            guarantee = exp4p_guarantee(run) if run.labels["algorithm"] == TUNED else None
            rows.append(row | {"lower_bound": isinstance(quantile, LowerBound), "guarantee": guarantee})
    return pd.DataFrame(rows, columns=["algorithm", "delta", "value", "low", "high", "lower_bound", "guarantee"])


def draw_quantiles(ax: Axes, table: pd.DataFrame) -> None:
    for algorithm, rows in table[table["delta"] < 0.5].groupby("algorithm", sort=False):
        label = "Exp4.P + uniform expert, tuned to each δ" if algorithm == TUNED else display_name(str(algorithm))
        label += " (lower bound)" if rows["lower_bound"].any() else ""
        style = algorithm_style(str(algorithm), list(table["algorithm"].unique()))
        ax.plot(rows["delta"], rows["value"], label=label, **style)
        ax.fill_between(rows["delta"], rows["low"], rows["high"], color=style["color"], alpha=0.18, linewidth=0)
        if algorithm == TUNED:
            ax.plot(rows["delta"], rows["guarantee"], ":", color="black", label="its guarantee, 6√(KT ln(N/δ))")
    ax.set(xscale="log", xlabel="δ", ylabel="the regret that a share δ of runs reaches", ylim=(0, None))
    ax.invert_xaxis()
    if len(ax.lines):
        ax.figure.legend(loc="outside lower center", ncols=2)


def chance(run: SettingResults, results: Results, regret: float) -> Estimate:
    curve = results.narrowed([run]).deep_tail()
    if not len(beyond := curve[curve["regret"] >= regret]):
        raise NoTrials(f"The tail of {run.labels['algorithm']} does not reach a regret of {regret:g}.")
    return Estimate(*beyond.iloc[0][["probability", "low", "high"]])


def largest_regret(run: SettingResults) -> float:
    return float(np.ptp(run.parameters("environment")["means"])) * run.facts["horizon"]


def finding(results: Results) -> str:
    def regrets(delta: float) -> list[float]:
        return [deep_quantile(results.only("switching", algorithm=name), delta).value for name in ("exp4", "exp4p")]

    # A small search ends early, so the sentence speaks of the last δ that both searches passed.
    depth = max(results.narrowed([run]).deep_tail()["probability"].min() for run in results.select("switching"))
    delta = 10.0 ** max(math.ceil(math.log10(depth)), round(math.log10(DELTAS[-1])))
    typical, bad, rare = regrets(0.5), regrets(0.01), regrets(min(delta, 0.5))
    return (
        f"In {describe(results.select('switching'))}, a typical run of Exp4 has a regret of {typical[0]:,.0f}, and one "
        f"of Exp4.P has {typical[1]:,.0f}. The order is reversed in the worst 1% of runs, which reach {bad[0]:,.0f} "
        f"and {bad[1]:,.0f}. A search for rarer runs finds {rare[0]:,.0f} and {rare[1]:,.0f} at one in "
        f"{1 / delta:,.0f}; it can miss some, so both of those are lower bounds."
    )


def analyse(results: Results, report: Report) -> None:
    results = with_plain_names(results)
    with report.optional("The finding"):
        report.finding(finding(results), "deep_tail")
    report.text(FROM_LOWER_BOUNDS, show=True)
    caption = "By subset simulation, with pointwise 95% bands from independent runs. Exp4.P is tuned to δ = 0.05."
    with report.figure("deep_tail", caption, size=(7.4, 4.8)) as (ax,):
        runs = results.select("switching")
        exp4p = runs.only(algorithm="exp4p")
        plot_deep_tail(runs, ax)
        mark_delta(ax, exp4p)
        bound = "Exp4.P's bound at that δ, 6√(KT ln(N/δ))"
        ax.axvline(exp4p_guarantee(exp4p), label=bound, **bound_style())
        ax.set_title(f"The chance of a large regret, in {describe(runs)}\n{len(exp4p.trials)} searches, with 95% bands")
        ax.legend(loc="upper center", bbox_to_anchor=(0.5, -0.14), ncols=2)
    table = quantile_table(results, report)
    caption = (
        "Lower bounds on the quantiles of regret, with 95% bands. A curve ends at the last δ that its search passed."
    )
    with report.figure("quantiles", caption, size=(6.4, 4.4)) as (ax,):
        ax.set_title(f"The worst share δ of runs, in {describe(results.select('switching'))}")
        draw_quantiles(ax, table)
    caption = "Lower bounds on the regret that a share δ of simulated runs reaches, with 95% intervals."
    report.table("quantiles", table, caption, show=True)

    caption = (
        "Runs from the far end of each curve, beside a typical run. In the switching world the second action pays a "
        "little less until halfway, and from then on it alone pays."
    )
    shown = [
        ("switching", "exp4"),
        ("switching", "exp4p"),
        *[("gaussian", "thompson")] * ("gaussian" in results.distinct("case")),
    ]
    with report.figure("bad_runs", caption, 2, len(shown), (4.4, 2.6)) as axes:
        for place, (case, algorithm) in enumerate(shown):
            plot_bad_runs(results.select(case, algorithm=algorithm), axes[place], axes[len(shown) + place])
        axes[1].sharey(axes[0])
    if TUNED in results.distinct("algorithm"):
        theorem_claim(results, report)
    growth_claims(results, report)
    if "gaussian" in results.distinct("case"):
        fragility(results, report)


def describe(runs: Results) -> str:
    run = next(iter(runs))
    return f"a simulated switching world with T = {run.facts['horizon']:,}"


def constant(run: SettingResults, delta: float) -> Estimate:
    """The factor that would make √(KT ln(N/δ)) its quantile."""
    return deep_quantile(run, delta).scaled(6 / exp4p_guarantee(run, delta))


def theorem_claim(results: Results, report: Report) -> None:
    statement = "Tuned to δ, Exp4.P keeps to its bound for δ down to 10⁻⁸."
    with report.claim(statement, deck("exp4p_theorem", as_stated=True), "quantiles") as claim:
        runs = tuned_runs(results)
        constants = {delta: constant(run, delta) for delta, run in runs.items()}
        delta = max(constants, key=lambda each: constants[each].value)
        claim.note = f"The least constant that would do in this one simulated world, which is set by δ = {delta:g}."
        claim.note += f" {FROM_LOWER_BOUNDS}"
        claim.at_most(constants[delta], 6)
        claim.vacuous_beyond(exp4p_guarantee(runs[delta]), runs[delta].facts["horizon"])
        claim.control("Exp4", lambda: constant(results.only("switching", algorithm="exp4"), DELTAS[-1]))


def growth_claims(results: Results, report: Report) -> None:
    # Some searches end a little short of the last δ, so growth is judged before it.
    first, last = DELTAS[0], DELTAS[-2]
    for algorithm, is_light in (("exp4p", True), ("exp4_ix", True), ("exp4", False)):
        if algorithm not in results.distinct("algorithm"):
            continue
        shape = "like a Gaussian's" if is_light else "faster than a Gaussian's"
        with report.claim(f"{display_name(algorithm)}'s quantiles grow {shape}.", THIS_STUDY, "quantiles") as claim:
            run = results.only("switching", algorithm=algorithm)
            growth = power(ratio(excess(run, last), excess(run, first)), math.log(last) / math.log(first))
            claim.note = (
                f"The power of ln(1/δ) by which the excess over the median grows, from δ = {first:g} to {last:g}."
            )
            gaussian = math.log(special.ndtri(last) / special.ndtri(first)) / math.log(math.log(last) / math.log(first))
            claim.note += f" An exact Gaussian has {gaussian:.2f}, and an exponential a little over 1."
            claim.note += f" {FROM_LOWER_BOUNDS}"
            claim.revised = f"growth is judged down to δ = {last:g}, since some searches end short of {DELTAS[-1]:g}"
            (claim.at_most if is_light else claim.above)(growth, LIGHT)

    if "exp4p_no_bonus" not in results.distinct("algorithm"):
        return
    with report.claim("Exp4.P's tail turns heavy when it loses its bonus.", THIS_STUDY, "deep_tail") as claim:
        without, with_it = (results.only("switching", algorithm=each) for each in ("exp4p_no_bonus", "exp4p"))
        claim.note = (
            f"The excess of the quantile at δ = {last:g} over the median: without the bonus, over that with it."
        )
        claim.note += f" {FROM_LOWER_BOUNDS}"
        claim.at_least(ratio(excess(without, last), excess(with_it, last)), HEAVIER)


def fragility(results: Results, report: Report) -> None:
    caption = "Two Gaussian actions, on log axes. A tail of 1/x is parallel to the grey line."
    with report.figure("fragility", caption, size=(6.4, 4)) as (ax,):
        runs = results.select("gaussian")
        most = largest_regret(next(iter(runs)))
        ax.plot([most / 5, most], [0.05, 0.01], color="0.6", linewidth=1, label="the slope of 1/x")
        plot_deep_tail(runs, ax).set(xscale="log", xlim=(most / 100, 1.1 * most))

    near, far = SHARES_OF_ROUNDS
    for algorithm in ("thompson", "kl_ucb"):
        with report.claim(
            f"The regret of {display_name(algorithm)} has a tail of about 1/x.", FRAGILITY, "fragility"
        ) as claim:
            run = results.only("gaussian", algorithm=algorithm)
            at_near, at_far = (chance(run, results, share * largest_regret(run)) for share in (near, far))
            claim.note = (
                f"The slope on log axes, from {near:.0%} to {far:.0%} of the largest possible regret, in a simulated "
                "world. The paper's result is a limit in T."
            )
            claim.setting = f"T = {run.facts['horizon']:,}"
            claim.within(power(ratio(at_far, at_near), far / near), *ABOUT_ONE_OVER_X)
    with report.claim(
        "More exploration lightens that tail: UCB1's is below kl-UCB's.", FRAGILITY, "fragility"
    ) as claim:
        lighter, heavier = (results.only("gaussian", algorithm=each) for each in ("ucb1", "kl_ucb"))
        claim.note = "kl-UCB's quantile at δ = 10⁻⁴ less UCB1's, in a simulated world."
        claim.above(deep_quantile(heavier, 1e-4).minus(deep_quantile(lighter, 1e-4)), 0)
