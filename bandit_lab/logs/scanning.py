"""What the compiled readers of text share. A chunk always ends with a newline, at which each of these stops."""

import numpy as np

NEWLINE, SPACE, BAR, ZERO = b"\n |0"


def is_digit(byte: int) -> bool:
    return ZERO <= byte <= ZERO + 9


def skip_spaces(data: np.ndarray, at: int) -> int:
    while data[at] <= SPACE and data[at] != NEWLINE:
        at += 1
    return at


def ends_token(byte: int) -> bool:
    return byte <= SPACE or byte == BAR
