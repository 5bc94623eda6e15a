"""The sums that the compiler may vectorise."""

from bandit_lab.compiler.jit import reassociated
from bandit_lab.core.arrays import Floats


@reassociated
def dot(left: Floats, right: Floats) -> float:
    total = 0.0
    for i in range(len(left)):
        total += left[i] * right[i]
    return total


def combine_rows(weights: Floats, rows: Floats, out: Floats) -> None:
    """out ← weights @ rows."""
    for j in range(len(out)):
        out[j] = weights[0] * rows[0, j]
    for i in range(1, len(rows)):
        for j in range(len(out)):
            out[j] += weights[i] * rows[i, j]
