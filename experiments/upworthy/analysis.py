"""The eCTR table on Upworthy's real clicks, beside the published one."""

import functools

from bandit_lab import Report, Results
from bandit_lab.analysis import ectr_difference
from bandit_lab.ledger.conventions import THIS_STUDY
from bandit_lab.ledger.ectr_table import NAMES, PUBLISHED, beside_published, ectr_of, replayed_rows, report_rows
from bandit_lab.stats import Estimate

CREDIT = "The Upworthy Research Archive (Matias, Munger, Aubin Le Quere and Ebersole, 2021; CC BY 4.0)"


def analyse(results: Results, report: Report) -> None:
    facts, table = results.first.facts, beside_published(results)
    report.text(
        f"{CREDIT} has no context and no order in time. Each of its {facts['parts']:,} tests gets a new learner, which "
        f"is taught about {results.first.trials['rounds'].mean() / facts['parts']:,.0f} impressions. So this table "
        "cannot show what personalising earns, or what happens as an article fades."
    )
    caption = (
        f"eCTR, the click rate over uniform play's, on {facts['horizon']:,} real impressions. The 95% intervals "
        "carry the noise of the log and of the seeds."
    )
    columns = ["bucket", "algorithm", "ectr", "low", "high", "published"]
    report.table("beside_published", table[columns], f"{caption} `published` is the paper's, on Yahoo!.", show=True)
    title = f"Replay of {facts['parts']:,} of Upworthy's headline tests, {len(results.first.trials)} seeds"
    report_rows(replayed_rows(results, "Upworthy's real clicks"), report, "upworthy", title)

    statement = (
        "On real headline tests, the policy that Exp4.P deploys earns at least 3% more clicks than uniform play."
    )
    with report.claim(statement, THIS_STUDY, "upworthy") as claim:
        claim.at_least(ectr_of(results, "exp4p", "deployment"), 1.03)
        claim.control("its learning bucket", functools.partial(ectr_of, results, "exp4p", "learning"))

    gap = PUBLISHED["deployment"]["exp4p"] - PUBLISHED["deployment"]["exp4"]
    statement = f"On real headline tests, {NAMES['exp4p']} and {NAMES['exp4']} deploy policies that are about as good."
    with report.claim(statement, THIS_STUDY, "upworthy") as claim:
        claim.note = f"Exp4.P's lead in eCTR, against a quarter of its published lead of {gap:.3f}."
        exp4p, exp4 = (results.only(algorithm=name) for name in ("exp4p", "exp4"))
        claim.within(ectr_difference(exp4p, exp4, "deployment"), -round(gap / 4, 3), round(gap / 4, 3))
        claim.control(
            "Exp4.P's lead over uniform play", lambda: ectr_of(results, "exp4p", "deployment").minus(Estimate.exact(1))
        )
