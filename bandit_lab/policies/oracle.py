"""A scikit-learn classifier as the leader of a class that is too large to list."""

from typing import Any

import numpy as np

from bandit_lab.core.arrays import Floats, floats, ints
from bandit_lab.core.distributions import play_best
from bandit_lab.core.problem import Problem
from bandit_lab.core.rounds import Round
from bandit_lab.errors import warn
from bandit_lab.supervised.fitting import costing_caveat, fit_probabilities, require_estimator
from bandit_lab.supervised.predictors import Constant, Predictor


class OracleLeader:
    """A credit f to action a becomes the example (x, a) of weight f, so the best classifier has the top total."""

    def __init__(self, problem: Problem, classifier: Any, refit_growth: float) -> None:
        require_estimator("oracle", classifier, classifier=True)
        if caveat := costing_caveat(classifier):
            warn(caveat)
        self.classifier, self.refit_growth = classifier, refit_growth
        self.n_actions, self.rng = problem.n_actions, problem.rng("oracle")
        self.examples: list[tuple[Floats, int, float]] = []
        self.probabilities: Predictor = Constant(np.zeros(self.n_actions))
        self.fits = self.fitted_on = 0

    def leader(self, round: Round, p: Floats) -> None:
        play_best(round.actions, self.probabilities(round.context[None])[0], p)

    def credit(self, round: Round, f: Floats) -> None:
        self.examples += [(round.context.copy(), a, f[a]) for a in round.actions if f[a] > 0]
        if len(self.examples) > self.fitted_on * (1 + self.refit_growth):
            contexts, actions, weights = zip(*self.examples, strict=True)
            data = (floats(contexts), ints(actions), self.n_actions, floats(weights))
            self.probabilities = fit_probabilities(self.classifier, *data, self.rng)
            self.fits, self.fitted_on = self.fits + 1, len(self.examples)
