import subprocess
import sys
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

from bandit_lab import BanditError, TableLog, compare, compose, run
from bandit_lab.composing.registration import choices
from bandit_lab.runner.planning.plan import plan

pytestmark = pytest.mark.usefixtures("interpreted", "in_tmp")
SMALL = ("environment=switching", "algorithm=exp4p", "horizon=50", "seeds=2", "n_jobs=1")


@pytest.mark.parametrize(
    ("overrides", "message"),
    [
        (["algorithm=exp4q"], "Did you mean exp4"),
        (["algorithm=[exp4,LinUCB]"], "Did you mean linucb"),
        (["environment=swiching"], "Did you mean switching"),
        (["experiment=tail"], "Did you mean tails"),
        (["environment.gapp=1"], "Did you mean environment.gap"),
        (["algorithm.exp4p.detla=1"], "Did you mean algorithm.exp4p.delta"),
        (["+algorithm.exp4p.detla=1"], "Did you mean delta"),
        (["seed=3"], "Did you mean seeds"),
        (["algorithm=exp4,exp4p"], r"'algorithm=\[exp4,exp4p\]'"),
        (["environment=log", "environment.path=données (1).csv"], "\"environment.path='données \\(1\\).csv'\""),
        (["grid.horizon=[1,2]"], r"\+grid.horizon"),
        (["+grid.horizon=5"], "list of values"),
        (["+grid.algorithm.exp4.p_min=[0.1]"], "Unknown algorithm in the grid"),
        (["seeds=0"], "seeds must be a whole number"),
        (["horizon=ten"], "horizon must be a whole number"),
        (["environment.gap=2"], "gap must be a number between 0 and 1"),
        (["algorithm.exp4p.delta=0"], "exp4p cannot run on switching: delta"),
        (["algorithm.exp4p.policies=stump"], "Did you mean stumps"),
        (["delay=-1"], "delay must be"),
        (["n_jobs=0"], "n_jobs"),
        (["analysis=missing.py"], "no analysis script"),
        (["experiment=tails"], "several worlds"),
        (["+horizn=3"], "Did you mean horizon"),
        (["+every_case.horizn=3"], "Did you mean horizon"),
        (["+grid.environment.name=[switching,bernoulli]"], "must name a parameter"),
        (["+grid.algorithm.exp4p=[1,2]"], "must name a parameter"),
        (["+algorithm.exp4p.name=ucb1"], "cannot make it ucb1"),
        (["replay=3"], "replay must hold further keys"),
        (["class_regret=no"], "true or false"),
    ],
)
def test_a_mistake_gets_a_short_message(overrides, message):
    keys = {override.partition("=")[0] for override in overrides}
    with pytest.raises(BanditError, match=message) as error:
        run(compose(*(each for each in SMALL if each.partition("=")[0] not in keys), *overrides))
    assert len(str(error.value)) < 300


def test_the_command_exits_non_zero_without_a_traceback(cli):
    assert cli("algorithm=exp4q", fails=True).startswith("Error: Unknown algorithm")
    assert cli("environment=switching", fails=True).startswith("Error: Name an algorithm")


def test_help_lists_everything_without_the_slow_imports():
    done = subprocess.run(
        [sys.executable, "-X", "importtime", "-m", "bandit_lab", "--help"], capture_output=True, text=True, check=True
    )
    described = {
        line.split()[0] for line in done.stdout.splitlines() if line.startswith("  ") and len(line.split()) > 2
    }
    assert {name for group in ("experiment", "algorithm", "environment") for name in choices(group)} <= described
    assert "numba" not in done.stderr and "matplotlib" not in done.stderr


def settings_of(*overrides):
    return plan(compose(*overrides), Path()).settings


def test_a_swap_takes_nothing_from_the_study():
    (setting,) = settings_of("experiment=ectr", "environment=yahoo", "algorithm=exp4p", "horizon=9", "seeds=3")
    assert (
        setting.config.algorithm.parameters["delta"],
        setting.config.algorithm.parameters["floor"],
        setting.config.horizon,
    ) == (0.05, "mix", 9)
    assert "visits" not in setting.config.environment.parameters and setting.seeds == range(3_000_000, 3_000_003)
    assert {setting.labels["algorithm"] for setting in settings_of("experiment=bad_ideas", "algorithm=ucb1")} == {
        "ucb1"
    }


def test_a_setting_typed_by_the_user_beats_the_studys_grid():
    settings = settings_of("experiment=ectr", "algorithm.exp4p_greedy.epsilon=0.25")
    assert [setting.config.algorithm.parameters.get("epsilon") for setting in settings] == [None, None, 0.25]


def test_what_is_typed_beats_a_size_and_a_cases_grid():
    stress = settings_of("experiment=stress", "size=quick", "stress.generations=1", "seeds=7")[0]
    assert [stress.config.measure.parameters[key] for key in ("generations", "search_seeds", "seeds")] == [1, 20, 7]
    assert stress.seeds == range(3_000_000, 3_000_001)
    assert settings_of("experiment=regret", "size=quick", "cases.experts.horizon=30")[0].config.horizon == 30
    settings = settings_of("experiment=regret", "+cases.uci.environment.dataset=glass")
    assert {setting.config.environment.parameters.get("dataset") for setting in settings} == {None, "glass"}
    assert (
        settings_of("experiment=bad_ideas", "+cases.needle.algorithm.exp4p.delta=0.3")[3].config.algorithm.parameters[
            "delta"
        ]
        == 0.3
    )


def test_python_takes_numpys_numbers_a_lone_spec_and_a_null_in_a_grid():
    grid = {"horizon": list(np.array([10, 20])), "algorithm.exp4p.p_min": [None, np.float32(0.25)]}
    results = compare("switching", {"name": "exp4p", "delta": 0.01}, seeds=np.int64(2), grid=grid, n_jobs=1)
    assert (results.distinct("horizon"), results.distinct("p_min")) == ([10, 20], ["default", 0.25])


def test_whole_numbers_may_be_numpys_or_floats_and_out_may_be_none():
    numbers = {
        "horizon": np.int64(50),
        "seeds": 1e1,
        "first_seed": np.int32(2),
        "checkpoints": 5.0,
        "delay": np.int8(1),
    }
    trials = compare(
        {"name": "needle", "n_policies": 1e2}, {"name": "eftl", "tau": 1e1}, out=None, n_jobs=np.int64(1), **numbers
    ).trials()
    assert trials["seed"].tolist() == list(range(2, 12)) and set(trials["rounds"]) == {50}
    with pytest.raises(BanditError, match="whole number"):
        compare("switching", "exp4p", seeds=2.5)


def test_a_missing_parameter_is_spelled_for_whoever_asked(cli):
    with pytest.raises(BanditError, match='A log needs action="COLUMN", reward="COLUMN"') as error:
        TableLog("clicks.csv", propensity="p")
    assert "environment." not in str(error.value)
    said = cli("experiment=evaluate", "environment.path=clicks.csv", "environment.propensity=p", fails=True)
    assert "A log needs environment.action=COLUMN environment.reward=COLUMN." in said


@pytest.mark.parametrize("name", ["linucb", "ftl", "exp3p", "eftl"])
def test_a_prior_that_would_be_ignored_is_refused(name):
    with pytest.raises(BanditError, match="`prior` has no effect"):
        compare("switching", {"name": name, "prior": [1, 9]})


def test_a_glob_is_found_from_a_folder_with_brackets(in_tmp, monkeypatch):
    (folder := in_tmp / "project [2024]").mkdir()
    (folder / "my.csv").write_text("x,class\n1,a\n2,b\n1,a\n")
    monkeypatch.chdir(folder)
    config = compose("environment=classification", "environment.path=m*.csv", "environment.label=class", *SMALL[1:])
    assert len(run(config).trials()) == 2


def test_only_an_unchanged_study_writes_to_results():
    assert compose("experiment=tails", "n_jobs=1")["out"] == "results/tails"
    few, many, other = (compose("experiment=tails", each)["out"] for each in ("seeds=2", "seeds=3", "horizon=9"))
    assert few == many != other and few.startswith("runs/tails-")


def test_a_grid_sweeps_an_algorithms_setting_for_it_alone(in_tmp):
    grid = ("+grid.environment.gap=[0.1,0.3]", "+grid.algorithm.exp4p.delta=[0.01,0.1,0.5]")
    summary = run(compose(*SMALL[:1], "algorithm=[exp4p,ftl]", *SMALL[2:], *grid, "out=run")).summary()
    assert summary.groupby("algorithm").size().to_dict() == {"exp4p": 6, "ftl": 2} and {"gap", "delta", "case"} <= set(
        summary
    )
    assert (in_tmp / "run/sensitivity.png").exists()
    run(compose(*SMALL, "out=run"))
    assert not (in_tmp / "run/sensitivity.png").exists()


def test_one_algorithm_can_appear_twice():
    results = compare(
        "switching", {"a": "exp4p", "b": "exp4p", "c": {"name": "exp4p", "p_min": 0.5}}, horizon=99, seeds=2, n_jobs=1
    )
    a, b, c = results.summary()["regret"]
    assert a == b != c


def test_multirun_gives_each_job_a_folder(cli, tmp_path):
    cli("--multirun", *SMALL, "environment.gap=0.1,0.9", "out=sweep")
    low, high = (pd.read_csv(tmp_path / f"sweep/{job}/trials.csv")["reward"].sum() for job in (0, 1))
    assert low > high


def test_a_path_with_spaces_brackets_and_accents_is_found(in_tmp):
    (in_tmp / "mes données [1].csv").write_text("x,class\n1,a\n2,b\n1,a\n")
    config = compose(
        "environment=classification",
        "environment.path='mes données [1].csv'",
        "environment.label=class",
        "algorithm=uniform",
        "n_jobs=1",
    )
    assert set(run(config).trials()["rounds"]) == {3}


@pytest.mark.parametrize("file", ["algorithm/ucb1.yaml", "environment/gaussian.yaml"])
def test_a_users_file_with_the_name_of_a_built_in_is_refused(file, cli):
    Path("conf", file).parent.mkdir(parents=True)
    Path("conf", file).write_text("_target_: mine.Mine")
    with pytest.raises(BanditError, match="has the name of a built-in"):
        compose("environment=gaussian", "algorithm=ucb1", config_dir="conf")
    assert "Rename it" in cli("--config-dir", "conf", "environment=gaussian", "algorithm=ucb1", fails=True)


def test_a_users_file_of_keys_stays_out_of_the_config():
    Path("conf").mkdir()
    Path("conf/keys.yaml").write_text("api_key: secret")
    assert "api_key" not in compose(config_dir="conf")


def test_a_sweep_over_worlds_says_how_to_set_their_keys(cli):
    assert "write ++environment.sd=" in cli("-m", "environment=gaussian,wheel", "environment.sd=0.5", fails=True)
