"""Deep tails beside exact ones. Each learner is searched several times over, with the default settings."""

import tempfile

import numpy as np

from bandit_lab import compare
from benchmarks.exact_tails import known_cases
from benchmarks.timing import Row

MEANS, HORIZON, M = (0.6, 0.4), 256, 25
SEARCHES, RUNS, FIRST_SEED, DOWN_TO = 3, 10, 1000, 1e-8


def measure() -> list[Row]:
    rows = []
    for name, (parameters, measure, exact) in known_cases(MEANS, HORIZON, M).items():
        truth, ratios, covered, depths = exact(), [], [], []
        for search in range(SEARCHES):
            with tempfile.TemporaryDirectory() as out:
                keys = {"seeds": RUNS, "first_seed": FIRST_SEED + search * RUNS, "deep_tails": {"measure": measure}}
                world = {"name": "bernoulli", "means": MEANS}
                curve = compare(world, {"name": name, **parameters}, horizon=HORIZON, out=out, **keys).deep_tail()  # type: ignore[arg-type]
            curve["truth"] = truth(curve["regret"])
            depths.append(curve["truth"].min())
            curve = curve[curve["truth"].between(DOWN_TO, 0.5)]
            ratios += list(curve["probability"] / curve["truth"])
            covered += list(curve["truth"].between(curve["low"], curve["high"]))
        row = {"learner": name, "measure": measure, "shallowest end": max(depths), "points": len(ratios)}
        rows.append(row | {"least ratio": min(ratios), "greatest ratio": max(ratios), "coverage": np.mean(covered)})
    return rows
