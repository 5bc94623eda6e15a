"""`--help`: the usage and what is built in, or the parameters of whatever the other arguments name."""

import inspect
import json
import re
import textwrap
from collections.abc import Callable, Iterator, Mapping
from typing import Any

from bandit_lab.composing.compose import compose
from bandit_lab.composing.overrides import key_of
from bandit_lab.composing.registration import choices
from bandit_lab.config.keys import KEYS, STUDY_SECTIONS
from bandit_lab.config.parameters import declared_limits
from bandit_lab.config.presets import as_component, labelled, labelled_worlds, resolved

USAGE = """bandit-lab: reproducible experiments with contextual bandits

  bandit-lab experiment=tails
  bandit-lab environment=switching environment.gap=0.2 'algorithm=[exp4,exp4p]' horizon=100000 seeds=500
  bandit-lab environment=linear algorithm=linucb '+grid.algorithm.linucb.alpha=[0.1,0.3,1]'
  bandit-lab 'environment=[bernoulli,constrained]' 'algorithm=[tsallis_inf,thompson,ucb1]' \\
             '+grid.algorithm.ucb1.alpha=[0.1,0.3,1,3]' tune_seeds=20 baseline=thompson checkpoints=log
  bandit-lab environment=classification environment.path=my.csv environment.label=class algorithm=linucb
  bandit-lab experiment=bakeoff 'bakeoff.datasets=[sets/*.arff,letter]' 'algorithm=[squarecb,regcb,cover,linucb]'
  bandit-lab environment=log environment.path=clicks.csv environment.action=arm environment.reward=click \\
             environment.propensity=p 'environment.features=[age,city]' 'algorithm=[uniform,linucb]'
  bandit-lab experiment=evaluate environment.path=clicks.csv environment.action=arm environment.reward=click \\
             environment.propensity=uniform
  bandit-lab experiment=forecast environment.path=clicks.csv environment.action=arm environment.reward=click \\
             environment.propensity=uniform forecast.visits_per_day=3000 forecast.days=14
  bandit-lab --config-dir conf environment=experts algorithm=mine

Add --help to algorithm=, environment= or experiment= to see its parameters and their limits.
Add --cfg job to see every key of a run, and --multirun to run comma-separated values one after another.
"""
GROUPS = {"experiment": "Studies", "algorithm": "Algorithms", "environment": "Environments"}
WIDTH = 120


def help_text(overrides: list[str], config_dir: str | None) -> str:
    if not any(key_of(override) in GROUPS for override in overrides):
        return _overview([config_dir] if config_dir else [])
    return "\n\n".join(_sections(compose(*overrides, config_dir=config_dir)))


def _overview(folders: list[str]) -> str:
    lists = {f"{heading} ({group}=...)": choices(group, folders) for group, heading in GROUPS.items()}
    lists["Keys"] = {name: key.help for name, key in KEYS.items()}
    tables = (
        "\n".join([heading, *(f"  {name:24} {line}" for name, line in lists[heading].items())]) for heading in lists
    )
    return "\n".join([USAGE, "\n\n".join(tables)])


def _sections(config: Mapping[str, Any]) -> Iterator[str]:
    # Imported here, since a plain `--help` has no need of it.
    from bandit_lab.protocols.factory import LearnerFactory

    if config.get("studies"):
        yield f"Runs these studies, and gathers their claims: {', '.join(config['studies'])}."
    if config["title"]:
        yield textwrap.fill(f"{config['title']}\n{config['question'] or ''}", WIDTH, replace_whitespace=False)
    for section, documented_by in STUDY_SECTIONS.items():
        if section in config:
            yield _parameters(section, config[section], resolved({"_target_": documented_by})["_target_"])
    for spec in (labelled_worlds(config["environment"]) if config.get("environment") else {}).values():
        environment = as_component("environment", spec)
        yield _described("environment", environment.target)
        yield _parameters("environment", environment.parameters, environment.target)
    for label, spec in (labelled(config["algorithm"]) if config.get("algorithm") else {}).items():
        algorithm = as_component("algorithm", spec)
        yield _described(label, algorithm.target)
        yield _parameters(f"algorithm.{label}", spec, algorithm.target, LearnerFactory)


def _described(label: str, target: Callable) -> str:
    prose = inspect.cleandoc(target.__doc__ or "").partition("\n\nArgs:")[0]
    return f"{label}: {prose}"


def _parameters(prefix: str, values: Mapping[str, Any], target: Callable, *also: Callable) -> str:
    """Each key with its value, its limit, and what the docstring of `target`, or of one of `also`, says of it."""
    limits = declared_limits(getattr(target, "build", target))
    meanings = {name: text for each in (*also, target) for name, text in documented_parameters(each).items()}
    lines = []
    for name in (name for name in values if name not in ("_target_", "name")):
        limit = f"  ({limits[name]})" if name in limits else ""
        value = values[name] if isinstance(values[name], str) else json.dumps(values[name], default=str)
        lines.append(f"  {prefix}.{name}={value}{limit}")
        lines += textwrap.wrap(meanings.get(name, ""), WIDTH, initial_indent=" " * 6, subsequent_indent=" " * 6)
    return "\n".join(lines) or "  It has no parameters."


def documented_parameters(target: object) -> dict[str, str]:
    """The entries under `Args:` in the docstring of a function, or in those of a class and its bases."""
    owners = reversed(target.__mro__) if isinstance(target, type) else [target]
    sections = (inspect.cleandoc(each.__doc__ or "").partition("Args:\n")[2].partition("\n\n")[0] for each in owners)
    entries = re.findall(r"^ {4}(\w+): (.*(?:\n {8}.*)*)", "\n".join(sections), re.MULTILINE)
    return {name: " ".join(text.split()) for name, text in entries}
