"""The eCTR table. Each study of it writes its own rows, and the ledger puts them together."""

import numpy as np
import pandas as pd
from matplotlib.axes import Axes

from bandit_lab.analysis.plots.forest import plot_forest
from bandit_lab.analysis.report.page import Report
from bandit_lab.analysis.results import Results
from bandit_lab.stats import Estimate

ROWS = "ectr_rows"
COLUMNS = ["source", "bucket", "algorithm", "ectr", "low", "high"]
NAMES = {"exp4p": "Exp4.P", "exp4": "Exp4", "exp4p_greedy": "ε-greedy"}
PUBLISHED = {
    "learning": {"exp4p": 1.0525, "exp4": 1.0988, "exp4p_greedy": 1.3827},
    "deployment": {"exp4p": 1.6512, "exp4": 1.5309, "exp4p_greedy": 1.4290},
}
"""The table of Beygelzimer, Langford, Li, Reyzin and Schapire (2011)."""
PAPER = "published, on Yahoo!'s clicks"
BUCKETS = {"learning": "Learning bucket: while it explores", "deployment": "Deployment bucket: its best guess"}


def published_rows() -> pd.DataFrame:
    rows = [(PAPER, bucket, name, ectr, None, None) for bucket, row in PUBLISHED.items() for name, ectr in row.items()]
    return pd.DataFrame(rows, columns=COLUMNS).astype({"low": float, "high": float})


def ectr_of(results: Results, algorithm: str, bucket: str) -> Estimate:
    """A learner that has several settings is represented by its first."""
    rows = results.select(algorithm=algorithm).ectr()
    return Estimate(*rows[rows["bucket"] == bucket].iloc[0][["ectr", "low", "high"]])


def beside_published(results: Results) -> pd.DataFrame:
    """The run's eCTR table with a column of the paper's figures, and the learning bucket first."""
    table = results.ectr().sort_values("bucket", ascending=False, kind="stable")
    table["published"] = [PUBLISHED[bucket].get(name) for name, bucket in table[["algorithm", "bucket"]].to_numpy()]
    return table


def replayed_rows(results: Results, source: str) -> pd.DataFrame:
    """A learner that has several settings is represented by its first."""
    return results.ectr().drop_duplicates(["bucket", "algorithm"]).assign(source=source)[COLUMNS]


def report_rows(rows: pd.DataFrame, report: Report, figure: str, title: str) -> None:
    """Store a study's rows for the ledger, and draw them beside the published ones."""
    caption = "eCTR is a learner's click rate over that of uniform play. Ours have 95% intervals."
    report.table(ROWS, rows, caption)
    size = (5.2, 1.7 + 0.45 * (1 + rows["source"].nunique()))
    with report.figure(figure, caption, columns=2, size=size, title=title) as axes:
        axes[1].sharex(axes[0])
        for ax, bucket in zip(axes, BUCKETS, strict=True):
            _draw_bucket(pd.concat([published_rows(), rows]), bucket, ax)


def _draw_bucket(rows: pd.DataFrame, bucket: str, ax: Axes) -> None:
    rows = rows[rows["bucket"] == bucket].replace({"algorithm": NAMES})
    plot_forest(rows, ax, "algorithm", "source", "ectr")
    for line, (_, own) in zip(ax.lines, rows.groupby("source", sort=False), strict=True):
        for (value, y), end in zip(np.asarray(line.get_xydata()), own["high"].fillna(own["ectr"]), strict=True):
            ax.annotate(f"{value:.3f}", (end, y), (6, 0), textcoords="offset points", va="center", fontsize=8)
    ax.axvline(1, color="0.4", linewidth=1, linestyle=":")
    ax.margins(x=0.14)
    ax.set(title=BUCKETS[bucket], xlabel="eCTR: click rate over that of uniform play")


def as_cells(rows: pd.DataFrame) -> list[list[str]]:
    """The whole table as text, with its heading first. An interval is given by its half-width."""

    def cell(own: pd.DataFrame) -> str:
        ectr, low, high = own[["ectr", "low", "high"]].astype(float).mean()
        return "" if own.empty else f"{ectr:.3f} ± {(high - low) / 2:.3f}" if high >= low else f"{ectr:.4f}"

    every = pd.concat([published_rows(), rows])
    return [["bucket", "data", *NAMES.values()]] + [
        [bucket, str(source), *(cell(own[own["algorithm"] == name]) for name in NAMES)]
        for bucket in PUBLISHED
        for source, own in every[every["bucket"] == bucket].groupby("source", sort=False)
    ]
