"""The tables of an evaluation. A log of costs gets its numbers back as costs."""

import math
from collections.abc import Sequence
from dataclasses import replace

import pandas as pd

from bandit_lab.offline.decision import Decision
from bandit_lab.offline.estimators import PAIRED
from bandit_lab.offline.handover import SegmentGain
from bandit_lab.offline.lifts import negated
from bandit_lab.offline.options import LOGGED
from bandit_lab.offline.planning import POWER, Plan
from bandit_lab.offline.scoring import Scores
from bandit_lab.stats import Estimate

MAX_FOLLOWED = 4
"""How many candidates are followed over time."""


def estimates(scores: Scores) -> pd.DataFrame:
    rows = [
        (name, estimator, *_reported(scores, each.estimate(estimator, *_how(scores, name))), scores.diagnoses[name].ess)
        for name, each in scores.estimates.items()
        for estimator in each.estimators
    ]
    return pd.DataFrame(rows, columns=["policy", "estimator", "value", "low", "high", "ess"])


def differences(scores: Scores) -> pd.DataFrame:
    rows = [
        (name, estimator, *_reported(scores, each.difference(estimator, *_how(scores, name))))
        for name, each in scores.estimates.items()
        for estimator in PAIRED
        if name != LOGGED
    ]
    return pd.DataFrame(rows, columns=["policy", "estimator", "difference", "low", "high"])


def diagnostics(scores: Scores) -> pd.DataFrame:
    table = pd.DataFrame([{"policy": name} | diagnosis._asdict() for name, diagnosis in scores.diagnoses.items()])
    return table.drop(columns=["least_mean_weight", "smallest_weight"])


def lifts(decision: Decision, wins: Sequence[tuple[str, str]]) -> pd.DataFrame:
    scores, baseline, rows = decision.scores, decision.baseline, []
    names = [name for name in scores.candidates.names if name != baseline]
    for at, outcome in enumerate(scores.outcomes):
        for name in names:
            own = scores.lifts(name, baseline, outcome=at)
            lift, verdict = own.lift(name, baseline), ""
            numbers = [lift, own.relative(name, baseline, lift), own.lift(name, baseline, decision.confidence_of(name))]
            if at == 0:
                numbers = [_reported(scores, each) for each in numbers]
                verdict = "better" if (name, baseline) in wins else "worse" if (baseline, name) in wins else "unclear"
            rows.append((name, baseline, outcome.name, *numbers[0], *numbers[1], *numbers[2][1:], verdict))
    columns = "policy baseline metric lift low high relative relative_low relative_high corrected_low corrected_high"
    return pd.DataFrame(rows, columns=[*columns.split(), "verdict"])


def segments(scores: Scores, gains: Sequence[SegmentGain]) -> pd.DataFrame:
    rows = [(*gain[:-1], *_reported(scores, gain.lift)) for gain in gains]
    return pd.DataFrame(rows, columns=["segment", "action", "rows", "share", "lift", "low", "high"])


def traffic(decision: Decision, plan: Plan | None) -> pd.DataFrame:
    scores, rows = decision.scores, []
    if plan:
        own = scores.lifts(plan.policy, decision.baseline)
        size, sign = abs(own.value(decision.baseline)) or math.nan, -1 if scores.traffic.info.is_cost else 1
        seen = int(own.scores.decisions)
        rows = [(sign * lift, n, sign * lift / size, max(n - seen, 0), POWER) for lift, n in plan.rows.items()]
    return pd.DataFrame(rows, columns=["lift", "rows", "relative", "more_rows", "power"])


def looks(decision: Decision, recommend: str | None) -> pd.DataFrame:
    """The corrected interval of the leading candidates' lifts, as it stood at the end of each period."""
    scores, baseline, rows = decision.scores, decision.baseline, []
    own = scores.lifts()
    names = sorted((name for name in decision.contenders if name != baseline), key=own.value, reverse=True)
    followed = [name for name in dict.fromkeys([recommend, *names]) if name in own.names and baseline in own.names]
    for name in filter(None, followed[:MAX_FOLLOWED]):
        for time, paired in scores.looks:
            lift = replace(own, scores=paired).lift(name, baseline, decision.confidence_of(name))
            moment = pd.Timestamp(time, unit="s").isoformat(" ") if scores.traffic.info.time_is_date else time
            rows.append((name, int(paired.decisions), moment, *_reported(scores, lift)))
    return pd.DataFrame(rows, columns=["policy", "rows", "time", "lift", "low", "high"])


def _how(scores: Scores, name: str) -> tuple[str, float]:
    return scores.options.how(None, scores.diagnoses[name].rows)


def _reported(scores: Scores, estimate: Estimate) -> Estimate:
    return negated(estimate) if scores.traffic.info.is_cost else estimate
