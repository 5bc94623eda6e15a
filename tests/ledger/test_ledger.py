"""How the ledger gathers checks under the decks' statements, and what the tracked ledger must have."""

import re
from pathlib import Path

import pandas as pd
import pytest

from bandit_lab import Estimate, compose
from bandit_lab.analysis.report.claims import Claim
from bandit_lab.ledger import decks, ectr_table
from bandit_lab.ledger.conventions import grows_no_faster
from bandit_lab.ledger.page import ledger_rows
from bandit_lab.runner.planning.plan import plan_as_written

ROOT = Path(__file__).parents[2]


@pytest.mark.parametrize(("exponent", "verdict"), [(0.1, "holds"), (0.6, "holds"), (2 / 3, "not reproduced")])
def test_a_root_rate_is_tested_from_above_and_refuses_two_thirds_whatever_its_logarithms(exponent, verdict):
    grows_no_faster(claim := Claim("√T", "Someone"), Estimate.exact(exponent), 0.62, "T", is_root=True)
    assert claim.row()["verdict"] == verdict


@pytest.mark.parametrize(
    ("verdicts", "repeated", "expected"),
    [
        (["holds", "vacuous", "uninformative"], ["", "", ""], "holds"),
        (["holds", "inconclusive"], ["inconclusive", "holds"], "inconclusive"),
        (["holds", "not reproduced", "inconclusive"], ["", "", ""], "not reproduced"),
        (["holds", "holds"], ["holds", "inconclusive"], "unsettled"),
    ],
)
def test_a_statement_has_one_row_with_the_worst_informative_verdict(verdicts, repeated, expected):
    checks = pd.DataFrame({"verdict": verdicts, "repeated": repeated})
    (row,) = ledger_rows(checks.assign(claim="A check.", note="", origin="deck", statement="ftl"))
    assert (row["claim"], row["verdict"], len(row["checks"])) == (decks.deck("ftl").text, expected, len(verdicts))


@pytest.fixture(scope="module")
def tracked():
    return [pd.read_csv(ROOT / "results" / name, keep_default_na=False) for name in ("claims.csv", "checks.csv")]


def test_the_tracked_ledger_has_each_statement_once_and_cites_a_deck_for_nothing_else(tracked):
    claims, _ = tracked
    own, others = claims[claims["origin"] == "deck"], claims[claims["origin"] != "deck"]
    assert own["claim"].tolist() == [statement.text for statement in decks.statements()] and own["slide"].all()
    assert not others["source"].str.contains("Beygelzimer").any() and claims["claim"].is_unique


def test_every_measured_check_of_a_deck_ran_a_control(tracked):
    _, checks = tracked
    measured = checks[(checks["origin"] == "deck") & (checks["verdict"] != "untestable")]
    assert measured["control"].str.contains(" gives ").all() and not measured["control"].str.contains("not run").any()


def test_every_tracked_verdict_was_repeated_on_other_seeds(tracked):
    assert tracked[0]["repeated"].all()


def test_the_readme_opens_with_the_tracked_findings():
    readme = re.sub(r"\s+", " ", (ROOT / "README.md").read_text(encoding="utf-8")).replace("**", "")
    files = list(ROOT.glob("results/*/findings.csv"))
    assert len(files) == 3
    for file in files:
        for row in pd.read_csv(file).itertuples():
            assert row.finding in readme and f"(results/{file.parent.name}/{row.figure})" in readme


def test_the_readme_has_the_tracked_ectr_table():
    rows = pd.concat(map(pd.read_csv, sorted(ROOT.glob("results/*/ectr_rows.csv"))))
    readme, ledger = ((ROOT / name).read_text(encoding="utf-8") for name in ("README.md", "results/README.md"))
    lines = [f"| {' | '.join(cells)} |" for cells in ectr_table.as_cells(rows)]
    assert len(lines) == 9 and all(line in readme and line in ledger for line in lines)


def test_an_ectr_cell_has_its_half_width_and_a_missing_learner_is_blank():
    rows = pd.DataFrame([("ours", "learning", "exp4", 1.25, 1.2, 1.3)], columns=ectr_table.COLUMNS)
    assert ectr_table.as_cells(rows)[1:3] == [
        ["learning", ectr_table.PAPER, "1.0525", "1.0988", "1.3827"],
        ["learning", "ours", "", "1.250 ± 0.050", ""],
    ]


@pytest.mark.slow
def test_no_tracked_summary_rests_on_fewer_than_ten_seeds():
    """The best length for exploring first is computed exactly, and one search is confirmed on 1,000 seeds."""
    settings = [each for name in compose("experiment=all")["studies"] for each in settings_of(name)]
    assert {each.labels["case"] for each in settings if len(each.seeds) < 10 and not each.is_for_tuning} == {
        "explore_first",
        "search",
    }


def settings_of(study):
    return plan_as_written(compose(f"experiment={study}"), Path()).settings
