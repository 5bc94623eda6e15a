"""The reference to what a config can name: learners, policy classes, worlds and logs."""

import inspect
from collections.abc import Iterator, Mapping

from bandit_lab.cli.descriptions import described_parameters, introduction
from bandit_lab.config.catalogue import BuiltIn, catalogue
from bandit_lab.config.presets import POLICY_CLASSES, as_component
from bandit_lab.protocols.factory import LearnerFactory
from manual.reference.markdown import from_docstring, index, link, parameter_list

FAMILIES = {
    "bandit_lab.algorithms.context_free": "Learners that ignore the context",
    "bandit_lab.algorithms.experts": "Learners over a policy class",
    "bandit_lab.algorithms.linear": "Linear learners",
    "bandit_lab.algorithms.oracles": "Learners over a regression oracle",
    "bandit_lab.algorithms.similarity": "Nearest-neighbour learners",
    "bandit_lab.algorithms": "Other learners",
    "bandit_lab.environments.datasets": "Worlds made from a table",
    "bandit_lab.environments": "Simulated worlds",
    "bandit_lab.logs": "Logs",
}
"""A built-in goes under the heading of the first of these packages that holds it."""

ALGORITHMS = """\
Name a learner with `algorithm=NAME`, and set a parameter with `algorithm.NAME.PARAMETER=VALUE`. Each parameter is shown
with its default. A default of `null` means that the learner works the value out, as the parameter's text says.
[The guide to the algorithms](../algorithms.md) helps you to choose one, and defines the terms.

T is the number of rounds, K of actions, N of policies and d of features. In round t, the learner sees the context x,
plays action a with probability p(a), and earns the reward r. 1[...] is 1 if its condition holds, and otherwise 0.
Bounds on regret are for rewards in [0, 1]. A *departure* is a way in which our code differs from the paper."""
POLICIES = """\
Give a class to a learner that takes `policies`, as in `algorithm.exp4p.policies=stumps`. With parameters, write
`{name: stumps, size: 500}`. [The guide](../algorithms.md#policy-classes) compares their costs."""
ENVIRONMENTS = """\
Name a world or a log with `environment=NAME`, and set a parameter with `environment.PARAMETER=VALUE`. Each parameter is
shown with its default, and `null` means that it is not set. T is the number of rounds, K of actions and N of policies.
The guides explain [how a world measures regret](../algorithms.md#environments) and [how a log is read](../logs.md)."""


def algorithms() -> Iterator[str]:
    yield ALGORITHMS
    yield from _families("algorithm")
    yield from ("## Policy classes", POLICIES)
    for name in POLICY_CLASSES:
        make = as_component("policies", name).target
        _, *parameters = inspect.signature(make).parameters.values()
        defaults = {each.name: "" if each.default is each.empty else each.default for each in parameters}
        yield from (f"### `{name}`", from_docstring(introduction(make)))
        yield parameter_list(described_parameters(defaults, make))


def environments() -> Iterator[str]:
    yield ENVIRONMENTS
    yield from _families("environment")


def _families(group: str) -> Iterator[str]:
    for package, heading in FAMILIES.items():
        if members := {name: each for name, each in catalogue(group).items() if _package_of(each) == package}:
            yield f"## {heading}"
            yield from _members(group, members)


def _package_of(built_in: BuiltIn) -> str:
    return next(package for package in FAMILIES if built_in.path.startswith(f"{package}."))


def _members(group: str, members: Mapping[str, BuiltIn]) -> Iterator[str]:
    yield index(group, {link(name): each.summary for name, each in members.items()})
    shared = [LearnerFactory] if group == "algorithm" else []
    for name, each in members.items():
        yield from (f"### `{name}`", from_docstring(introduction(each.cls)))
        yield parameter_list(described_parameters(each.spec(), each.cls, *shared)) or "It has no parameters."
