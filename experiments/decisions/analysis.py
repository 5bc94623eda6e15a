"""How often `evaluate` names a false winner, misses a true one, or personalises for nothing."""

import pandas as pd

from bandit_lab import Report, Results, stats
from bandit_lab.analysis import plot_forest
from bandit_lab.analysis.conventions import THIS_STUDY

LEVEL, POWER_LOST, SEGMENTS_FOUND, PLAN_ERROR = 0.05, 0.05, 0.9, 0.1
OURS, WELCH, BETTER = "evaluate", "Welch's t-test", "always:B"
NO_EFFECT = {
    "independent_rows": "independent rows",
    "returning_users": "20 visits per user",
    "ramp_up": "a ramp-up",
    "thompson_sampled": "a Thompson-sampled log",
    "noise_features": "noise features",
    "revenue": "heavy-tailed revenue",
    "revenue_96_to_4": "heavy-tailed revenue, split 96 to 4",
    "daily_looks": "14 daily looks",
}
EFFECT = {"clicks": "clicks", "revenue": "heavy-tailed revenue", "planned": "clicks, at the planned traffic"}


def analyse(results: Results, report: Report) -> None:
    logs = results.measurements()
    no_effect = logs[logs["case"].isin(["no_effect", "daily_looks"])]
    false_winners = {
        NO_EFFECT[str(name)]: own[["recommend", "welch"]] != ""
        for name, own in no_effect.groupby("scenario", sort=False)
    }
    found = {
        EFFECT[case]: own[["recommend", "welch"]] == BETTER for case in EFFECT if len(own := logs[logs["case"] == case])
    }
    table = pd.concat([rates(false_winners, "false winner"), rates(found, "power")])
    caption = "How often each method names a winner in a simulated test, with 95% intervals. The dotted line is 5%."
    report.table("rates", table, caption.removesuffix(" The dotted line is 5%."), show=True)
    with report.figure(
        "rates", caption, 1, 2, (5.6, 4.2), f"{logs['seed'].nunique():,} simulated logs for each row"
    ) as axes:
        for ax, (measure, own) in zip(axes, table.groupby("measure", sort=False), strict=False):
            plot_forest(own, ax, "scenario", "method", "rate").set_xlim(0, 1)
            ax.set_xlabel(
                "tests with a true winner that find it"
                if measure == "power"
                else "tests with no effect that name a winner (root scale)"
            )
            if measure != "power":
                ax.axvline(LEVEL, color="0.3", linewidth=1, linestyle=":")
                ax.set_xscale("function", functions=(lambda x: abs(x) ** 0.5, lambda x: x**2))
                ax.set_xticks([0, 0.01, 0.05, 0.1, 0.25, 0.5, 1])
            ax.xaxis.set_major_formatter("{x:.0%}")
    for scenario, named in false_winners.items():
        with report.claim(
            f"With no effect and {scenario}, at most 5% of tests name a winner.", THIS_STUDY, "rates"
        ) as claim:
            claim.at_most(stats.share(named["recommend"]), LEVEL)
            claim.note = f"Simulated. Welch's test names one in {named['welch'].mean():.1%}."
    for case in ("clicks", "revenue"):
        with report.claim(
            f"On {EFFECT[case]}, the power is within 5 points of Welch's test.", THIS_STUDY, "rates"
        ) as claim:
            own = results.measurements(case)[["recommend", "welch"]].eq(BETTER).astype(float)
            claim.at_least(stats.mean(own["recommend"] - own["welch"]), -POWER_LOST)
            claim.note = "The difference in power, on the same simulated logs."
    with report.claim("The planned traffic gives its stated power, within 10 points.", THIS_STUDY, "rates") as claim:
        own = results.measurements("planned")
        stated = own["stated_power"].mean()
        claim.within(stats.share(own["recommend"] == BETTER), stated - PLAN_ERROR, stated + PLAN_ERROR)
        claim.note = (
            "Simulated. Each plan comes from a pilot of its own, and is for half the lift that it could detect."
        )
    personalising(results, report)


def rates(named: dict[str, pd.DataFrame], measure: str) -> pd.DataFrame:
    rows = [
        (measure, scenario, method, *stats.share(own[column]))
        for scenario, own in named.items()
        for method, column in ((OURS, "recommend"), (WELCH, "welch"))
    ]
    return pd.DataFrame(rows, columns=["measure", "scenario", "method", "rate", "low", "high"])


def personalising(results: Results, report: Report) -> None:
    with report.claim("Where one action is best for all, at most 5% of tests personalise.", THIS_STUDY) as claim:
        claim.at_most(stats.share(results.measurements("one_best")["recommend"].str.startswith("learned:")), LEVEL)
        claim.note = "Simulated, with five features that are noise."
    with report.claim("Where there are two clear segments, the tree finds them in 90% of tests.", THIS_STUDY) as claim:
        claim.at_least(stats.share(results.measurements("two_segments")["found_segments"].astype(bool)), SEGMENTS_FOUND)
        claim.note = (
            "Simulated. It is recommended, has two segments, and gives at least 90% of people their own action."
        )
    with report.claim("On clean logs, a guard fires in at most 5% of tests.", THIS_STUDY) as claim:
        logs = pd.concat([results.measurements(case) for case in ("no_effect", "one_best", "two_segments")])
        scenarios = logs.groupby(["case", "scenario"], dropna=False)["guarded"]
        claim.at_most(max(stats.share(own.astype(bool)) for _, own in scenarios), LEVEL)
        claim.note = "Any guard at all, in the simulated scenario where they fire most."
