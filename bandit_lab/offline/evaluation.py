"""Which policy should I deploy? Scores each candidate on a log, in one pass after the models are fitted."""

from collections import defaultdict
from collections.abc import Iterator, Mapping
from dataclasses import dataclass, fields
from typing import Any

import numpy as np
import pandas as pd

from bandit_lab.core.parameters import Count, Number
from bandit_lab.core.presets import as_component
from bandit_lab.errors import BanditError, require_choice
from bandit_lab.logs.log import Log
from bandit_lab.offline import verdict
from bandit_lab.offline.estimators import PAIRED, PolicyEstimates
from bandit_lab.offline.fitting import FittedModels
from bandit_lab.offline.leaks import leaking_features
from bandit_lab.offline.learned import LearnedPolicy
from bandit_lab.offline.options import EvaluationOptions
from bandit_lab.offline.supplied import SuppliedPolicies, table_of
from bandit_lab.offline.verdict import CONSTANT, LOGGED, joined
from bandit_lab.supervised.fitting import costing_caveat

FEW_REWARDS = 100


@dataclass(frozen=True, repr=False)
class Evaluation:
    answer: str
    """Which policy the log supports, or that it cannot tell."""
    estimates: pd.DataFrame
    """`policy, estimator, value, low, high, ess`, in the units of the log's rewards."""
    differences: pd.DataFrame
    """`policy, estimator, difference, low, high`: each policy less the logged behaviour, on the same rows."""
    ranking: pd.DataFrame
    """`better, worse`: the comparisons that survive a correction for the number of candidates."""
    diagnostics: pd.DataFrame
    warnings: tuple[str, ...]
    features: tuple[str, ...]
    """What the models and the learned policies were given."""
    policies: dict[str, LearnedPolicy]
    """The learned policies, under their names in the tables."""

    def __repr__(self) -> str:
        return "\n".join([self.answer, *(f"Note: {warning}" for warning in self.warnings)])


def evaluate(log: Log | str | Mapping[str, Any], seed: int = 0, **settings: Any) -> Evaluation:
    """Estimate what each candidate policy would earn on the traffic that a log records.

    The candidates are the logged behaviour, the uniform policy, each constant action, any `policy` or `probabilities`
    given, and a policy learned by each reduction in `learn`.

    Args:
        log: A `TableLog`, a built-in log's name such as "open_bandit", or a dict of a `name` and parameters.
        seed: Decides which fold each row is in, and which rows learn the policies and which score them.
        settings: The options in docs/evaluation.md, which `bandit-lab experiment=evaluate --help` also lists.

    Example:
        >>> from bandit_lab import TableLog
        >>> frame = pd.DataFrame({"arm": ["a", "b"] * 100, "click": [1, 0] * 100})
        >>> found = evaluate(TableLog(frame, action="arm", reward="click", propensity="uniform"), learn=[])
        >>> found.estimates.query("policy == 'always:a' and estimator == 'ips'")["value"].tolist()
        [1.0]
    """
    if isinstance(log, str | Mapping):
        log = as_component("environment", log).bound("the log")()
    if not isinstance(log, Log):
        raise BanditError(f"evaluate needs a log, such as a TableLog, and got a {type(log).__name__}.")
    seed = Count(low=0).check("seed", seed)
    for key in settings:
        require_choice("option of evaluate", key, (field.name for field in fields(EvaluationOptions)))
    parsed = EvaluationOptions(**settings)
    supplied = SuppliedPolicies(log, parsed)
    if parsed.offset is not None:
        Number(*supplied.info.reward_range).check("offset", parsed.offset)
    models = FittedModels(supplied.log, supplied.info, parsed, seed)
    return _evaluation(models, _score(models, supplied))


def _score(models: FittedModels, supplied: SuppliedPolicies) -> dict[str, PolicyEstimates]:
    info, constants = models.info, _constant_actions(models)
    estimates_of: dict[str, PolicyEstimates] = defaultdict(
        lambda: PolicyEstimates(info.reward_range, models.options.clip)
    )
    for assigned in models.batches():
        modelled = models.modelled_batch(assigned)
        estimates_of[LOGGED].add(modelled, modelled.logged)
        estimates_of["uniform"].add(modelled, modelled.uniform)
        for name, choices in supplied.next(assigned.batch.contexts).items():
            terms = modelled.deterministic(choices) if choices.ndim == 1 else modelled.stochastic(choices)
            estimates_of[name].add(modelled, terms)
        if models.policies and assigned.held_out.any():
            unseen = modelled.take(assigned.held_out)
            for name, policy in models.policies.items():
                estimates_of[f"learned:{name}"].add(unseen, unseen.deterministic(policy(unseen.batch.contexts)))
        for action in constants:
            terms = modelled.deterministic(np.full(assigned.batch.size, action))
            estimates_of[CONSTANT + info.actions[action]].add(modelled, terms)
    return dict(estimates_of)


def _constant_actions(models: FittedModels) -> list[int]:
    n_actions, limit = len(models.info.actions), models.options.constants
    if limit >= n_actions or limit == 0:
        return list(range(min(limit, n_actions)))
    counts = np.bincount(models.sample.batch.actions, minlength=n_actions)
    return sorted(np.argsort(-counts, kind="stable")[:limit].tolist())


def _evaluation(models: FittedModels, estimates_of: dict[str, PolicyEstimates]) -> Evaluation:
    how = models.options.interval, models.options.confidence
    diagnoses = {name: estimates.diagnose() for name, estimates in estimates_of.items()}
    ranking = verdict.rank(estimates_of, *how)
    values = [
        (name, estimator, *estimates.estimate(estimator, *how), diagnoses[name].ess)
        for name, estimates in estimates_of.items()
        for estimator in estimates.estimators
    ]
    differences = [
        (name, estimator, *estimates.difference(estimator, *how))
        for name, estimates in estimates_of.items()
        for estimator in PAIRED
        if name != LOGGED
    ]
    diagnostics = pd.DataFrame([{"policy": name} | diagnosis._asdict() for name, diagnosis in diagnoses.items()])
    overlap_warnings = verdict.overlap_warnings(diagnoses, models.estimates_propensities)
    return Evaluation(
        f"{verdict.answer(estimates_of, ranking, *how)} {models.info.units}".strip(),
        pd.DataFrame(values, columns=["policy", "estimator", "value", "low", "high", "ess"]),
        pd.DataFrame(differences, columns=["policy", "estimator", "difference", "low", "high"]),
        pd.DataFrame(ranking.wins, columns=["better", "worse"]),
        diagnostics.drop(columns="overweight"),
        (*models.info.notes, *_caveats(models, estimates_of), *overlap_warnings),
        models.info.features[:-1] if models.uses_features else (),
        _learned_policies(models),
    )


def _learned_policies(models: FittedModels) -> dict[str, LearnedPolicy]:
    info, table = models.info, table_of(models.log)
    inputs = table.encoder() if table else None, models.uses_action_features * info.n_action_features
    return {
        f"learned:{name}": LearnedPolicy(info.actions, info.features, policy, *inputs)
        for name, policy in models.policies.items()
    }


def _caveats(models: FittedModels, estimates_of: dict[str, PolicyEstimates]) -> Iterator[str]:
    info, options = models.info, models.options
    if info.simulated:
        yield "This log is simulated."
    if models.estimates_propensities:
        yield (
            f"The propensities are estimated from the features, with a floor of {models.tau:.3g}. The intervals do "
            "not allow for that model's error, nor for anything that swayed the logger but is not a feature."
        )
    if options.interval == "normal":
        yield "Normal intervals are too narrow when rewards are rare or weights are heavy."
    if info.pool_size < len(info.actions) - 1e-6 and options.constants:
        yield "The pool of actions changes. Where its action is not on offer, an always: policy plays uniformly."
    if 0 < options.constants < len(info.actions):
        yield f"Only the {options.constants:,} commonest of {len(info.actions):,} actions have an always: policy."
    if options.reductions and f"learned:{options.reductions[0]}" not in estimates_of:
        yield "The log is too short both to learn a policy and to score it."
    for model in (options.reward_model, options.classifier, options.propensity_model):
        if hasattr(model, "fit") and (caveat := costing_caveat(model)):
            yield caveat
    if not models.uses_features:
        return
    sample = models.sample.batch
    if leaks := leaking_features(sample, info.features):
        yield (
            f"The reward is almost given away by {joined(map(repr, leaks))}. A value that is known only after the "
            "action makes dm, dr and the learned policies meaningless: list its column under the log's `ignore`."
        )
    rewarded = int(np.sum(sample.rewards > info.reward_range[0]))
    if models.sample_share == 1 and rewarded < min(FEW_REWARDS, sample.size / 10):
        yield f"Only {rewarded:,} of the {sample.size:,} rows earned a reward, so only a large difference could show."
