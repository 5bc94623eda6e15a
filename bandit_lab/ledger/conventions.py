"""What the studies that ship agree on: how they cite, how near an exponent must be, and what worlds are called."""

import pandas as pd
from matplotlib.axes import Axes

from bandit_lab.analysis.plots.growth import Growth
from bandit_lab.analysis.report.claims import THIS_STUDY as THIS_STUDY
from bandit_lab.analysis.report.claims import Claim
from bandit_lab.analysis.results import NoTrials, Results, SettingResults
from bandit_lab.core.wording import counted
from bandit_lab.ledger.decks import deck as deck
from bandit_lab.stats import Estimate

EXPONENT_TOLERANCE = 1 / 12
"""An exponent matches a prediction within this much, which is half the distance between the rates ½ and ⅔."""
STEEPEST_ROOT = 0.6
"""The largest exponent that passes for √T. Log factors raise a bound's exponent, but T^⅔ must still fail."""
WORLD_NAMES = {
    "experts": "random experts",
    "linear": "linear rewards",
    "classification": "UCI set",
    "defector": "one defector a round",
    "needle": "one good policy in many",
    "ftl_trap": "a trap for the leader",
    "switching": "switching rewards",
    "bernoulli": "two Bernoulli actions",
    "gaussian": "two Gaussian actions",
    "adaptive": "adaptive adversary",
    "constrained": "constrained adversary",
    "open_bandit": "Open Bandit log",
    "upworthy": "Upworthy's headline tests",
}


def with_plain_names(results: Results, names: dict[str, str] | None = None) -> Results:
    """The same results, with plain names for the worlds and these `names` for other labels. The user's legend stays."""
    labels = {*results.distinct("environment"), *results.distinct("algorithm")} - results.legend.keys()
    names = WORLD_NAMES | (names or {})
    return results.with_legend({label: name for label, name in names.items() if label in labels})


def mark_delta(ax: Axes, exp4p: SettingResults) -> None:
    """On a plot of tails, draw the share of runs in which Exp4.P's bound is allowed to fail."""
    delta = exp4p.parameters("algorithm")["delta"]
    ax.axhline(delta, color="0.35", linewidth=1, linestyle="--", label=f"δ = {delta:g}, for which Exp4.P is tuned")


def growth_in(measurements: pd.DataFrame, along: str, measure: str) -> Growth:
    """How one column of a study's measurements grows with another."""
    table = measurements.pivot_table(measure, "seed", along).dropna()
    if table.shape[1] < 2:
        raise NoTrials(f"This run has a single value of {along}.")
    return Growth(table.columns.to_numpy(float), table.to_numpy()[:, :, None])


def grows_no_faster(
    claim: Claim,
    exponent: Estimate,
    predicted: float,
    symbol: str,
    is_root: bool = False,
    tolerance: float = EXPONENT_TOLERANCE,
) -> None:
    """Decide a claim that the measured `exponent` of `symbol` is at most the `predicted` one plus `tolerance`.

    `predicted` is fitted to the bound's own formula over the same sizes. `is_root` says that the bound is of order √T.
    """
    claim.note = f"The fitted exponent of {symbol}. That of the bound itself, over the same sizes, is {predicted:.3f}."
    limit = predicted + tolerance
    claim.at_most(exponent, round(min(limit, STEEPEST_ROOT) if is_root else limit, 3))
    if is_root and limit > STEEPEST_ROOT:
        claim.revised = f"the limit is capped at {STEEPEST_ROOT}, since a T^⅔ learner had passed a looser one"
    if claim.verdict == "fails":
        claim.setting = "the sizes in the figure, where the bound is asymptotic"


def seeds_title(measurements: pd.DataFrame, what: str = "Simulated logs") -> str:
    return f"{what}, {counted(measurements['seed'].nunique(), 'seed')}"
