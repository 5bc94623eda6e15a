"""The tables that every run gets, and the figures of a run that has no analysis script."""

import contextlib
import itertools
from collections.abc import Callable, Iterator
from typing import Any, NamedTuple

from bandit_lab.analysis import text
from bandit_lab.analysis.plots import plot_ectr, plot_regret, plot_sensitivity, plot_tail
from bandit_lab.analysis.report import Report, figure_files, table_files
from bandit_lab.analysis.results import NoTrials, Results
from bandit_lab.protocols.kinds import kind_of

MAX_PANELS = 12
MAX_ROWS_IN_TERMINAL = 30
_FIXED_LABELS = ("case", "environment", "algorithm")


def standard_tables(results: Results, report: Report) -> None:
    labels = [*(name for name in results.varying() if name not in ("environment", "algorithm")), "algorithm"]
    with contextlib.suppress(NoTrials):
        report.file("trials.csv", text.to_csv(results.trials(), digits=None))
        summary = results.summary()
        columns = [
            "seeds",
            "rounds",
            "events",
            "skipped",
            "reward",
            "regret",
            "regret_low",
            "regret_high",
            "regret_q95",
        ]
        show = len(summary) <= MAX_ROWS_IN_TERMINAL and labels + columns
        report.table("summary", summary, f"Means over seeds, with 95% intervals{_about(results)}.", show)
    with contextlib.suppress(NoTrials):
        ectr = results.ectr()
        show = len(ectr) <= MAX_ROWS_IN_TERMINAL and [*labels, "bucket", "ectr", "low", "high", "value"]
        caption = "eCTR: mean reward (value) relative to the uniform policy's, with 95% intervals"
        report.table("ectr", ectr, caption + (", on a simulated log." if ectr["simulated"].any() else "."), show)


def _about(results: Results) -> str:
    comparators = list(dict.fromkeys(each.facts["comparator"] for each in results if "comparator" in each.facts))
    simulated = {each.facts["simulated"] for each in results if "simulated" in each.facts}
    kind = "; simulated" if simulated == {True} else "; partly simulated" if True in simulated else ""
    return kind + (f"; regret is to the {' or '.join(comparators)}" if comparators else "")


def file_names(entries: list[dict[str, Any]], with_figures: bool) -> Iterator[str]:
    """What `standard_tables` and, `with_figures`, `analyse` will write for the settings of a manifest."""
    measures = {entry["labels"]["case"]: kind_of(entry["facts"]).main_measure for entry in entries}
    if any(measures.values()):
        yield from (
            "trials.csv",
            *table_files("summary"),
            *(table_files("ectr") if "value" in measures.values() else ()),
        )
    elif with_figures:
        yield from table_files("measurements")
    swept = {entry["labels"]["case"] for entry in entries if entry["labels"].keys() - set(_FIXED_LABELS)}
    for case, measure in measures.items() if with_figures else ():
        names = [*_FIGURES_OF_MEASURE[measure].names, *["sensitivity"] * (case in swept)] if measure else []
        yield from (file for name in names for file in figure_files(name + _suffix(case, list(measures))))


def _suffix(case: str, cases: list[str]) -> str:
    return f"_{cases.index(case) + 1}" if len(cases) > 1 else ""


def caveats(results: Results) -> list[str]:
    notes = [note for each in results for note in each.notes]
    notes += [f"{each.labels['algorithm']}: {note}" for each in results for note in each.kind.caveats(each.stored)]
    return list(dict.fromkeys(notes))


def analyse(results: Results, report: Report) -> None:
    cases = results.distinct("case")
    scored = dict.fromkeys(each.labels["case"] for each in results if each.kind.main_measure)
    for case in scored:
        _draw_case(results.select(case), report, _suffix(case, cases))
    if not scored:
        report.table("measurements", results.measurements(), "What the measurements returned.")


def _draw_case(results: Results, report: Report, suffix: str) -> None:
    swept = [name for name in results.varying() if name not in _FIXED_LABELS]
    panels = list(itertools.islice(_panels(results, swept), MAX_PANELS))
    _FIGURES_OF_MEASURE[next(iter(results)).kind.main_measure].draw(results, panels, report, suffix)
    if swept:
        caption = "The effect of each swept parameter, with 95% intervals."
        with report.figure(f"sensitivity{suffix}", caption, 1, len(swept), (5.2, 3.9)) as axes:
            for ax, parameter in zip(axes, swept, strict=True):
                plot_sensitivity(results, parameter, ax)


def _draw_regret(results: Results, panels: list[Results], report: Report, suffix: str) -> None:
    for name, plot, caption in (
        ("regret", plot_regret, "Mean cumulative regret, with 95% bands."),
        ("tail", plot_tail, "How often regret is large, with pointwise 95% bands."),
    ):
        with report.figure(name + suffix, caption, *_grid_of(panels), size=(5.2, 3.9)) as axes:
            for ax, panel in zip(axes, panels, strict=False):
                plot(panel, ax)


def _draw_value(results: Results, panels: list[Results], report: Report, suffix: str) -> None:
    facts, buckets = next(iter(results)).facts, list(results.ectr()["bucket"].unique())
    report.text(f"Protocol: {facts['protocol']}. Features: {', '.join(facts['features'])}.")
    height = 1.4 + 0.3 * min(len(list(results)), 100)
    with report.figure(f"ectr{suffix}", "Each bucket, with 95% intervals.", 1, len(buckets), (5, height)) as axes:
        for ax, bucket in zip(axes, buckets, strict=True):
            plot_ectr(results, ax, bucket)
    with report.figure(f"learning{suffix}", "The running mean reward of the kept events.", *_grid_of(panels)) as axes:
        for ax, panel in zip(axes, panels, strict=False):
            plot_regret(panel, ax, "value")


class _Figures(NamedTuple):
    draw: Callable[[Results, list[Results], Report, str], None]
    names: tuple[str, ...]


_FIGURES_OF_MEASURE: dict[str | None, _Figures] = {
    "regret": _Figures(_draw_regret, ("regret", "tail")),
    "value": _Figures(_draw_value, ("ectr", "learning")),
}


def _grid_of(panels: list[Results]) -> tuple[int, int]:
    return -(-len(panels) // 3), min(len(panels), 3)


def _panels(results: Results, swept: list[str]) -> Iterator[Results]:
    """A panel for each point of the grid that all the algorithms share."""
    shared = [name for name in swept if all(name in each.labels for each in results)]
    for point in dict.fromkeys(tuple(each.labels[name] for name in shared) for each in results):
        yield results.select(None, **dict(zip(shared, point, strict=True)))
