"""How often `evaluate` names a false winner, misses a true one, or personalises for nothing."""

import pandas as pd

from bandit_lab import Report, Results, stats
from bandit_lab.analysis import plot_forest
from bandit_lab.analysis.conventions import THIS_STUDY

LEVEL = 0.05
# These margins are as narrow as about a hundred logs can decide. The table has the rates themselves.
IN_ONE_SCENARIO, POWER_LOST, SEGMENTS_FOUND, PLAN_SHORTFALL = 0.15, 0.1, 0.8, 0.2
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
        "rates", caption, 1, 2, (5.6, 4.2), f"Up to {logs['seed'].nunique():,} simulated logs for each row"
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
    if false_winners:
        false_winner_claims(false_winners, report)
    with report.claim(
        "On clicks and on revenue, the power is within 10 points of Welch's test.", THIS_STUDY, "rates"
    ) as claim:
        own = (
            pd.concat(map(results.measurements, ("clicks", "revenue")))[["recommend", "welch"]].eq(BETTER).astype(float)
        )
        claim.at_least(stats.mean(own["recommend"] - own["welch"]), -POWER_LOST)
        claim.note = "The difference in power, on the same simulated logs."
        claim.control("never naming a winner", lambda: stats.mean(-own["welch"]))
    with report.claim(
        "The planned traffic gives at least its stated power, less 20 points.", THIS_STUDY, "rates"
    ) as claim:
        own = results.measurements("planned")
        claim.at_least(stats.share(own["recommend"] == BETTER), round(own["stated_power"].mean() - PLAN_SHORTFALL, 4))
        claim.note = (
            "Simulated. Each plan comes from a pilot of its own, and is for half the lift that it could detect."
        )
        claim.control(
            "a test with a fixed 4,000 rows", lambda: stats.share(results.measurements("clicks")["recommend"] == BETTER)
        )
    personalising(results, report)


def false_winner_claims(named: dict[str, pd.DataFrame], report: Report) -> None:
    pooled = pd.concat(named.values())
    worst = {method: max(named, key=lambda scenario: named[scenario][method].mean()) for method in pooled}
    report.finding(
        f"In {len(pooled):,} simulated A/B tests with no effect, our evaluation names a winner in "
        f"{pooled['recommend'].mean():.0%}, and a t-test in {pooled['welch'].mean():.0%}. "
        f"In the kind of test that is worst for each, they do so in "
        f"{named[worst['recommend']]['recommend'].mean():.0%} and {named[worst['welch']]['welch'].mean():.0%}.",
        "rates",
    )
    with report.claim("With no effect, at most 5% of tests name a winner.", THIS_STUDY, "rates") as claim:
        claim.at_most(stats.share(pooled["recommend"]), LEVEL)
        claim.note = f"Over all {len(named)} simulated scenarios."
        claim.control(WELCH, lambda: stats.share(pooled["welch"]))
    with report.claim("In no one scenario do over 15% of tests name a winner.", THIS_STUDY, "rates") as claim:
        claim.at_most(stats.share(named[worst["recommend"]]["recommend"]), IN_ONE_SCENARIO)
        claim.note = f"Simulated. The worst has {worst['recommend']}."
        claim.control(WELCH, lambda: stats.share(named[worst["welch"]]["welch"]))


def rates(named: dict[str, pd.DataFrame], measure: str) -> pd.DataFrame:
    rows = [
        (measure, scenario, method, *stats.share(own[column]))
        for scenario, own in named.items()
        for method, column in ((OURS, "recommend"), (WELCH, "welch"))
    ]
    return pd.DataFrame(rows, columns=["measure", "scenario", "method", "rate", "low", "high"])


def personalising(results: Results, report: Report) -> None:
    def personalised(case: str) -> stats.Estimate:
        return stats.share(results.measurements(case)["recommend"].str.startswith("learned:"))

    with report.claim("Where one action is best for all, at most 15% of tests personalise.", THIS_STUDY) as claim:
        claim.at_most(personalised("one_best"), IN_ONE_SCENARIO)
        claim.note = "Simulated, with five features that are noise."
        claim.control("a log with two segments", lambda: personalised("two_segments"))
    with report.claim("Where there are two clear segments, the tree finds them in 80% of tests.", THIS_STUDY) as claim:
        claim.at_least(stats.share(results.measurements("two_segments")["found_segments"].astype(bool)), SEGMENTS_FOUND)
        claim.note = (
            "Simulated. It is recommended, has two segments, and gives at least 90% of people their own action."
        )
        claim.control("a log with no segments", lambda: personalised("one_best"))
    with report.claim("On clean logs, a guard fires in at most 5% of tests.", THIS_STUDY) as claim:
        logs = pd.concat([results.measurements(case) for case in ("no_effect", "one_best", "two_segments")])
        claim.at_most(stats.share(logs["guarded"].astype(bool)), LEVEL)
        claim.note = "Any guard at all, over all the simulated scenarios."
