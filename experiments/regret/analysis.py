"""Regret curves on iid worlds and real data."""

import math

import pandas as pd
from matplotlib.axes import Axes

from bandit_lab import Estimate, Report, Results, plot_regret
from bandit_lab.analysis import SettingResults, bound_style, exp4p_guarantee, paired_difference
from bandit_lab.ledger.conventions import deck, with_plain_names
from bandit_lab.stats import mean, share

DELTA = 0.05
BEST = {
    "experts": "The best policy is in the experts' class",
    "linear": "The best policy is linear, and not in that class",
}


def analyse(results: Results, report: Report) -> None:
    results = with_plain_names(results)
    simulated = [case for case in results.distinct("case") if case != "uci"]
    caption = (
        "Simulated iid worlds. Mean regret with 95% bands. Exp4.P's bound holds against its own class of policies."
    )
    with report.figure("regret_iid", caption, columns=max(len(simulated), 1), size=(4.8, 4.1)) as axes:
        for ax, case in zip(axes, simulated, strict=False):
            plot_regret(results.select(case), ax, "regret")
            ax.set_title(f"{BEST.get(case, '')}\n{ax.get_title()}")
            if case == "experts" and "exp4p" in results.distinct("algorithm"):
                draw_bound(results.only(case, algorithm="exp4p"), ax)

    caption = (
        "Mistakes on shuffled passes over each UCI set, with 95% bands. Exp4.P, Exp4 and explore-then-FTL choose among "
        "32 nearest-centroid classifiers, from poor to good, which were fitted to rows that are never played. "
        "UCB1 ignores the context, so its line all but covers that of uniform play."
    )
    datasets = results.distinct("dataset")
    with report.figure("regret_uci", caption, rows=max(-(-len(datasets) // 2), 1), columns=2, size=(4.6, 3.2)) as axes:
        for ax, dataset in zip(axes, results.select("uci").distinct("dataset"), strict=False):
            plot_regret(results.select("uci", dataset=dataset), ax, "regret").set_ylabel("wrong labels so far")
    with report.optional("The summary"):
        report.text(summary(results.select("uci")), show=True)
    bounds(results, report)
    contexts(results, report)


def draw_bound(exp4p: SettingResults, ax: Axes) -> None:
    bound, horizon = exp4p_guarantee(exp4p), exp4p.facts["horizon"]
    ax.axhline(bound, **bound_style())
    ax.annotate(f"Exp4.P's bound at T = {horizon:,}", (0, bound), (4, 4), textcoords="offset points", fontsize="small")


def summary(runs: Results) -> str:
    def accuracies(algorithm: str) -> str:
        found = [each.estimate("reward").value / each.facts["horizon"] for each in runs.select(algorithm=algorithm)]
        return f"{min(found):.0%} to {max(found):.0%}"

    return (
        f"On {len(runs.distinct('dataset'))} real data sets, LinUCB labels {accuracies('linucb')} of the rows rightly. "
        f"Exp4.P, which can be no better than its class, gets {accuracies('exp4p')}, and Exp4 {accuracies('exp4')}. "
        f"UCB1 ignores the context, and gets {accuracies('ucb1')}, where uniform play gets {accuracies('uniform')}."
    )


def bounds(results: Results, report: Report) -> None:
    def regrets(algorithm: str) -> pd.Series:
        return results.only("experts", algorithm=algorithm).trials["class_regret"]

    with report.claim("Exp4's mean regret is at most e√(KT ln N).", deck("exp4_rate"), "regret_iid") as claim:
        facts = results.only("experts", algorithm="exp4").facts
        bound = math.e * math.sqrt(facts["pool_size"] * facts["horizon"] * facts["log_n"])
        claim.note = "Regret to its own class, among simulated random experts."
        claim.at_most(mean(regrets("exp4")), bound)
        claim.vacuous_beyond(bound, facts["horizon"])
        claim.control("uniform play", lambda: mean(regrets("uniform")))

    statement = "Explore-then-FTL's regret exceeds τ + T√(K ln(N/δ)/τ) in at most a share δ of runs."
    with report.claim(statement, deck("eftl_rate"), "regret_iid") as claim:
        eftl = results.only("experts", algorithm="eftl")
        k, horizon, log_n = (eftl.facts[name] for name in ("pool_size", "horizon", "log_n"))
        tau = eftl.parameters("algorithm")["tau"] or horizon ** (2 / 3) * (k * log_n) ** (1 / 3)
        bound = tau + horizon * math.sqrt(k * (log_n - math.log(DELTA)) / tau)
        claim.note = f"The share of simulated runs above {bound:,.0f}."
        claim.at_most(share(regrets("eftl") > bound), DELTA)
        claim.vacuous_beyond(bound, horizon)
        claim.control("uniform play", lambda: share(regrets("uniform") > bound))


def contexts(results: Results, report: Report) -> None:
    def gain(algorithm: str, case: str, **labels: str) -> Estimate:
        """Over UCB1, in reward per round."""
        own, ucb1 = (results.only(case, algorithm=name, **labels) for name in (algorithm, "ucb1"))
        return paired_difference(own, ucb1, "reward").scaled(1 / own.facts["horizon"])

    def least_gain(algorithm: str) -> Estimate:
        return min(gain(algorithm, "uci", dataset=each) for each in results.select("uci").distinct("dataset"))

    statement = "On real data, LinUCB earns more than UCB1, which ignores the context."
    with report.claim(statement, deck("context_needed"), "regret_uci") as claim:
        claim.note = "The gain in reward per round, on the set where it is least."
        claim.above(least_gain("linucb"), 0)
        claim.control("uniform play", lambda: least_gain("uniform"))

    statement = "Where the best action depends on the context, Exp4.P earns more than UCB1."
    with report.claim(statement, deck("context_free"), "regret_iid") as claim:
        claim.note = "The gain in reward per round, among simulated random experts."
        claim.above(gain("exp4p", "experts"), 0)
        claim.control("uniform play", lambda: gain("uniform", "experts"))
