"""`exp` and `log` with the same bits on every processor, in lanes, for one seed and as plain Python.

The C library picks its own to suit the processor. Here there is only +, ×, ÷ and scaling by powers of two, in a fixed
order, which IEEE 754 rounds in one way.
"""

import math

import numpy as np

from bandit_lab.compiler.lanes.values import any_seed, where
from bandit_lab.compiler.marks import primitive

# ln 2 in two parts. The first ends in enough zeros that its product with an exponent is exact.
LN_2_HEAD, LN_2_TAIL = float.fromhex("0x1.62e42feep-1"), float.fromhex("0x1.a39ef35793c76p-33")
# Adding this and taking it away again rounds to a whole number.
ROUNDER = 1.5 * 2.0**52
# A subnormal number times 2⁵⁴ is normal, as `split_exponent` needs.
SMALLEST_NORMAL, SUBNORMAL_SHIFT = 2.0**-1022, 54.0
SMALL_EXPONENT = 1 / 128


def exp(x: float) -> float:
    """eˣ, within one unit in the last place.

    Most steps of exponential weights are small, and for |x| ≤ 1/128 the Taylor series needs no term beyond x⁶.
    """
    series, is_large = _exp_of_small(x), abs(x) > SMALL_EXPONENT
    return where(is_large, _exp_of_any(x), series) if any_seed(is_large) else series


def exp_in_place(values: np.ndarray) -> None:
    """values ← exp(values), to the same bits. Without `exp`'s branch, several entries are computed at once."""
    for j in range(len(values)):
        x = values[j]
        values[j] = where(abs(x) > SMALL_EXPONENT, _exp_of_any(x), _exp_of_small(x))


def _exp_of_small(x: float) -> float:
    square = x * x
    return 1 + (x + square * ((1 / 2 + x * (1 / 6)) + square * ((1 / 24 + x * (1 / 120)) + square * (1 / 720))))


def _exp_of_any(x: float) -> float:
    """eˣ = 2ⁿ·eʳ, where |r| ≤ ½ ln 2 and eʳ is its Taylor series."""
    x = min(max(x, -746.0), 710.0)  # Beyond these bounds eˣ is 0 or infinite.
    n = (x * (1 / (LN_2_HEAD + LN_2_TAIL)) + ROUNDER) - ROUNDER
    r = (x - n * LN_2_HEAD) - n * LN_2_TAIL
    r2 = r * r
    r4 = r2 * r2
    low = (1 / 2 + r * (1 / 6)) + r2 * (1 / 24 + r * (1 / 120))
    middle = (1 / 720 + r * (1 / 5040)) + r2 * (1 / 40320 + r * (1 / 362880))
    high = (1 / 3628800 + r * (1 / 39916800)) + r2 * (1 / 479001600 + r * (1 / 6227020800))
    # 2ⁿ itself may be out of range where the product is not.
    half = (n * 0.5 + ROUNDER) - ROUNDER
    return (1 + (r + r2 * (low + r4 * (middle + r4 * high)))) * power_of_two(half) * power_of_two(n - half)


def log(x: float) -> float:
    """ln x = n ln 2 + 2 artanh(f / (2 + f)), where x = 2ⁿ(1 + f), within one unit in the last place."""
    shift = where(x < SMALLEST_NORMAL, SUBNORMAL_SHIFT, 0.0)
    mantissa, n = split_exponent(x * power_of_two(shift))
    is_small = mantissa < math.sqrt(0.5)
    f, n = where(is_small, 2 * mantissa, mantissa) - 1, n - shift - is_small
    s = f / (2 + f)
    z = s * s
    z2 = z * z
    odd = 2 / 3 + z2 * (2 / 7 + z2 * (2 / 11 + z2 * (2 / 15 + z2 * (2 / 19))))
    even = 2 / 5 + z2 * (2 / 9 + z2 * (2 / 13 + z2 * (2 / 17 + z2 * (2 / 21))))
    half_square = f * f / 2
    result = n * LN_2_HEAD + (f - (half_square - (s * (half_square + z * (odd + z * even)) + n * LN_2_TAIL)))
    return where((x > 0) & (x < math.inf), result, where(x == 0, -math.inf, where(x > 0, math.inf, math.nan)))


def power(x: float, exponent: float) -> float:
    """`x ** exponent`, for a positive x."""
    return exp(exponent * log(x))


@primitive
def power_of_two(n: float) -> float:
    """2ⁿ, for a whole number from −1022 to 1023."""
    return 2.0**n


@primitive
def split_exponent(x: float) -> tuple[float, float]:
    """m and n such that x = m·2ⁿ and ½ ≤ m < 1, for a positive normal number."""
    mantissa, n = math.frexp(abs(x))
    return mantissa, float(n)


@primitive
def wide_product(left: np.uint64, right: np.uint64) -> tuple[np.uint64, np.uint64]:
    """The high and the low word of a product of 128 bits."""
    high, low = divmod(int(left) * int(right), 2**64)
    return np.uint64(high), np.uint64(low)
