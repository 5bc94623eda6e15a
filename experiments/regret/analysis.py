"""Regret curves on iid worlds and real data."""

import math

from bandit_lab import Report, Results, plot_regret
from bandit_lab.analysis import paired_difference
from bandit_lab.analysis.conventions import TUTORIAL
from bandit_lab.stats import mean, share

DELTA = 0.05


def analyse(results: Results, report: Report) -> None:
    simulated = [case for case in results.distinct("case") if case != "uci"]
    caption = (
        "Simulated iid worlds. Mean regret with 95% bands. In linear, no policy of the expert algorithms' random class "
        "is near the best mean. In experts, LinUCB's default α is too small for the noise, and it settles too early."
    )
    with report.figure("regret_iid", caption, columns=max(len(simulated), 1)) as axes:
        for ax, case in zip(axes, simulated, strict=False):
            plot_regret(results.select(case), ax)

    caption = "One shuffled pass over each UCI set. Exp4, Exp4.P and explore-then-FTL choose among 200 random stumps."
    caption += " A stump names at most two classes, so even the best of them is often wrong."
    datasets = results.distinct("dataset")
    with report.figure("regret_uci", caption, rows=max(1, math.ceil(len(datasets) / 2)), columns=2) as axes:
        for ax, dataset in zip(axes, results.select("uci").distinct("dataset"), strict=False):
            plot_regret(results.select("uci", dataset=dataset), ax)

    with report.claim("Exp4's expected regret is at most e√(KT ln N).", TUTORIAL, "regret_iid") as claim:
        exp4 = results.only("experts", algorithm="exp4")
        bound = math.e * math.sqrt(exp4.facts["pool_size"] * exp4.facts["horizon"] * exp4.facts["log_n"])
        claim.note = "Mean regret to its own class, in the simulated experts world."
        claim.at_most(mean(exp4.trials["class_regret"]), bound)
        claim.vacuous_beyond(bound, exp4.facts["horizon"])

    statement = "Explore-then-FTL's regret exceeds τ + T√(K ln(N/δ)/τ) in at most a share δ of runs."
    with report.claim(statement, TUTORIAL, "regret_iid") as claim:
        eftl = results.only("experts", algorithm="eftl")
        k, horizon, log_n = (eftl.facts[name] for name in ("pool_size", "horizon", "log_n"))
        tau = eftl.parameters("algorithm")["tau"] or horizon ** (2 / 3) * (k * log_n) ** (1 / 3)
        bound = tau + horizon * math.sqrt(k * (log_n - math.log(DELTA)) / tau)
        claim.note = f"Share of simulated runs above {bound:,.0f}."
        claim.at_most(share(eftl.trials["class_regret"] > bound), DELTA)
        claim.vacuous_beyond(bound, horizon)

    statement = "Competing with constant actions is too weak: on real data, a learner that uses the context earns more."
    with report.claim(statement, TUTORIAL, "regret_uci") as claim:
        gains = {}
        for dataset in results.select("uci").distinct("dataset"):
            linucb, ucb1 = (results.only("uci", dataset=dataset, algorithm=name) for name in ("linucb", "ucb1"))
            gains[dataset] = paired_difference(linucb, ucb1, "reward").scaled(1 / linucb.facts["horizon"])
        closest = min(gains, key=lambda dataset: gains[dataset].value)
        claim.note = f"LinUCB's reward a round less UCB1's on {closest}, the set where it is smallest."
        claim.above(gains[closest], 0)
