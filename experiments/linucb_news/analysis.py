"""The LinUCB paper's Table 1, beside ours."""

import pandas as pd
from matplotlib.axes import Axes
from matplotlib.ticker import NullLocator

from bandit_lab import Estimate, Report, Results
from bandit_lab.analysis import NoTrials, display_name, ectr_difference, spare_style
from bandit_lab.stats import mean

PAPER = "Li, Chu, Langford and Schapire 2010"
FRACTIONS = (1.0, 0.3, 0.2, 0.1, 0.05, 0.01)
MODELS = {
    "no features": ("epsilon_greedy_arms", "ucb1"),
    "one model for each segment of users": ("epsilon_greedy_segmented", "ucb_segmented"),
    "disjoint linear models": ("epsilon_greedy_disjoint", "linucb"),
    "a hybrid linear model": ("epsilon_greedy_hybrid", "linucb_hybrid"),
}
PUBLISHED = {
    "deployment": {
        "epsilon_greedy_arms": (1.596, 1.541, 1.549, 1.465, 1.409, 1.234),
        "ucb1": (1.594, 1.582, 1.569, 1.541, 1.541, 1.354),
        "epsilon_greedy_segmented": (1.742, 1.652, 1.585, 1.474, 1.407, 1.245),
        "ucb_segmented": (1.781, 1.742, 1.689, 1.636, 1.532, 1.398),
        "epsilon_greedy_disjoint": (1.769, 1.686, 1.624, 1.529, 1.432, 1.262),
        "linucb": (1.795, 1.719, 1.714, 1.655, 1.574, 1.382),
        "epsilon_greedy_hybrid": (1.739, 1.680, 1.636, 1.580, 1.465, 1.342),
        "linucb_hybrid": (1.730, 1.691, 1.708, 1.675, 1.588, 1.482),
    },
    "learning": {
        "epsilon_greedy_arms": (1.326, 1.326, 1.273, 1.326, 1.292, 1.139),
        "ucb1": (1.569, 1.535, 1.488, 1.446, 1.465, 1.220),
        "epsilon_greedy_segmented": (1.446, 1.460, 1.119, 1.284, 1.281, 1.072),
        "ucb_segmented": (1.677, 1.555, 1.446, 1.529, 1.320, 1.250),
        "epsilon_greedy_disjoint": (1.309, 1.337, 1.529, 1.451, 1.345, 1.183),
        "linucb": (1.647, 1.507, 1.384, 1.387, 1.245, 1.197),
        "epsilon_greedy_hybrid": (1.521, 1.345, 1.449, 1.348, 1.415, 1.200),
        "linucb_hybrid": (1.663, 1.591, 1.619, 1.535, 1.507, 1.446),
    },
}


def published(bucket: str, algorithm: str, fraction: float) -> float | None:
    return dict(zip(FRACTIONS, PUBLISHED[bucket].get(algorithm, ()), strict=False)).get(fraction)


def draw_learner(ax: Axes, name: str, rows: pd.DataFrame, visits: float, place: int) -> None:
    style: dict = spare_style(place + 1) | {"linestyle": "-"}
    errors = [rows["ectr"] - rows["low"], rows["high"] - rows["ectr"]]
    ax.errorbar(rows["learning"] * visits, rows["ectr"], errors, elinewidth=0.6, label=display_name(name), **style)
    if name in PUBLISHED["deployment"]:
        style |= {"linestyle": ":", "markerfacecolor": "white", "label": f"{display_name(name)}, published"}
        ax.plot([36e6 * each for each in FRACTIONS], PUBLISHED["deployment"][name], **style)


def is_replayed(results: Results) -> bool:
    return not results.first.config.measure


def ectr_table(results: Results) -> pd.DataFrame:
    if not results.distinct("learning"):
        raise NoTrials("This run does not sweep the share of visits that learn.")
    if is_replayed(results):
        return results.ectr()
    rows = [
        (bucket, each.labels["algorithm"], each.labels["learning"], *mean(found[bucket]), True)
        for each in results
        for found in [results.narrowed([each]).measurements()]
        for bucket in PUBLISHED
    ]
    return pd.DataFrame(rows, columns=["bucket", "algorithm", "learning", "ectr", "low", "high", "simulated"])


def lead(results: Results, ahead: str, behind: str, fraction: float) -> Estimate:
    """The difference in deployed eCTR, paired by seed."""
    first, second = (results.select(algorithm=name, learning=fraction) for name in (ahead, behind))
    if is_replayed(results):
        return ectr_difference(first.only(), second.only(), bucket="deployment")
    return mean(first.measurements()["deployment"].to_numpy() - second.measurements()["deployment"].to_numpy())


def analyse(results: Results, report: Report) -> None:
    table = ectr_table(results)
    visits = results.first.config.horizon or results.first.facts["horizon"]
    table["published"] = [published(*row) for row in table[["bucket", "algorithm", "learning"]].to_numpy()]
    size = f"Ours has {visits:,} visits, and tunes neither α nor ε. The paper had 36M, and tuned both."
    columns = ["bucket", "learning", "algorithm", "ectr", "low", "high", "published", "simulated"]
    report.table("beside_published", table[columns], f"Relative eCTR by the fraction of visits that learn. {size}")

    log = f"{'simulated ' * bool(table['simulated'].all())}{results.distinct('environment')[0]}"
    fractions, algorithms = results.distinct("learning"), results.distinct("algorithm")
    caption = f"The deployment bucket, with 95% intervals, and the paper's on Yahoo!'s traffic. {size}"
    if not is_replayed(results):
        caption += " To save time, our hybrid learners do not run on all the data."
    models = {model: [name for name in names if name in algorithms] for model, names in MODELS.items()}
    models["other learners"] = [name for name in algorithms if name not in PUBLISHED["deployment"]]
    models = {model: names for model, names in models.items() if names}
    title = f"Deployed eCTR on {log}, {len(results.first.trials)} seeds, beside the published figures"
    layout = {"rows": -(-len(models) // 2), "columns": 2, "size": (4.8, 3.4), "title": title}
    with report.figure("linucb_news", caption, **layout) as axes:  # type: ignore[arg-type]
        for ax, (model, names) in zip(axes, models.items(), strict=False):
            for place, name in enumerate(names):
                rows = table[(table["bucket"] == "deployment") & (table["algorithm"] == name)]
                draw_learner(ax, name, rows, visits * 1.06**place, place)
            ax.set(xscale="log", xlabel="visits that learn", ylabel="eCTR relative to uniform", title=model)
            ax.xaxis.set_minor_locator(NullLocator())
            if ax is not axes[0]:
                ax.sharey(axes[0])
                ax.autoscale()
            ax.legend(loc="lower right", fontsize="small")

    for statement, ahead, behind, fraction in (
        (
            "With all the data, disjoint LinUCB beats context-free ε-greedy.",
            "linucb",
            "epsilon_greedy_arms",
            max(fractions),
        ),
        (
            "A confidence bound explores better than ε-greedy, with the same model.",
            "linucb",
            "epsilon_greedy_disjoint",
            max(fractions),
        ),
        ("With little data, hybrid LinUCB beats disjoint.", "linucb_hybrid", "linucb", min(fractions)),
    ):
        with report.claim(statement, PAPER, "linucb_news") as claim:
            claim.note = f"The difference in deployed eCTR when {fraction * visits:,.0f} visits learn."
            first, second = (published("deployment", name, fraction) for name in (ahead, behind))
            if first and second:
                claim.note += f" The published one is {first - second:.3f}."
            claim.setting = f"{visits:,} visits of {log}, with neither α nor ε tuned"
            claim.above(lead(results, ahead, behind, fraction), 0)
