"""The linear setting against T, K and misspecification, and zooming against dimension."""

import itertools
import math

import numpy as np
from matplotlib.axes import Axes

from bandit_lab import Report, Results, plot_regret
from bandit_lab.analysis import Growth, SettingResults, algorithm_style, display_name, legend_below, paired_difference
from bandit_lab.analysis.conventions import EXPONENT_TOLERANCE, TUTORIAL
from bandit_lab.stats import exponent, mean

Y_LABEL = "pseudo-regret to the best mean"
DIMENSIONS = (1, 2, 3)
WEAK = 1 / 4
"""Dependence on K is weak if its exponent is nearer 0 than the ½ of a learner without features."""


def suplinucb_bound(run: SettingResults) -> float:
    """√(Td ln³(KT ln T/δ)). At these horizons it is about T, so only its growth is tested."""
    k, t, d = run.facts["n_actions"], run.facts["horizon"], run.parameters("environment")["n_features"]
    return math.sqrt(t * d * math.log(k * t * math.log(max(t, 2)) / run.parameters("algorithm")["delta"]) ** 3)


def late_regret(run: SettingResults) -> np.ndarray:
    """Each seed's pseudo-regret a round, in the last quarter of the run."""
    rounds, curves = [0, *run.facts["checkpoints"]], run.curves("pseudo_regret")
    earlier = [np.interp(0.75 * rounds[-1], rounds, [0, *curve]) for curve in curves]
    return (curves[:, -1] - earlier) / (rounds[-1] / 4)


def late_excess(results: Results, algorithm: str, level: float | None) -> np.ndarray:
    runs = results.select("misspecified", misspecification=[level])
    return late_regret(runs.only(algorithm=algorithm)) - late_regret(runs.only(algorithm="ucb1"))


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
    with report.figure("linear", caption, columns=2, size=(4.6, 4.2)) as axes:
        with report.optional("The sweep of T"):
            draw_growth(axes[0], results.select("linear"), "horizon", "T", "fresh features each round")
        draw_growth(axes[1], results.select("actions"), "n_actions", "K", "a polytope's vertices")

    caption = "The same polytope with linear rewards, and with rewards that no θ fits. Means with 95% bands."
    with report.figure("misspecified", caption, columns=2) as axes:
        runs = results.select("misspecified")
        for ax, level in zip(axes, runs.distinct("misspecification"), strict=False):
            plot_regret(runs.select(misspecification=level), ax, "pseudo_regret")

    dimensions = results.distinct("n_dimensions")
    caption = "Smooth rewards: mean pseudo-regret with 95% intervals, at each paper's confidence constant and at α = 1."
    with report.figure("zooming", caption, columns=max(len(dimensions), 1), size=(4.9, 4.3)) as axes:
        runs = results.select("lipschitz")
        for ax, d in zip(axes, dimensions, strict=True):
            draw_growth(ax, runs.select(n_dimensions=d), "horizon", "T", f"lipschitz, {d}-dimensional contexts")
    linear_claims(results, report)
    nearest_neighbour_claims(results, report)


def linear_claims(results: Results, report: Report) -> None:
    for algorithm in ("suplinucb", "lints"):
        name = display_name(algorithm)
        with report.claim(f"With linear rewards, the regret of {name} grows as Õ(√T).", TUTORIAL, "linear") as claim:
            found = Growth.of(results.select("linear", algorithm=algorithm), "horizon")
            predicted = exponent(found.x, list(map(suplinucb_bound, results.select("linear", algorithm="suplinucb"))))
            claim.note = f"The exponent of T. That of SupLinUCB's bound is {predicted:.3f}, and we allow 1/12 more."
            claim.at_most(found.exponent(), predicted + EXPONENT_TOLERANCE)

        statement = f"On a convex action set with linear rewards, the regret of {name} depends only weakly on K."
        with report.claim(statement, TUTORIAL, "linear") as claim:
            claim.note = "The exponent of the number of vertices, which should be nearer 0 than ½."
            claim.at_most(Growth.of(results.select("actions", algorithm=algorithm), "n_actions").exponent(), WEAK)

        statement = f"When no perfect θ exists, {name} is inconsistent: it goes on paying where UCB1 has learned."
        with report.claim(statement, TUTORIAL, "misspecified") as claim:
            levels = results.select("misspecified").distinct("misspecification")
            linear, bent = (late_excess(results, algorithm, level) for level in (0, max(levels, default=None)))
            claim.note = "Its regret a round in the last quarter less UCB1's, beyond the same with linear rewards."
            claim.above(mean(bent - linear), 0)


def nearest_neighbour_claims(results: Results, report: Report) -> None:
    def zooming(d: int, alpha: float | str) -> Growth:
        return Growth.of(results.select("lipschitz", algorithm="zooming", n_dimensions=d, alpha=[alpha]), "horizon")

    alphas: dict[float | str, str] = {"default": "the paper's α", 1.0: "α = 1"}
    for d, (alpha, how) in itertools.product(DIMENSIONS, alphas.items()):
        statement = f"Zooming's regret grows as Õ(T^(1 − 1/(2 + dx + dy))), for dx = {d} and dy = 1, with {how}."
        with report.claim(statement, TUTORIAL, "zooming") as claim:
            found = zooming(d, alpha)
            # The paper's log factor comes from its α, so a fixed α is allowed none.
            predicted = exponent(found.x, found.x ** (1 - 1 / (3 + d)) * (np.log(found.x) if alpha == "default" else 1))
            claim.note = f"The exponent of T. The bound's is {predicted:.3f}, and we allow 1/12 more."
            claim.at_most(found.exponent(), predicted + EXPONENT_TOLERANCE)
            claim.vacuous_beyond(round(predicted + EXPONENT_TOLERANCE, 2), 1)

    with report.claim("Zooming's regret grows faster with T in more dimensions.", TUTORIAL, "zooming") as claim:
        slopes = [zooming(d, 1.0).exponent() for d in DIMENSIONS]
        listed = ", ".join(f"{slope.value:.2f}" for slope in slopes)
        claim.note = (
            f"The exponent at the largest dx less that at the smallest, with α = 1. In order, they are {listed}."
        )
        claim.above(slopes[-1].minus(slopes[0]), 0)

    statement = "Starting coarse and zooming in on what looks good beats a uniform partition."
    with report.claim(statement, "This study, after the tutorial's remark", "zooming") as claim:
        runs = results.select("lipschitz", alpha=1.0, n_dimensions=DIMENSIONS[0])
        longest = max(runs, key=lambda run: run.facts["horizon"]).labels.get("horizon")
        fixed, zoomed = (runs.only(algorithm=name, horizon=[longest]) for name in ("uniform_partition", "zooming"))
        claim.note = "The partition's regret less zooming's, at α = 1, the fewest dimensions and the longest horizon."
        claim.above(paired_difference(fixed, zoomed, "pseudo_regret"), 0)
