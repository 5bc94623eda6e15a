"""The eCTR table beside the published one."""

import itertools

import pandas as pd

from bandit_lab import Report, Results, plot_ectr
from bandit_lab.analysis import SettingResults, ectr_difference, exp4p_guarantee
from bandit_lab.analysis.conventions import EXP4P_PAPER, THIS_STUDY
from bandit_lab.stats import mean

PUBLISHED = {
    "learning": {"exp4p": 1.0525, "exp4": 1.0988, "exp4p_greedy": 1.3827},
    "deployment": {"exp4p": 1.6512, "exp4": 1.5309, "exp4p_greedy": 1.4290},
}
NAMES = {"exp4p": "Exp4.P", "exp4": "Exp4", "exp4p_greedy": "ε-greedy"}
OURS = {
    "ε": "0.1 for the table and the claims; 0.3 and 0.6 show its effect",
    "ε-greedy's update": "Exp4.P's, with the probabilities that it really played",
    "bucket sizes": "90% of visits learn, and the other 10% are deployment",
    "T": "the expected number of accepted learning events",
    "K": "the mean size of the pool",
    "a new article's score": "in each cluster, the mean log-weight of the live articles",
    "greedy": "the article with the top vote",
    "a returning article": "keeps its score",
}


def headline(results: Results, algorithm: str) -> SettingResults:
    """ε-greedy's is the first ε of the grid."""
    return next(iter(results.select(algorithm=algorithm)))


def analyse(results: Results, report: Report) -> None:
    first = next(iter(results))
    log = f"{'simulated ' * first.facts['simulated']}{first.labels['environment']}"
    table = results.ectr()
    table["published"] = [PUBLISHED[bucket].get(name) for name, bucket in table[["algorithm", "bucket"]].to_numpy()]
    columns = [name for name in ("bucket", "algorithm", "epsilon", "ectr", "low", "high", "published") if name in table]
    caption = f"Ours on {first.facts['horizon']:,} visits of {log}, beside the paper's on Yahoo!'s traffic."
    report.table(
        "beside_published", table.sort_values("bucket", ascending=False, kind="stable")[columns], caption, show=True
    )

    with report.figure("ectr", f"{caption} The paper does not give its ε.", columns=2, size=(5.4, 3.1)) as axes:
        for ax, bucket in zip(axes, PUBLISHED, strict=True):
            plot_ectr(results, ax, bucket)
            published = table.loc[table["bucket"] == bucket, "published"].astype(float)
            ax.plot(
                published, range(len(published)), "k|", markersize=14, markeredgewidth=1.5, label="published (Yahoo!)"
            )
            ax.legend()

    ours = pd.DataFrame(OURS.items(), columns=["left open by the paper", "our choice"])
    report.table("our_settings", ours, "The study's defaults, fixed before it was first run.")

    for bucket, published in PUBLISHED.items():
        for ahead, behind in itertools.pairwise(sorted(published, key=published.__getitem__, reverse=True)):
            with report.claim(
                f"In the {bucket} bucket, {NAMES[ahead]} beats {NAMES[behind]}.", EXP4P_PAPER, "ectr"
            ) as claim:
                claim.predicted = f"> 0 (published: {published[ahead] - published[behind]:.4f})"
                claim.note = f"The difference in relative eCTR on {log}."
                claim.above(ectr_difference(headline(results, ahead), headline(results, behind), bucket=bucket), 0)

    statement = "Exp4.P's lead over Exp4 in deployment is at least half of the published one."
    with report.claim(statement, THIS_STUDY, "ectr") as claim:
        claim.note = f"On {log}. An order can hold by a margin too small to matter."
        lead = ectr_difference(headline(results, "exp4p"), headline(results, "exp4"), bucket="deployment")
        claim.at_least(lead, (PUBLISHED["deployment"]["exp4p"] - PUBLISHED["deployment"]["exp4"]) / 2)

    with report.claim("Exp4.P's guarantee limits its regret in the news experiment.", EXP4P_PAPER) as claim:
        exp4p = headline(results, "exp4p")
        bound = exp4p_guarantee(exp4p) / exp4p.facts["expected_rounds"]
        best = max(each.trials["deployment_value"].mean() for each in results)
        claim.note = "Clicks a visit that it gives up to the best deployed policy. It cannot lose more than that earns."
        claim.at_most(mean(best - exp4p.trials["learning_value"]), bound)
        claim.vacuous_beyond(bound, best)

    if first.labels["environment"] != "yahoo":
        reason = "Yahoo!'s log may not be redistributed. With the files: experiment=ectr environment=yahoo."
        report.untestable("The six published eCTR figures.", EXP4P_PAPER, reason)
