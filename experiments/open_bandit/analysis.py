"""Replay on the Open Bandit log, with intervals that carry the log's own noise."""

from bandit_lab import Report, Results, plot_ectr
from bandit_lab.analysis import display_name
from bandit_lab.analysis.conventions import THIS_STUDY, TUTORIAL
from bandit_lab.stats import Estimate, mean


def analyse(results: Results, report: Report) -> None:
    table, environment = results.ectr(), results.distinct("environment")[0]
    log = "the Open Bandit log" if environment == "open_bandit" else f"this log ({environment})"
    learning = table[table["bucket"] == "learning"]
    clear = learning[(learning["low"] > 1) | (learning["high"] < 1)]["algorithm"]
    verdict = (
        f"It tells {', '.join(clear)} from uniform."
        if len(clear)
        else "It cannot tell any of these learners from uniform."
    )
    report.text(f"The log has {next(iter(results)).facts['horizon']:,} events. {verdict}", show=True)

    caption = (
        "95% intervals. The thick bars are what the spread over seeds alone would suggest: seeds share the log's luck."
    )
    with report.figure("open_bandit", caption, columns=2, size=(5, 3.1)) as axes:
        for ax, bucket in zip(axes, ("learning", "deployment"), strict=True):
            plot_ectr(results, ax, bucket)
            _, low, high = zip(
                *(mean(each.trials.eval(f"{bucket}_value / uniform_value")) for each in results), strict=True
            )
            ax.hlines(range(len(low)), low, high, color="black", linewidth=6, alpha=0.35, label="seeds alone")
            ax.legend()

    report.untestable(
        "Evaluating an algorithm by deploying it is very expensive and very noisy.",
        TUTORIAL,
        "It is about running a live service. The intervals here show the noise of a short log.",
    )
    for row in learning[learning["algorithm"] != "uniform"].itertuples():
        with report.claim(
            f"On {log}, {display_name(row.algorithm)} earns more than uniform.", THIS_STUDY, "open_bandit"
        ) as claim:
            claim.note = "Relative eCTR in the learning bucket."
            claim.above(Estimate(row.ectr, row.low, row.high), 1)
