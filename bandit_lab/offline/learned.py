"""A policy learned from a log, ready for new contexts."""

from dataclasses import dataclass, field
from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray

from bandit_lab.core.arrays import floats
from bandit_lab.errors import require
from bandit_lab.offline.batch import Contexts
from bandit_lab.offline.reductions import DeterministicPolicy
from bandit_lab.tables.encoder import Encoder
from bandit_lab.tables.new_rows import is_table


@dataclass(frozen=True)
class LearnedPolicy:
    """A learned policy, exactly as it was scored. It is not refitted on the held-out rows."""

    actions: tuple[str, ...]
    features: tuple[str, ...]
    _policy: DeterministicPolicy = field(repr=False)
    _encoder: Encoder | None = field(repr=False)
    _n_action_features: int = field(repr=False)

    def predict(self, rows: Any, available: ArrayLike = True, action_features: ArrayLike | None = None) -> NDArray:
        """The label of the action for each row: of a DataFrame with the log's raw columns, or of encoded contexts.

        `available` marks the actions on offer, by row and in the order of `actions`. `action_features`, by row, action
        and feature, is needed only if the log's changed from row to row.
        """
        features = self._encoder.encode(rows) if self._encoder and is_table(rows) else floats(rows)
        require(
            features.shape[1:] == (len(self.features),) and np.isfinite(features).all(),
            f"Give a DataFrame of the log's columns, or rows of {len(self.features)} finite encoded features.",
        )
        shape, offered = (len(features), len(self.actions)), np.asarray(available, bool)
        require(offered.shape in ((), shape[1:], shape), f"available must have the shape {shape[1:]} or {shape}.")
        contexts = Contexts.of(len(self.actions), features)._replace(available=np.broadcast_to(offered, shape))
        require(contexts.available.any(axis=1).all(), "Every row needs an available action.")
        if self._n_action_features:
            given, wanted = (
                floats(() if action_features is None else action_features),
                (*shape, self._n_action_features),
            )
            require(given.shape == wanted, f"This policy needs action_features of shape {wanted}.")
            contexts = contexts._replace(action_features=given)
        return np.array(self.actions, object)[self._policy(contexts) if len(features) else []]
