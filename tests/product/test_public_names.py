"""Every public name is documented, with an example that runs, and the studies that ship need little else."""

import ast
import doctest
import inspect
from pathlib import Path

import pytest

import bandit_lab
from bandit_lab import analysis, stats
from bandit_lab.cli.descriptions import documented_parameters
from bandit_lab.cli.help import help_text
from bandit_lab.composing.registration import choices
from bandit_lab.config.presets import as_component

ROOT = Path(__file__).parents[2]
MODULES = (bandit_lab, stats, analysis)
PUBLIC = {name: getattr(module, name) for module in MODULES for name in module.__all__}
BUILT_IN = [(group, name) for group in ("algorithm", "environment") for name in choices(group)]


def parameters_of(target):
    return set(inspect.signature(target).parameters) - {"problem"}


def test_the_manual_lists_every_public_name():
    page = (ROOT / "docs/reference/python.md").read_text()
    assert [name for name in PUBLIC if f"### `{name}`" not in page or not PUBLIC[name].__doc__] == []


@pytest.mark.parametrize("name", [name for name, value in PUBLIC.items() if inspect.isfunction(value)])
def test_a_function_explains_its_parameters_and_has_an_example(name):
    assert set(documented_parameters(PUBLIC[name])) == set(inspect.signature(PUBLIC[name]).parameters)
    assert ">>> " in PUBLIC[name].__doc__


@pytest.mark.parametrize("name", [name for name, value in PUBLIC.items() if ">>> " in value.__doc__])
def test_an_example_runs(name, in_tmp, interpreted):
    scope = vars(inspect.getmodule(PUBLIC[name])) | {"__name__": "__main__"}
    example = doctest.DocTestParser().get_doctest(PUBLIC[name].__doc__, scope, name, None, 0)
    failed, attempted = doctest.DocTestRunner(verbose=False).run(example)
    assert attempted and not failed


@pytest.mark.parametrize(("group", "name"), BUILT_IN)
def test_a_built_in_explains_each_parameter(group, name):
    target = as_component(group, name).target
    assert set(documented_parameters(target)) == parameters_of(getattr(target, "build", target))


def test_help_states_the_limit_that_validation_enforces(in_tmp):
    page = help_text(["algorithm=exp4p", "environment=switching"], None)
    assert "algorithm.exp4p.delta=0.05  (a number strictly between 0 and 1)\n      δ, the probability" in page
    assert "environment.gap=0.2  (a number between 0 and 1)" in page and "A positive starting weight" in page
    with pytest.raises(bandit_lab.BanditError, match="delta must be a number strictly between 0 and 1, not 1"):
        bandit_lab.compare("switching", {"name": "exp4p", "delta": 1})


@pytest.mark.parametrize("study", ["evaluate", "forecast", "stress", "deep_tails"])
def test_help_explains_every_key_of_a_study_that_has_its_own(study):
    page = help_text([f"experiment={study}"], None).splitlines()
    keys = [at for at, line in enumerate(page) if line.startswith(f"  {study}.")]
    assert len(keys) == len(bandit_lab.compose(f"experiment={study}")[study])
    assert all(page[at + 1].startswith(" " * 6) for at in keys)


@pytest.mark.parametrize("script", sorted(ROOT.glob("experiments/*/analysis.py")), ids=lambda path: path.parent.name)
def test_a_studys_analysis_imports_only_what_a_users_can(script):
    imports = [node for node in ast.walk(ast.parse(script.read_text())) if isinstance(node, ast.ImportFrom)]
    internal = {node.module for node in imports if node.module.startswith("bandit_lab")} - {m.__name__ for m in MODULES}
    assert {name for name in internal if ".experiments." not in name} <= {
        "bandit_lab.ledger.conventions",
        "bandit_lab.ledger.ectr_table",
        "bandit_lab.analysis.evaluation.page",
    }
