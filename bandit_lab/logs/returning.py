"""Finds a column that is the id of returning users, in a log that names no `unit`."""

import math
import re
from collections.abc import Sequence

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from bandit_lab.core.arrays import Floats, Ints, ints
from bandit_lab.tables.cells import numbers, text
from bandit_lab.tables.rows import Rows

ROWS_EXAMINED, MAX_COLUMNS = 200_000, 30
MIN_IDS, MIN_RETURNING_ROWS, MIN_RETURNING_SHARE = 20, 30, 0.05
_ID_NAME = re.compile(
    r"(?i:(.*[\s_.-])?(id|uid|uuid|guid)|(user|customer|client|visitor|member|account|device|session|patient|cookie)(id)?)"
    r"|.*[a-z]I[dD]"
)


def is_named_like_an_id(name: str) -> bool:
    return _ID_NAME.fullmatch(name) is not None


class ReturningUsers:
    """Looks at the first rows of those columns that hold text or whole numbers, with many different values."""

    def __init__(self, action: str, columns: Sequence[str]) -> None:
        self._action, self._rows = action, 0
        self._cells: dict[str, list[pa.Array]] = {
            name: [] for name in sorted(columns, key=is_named_like_an_id, reverse=True)
        }
        self._actions: list[pa.Array] = []
        self._propensities: list[float] = []

    def add(self, rows: Rows, propensities: Floats | None) -> None:
        if self._rows >= ROWS_EXAMINED:
            return
        if not self._rows:
            possible = (name for name in self._cells if _may_hold_ids(name, rows.cells[name]))
            self._cells = {name: [] for name, _ in zip(possible, range(MAX_COLUMNS), strict=False)}
        self._rows += len(rows)
        self._actions.append(text(rows.column(self._action)))
        self._propensities += [] if propensities is None else [float(propensities.sum())]
        for name, pieces in self._cells.items():
            pieces.append(text(rows.column(name)))

    def ids(self, known_propensities: bool) -> dict[str, bool]:
        """Each id that repeats, and whether the rows of one id keep to one action."""
        found = {}
        actions = _codes(self._actions) if self._cells else ints([])
        for name, pieces in self._cells.items():
            codes = _codes(pieces)
            sizes = np.bincount(codes)
            returning = (sizes[codes] > 1) & np.asarray(pc.not_equal(pa.chunked_array(pieces), ""))
            if returning.sum() < max(MIN_RETURNING_ROWS, MIN_RETURNING_SHARE * len(codes)):
                continue
            # A copy of the action keeps to it too, but has no more values than there are actions.
            is_named, n_actions = is_named_like_an_id(name), actions.max() + 1
            enough = 2 * n_actions + 1 if is_named else max(MIN_IDS, 3 * n_actions + 1)
            sticky = bool(len(sizes) >= enough) and self._keep_their_action(codes, actions, returning)
            # Without propensities, a column may be what the logger went by, and then it must stay a feature.
            if sticky and (is_named or known_propensities or numbers(pieces[0])[1].any()):
                found[name] = True
            elif is_named and known_propensities and len(sizes) >= MIN_IDS:
                found[name] = False
        return found

    def _keep_their_action(self, codes: Ints, actions: Ints, returning: np.ndarray) -> bool:
        """Whether two rows of one id agree on the action nearly always, and far more often than by chance."""
        _, pairs, alike = np.unique(codes << 32 | actions, return_inverse=True, return_counts=True)
        agreement = np.mean((alike[pairs] - 1)[returning] / (np.bincount(codes)[codes] - 1)[returning])
        chance = max(np.square(np.bincount(actions) / len(actions)).sum(), sum(self._propensities) / len(actions))
        noise = math.sqrt(2 * chance * max(1 - chance, 0) / returning.sum())
        return bool(agreement - chance > max(0.85 * (1 - chance), 4 * noise, 1e-9))


def _may_hold_ids(name: str, column: pa.Array) -> bool:
    if pa.types.is_nested(column.type):
        return False
    return is_named_like_an_id(name) or (
        not (np.nan_to_num(numbers(column[:50])[0]) % 1).any() and len(column.unique()) >= min(MIN_IDS, len(column))
    )


def _codes(pieces: list[pa.Array]) -> Ints:
    return ints(pa.concat_arrays(pieces).dictionary_encode().indices)
