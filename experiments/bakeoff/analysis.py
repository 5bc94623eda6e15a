"""The summary across sets, and for the study's own learners, its claims on their order."""

import itertools

from bandit_lab import AcrossSets, Report, Results, plot_wins
from bandit_lab.analysis import NoTrials, display_name, draw_bakeoff
from bandit_lab.ledger.conventions import THIS_STUDY
from bandit_lab.stats import Estimate, mean

BAKE_OFF = "Bietti, Agarwal and Langford 2021"
CLOSE_LOSS = 0.06
"""Two learners are close if their losses differ by at most this much."""
PUBLISHED_ORDER = {
    "online_regcb": "RegCB",
    "online_greedy": "greedy play",
    "online_cover": "Cover",
    "online_bagging": "bagging",
    "online_epsilon_greedy": "ε-greedy",
}
"""From best to worst, by wins less losses on the paper's 322 held-out sets."""


def analyse(results: Results, report: Report) -> None:
    draw_bakeoff(AcrossSets(results), report)
    if results.manifest["config"].get("algorithm"):  # The user has chosen other learners.
        return
    ranks = AcrossSets(results).standings["mean_rank"].rank(method="min")
    if (exp4p := display_name("exp4p")) in ranks:
        report.text(f"By mean rank, Exp4.P is number {ranks[exp4p]:.0f} of {len(ranks)}.")
    report.text(
        "Expert algorithms choose among 200 random stumps and the constant policies. That is a much weaker class "
        "than the linear learners have, so the tables compare classes too. VE needs two actions, a uniform partition "
        "few features and ERM every reward, so the study leaves them out. Zooming and the two bad ideas join at "
        "size=large."
    )
    caption = "The five learners of Bietti, Agarwal and Langford, over an online linear oracle."
    with report.figure("published_five", caption, size=(5.2, 3.6)) as (ax,):
        plot_wins(AcrossSets(results.select(algorithm=list(PUBLISHED_ORDER))), ax)
    claims(results, report)


def claims(results: Results, report: Report) -> None:
    def lead(better: str, worse: str) -> Estimate:
        """The mean over the sets of the one's loss less the other's."""
        losses = [AcrossSets(results.select(algorithm=label)).losses for label in (worse, better)]
        if max(map(len, losses)) > 1:
            raise NoTrials(f"This run has several settings of {better} or {worse}, and has not tuned them.")
        return mean((losses[0].iloc[0] - losses[1].iloc[0]).dropna())

    def described(better: str, worse: str) -> str:
        return f"The loss of {display_name(worse)} less that of {display_name(better)}, with an interval over the sets."

    our_sets = f"{AcrossSets(results).n_compared} sets, where the paper has hundreds"
    for better, worse in itertools.pairwise(PUBLISHED_ORDER):
        first = PUBLISHED_ORDER[better]
        statement = f"{first[0].upper()}{first[1:]} does better than {PUBLISHED_ORDER[worse]}."
        with report.claim(statement, BAKE_OFF, "published_five") as claim:
            claim.note, claim.setting = described(better, worse), our_sets
            claim.above(lead(better, worse), 0)
    for statement, source, better, worse in (
        ("Optimism does better than greedy play.", BAKE_OFF, "linucb", "linear_greedy"),
        ("SupLinUCB pays for its proof: plain LinUCB does better.", THIS_STUDY, "linucb", "suplinucb"),
        ("On sets this small, ε-greedy does better than Exp4.P over one class.", THIS_STUDY, "epsilon_greedy", "exp4p"),
        ("Trees as FALCON's oracle do better than a linear model.", THIS_STUDY, "falcon_trees", "falcon"),
    ):
        with report.claim(statement, source, "ranks") as claim:
            claim.note = described(better, worse)
            if source == BAKE_OFF:
                claim.note += " What each predicts before it has data was tuned too, as the paper tunes its encoding."
                claim.setting = our_sets
            claim.above(lead(better, worse), 0)
    with report.claim("Greedy play is a close second to optimism.", BAKE_OFF, "ranks") as claim:
        claim.note, claim.setting = described("linucb", "linear_greedy"), our_sets
        claim.at_most(lead("linucb", "linear_greedy"), CLOSE_LOSS)
        claim.control("SupLinUCB", lambda: lead("linucb", "suplinucb"))
