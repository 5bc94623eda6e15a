"""An iid world whose mean rewards are linear in the features."""

import math
from dataclasses import dataclass
from typing import Annotated, ClassVar

import numpy as np

from bandit_lab.core.arrays import Floats, Ints
from bandit_lab.core.parameters import (
    ActionCount,
    Count,
    OneOf,
    Probability,
    validated,
)
from bandit_lab.core.seeds import stream
from bandit_lab.environments.world import BEST_MEAN, Block, World, coin_flips
from bandit_lab.policies.features import random_linear


def on_sphere_with_constant(rng: np.random.Generator, *shape: int) -> Floats:
    """Vectors along the last axis: a uniform unit vector, then a 1."""
    vectors = rng.standard_normal(shape)
    vectors[..., -1] = 0
    vectors /= np.sqrt(np.einsum("...i,...i", vectors, vectors))[..., None]
    vectors[..., -1] = 1
    return vectors


@validated
@dataclass(frozen=True)
class Linear:
    """An action pays with probability ½ + ½s, where s is the inner product of two unit vectors. By `action_set`:

    - `indexed`: s = ⟨θ_a, x⟩, for a θ of the action's own and the round's context x;
    - `sphere`: s = ⟨θ, x_a⟩, for one θ and action features that are drawn afresh each round;
    - `polytope`: the same with fixed features. They are the vertices of a convex set, among which a linear reward
      always has its best point.

    Args:
        n_actions: K, the number of actions.
        n_features: d, the number of features, of which the last is a constant.
        action_set: Which of the three forms above s takes.
        misspecification: The share of each mean that is replaced by 1 − |s|, which no θ can fit.
    """

    n_actions: ActionCount = 5
    n_features: Annotated[int, Count(2, 1000)] = 6
    action_set: Annotated[str, OneOf("indexed", "sphere", "polytope")] = "indexed"
    misspecification: Probability = 0.0
    horizon: ClassVar[int] = 20_000

    def start(self, seed: int, horizon: int) -> World:
        world, noise = stream(seed, "world"), stream(seed, "rewards")
        return self._indexed(world, noise) if self.action_set == "indexed" else self._shared(world, noise)

    def _indexed(self, world: np.random.Generator, noise: np.random.Generator) -> World:
        thetas = on_sphere_with_constant(world, self.n_actions, self.n_features) / 2

        def block(t: Ints) -> Block:
            contexts = on_sphere_with_constant(world, len(t), self.n_features)
            # Unlike a matrix product, einsum rounds a row in the same way whatever the block's size.
            means = self._means(np.einsum("td,ad->ta", contexts, thetas))
            return Block(coin_flips(noise, means), means, contexts)

        return World(self.n_actions, block, self.n_features, policies=random_linear, comparator=BEST_MEAN)

    def _shared(self, world: np.random.Generator, noise: np.random.Generator) -> World:
        def unit_vectors(*shape: int) -> Floats:
            vectors = on_sphere_with_constant(world, *shape, self.n_features)
            return np.divide(vectors, math.sqrt(2), out=vectors)

        theta, vertices = unit_vectors(1)[0], unit_vectors(1, self.n_actions)

        def block(t: Ints) -> Block:
            features = vertices if self.action_set == "polytope" else unit_vectors(len(t), self.n_actions)
            means = np.broadcast_to(self._means(np.einsum("tad,d->ta", features, theta)), (len(t), self.n_actions))
            return Block(coin_flips(noise, means), means, action_features=features)

        return World(self.n_actions, block, n_action_features=self.n_features, comparator=BEST_MEAN)

    def _means(self, linear: Floats) -> Floats:
        if self.misspecification:
            linear = linear + self.misspecification * (1 - np.abs(2 * linear - 1) - linear)
        return linear.clip(0, 1)
