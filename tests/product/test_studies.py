"""Every study runs at a tiny size, and survives losing its algorithms."""

import re

import pandas as pd
import pytest

from bandit_lab import compose, run
from bandit_lab.composing.registration import choices

pytestmark = pytest.mark.usefixtures("interpreted", "in_tmp")
STUDIES = compose("experiment=all")["studies"]
WITHOUT_A_HORIZON = ("ope", "reductions", "missing_propensities", "decisions", "forecast_validity")
TINY = {
    "deep_tails": [
        "seeds=4",
        "horizon=8",
        "deep_tails={down_to:0.005,plain_trials:400,chains:8,samples:4,redraws:0}",
        "size=large",
        *(f"cases.delta_{exponent}=false" for exponent in (4, 6, 8)),
    ],
    "ectr_sensitivity": ["horizon=600", "size=large"],
    "bakeoff": ["horizon=12"],
    "decisions": ["cases.no_effect.measure.rows=400", "cases.planned.measure.place=0"],
    "forecast_validity": [
        *(
            f"cases.{case}.measure.{key}"
            for case in ("truth", "no_effect", "gains")
            for key in ("days=2", "visits_per_day=500")
        ),
        "cases.no_effect.measure.learners=[epsilon_greedy_arms]",
        "cases.headlines=false",
    ],
    "open_bandit": ["horizon=1500", "algorithm=[uniform,ucb1]"],
    "stress": ["stress.generations=1", "stress.population=5", "stress.search_seeds=3"],
}


def test_every_study_is_in_the_ledger():
    assert set(STUDIES) == set(choices("experiment")) - {"all", "evaluate", "forecast"}


@pytest.mark.parametrize("name", STUDIES)
@pytest.mark.slow
def test_a_study_yields_figures_and_claims(name, in_tmp):
    horizon = [] if name in WITHOUT_A_HORIZON else ["horizon=60"]
    run(compose(f"experiment={name}", "size=quick", "seeds=2", *horizon, "n_jobs=1", "out=run", *TINY.get(name, [])))
    claims = pd.read_csv("run/claims.csv")
    measured = claims["verdict"] != "untestable"
    # The Open Bandit log has too few clicks to decide anything.
    assert measured.any() != (name == "open_bandit") and claims["note"][~measured].notna().all()
    # Where a claim states a plain bound, its verdict must follow from its interval.
    for claim in claims[claims["verdict"].isin(["holds", "fails"])].itertuples():
        if bound := re.fullmatch(r"([≤≥>]) (\S+)", str(claim.predicted)):
            near = pytest.approx(float(bound[2]), rel=1e-5, abs=1e-9)
            end = claim.high if (bound[1] == "≤") == (claim.verdict == "holds") else claim.low
            assert end == near or (end < float(bound[2])) == ((bound[1] == "≤") == (claim.verdict == "holds")), claim
    assert list(in_tmp.glob("run/*.pdf")) and all(
        (in_tmp / "run" / figure).exists() for figure in claims["figure"].dropna()
    )


@pytest.mark.parametrize("name", ["regret", "bad_ideas", "tails", "ectr", "linucb_news"])
def test_claims_about_absent_algorithms_are_untestable(name):
    run(
        compose(f"experiment={name}", "size=quick", "algorithm=uniform", "seeds=2", "horizon=60", "n_jobs=1", "out=run")
    )
    assert set(pd.read_csv("run/claims.csv")["verdict"]) == {"untestable"}


def test_the_worst_case_found_can_be_run_again():
    search = (
        "stress.generations=6",
        "stress.population=12",
        "seeds=8",
        "stress.search_seeds=8",
        "stress.objective=mean",
    )
    run(compose("experiment=stress", "algorithm=ftl", "horizon=60", "n_jobs=1", "out=found", *search))
    again = run(
        compose(
            "environment=worst_case",
            "algorithm=ftl",
            "seeds=8",
            "first_seed=1003000000",
            "n_jobs=1",
            config_dir="found",
        )
    )
    confirmed = pd.read_csv("found/worst_cases.csv")["confirmed"][0]
    assert again.trials()["regret"].mean() == pytest.approx(confirmed) and confirmed > 60 / 4
