"""The figures of a bake-off. Each has a row for each learner, so its size does not depend on the number of sets."""

import textwrap

import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from matplotlib.ticker import MaxNLocator

from bandit_lab.analysis.across_sets.statistics import cliques
from bandit_lab.analysis.across_sets.summary import SPLITS, AcrossSets
from bandit_lab.analysis.plots.panels import axes_or_new
from bandit_lab.analysis.style import escaped
from bandit_lab.core.wording import counted
from bandit_lab.errors import require_choice

MAX_NAME_LENGTH = 36
_LUMINANCE = (0.3, 0.59, 0.11)  # Of red, green and blue.
_TICKS = (0, 0.01, 0.05, 0.1, 0.2, 0.4, 0.6, 0.8, 1)
_INK, _BOX = "#0072B2", "#CFE3F2"


def _labels(names: pd.Index) -> list[str]:
    return [escaped(name if len(name) <= MAX_NAME_LENGTH else f"{name[:20]}…{name[-15:]}") for name in names]


def on_sets(summary: AcrossSets, count: int | None = None) -> str:
    return f"{counted(count or summary.n_compared, 'data set')}, {counted(summary.seeds, 'seed')}"


def _draw_cells(ax: Axes, values: pd.DataFrame, texts: pd.DataFrame, colours: str, low: float, high: float) -> None:
    image = ax.imshow(values, cmap=colours, vmin=low, vmax=high, aspect="auto")
    for (row, column), value in np.ndenumerate(values):
        is_dark = not np.isnan(value) and np.dot(image.to_rgba(value)[:3], _LUMINANCE) < 0.5
        style = {"ha": "center", "va": "center", "fontsize": 7.5, "color": "white" if is_dark else "black"}
        ax.text(column, row, texts.iat[row, column], **style)  # type: ignore[arg-type]
    ax.set_yticks(range(len(values)), _labels(values.index))
    ax.set_xticks(range(values.shape[1]), _labels(values.columns), rotation=45, ha="right", rotation_mode="anchor")
    ax.grid(False)


def wins_and_losses(wins: pd.DataFrame) -> pd.DataFrame:
    """Each cell as `wins/losses`, with a blank diagonal."""
    return (wins.astype(str) + "/" + wins.T.astype(str).to_numpy()).mask(np.eye(len(wins), dtype=bool), "")


def plot_wins(summary: AcrossSets, ax: Axes | None = None, most: int = 14) -> Axes:
    """The sets on which each learner significantly beats each other, and those on which it loses, as wins/losses.

    Args:
        summary: The bake-off.
        ax: The axes to draw on. By default, those of a new figure. They are returned.
        most: The most learners to show, from the best down.

    Example:
        >>> from bandit_lab import compare
        >>> results = compare("classification", ["ucb1", "uniform"], bakeoff={"datasets": "glass"}, seeds=1, n_jobs=1)
        >>> plot_wins(AcrossSets(results)).get_xlabel()
        'opponent'
    """
    ax, wins = axes_or_new(ax), summary.wins.iloc[:most, :most]
    net = wins - wins.T.to_numpy()
    _draw_cells(ax, net, wins_and_losses(wins), "RdBu", -summary.n_compared, summary.n_compared)
    ax.figure.colorbar(ax.images[-1], ax=ax, label="the learner's wins less its losses", fraction=0.04)
    shown = f"\nThe best {most} of {len(summary.wins)} learners" if len(summary.wins) > most else ""
    ax.set(title=f"Significant wins/losses on {on_sets(summary)}{shown}", xlabel="opponent", ylabel="learner")
    return ax


def plot_ranks(summary: AcrossSets, ax: Axes | None = None) -> Axes:
    """The critical-difference diagram: mean ranks, with a bar across each group that Nemenyi's test cannot tell apart.

    Args:
        summary: The bake-off.
        ax: The axes to draw on. By default, those of a new figure. They are returned.

    Example:
        >>> from bandit_lab import compare
        >>> results = compare("classification", ["ucb1", "uniform"], bakeoff={"datasets": "glass"}, seeds=1, n_jobs=1)
        >>> plot_ranks(AcrossSets(results)).get_xlabel()
        'mean rank (1 is the least loss)'
    """
    ax, ranks, gap = (
        axes_or_new(ax),
        summary.standings["mean_rank"].sort_values(kind="stable"),
        summary.critical_difference,
    )
    rows, groups, last = np.arange(len(ranks)), cliques(ranks.to_numpy(), gap), max(len(ranks), 2)
    heights = len(ranks) + 0.4 * np.arange(len(groups))
    bottom = len(ranks) + 0.4 * len(groups)
    ax.vlines(ranks, rows, bottom, color="0.75", linewidth=0.7)
    ax.plot(ranks, rows, "o", color=_INK)
    for row, rank in enumerate(ranks):
        label = ax.annotate(f"{rank:.2f}", (rank, row), (6, 0), textcoords="offset points", va="center", fontsize=7.5)
        label.set_bbox({"facecolor": "white", "edgecolor": "none", "pad": 0.5})
    for (first, final), height in zip(groups, heights, strict=True):
        ax.plot(ranks.iloc[[first, final]], [height, height], color="black", linewidth=2.5, solid_capstyle="round")
    ax.set_yticks(rows, _labels(ranks.index))
    ax.xaxis.set_major_locator(MaxNLocator(integer=True))
    ax.grid(False, axis="x")
    ax.set(xlim=(1 - 0.03 * last, 1.1 * last), ylim=(bottom, -0.7), xlabel="mean rank (1 is the least loss)")
    ax.set_title(
        f"Mean ranks on {on_sets(summary)}\nA bar joins ranks that differ by under {gap:.2f}, the critical difference"
    )
    return ax


def plot_normalised_losses(summary: AcrossSets, ax: Axes | None = None) -> Axes:
    """How far each learner trails a set's best one: a dot for each set, over a box from quartile to quartile.

    Args:
        summary: The bake-off.
        ax: The axes to draw on. By default, those of a new figure. They are returned.

    Example:
        >>> from bandit_lab import compare
        >>> results = compare("classification", ["ucb1", "uniform"], bakeoff={"datasets": "glass"}, seeds=1, n_jobs=1)
        >>> len(plot_normalised_losses(AcrossSets(results)).get_yticks())
        2
    """
    ax, losses = axes_or_new(ax), summary.normalised_losses
    rows, (low, middle, high) = np.arange(len(losses)), losses.quantile([0.25, 0.5, 0.75], axis=1).to_numpy()
    ax.barh(rows, high - low, 0.7, low, color=_BOX)
    spread = np.linspace(-0.25, 0.25, losses.shape[1] + 2)[1:-1]
    size, alpha = np.clip(300 / losses.shape[1], 2, 10), np.clip(50 / losses.shape[1], 0.3, 0.8)
    ax.scatter(losses.to_numpy().ravel(), (rows[:, None] + spread).ravel(), size, _INK, alpha=alpha, linewidths=0)
    ax.vlines(middle, rows - 0.35, rows + 0.35, color="black", linewidth=1.5)
    ax.set_yticks(rows, _labels(losses.index))
    ax.set_xscale("function", functions=(lambda x: np.sign(x) * np.sqrt(np.abs(x)), lambda x: x * np.abs(x)))
    ax.set_xticks(_TICKS, [f"{tick:g}" for tick in _TICKS])
    largest = max(losses.to_numpy().max(), 0.05)
    ax.set_xlim(-0.0004 * largest, 1.06 * largest)
    ax.grid(False, axis="y")
    ax.set(
        ylim=(len(losses) - 0.5, -0.5),
        xlabel="(loss − the set's least loss) / loss of uniform play, on a square-root scale",
    )
    ax.set_title(f"Normalised loss on {on_sets(summary)}\nA dot is a set, a box the middle half, and a line the median")
    return ax


def plot_split(summary: AcrossSets, size: str, ax: Axes | None = None) -> Axes:
    """Each learner's mean rank among the sets that have few, some and many actions, rows or features.

    Args:
        summary: The bake-off.
        size: `actions`, `rows` or `features`.
        ax: The axes to draw on. By default, those of a new figure. They are returned.

    Example:
        >>> from bandit_lab import compare
        >>> results = compare("classification", ["ucb1", "uniform"], bakeoff={"datasets": "glass"}, seeds=1, n_jobs=1)
        >>> plot_split(AcrossSets(results), "rows").get_xlabel()
        'rows'
    """
    require_choice("size", size, SPLITS)
    ax, rows = axes_or_new(ax), summary.splits[summary.splits["split"] == size]
    groups = rows.groupby(["group", "sets"], sort=False)["mean_rank"]
    ranks = pd.DataFrame(
        {f"{textwrap.fill(group, 10)}\n({counted(sets, 'set')})": own for (group, sets), own in groups}
    )
    _draw_cells(ax, ranks, ranks.map("{:.1f}".format), "viridis_r", 1, max(len(ranks), 2))
    ax.set_xticks(range(ranks.shape[1]), ranks.columns, rotation=0, ha="center", fontsize=7.5)
    ax.set_xlabel(size)
    return ax


def plot_losses(summary: AcrossSets, ax: Axes) -> None:
    _draw_cells(ax, losses := summary.losses, losses.map("{:.2f}".format).mask(losses.isna(), "–"), "viridis_r", 0, 1)
    ax.set(title=f"Mean loss on {on_sets(summary, losses.shape[1])}", xlabel="data set", ylabel="learner")
