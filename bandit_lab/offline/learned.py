"""A policy chosen from a log, ready for new rows, and its files."""

import json
import os
from collections.abc import Callable
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray

from bandit_lab.core.arrays import floats
from bandit_lab.core.files import write_atomically
from bandit_lab.errors import BanditError, require
from bandit_lab.offline import rule_format
from bandit_lab.offline.batch import Contexts
from bandit_lab.offline.conditions import as_sql
from bandit_lab.offline.policy_tree import Segment, Split
from bandit_lab.offline.reductions import DeterministicPolicy
from bandit_lab.tables.encoder import Encoder
from bandit_lab.tables.new_rows import is_table

FORMAT, VERSION = "bandit-lab policy", 1
MAX_FILE_BYTES = 2**30


@dataclass(frozen=True)
class LearnedPolicy:
    """A policy that gives one action to each row."""

    actions: tuple[str, ...]
    features: tuple[str, ...]
    _policy: DeterministicPolicy = field(repr=False)
    _encoder: Encoder | None = field(repr=False)
    _n_action_features: int = field(repr=False)
    _learned_from: tuple[int, str] | None = field(default=None, repr=False)
    """The number of the log's rows that it may have seen, and their digest."""

    def predict(self, rows: Any, available: ArrayLike = True, action_features: ArrayLike | None = None) -> NDArray:
        """The label of the action for each row: of a DataFrame with the log's raw columns, or of encoded contexts.

        `available` marks the actions on offer, by row and in the order of `actions`. `action_features`, by row, action
        and feature, is needed only if the log's changed from row to row.
        """
        features = self._encoder.encode(rows) if self._encoder and is_table(rows) else floats(rows)
        require(
            features.shape[1:] == (len(self.features),) and np.isfinite(features).all(),
            f"Give rows of {len(self.features)} finite encoded features"
            + (", or a DataFrame of the log's columns." if self._encoder else "."),
        )
        if self._encoder and self._encoder.unused:
            features = features * [source not in self._encoder.unused for source in self._encoder.sources]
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

    def _has_seen(self, digest_of_rows: Callable[[int], str]) -> bool:
        """Whether it was learned from a log that starts like this one."""
        return self._learned_from is not None and digest_of_rows(self._learned_from[0]) == self._learned_from[1]

    def to_json(self) -> str | None:
        """The text that `load_policy` reads. None if the policy holds a model of yours, which has no open format."""
        try:
            rule = rule_format.as_data(self._policy)
        except rule_format.NoOpenFormat:
            return None
        content = {
            "format": FORMAT,
            "version": VERSION,
            "actions": self.actions,
            "features": self.features,
            "rule": rule,
        }
        content |= {"encoder": self._encoder and self._encoder.as_dict(), "n_action_features": self._n_action_features}
        return json.dumps(content | {"learned_from": self._learned_from}, indent=1) + "\n"

    def to_sql(self) -> str | None:
        """A SQL CASE over the log's columns. None unless the policy is a constant, or a tree on a table's columns."""
        if isinstance(self._policy, Segment) or (isinstance(self._policy, Split) and self._encoder):
            return as_sql(self._policy, self.actions, self._encoder)
        return None

    def save(self, path: str | os.PathLike[str]) -> None:
        """Write the file that `load_policy` reads."""
        if (text := self.to_json()) is None:
            raise BanditError("This policy holds a model of yours, which has no open format.")
        write_atomically(Path(path), text.encode())


def load_policy(path: str | os.PathLike[str]) -> LearnedPolicy:
    """The policy that an evaluation recommended. Its file is plain JSON, and loading it runs no code.

    Args:
        path: The file, which `experiment=evaluate` calls `policy.json`.

    Example:
        >>> import pandas as pd
        >>> from bandit_lab import TableLog, evaluate
        >>> frame = pd.DataFrame({"arm": ["a", "b"] * 100, "click": [1, 0] * 100})
        >>> evaluate(TableLog(frame, "arm", "click", "uniform"), learn=[]).policy.save("policy.json")
        >>> load_policy("policy.json").predict(frame.head(2)).tolist()
        ['a', 'a']
    """
    try:
        require(Path(path).stat().st_size <= MAX_FILE_BYTES, f"{path} is over the limit of {MAX_FILE_BYTES:,} bytes.")
        content = json.loads(Path(path).read_bytes())
        require(content["format"] == FORMAT, f"{path} is not a policy that bandit-lab saved.")
        require(content["version"] <= VERSION, f"{path} needs a later release of bandit-lab.")
        policy = LearnedPolicy(
            tuple(content["actions"]),
            tuple(content["features"]),
            rule_format.from_data(content["rule"]),
            content["encoder"] and Encoder.from_dict(content["encoder"]),
            content["n_action_features"],
            content["learned_from"] and tuple(content["learned_from"]),
        )
        shape = (1, len(policy.actions), policy._n_action_features)
        policy.predict(np.zeros((1, len(policy.features))), action_features=np.zeros(shape))
        return policy
    except OSError as error:
        raise BanditError(f"Cannot read {path}: {error.strerror}.") from error
    except BanditError:
        raise
    except (ValueError, LookupError, TypeError, RecursionError) as error:
        raise BanditError(f"{path} is not a whole policy that bandit-lab saved.") from error
