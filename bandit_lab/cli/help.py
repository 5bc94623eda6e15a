"""`--help`: the usage and what is built in, or the parameters of whatever the other arguments name."""

import textwrap
from collections.abc import Callable, Iterator, Mapping
from typing import Any

from bandit_lab.cli.descriptions import described_parameters, introduction
from bandit_lab.composing.compose import compose
from bandit_lab.composing.overrides import key_of
from bandit_lab.composing.registration import choices
from bandit_lab.config.keys import KEYS, STUDY_SECTIONS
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
    return f"{label}: {introduction(target)}"


def _parameters(prefix: str, values: Mapping[str, Any], target: Callable, *also: Callable) -> str:
    lines = []
    for name, value, limit, meaning in described_parameters(values, target, *also):
        lines.append(f"  {prefix}.{name}={value}" + (f"  ({limit})" if limit else ""))
        lines += textwrap.wrap(meaning, WIDTH, initial_indent=" " * 6, subsequent_indent=" " * 6)
    return "\n".join(lines) or "  It has no parameters."
