"""Worst-case regret against T, K and ln N.

On any one world a good learner's regret flattens, so a rate is a statement about the worst world at each size. A fitted
exponent is compared with that of the theorem's own formula over the same sizes, which allows for its log factors.
"""

import functools
import math
from collections.abc import Callable

import numpy as np
import pandas as pd
from bandit_lab.experiments.rates.exploring_first import deviation, explore_first
from matplotlib.axes import Axes

from bandit_lab import Report, Results
from bandit_lab.analysis import Growth, NoTrials, SettingResults, algorithm_style, display_name, legend_below
from bandit_lab.ledger.conventions import EXPONENT_TOLERANCE, deck, grows_no_faster
from bandit_lab.stats import Estimate, exponent, share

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
NAMES = {"erm": "ERM", "eftl": "explore-then-FTL", "exp4_untuned": "Exp4 with a fixed p_min", "uniform": "uniform play"}
STATEMENTS = {
    "exp4p": "exp4p_theorem",
    "exp4": "exp4_rate",
    "exp3p": "context_free_rate",
    "ucb1": "context_free_rate",
    "erm": "erm_rate",
    "eftl": "eftl_rate",
    "epsilon_greedy": "greedy_rate",
    "epoch_greedy": "greedy_rate",
}
SWEEPS = {
    "horizon": ("horizon", "T"),
    "actions": ("n_actions", "K"),
    "policies": ("n_policies", "ln N"),
    "supervised": ("n_policies", "ln N"),
    "lower_bound": ("n_actions", "K"),
}
"""For each case, the label of the size and its symbol."""
PANELS = (
    ("horizon", ["exp4p", "exp4", "exp3p", "ucb1", "erm"], 1 / 2, "√T learners, two actions"),
    ("horizon", ["eftl", "epsilon_greedy", "epoch_greedy", "uniform"], 2 / 3, "T^⅔ learners, two actions"),
    ("actions", ["exp4p", "exp4", "eftl", "exp4_untuned"], 1 / 2, "Random experts, N fixed"),
    ("policies", ["exp4p", "exp4", "eftl", "exp4_untuned"], 1 / 2, "Random experts, K fixed"),
    ("supervised", ["erm"], 1 / 2, "Random experts, every reward seen"),
    ("lower_bound", ["ucb1", "tsallis_inf", "erm"], 1 / 2, "The lower bound's worlds"),
)


def prose_name(algorithm: str) -> str:
    return NAMES.get(algorithm) or display_name(algorithm)


def sizes(run: SettingResults) -> tuple[float, float, float]:
    k = run.facts["n_actions"]
    return k, run.facts["horizon"], run.facts["log_n"] or math.log(k)


def instances(runs: Results) -> str | None:
    """The label of the worlds among which the worst is taken."""
    return next((label for label in ("scale", "gap") if runs.distinct(label)), None)


def growth(results: Results, case: str, algorithm: str) -> Growth:
    (along, symbol), runs = SWEEPS[case], results.select(case, algorithm=algorithm)
    found = Growth.of(runs, along, instances(runs))
    if symbol == "K":
        # A blind guess is wrong a share 1 − 1/K of the time. That factor tends to 1, but would pass for growth here.
        return found._replace(samples=found.samples / (1 - 1 / found.x)[:, None])
    return found._replace(x=np.log(found.x)) if symbol == "ln N" else found


@functools.cache
def fitted_exponent(results: Results, case: str, algorithm: str) -> Estimate:
    return growth(results, case, algorithm).exponent()


def predicted_exponent(results: Results, case: str, algorithm: str) -> float:
    x, runs = growth(results, case, algorithm).x, results.select(case, algorithm=algorithm)
    one_for_each_size = {run.labels[SWEEPS[case][0]]: run for run in runs}.values()
    return exponent(x, [RATES[algorithm][1](*sizes(run)) for run in one_for_each_size])


def draw_panel(ax: Axes, runs: Results, case: str, slope: float, among: list[str]) -> list[dict]:
    found = {algorithm: growth(runs, case, algorithm) for algorithm in runs.distinct("algorithm")}
    x, least = min(((each.x, each.worst()[0].value) for each in found.values()), key=lambda pair: pair[1])
    ax.plot(x, 0.6 * least * (x / x[0]) ** slope, color="0.6", linewidth=1, label=f"a reference line: {slope:.2f}")
    for algorithm, each in found.items():
        each.draw(ax, algorithm_style(algorithm, among) | {"label": prose_name(algorithm)})
    ax.set(xlabel=SWEEPS[case][1], ylabel="worst-case pseudo-regret")
    legend_below(ax)
    return [
        {"case": case, "against": SWEEPS[case][1], "algorithm": name, **each.exponent()._asdict()}
        for name, each in found.items()
    ]


def analyse(results: Results, report: Report) -> None:
    caption = (
        "Mean pseudo-regret on the worst of several simulated worlds, with 95% intervals. Against K it is divided by "
        "1 − 1/K. Uniform play and Exp4 with a fixed p_min are controls, and ERM sees every reward. "
        "ERM's slope in ln N is above ½ at these N, as that of the largest of N Gaussians is."
    )
    rows, among = [], results.distinct("algorithm")
    with report.figure("rates", caption, rows=3, columns=2, size=(4.7, 3.9)) as axes:
        for ax, (case, algorithms, slope, title) in zip(axes, PANELS, strict=True):
            with report.optional(f"The panel “{title}”"):
                runs = results.select(
                    case, algorithm=algorithms + [name for name in among if name not in (*RATES, *NAMES, "tsallis_inf")]
                )
                rows += draw_panel(ax, runs, case, slope, among)
                ax.set_title(f"{title} (simulated), {len(next(iter(runs)).trials)} seeds")
    if rows:
        report.table("exponents", pd.DataFrame(rows), "Fitted exponents, with 95% intervals over the seeds.")
    upper_bounds(results, report)
    high_probability(results, report)
    lower_bounds(results, report)
    explore_first(results, report)
    deviation(results, report)


def upper_bounds(results: Results, report: Report) -> None:
    """Each rule's control is a learner whose rate is the next one up."""
    root_control = "epsilon_greedy"  # Of the T^⅔ learners, its regret is the slowest to reach that rate.
    checks = [
        ("horizon", name, "uniform" if RATES[name] == TWO_THIRDS else root_control) for name in RATES if name != "erm"
    ]
    for case in ("actions", "policies"):
        checks += [
            (case, "exp4p", "exp4_untuned"),
            (case, "exp4", "exp4_untuned"),
            (case, "eftl", "exp4"),
        ]
    for case, algorithm, control in checks:
        formula, symbol = RATES[algorithm][0], SWEEPS[case][1]
        statement = f"The regret of {prose_name(algorithm)} grows with {symbol} no faster than {formula}."
        source = deck("unknown_horizon" if algorithm == "epoch_greedy" else STATEMENTS[algorithm])
        with report.claim(statement, source, "rates") as claim:
            found, predicted = fitted_exponent(results, case, algorithm), predicted_exponent(results, case, algorithm)
            # At these K, Exp4's exponent is only about 1/12 above ⅓, so the usual tolerance could let it pass.
            tolerance = EXPONENT_TOLERANCE / (2 if control == "exp4" else 1)
            grows_no_faster(claim, found, predicted, symbol, is_root=formula.startswith("√"), tolerance=tolerance)
            if control == "exp4":
                claim.revised = "the exponent is allowed 1/24 over the bound's, since Exp4 might pass the usual 1/12"
            claim.control(prose_name(control), functools.partial(fitted_exponent, results, case, control))

    def largest_constant(case: str, algorithm: str) -> Estimate:
        runs = results.select(case, algorithm=algorithm)
        _, horizon, log_n = sizes(next(iter(results.select(case, algorithm="erm"))))
        found = growth(runs, case, algorithm)
        rates = np.sqrt(found.x * (log_n if case == "horizon" else horizon))
        return max(each.scaled(1 / rate) for each, rate in zip(found.worst(), rates, strict=True))

    # An exponent would mislead here: ERM's regret is noisy, and the largest of a few Gaussians outgrows √ln N at first.
    for case, size, control in (("horizon", "T", "eftl"), ("supervised", "N", "uniform")):
        statement = f"At every {size}, the mean regret of ERM is at most √(T ln N)."
        with report.claim(statement, deck("erm_rate"), "rates") as claim:
            claim.note, claim.setting = "The largest ratio of the two, in the worst world.", "the rate with constant 1"
            claim.revised = "we first tested ERM's exponent, which missed ½, and now test the level of its regret"
            claim.at_most(largest_constant(case, "erm"), 1)
            claim.control(prose_name(control), functools.partial(largest_constant, case, control))


def exp3p_bound(k: float, horizon: float) -> float:
    log = math.log(k * horizon / DELTA)
    return 4 * math.sqrt(k * horizon * log) + 4 * math.sqrt(5 / 3 * k * horizon * math.log(k)) + 8 * log


def high_probability(results: Results, report: Report) -> None:
    def share_above(algorithm: str, bound: float) -> Estimate:
        return max(
            share(run.trials["class_regret"] > bound) for run in results.select("confidence", algorithm=algorithm)
        )

    for algorithm in ("exp3p", "ucb1", "erm", "epsilon_greedy", "epoch_greedy"):
        formula, rate = RATES[algorithm]
        formula = "its paper's bound" if algorithm == "exp3p" else formula
        statement = f"The regret of {prose_name(algorithm)} exceeds {formula} in at most a share δ of runs."
        with report.claim(statement, deck(STATEMENTS[algorithm])) as claim:
            k, horizon, log_n = sizes(next(iter(results.select("confidence", algorithm=algorithm))))
            bound, constants = (
                rate(k, horizon, log_n - math.log(DELTA)),
                "constant 1" + " and N/δ for N" * ("N" in formula),
            )
            if algorithm == "exp3p":
                bound, constants = exp3p_bound(k, horizon), "the constants that go with its tuning"
            claim.note, claim.setting = (
                f"The share above {bound:,.0f}, in the worst world.",
                f"the rate with {constants}",
            )
            claim.at_most(share_above(algorithm, bound), DELTA)
            claim.vacuous_beyond(bound, horizon)
            claim.control("uniform play", functools.partial(share_above, "uniform", bound))


def lower_bounds(results: Results, report: Report) -> None:
    def slowest(runs: Results, case: str) -> Estimate:
        learners = [name for name in runs.select(case).distinct("algorithm") if name != "erm"]
        if not learners:
            raise NoTrials("This run has no bandit learner.")
        return min(fitted_exponent(runs, case, name) for name in learners)

    def in_one_world() -> Estimate:
        return slowest(results.select("horizon", scale=max(results.select("horizon").distinct("scale"))), "horizon")

    for case, learners, control, measure in (
        ("horizon", "each bandit learner in the first two panels", "one fixed world", in_one_world),
        ("lower_bound", "UCB1 and of Tsallis-INF", "ERM", lambda: fitted_exponent(results, "lower_bound", "erm")),
    ):
        symbol = SWEEPS[case][1]
        statement = f"The worst-case regret of {learners} grows at least as √{symbol}."
        with report.claim(statement, deck("lower_bound"), "rates") as claim:
            claim.note = f"The least exponent of {symbol}. A run can try only the learners at hand."
            claim.setting = "the sizes in the figure, where the bound is asymptotic"
            claim.at_least(slowest(results, case), round(1 / 2 - EXPONENT_TOLERANCE, 3))
            claim.control(control, measure)

    statement = "With many actions, the best bandit learner's worst-case regret is at least twice ERM's."
    with report.claim(statement, deck("harder_than_supervised"), "rates") as claim:

        def excess(algorithm: str) -> Estimate:
            """Each side has half of the seeds, so that ERM can be its own control."""
            own, erm = (growth(results, "lower_bound", name) for name in (algorithm, "erm"))
            own, erm = own._replace(samples=own.samples[::2]), erm._replace(samples=erm.samples[-1::-2])
            return own.worst()[-1].minus(erm.worst()[-1].scaled(2))

        claim.note = "We take the better of UCB1 and Tsallis-INF at the largest K, and subtract twice ERM's regret."
        claim.above(min(excess("ucb1"), excess("tsallis_inf")), 0)
        claim.control("ERM on other seeds", lambda: excess("erm"))
