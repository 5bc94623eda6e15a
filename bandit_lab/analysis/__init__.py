"""Tables, plots, claims and reports, made from stored results only. The names here are public.

To follow a stored reward to a figure, read `results/`, which loads it, `plots/`, which draws it, and `report/`, which
writes the files. `overview.py` chooses what a run gets, and asks `kinds/` for what is special to its kind of trial.
"""

from bandit_lab.analysis.across_sets.writing import draw_bakeoff
from bandit_lab.analysis.plots.deep_tails import LowerBound, deep_quantile, plot_bad_runs
from bandit_lab.analysis.plots.forest import plot_forest, series_style
from bandit_lab.analysis.plots.growth import Growth, legend_below, log_axes
from bandit_lab.analysis.plots.panels import title_of
from bandit_lab.analysis.plots.standard import draw_survival
from bandit_lab.analysis.results import NoTrials, SettingResults
from bandit_lab.analysis.results.comparisons import ectr_difference, exp4p_bound, exp4p_guarantee, paired_difference
from bandit_lab.analysis.style import algorithm_style, bound_style, display_name, spare_style

__all__ = [
    "Growth",
    "LowerBound",
    "NoTrials",
    "SettingResults",
    "algorithm_style",
    "bound_style",
    "deep_quantile",
    "display_name",
    "draw_bakeoff",
    "draw_survival",
    "ectr_difference",
    "exp4p_bound",
    "exp4p_guarantee",
    "legend_below",
    "log_axes",
    "paired_difference",
    "plot_bad_runs",
    "plot_forest",
    "series_style",
    "spare_style",
    "title_of",
]
