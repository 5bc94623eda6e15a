"""What the replay of a log adds to a report: the eCTR table and figure, a conclusion, and the learning curves."""

from collections.abc import Iterator

from scipy.special import ndtri

from bandit_lab.analysis.kinds.standard import KindOutputs
from bandit_lab.analysis.plots.panels import grid_of
from bandit_lab.analysis.plots.standard import plot_ectr, plot_regret
from bandit_lab.analysis.report.page import Report, figure_files, table_files, terminal_columns
from bandit_lab.analysis.results import Results, SettingResults
from bandit_lab.analysis.results.names import as_plain_text, name_of, without_clashes
from bandit_lab.core.wording import joined, percent, rounded
from bandit_lab.logs.log import Findings
from bandit_lab.stats import Estimate
from bandit_lab.stats.estimates import TAIL

BUCKETS_EXPLAINED = (
    "A bucket is a part of the traffic. In the learning bucket, the learner explores and learns. The deployment "
    "bucket gets the action that the learner believes best, and teaches it nothing."
)
METHODS_EXPLAINED = {
    "matching": "an event is kept when the learner chooses the logged action",
    "rejection": "an event may be kept when the learner chooses the logged action, and those of the actions that the "
    "log favours are thinned out",
    "progressive": "every event is kept, and the learner is scored on it before it is taught the logged action",
}


class ReplayOutputs(KindOutputs):
    title = "Learners replayed on a log"

    def write_tables(self, results: Results, report: Report, labels: list[str]) -> None:
        ectr = results.ectr()
        caption = "eCTR: mean reward (value) relative to the uniform policy's, with 95% intervals"
        caption += ", on a simulated log." if ectr["simulated"].any() else "."
        report.table("ectr", ectr, caption, terminal_columns(ectr, *labels, "bucket", "ectr", "low", "high", "value"))

    def draw_case(self, results: Results, panels: list[Results], report: Report, suffix: str) -> None:
        facts, buckets = results.first.facts, list(results.ectr()["bucket"].unique())
        for panel in panels:
            where = ", ".join(f"{key}={value}" for key, value in panel.first.world.items() if key != "case")
            report.text(f"{where}: {_conclusion(panel)}" if len(panels) > 1 else _conclusion(panel), show=True)
        report.text(f"{_ectr_explained(bool(facts.get('is_cost')))} {BUCKETS_EXPLAINED}", show=True)
        if traffic := traffic_answered_for(results):
            report.text(traffic, show=True)
        features = facts.get("feature_columns") or facts["features"][:-1]  # The last feature is the constant.
        listed = joined(features, 40) if features else "none"
        report.text(
            f"The method of replay is {facts['protocol']}: {METHODS_EXPLAINED[facts['protocol']]}. The tables count "
            f"the kept events as rounds. Features: {listed}."
        )
        size = (5, 1.4 + 0.3 * min(len(list(results)), 100))
        caption = "Each learner's eCTR in each bucket, with 95% intervals. Uniform play has an eCTR of 1."
        with report.figure(f"ectr{suffix}", caption, 1, len(buckets), size) as axes:
            for ax, bucket in zip(axes, buckets, strict=True):
                plot_ectr(results, ax, bucket)
        caption = "The running mean reward of the kept events."
        with report.figure(f"learning{suffix}", caption, *grid_of(panels)) as axes:
            for ax, panel in zip(axes, panels, strict=False):
                plot_regret(panel, ax, "value")

    def planned_tables(self, setting: SettingResults) -> list[str]:
        return table_files("ectr")

    def planned_figures(self, setting: SettingResults, suffix: str, baseline: str | None) -> list[str]:
        return figure_files(f"ectr{suffix}", f"learning{suffix}")


def _ectr_explained(is_cost: bool) -> str:
    outcome, direction = ("cost", ", and lower is better") if is_cost else ("reward", "")
    return (
        f"eCTR (estimated click-through rate) is a learner's mean {outcome} divided by that of uniform play, which "
        f"picks actions at random. So 1.1 means 10% more {outcome}{direction}."
    )


def _conclusion(results: Results) -> str:
    """What the settings of one log show, or why its audit allows no winner."""
    findings = Findings(**results.first.facts.get("findings", {}))
    if findings.no_winner:
        return f"This replay names no winner. {findings.no_winner}"
    return " ".join(filter(None, [*_who_beats_uniform(results), *assumptions(results)]))


def traffic_answered_for(results: Results) -> str:
    """Replay teaches a learner only the events that it keeps, so it answers for a much smaller site than the log's."""
    first = results.first
    if not first.config.replay.learning:
        return ""
    kept, events = sorted(round(each.trials["rounds"].mean()) for each in results), first.facts["horizon"]
    visits = f"{kept[-1]:,}" if kept[0] >= 0.9 * kept[-1] else f"{kept[0]:,} to {kept[-1]:,}"
    updated = "late, as `delay` says" if first.config.delay else "after every visit"
    answer = (
        f"Replay kept about {visits} of the log's {events:,} events, so these figures are for a site with that many "
        f"visits in all, whose learner is updated {updated}."
    )
    if (parts := first.facts.get("parts", 1)) > 1:
        answer += f" They are shared among {parts:,} tests, each with a new learner."
    if first.facts["protocol"] == "progressive":
        answer = "These figures are for a learner that is taught the logger's choices, and not its own."
    return f"{answer} For what a bandit would earn at your own traffic and rate of updates, use experiment=forecast."


def assumptions(results: Results) -> list[str]:
    """What the audits of the logs found that any reading of the results must allow for."""
    findings = [Findings(**each.facts.get("findings", {})) for each in results]
    return list(dict.fromkeys(text for each in findings for text in (each.fading, each.assumption) if text))


def _who_beats_uniform(results: Results) -> Iterator[str]:
    """A lead must be clear with each interval widened by Bonferroni's rule, by z(0.025 / learners) / z(0.025)."""
    facts, legend = results.first.facts, without_clashes({}, results.planned)
    bucket, ratios = results.ectr()["bucket"].iloc[0], {}
    for each in (each for each in results if each.labels["algorithm"] != "uniform"):
        for row in each.kind.rows("ectr", each.stored):
            if row["bucket"] == bucket and row["low"] < row["high"]:
                ratios[as_plain_text(name_of(each, legend))] = Estimate(row["ectr"], row["low"], row["high"])
    if not ratios:
        yield "No learner has an eCTR to set against uniform play's. The table gives each one's mean reward."
        return
    sign, widening = -1 if facts.get("is_cost") else 1, ndtri(TAIL / len(ratios)) / ndtri(TAIL)

    def least_gain(name: str) -> float:
        value, low, high = ratios[name]
        return sign * (value - 1) - widening * (value - low if sign > 0 else high - value)

    winners = [name for name in ratios if least_gain(name) > 0]
    leader = max(winners or ratios, key=lambda name: sign * ratios[name].value)
    value, low, high = (rounded(each, min(ratios[leader].high - ratios[leader].low, 1)) for each in ratios[leader])
    gain = percent(ratios[leader].value - 1)
    numbers = f"its eCTR is {value} ({gain}, 95% interval {low} to {high})"
    place = "On this simulated log" if facts["simulated"] else "On this log"
    if not winners:
        yield f"{place}, no learner clearly beats uniform play in the {bucket} bucket."
        yield f"{leader} comes closest: {numbers}."
        return
    yield f"{place}, {leader} clearly beats uniform play in the {bucket} bucket: {numbers}."
    if others := [name for name in winners if name != leader]:
        yield f"So {'does' if len(others) == 1 else 'do'} {joined(others)}."
