"""Poses a log as the `Problem` that a learner is built for, in replay, in a forecast or as an agent."""

from collections.abc import Callable
from dataclasses import replace
from typing import TYPE_CHECKING

from bandit_lab.core.arrays import Floats
from bandit_lab.core.problem import Problem
from bandit_lab.logs.log import LogInfo
from bandit_lab.policies.clusters import clusters

if TYPE_CHECKING:
    from bandit_lab.offline.sampled_log import RewardScale


def problem_of_log(info: LogInfo, horizon: int, seed: int, make_sample: Callable[[], Floats]) -> Problem:
    return Problem(
        len(info.actions),
        horizon,
        len(info.features),
        info.n_action_features,
        mean_pool=float(info.pool_size),
        memberships=info.memberships,
        seed=seed,
        logged=True,
        reward_scale=info.reward_range[1] - info.reward_range[0],
        make_policies=clusters,
        make_sample=make_sample,
    )


def with_reward_scale(problem: Problem, scale: "RewardScale") -> Problem:
    noise_sd = None if scale.is_bounded else 0.5
    return replace(problem, bounded_rewards=scale.is_bounded, noise_sd=noise_sd, reward_scale=scale.unit)
