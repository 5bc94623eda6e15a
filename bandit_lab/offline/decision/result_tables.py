"""The tables of an evaluation, which `result.py` describes. A log of costs gets its numbers back as costs."""

import math
from collections.abc import Sequence

import numpy as np
import pandas as pd

from bandit_lab.offline.decision.power import POWER, SampleSizes
from bandit_lab.offline.decision.segments import SegmentGain
from bandit_lab.offline.decision.selection import Selection
from bandit_lab.offline.names import CONSTANT
from bandit_lab.offline.scoring.folds import FoldedLog
from bandit_lab.offline.scoring.lifts import negated
from bandit_lab.offline.scoring.scoreboard import Scoreboard
from bandit_lab.stats import Estimate

MAX_FOLLOWED = 4
"""How many candidates are followed over time."""


def actions(board: Scoreboard, lifts: pd.DataFrame) -> pd.DataFrame:
    log, totals, baseline = board.log, board.totals, board.candidates.baseline
    means = (totals.means() + log.action_costs) * log.sign
    table = pd.DataFrame({"action": log.info.actions, "units": totals.units, "decisions": totals.decisions})
    table = table.assign(rate=np.where(totals.decisions > 0, means + 0.0, np.nan), policy=CONSTANT + table["action"])
    of_reward = lifts.loc[lifts["verdict"] != "", ["policy", "lift", "low", "high", "relative", "verdict"]]
    table = table.merge(of_reward, how="left")
    verdicts = table["verdict"].fillna("").mask(table["policy"] == baseline, "baseline")
    return table.assign(verdict=verdicts).drop(columns="policy")


def estimates(board: Scoreboard) -> pd.DataFrame:
    log, rows, has_spare_units = board.log, [], board.lifts().paired.units > len(board.log.info.actions)
    for name, each in board.estimates.items():
        method, level = log.options.interval_method_and_level(board.diagnoses[name].rows)
        for estimator in each.estimators:
            estimate = each.estimate(estimator, method, level)
            estimate = estimate if has_spare_units and each.has_interval else _without_interval(estimate)
            rows.append((name, estimator, *_in_units_of(log, estimate), board.diagnoses[name].ess))
    return pd.DataFrame(rows, columns=["policy", "estimator", "value", "low", "high", "ess"])


def diagnostics(board: Scoreboard) -> pd.DataFrame:
    table = pd.DataFrame([{"policy": name} | diagnosis._asdict() for name, diagnosis in board.diagnoses.items()])
    return table.drop(columns=["least_mean_weight", "smallest_weight"])


def lifts(selection: Selection, is_withheld: bool) -> pd.DataFrame:
    """Only a lift in the reward has a verdict, which is how other code tells it from a lift in a metric."""
    board, baseline, rows = selection.board, selection.baseline, []
    names = [name for name in selection.candidates.names if name != baseline]
    for at, outcome in enumerate(board.outcomes):
        for name in names:
            lift, verdict = selection.lift(name, baseline, at), ""
            numbers = [lift, board.lifts(name, baseline, outcome=at).relative(name, baseline, lift)]
            if at == 0:
                numbers = [_in_units_of(board.log, each) for each in numbers]
                verdict = "withheld" if is_withheld else _verdict(name, baseline, selection.wins)
            if math.isinf(lift.low):
                numbers = [_without_interval(each) for each in numbers]
            rows.append((name, baseline, outcome.name, *numbers[0], *numbers[1], verdict))
    columns = "policy baseline metric lift low high relative relative_low relative_high verdict"
    return pd.DataFrame(rows, columns=columns.split())


def segments(log: FoldedLog, gains: Sequence[SegmentGain]) -> pd.DataFrame:
    rows = [(*gain[:-1], *_in_units_of(log, gain.lift)) for gain in gains]
    return pd.DataFrame(rows, columns=["segment", "action", "rows", "share", "lift", "low", "high"])


def needed_rows(log: FoldedLog, sizes: SampleSizes | None) -> pd.DataFrame:
    rows = []
    if sizes:
        base, seen, sign = sizes.baseline_size or math.nan, int(sizes.seen), log.sign
        rows = [(sign * lift, n, sign * lift / base, max(n - seen, 0), POWER) for lift, n in sizes.needed.items()]
    return pd.DataFrame(rows, columns=["lift", "rows", "relative", "more_rows", "power"])


def looks(selection: Selection, recommend: str | None) -> pd.DataFrame:
    """The corrected interval of the leading candidates' lifts, as it stood at the end of each period."""
    log, final, baseline, rows = selection.board.log, selection.board.lifts(), selection.baseline, []
    names = sorted((name for name in selection.contenders if name != baseline), key=final.value, reverse=True)
    followed = [name for name in dict.fromkeys([recommend, *names]) if name in final.names and baseline in final.names]
    for name in filter(None, followed[:MAX_FOLLOWED]):
        for time, so_far in selection.board.lifts_at_looks(name, baseline):
            lift = so_far.lift(name, baseline, selection.confidence(name, baseline))
            moment = pd.Timestamp(time, unit="s").isoformat(" ") if log.info.time_is_date else time
            rows.append((name, int(so_far.paired.decisions), moment, *_in_units_of(log, lift)))
    return pd.DataFrame(rows, columns=["policy", "rows", "time", "lift", "low", "high"])


def _verdict(name: str, baseline: str, wins: Sequence[tuple[str, str]]) -> str:
    return "better" if (name, baseline) in wins else "worse" if (baseline, name) in wins else "unclear"


def _in_units_of(log: FoldedLog, estimate: Estimate) -> Estimate:
    return negated(estimate) if log.info.is_cost else estimate


def _without_interval(estimate: Estimate) -> Estimate:
    return Estimate(estimate.value, math.nan, math.nan)
