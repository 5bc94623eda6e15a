"""Machine code, trials and cached logs are each keyed on all the code that they can run, and on little else."""

import contextlib
import shutil
import sys
from pathlib import Path

import pytest

from bandit_lab import TableLog, compose, evaluate, experiments, run
from bandit_lab.config.catalogue import catalogue
from bandit_lab.config.paths import EXPERIMENTS, PACKAGE
from bandit_lab.protocols.online import loop
from bandit_lab.runner.execution import workers
from bandit_lab.runner.planning.plan import plan
from bandit_lab.runner.staleness.dependencies import Dependencies
from bandit_lab.runner.staleness.reached_code import PLAYS_TRIALS
from bandit_lab.runner.staleness.watching import FilesSeen, watching_files
from bandit_lab.versioning import own_code, syntax
from bandit_lab.versioning.fingerprint import ObjectWalk, fingerprint, fingerprint_with_lines
from bandit_lab.versioning.syntax import read_syntax

UCB1, EXP4P = (catalogue("algorithm")[name].cls for name in ("ucb1", "exp4p"))
ROLES = ("environment.action=arm", "environment.reward=click", "environment.propensity=uniform")
LOG = ("environment=log", "environment.path=log.csv", *ROLES)
TRIALS = {"ucb1 trials", "exp4p trials", "evaluation", "user's trials"}
MACHINE_CODE = {"ucb1 machine code", "exp4p machine code"}
CHANGE = "\nCHANGED = 1\n"


def file_of(value):
    return Path(sys.modules[value.__module__].__file__).relative_to(PACKAGE).as_posix()


def forget_the_package():
    for value in vars(own_code).values():
        if hasattr(value, "cache_clear"):
            value.cache_clear()


@pytest.fixture(scope="module")
def copy(tmp_path_factory):
    """A copy of the package and the studies, with the index of their syntax."""
    root = tmp_path_factory.mktemp("copy")
    own_code._syntax()  # This writes the index.
    for folder in (PACKAGE, EXPERIMENTS):
        shutil.copytree(folder, root / folder.name, ignore=shutil.ignore_patterns("*.pyc", "*.nb?", "*.refused"))
    return root / PACKAGE.name


@pytest.fixture(scope="module")
def keys():
    """Gives every key, as a new process would find it."""

    def config_of(*arguments):
        return plan(compose(*arguments), Path("unused")).settings[0].config

    configs = {f"{name} trials": config_of("environment=bernoulli", f"algorithm={name}") for name in ("ucb1", "exp4p")}
    configs["evaluation"] = config_of("experiment=evaluate", *LOG)
    configs["user's trials"] = config_of("environment=bernoulli", "+algorithm.a={_target_:support.replacing.Replacing}")

    def now():
        forget_the_package()
        return {name: Dependencies(config, {}, set(), FilesSeen()).fingerprint for name, config in configs.items()} | {
            "ucb1 machine code": fingerprint_with_lines(loop, UCB1),
            "exp4p machine code": fingerprint_with_lines(loop, EXP4P),
            "log": fingerprint(TableLog),
        }

    return now


@pytest.fixture
def edited(copy, monkeypatch):
    """Keys are taken from the copy. Within `edited(files, text)`, the text is at the end of those files."""
    monkeypatch.setattr(own_code, "_PACKAGE", copy)
    monkeypatch.setattr(experiments, "__path__", [str(copy.parent / "experiments")])

    @contextlib.contextmanager
    def appended(names, text):
        originals = {copy / name: (copy / name).read_bytes() for name in names}
        for file, content in originals.items():
            file.write_bytes(content + text.encode())
        try:
            yield
        finally:
            for file, content in originals.items():
                file.write_bytes(content)

    forget_the_package()
    yield appended
    forget_the_package()


@pytest.fixture(scope="module")
def unedited(keys):
    return keys()


@pytest.mark.parametrize(
    ("files", "text", "stale"),
    [
        ([file_of(evaluate), file_of(UCB1), "compiler/jit.py"], '\n# A comment.\n"""A docstring."""\n', set()),
        (["analysis/style.py", "ledger/page.py", "analysis/evaluation/page.py"], CHANGE, set()),
        (["../experiments/evaluate/analysis.py"], CHANGE, set()),
        ([file.relative_to(PACKAGE) for file in PACKAGE.rglob("*.html")], CHANGE, set()),
        (["offline/decision/verdict.py"], CHANGE, {"evaluation", "user's trials"}),
        ([file_of(UCB1)], CHANGE, {"ucb1 trials", "ucb1 machine code", "user's trials"}),
        (["../experiments/evaluate/measure.py"], CHANGE, {"evaluation"}),
        (["protocols/online/loop.py"], CHANGE, TRIALS | MACHINE_CODE),
        (["logs/table/reader.py"], CHANGE, TRIALS | {"log"}),
        (["compiler/entries.py"], CHANGE, TRIALS | MACHINE_CODE | {"log"}),
    ],
)
def test_an_edit_changes_the_keys_of_what_can_run_it(files, text, stale, keys, unedited, edited):
    with edited(files, text):
        assert {name for name, key in keys().items() if key != unedited[name]} == stale


@pytest.mark.parametrize(
    ("text", "reached"),
    [
        ("def late():\n    from bandit_lab.algorithms import uniform", "bandit_lab.algorithms.uniform"),
        ("from ..algorithms.uniform import Uniform", "bandit_lab.algorithms.uniform"),
        ("from bandit_lab import evaluate", evaluate.__module__),
        ("from bandit_lab import build_learner", UCB1.__module__),
        ("import bandit_lab", evaluate.__module__),
        ("from bandit_lab.config.paths import DATA", "data/uci/glass.csv.gz"),
        ("TABLE = __file__", "core/table.yaml"),
    ],
)
def test_each_way_of_reaching_code_or_data(text, reached, edited, copy):
    (copy / "core/table.yaml").touch()
    assert reached not in own_code.reached_from(["bandit_lab.core.limits"])
    with edited(["core/limits.py"], f"\n{text}\n"):
        forget_the_package()
        assert reached in own_code.reached_from(["bandit_lab.core.limits"])


def test_syntax_leaves_out_only_what_cannot_run():
    def read(typed="import a", docstring="", value=1):
        block = f"if TYPE_CHECKING:\n    {typed}\nelse:\n    from .b import c\n"
        body = f"    '{docstring}'\n    try: return {value}\n    except E: import d.e\n"
        return read_syntax(f"{block}def f():\n{body}".encode())

    assert read().imports == [".b.c", "d.e"]
    assert read() == read(typed="import z", docstring="Words.", value="(1)  # One.") != read(value=1.0)


def test_a_second_process_parses_nothing_unless_the_index_is_damaged(edited, copy, monkeypatch):
    parsed, known = [], {own_code._modules()[name].source: each for name, each in own_code._syntax().items()}

    def counting(source):
        parsed.append(source)
        return known[source]

    monkeypatch.setattr(syntax, "read_syntax", counting)
    monkeypatch.setenv("NUMBA_CACHE_DIR", str(copy.parent / "elsewhere"))
    forget_the_package()
    before = own_code._syntax()
    assert not parsed
    for index in copy.glob("__pycache__/syntax-*.json"):
        index.write_bytes(index.read_bytes()[:99])
    forget_the_package()
    assert own_code._syntax() == before and parsed


def test_the_index_is_not_taken_for_a_file_that_a_trial_reads(tmp_path, monkeypatch):
    monkeypatch.setenv("NUMBA_CACHE_DIR", str(tmp_path))
    forget_the_package()
    with watching_files() as seen:
        fingerprint(UCB1)
    assert not seen.checksums


def test_lambdas_of_one_name_are_told_apart_wherever_their_lines_are():
    def own_lambda(text):
        return eval(text, {"__name__": "bandit_lab.errors"})

    first, moved, other = map(own_lambda, ("lambda x: x + 1", "\n\nlambda x: x + 1", "lambda x: x + 2"))
    assert fingerprint(first) == fingerprint(moved) != fingerprint(other)


@pytest.mark.usefixtures("interpreted", "in_tmp")
@pytest.mark.parametrize(
    "arguments",
    [
        ("environment=classification", "algorithm=linucb", "horizon=20", "seeds=1"),
        (*LOG, "algorithm=exp4p", "delay=2", "seeds=1"),
        ("experiment=evaluate", *LOG, "evaluate.learn=[]"),
    ],
)
def test_no_trial_runs_a_module_that_its_key_lacks(arguments, monkeypatch):
    ran, run_batch = set(), workers.run_batch

    class Traced(Exception):
        pass

    def traced(*batch):
        tracer = sys.gettrace()
        sys.settrace(lambda frame, *_: ran.add(frame.f_globals.get("__name__")))
        try:
            run_batch(*batch)
        finally:
            sys.settrace(tracer)
        raise Traced

    Path("log.csv").write_text("arm,click\n" + "a,1\nb,0\nb,1\na,1\n" * 20)
    monkeypatch.setattr(workers, "run_batch", traced)
    with pytest.raises(Traced):
        run(config := compose(*arguments, "n_jobs=1", "out=run"))
    (walk := ObjectWalk()).fingerprint(plan(config, Path("run")).settings[0].config.for_manifest())
    own = {name for name in ran if str(name).startswith("bandit_lab")}
    assert len(own) > 20 and own <= own_code.reached_from([PLAYS_TRIALS, *walk.own_modules]).keys()
