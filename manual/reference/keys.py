"""The reference to the config keys: those at the top level, then each section that holds further keys."""

import dataclasses
from collections.abc import Iterator
from typing import Any

from bandit_lab.cli.descriptions import Parameter, as_typed, described_parameters, introduction
from bandit_lab.composing.compose import compose
from bandit_lab.composing.registration import choices
from bandit_lab.config import keys as declared
from bandit_lab.config.parameters import Limit
from bandit_lab.config.presets import resolved
from manual.reference.markdown import from_docstring, index, parameter_list

INTRODUCTION = """\
Give a key on the command line as `KEY=VALUE`. Each is shown with its default, which a study may replace. `null` means
that the key is not set. [The guide to configuration](../configuration.md) defines the terms, and shows how keys
combine. The keys under `algorithm.` and `environment.` are listed with [the learners](algorithms.md) and
[the environments](environments.md)."""
GROUPS = {
    "What a trial plays": declared.keys_of(declared.TrialConfig),
    "Which trials to run": declared.keys_of(declared.CaseConfig),
    "Output and workers": declared.keys_of(declared.RunConfig),
    "The shape of a study": declared.STUDY_KEYS,
    "Repeating a run": declared.REPEAT_KEYS,
    "Running every study": declared.LEDGER_KEYS,
}


def keys() -> Iterator[str]:
    yield INTRODUCTION
    for heading, group in GROUPS.items():
        yield from (f"## {heading}", parameter_list(_described(name, key) for name, key in group.items()))
    yield from ("## Sections", "A section is a key that holds further keys.")
    for name, key in declared.KEYS.items():
        if key.parts and name not in declared.STUDY_SECTIONS:
            yield from _section(
                name, from_docstring(introduction(key.parts)), dataclasses.asdict(key.parts()), key.parts
            )
    for name, path in declared.STUDY_SECTIONS.items():
        documented_by = resolved({"_target_": path})["_target_"]
        lead = f"The keys of `experiment={name}`, with that study's defaults."
        yield from _section(name, lead, _defaults_in_study(name, documented_by), documented_by)
    yield from ("## Studies", "`experiment=NAME` runs one of [the studies](../studies.md) that ship.")
    yield index("experiment", {f"`{name}`": summary for name, summary in choices("experiment").items()})


def _described(name: str, key: declared.Key) -> Parameter:
    has_scope = key.taken_by and name not in declared.STUDY_SECTIONS
    scope = f" It applies only to {' or '.join(key.taken_by or ())}." if has_scope else ""
    limit = key.check if isinstance(key.check, Limit) else None
    return Parameter(name, as_typed(key.default), limit, key.help + scope)


def _section(name: str, lead: str, defaults: dict[str, Any], documented_by: type) -> Iterator[str]:
    yield from (f"### `{name}`", lead)
    yield parameter_list(described_parameters(defaults, documented_by), prefix=f"{name}.")


def _defaults_in_study(name: str, documented_by: type) -> dict[str, Any]:
    """Where the study's config leaves a key null, the default is that of the class which takes the key."""
    section = compose(f"experiment={name}")[name]
    return {key: getattr(documented_by, key, None) if value is None else value for key, value in section.items()}
