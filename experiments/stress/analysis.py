"""Each algorithm's worst world: confirmed, plotted, and written as a config that can be run again."""

import re
from typing import Any

import numpy as np
import pandas as pd
import yaml
from matplotlib.axes import Axes

from bandit_lab import Report, Results
from bandit_lab.analysis import SettingResults, algorithm_style, display_name, draw_survival, exp4p_bound, spare_style
from bandit_lab.ledger.conventions import THIS_STUDY, deck
from bandit_lab.stats import Estimate, mean, quantile, share

LINEAR = 0.1
"""Regret counts as linear if it is at least this share of T, both at T and at a longer horizon."""


def winner(setting: SettingResults) -> dict[str, Any]:
    """Chosen by the search's own seeds, so that the fresh ones stay unbiased."""
    return max(setting.measurements(), key=lambda row: row["searched"])


def horizon_of(setting: SettingResults) -> int:
    assert setting.config.horizon is not None
    return setting.config.horizon


def score(setting: SettingResults, regrets: list[float]) -> Estimate:
    objective = setting.parameters("measure")["objective"]
    return mean(regrets) if objective == "mean" else quantile(regrets, objective)


def as_config(setting: SettingResults) -> str:
    world = {key: winner(setting)[key] for key in ("means", "switches")}
    world |= {"noisy": setting.parameters("measure")["noisy"], "horizon": setting.config.horizon}
    content = yaml.safe_dump(
        {"_target_": "bandit_lab.environments.piecewise.Piecewise", **world}, sort_keys=False, default_flow_style=None
    )
    return f"# The worst world found for {setting.labels['algorithm']!r}\n{content}"


def draw_world(ax: Axes, setting: SettingResults) -> None:
    world, horizon = winner(setting), horizon_of(setting)
    edges = np.array([0, *world["switches"], 1]) * horizon
    for action, means in enumerate(np.array(world["means"]).T):
        style = spare_style(action)
        ax.stairs(
            means,
            edges,
            baseline=None,
            color=style["color"],
            linestyle=style["linestyle"],
            linewidth=2,
            label=f"action {action}",
        )
    ax.set(
        xlabel="round",
        ylabel="mean reward",
        ylim=(-0.05, 1.05),
        title=f"Worst simulated world for {display_name(setting.labels['algorithm'])}",
    )
    ax.legend()


def analyse(results: Results, report: Report) -> None:
    settings = list(results)
    rows: list[dict] = []
    for setting in settings:
        found, name = winner(setting), "worst_case"
        if setting is not settings[0]:
            name += "_" + re.sub(
                r"\W+", "_", "_".join(str(setting.labels[key]) for key in results.varying() if key in setting.labels)
            )
        report.file(f"environment/{name}.yaml", as_config(setting))
        rows.append(
            {key: value for key, value in setting.labels.items() if key not in ("case", "environment")}
            | {"objective": str(setting.parameters("measure")["objective"]), "searched": found["searched"]}
            | dict(zip(("confirmed", "low", "high"), score(setting, found["confirmed"]), strict=True))
            | {"mean": np.mean(found["confirmed"]), "on_switching": score(setting, found["switching"]).value}
            | {"candidates": found["candidates"], "config": name}
        )
    caption = "Regret in the worst simulated world found: by the search's seeds, and confirmed on fresh ones."
    report.table("worst_cases", pd.DataFrame(rows), caption, show=True)
    for row in (row for row in rows if row["on_switching"] > row["high"]):
        report.note(
            f"The search missed the worst case of {row['algorithm']}: environment=switching gives it more regret. "
            "Raise stress.generations."
        )
    report.text(
        "To run one again: bandit-lab --config-dir <this run's folder> environment=worst_case algorithm=...", show=True
    )

    caption = (
        "Left, the mean rewards of the world that was found, whose trap may last only a few rounds. Right, regret in "
        "it under fresh seeds, with pointwise 95% bands. The built-in world “switching” is there for comparison."
    )
    with report.figure("worst_cases", caption, rows=len(settings), columns=2, size=(4.6, 2.7)) as axes:
        for setting, left, right in zip(settings, axes[::2], axes[1::2], strict=True):
            draw_world(left, setting)
            found, algorithm = winner(setting), setting.labels["algorithm"]
            draw_survival(
                right,
                found["confirmed"],
                algorithm_style(algorithm, results.distinct("algorithm")) | {"label": "worst world"},
            )
            draw_survival(
                right, found["switching"], {"color": "0.45", "linestyle": ":", "marker": ".", "label": "switching"}
            )
            right.set(
                xlabel="x: regret to the best policy in hindsight",
                title=f"{display_name(algorithm)}, {len(found['confirmed']):,} fresh seeds",
            )
            right.legend()
    claims(results, report)


def least_share(setting: SettingResults) -> Estimate:
    found, horizon = winner(setting), horizon_of(setting)
    stretched = mean(found["stretched"]).scaled(1 / (found["stretch"] * horizon))
    return min(mean(found["confirmed"]).scaled(1 / horizon), stretched)


def claims(results: Results, report: Report) -> None:
    present = results.distinct("algorithm")
    if "exp4" in present:
        with report.claim(
            "The search gives Exp4 a 95% point at least as high as switching does.", THIS_STUDY, "worst_cases"
        ) as claim:
            found = winner(results.only(algorithm="exp4"))
            claim.note = "The difference of the two, on fresh seeds."
            claim.at_least(quantile(found["confirmed"], 0.95).minus(quantile(found["switching"], 0.95)), 0)
    for name in (name for name in ("ftl", "ucb1") if name in present):
        with report.claim(
            f"An oblivious adversary can give {display_name(name)} linear regret.", THIS_STUDY, "worst_cases"
        ) as claim:
            claim.note = "Mean regret / T in the world found: the smaller of that at T and at a longer horizon."
            claim.at_least(least_share(results.only(algorithm=name)), LINEAR)
            claim.control("Exp4.P", lambda: least_share(results.only(algorithm="exp4p")))
    if "exp4p" in present:
        with report.claim(
            "In the worst world that a search finds for it, Exp4.P keeps to its bound.",
            deck("exp4p_theorem"),
            "worst_cases",
        ) as claim:
            setting = results.only(algorithm="exp4p")
            found, horizon, delta = winner(setting), horizon_of(setting), setting.parameters("algorithm")["delta"]
            bound = exp4p_bound(len(found["means"][0]), horizon, found["log_n"], delta)
            claim.note = f"Share of fresh runs above {bound:,.0f}."
            claim.at_most(share(np.array(found["confirmed"]) > bound), delta)
            claim.vacuous_beyond(bound, horizon)
            claim.control(
                "follow the leader, in its own worst world",
                lambda: share(np.array(winner(results.only(algorithm="ftl"))["confirmed"]) > bound),
            )
