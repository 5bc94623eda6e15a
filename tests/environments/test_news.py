"""Fading articles, the tuning horizon, and the rules for new articles."""

import numpy as np
import pytest

from bandit_lab import Problem, Round, compare
from bandit_lab.environments.news import News
from bandit_lab.policies.clusters import clusters

pytestmark = pytest.mark.usefixtures("interpreted", "in_tmp")
EVEN = np.full(5, 0.2)


def test_an_article_loses_the_share_fade_over_its_life_and_keeps_its_mean():
    steady, fading = (News(visits=10_000, articles=14, live=4, fade=fade).traffic(3)[0] for fade in (0, 0.6))
    ages = fading.arrivals[6] + np.linspace(0, 4000, 401)
    rates = np.array([fading.click_rate(EVEN, 6, visit) for visit in ages])
    assert rates[-1] / rates[0] == pytest.approx(0.4)
    assert rates.mean() == pytest.approx(steady.click_rate(EVEN, 6, 0), rel=0.002)


def test_the_logs_clicks_follow_the_fade():
    (events,) = News(visits=4000, articles=2, live=2, click_rate=0.3, fade=0.9).events(0)
    early, late = events.rewards[:1000].mean(), events.rewards[-1000:].mean()
    assert late / early == pytest.approx(0.1**0.75, abs=0.06)


def test_learners_are_tuned_for_a_share_of_the_log():
    news = {"name": "news", "visits": 900, "articles": 4, "live": 3}
    results = compare(news, "uniform", seeds=1, n_jobs=1, grid={"environment.horizon_share": [1, 0.1]})
    assert [each.facts["expected_rounds"] for each in results] == [300, 30]
    assert results.trials()["rounds"].nunique() == 1


@pytest.mark.parametrize(
    ("rule", "weight"), [("mean_score", np.exp(2)), ("mean_weight", (np.exp(1) + np.exp(3)) / 2), ("weight_one", 1)]
)
def test_a_new_article_starts_by_its_rule(rule, weight):
    def pool(*actions):
        return Round(0, np.ones(1), 0, np.array(actions, np.uint32), None, None, None, None)

    scores, q = clusters(Problem(4, 100, memberships=1), newcomer=rule).weights(), np.zeros(4)
    scores.credit(pool(0, 1, 2), np.array([9.0, 1, 3, 0]))
    weights = np.array([0, np.exp(1), np.exp(3), weight])
    for _ in range(2):
        scores.vote(pool(1, 2, 3), q)
        assert q == pytest.approx(weights / weights.sum())
        scores.credit(pool(1, 2, 3), np.zeros(4))
