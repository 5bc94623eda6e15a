"""Fits and draws how a measure grows along a sweep, in the worst of a family of worlds."""

from typing import Any, NamedTuple, Self

import numpy as np
from matplotlib.axes import Axes
from matplotlib.ticker import EngFormatter, LogLocator, NullFormatter, NullLocator
from numpy.typing import ArrayLike

from bandit_lab import stats
from bandit_lab.analysis.results import NoTrials, Results
from bandit_lab.stats import Estimate


class Growth(NamedTuple):
    """How a measure grows with a size, such as the horizon, on the worst of several instances.

    Args:
        x: The sizes that were swept.
        samples: The measure, indexed by seed, size and instance.

    Example:
        >>> from bandit_lab import compare
        >>> results = compare("switching", "uniform", seeds=5, n_jobs=1, grid={"horizon": [100, 1000]})
        >>> round(Growth.of(results, "horizon").exponent().value)
        1
    """

    x: np.ndarray
    samples: np.ndarray

    @classmethod
    def of(cls, runs: Results, along: str, over: str | None = None, measure: str = "pseudo_regret") -> Self:
        """Gather the samples from stored results.

        Args:
            runs: One algorithm's results.
            along: The label of the swept size.
            over: The label that tells the instances apart, if there are several.
            measure: A column of the trials.
        """
        points, instances = runs.distinct(along), [{over: each} for each in runs.distinct(over)] if over else [{}]
        if len(points) < 2:
            raise NoTrials(f"This run does not sweep {along}.")
        trials = [[runs.only(None, **{along: x}, **instance).trials for instance in instances] for x in points]
        if any(measure not in each or len(each) != len(trials[0][0]) for row in trials for each in row):
            raise NoTrials(f"Some trials have no {measure}.")
        return cls(np.array(points, float), np.array([[t[measure] for t in row] for row in trials]).transpose(2, 0, 1))

    def exponent(self) -> Estimate:
        """The fitted exponent, with an interval from resampling the seeds."""
        return stats.worst_case_exponent(self.x, self.samples)

    def worst(self) -> list[Estimate]:
        """At each x, the mean on the instance where it is largest."""
        instances = self.samples.mean(axis=0).argmax(axis=1)
        return [stats.mean(self.samples[:, place, instance]) for place, instance in enumerate(instances)]

    def draw(self, ax: Axes, style: dict[str, Any], before_slope: str = ": ") -> None:
        """Draw the worst means on `ax`, on log scales, with 95% intervals and the fitted slope in the legend."""
        value, low, high = np.array(self.worst()).T
        style = {**style, "label": f"{style['label']}{before_slope}{stats.exponent(self.x, value):z.2f}"}
        # A log axis cannot show an interval that reaches 0, so the lower end is taken on the scale of logarithms.
        low = value * np.exp((low - value) / np.abs(value).clip(1e-300)) if (value > 0).all() else low
        ax.errorbar(self.x, value, yerr=[value - low, high - value], capsize=2, **style)
        log_axes(ax, self.x)


def log_axes(ax: Axes, ticks: ArrayLike) -> None:
    """Give both axes log scales, with ticks that are short plain numbers.

    Args:
        ax: The axes to change.
        ticks: Where the x axis has ticks.

    Example:
        >>> from matplotlib.figure import Figure
        >>> ax = Figure().subplots()
        >>> log_axes(ax, [100, 10_000])
        >>> [label.get_text() for label in ax.get_xticklabels()]
        ['100', '10k']
    """
    ax.set(xscale="log", yscale="log")
    ax.set_xticks(ticks, [_tick_label(float(f"{tick:.3g}")) for tick in np.asarray(ticks)])
    low, high = ax.get_ylim()
    ax.yaxis.set_major_locator(LogLocator(subs=(1, 2, 5) if high < 300 * low else (1,)))
    ax.yaxis.set_major_formatter(lambda value, _: _tick_label(value))
    ax.yaxis.set_minor_formatter(NullFormatter())
    ax.xaxis.set_minor_locator(NullLocator())


def _tick_label(value: float) -> str:
    return EngFormatter(sep="")(value) if value >= 1000 else f"{value:g}"


def legend_below(ax: Axes, title: str | None = "fitted slope") -> None:
    """Put the legend under the axes, where it hides no data.

    Args:
        ax: The axes whose lines to list.
        title: The title of the legend.

    Example:
        >>> from matplotlib.figure import Figure
        >>> ax = Figure().subplots()
        >>> _ = ax.plot([1, 2], label="mine: 0.50")
        >>> legend_below(ax)
        >>> ax.get_legend().get_title().get_text()
        'fitted slope'
    """
    if ax.get_legend_handles_labels()[0]:
        ax.legend(title=title, title_fontsize=8, loc="upper center", bbox_to_anchor=(0.5, -0.17), ncols=2)
