"""A deep tail of long trials beside plain seeds, where both can see it."""

import tempfile

from bandit_lab import compare
from bandit_lab.stats import share
from benchmarks.timing import Row

WORLD, HORIZON, SEEDS = {"name": "switching", "gap": 0.1}, 10_000, 300_000


def measure() -> list[Row]:
    rows = []
    for name in ("exp4", "exp4p"):
        with tempfile.TemporaryDirectory() as out:
            plain = compare(WORLD, name, horizon=HORIZON, seeds=SEEDS, checkpoints=1, out=out).trials()["regret"]
            curve = compare(WORLD, name, horizon=HORIZON, seeds=10, deep_tails={"down_to": 1e-4}, out=out).deep_tail()
        for depth in (1e-2, 1e-3, 1e-4):
            point = curve[curve["probability"] <= depth].iloc[0]
            counted = share(plain >= point["regret"] - 1e-6)
            row = {"learner": name, **point[["regret", "probability", "low", "high"]]}
            rows.append(row | dict(zip(("counted", "counted low", "counted high"), counted, strict=True)))
    return rows
