"""Each failed idea in its own trap, with Exp4.P beside it."""

from bandit_lab import Report, Results, plot_regret
from bandit_lab.analysis import exp4p_guarantee
from bandit_lab.analysis.conventions import EXP4P_PAPER, TUTORIAL
from bandit_lab.stats import mean, share

ABOUT = 0.05
"""How near to T/2 counts as "about", as a share of T."""


def analyse(results: Results, report: Report) -> None:
    cases = results.distinct("case")
    with report.figure("bad_ideas", "Mean regret with 95% bands.", columns=len(cases), size=(4, 3.4)) as axes:
        for ax, case in zip(axes, cases, strict=True):
            plot_regret(results.select(case), ax)

    statement = "Playing uniformly over the plausible policies' actions can cost about T/2."
    with report.claim(statement, EXP4P_PAPER, "bad_ideas") as claim:
        run = results.only("defector", algorithm="uniform_over_actions")
        claim.note = "Mean regret / T on defector."
        claim.within(mean(run.trials["regret"] / run.facts["horizon"]), 0.5 - ABOUT, 0.5 + ABOUT)

    statement = "Playing uniformly over more than 2T plausible policies can cost T, with probability above ½."
    with report.claim(statement, EXP4P_PAPER, "bad_ideas") as claim:
        run = results.only("needle", algorithm="uniform_over_hypotheses")
        claim.note = "Share of runs on needle whose regret is exactly T."
        claim.above(share(run.trials["regret"] == run.facts["horizon"]), 0.5)

    statement = "Follow the leader has expected regret of at least (T − 1)/8 in an iid world."
    with report.claim(statement, TUTORIAL, "bad_ideas") as claim:
        run = results.only("ftl_trap", algorithm="ftl")
        claim.note = "Mean regret on ftl_trap, with ties broken at random."
        claim.at_least(mean(run.trials["regret"]), (run.facts["horizon"] - 1) / 8)

    for case in cases:
        with report.claim(f"On {case}, Exp4.P stays under 6√(KT ln(N/δ)).", EXP4P_PAPER, "bad_ideas") as claim:
            run = results.only(case, algorithm="exp4p")
            bound, regret = exp4p_guarantee(run), run.trials["regret"]
            claim.note = f"Share of runs above {bound:,.0f}. Its mean regret is {regret.mean():,.0f}."
            claim.at_most(share(regret > bound), run.parameters("algorithm")["delta"])
            claim.vacuous_beyond(bound, run.facts["horizon"])
