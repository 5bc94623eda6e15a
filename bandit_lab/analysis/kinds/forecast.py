"""What a forecast adds to a report: its advice, its table, and figures of the gain by day and against traffic."""

import math

import pandas as pd
from matplotlib.axes import Axes
from matplotlib.ticker import NullLocator, StrMethodFormatter

from bandit_lab.analysis.kinds.standard import KindOutputs
from bandit_lab.analysis.plots.forest import plot_forest
from bandit_lab.analysis.report.forecast_advice import advice, period_of, reward_called
from bandit_lab.analysis.report.page import Report, figure_files, table_files, terminal_columns
from bandit_lab.analysis.results import Results, SettingResults, by_world
from bandit_lab.analysis.results.names import as_plain_text, name_of, world_names
from bandit_lab.analysis.style import algorithm_style, escaped, variant_style
from bandit_lab.core.wording import joined
from bandit_lab.protocols.forecast.intervals import mean_of_lists
from bandit_lab.protocols.forecast.traffic import traffic_levels
from bandit_lab.protocols.forecast.trial import uniform_size

FIGURES, MAX_LOGS_DRAWN = ("forecast", "gain_by_day", "gain_by_traffic"), 4
_SIZE = (6.4, 4.2)


class ForecastOutputs(KindOutputs):
    title = "Should we run a bandit?"

    def introduce(self, results: Results, report: Report) -> None:
        worlds = by_world(results)
        for world, name in zip(worlds, _names(worlds), strict=True):
            text = advice(world, results.legend)
            report.text(f"{as_plain_text(name)}: {text}" if len(worlds) > 1 else text, show=True)
        period, features = period_of(results.first), results.first.facts["features"]
        updates = "once a day" if period.updates_per_day == 1 else f"{period.updates_per_day:g} times a day"
        report.text(
            f"Each learner starts with no data, and is updated {updates}. The A/B test splits the traffic evenly for "
            f"{period.test_share * (period.days or 0):g} days, and then gives everyone the action that did best. "
            "Uniform play is that even split, kept up for the whole period. The forecast assumes that the period's "
            "traffic is like the log's, and that its rewards do not drift. "
            f"Features: {joined(features, 40) if features else 'none'}."
        )

    def write_tables(self, results: Results, report: Report, labels: list[str]) -> None:
        table, facts = results.forecast(), results.first.facts
        table = table.drop(columns=[name for name in ("case", "environment") if name not in labels])
        mean, extra = ("cost", "the cost saved") if facts["is_cost"] else ("reward", "the reward gained")
        caption = (
            f"eCTR is the mean {mean} over that of uniform play, so 1.1 is 10% more. extra_reward is {extra} over the "
            f"period, in the log's units. Intervals are 95%{', on a simulated log' if facts['simulated'] else ''}."
        )
        report.table(
            "forecast", table, caption, terminal_columns(table, *labels, "ectr", "low", "high", "extra_reward")
        )

    def conclude(self, results: Results, report: Report) -> None:
        worlds = by_world(results)[:MAX_LOGS_DRAWN]
        height = 1.3 + 0.35 * max(map(len, worlds))
        figures = (
            (_draw_totals, "What each learner would add over the period, with 95% intervals.", (6.4, height)),
            (_draw_by_day, "What each learner would have added by the end of each day.", _SIZE),
            (_draw_by_traffic, "The gain per visit at other levels of traffic. The dotted line is yours.", _SIZE),
        )
        for name, (draw, caption, size) in zip(FIGURES, figures, strict=True):
            with report.figure(name, caption, 1, len(worlds), size) as axes:
                for ax, world, log in zip(axes, worlds, _names(worlds), strict=True):
                    draw(results.narrowed(world), ax)
                    ax.set_title(f"{ax.get_title()}\n{log}" if len(worlds) > 1 else ax.get_title())

    def planned_tables(self, setting: SettingResults) -> list[str]:
        return table_files("forecast")

    def planned_figures(self, setting: SettingResults, suffix: str, baseline: str | None) -> list[str]:
        return figure_files(*FIGURES)


def _names(worlds: list[list[SettingResults]]) -> list[str]:
    return world_names([world[0].world for world in worlds], {})


def _draw_totals(results: Results, ax: Axes) -> None:
    table = results.forecast()
    names = [as_plain_text(name_of(each, results.legend)) for each in results]
    rows = pd.DataFrame({"value": table["extra_reward"], "low": table["extra_low"], "high": table["extra_high"]})
    plot_forest(rows.assign(policy=names, estimator="dr"), ax).legend().remove()
    ax.axvline(0, color="0.3", linewidth=1, linestyle=":")
    ax.set(xlabel=f"{_extra(results.first)}, with 95% intervals", title=_title(results.first))


def _draw_by_day(results: Results, ax: Axes) -> None:
    for each in results:
        so_far = mean_of_lists(each.trials["gain_by_stretch"]).cumsum() * each.facts["horizon"]
        ax.plot([0, *each.facts["last_days"]], [0, *so_far], **_style(each, results))
    ax.axhline(0, color="0.3", linewidth=1)
    ax.locator_params(axis="x", integer=True)
    ax.set(xlabel="day", ylabel=f"{_extra(results.first)}, so far", title=_title(results.first))
    ax.legend()


def _draw_by_traffic(results: Results, ax: Axes) -> None:
    period, size = period_of(results.first), uniform_size(results.first.facts)
    traffic, is_relative = traffic_levels(period), not math.isnan(size)
    for each in results:
        gains = mean_of_lists(each.trials["gain_by_traffic"])
        ax.plot(traffic, gains / size if is_relative else gains, **_style(each, results))
    ax.axhline(0, color="0.3", linewidth=1)
    ax.axvline(period.visits_per_day or 0, color="0.3", linewidth=1, linestyle=":")
    ax.set(xscale="log", xticks=traffic, xlabel="visits a day", title=_title(results.first, with_traffic=False))
    ax.set_ylabel("gain over uniform play" + ("" if is_relative else ", per visit"))
    ax.xaxis.set(major_formatter=StrMethodFormatter("{x:,.0f}"), minor_locator=NullLocator())
    if is_relative:
        ax.yaxis.set_major_formatter(lambda share, _: f"{100 * share:g}%")
    ax.legend()


def _style(setting: SettingResults, results: Results) -> dict:
    label = setting.labels["algorithm"]
    style = algorithm_style(label, results.distinct("algorithm"))
    place = [each for each in results if each.labels["algorithm"] == label].index(setting)
    return (variant_style(style, place) if place else style) | {"label": name_of(setting, results.legend)}


def _extra(setting: SettingResults) -> str:
    reward = escaped(reward_called(setting))
    return f"{'saving' if setting.facts['is_cost'] else 'gain'} in total {reward}, against uniform play"


def _title(setting: SettingResults, with_traffic: bool = True) -> str:
    period, log = period_of(setting), "a simulated log" if setting.facts["simulated"] else "a log"
    traffic = f" of {period.visits_per_day:,} visits" if with_traffic else ""
    return f"Forecast for {period.days} days{traffic}, from {log} of {setting.facts['rows']:,} decisions"
