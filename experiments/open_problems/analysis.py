"""Regret and counted cost against N, regret against delay, and good and bad priors."""

import math
from typing import Any

import numpy as np
from matplotlib.axes import Axes

from bandit_lab import Report, Results, plot_regret
from bandit_lab.analysis import (
    Growth,
    NoTrials,
    SettingResults,
    algorithm_style,
    display_name,
    legend_below,
    paired_difference,
    spare_style,
)
from bandit_lab.ledger.conventions import THIS_STUDY, deck, grows_no_faster, with_plain_names
from bandit_lab.stats import exponent, mean

ILTCB_PAPER = "Agarwal, Hsu, Kale, Langford, Li and Schapire 2014"
NAMES = {"iltcb": "ILTCB, ψ = 100", "iltcb_psi_1": "ILTCB, ψ = 1"}
WORLDS = {"class_size": "Random experts", "horizon": "The lower bound's worlds"}
WEAK = 1 / 4
"""A cost is all but free of N if its exponent is below this. A list's is 1, and that of ln N is about 0.2 here."""


def style_of(algorithm: str, results: Results) -> dict[str, Any]:
    style = algorithm_style(algorithm, results.distinct("algorithm"))
    if algorithm == "iltcb_psi_1":
        style = algorithm_style("iltcb", []) | {"linestyle": "-", "markerfacecolor": "white", "marker": "D"}
    return style | {"label": NAMES.get(algorithm, display_name(algorithm))}


def draw_growth(ax: Axes, runs: Results, along: str, measure: str, over: str | None = None) -> None:
    first = next(iter(runs))
    for algorithm in runs.distinct("algorithm"):
        own = runs.select(algorithm=algorithm)
        if measure in next(iter(own)).trials:
            Growth.of(own, along, over, measure).draw(ax, style_of(algorithm, runs))
    horizon = "" if along == "horizon" else f" T = {first.facts['horizon']:,},"
    ax.set_title(f"{WORLDS[first.labels['case']]} (simulated),{horizon} {len(first.trials)} seeds")
    legend_below(ax)


def analyse(results: Results, report: Report) -> None:
    caption = (
        "Exp4.P and the oracle methods, with 95% intervals. ILTCB is ILOVETOCONBANDITS. Its oracle, like "
        "epoch-greedy's, finds the best policy; SquareCB's updates a regression. Exp4.P has none."
    )
    with report.figure("oracles", caption, columns=3, size=(4.7, 4.6)) as axes:
        for ax, (case, along, measure, over), (x_label, y_label) in (
            (axes[0], ("class_size", "n_policies", "pseudo_regret", None), ("policies, N", "pseudo-regret")),
            (axes[1], ("horizon", "horizon", "pseudo_regret", "scale"), ("T", "worst-case pseudo-regret")),
            (axes[2], ("class_size", "n_policies", "oracle_calls", None), ("policies, N", "oracle calls in a run")),
        ):
            with report.optional(f"The panel of {y_label}"):
                draw_growth(ax, results.select(case), along, measure, over)
                ax.set(xlabel=x_label, ylabel=y_label.replace("regret", "regret to the best mean"))

    with report.figure("delay", "Mean pseudo-regret against the delay, with 95% intervals.", size=(5.4, 3.7)) as (ax,):
        draw_delays(ax, results.select("delay"))
    caption = "Exp4.P with equal starting weights, with a prior that favours the best policy, and one that doubts it."
    with report.figure("priors", caption, size=(5, 3.7)) as (ax,):
        plot_regret(with_plain_names(results).select("priors"), ax, "pseudo_regret")
    oracle_claims(results, report)
    delay_and_prior_claims(results, report)


def draw_delays(ax: Axes, runs: Results) -> None:
    lines: dict[str, list[tuple[float, ...]]] = {}
    for run in runs:
        label = f"{display_name(run.labels['algorithm'])} with {run.config.delay.kind} delays"
        lines.setdefault(label, []).append((run.config.delay.rounds, *mean(run.trials["pseudo_regret"])))
    for index, (label, points) in enumerate(lines.items()):
        x, value, low, high = np.array(points).T
        ax.errorbar(x, value, yerr=[value - low, high - value], capsize=2, label=label, **spare_style(index + 1))
    title = f"Random experts (simulated), T = {run.facts['horizon']:,}, {len(run.trials)} seeds"
    ax.set(xlabel="mean delay, or length of a batch, in rounds", ylabel="pseudo-regret to the best mean", title=title)
    ax.legend()


def oracle_claims(results: Results, report: Report) -> None:
    for key, statement, reason in (
        (
            "explicit_weights",
            "Exp4.P keeps N weights.",
            "Our Exp4.P over a listed class keeps N weights by construction.",
        ),
        (
            "special_classes",
            "Exp4.P can keep fewer weights.",
            "Our class of clusters keeps its weights in that form by construction.",
        ),
        (
            "oracle_efficient",
            "Epoch-greedy needs few oracle calls.",
            "Epoch-greedy calls its oracle once in each epoch, by construction.",
        ),
    ):
        report.untestable(statement, deck(key), reason)
    reason = "It is about every possible implementation. Ours lists the policies, or uses the form of the class."
    report.untestable("No implementation of Exp4.P needs only an oracle.", deck("no_oracle"), reason)
    reason = "They have no policies to count. A round costs O(K) by construction."
    report.untestable("The cost of Exp3.P and UCB does not depend on N.", deck("context_free_efficient"), reason)

    statement = "The oracle calls of ILOVETOCONBANDITS hardly grow with the number of policies."
    with report.claim(statement, ILTCB_PAPER, "oracles") as claim:
        calls = Growth.of(results.select("class_size", algorithm="iltcb"), "n_policies", measure="oracle_calls")
        claim.note = f"The exponent of N. At N = {calls.x[-1]:,.0f} a run makes {calls.worst()[-1].value:,.0f}."
        claim.at_most(calls.exponent(), WEAK)

    def growth(algorithm: str) -> Growth:
        return Growth.of(results.select("horizon", algorithm=algorithm), "horizon", over="scale")

    for algorithm, name, source in (
        ("iltcb", "ILOVETOCONBANDITS, with the proof's ψ = 100,", ILTCB_PAPER),
        ("iltcb_psi_1", "ILOVETOCONBANDITS, with ψ = 1,", THIS_STUDY),
    ):
        with report.claim(f"{name} gets Õ(√T) regret from an oracle.", source, "oracles") as claim:
            found = growth(algorithm)
            predicted = exponent(found.x, np.sqrt(found.x * np.log(found.x)))
            grows_no_faster(claim, found.exponent(), predicted, "T", is_root=True)
            if algorithm == "iltcb":
                run = max(results.select("horizon", algorithm=algorithm), key=lambda each: each.facts["horizon"])
                claim.vacuous_beyond(iltcb_bound(run), run.facts["horizon"])
            claim.control("epoch-greedy", lambda: growth("epoch_greedy").exponent())


def iltcb_bound(run: SettingResults) -> float:
    """ψKμT, where μ is its least probability at T. Its regret bound is at least this."""
    k, t, own = run.facts["n_actions"], run.facts["horizon"], run.parameters("algorithm")
    return own["psi"] * math.sqrt(k * t * (math.log(16 * t**2 / own["delta"]) + run.facts["log_n"]))


def best_policys_prior(run: SettingResults) -> float:
    prior = run.parameters("algorithm")["prior"]
    return prior[0] / sum(prior) if prior else math.exp(-run.facts["log_n"])


def delay_and_prior_claims(results: Results, report: Report) -> None:
    statement = "On iid data, a delay of D rounds adds at most D to Exp4.P's regret."
    with report.claim(statement, THIS_STUDY, "delay") as claim:
        runs = results.select("delay", algorithm="exp4p")
        prompt = [run for run in runs if not run.config.delay.rounds]
        late = [run for run in runs if run.config.delay.rounds]
        if not prompt or not late:
            raise NoTrials("This run does not compare a delay with none.")
        claim.note = "The added regret / D, for the delay and kind where that is largest."
        added = (paired_difference(run, prompt[0], "pseudo_regret").scaled(1 / run.config.delay.rounds) for run in late)
        claim.at_most(max(added), 1)

    statement = "A prior that favours the best policy lowers Exp4.P's regret."
    with report.claim(statement, THIS_STUDY, "priors") as claim:
        even, good = (results.only("priors", algorithm=name) for name in ("exp4p", "good prior"))
        claim.note = f"The regret saved when the best policy starts with {best_policys_prior(good):.2g} of the weight."
        claim.above(paired_difference(even, good, "pseudo_regret"), 0)
        claim.control(
            "a bad prior",
            lambda: paired_difference(even, results.only("priors", algorithm="bad prior"), "pseudo_regret"),
        )

    statement = "A prior that shrinks the best policy's weight by a factor c costs at most ln(c)/η, where η = p_min/2."
    with report.claim(statement, THIS_STUDY, "priors") as claim:
        even, bad = (results.only("priors", algorithm=name) for name in ("exp4p", "bad prior"))
        eta = math.sqrt(bad.facts["log_n"] / (bad.facts["pool_size"] * bad.facts["horizon"])) / 2
        bound = math.log(best_policys_prior(even) / best_policys_prior(bad)) / eta
        claim.note = "The regret added by the bad prior."
        claim.at_most(paired_difference(bad, even, "pseudo_regret"), bound)
        claim.vacuous_beyond(bound, bad.facts["horizon"])
