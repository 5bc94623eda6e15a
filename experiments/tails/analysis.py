"""Survival curves and quantiles of regret, against Exp4.P's guarantee."""

import functools
import math

import pandas as pd

from bandit_lab import Report, Results, plot_quantiles, plot_tail
from bandit_lab.analysis import SettingResults, display_name, exp4p_guarantee, paired_difference
from bandit_lab.ledger.conventions import THIS_STUDY, deck, mark_delta, with_plain_names
from bandit_lab.stats import Estimate, quantile, share

DELTAS = (0.5, 0.05, 0.01, 0.001, 0.0001)
WHY_NEGATIVE = "Regret is below 0 where a learner follows the switch, which no fixed policy can."


def guarantee(results: Results, delta: float | None = None) -> float:
    """Of Exp4.P over the two constant experts, or of whichever learner in the run has a policy class."""
    with_class = [each for each in results if each.facts["log_n"]]
    with_class.sort(key=lambda each: each.labels["algorithm"] != "exp4p")
    return exp4p_guarantee(with_class[0], delta) if with_class else math.nan


def share_above(setting: SettingResults, bound: float) -> Estimate:
    return share(setting.trials["regret"] > bound)


def analyse(results: Results, report: Report) -> None:
    results = with_plain_names(results)
    cases = {case: results.select(case) for case in results.distinct("case")}
    caption = "The share of runs whose regret reaches x, with pointwise 95% bands."
    with report.figure("tail", caption, size=(7.2, 4.6)) as (ax,):
        plot_tail(results.select("switching"), ax, guarantee=guarantee(results.select("switching")))
        mark_delta(ax, results.only("switching", algorithm="exp4p"))
        ax.legend(loc="upper center", bbox_to_anchor=(0.5, -0.15), ncols=3)
        ax.set_title(f"{ax.get_title()}; {describe(results.select('switching'))}\n{WHY_NEGATIVE}")
    with report.optional("The summary"):
        report.text(summary(results.select("switching")), show=True)

    titles = {case: describe(runs) for case, runs in cases.items()}
    with report.figure("tails_by_world", f"{caption} {WHY_NEGATIVE}", columns=len(cases), size=(4.2, 4)) as axes:
        for ax, (case, runs) in zip(axes, cases.items(), strict=True):
            plot_tail(runs, ax, guarantee=guarantee(runs))
            if "exp4p" in runs.distinct("algorithm"):
                mark_delta(ax, runs.only(algorithm="exp4p"))
                ax.legend()
            ax.set_title(f"{ax.get_title()}\n{titles[case]}")

    caption = "The regret that only a share δ of runs exceeds. Exp4.P is tuned once, to its own δ, not for each point."
    with report.figure("quantiles", f"{caption} {WHY_NEGATIVE}", columns=len(cases), size=(4.2, 4)) as axes:
        for ax, (case, runs) in zip(axes, cases.items(), strict=True):
            plot_quantiles(runs, ax, guarantee=functools.partial(guarantee, runs))
            ax.set_title(f"{ax.get_title()}\n{titles[case]}")

    rows = [
        run.labels
        | {"delta": delta, **quantile(run.trials["regret"], 1 - delta)._asdict(), "guarantee": guarantee(runs, delta)}
        for runs in cases.values()
        for run in runs
        for delta in DELTAS
        if delta * len(run.trials) >= 5
    ]
    if rows:
        report.table(
            "quantiles", pd.DataFrame(rows), "The 1 − δ quantile of regret in simulated worlds, with 95% intervals."
        )
    claims(results, report)


def summary(runs: Results) -> str:
    def percent(algorithm: str) -> str:
        above = share_above(runs.only(algorithm=algorithm), guarantee(runs)).value
        return f"{above:.0%}" if above else "none"

    return (
        f"In a simulated world whose best action switches, Exp4 breaks Exp4.P's bound on regret in {percent('exp4')} "
        f"of {len(runs.only(algorithm='exp4').trials):,} runs, and Exp4.P in {percent('exp4p')}. "
        f"Without its confidence bonus, Exp4.P breaks it in {percent('exp4p_no_bonus')}. The bound may fail in a "
        f"share δ = {runs.only(algorithm='exp4p').parameters('algorithm')['delta']:.0%} of runs. In this world the "
        "learners' means differ too, so the study deep_tails shows the tails alone more plainly."
    )


def describe(runs: Results) -> str:
    run = next(iter(runs))
    settings = (
        f"{key} {value}" for key, value in run.parameters("environment").items() if key not in ("_target_", "name")
    )
    return ", ".join([*settings, f"T = {run.facts['horizon']:,}"])


def claims(results: Results, report: Report) -> None:
    def on_switching(algorithm: str) -> Estimate:
        return share_above(results.only("switching", algorithm=algorithm), guarantee(results.select("switching")))

    statement = "With the uniform expert, Exp4.P exceeds its bound in at most a share δ of runs."
    with report.claim(statement, deck("exp4p_theorem", as_stated=True), "tails_by_world") as claim:
        runs = results.select(algorithm="exp4p_uniform")
        worst = max(runs, key=lambda run: share_above(run, exp4p_guarantee(run)).value)
        claim.note = "The share in the worst of three simulated worlds."
        claim.at_most(share_above(worst, exp4p_guarantee(worst)), worst.parameters("algorithm").get("delta", 0.05))
        # Where ln(N/δ) > KT, which the theorem excludes, the bound exceeds T too.
        claim.vacuous_beyond(exp4p_guarantee(worst), worst.facts["horizon"])
        claim.control("Exp4", lambda: on_switching("exp4"))

    for statement, source, algorithm, control in (
        (
            "Where the best action switches, Exp4.P keeps to its bound even without the uniform expert.",
            deck("exp4p_theorem"),
            "exp4p",
            "exp4",
        ),
        (
            "Where the best action switches, Exp4 exceeds Exp4.P's bound in more than a share δ of runs.",
            deck("exp4_tail"),
            "exp4",
            "exp4p",
        ),
        (
            "The bonus is what keeps Exp4.P to its bound: without it, more than a share δ of runs exceed it.",
            THIS_STUDY,
            "exp4p_no_bonus",
            "exp4p",
        ),
    ):
        with report.claim(statement, source, "tail") as claim:
            exp4p, bound = results.only("switching", algorithm="exp4p"), guarantee(results.select("switching"))
            claim.note = f"The share of simulated runs above {bound:,.0f}."
            rule = claim.at_most if algorithm == "exp4p" else claim.above
            rule(on_switching(algorithm), exp4p.parameters("algorithm")["delta"])
            claim.vacuous_beyond(bound, exp4p.facts["horizon"])
            claim.control(display_name(control), functools.partial(on_switching, control))

    statement = "The guarantee has a price: with a small gap, Exp4's mean regret is below Exp4.P's."
    with report.claim(statement, THIS_STUDY, "tails_by_world") as claim:
        exp4, exp4p = (results.only("small_gap", algorithm=name) for name in ("exp4", "exp4p"))
        claim.note = "Exp4.P's mean regret less Exp4's."
        claim.above(paired_difference(exp4p, exp4, "regret"), 0)

    with report.claim("With that small gap, Exp4's 99% point is above Exp4.P's.", THIS_STUDY, "quantiles") as claim:
        high, low = (
            quantile(results.only("small_gap", algorithm=name).trials["regret"], 0.99) for name in ("exp4", "exp4p")
        )
        claim.note = "The difference of the two quantiles, with an interval from the far ends of theirs."
        claim.above(high.minus(low), 0)
