"""Builds a learner for a problem, with the policy class and the delay that the run asks for."""

import dis
from collections.abc import Callable, Mapping
from dataclasses import dataclass, field, replace
from typing import Any, NamedTuple

from numpy.typing import ArrayLike

from bandit_lab.compiler import jit
from bandit_lab.compiler.marks import is_marked
from bandit_lab.compiler.origins import is_own
from bandit_lab.core.components import Component
from bandit_lab.core.learner import Learner, require_learner
from bandit_lab.core.parameters import TrueOrFalse
from bandit_lab.core.policy_class import PolicyClass, as_policy_class
from bandit_lab.core.presets import as_component, as_spec
from bandit_lab.core.problem import Problem
from bandit_lab.errors import require, warn
from bandit_lab.policies.classes import PlusUniform, prior_was_used, with_prior
from bandit_lab.protocols.delay import Delay, delayed

# Any algorithm takes these. They shape `problem.policies`, and never reach its `build`.
POLICY_PARAMETERS = ("policies", "prior", "uniform_expert")


class BuiltLearner(NamedTuple):
    learner: Learner
    """What the loop runs."""
    core: Any
    """The algorithm itself, inside any delay."""
    problem: Problem

    @property
    def needs_all_rewards(self) -> bool:
        return bool(getattr(self.core, "needs_all_rewards", False))

    def measures(self) -> dict[str, float]:
        return {name: float(value) for name, value in getattr(self.core, "measures", dict)().items()}

    def facts(self) -> dict[str, Any]:
        """What a manifest records of the learner and its problem."""
        if is_marked(type(self.core)) and not is_own(type(self.core).__module__):
            for name in (name for name, value in self.core._asdict().items() if not jit.is_compiled(value)):
                warn(f"It runs as plain Python, because its field `{name}` is no array, number or compiled NamedTuple.")
        if not (self.needs_all_rewards or is_own(type(self.core).__module__)) and _reads_rewards(self.core.update):
            warn(
                "Its `update` reads `round.rewards`, which is empty unless the learner sets `needs_all_rewards = True`."
            )
        uses_policies = "policies" in vars(self.problem)
        return {
            "expected_rounds": self.problem.horizon,
            "n_actions": self.problem.n_actions,
            "pool_size": self.problem.pool_size,
            "n_features": self.problem.n_features,
            "log_n": self.problem.log_n if uses_policies else None,
            "compiled": jit.is_compiled(self.learner),
        }


def _reads_rewards(update: Callable) -> bool:
    """Indexing the hidden rewards is an error, but a loop or a sum over them would pass in silence."""
    code = getattr(update, "__code__", None)
    if code is None or code.co_argcount < 2:
        return False
    loads = [step for step in dis.get_instructions(code) if "LOAD_" in step.opname and "CONST" not in step.opname]
    # From Python 3.13, one instruction may load two variables.
    names = [step.argval[-1] if isinstance(step.argval, tuple) else step.argval for step in loads]
    uses = [at for at in range(1, len(names)) if names[at - 1 : at + 1] == [code.co_varnames[1], "rewards"]]
    # Code that asks for their number knows that there may be none.
    return bool(uses) and not any(names[at - 2] == "len" or names[at + 1 : at + 2] == ["size"] for at in uses)


@dataclass(frozen=True)
class LearnerFactory:
    """Makes a fresh learner for each trial. A measurement receives one as its `algorithm`.

    Args:
        make_learner: Called as `make_learner(problem, **parameters)`. It is usually a class's `build`.
        parameters: The algorithm's own parameters.
        policies: The policy class to compete with. By default it is the environment's.
        prior: A positive starting weight for each policy of a listed class.
        uniform_expert: Whether to add the policy that always plays uniformly.
        delay: How late rewards arrive.
    """

    make_learner: Callable[..., Learner]
    parameters: Mapping[str, Any] = field(default_factory=dict)
    policies: Callable[[Problem], object] | None = None
    prior: ArrayLike | None = None
    uniform_expert: bool = False
    delay: Delay | None = None

    def build(self, problem: Problem) -> BuiltLearner:
        """Start on a `problem`. The result's `learner` is what a loop runs, and its `core` is that without delay."""
        if self.policies or self.prior is not None or self.uniform_expert:
            original = problem
            problem = replace(problem, make_policies=lambda _: self._policy_class(original))
        core = self.make_learner(problem, **self.parameters)
        require_learner(core)
        if self.prior is not None and not ("policies" in vars(problem) and prior_was_used(problem.policies)):
            ignored = "Its `prior` has no effect, since it does not build exponential weights over the policy class."
            # A user's learner may yet ask for its weights later.
            require(not is_own(type(core).__module__), ignored)
            warn(ignored)
        built = BuiltLearner(core, core, problem)
        require(
            not (problem.logged and built.needs_all_rewards),
            "It needs every action's reward, and a log records only the logged action's.",
        )
        if self.delay:
            return built._replace(learner=delayed(core, problem, self.delay, built.needs_all_rewards))
        return built

    def _policy_class(self, problem: Problem) -> PolicyClass:
        policies = as_policy_class((self.policies or problem.make_policies)(problem), problem.n_actions)
        if self.prior is not None:
            policies = with_prior(policies, self.prior)
        return PlusUniform(policies) if self.uniform_expert else policies


def learner_factory(algorithm: Component, delay: Delay | None = None) -> LearnerFactory:
    target, label, own = algorithm.target, algorithm.name or "the algorithm", dict(algorithm.parameters)
    lacks_build = isinstance(target, type) and issubclass(target, tuple) and not hasattr(target, "build")
    require(not lacks_build, f"{label} needs a classmethod `build(cls, problem, ...)` that makes its arrays.")
    policies, prior, uniform_expert = (own.pop(name, None) for name in POLICY_PARAMETERS)
    TrueOrFalse().check(f"{label}.uniform_expert", uniform_expert or False)
    make = Component(target, own).bound(label)
    make_policies = policies and Component.parse(policies).bound("policies")
    return LearnerFactory(make.func, make.keywords, make_policies, prior, bool(uniform_expert), delay)


def build_learner(algorithm: object, problem: Problem, **parameters: Any) -> Any:
    """Build a learner inside one of your own, such as a master that chooses among several.

    A built-in one is compiled, so it can be a field of a `@compiled` class.

    Args:
        algorithm: A built-in name, or anything else that `compare` takes as one algorithm.
        problem: What your own `build` was given, or a copy from `dataclasses.replace`.
        parameters: The algorithm's parameters.

    Example:
        >>> learner = build_learner("ucb1", Problem(n_actions=3, horizon=100), alpha=0.5)
        >>> type(learner).__name__, learner.alpha
        ('UCB1', 0.5)
    """
    require(isinstance(problem, Problem), 'The second argument is the problem, as in build_learner("ucb1", problem).')
    return learner_factory(as_component("algorithm", as_spec("algorithm", algorithm) | parameters)).build(problem).core
