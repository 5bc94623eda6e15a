"""Survival curves and quantiles of regret, against Exp4.P's guarantee."""

import functools
import math

import pandas as pd

from bandit_lab import Report, Results, plot_quantiles, plot_tail
from bandit_lab.analysis import SettingResults, exp4p_guarantee, paired_difference
from bandit_lab.analysis.conventions import EXP4P_PAPER, THIS_STUDY
from bandit_lab.stats import Estimate, quantile, share

DELTAS = (0.5, 0.05, 0.01, 0.001, 0.0001)


def guarantee(results: Results, delta: float | None = None) -> float:
    """Of Exp4.P over the two constant experts, or of whichever learner in the run has a policy class."""
    with_class = [each for each in results if each.facts["log_n"]]
    with_class.sort(key=lambda each: each.labels["algorithm"] != "exp4p")
    return exp4p_guarantee(with_class[0], delta) if with_class else math.nan


def share_above(setting: SettingResults, bound: float) -> Estimate:
    return share(setting.trials["regret"] > bound)


def analyse(results: Results, report: Report) -> None:
    cases = {case: results.select(case) for case in results.distinct("case")}
    caption = "The share of runs whose regret reaches x, with pointwise 95% bands."
    with report.figure("tail", caption, size=(7.2, 4)) as (ax,):
        plot_tail(results.select("switching"), ax, guarantee=guarantee(results.select("switching")))
        ax.legend(loc="upper right")
        ax.set_title(f"{ax.get_title()}; {describe(results.select('switching'))}")

    titles = {case: describe(runs) for case, runs in cases.items()}
    with report.figure("tails_by_world", caption, columns=len(cases), size=(4.2, 4)) as axes:
        for ax, (case, runs) in zip(axes, cases.items(), strict=True):
            plot_tail(runs, ax, guarantee=guarantee(runs))
            ax.set_title(f"{ax.get_title()}\n{titles[case]}")

    caption = "The regret that only a share δ of runs exceeds. Exp4.P is tuned once, to its own δ, not for each point."
    with report.figure("quantiles", caption, columns=len(cases), size=(4.2, 4)) as axes:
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


def describe(runs: Results) -> str:
    run = next(iter(runs))
    settings = (
        f"{key} {value}" for key, value in run.parameters("environment").items() if key not in ("_target_", "name")
    )
    return ", ".join([*settings, f"T = {run.facts['horizon']:,}"])


def claims(results: Results, report: Report) -> None:
    statement = "Theorem: with the uniform expert, Exp4.P exceeds 6√(KT ln(N/δ)) with probability at most δ."
    with report.claim(statement, EXP4P_PAPER, "tails_by_world") as claim:
        runs = results.select(algorithm="exp4p_uniform")
        worst = max(runs, key=lambda run: share_above(run, exp4p_guarantee(run)).value)
        claim.note = "Share of runs above it, in the worst of the simulated worlds."
        claim.at_most(share_above(worst, exp4p_guarantee(worst)), worst.parameters("algorithm").get("delta", 0.05))
        # Where ln(N/δ) > KT, which the theorem excludes, the bound exceeds T too.
        claim.vacuous_beyond(exp4p_guarantee(worst), worst.facts["horizon"])

    for name, statement in (
        ("exp4", "Exp4 has no such guarantee: on switching it exceeds that bound in more than a share δ of runs."),
        ("exp4p", "On switching, Exp4.P keeps to the bound even without the uniform expert."),
    ):
        with report.claim(statement, EXP4P_PAPER, "tail") as claim:
            run, bound = results.only("switching", algorithm=name), guarantee(results.select("switching"))
            delta = results.only("switching", algorithm="exp4p").parameters("algorithm")["delta"]
            claim.note = f"Share of runs above {bound:,.0f}."
            (claim.above if name == "exp4" else claim.at_most)(share_above(run, bound), delta)
            claim.vacuous_beyond(bound, run.facts["horizon"])

    statement = "The guarantee has a price: with a small gap, Exp4's mean regret is below Exp4.P's."
    with report.claim(statement, THIS_STUDY, "tails_by_world") as claim:
        exp4, exp4p = (results.only("small_gap", algorithm=name) for name in ("exp4", "exp4p"))
        claim.note = "Exp4.P's mean regret less Exp4's."
        claim.above(paired_difference(exp4p, exp4, "regret"), 0)

    with report.claim("In that same world, Exp4's 99% point is above Exp4.P's.", THIS_STUDY, "quantiles") as claim:
        high, low = (
            quantile(results.only("small_gap", algorithm=name).trials["regret"], 0.99) for name in ("exp4", "exp4p")
        )
        claim.note = "The difference of the two quantiles, with an interval from the far ends of theirs."
        claim.above(high.minus(low), 0)
