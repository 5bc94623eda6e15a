"""A claim's verdict, and what its controls and its source do to it."""

import pytest

from bandit_lab import Estimate, Report
from bandit_lab.analysis import NoTrials
from bandit_lab.analysis.report.claims import Claim
from bandit_lab.analysis.terminal import Terminal
from bandit_lab.ledger import decks

LOW, HIGH, ASTRIDE = Estimate(1, 0, 2), Estimate(7, 6, 8), Estimate(5, 4, 6)


def decided(estimate, *controls, setting=""):
    claim = Claim("It is small.", "Someone", setting=setting)
    claim.at_most(estimate, 5)
    for control in controls:
        claim.control("a control", lambda control=control: control)
    return claim.row()


@pytest.mark.parametrize(
    ("estimate", "controls", "verdict"),
    [
        (LOW, [HIGH], "holds"),
        (LOW, [ASTRIDE], "uninformative"),
        (LOW, [LOW], "uninformative"),
        (LOW, [LOW, HIGH], "uninformative"),
        (HIGH, [LOW], "fails"),
        (HIGH, [HIGH], "fails"),
    ],
)
def test_a_check_whose_control_does_not_clearly_fail_is_uninformative(estimate, controls, verdict):
    assert decided(estimate, *controls)["verdict"] == verdict


def test_a_control_that_was_not_run_leaves_the_verdict_and_says_so():
    def missing():
        raise NoTrials("None.")

    claim = Claim("It is small.", "Someone")
    claim.at_most(LOW, 5)
    claim.control("uniform play", missing)
    assert (claim.verdict, claim.row()["control"]) == ("holds", "uniform play was not run")


def test_a_rule_that_was_changed_says_so_in_its_row():
    (claim := Claim("It is small.", "Someone", revised="the limit was raised")).at_most(LOW, 5)
    assert claim.row()["note"] == "Changed after a look at the data: the limit was raised."


def test_in_our_own_setting_a_miss_is_only_not_reproduced():
    row = decided(HIGH, setting="small sets")
    assert row["verdict"] == "not reproduced" and "Our setting: small sets." in row["note"]


@pytest.mark.parametrize(("as_stated", "verdict"), [(True, "fails"), (False, "not reproduced")])
def test_only_a_check_of_a_statement_as_stated_can_fail_it(as_stated, verdict, tmp_path):
    with Report(tmp_path, "A study", Terminal(quiet=True)).claim("It is small.", decks.deck("ftl", as_stated)) as claim:
        claim.at_most(HIGH, 5)
    assert (claim.row()["verdict"], claim.origin) == (verdict, "deck")
