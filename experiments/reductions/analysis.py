"""Learning from a log by reduction: which approach wins, and whether each keeps to its bound."""

import pandas as pd

from bandit_lab import Report, Results, stats
from bandit_lab.analysis import NoTrials, plot_forest, series_style
from bandit_lab.analysis.conventions import TUTORIAL, seeds_title
from bandit_lab.stats import Estimate

ROUNDING = 1e-9
NAMES = {
    "argmax_regression": "argmax regression",
    "weighted_binary": "weighted binary classification",
    "weighted_classification": "weighted K-class classification",
    "offset_tree": "Offset Tree",
    "offset_tree_at_mean": "Offset Tree, mean offset",
    "doubly_robust": "DR filter tree",
}
# Each pair is (better, worse), in the order of the bounds in the tutorial's table.
ORDER = [
    ("offset_tree", "weighted_binary"),
    ("weighted_binary", "argmax_regression"),
    ("offset_tree", "argmax_regression"),
]
BOUNDS = {
    "argmax_regression": "√(2K · squared-loss regret)",
    "weighted_binary": "4K · binary regret",
    "offset_tree": "(K−1) · binary regret",
}


def analyse(results: Results, report: Report) -> None:
    for case, part in {"datasets": datasets, "bounds": bounds, "examples": examples}.items():
        with report.optional(f"The part on {case}"):
            part(results.measurements(case), report)
    report.untestable(
        "No reduction has a better regret analysis than the Offset Tree.",
        TUTORIAL,
        "It speaks of every possible reduction, which no experiment can try.",
    )


def datasets(errors: pd.DataFrame, report: Report) -> None:
    groups = errors.groupby(["base", "dataset", "method"], sort=False)["error"]
    rows = [(base, dataset, NAMES[method], *stats.mean(group)) for (base, dataset, method), group in groups]
    table = pd.DataFrame(rows, columns=["base", "dataset", "method", "error", "low", "high"])
    caption = (
        "Test error of the policy learned from a uniform log of 70% of each real data set, with 95% intervals over "
        "splits. The base learners are ridge and logistic regression, or decision trees."
    )
    report.table("errors", table, caption)
    bases = table.groupby("base", sort=False)
    with report.figure(
        "errors", caption, 1, bases.ngroups, (6.6, 7), seeds_title(errors, "Logs simulated from UCI sets")
    ) as axes:
        for ax, (base, own) in zip(axes, bases, strict=True):
            plot_forest(own, ax, "dataset", "method", "error").set(
                xlabel=f"test error, {base} base learners", xlim=(0, 1)
            )
    for base, own in errors.groupby("base", sort=False):
        by_seed, by_dataset = (own.pivot_table("error", index, "method") for index in ("seed", "dataset"))
        for better, worse in ORDER:
            statement = f"With {base} base learners, {NAMES[better]} beats {NAMES[worse]}."
            with report.claim(statement, TUTORIAL, "errors") as claim:
                claim.above(stats.mean(by_seed[worse] - by_seed[better]), 0)
                wins = (by_dataset[better] < by_dataset[worse]).sum()
                claim.note = f"Error saved, averaged over these data sets. It is lower on {wins} of {len(by_dataset)}."


def bounds(problems: pd.DataFrame, report: Report) -> None:
    caption = (
        "Exact policy regret on small simulated problems, where the bound is below 1. Above the line it would fail."
    )
    with report.figure("bounds", caption, 1, len(BOUNDS), (3.7, 3.6), seeds_title(problems, "Random problems")) as axes:
        for ax, (method, bound) in zip(axes, BOUNDS.items(), strict=True):
            for place, (k, own) in enumerate(problems[problems["method"] == method].groupby("actions")):
                ax.plot(own["bound"], own["regret"], linestyle="", markersize=2.5, **series_style(f"K = {k}", place))
            ax.plot([0, 1], [0, 1], color="0.4", linewidth=0.8)
            ax.set(xlim=(-0.02, 1.02), xlabel=bound, ylabel="policy regret", title=f"{NAMES[method]} (simulated)")
        axes[0].legend(handlelength=1, markerscale=2)

    def check(statement: str, own: pd.DataFrame, note: str = "") -> None:
        with report.claim(statement, TUTORIAL, "bounds") as claim:
            if own.empty:
                raise NoTrials("This run has no such problem.")
            claim.at_most(Estimate.exact((own["regret"] / (own["bound"] + ROUNDING)).max()), 1)
            claim.note = (
                f"The largest ratio of regret to bound over {len(own):,} problems, each solved exactly. "
                f"In {(own['bound'] < 1).sum():,} the bound is below 1.{note}"
            )

    notes = {
        "argmax_regression": " The tutorial's summary table has binary regret under the root, a slip.",
        "weighted_binary": " The tutorial does not name its step from K classes to two; this is a filter tree.",
    }
    for method, bound in BOUNDS.items():
        check(
            f"Policy regret ≤ {bound}, for {NAMES[method]}.",
            problems[problems["method"] == method],
            notes.get(method, ""),
        )
    binary = problems[(problems["method"] == "offset_tree") & (problems["actions"] == 2)]
    check("Policy regret ≤ binary regret, for the offset trick with two actions.", binary)


def examples(rows: pd.DataFrame, report: Report) -> None:
    found = rows.iloc[0]
    for statement, column, expected in (
        ("Rewards (½, 1) give the label Left no weight.", "first_left", 0),
        ("Rewards (½, 1) give the label Right the weight ½.", "first_right", 1 / 2),
        ("Rewards (¾, 1) have a noise rate of 3/7 with no offset.", "third_noise_without_offset", 3 / 7),
        ("The offset ½ lowers that noise rate to 1/3.", "third_noise", 1 / 3),
    ):
        with report.claim(statement, TUTORIAL) as claim:
            claim.predicted = f"{expected:.4g}"
            claim.within(Estimate.exact(found[column]), expected - ROUNDING, expected + ROUNDING)
    with report.claim(
        "Among 7 actions, (x, 3, 0.75, 0.5) teaches Left, Right, Left, each with weight ½.", TUTORIAL
    ) as claim:
        claim.predicted, claim.note = "1 (the same)", f"The tree was taught: {found['tree_path']}."
        claim.within(Estimate.exact(found["tree_path"] == "Left 0.5, Right 0.5, Left 0.5"), 1, 1)
