"""The options of an evaluation."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from typing import Annotated, Any

from bandit_lab.core.parameters import (
    Count,
    Number,
    OneOf,
    PositiveCount,
    StrictProbability,
    validated,
)
from bandit_lab.errors import require, require_choice
from bandit_lab.offline.intervals import METHODS
from bandit_lab.offline.reductions import REDUCTIONS, BaseLearners
from bandit_lab.supervised.fitting import default_classifier, default_regressor, require_estimator


@validated
@dataclass(frozen=True)
class EvaluationOptions:
    """The keywords of `evaluate`, and the keys under `evaluate` in a config.

    Args:
        policy: A column of actions, a function of a DataFrame of rows, or an object with `predict`. Give several as a
            list, or as a mapping from names.
        probabilities: A policy's columns of probabilities: their common prefix, or a mapping from actions to columns.
        learn: The reductions by which to learn policies.
        holdout: The share of rows that score the learned policies, which learn from the rest.
        reward_model: A scikit-learn estimator, or a function from encoded contexts to a table of rows by actions. By
            default it is ridge regression.
        propensity_model: The classifier that estimates propensities. By default it is logistic regression.
        classifier: The classifier that the reductions call. By default it is logistic regression.
        offset: The reward that the Offset Tree takes as neutral. By default it is the mean reward.
        tau: τ, the floor under a propensity. Estimated propensities get a tenth of the uniform one by default.
        clip: A limit on the importance weights, which adds the estimators `clipped_ips` and `switch_dr`.
        horizon: Read only this many of the log's first events.
        folds: The number of folds in cross-fitting.
        fit_rows: Models and policies are fitted on a random sample of at most this many rows. Every row is scored.
        constants: How many actions, the commonest first, get a constant policy.
        interval: `padded` allows for one more extreme row than was seen. `normal` is the textbook interval.
        confidence: The level of the intervals.
    """

    policy: Any = None
    probabilities: str | Mapping[Any, str] | None = None
    learn: str | Sequence[str] | None = field(default_factory=lambda: list(REDUCTIONS))
    holdout: StrictProbability = 0.5
    reward_model: Any = None
    propensity_model: Any = None
    classifier: Any = None
    offset: float | None = None
    tau: StrictProbability | None = None
    clip: Annotated[float, Number(1)] | None = None
    horizon: PositiveCount | None = None
    folds: Annotated[int, Count(2, 100)] = 3
    fit_rows: PositiveCount = 100_000
    constants: Annotated[int, Count(0)] = 100
    interval: Annotated[str, OneOf(*METHODS)] = "padded"
    confidence: Annotated[float, Number(0.5, 1, strict=True)] = 0.95

    def __post_init__(self) -> None:
        require(isinstance(self.learn, Sequence | None), f"learn must be a list of reductions, not {self.learn!r}.")
        for name in self.reductions:
            require_choice("reduction", name, REDUCTIONS)
        if self.reward_model is not None and not self.rewards_given:
            require_estimator("reward_model", self.reward_model)
        for name in ("propensity_model", "classifier"):
            if getattr(self, name) is not None:
                require_estimator(name, getattr(self, name), classifier=True)
        require(
            self.propensity_model is None or hasattr(self.propensity_model, "predict_proba"),
            f"propensity_model must give probabilities, and {self.propensity_model!r} has no predict_proba.",
        )

    @property
    def reductions(self) -> list[str]:
        return [self.learn] if isinstance(self.learn, str) else list(dict.fromkeys(map(str, self.learn or ())))

    @property
    def rewards_given(self) -> bool:
        return callable(self.reward_model) and not hasattr(self.reward_model, "fit")

    @property
    def learners(self) -> BaseLearners:
        regressor = default_regressor() if self.reward_model is None or self.rewards_given else self.reward_model
        return BaseLearners(
            regressor, default_classifier() if self.classifier is None else self.classifier, self.offset
        )
