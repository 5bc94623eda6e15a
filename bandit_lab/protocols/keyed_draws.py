"""A trial as a function of keys, so that a few of its random draws can change while the others stay.

The rounds are cut into segments. Each stream restarts at each segment from a key of its own, so a trial with random
keys is an ordinary trial. Whatever else is random, such as the world's means, comes from a seed as usual.
"""

import itertools
from dataclasses import replace
from typing import Any, NamedTuple, Self

import numpy as np

from bandit_lab.compiler import jit
from bandit_lab.compiler.lanes import Lanes, in_lanes
from bandit_lab.compiler.restartable import KEY_WORDS, restart, restartable
from bandit_lab.core.arrays import Floats, Ints, read_only
from bandit_lab.core.rounds import Round
from bandit_lab.core.seeds import Seeds, stream, supplying_streams
from bandit_lab.environments.world import Block, Environment, World
from bandit_lab.protocols.dealing import ByRound, dealt
from bandit_lab.protocols.draws import ACTION_DRAWS, LEARNERS_DRAWS, Draws

# A learner's fate is often settled in its first rounds, so the segments start short and grow up to an even length.
GROWTH, EVEN_SEGMENTS = 4, 32
NO_RESTART = -1
_AXES_PER_ROUND = {"contexts": 2, "context_ids": 1, "action_features": 3}


class Layout(NamedTuple):
    """What the keys of one trial stand for. They are indexed by role, segment and word."""

    roles: tuple[str, ...]
    """The loop's two streams, and then those that the world draws from as it is played."""
    segment_at: Ints
    """For each round, the segment that starts there, if any. Segment 0 is for what a world draws before round 0."""

    @classmethod
    def of(cls, environment: Environment, horizon: int) -> Self:
        segment_at, t = np.full(horizon, NO_RESTART), 0
        for segment in itertools.count(1):
            if t >= horizon:
                break
            segment_at[t] = segment
            t += max(1, min(t // GROWTH, horizon // EVEN_SEGMENTS))
        return cls((ACTION_DRAWS, LEARNERS_DRAWS, *_roles_in_play(environment, horizon)), read_only(segment_at))

    @property
    def shape(self) -> tuple[int, int, int]:
        return len(self.roles), int(self.segment_at.max()) + 1, KEY_WORDS


def _roles_in_play(environment: Environment, horizon: int) -> list[str]:
    """Draws one world, to see which of the streams that it opened at its start have moved by its end."""
    opened: list[tuple[str, np.random.Generator]] = []

    def supply(seed: Seeds, role: str) -> Any:
        with supplying_streams(None):
            generator = stream(seed, role)
        opened.extend([(role, generator)] * (seed == 0))
        return generator

    with supplying_streams(supply):
        world = environment.start(0, horizon)
    before = [generator.bit_generator.state for _, generator in opened]
    for _ in world.blocks(horizon):
        pass
    moved = (role for (role, each), state in zip(opened, before, strict=True) if each.bit_generator.state != state)
    return list(dict.fromkeys(moved))


@jit.compiled
class KeyedStream(NamedTuple):
    rng: Any
    state: np.ndarray
    keys: np.ndarray
    segment_at: Ints

    def enter(self, t: int) -> None:
        if self.segment_at[t] != NO_RESTART:
            restart(self.state, self.keys[self.segment_at[t]])


@jit.compiled
class Restarting(NamedTuple):
    """A learner whose `round.rng` restarts with each segment, however many numbers it has drawn."""

    inner: Any
    stream: KeyedStream
    dealer: Any

    def predict(self, round: Round, p: Floats) -> None:
        self.stream.enter(round.t)
        self.inner.predict(round, p)

    def update(self, round: Round, action: int, reward: float, p: Floats) -> None:
        self.inner.update(round, action, self.dealer.deal(round.t, action, reward), p)


class _ActionDraws:
    """One uniform number per round, in the two forms in which the loops ask for them."""

    def __init__(self, stream: KeyedStream) -> None:
        self.stream, self.t = stream, 0

    def fill_uniform(self, out: Floats) -> Floats:
        jit.call(_fill, self.stream, self.t, out)
        self.t += len(out)
        return out

    def random(self, size: int) -> Floats:
        return self.fill_uniform(np.empty(size))


def _fill(stream: KeyedStream, start: int, out: Floats) -> None:
    for i in range(len(out)):
        stream.enter(start + i)
        out[i] = stream.rng.random()


class KeyedDraws(Draws):
    def __init__(self, seed: Seeds, keys: np.ndarray, layout: Layout) -> None:
        """For several seeds, `keys` has a first axis with an entry for each."""
        super().__init__(seed)
        self.given, self.layout, self.has_lanes = keys, layout, isinstance(seed, tuple)
        self.keys = in_lanes(keys) if self.has_lanes else keys
        self._dealer: Any = None

    def of_lane(self, lane: int) -> Self:
        return type(self)(self.seed[lane], self.given[lane], self.layout)

    def _stream(self, place: int) -> KeyedStream:
        rng, state = restartable(self.has_lanes)
        restart(state, self.keys[place, 0])
        return KeyedStream(rng, state, self.keys[place], self.layout.segment_at)

    def for_actions(self) -> Any:
        return _ActionDraws(self._stream(0))

    def for_learner(self, learner: Any) -> tuple[Any, Any]:
        return Restarting(learner, stream := self._stream(1), self._dealer or ByRound()), stream.rng

    def world(self, environment: Environment, horizon: int) -> World:
        places, streams = {role: place for place, role in enumerate(self.layout.roles) if place >= 2}, []

        def supply(seed: Seeds, role: str) -> Any:
            if seed != self.seed or role not in places:
                return None
            streams.append(self._stream(places[role]))
            return streams[-1].rng

        with supplying_streams(supply):
            world = environment.start(self.seed, horizon)

        def block(t: Ints) -> Block:
            starts = np.flatnonzero(self.layout.segment_at[t[0] : t[-1] + 1] != NO_RESTART).tolist()
            parts, edges = [], sorted({0, *starts, len(t)})
            for start, stop in itertools.pairwise(edges):
                for each in streams:
                    each.enter(t[start])
                parts.append(world.block(t[start:stop]))
            return _joined(parts, np.diff(edges).tolist())

        # The first world is the one that is played. A learner may ask for another, to see some contexts.
        playable, dealer = dealt(
            environment, replace(world, block=block) if streams else world, horizon, self.has_lanes
        )
        self._dealer = self._dealer or dealer
        return playable


def _joined(parts: list[Block], sizes: list[int]) -> Block:
    def join(name: str, values: tuple) -> Any:
        if values[0] is None or values[0] is Block._field_defaults.get(name):
            return values[0]
        arrays = [np.asanyarray(each) for each in values]
        has_lanes = isinstance(arrays[0], Lanes)
        if name in _AXES_PER_ROUND:
            # A table without an axis of rounds, or with a single row, holds for every round of its block.
            arrays = [each[None] if each.ndim - has_lanes < _AXES_PER_ROUND[name] else each for each in arrays]
            if all(len(each) == 1 and np.array_equal(each, arrays[0]) for each in arrays):
                return values[0]
            arrays = [np.broadcast_to(each, (size, *each.shape[1:])) for each, size in zip(arrays, sizes, strict=True)]
        joined = np.concatenate(arrays)
        return joined.view(Lanes) if has_lanes else joined

    block = Block(*map(join, Block._fields, zip(*parts, strict=True)))
    return block._replace(means=block.rewards) if all(part.means is part.rewards for part in parts) else block
