"""Each failed idea in its own trap, with Exp4.P beside it."""

import pandas as pd
from matplotlib.axes import Axes

from bandit_lab import Estimate, Report, Results, plot_regret
from bandit_lab.analysis import Growth, algorithm_style, bound_style, display_name, exp4p_guarantee, log_axes
from bandit_lab.ledger.conventions import deck, with_plain_names
from bandit_lab.stats import mean, share

ABOUT = 0.05
"""How near to T/2 counts as "about", as a share of T."""
TRAPS = {
    "defector": "Playing any action that a plausible policy names",
    "needle": "Following a random plausible policy",
    "ftl_trap": "Following the leader",
}


def analyse(results: Results, report: Report) -> None:
    caption = (
        "Mean regret with 95% intervals, in simulated worlds. Each of the first three is built to defeat one idea. "
        "In the last, each point is a run of its own, with the learner tuned to that T. The gap between "
        "the two actions is ½, where Exp4.P does worst. Explore-then-FTL's worst case is at least what is shown."
    )
    with report.figure("bad_ideas", caption, rows=2, columns=2, size=(4.9, 3.7)) as axes:
        for ax, (case, idea) in zip(axes, TRAPS.items(), strict=False):
            with report.optional(f"The panel of {case}"):
                draw_trap(with_plain_names(results).select(case), idea, ax)
        with report.optional("The panel of exploring first"):
            draw_crossover(results, axes[3])
    with report.optional("The finding"):
        report.finding(finding(results), "bad_ideas")
    trap_claims(results, report)
    crossover_claim(results, report)


def draw_trap(runs: Results, idea: str, ax: Axes) -> None:
    plot_regret(runs, ax, "regret")
    ax.set(title=f"{idea}\n{ax.get_title()}", ylabel="mean regret")


def worst_case(results: Results, algorithm: str) -> Growth:
    return Growth.of(results.select("crossover", algorithm=algorithm), "horizon", "scale")


def draw_crossover(results: Results, ax: Axes) -> None:
    for algorithm in ("eftl", "exp4p"):
        found = worst_case(results, algorithm)
        found.draw(
            ax, algorithm_style(algorithm, []) | {"label": display_name(algorithm)}, before_slope=", growing as T^"
        )
    bounds = {each.facts["horizon"]: exp4p_guarantee(each) for each in results.select("crossover", algorithm="exp4p")}
    ax.plot(list(bounds), list(bounds.values()), label="Exp4.P's bound, 6√(KT ln(N/δ))", **bound_style())
    log_axes(ax, found.x)
    title = f"Exploring first, then following the leader\ntwo actions (simulated), {len(found.samples)} seeds"
    ax.set(xlabel="rounds, T", ylabel="mean regret after T rounds (log scale)", title=title)
    ax.legend(loc="upper left")
    ax.set_ylim(top=4 * max(bounds.values()))


def finding(results: Results) -> str:
    eftl, exp4p = (worst_case(results, algorithm) for algorithm in ("eftl", "exp4p"))
    return (
        "Each of three tempting ideas has a simulated world in which its regret grows in a straight line, while "
        "Exp4.P's stays far lower. Exploring first does learn, but its cost of exploring grows as "
        f"T^{eftl.exponent().value:.2f}, and Exp4.P's regret as "
        f"T^{exp4p.exponent().value:.2f}. At T = {eftl.x[0]:,.0f}, exploring first loses "
        f"{eftl.worst()[0].value:,.0f} and Exp4.P {exp4p.worst()[0].value:,.0f}. At T = {eftl.x[-1]:,.0f}, exploring "
        f"first loses {eftl.worst()[-1].value:,.0f} and Exp4.P {exp4p.worst()[-1].value:,.0f}."
    )


def crossover_claim(results: Results, report: Report) -> None:
    def lead_at(place: int) -> Estimate:
        return worst_case(results, "eftl").worst()[place].minus(worst_case(results, "exp4p").worst()[place])

    statement = "In a long enough run, Exp4.P has less regret than explore-then-FTL."
    with report.claim(statement, deck("explore_first"), "bad_ideas") as claim:
        horizons = worst_case(results, "eftl").x
        claim.note = f"We subtract Exp4.P's regret from explore-then-FTL's, at T = {horizons[-1]:,.0f}."
        claim.revised = "the default size plays only the gap ½, which was Exp4.P's worst; smaller gaps were noisy"
        claim.above(lead_at(-1), 0)
        claim.control(f"T = {horizons[0]:,.0f}", lambda: lead_at(0))


def trap_claims(results: Results, report: Report) -> None:
    def regret_per_round(case: str, algorithm: str) -> pd.Series:
        run = results.only(case, algorithm=algorithm)
        return run.trials["regret"] / run.facts["horizon"]

    statement = "With one defector in each round, uniform play over the plausible actions has a regret of about T/2."
    with report.claim(statement, deck("uniform_over_actions"), "bad_ideas") as claim:
        claim.note = "Mean regret / T."
        claim.within(mean(regret_per_round("defector", "uniform_over_actions")), 0.5 - ABOUT, 0.5 + ABOUT)
        claim.control("Exp4.P", lambda: mean(regret_per_round("defector", "exp4p")))

    statement = "With one good policy, following a random plausible one has a regret of exactly T in most runs."
    with report.claim(statement, deck("uniform_over_hypotheses", as_stated=True), "bad_ideas") as claim:
        claim.note = "The share of such runs."
        claim.above(share(regret_per_round("needle", "uniform_over_hypotheses") == 1), 0.5)
        claim.control("Exp4.P", lambda: share(regret_per_round("needle", "exp4p") == 1))

    with report.claim(
        "In the slide's world, the mean regret of follow the leader is at least (T − 1)/8.",
        deck("ftl", as_stated=True),
        "bad_ideas",
    ) as claim:
        horizon = results.only("ftl_trap", algorithm="ftl").facts["horizon"]
        claim.note = "Mean regret / T, with ties broken at random."
        claim.at_least(mean(regret_per_round("ftl_trap", "ftl")), (horizon - 1) / (8 * horizon))
        claim.control("Exp4.P", lambda: mean(regret_per_round("ftl_trap", "exp4p")))

    statement = "In the world that traps the leader, Exp4.P keeps to its bound."
    with report.claim(statement, deck("exp4p_theorem"), "bad_ideas") as claim:
        run = results.only("ftl_trap", algorithm="exp4p")
        bound = exp4p_guarantee(run)
        claim.note = f"The share of runs above {bound:,.0f}. Its mean regret is {run.trials['regret'].mean():,.0f}."
        claim.at_most(share(run.trials["regret"] > bound), run.parameters("algorithm")["delta"])
        claim.vacuous_beyond(bound, run.facts["horizon"])
        claim.control(
            "follow the leader", lambda: share(results.only("ftl_trap", algorithm="ftl").trials["regret"] > bound)
        )
