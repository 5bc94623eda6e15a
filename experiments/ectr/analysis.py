"""The eCTR table beside the published one."""

import functools
import itertools

import pandas as pd

from bandit_lab import Report, Results
from bandit_lab.analysis import SettingResults, ectr_difference, exp4p_guarantee
from bandit_lab.ledger.conventions import THIS_STUDY, deck
from bandit_lab.ledger.ectr_table import NAMES, PUBLISHED, beside_published, ectr_of, replayed_rows, report_rows
from bandit_lab.stats import Estimate, mean

OURS = {
    "ε": "0.1",
    "ε-greedy's update": "Exp4.P's, with the probabilities that it really played",
    "bucket sizes": "90% of visits learn, and 10% are deployment. The paper says that deployment is usually the larger",
    "T": "the expected number of accepted learning events",
    "K": "the mean size of the pool",
    "a new article's score": "in each cluster, the mean log-weight of the live articles",
    "greedy": "the article with the top vote",
    "a returning article": "keeps its score",
}


def headline(results: Results, algorithm: str) -> SettingResults:
    """ε-greedy's is the first ε of the grid."""
    return next(iter(results.select(algorithm=algorithm)))


def neighbours(bucket: str) -> list[tuple[str, str, float]]:
    """Each learner, the next one below it in the published row, and the gap between them."""
    row = PUBLISHED[bucket]
    order = sorted(row, key=row.__getitem__, reverse=True)
    return [(ahead, behind, row[ahead] - row[behind]) for ahead, behind in itertools.pairwise(order)]


def lead(results: Results, bucket: str, ahead: str, behind: str) -> Estimate:
    return ectr_difference(headline(results, ahead), headline(results, behind), bucket=bucket)


def uniform_lead(results: Results, bucket: str, behind: str) -> Estimate:
    return Estimate.exact(1).minus(ectr_of(results, behind, bucket))


def analyse(results: Results, report: Report) -> None:
    first = next(iter(results))
    log = f"{'simulated ' * first.facts['simulated']}{first.labels['environment']}"
    table = beside_published(results)
    columns = [name for name in ("bucket", "algorithm", "epsilon", "ectr", "low", "high", "published") if name in table]
    caption = f"Ours on {first.facts['horizon']:,} visits of {log}, beside the paper's on Yahoo!'s traffic."
    report.table("beside_published", table[columns], caption, show=True)

    source = "our simulator, with its defaults" if first.facts["simulated"] else f"ours, on {log}"
    title = f"Replay of {first.facts['horizon']:,} visits of {log}, {len(first.trials)} seeds"
    report_rows(replayed_rows(results, source), report, "ectr", title)

    ours = pd.DataFrame(OURS.items(), columns=["left open by the paper", "our choice"])
    report.table("our_settings", ours, "The study's defaults, fixed before it was first run.")

    for bucket in PUBLISHED:
        for ahead, behind, gap in neighbours(bucket):
            statement = (
                f"In the {bucket} bucket, {NAMES[ahead]} leads {NAMES[behind]} by at least half the published gap."
            )
            with report.claim(statement, deck(f"ectr_{bucket}"), "ectr") as claim:
                claim.note = f"The difference in eCTR, paired by seed. The published gap is {gap:.3f}."
                claim.revised = "the lead that is asked for was set at half of the published one"
                claim.setting = (
                    f"{log}, with our choices for what the paper leaves open. The study ectr_sensitivity varies them"
                )
                claim.at_least(lead(results, bucket, ahead, behind), round(gap / 2, 4))
                claim.control(
                    f"uniform play for {NAMES[ahead]}", functools.partial(uniform_lead, results, bucket, behind)
                )

    with report.claim("Exp4.P's guarantee limits its regret in the news experiment.", THIS_STUDY) as claim:
        exp4p = headline(results, "exp4p")
        bound = exp4p_guarantee(exp4p) / exp4p.facts["expected_rounds"]
        best = max(each.trials["deployment_value"].mean() for each in results)
        claim.note = "The clicks per visit that it gives up to the best deployed policy."
        claim.at_most(mean(best - exp4p.trials["learning_value"]), bound)
        claim.vacuous_beyond(bound, best)
