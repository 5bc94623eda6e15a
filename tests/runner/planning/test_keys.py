"""Every typed key takes effect, or is refused."""

import functools
import sys
from pathlib import Path

import pytest
import yaml

from bandit_lab import BanditError, compare, compose, run
from bandit_lab.cli import main
from bandit_lab.composing.registration import choices, composed_by_hydra
from bandit_lab.composing.settling import settled_config
from bandit_lab.config.components import as_data
from bandit_lab.config.keys import KEYS
from bandit_lab.config.nesting import leaves, with_value
from bandit_lab.environments.piecewise import Switching
from bandit_lab.protocols.kinds import build_trial, takes
from bandit_lab.runner.planning.plan import plan, plan_as_written

pytestmark = pytest.mark.usefixtures("interpreted", "in_tmp")
ONLINE = ("environment=switching", "algorithm=exp4p")
RUNS = {name: (f"experiment={name}",) for name in choices("experiment") if name != "all"} | {
    "bakeoff": ("experiment=bakeoff", "algorithm=[ucb1,ftl]"),
    "forecast": ("experiment=forecast", "environment=open_bandit", "forecast.visits_per_day=10", "forecast.days=3"),
    "online": ONLINE,
    "replay": ("environment=news", "algorithm=exp4p"),
    "deep tail": ("experiment=deep_tails", *ONLINE),
}
# No study has any of these values as its own.
VALUES = {
    "environment": "{name: wheel}",
    "algorithm": "{odd: {name: etc}}",
    "measure": "{_target_: bandit_lab.experiments.reductions.measure.examples}",
    "horizon": "77",
    "seeds": "13",
    "first_seed": "77",
    "repeats": "7",
    "tune_seeds": "7",
    "checkpoints": "7",
    "delay": "7",
    "replay.learning": "0.77",
    "forecast.days": "77",
    "class_regret": "true",
    "comparator": "static",
    "record": "[pulls]",
    "deep_tails.chains": "77",
    "bakeoff.datasets": "[glass]",
    "grid.horizon": "[77, 78]",
    "grid.delay": "[7, 8]",
    "grid.replay.deployment": "[0.7, 0.8]",
    "every_case.horizon": "77",
    "every_case.delay": "7",
    "cases.main.checkpoints": "7",
    "size": "quick",
    "title": "Odd",
    "question": "Odd?",
    "analysis": "odd.py",
    "baseline": "odd",
    "figure.scale": "loglog",
    "export_logs": "1",
    "fresh": "true",
    "n_jobs": "7",
    "backend": "dask",
    "scheduler": "odd",
    "studies": "[tails]",
    "fitted_studies": "[tails]",
    "slow_studies": "[tails]",
    "verify": "true",
    "manifest": "odd",
    "trust": "true",
    "odd": "7",
}


@functools.cache
def as_hydra_gives_it(name):
    return composed_by_hydra(RUNS[name], [])


def typing(name, key, value):
    """What `compose` gives with one more argument. Hydra would take ten times as long to compose it anew."""
    config = with_value(as_hydra_gives_it(name), tuple(key.split(".")), yaml.safe_load(value))
    return settled_config(config, [*RUNS[name], f"++{key}={value.replace(': ', ':').replace('?', '')}"], [])


def what_is_done(study):
    """All of a plan that is acted on. `test_a_trial_changes_with_just_the_keys_that_it_takes` vouches for `takes`."""

    def taken(setting):
        values = setting.config.for_manifest() | {"export_logs": study.config.export_logs}
        values |= {} if study.config.analysis else {"figure": study.as_written["figure"]}
        return as_data({key: value for key, value in values.items() if takes(setting.config, key)})

    trials = {repr((each.labels["case"], each.seeds, each.tuning, taken(each))) for each in study.settings}
    return (
        trials,
        study.config.title,
        study.config.question,
        study.config.analysis,
        study.config.baseline,
        study.config.fresh,
        study.backend,
    )


def keys_that_do_nothing(name, values):
    usual = what_is_done(plan(settled_config(as_hydra_gives_it(name), RUNS[name], []), Path()))
    for key, value in values.items():
        try:
            study = plan(typing(name, key, value), Path())
        except BanditError:
            continue
        if what_is_done(study) == usual:
            yield key


def test_every_key_has_a_value_to_try():
    assert {key.partition(".")[0] for key in VALUES} | {"out", "legend"} == {*KEYS, "odd"}


@pytest.mark.parametrize("name", RUNS)
def test_every_top_level_key_changes_the_plan_or_is_refused(name):
    assert not list(keys_that_do_nothing(name, VALUES))


@pytest.mark.parametrize("name", RUNS)
@pytest.mark.slow
def test_every_number_of_a_study_changes_the_plan_or_is_refused(name):
    values = {}
    for path, value in leaves(as_hydra_gives_it(name)):
        if type(value) in (int, float) and path[0] not in VALUES and all(map(str.isidentifier, path)):
            values[".".join(path)] = str(value + 7 if isinstance(value, int) else f"{value * 0.77 + 0.001:.6f}")
    assert not list(keys_that_do_nothing(name, values))


SEARCH = "{_target_:bandit_lab.experiments.stress.measure.worst_case,generations:1,population:5,search_seeds:2}"
KINDS = {
    "online": ("environment=experts", "algorithm=ftl", "horizon=40"),
    "replay": ("environment=news", "algorithm=ucb1", "horizon=600"),
    "deep tail": (*ONLINE, "horizon=12", "+deep_tails={down_to:0.1,plain_trials:40,chains:8,samples:4,redraws:0}"),
    "measurement": ("algorithm=ucb1", "horizon=40", "seeds=4", f"+measure={SEARCH}"),
}


@pytest.mark.parametrize("kind", KINDS)
def test_a_trial_changes_with_just_the_keys_that_it_takes(kind):
    def played(*more):
        config = plan_as_written(compose(*KINDS[kind], *more), Path()).settings[0].config
        trial = build_trial(config)
        return config, as_data([trial.facts(0), *trial.run([0])])

    config, usual = played()
    for key in ("horizon=11", "checkpoints=3", "delay=7", "replay.learning=0.5", "class_regret=true"):
        assert (repr(played(key)[1]) != repr(usual)) == takes(config, key.partition("=")[0].partition(".")[0]), key
    assert (build_trial(config).decision_log(0) is not None) == takes(config, "export_logs")


@pytest.mark.parametrize(
    ("overrides", "message"),
    [
        (
            ["experiment=bakeoff", "environment=classification", "environment.path=iris.csv"],
            "takes no environment.path",
        ),
        ([*ONLINE, "environment.gap=0.9", "+grid.environment.gap=[0.1,0.2]"], "the grid sweeps environment.gap"),
        ([*ONLINE, "environment={gap:0.9}", "+grid.environment.gap=[0.1,0.2]"], "the grid sweeps environment.gap"),
        ([*ONLINE, "algorithm.exp4p.delta=0.1", "+grid.algorithm.exp4p.delta=[0.2]"], "the grid sweeps algorithm"),
        ([*ONLINE, "delay=3", "+grid.delay.rounds=[1,2]"], "the grid sweeps delay.rounds"),
        (
            ["environment=[switching,gaussian]", "algorithm=ucb1", "environment.sd=2", "+grid.environment.sd=[1]"],
            "the grid sweeps environment.sd",
        ),
        (["experiment=tails", "figure.width=page"], "script draws its figures"),
        (["experiment=tails", "cases.iid.horizon=5", "horizon=7"], "another key replaces it"),
        (["experiment=tails", "horizon=7", "+cases.iid.grid.horizon=[5]"], "another key replaces it"),
        (["experiment=tails", "+cases.idd=false"], "cases.idd would have no effect"),
        (["experiment=tails", "+cases.iid.grid.algorithm.ucb1.alpha=[1]"], "no effect"),
        (["experiment=regret", "size=quick", "cases.uci.horizon=5"], "no effect"),
        (["experiment=deep_tails", "algorithm=ucb1", "every_case.seeds=5"], "no effect"),
        (["experiment=stress", "+stress.generation=1"], "no effect"),
        ([*ONLINE, "+delay.kind=random"], "the delay is 0 rounds"),
        ([*ONLINE, "+colour=red"], "Unknown key 'colour'"),
        ([*ONLINE, "~size"], "cannot be deleted"),
    ],
)
def test_a_refusal_names_the_cause(overrides, message):
    with pytest.raises(BanditError, match=message):
        plan(compose(*overrides), Path())


@pytest.mark.parametrize(
    "overrides",
    [
        [*ONLINE, "+rate=0.1", "environment.gap=${rate}"],
        [*ONLINE, "delay=3", "+grid.delay.kind=[fixed,random]"],
        [*ONLINE, "size=default", "tune_seeds=0", "comparator=null"],
        ["experiment=ope", "delay=0"],
        ["experiment=rates", "horizon=50", "delay=2"],
        ["experiment=tails", "size=quick", "sizes.quick.every_case.seeds=5"],
        ["experiment=tails", "cases.iid=false", "~algorithm.exp4"],
        ["experiment=bakeoff", "bakeoff.datasets=[glass]", "+cases.main.algorithm.ucb1.alpha=1"],
        ["experiment=ectr", "algorithm.exp4p_greedy={epsilon:0.25}"],
        ["experiment=linucb_news", "size=large", "replay.learning=0.5"],
    ],
)
def test_a_key_that_has_an_effect_somewhere_is_accepted(overrides):
    assert plan(compose(*overrides), Path()).settings


def test_a_typed_delay_replaces_a_studys_grid_of_delays():
    settings = plan(compose("experiment=open_problems", "delay=5"), Path()).settings
    assert {setting.config.delay.rounds for setting in settings} == {5}


@pytest.mark.parametrize(
    ("environment", "algorithms", "keys"),
    [
        ({"name": "switching", "gap": 0.9}, "exp4p", {"grid": {"environment.gap": [0.1]}}),
        ([functools.partial(Switching, gap=0.9), "bernoulli"], "exp4p", {"grid": {"environment.gap": [0.1]}}),
        ("switching", iter([{"name": "exp4p", "delta": 0.1}]), {"grid": {"algorithm.exp4p.delta": [0.2]}}),
        ("switching", "exp4p", {"horizon": 5, "grid": {"horizon": [6]}}),
        ("switching", "exp4p", {"replay": {"learning": 0.5}}),
        ("news", "exp4p", {"class_regret": True}),
    ],
)
def test_compare_refuses_the_same(environment, algorithms, keys):
    with pytest.raises(BanditError, match="would have no effect"):
        compare(environment, algorithms, **keys)


@pytest.mark.parametrize("change", [{"size": "quick"}, {"stress": {"generations": 1}}, {"checkpoints": 5}, {"odd": 1}])
def test_run_refuses_a_change_that_comes_too_late_or_is_unused(change):
    with pytest.raises(BanditError, match=next(iter(change))):
        run(compose("experiment=stress") | change)


def command(monkeypatch, *arguments):
    monkeypatch.setattr(sys, "path", list(sys.path))
    monkeypatch.setattr(sys, "argv", ["bandit-lab", *arguments, "n_jobs=1", "out=run"])
    main()


@pytest.mark.parametrize("key", ["figure.scale=logx", "+odd=1", "trust=true", "class_regret=true", "fitted_studies=[]"])
def test_a_key_that_no_study_of_a_collection_takes_is_refused(key, monkeypatch):
    with pytest.raises(SystemExit, match=r"no effect|Unknown key"):
        command(monkeypatch, "experiment=all", "studies=[ope,ectr]", key)


def test_a_collection_gives_a_key_to_the_studies_that_take_it(monkeypatch, capsys):
    Path("conf/experiment").mkdir(parents=True)
    cases = {
        "played": "{environment: switching, algorithm: ucb1}",
        "measured": "{measure: {_target_: bandit_lab.experiments.reductions.measure.examples}}",
    }
    for name, case in cases.items():
        Path(f"conf/experiment/{name}.yaml").write_text(f"# @package _global_\nevery_case: {case}")
    command(monkeypatch, "--config-dir", "conf", "experiment=all", "studies=[played,measured]", "horizon=5", "seeds=1")
    assert "horizon does not apply to: measured." in capsys.readouterr().out
    assert ",5," in Path("run/played/trials.csv").read_text()


def test_a_legend_shows_in_a_studys_figures_or_is_refused():
    small = ("horizon=20", "seeds=2", "n_jobs=1", "algorithm=ftl", "+legend.ftl=Ours")
    run(compose("experiment=stress", "stress={generations:1,population:5,search_seeds:2}", *small))
    with pytest.raises(BanditError, match="no figure of this study shows"):
        run(compose("experiment=lemmas", "size=quick", *small[:3], "+legend.adaptive=Theirs", "cases.martingale=false"))


@pytest.mark.parametrize(("values", "listed"), [("range(1,4)", [1, 2, 3]), ("0.5,2", [0.5, 2])])
def test_a_grid_takes_a_range(values, listed, monkeypatch):
    keys = ("environment=bernoulli", "algorithm=ucb1", f"+grid.algorithm.ucb1.alpha={values}", "horizon=5", "seeds=2")
    assert compose(*keys)["grid"]["algorithm"]["ucb1"]["alpha"] == listed
    command(monkeypatch, *keys)
    assert len(Path("run/summary.csv").read_text().splitlines()) == 1 + len(listed)
