"""The news simulator as fitted to the published eCTR table, what drives Exp4.P's lead there, and the search for it."""

import pandas as pd

from bandit_lab import Estimate, Report, Results
from bandit_lab.analysis import NoTrials, plot_forest
from bandit_lab.ledger.conventions import THIS_STUDY
from bandit_lab.ledger.ectr_table import COLUMNS, NAMES, PUBLISHED, report_rows
from bandit_lab.stats import mean

FIT = "our simulator, fitted to the published table"
NO_BONUS = "exp4p_no_bonus"
CHANGES = {
    "no_fade": "articles do not fade",
    "whole_horizon": "learners tuned for the whole log",
    "mean_score": "new articles get the mean log-weight",
    "few_learn": "10% of visits learn, and not 90%",
}
WORLD, GREEDY = ["fade", "horizon_share", "newcomer"], ["epsilon", "bonus"]
PUBLISHED_LEAD = PUBLISHED["deployment"]["exp4p"] - PUBLISHED["deployment"]["exp4"]
NEAR = round(PUBLISHED_LEAD / 2, 4)
CAVEAT = (
    "This is a fit: its settings were chosen to match the published table. It shows what could have produced that "
    "table, and is no prediction."
)


def ectrs(results: Results, case: str, algorithm: str, bucket: str = "deployment") -> pd.Series:
    """One figure for each seed."""
    return results.select(case, algorithm=algorithm).measurements().set_index("seed")[bucket]


def leads(results: Results, case: str, learner: str = "exp4p") -> pd.Series:
    """The learner's deployed eCTR less Exp4's, for each seed."""
    return ectrs(results, case, learner) - ectrs(results, case, "exp4")


def analyse(results: Results, report: Report) -> None:
    report.note(CAVEAT)
    with report.optional("The fitted row"):
        rows = [(FIT, each, name, *mean(ectrs(results, "fit", name, each))) for each in PUBLISHED for name in NAMES]
        title = f"A fit of the news simulator, run on {len(leads(results, 'fit'))} seeds that did not choose it"
        report_rows(pd.DataFrame(rows, columns=COLUMNS), report, "fit", title)
    with report.optional("The part on Exp4.P's lead"):
        report_leads(results, report)
    if "search" in results.distinct("case"):
        caption = "Mean eCTR at each point of the search, on development seeds. `error` is the root mean square of six."
        report.table("search", ranked_points(results.select("search")), caption)
    claims(results, report)


def report_leads(results: Results, report: Report) -> None:
    changed = {f"the fit, but {words}": leads(results, case) for case, words in CHANGES.items()}
    found = {"the fit": leads(results, "fit"), "the fit, but Exp4.P has no bonus": leads(results, "fit", NO_BONUS)}
    found |= changed | {"the simulator's defaults, with no fit": leads(results, "defaults_of_ectr")}
    table = pd.DataFrame(
        [(name, *mean(each)) for name, each in found.items()], columns=["setting", "lead", "low", "high"]
    )
    caption = "Exp4.P's deployed eCTR less Exp4's on simulated news, paired by seed, with 95% intervals."
    report.table("leads", table, caption, show=True)
    title = f"What drives Exp4.P's lead in the fitted simulator, {len(found['the fit'])} seeds"
    with report.figure("lead", caption, size=(8.4, 3.6), title=title) as (ax,):
        plot_forest(table.assign(series="simulated, with a 95% interval"), ax, "setting", "series", "lead")
        ax.set_yticks(range(len(table)), table["setting"])
        ax.axvline(0, color="0.4", linewidth=1, linestyle=":")
        ax.axvline(PUBLISHED_LEAD, color="#D55E00", linewidth=1.5, label="published, on Yahoo!'s clicks")
        ax.legend(loc="lower center", bbox_to_anchor=(0.5, 1), ncols=2)
        ax.set_xlabel("Exp4.P's eCTR less Exp4's, in the deployment bucket")
    fit, no_bonus, no_fade, whole_horizon, *_, unfitted = table["lead"]
    report.finding(
        f"In the paper, Exp4.P's deployed eCTR leads Exp4's by {PUBLISHED_LEAD:.3f}. Our simulator's defaults give "
        f"a lead of {unfitted:z.3f}. Fitted to the published table, it misses none of the six figures by more than "
        f"{largest_miss(results).value:.3f}, and gives a lead of {fit:z.3f}. That lead needs Exp4.P's confidence bonus "
        f"({no_bonus:z.3f} without), articles that lose their appeal ({no_fade:z.3f} without) and learners that are "
        f"tuned for about an article's life ({whole_horizon:z.3f} without). The largest lead that we found is "
        f"{max(table['lead']):z.3f}, so {PUBLISHED_LEAD - max(table['lead']):.3f} or more is left unexplained.",
        "lead",
    )


def largest_miss(results: Results, case: str = "fit", names: tuple[str, ...] = tuple(NAMES)) -> Estimate:
    """The size of the largest gap between a mean eCTR and the published one."""
    misses = [mean(ectrs(results, case, name, each) - PUBLISHED[each][name]) for each in PUBLISHED for name in names]
    return max(miss if miss.value >= 0 else Estimate.exact(0).minus(miss) for miss in misses)


def ranked_points(search: Results) -> pd.DataFrame:
    """A row for each point of the grid, with the nearest to the published table first."""
    points = None
    for name, keys in (("exp4p_greedy", WORLD + GREEDY), ("exp4p", WORLD), ("exp4", WORLD)):
        rows = search.select(algorithm=name).measurements()
        if missing := set(keys) - set(rows):
            raise NoTrials(f"The search does not sweep {', '.join(sorted(missing))}.")
        means = rows.groupby(keys)[list(PUBLISHED)].mean().add_suffix(f"_{name}").reset_index()
        points = means if points is None else points.merge(means, on=WORLD)
    assert points is not None
    squares = [(points[f"{each}_{name}"] - PUBLISHED[each][name]) ** 2 for each in PUBLISHED for name in NAMES]
    return points.assign(error=(sum(squares) / len(squares)) ** 0.5).sort_values("error", kind="stable")


def claims(results: Results, report: Report) -> None:
    statement = "The fitted simulator gives each of the six published figures to within half of Exp4.P's lead."
    with report.claim(statement, THIS_STUDY, "fit") as claim:
        claim.note = "The largest miss, on seeds that did not choose the fit."
        claim.revised = "the fit was first made on the learning row alone, which could not tell the points apart"
        claim.at_most(largest_miss(results), NEAR)
        claim.control("the defaults", lambda: largest_miss(results, "defaults_of_ectr", ("exp4p", "exp4")))
    for statement, least in (("at least half of", NEAR), ("all of", round(PUBLISHED_LEAD, 4))):
        with report.claim(
            f"The fitted simulator gives {statement} Exp4.P's published lead.", THIS_STUDY, "lead"
        ) as claim:
            claim.note = "Exp4.P's deployed eCTR less Exp4's."
            claim.at_least(mean(leads(results, "fit")), least)
            claim.control("the defaults", lambda: mean(leads(results, "defaults_of_ectr")))
    statement = "In the fitted simulator, Exp4.P's bonus causes at least half of its lead over Exp4."
    with report.claim(statement, THIS_STUDY, "lead") as claim:
        claim.note = "Half of Exp4.P's lead, less the lead that is left without its bonus."
        claim.above(mean(leads(results, "fit") / 2 - leads(results, "fit", NO_BONUS)), 0)
