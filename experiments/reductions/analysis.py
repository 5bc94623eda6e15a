"""Learning from a log by reduction: which approach wins, and whether each keeps to its bound."""

import functools

import pandas as pd

from bandit_lab import Report, Results, stats
from bandit_lab.analysis import NoTrials, plot_forest, series_style
from bandit_lab.ledger.conventions import deck, seeds_title
from bandit_lab.stats import Estimate

ROUNDING = 1e-9
NAMES = {
    "argmax_regression": "regression, a model for each action",
    "one_regressor": "regression, one tree on (x, a)",
    "weighted_classification": "weighting",
    "weighted_binary": "weighting, down to binary",
    "offset_tree": "Offset Tree",
    "offset_tree_at_mean": "Offset Tree, mean offset",
    "doubly_robust": "DR filter tree",
}
REGRESSION = {"linear": "argmax_regression", "tree": "one_regressor"}
"""The slide has one regressor on (x, a). A linear one needs terms for each action, which makes it one per action."""
PAIRS = (("the Offset Tree", "weighting"), ("weighting", "regression"), ("the Offset Tree", "regression"))
"""Each is (better, worse), in the order of the bounds in the tutorial's table."""
BOUNDS = {
    "argmax_regression": ("regression_bound", "√(2K · squared-loss regret)"),
    "weighted_binary": ("weighting_bound", "4K · binary regret"),
    "offset_tree": ("offset_tree_bound", "(K−1) · binary regret"),
}


def analyse(results: Results, report: Report) -> None:
    for case, part in {"datasets": datasets, "bounds": bounds, "online": online}.items():
        with report.optional(f"The part on {case}"):
            part(results.measurements(case), report)
    with report.optional("The part on the slide's rewards"):
        slides_rewards(results.measurements("slides_rewards"), report)
    with report.optional("The part on examples"):
        examples(results, report)
    reason = "It speaks of every possible reduction, which no experiment can try."
    report.untestable("No reduction has a better bound than the Offset Tree.", deck("best_reduction"), reason)
    reason = "It is a textbook identity, which the checks of the bound rely on."
    report.untestable("Squared loss is least at the conditional mean.", deck("conditional_mean"), reason)


def as_on_the_slide(errors: pd.DataFrame, base: str) -> pd.DataFrame:
    """The mean error of the slide's three reductions, with one row per data set."""
    table = errors[errors["base"] == base].pivot_table("error", "dataset", "method")
    columns = {"offset_tree": "the Offset Tree", "weighted_classification": "weighting", REGRESSION[base]: "regression"}
    return table[list(columns)].rename(columns=columns)


def datasets(errors: pd.DataFrame, report: Report) -> None:
    groups = errors.groupby(["base", "dataset", "method"], sort=False)["error"]
    rows = [(base, dataset, NAMES[method], *stats.mean(group)) for (base, dataset, method), group in groups]
    table = pd.DataFrame(rows, columns=["base", "dataset", "method", "error", "low", "high"])
    caption = (
        "Test error of the policy learned from a uniform log of 70% of each real data set, with 95% intervals over "
        "splits. The base learners are ridge and logistic regression, or decision trees."
    )
    report.table("errors", table, caption)
    bases, title = table.groupby("base", sort=False), seeds_title(errors, "Logs simulated from UCI sets")
    with report.figure("errors", caption, 1, bases.ngroups, (6.2, 7), title) as axes:
        for ax, (base, own) in zip(axes, bases, strict=True):
            plot_forest(own, ax, "dataset", "method", "error").set(
                xlabel=f"test error, {base} base learners", xlim=(0, 1)
            )

    tables = {base: as_on_the_slide(errors, base) for base in errors["base"].unique()}
    saved = {(base, *pair): own[pair[1]] - own[pair[0]] for base, own in tables.items() for pair in PAIRS}
    caption = (
        "The tutorial's order puts every point right of 0. Each is a mean over the data sets, with its 95% interval. "
        "With trees, the regressor is one tree on (x, a), as on the slide. A tree for each action does much better."
    )
    logs = f"logs of {errors['dataset'].nunique()} UCI sets"
    with report.figure("order", caption, size=(7, 2.9), title=f"Uniform {logs}, with 0/1 rewards") as (ax,):
        savings = [
            (f"{better} over {worse}", f"{base} base learners", *stats.mean(each))
            for (base, better, worse), each in saved.items()
        ]
        plot_forest(pd.DataFrame(savings, columns=["policy", "estimator", "value", "low", "high"]), ax)
        ax.axvline(0, color="0.3", linewidth=1, linestyle=":")
        ax.set_xlabel("test error saved (the tutorial's order is right of 0)")
    totals = [sum((each > 0).sum() for key, each in saved.items() if key[1:] == pair) for pair in PAIRS]
    report.text(
        "The tutorial ranks the Offset Tree above importance weighting, and that above regression. On uniform "
        f"{logs}, with {' and '.join(tables)} base learners, the Offset Tree beats weighting in {totals[0]} of "
        f"{sum(map(len, tables.values()))} cases, and weighting beats regression in {totals[1]}. "
        "These rewards are 0 or 1, so weighting sees only rightly labelled rows, and has no noise for an offset to "
        "remove. With a tree for each action as the regressor, weighting beats regression in "
        f"{wins_over_a_regressor_for_each_action(errors)}.",
        show=True,
    )
    guess = errors.groupby("dataset")["guess"].first()
    for (base, better, worse), each in saved.items():
        with report.claim(
            f"With {base} base learners, {better} beats {worse}.", deck("reductions_order"), "order"
        ) as claim:
            claim.note = (
                f"The error saved, with the data set as the unit. It is lower on {(each > 0).sum()} of {len(each)}."
            )
            if base == "tree" and worse == "regression":
                table = errors[errors["base"] == base].pivot_table("error", "dataset", "method")
                wins = (tables[base][better] < table["argmax_regression"]).sum()
                claim.note += f" As on the slide, the regressor is one tree. Against one for each action, it is {wins}."
            claim.setting = "UCI sets, with 0/1 rewards and uniform logging"
            claim.above(stats.mean(each), 0)
            # So few data sets seldom exclude 0. A mean on the wrong side of it is still a result that we did not get.
            if claim.verdict == "inconclusive" and claim.measured <= 0:
                claim.verdict = "not reproduced"
                claim.revised = "a mean on the wrong side of 0 counts as not reproduced, even if its interval holds 0"
            claim.control("a blind guess", functools.partial(stats.mean, tables[base][worse] - guess))


def wins_over_a_regressor_for_each_action(errors: pd.DataFrame) -> int:
    table = errors.pivot_table("error", ["base", "dataset"], "method")
    return int((table["weighted_classification"] < table["argmax_regression"]).sum())


def slides_rewards(errors: pd.DataFrame, report: Report) -> None:
    table = errors.groupby(["base", "dataset"])[["offset_tree", "weighted_classification", "guess"]].mean()
    caption = "Mean test error when the true label pays 1 and any other pays ½, on logs simulated from UCI sets."
    report.table("slides_rewards", table.reset_index(), caption)
    saved = table.drop(columns="weighted_classification").rsub(table["weighted_classification"], axis=0)
    statement = "With the slide's own rewards, ½ and 1, the Offset Tree beats weighting."
    with report.claim(statement, deck("reductions_order")) as claim:
        by_dataset, wins = saved.groupby("dataset").mean(), (saved["offset_tree"] > 0).sum()
        claim.note = f"The error saved, with the data set as the unit. It is lower in {wins} of {len(saved)} cases."
        claim.revised = "this check was added after the Offset Tree had lost with rewards of 0 and 1"
        claim.above(stats.mean(by_dataset["offset_tree"]), 0)
        claim.control("a blind guess", lambda: stats.mean(by_dataset["guess"]))


def bounds(problems: pd.DataFrame, report: Report) -> None:
    caption = (
        "Exact policy regret on small simulated problems, where the bound is below 1. Above the line it would fail."
    )
    with report.figure("bounds", caption, 1, len(BOUNDS), (3.7, 3.6), seeds_title(problems, "Random problems")) as axes:
        for ax, (method, (_, bound)) in zip(axes, BOUNDS.items(), strict=True):
            for place, (k, own) in enumerate(problems[problems["method"] == method].groupby("actions")):
                ax.plot(own["bound"], own["regret"], linestyle="", markersize=2.5, **series_style(f"K = {k}", place))
            ax.plot([0, 1], [0, 1], color="0.4", linewidth=0.8)
            ax.set(xlim=(-0.02, 1.02), xlabel=bound, ylabel="policy regret", title=f"{NAMES[method]} (simulated)")
        axes[0].legend(handlelength=1, markerscale=2)

    def check(key: str, own: pd.DataFrame, reduction: str) -> None:
        with report.claim(
            f"No random problem breaks the bound of {reduction}.", deck(key, as_stated=True), "bounds"
        ) as claim:
            claim.at_most(largest_ratio(own), 1)
            claim.note = (
                f"The largest ratio of regret to bound over {len(own):,} problems, each solved exactly. "
                f"In {(own['bound'] < 1).sum():,} the bound is below 1."
            )
            claim.control("uniform play", lambda: largest_ratio(own[own["bound"] > 0], "regret_of_uniform"))

    for method, name in zip(
        BOUNDS, ("regression", "weighting, taken to binary by a filter tree", "the Offset Tree"), strict=True
    ):
        check(BOUNDS[method][0], problems[problems["method"] == method], name)
    check(
        "binary_offset",
        problems[(problems["method"] == "offset_tree") & (problems["actions"] == 2)],
        "the offset trick",
    )


def largest_ratio(problems: pd.DataFrame, column: str = "regret") -> Estimate:
    if problems.empty:
        raise NoTrials("This run has no such problem.")
    return Estimate.exact((problems[column] / (problems["bound"] + ROUNDING)).max())


def online(errors: pd.DataFrame, report: Report) -> None:
    table = errors.groupby("dataset", sort=False)[["guess", "shuffled", "online", "batch"]].mean()
    caption = "Test error of a blind guess, and of Offset Trees: online on shuffled rewards, online, and batch."
    report.table("online", table.reset_index(), caption)

    def gain(name: str) -> Estimate:
        return stats.mean((table["guess"] - table[name]) / (table["guess"] - table["batch"]))

    statement = (
        "In one pass with online logistic nodes, the Offset Tree gains at least half as much on a guess as in batch."
    )
    with report.claim(statement, deck("online_tree")) as claim:
        claim.note = "The ratio of the two gains in test error, with the UCI set as the unit."
        claim.at_least(gain("online"), 0.5)
        claim.control("shuffled rewards", lambda: gain("shuffled"))


def examples(results: Results, report: Report) -> None:
    rows = results.measurements("examples").drop_duplicates("offset").set_index("offset")

    def found(column: str, offset: float) -> Estimate:
        return Estimate.exact(rows.loc[offset, column])

    for key, statement, column, offset, expected in (
        ("offset_example_1", "Rewards (½, 1) give Left no weight.", "first_left", 0.5, 0),
        ("offset_example_1", "Rewards (½, 1) give Right the weight ½.", "first_right", 0.5, 1 / 2),
        ("offset_example_3", "Rewards (¾, 1) have a noise rate of 3/7 with no offset.", "third_noise", 0, 3 / 7),
        ("offset_example_3", "Rewards (¾, 1) have a noise rate of 1/3 with the offset ½.", "third_noise", 0.5, 1 / 3),
    ):
        with report.claim(statement, deck(key, as_stated=True)) as claim:
            claim.predicted = f"{expected:.4g}"
            claim.within(found(column, offset), expected - ROUNDING, expected + ROUNDING)
            claim.control(f"the offset {0.5 - offset:g}", functools.partial(found, column, 0.5 - offset))
    with report.claim(
        "Our Offset Tree learns from the slide's example as the slide says.", deck("tree_example", as_stated=True)
    ) as claim:
        is_same = rows["tree_path"] == "Left 0.5, Right 0.5, Left 0.5"
        claim.predicted, claim.note = "1 (the same)", f"The tree was taught: {rows.loc[0.5, 'tree_path']}."
        claim.within(Estimate.exact(is_same[0.5]), 1, 1)
        claim.control("the offset 0", lambda: Estimate.exact(float(is_same[0.0])))
    with report.claim(
        "The slide's worst regressor reaches the bound of regression.", deck("regression_worst_case", as_stated=True)
    ) as claim:
        claim.note = "Its policy regret over the bound, with six actions."
        claim.at_least(found("regression_worst_case", 0.5), 0.999)
        problems = functools.partial(results.measurements, "bounds")
        claim.control(
            "the worst random problem", lambda: largest_ratio(problems().query("method == 'argmax_regression'"))
        )
