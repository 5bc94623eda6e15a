"""Which policy should I deploy? `evaluate` scores each candidate on a log that has passed its audit, and decides."""

from collections.abc import Mapping
from dataclasses import fields
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from bandit_lab.config.parameters import Count, Number
from bandit_lab.config.presets import as_component
from bandit_lab.errors import BanditError, require, require_choice
from bandit_lab.logs.log import Log
from bandit_lab.logs.table.log import TableLog, with_metrics
from bandit_lab.offline.decision import result_tables
from bandit_lab.offline.decision.power import sample_sizes
from bandit_lab.offline.decision.segments import segment_gains
from bandit_lab.offline.decision.selection import Selection
from bandit_lab.offline.decision.verdict import VerdictWriter
from bandit_lab.offline.export.learned import LearnedPolicy
from bandit_lab.offline.learning.policy_tree import Segment
from bandit_lab.offline.names import SEQUENTIAL
from bandit_lab.offline.options import EvaluationOptions
from bandit_lab.offline.result import Evaluation
from bandit_lab.offline.scoring.candidates import Candidates, LearnedPolicies
from bandit_lab.offline.scoring.fitting import FittedModels
from bandit_lab.offline.scoring.folds import FoldedLog
from bandit_lab.offline.scoring.scoreboard import Scoreboard
from bandit_lab.offline.scoring.supplied import SuppliedPolicies, table_of
from bandit_lab.tables.names import as_names


def evaluate(log: Log | str | Mapping[str, Any] | pd.DataFrame, seed: int = 0, **settings: Any) -> Evaluation:
    """Recommend a policy for the traffic that a log records, with its lift over a baseline.

    The candidates are the logged behaviour, the uniform policy, each constant action, any `policy` or `probabilities`
    given, and a policy learned in each way in `learn`.

    Args:
        log: A `TableLog`, a built-in log's name such as "open_bandit", a dict of a `name` and parameters, or the table
            that an agent's `decisions()` gives.
        seed: Decides which fold each row is in.
        settings: The options that `bandit-lab experiment=evaluate --help` lists.

    Example:
        >>> from bandit_lab import TableLog
        >>> frame = pd.DataFrame({"arm": ["a", "b"] * 100, "click": [1, 0] * 100})
        >>> found = evaluate(TableLog(frame, action="arm", reward="click", propensity="uniform"), baseline="b")
        >>> found.recommend, found.lifts.set_index("policy").loc["always:a", "lift"].item()
        ('always:a', 1.0)
    """
    if isinstance(log, str) and Path(log).suffix:
        raise BanditError(f"To evaluate a file, say what its columns hold: TableLog({log!r}, action=..., reward=...).")
    if isinstance(log, str | Mapping):
        log = as_component("environment", log).bound("the log")()
    if isinstance(log, pd.DataFrame) and {"action", "probability"} <= set(log):
        log = _log_of_agent(log)
    if not isinstance(log, Log):
        raise BanditError(f"evaluate needs a log, such as a TableLog, and got a {type(log).__name__}.")
    seed = Count(low=0).check("seed", seed)
    for key in settings:
        require_choice("option of evaluate", key, (field.name for field in fields(EvaluationOptions)))
    options = EvaluationOptions(**settings)
    supplied = SuppliedPolicies(with_metrics(log, as_names(options.metrics)), options)
    opened, table = supplied.log.opened(), table_of(supplied.log)
    if table and table.shuffle and options.interval == SEQUENTIAL:
        raise BanditError("A sequential interval follows the log's own order, so it does not go with shuffle=true.")
    folded = FoldedLog(opened, opened.describe(), table.encoder() if table else None, options, seed)
    if options.offset is not None:
        Number(*folded.reward_range).check("offset", options.offset)
    return _score_and_decide(folded, supplied)


def _log_of_agent(decisions: pd.DataFrame) -> TableLog:
    column = "cost" if "cost" in decisions and "reward" not in decisions else "reward"
    waiting = decisions[column].isna().sum() if column in decisions else 0
    require(
        not waiting,
        f"{waiting:,} of these decisions have no {column} yet. If it is only late, evaluate "
        f"decisions.dropna(subset={column!r}). If no news means 0, evaluate decisions.fillna({{{column!r}: 0}}).",
    )
    roles: Any = {column: column, "pool": "available" if "available" in decisions else None}
    return TableLog(decisions, action="action", propensity="probability", **roles)


def _score_and_decide(log: FoldedLog, supplied: SuppliedPolicies) -> Evaluation:
    info, options, models = log.info, log.options, FittedModels(log)
    learned = LearnedPolicies(log, models)
    candidates = Candidates(log, supplied, learned)
    board = Scoreboard(log, models, candidates)
    selection = Selection(board)

    cause = info.findings.no_winner or models.imbalance
    choice, sizes = (None, None) if cause else (selection.recommended, sample_sizes(selection))
    policy, segments = None, segment_gains(choice, selection) if choice else []
    if choice in candidates.constants:
        policy = _constant_policy(choice, board)
    elif choice:
        policy = learned.get(choice) or supplied.saved.get(choice)

    beside_verdict = ["This log is simulated."] if info.simulated else []
    other_warnings = [note for note in info.notes if note != cause]
    if cause:  # Once the cause is known, its symptoms would only mislead.
        verdict = f"This log cannot rank the policies. {cause}"
    else:
        writer = VerdictWriter(selection)
        verdict = writer.text(segments, sizes)
        beside_verdict += filter(None, [*writer.caveats(), info.possible_features])
        other_warnings += writer.other_warnings()

    lifts = result_tables.lifts(selection, bool(cause))
    sql, why_no_sql = _sql_or_refusal(policy, options.sql_dialect)
    return Evaluation(
        verdict=verdict,
        is_withheld=bool(cause),
        caveats=tuple(beside_verdict),
        warnings=tuple(dict.fromkeys([*beside_verdict, *other_warnings])),
        recommend=choice,
        baseline=candidates.baseline,
        feature_columns=info.feature_columns or info.features[:-1],
        unit=info.unit,
        actions=result_tables.actions(board, lifts),
        lifts=lifts,
        segments=result_tables.segments(log, segments),
        plan=result_tables.needed_rows(log, sizes),
        looks=result_tables.looks(selection, choice),
        fading=pd.DataFrame(info.findings.lead_by_period, columns=["start", "lead", "low", "high"]),
        estimates=result_tables.estimates(board),
        ranking=pd.DataFrame([] if cause else selection.wins, columns=["better", "worse"]),
        diagnostics=result_tables.diagnostics(board),
        policy_json=policy.to_json() if policy else None,
        sql=sql,
        why_no_sql=why_no_sql,
        is_cost=info.is_cost,
        simulated=info.simulated,
        confidence=options.confidence,
        interval=options.interval,
        policy=policy,
        policies=learned,
        features=info.features[:-1] if options.uses_sample or log.estimates_propensities else (),
    )


def _constant_policy(name: str, board: Scoreboard) -> LearnedPolicy:
    """Where its own action is not on offer, the policy falls back on the others in the order of their values."""
    log, candidates = board.log, board.candidates
    values = {action: board.lifts().value(each) for each, action in candidates.constants.items()}
    values[candidates.constants[name]] = np.inf
    ranking = sorted(range(len(log.info.actions)), key=lambda action: -values.get(action, -np.inf))
    return LearnedPolicy.of(Segment(tuple(ranking)), log.info, log.encoder)


def _sql_or_refusal(policy: LearnedPolicy | None, dialect: str | None) -> tuple[str | None, str | None]:
    try:
        return policy.to_sql(dialect) if policy else None, None
    except BanditError as refusal:
        return None, str(refusal)
