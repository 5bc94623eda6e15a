"""Distributions over a round's available actions. Each is an array indexed by action id."""

import numpy as np

from bandit_lab.core.arrays import Floats, Ids
from bandit_lab.errors import BanditError

TOLERANCE = 1e-6


def play_uniformly(actions: Ids, p: Floats) -> None:
    for a in actions:
        p[a] = 1 / len(actions)


def play_best(actions: Ids, scores: Floats, p: Floats) -> None:
    """Share all the probability among the actions with the top score. `scores` may be `p` itself."""
    best, top, ties = actions[0], -np.inf, 0
    for a in actions:
        if scores[a] > top:
            best, top, ties = a, scores[a], 1
        elif scores[a] == top:
            ties += 1
    if ties == 1:
        clear(actions, p)
        p[best] = 1.0
    else:
        for a in actions:
            p[a] = 1 / ties if scores[a] == top else 0.0


def mix_in_floor(actions: Ids, p: Floats, p_min: float) -> None:
    """p ← (1 − K·p_min)·p + p_min. A floor above 1/K is lowered to it."""
    p_min = min(p_min, 1 / len(actions))
    for a in actions:
        p[a] = (1 - len(actions) * p_min) * p[a] + p_min


def explore(actions: Ids, p: Floats, epsilon: float) -> None:
    """Play uniformly with probability ε, and by `p` otherwise."""
    mix_in_floor(actions, p, epsilon / len(actions))


def raise_to_floor(actions: Ids, p: Floats, p_min: float) -> None:
    """p ← max(p_min, c·p), with c such that the sum stays 1: Algorithm 2 of the Exp4.P paper, without its sort."""
    p_min = min(p_min, 1 / len(actions))
    floored = 0
    for a in actions:
        floored += p[a] < p_min
    scale, settled = 1.0, 0
    while settled < floored:
        settled, free_mass = floored, 0.0
        for a in actions:
            free_mass += p[a] * (scale * p[a] >= p_min)
        scale = (1 - floored * p_min) / free_mass if free_mass > 0 else 0.0
        floored = 0
        for a in actions:
            floored += scale * p[a] < p_min
    if settled:
        for a in actions:
            p[a] = max(p_min, scale * p[a])


def clear(actions: Ids, p: Floats) -> None:
    for a in actions:
        p[a] = 0.0


def check(actions: Ids, p: Floats) -> None:
    total, negative = 0.0, False
    for a in actions:
        total += p[a]
        negative |= p[a] < 0
    if negative or not abs(total - 1) <= TOLERANCE:
        raise BanditError("The learner's probabilities over round.actions are negative, NaN or do not sum to 1.")


def draw(actions: Ids, p: Floats, uniform: float) -> int:
    """The action at which the running sum of `p` passes `uniform`."""
    total = 0.0
    for a in actions:
        total += p[a]
        if total > uniform:
            return int(a)
    # Rounding left the whole sum just short of the draw.
    last = len(actions) - 1
    while p[actions[last]] == 0:
        last -= 1
    return int(actions[last])
