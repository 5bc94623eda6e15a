"""What a learner sees: one round, the block of rounds that it is cut from, and the arrays that the loop adds."""

from typing import Any, NamedTuple, Self

import numpy as np
from numpy.typing import ArrayLike

from bandit_lab.compiler.handover import known_as_ids, sealed_or_hidden
from bandit_lab.compiler.jit import bound, compiled, is_built_in
from bandit_lab.core.arrays import Floats, Ints, floats, ints, read_only
from bandit_lab.core.distributions import check_distribution, clear, draw
from bandit_lab.core.lookahead import watch_block
from bandit_lab.errors import BanditError

MEMO_SIZE = 4


class Round(NamedTuple):
    """One decision. Actions are ids from 0 to `Problem.n_actions` − 1, and index every per-action array.

    A learner may keep any of these arrays. It can write only to `memo`.

    Args:
        t: The number of decisions made before this one. Under delay it runs ahead of the number of updates.
        context: The round's features.
        context_id: Which context this is, in a world that has finitely many. Otherwise it is 0.
        actions: The actions available now, in increasing order.
        action_features: One row per action id. It has no columns if the actions have no features.
        rewards: Every action's reward, in the `update` of a learner that sets `needs_all_rewards`. Otherwise it is
            an error to read them.
        memo: Four zeros that `predict` may overwrite, and that `update` gets back.
        rng: The generator that `predict` and `update` may draw from.
    """

    t: int
    context: Floats
    context_id: int
    actions: Ints
    action_features: Floats
    rewards: Floats
    memo: Floats
    rng: np.random.Generator


# In a user's compiled code, reading this field is an error while its array is empty.
Round._hidden_when_empty = "rewards"  # type: ignore[attr-defined]


@compiled
class Rounds(NamedTuple):
    """A block of rounds. An array with a single row holds for every round of the block."""

    contexts: Floats
    context_ids: Ints
    pool_actions: Ints
    pool_spans: Ints
    """Round i may play `pool_actions[start:stop]`, where row i here is (start, stop)."""
    action_features: Floats
    """Indexed by round, action id and feature."""

    @classmethod
    def of(
        cls,
        n_actions: int,
        contexts: ArrayLike = ((1.0,),),
        context_ids: ArrayLike = (0,),
        action_features: ArrayLike | None = None,
    ) -> Self:
        """Rounds in which every action is available. `action_features` is one table, or one table per round."""
        features = np.empty((1, n_actions, 0)) if action_features is None else floats(action_features)
        return cls(
            floats(contexts),
            ints(context_ids),
            ints(np.arange(n_actions)),
            ints([[0, n_actions]]),
            features[None] if features.ndim == 2 else features,
        )

    def at(self, i: int, t: int, rewards: Floats, memo: Floats, rng: np.random.Generator) -> Round:
        """Row i of the block, as the trial's round t."""
        pool = self.pool_actions
        if len(self.pool_spans) > 1:
            pool = pool[self.pool_spans[i, 0] : self.pool_spans[i, 1]]
        return Round(
            t,
            self.contexts[row(self.contexts, i)],
            self.context_ids[row(self.context_ids, i)],
            known_as_ids(pool),
            self.action_features[row(self.action_features, i)],
            sealed_or_hidden(rewards),
            memo,
            rng,
        )

    def part(self, start: int, stop: int) -> Self:
        per_round = {name: each for name, each in self._asdict().items() if name != "pool_actions" and len(each) > 1}
        return self._replace(**{name: each[start:stop] for name, each in per_round.items()}).trimmed()

    def read_only(self) -> Self:
        return type(self)(*map(read_only, self))

    def for_python(self) -> "ListedRounds":
        return ListedRounds(self)

    def trimmed(self) -> Self:
        """The same rounds, with `pool_actions` cut down to the span if there is only one, which `at` relies on."""
        if len(self.pool_spans) > 1:
            return self
        start, stop = self.pool_spans[0]
        return self._replace(pool_actions=self.pool_actions[start:stop], pool_spans=read_only(self.pool_spans - start))

    def check(self, size: int, n_actions: int, n_features: int, n_action_features: int) -> None:
        """Compiled code tests no bounds, so a block must have the promised shape before it gets there."""
        for name, array, shape in (
            ("contexts", self.contexts, (n_features,)),
            ("context_ids", self.context_ids, ()),
            ("pool_spans", self.pool_spans, (2,)),
            ("action_features", self.action_features, (n_actions, n_action_features)),
        ):
            if array.shape[1:] != shape or len(array) not in (1, size):
                raise BanditError(f"The environment gave {name} of shape {array.shape}, not {(size, *shape)}.")


class ListedRounds:
    """`Rounds` for plain Python, in which a list is quicker to index than an array.

    The rows are read-only copies, since a learner may keep what it is given while a world reuses its own arrays.
    """

    def __init__(self, rounds: Rounds) -> None:
        contexts, ids, actions, spans, features = (read_only(each.copy()) for each in rounds)
        pools = [actions[start:stop] for start, stop in spans.tolist()]
        parts: list[Any] = [contexts, ids, pools, features]
        size = max(map(len, parts))
        self.rows = list(zip(*(list(each) * (size if len(each) == 1 else 1) for each in parts), strict=True))
        self.step, self.contexts = int(size > 1), contexts
        self.shown: tuple[int, Floats | None] = 0, None
        watch_block(self)

    def at(self, i: int, t: int, rewards: Floats, memo: Floats, rng: np.random.Generator) -> Round:
        context, context_id, pool, features = self.rows[i * self.step]
        self.shown = i, context
        return tuple.__new__(Round, (t, context, context_id, pool, features, sealed_or_hidden(rewards), memo, rng))


def row(array: np.ndarray, i: int) -> int:
    """Where round i lies in an array of a block, given that a single row holds for every round."""
    return i if len(array) > 1 else 0


@compiled
class Workspace(NamedTuple):
    """The distribution `p`, and the parts of a `Round` that no world or log gives. A loop reuses them every round."""

    p: Floats
    memo: Floats
    rng: np.random.Generator
    """The learner's own generator. The loop never draws from it."""
    no_rewards: Floats
    """What stands for the rewards while they are hidden. An empty slice of those would still point at them."""
    serves_built_in: bool
    """A built-in learner writes `p` only at the round's actions, and reads nothing of `memo` that it did not write."""

    @classmethod
    def start(cls, learner: object, n_actions: int, rng: np.random.Generator) -> Self:
        return cls(np.zeros(n_actions), np.zeros(MEMO_SIZE), rng, np.empty(0), is_built_in(learner))

    def for_python(self) -> "PythonWorkspace":
        return PythonWorkspace(self)

    def check_distribution(self, actions: Ints, p: Floats) -> None:
        check_distribution(actions, p)

    def draw(self, actions: Ints, p: Floats, uniform: float) -> int:
        return draw(actions, p, uniform)

    def clear(self, actions: Ints) -> None:
        """Make `p` and `memo` zeros again, for the next call of `predict` or `greedy`."""
        if self.serves_built_in:
            clear(actions, self.p)
        else:
            self.p[:] = 0.0
            self.memo[:] = 0.0


class PythonWorkspace:
    """`Workspace` for plain Python. Its passes over `p`, which would take most of a round, are machine code."""

    def __init__(self, workspace: Workspace) -> None:
        self.p, self.memo, self.rng, self.no_rewards, _ = workspace
        actions = read_only(ints([0, 0]))
        self.check_distribution = bound(check_distribution, actions, self.p)
        self.draw = bound(draw, actions, self.p, 0.0)

    def clear(self, actions: Ints) -> None:
        """Plain Python writes only to copies."""
