"""Worst-case regret against T, K and ln N.

On any one world a good learner's regret flattens, so a rate is a statement about the worst world at each size. A fitted
exponent is compared with that of the theorem's own formula over the same sizes, which allows for its log factors.
"""

import math
from collections.abc import Callable

import numpy as np
import pandas as pd

from bandit_lab import Report, Results
from bandit_lab.analysis import Growth, NoTrials, SettingResults, algorithm_style, display_name, legend_below, log_axes
from bandit_lab.analysis.conventions import EXP4P_PAPER, EXPONENT_TOLERANCE, TUTORIAL
from bandit_lab.stats import Estimate, exponent, mean, share

DELTA = 0.05
Rate = Callable[[float, float, float], float]
"""Of K, T and ln N."""
TWO_THIRDS: tuple[str, Rate] = ("T^⅔ (K ln N)^⅓", lambda k, t, log_n: t ** (2 / 3) * (k * log_n) ** (1 / 3))
RATES: dict[str, tuple[str, Rate]] = {
    "exp4p": ("√(KT ln N)", lambda k, t, log_n: math.sqrt(k * t * log_n)),
    "exp4": ("√(KT ln N)", lambda k, t, log_n: math.sqrt(k * t * log_n)),
    "exp3p": ("√(KT ln(KT/δ))", lambda k, t, log_n: math.sqrt(k * t * math.log(k * t / DELTA))),
    "ucb1": ("√(KT ln T)", lambda k, t, log_n: math.sqrt(k * t * math.log(t))),
    "erm": ("√(T ln N)", lambda k, t, log_n: math.sqrt(t * log_n)),
    "eftl": TWO_THIRDS,
    "epsilon_greedy": TWO_THIRDS,
    "epoch_greedy": TWO_THIRDS,
}
NAMES = {"erm": "supervised ERM", "eftl": "explore-then-FTL"}
SWEEPS = {"horizon": ("horizon", "T"), "actions": ("n_actions", "K"), "policies": ("n_contexts", "ln N")}


def prose_name(algorithm: str) -> str:
    return NAMES.get(algorithm) or display_name(algorithm)


def sizes(run: SettingResults) -> tuple[float, float, float]:
    k = run.facts["n_actions"]
    return k, run.facts["horizon"], run.parameters("environment")["n_contexts"] * math.log(k)


def growth(results: Results, case: str, algorithm: str) -> Growth:
    found = Growth.of(results.select(case, algorithm=algorithm), SWEEPS[case][0], over="scale")
    if case == "actions":
        # A blind guess is wrong a share 1 − 1/K of the time. That factor tends to 1, but would pass for growth here.
        return found._replace(samples=found.samples / (1 - 1 / found.x)[:, None])
    if case == "policies":
        return found._replace(x=found.x * math.log(next(iter(results.select(case))).facts["n_actions"]))
    return found


def predicted_exponent(results: Results, case: str, algorithm: str) -> float:
    runs = results.select(case, algorithm=algorithm)
    one_a_size = runs.select(scale=runs.distinct("scale")[0])
    return exponent(growth(results, case, algorithm).x, [RATES[algorithm][1](*sizes(run)) for run in one_a_size])


def analyse(results: Results, report: Report) -> None:
    caption = (
        "Mean pseudo-regret on the worst of several simulated lower-bound worlds, with 95% intervals. "
        "Against K it is divided by 1 − 1/K, and N = K. ERM sees every reward."
    )
    rows = []
    with report.figure("rates", caption, columns=3, size=(4.5, 4.7)) as axes:
        for ax, (case, (_, symbol)) in zip(axes, SWEEPS.items(), strict=True):
            with report.optional(f"The sweep of {symbol}"):
                runs = results.select(case)
                for algorithm in runs.distinct("algorithm"):
                    found = growth(results, case, algorithm)
                    found.draw(
                        ax,
                        algorithm_style(algorithm, results.distinct("algorithm")) | {"label": display_name(algorithm)},
                    )
                    rows.append({"against": symbol, "algorithm": algorithm, **found.exponent()._asdict()})
                k, horizon, _ = sizes(first := next(iter(runs)))
                fixed = {"horizon": f"K = {k}", "actions": f"T = {horizon:,}", "policies": f"K = {k}, T = {horizon:,}"}
                title = f"lower_bound (simulated), {fixed[case]}, {len(first.trials)} seeds"
                ax.set(xlabel=symbol, ylabel="worst-case pseudo-regret to the best mean", title=title)
                legend_below(ax)
    if rows:
        report.table("exponents", pd.DataFrame(rows), "Fitted exponents, with 95% intervals over the seeds.")
    upper_bounds(results, report)
    high_probability(results, report)
    limits(results, report)
    explore_first(results, report)


def upper_bounds(results: Results, report: Report) -> None:
    swept = {"horizon": list(RATES), "actions": ["exp4p", "eftl", "erm"], "policies": ["exp4p", "eftl", "erm"]}
    for case, algorithms in swept.items():
        for algorithm in algorithms:
            formula, symbol = RATES[algorithm][0], SWEEPS[case][1]
            who = prose_name(algorithm) + (", which is not told T," if algorithm == "epoch_greedy" else "")
            statement = f"The regret of {who} grows with {symbol} no faster than {formula}."
            source = TUTORIAL if algorithm in ("erm", "eftl", "epoch_greedy") else EXP4P_PAPER
            with report.claim(statement, source, "rates") as claim:
                predicted = predicted_exponent(results, case, algorithm)
                claim.note = f"The exponent of {symbol}. The formula's is {predicted:.3f}, and we allow 1/12 more."
                claim.at_most(growth(results, case, algorithm).exponent(), predicted + EXPONENT_TOLERANCE)


def exp3p_bound(k: float, horizon: float) -> float:
    log = math.log(k * horizon / DELTA)
    return 4 * math.sqrt(k * horizon * log) + 4 * math.sqrt(5 / 3 * k * horizon * math.log(k)) + 8 * log


def high_probability(results: Results, report: Report) -> None:
    for algorithm in ("exp3p", "ucb1", "erm", "epsilon_greedy", "epoch_greedy"):
        formula, rate = RATES[algorithm]
        statement = f"The rate {formula} of {prose_name(algorithm)} holds with high probability."
        with report.claim(statement, TUTORIAL if algorithm == "erm" else EXP4P_PAPER) as claim:
            runs = results.select("confidence", algorithm=algorithm)
            k, horizon, log_n = sizes(next(iter(runs)))
            bound, constants = rate(k, horizon, log_n - math.log(DELTA)), "constant 1 and N/δ for N"
            if algorithm == "exp3p":
                bound, constants = exp3p_bound(k, horizon), "the constants that go with its tuning"
            claim.note = f"Share of runs above {bound:,.0f}, the rate with {constants}, in the worst world."
            claim.at_most(max(share(run.trials["class_regret"] > bound) for run in runs), DELTA)
            claim.vacuous_beyond(bound, horizon)


def limits(results: Results, report: Report) -> None:
    with report.claim("Some iid world costs each bandit learner Ω(√KT).", TUTORIAL, "rates") as claim:
        learners = [name for name in results.distinct("algorithm") if name != "erm"]
        runs = results.select(None, algorithm=learners, scale=0.25, n_contexts=[None])
        by_learner: dict[str, list[pd.Series]] = {}
        for run in runs:
            ratios = run.trials["pseudo_regret"] / math.sqrt(run.facts["n_actions"] * run.facts["horizon"])
            by_learner.setdefault(run.labels["algorithm"], []).append(ratios)
        claim.note = "The least of any learner's mean regret / √KT, over its sizes, at gap ¼√(K/T). 1/20 is assumed."
        claim.at_least(min(mean(pd.concat(each, axis=1).dropna().mean(axis=1)) for each in by_learner.values()), 1 / 20)
    reason = "A run can try only the learners at hand. The previous claim does so."
    report.untestable("No learner whatever escapes Ω(√KT).", TUTORIAL, reason)

    for statement, case, worse, better in (
        ("Bandit feedback is harder than supervised: Exp4.P's regret is above ERM's.", "actions", "exp4p", "erm"),
        ("UCB is not contextual: where the context matters, Exp4.P's regret is lower.", "policies", "ucb1", "exp4p"),
    ):
        with report.claim(statement, EXP4P_PAPER, "rates") as claim:
            high, low = (growth(results, case, algorithm).worst()[-1] for algorithm in (worse, better))
            claim.note = f"The difference in worst-case regret, at the largest {SWEEPS[case][1]}."
            claim.above(high.minus(low), 0)

    statement = "Exp4.P's regret grows more slowly with T than that of exploring first."
    with report.claim(statement, EXP4P_PAPER, "rates") as claim:
        slow, fast = (growth(results, "horizon", algorithm) for algorithm in ("eftl", "exp4p"))
        claim.note = (
            f"The difference of the exponents. At T = {slow.x[-1]:,.0f} the regrets are {fast.worst()[-1].value:,.0f} "
            f"for Exp4.P and {slow.worst()[-1].value:,.0f} for exploring first."
        )
        claim.above(slow.exponent().minus(fast.exponent()), 0)


def explore_first(results: Results, report: Report) -> None:
    def table() -> pd.DataFrame:
        best = results.measurements("explore_first").groupby("rounds")[["tau", "regret"]].first()
        if len(best) < 2:
            raise NoTrials("This run has one horizon.")
        return best

    caption = (
        "Exploring first, with two Bernoulli actions: the best length for each T, and its regret at the worst gap."
    )
    with report.figure("explore_first", caption, size=(5, 3.6)) as (ax,):
        best = table()
        for column, name, style in (
            ("regret", "regret", algorithm_style("eftl", [])),
            ("tau", "best τ", algorithm_style("uniform", [])),
        ):
            ax.plot(best[column], label=f"{name}: slope {exponent(best.index, best[column]):.2f}", **style)
        ax.plot(best.index, best["regret"].iloc[0] * np.sqrt(best.index / best.index[0]), "k", lw=0.8, label="slope ½")
        log_axes(ax, best.index)
        ax.set(xlabel="T", ylabel="rounds, or expected regret", title="Explore, then FTL (computed exactly, no seeds)")
        ax.legend()
    for column, statement in (
        ("regret", "Even knowing T, and with no context, exploring first has regret of order T^⅔, not √T."),
        ("tau", "The best length for exploring first is of order T^⅔."),
    ):
        with report.claim(statement, EXP4P_PAPER, "explore_first") as claim:
            claim.note = "The exponent of T, from exact binomial sums over a grid of lengths and gaps."
            claim.within(
                Estimate.exact(exponent(table().index, table()[column])),
                2 / 3 - EXPONENT_TOLERANCE,
                2 / 3 + EXPONENT_TOLERANCE,
            )
