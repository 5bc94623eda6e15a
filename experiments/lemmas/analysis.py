"""Exp4.P's two lemmas and its theorem on every run, and the martingale inequality."""

from collections.abc import Collection

import pandas as pd

from bandit_lab import Report, Results, plot_regret
from bandit_lab.analysis import NoTrials, bound_style, exp4p_guarantee, legend_below, log_axes, spare_style
from bandit_lab.ledger.conventions import THIS_STUDY, deck, with_plain_names
from bandit_lab.stats import Estimate, binomial_interval, share

WORLDS = {"experts": "iid experts", "switching": "switching", "adaptive": "adaptive adversary"}
MARGINS = {
    "lemma_1_margin": ("Lemma 1", "least Ĝ + √ln(N/δ)·σ̂ − G of any expert"),
    "lemma_2_margin": ("Lemma 2", "reward less the lemma's floor"),
    "theorem_margin": ("The theorem", "6√(KT ln(N/δ)) less regret"),
}


def runs(results: Results, cases: Collection[str] = WORLDS) -> pd.DataFrame:
    rows = results.measurements()
    if "lemma_1_margin" not in rows or (rows := rows[rows["case"].isin(cases)]).empty:
        raise NoTrials("This run has no such trials of Exp4.P.")
    return rows.assign(
        lemma_2_margin=rows["reward"] - rows["lemma_2_floor"], theorem_margin=rows["guarantee"] - rows["regret"]
    )


def exceedances(results: Results, column: str = "exceeded") -> pd.DataFrame:
    rows = results.measurements("martingale")
    counts = rows.assign(exceeded=rows[column]).groupby(["guess", "delta"], sort=False)[["exceeded", "runs"]].sum()
    low, high = binomial_interval(counts["exceeded"], counts["runs"].iloc[0])
    return counts.assign(share=counts["exceeded"] / counts["runs"], low=low, high=high).reset_index()


def analyse(results: Results, report: Report) -> None:
    caption = (
        "By how much each inequality held, for Exp4.P with the uniform expert. A run left of 0 would break it. G is "
        "an expert's total reward, Ĝ is Exp4.P's estimate of it, and σ̂ bounds that estimate's spread."
    )
    with report.figure("margins", caption, columns=3, size=(4.2, 3.4)) as axes:
        for ax, (column, (title, label)) in zip(axes, MARGINS.items(), strict=True):
            for index, (case, own) in enumerate(runs(results).groupby("case", sort=False)):
                style = spare_style(index + 1)
                ax.ecdf(own[column], label=WORLDS[case], color=style["color"], linestyle=style["linestyle"])
            ax.axvline(0, color="black", linewidth=1)
            title = f"{title} (simulated, T = {own['rounds'].iloc[0]:,.0f}, {len(own):,} seeds)"
            ax.set(xlabel=f"x: {label}", ylabel="share of runs with margin ≤ x", title=title)
        axes[2].legend(loc="center left", bbox_to_anchor=(0.06, 0.5))

    caption = (
        "How often a sum of importance-weighted errors passes the paper's bound, by how good the guess V′ of its "
        "variance was. A flat line means that no run passed it, and is then only the upper limit of the interval."
    )
    with report.figure("martingale", caption, size=(5.2, 4.4)) as (ax,):
        table = exceedances(results)
        for index, (guess, own) in enumerate(table.groupby("guess", sort=False)):
            ax.plot(own["delta"], own["high"], label=f"V′ {guess}", **spare_style(index + 1))
        ax.plot(own["delta"], own["delta"], color="black", linewidth=1, label="allowed: δ")
        title = f"Runs above the martingale bound (simulated, {own['runs'].iloc[0]:,} runs)"
        log_axes(ax, own["delta"])
        ax.set(xlabel="δ", ylabel="share above the bound, upper 95% limit", title=title)
        legend_below(ax, None)
        report.table("martingale", table, "Simulated runs above the martingale bound, with 95% intervals.")

    with report.figure("adversary", "Mean regret against the adaptive adversary, with 95% bands.") as (ax,):
        plot_regret(with_plain_names(results).select("adversary"), ax, "regret")
        bound = exp4p_guarantee(results.select("adversary").first)
        ax.axhline(bound, label="Exp4.P's bound at the last round", **bound_style())
        ax.legend()
    claims(results, report)


def claims(results: Results, report: Report) -> None:
    with report.claim(
        "Lemma 1 fails in at most a share δ of runs.", deck("lemma_1", as_stated=True), "margins"
    ) as claim:
        rows = runs(results)
        claim.note = f"The share in the worst of three worlds. The least margin is {rows['lemma_1_margin'].min():,.0f}."
        claim.at_most(max(share(own["lemma_1_margin"] <= 0) for _, own in rows.groupby("case")), rows["delta"].max())
        claim.control("the estimate alone", lambda: share(runs(results, ["no_bonus"])["lemma_1_margin"] <= 0))

    with report.claim(
        "On every run, Exp4.P earns at least the floor of Lemma 2.", deck("lemma_2", as_stated=True), "margins"
    ) as claim:
        rows = runs(results)
        claim.note = f"The least margin in {len(rows):,} runs."
        claim.at_least(Estimate.exact(rows["lemma_2_margin"].min()), 0)
        if rows["lemma_2_floor"].max() <= 0:
            claim.verdict, claim.note = "vacuous", "The floor is never above 0."
        claim.control("uniform play", lambda: Estimate.exact(runs(results, ["no_learning"])["lemma_2_margin"].min()))

    def share_above_bound(algorithm: str) -> Estimate:
        bound = exp4p_guarantee(results.only("adversary", algorithm="exp4p_uniform"))
        return share(results.only("adversary", algorithm=algorithm).trials["regret"] > bound)

    statement = "Exp4.P keeps to its bound against an adversary that reacts to its past actions."
    with report.claim(statement, deck("exp4p_theorem", as_stated=True), "margins") as claim:
        rows = runs(results, ["adaptive"])
        claim.note = (
            f"The share of runs above {rows['guarantee'].max():,.0f}. Mean regret is {rows['regret'].mean():,.0f}."
        )
        claim.at_most(share(rows["theorem_margin"] < 0), rows["delta"].max())
        claim.vacuous_beyond(rows["guarantee"].max(), rows["rounds"].max())
        claim.control("explore-then-FTL", lambda: share_above_bound("eftl"))

    reason = "It is about the literature. The guarantee and the lower bound have checks of their own."
    report.untestable("No earlier contextual learner has Exp4.P's bound.", deck("first_optimal"), reason)

    statement = "Exploring first needs iid data: an adaptive adversary takes it past Exp4.P's bound."
    with report.claim(statement, THIS_STUDY, "adversary") as claim:
        claim.note = "The share of simulated runs above the bound."
        claim.above(share_above_bound("eftl"), 0.5)
        claim.control("Exp4.P", lambda: share_above_bound("exp4p_uniform"))

    def largest_rate(column: str) -> Estimate:
        table = exceedances(results, column)
        return max(Estimate(row.share, row.low, row.high).scaled(1 / row.delta) for row in table.itertuples())

    statement = "The paper's inequality fails in at most a share δ of runs, whatever the guess of the variance."
    with report.claim(statement, deck("martingale", as_stated=True), "martingale") as claim:
        claim.note = "The largest failure rate / δ, over each δ and guess."
        claim.at_most(largest_rate("exceeded"), 1)
        claim.control("a bound that ignores the variance", lambda: largest_rate("exceeded_without_variance"))
