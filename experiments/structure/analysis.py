"""The linear setting against T, d, K and misspecification, and zooming against dimension."""

import math

import numpy as np
from matplotlib.axes import Axes

from bandit_lab import Report, Results, plot_regret
from bandit_lab.analysis import (
    Growth,
    SettingResults,
    algorithm_style,
    display_name,
    legend_below,
    paired_difference,
)
from bandit_lab.ledger.conventions import EXPONENT_TOLERANCE, THIS_STUDY, deck, grows_no_faster
from bandit_lab.stats import Estimate, exponent, mean

Y_LABEL = "pseudo-regret to the best mean"
CASES = {(1, 1): "lipschitz", (2, 1): "context_dimensions", (1, 2): "action_dimensions"}
"""By dx and dy, the dimensions of the contexts and of the actions."""
NEARLY_LINEAR = 0.99
STILL_PAYING = 0.05
"""A regret per round above this shows a learner that has settled on a wrong action."""
WEAK = 0.1
"""Dependence on K is weak if regret rises by at most this share of what it does for a learner without features."""


def suplinucb_bound(run: SettingResults) -> float:
    """√(Td ln³(KT ln T/δ)). At these horizons it is about T, so only its growth is tested."""
    k, t, d = run.facts["n_actions"], run.facts["horizon"], run.parameters("environment")["n_features"]
    return math.sqrt(t * d * math.log(k * t * math.log(max(t, 2)) / run.parameters("algorithm")["delta"]) ** 3)


def late_regret(run: SettingResults) -> np.ndarray:
    """Each seed's pseudo-regret a round, in the last quarter of the run."""
    rounds, curves = [0, *run.facts["checkpoints"]], run.curves("pseudo_regret")
    earlier = [np.interp(0.75 * rounds[-1], rounds, [0, *curve]) for curve in curves]
    return (curves[:, -1] - earlier) / (rounds[-1] / 4)


def late_excess(results: Results, level: float | None) -> Estimate:
    runs = results.select("misspecified", misspecification=[level])
    return mean(late_regret(runs.only(algorithm="suplinucb")) - late_regret(runs.only(algorithm="ucb1")))


def smooth_runs(results: Results, dx: int, dy: int) -> Results:
    return results.select(CASES[dx, dy])


def draw_growth(ax: Axes, runs: Results, along: str, x_label: str, world: str) -> None:
    for algorithm in runs.distinct("algorithm"):
        own = runs.select(algorithm=algorithm)
        for alpha in dict.fromkeys(run.labels.get("alpha") for run in own):
            style = algorithm_style(algorithm, runs.distinct("algorithm")) | {"label": display_name(algorithm)}
            if isinstance(alpha, float):
                style |= {"label": f"{style['label']}, α = {alpha:g}", "linestyle": ":", "markerfacecolor": "white"}
            Growth.of(own.select(alpha=[alpha]), along).draw(ax, style)
    ax.set(xlabel=x_label, ylabel=Y_LABEL, title=f"{world} (simulated), {len(next(iter(runs)).trials)} seeds")
    legend_below(ax)


def analyse(results: Results, report: Report) -> None:
    caption = "Rewards linear in action features: mean pseudo-regret with 95% intervals. UCB1 ignores the features."
    with report.figure("linear", caption, columns=3, size=(3.9, 4)) as axes:
        for ax, (case, along, symbol, world) in zip(
            axes,
            (
                ("linear", "horizon", "rounds, T", "New actions each round"),
                ("dimension", "n_features", "features, d", "New actions each round"),
                ("actions", "n_actions", "actions, K", "A polytope's vertices"),
            ),
            strict=True,
        ):
            with report.optional(f"The sweep of {symbol}"):
                draw_growth(ax, results.select(case), along, symbol, world)

    caption = "The same polytope with linear rewards, and with rewards that no θ fits. Means with 95% bands."
    with report.figure("misspecified", caption, columns=2) as axes:
        runs = results.select("misspecified").with_legend({"linear": "a polytope"})
        for ax, level in zip(axes, runs.distinct("misspecification"), strict=False):
            plot_regret(runs.select(misspecification=level), ax, "pseudo_regret")
            rewards = "Rewards that no θ fits" if level else "Linear rewards"
            ax.set_title(f"{rewards} (simulated), {len(runs.first.trials)} seeds")
        axes[0].sharey(axes[1])
        axes[1].autoscale()

    caption = "Smooth rewards: mean pseudo-regret with 95% intervals, at each paper's confidence constant and at α = 1."
    with report.figure("zooming", caption, rows=2, columns=2, size=(4.8, 4.2)) as axes:
        for ax, (dx, dy) in zip(axes, CASES, strict=False):
            with report.optional(f"The panel of dx = {dx} and dy = {dy}"):
                draw_growth(ax, smooth_runs(results, dx, dy), "horizon", "T", f"{dx}-D contexts, {dy}-D actions")
        with report.optional("The panel of long runs"):
            draw_growth(axes[3], results.select("long_runs"), "horizon", "T", "1-D contexts and actions, for longer")
    linear_claims(results, report)
    nearest_neighbour_claims(results, report)


def linear_claims(results: Results, report: Report) -> None:
    def growth(case: str, along: str, algorithm: str) -> Growth:
        return Growth.of(results.select(case, algorithm=algorithm), along)

    with report.claim(
        "SupLinUCB's regret grows with T no faster than its bound.", deck("linear_rate"), "linear"
    ) as claim:
        found = growth("linear", "horizon", "suplinucb")
        predicted = exponent(found.x, list(map(suplinucb_bound, results.select("linear", algorithm="suplinucb"))))
        grows_no_faster(claim, found.exponent(), predicted, "T", is_root=True)
        claim.control("uniform play", lambda: growth("linear", "horizon", "uniform").exponent())

    def share_of_uniform(algorithm: str) -> Estimate:
        own, uniform = (growth("dimension", "n_features", name).samples[:, -1, 0] for name in (algorithm, "uniform"))
        return mean(own / uniform)

    statement = (
        "With many features, and far fewer than 2^d rounds, a linear learner has half the regret of uniform play."
    )
    with report.claim(statement, deck("linear_dimension"), "linear") as claim:
        d, run = growth("dimension", "n_features", "lints").x[-1], results.select("dimension").first
        claim.note = (
            f"Linear Thompson sampling's regret over uniform play's, at d = {d:.0f} and T = {run.facts['horizon']:,}."
        )
        claim.revised = "we first tested SupLinUCB's exponent in d, but its wide bonus makes it play like uniform there"
        claim.at_most(share_of_uniform("lints"), 0.5)
        claim.control("SupLinUCB", lambda: share_of_uniform("suplinucb"))

    def excess_rise(algorithm: str) -> Estimate:
        own, ucb1 = (growth("actions", "n_actions", name).samples[:, :, 0] for name in (algorithm, "ucb1"))
        return mean((own[:, -1] - own[:, 0]) / np.mean(ucb1[:, -1] - ucb1[:, 0]))

    statement = "As a polytope gains vertices, a linear learner's regret rises by at most a tenth as much as UCB1's."
    with report.claim(statement, deck("linear_actions"), "linear") as claim:
        claim.note = "The rise from the least K to the greatest, for linear Thompson sampling, over that for UCB1."
        claim.at_most(excess_rise("lints"), WEAK)
        claim.control("uniform play", lambda: excess_rise("uniform"))

    statement = "When no θ fits, SupLinUCB goes on paying where UCB1 has learned."
    with report.claim(statement, deck("linear_misspecified"), "misspecified") as claim:
        claim.note = "Its regret per round in the last quarter of the run, less UCB1's."
        claim.above(
            late_excess(results, max(results.select("misspecified").distinct("misspecification"), default=None)),
            STILL_PAYING,
        )
        claim.control("the same with linear rewards", lambda: late_excess(results, 0))


def nearest_neighbour_claims(results: Results, report: Report) -> None:
    def growth(dx: int, dy: int, algorithm: str) -> Growth:
        return Growth.of(results.select("long_runs" if dx == dy else CASES[dx, dy], algorithm=algorithm), "horizon")

    for dx, dy in CASES:
        statement = f"With dx = {dx}, dy = {dy} and the paper's α, zooming's regret grows no faster than the bound."
        with report.claim(
            statement, deck("lipschitz_rate" if dx == dy else "lipschitz_dimensions"), "zooming"
        ) as claim:
            found = growth(dx, dy, "zooming")
            predicted = exponent(found.x, found.x ** (1 - 1 / (2 + dx + dy)) * np.log(found.x))
            grows_no_faster(claim, found.exponent(), predicted, "T")
            if predicted + EXPONENT_TOLERANCE >= NEARLY_LINEAR:
                claim.verdict, claim.note = (
                    "vacuous",
                    f"{claim.note} With its logarithm, it is all but linear at these sizes.",
                )
                claim.revised = "a limit that is all but linear counts as vacuous"
            claim.control("uniform play", lambda: growth(dx, dy, "uniform").exponent())  # noqa: B023

    def longest(algorithm: str, alpha: object) -> SettingResults:
        runs = smooth_runs(results, 1, 1).select(algorithm=algorithm, alpha=[alpha])
        return max(runs, key=lambda run: run.facts["horizon"])

    def share_of_uniform(algorithm: str, alpha: object) -> Estimate:
        return mean(late_regret(longest(algorithm, alpha)) / late_regret(longest("uniform", None)))

    with report.claim(
        "Late in a run, zooming has at most half the regret of uniform play.", deck("zooming"), "zooming"
    ) as claim:
        claim.note = "The ratio over the last quarter of the longest run, with dx = dy = 1."
        claim.setting = "α = 1, which is far below the theorem's"
        claim.at_most(share_of_uniform("zooming", 1.0), 0.5)
        claim.control(
            "a partition that is still exploring",
            lambda: share_of_uniform("uniform_partition", "default"),
        )

    statement = "With 16 actions and one broad peak, a uniform partition has less regret than zooming."
    with report.claim(statement, THIS_STUDY, "zooming") as claim:
        claim.note = "Zooming's regret less the partition's, at α = 1, dx = dy = 1 and the longest horizon."
        claim.above(paired_difference(longest("zooming", 1.0), longest("uniform_partition", 1.0), "pseudo_regret"), 0)
