"""Forecasts from logs whose truth is known: simulated sites, and Upworthy's tests with most of each set aside."""

from collections.abc import Iterator, Sequence
from dataclasses import replace

import numpy as np
import pandas as pd
from bandit_lab.experiments.decisions.measure import own_cache
from bandit_lab.experiments.forecast_validity.sites import SITES, Site

from bandit_lab import LearnerFactory, OnlineTrial, stream
from bandit_lab.config.presets import as_component, labelled
from bandit_lab.config.sections import Delay, Forecast, Replay
from bandit_lab.logs.log import Log
from bandit_lab.logs.upworthy import HeadlineTest, sound_tests
from bandit_lab.protocols.factory import learner_factory
from bandit_lab.protocols.forecast.ab_test import with_ab_test
from bandit_lab.protocols.forecast.intervals import Gain
from bandit_lab.protocols.forecast.trial import ForecastTrial
from bandit_lab.protocols.replay.trial import ReplayTrial

MIN_IMPRESSIONS = 100
"""A test is left out if its first part would have fewer impressions of some headline."""


def forecast_for_site(
    seed: int, site: str, log_length: float, visits_per_day: int, days: int, learners: Sequence[str] = ()
) -> list[dict]:
    """Each learner's forecast from one log, whose rows are `log_length` times the period's visits."""
    period, learners = Forecast(visits_per_day, days), learners or [SITES[site].suited_learner]
    log = SITES[site].log(stream(seed, f"{site} {log_length}"), round(log_length * period.visits))
    names = _factories(learners, period)
    with own_cache():
        if log.describe().findings.no_winner:
            return [{"learner": name, "withheld": True} for name in names]
        gains = list(_gains(log, learners, period, seed))
    return [
        {"learner": name, "withheld": False, "in_sample": 1 + gain.in_sample / uniform_value}
        | dict(zip(("ectr", "low", "high"), (1 + each / uniform_value for each in gain.estimate()), strict=True))
        for name, (gain, uniform_value) in zip(names, gains, strict=True)
    ]


def truth_for_site(seed: int, site: str, visits_per_day: int, days: int, runs: int) -> list[dict]:
    """Each learner's mean eCTR over so many real periods. These are played online, by a loop that no forecast uses."""
    period = Forecast(visits_per_day, days)
    seeds = stream(seed, f"truth of {site}").integers(2**31, size=runs).tolist()
    return [
        {"learner": name, "ectr": _ectr_online(SITES[site], factory, period, seeds)}
        for name, factory in _factories([SITES[site].suited_learner], period).items()
    ]


def forecast_for_headlines(seed: int, share: float, learners: Sequence[str], days: int, replays: int) -> list[dict]:
    """Forecast from this `share` of one Upworthy test's impressions, and replay each learner on the rest.

    The period has as many visits as that replay keeps. Replay uses no impression twice, so its result is unbiased.
    """
    rng, tests = stream(seed, "headline test"), sound_tests()
    test = tests[stream(0, "order of tests").permutation(len(tests))[seed % len(tests)]]
    shown, clicks = np.array(test.impressions), np.array(test.clicks)
    shown_first = np.round(share * shown).astype(int)
    clicks_first = rng.hypergeometric(clicks, shown - clicks, shown_first)
    first = HeadlineTest(shown_first.tolist(), clicks_first.tolist())
    rest = HeadlineTest((shown - shown_first).tolist(), (clicks - clicks_first).tolist())
    if min(first.impressions) < MIN_IMPRESSIONS or len(shown) < 2:
        return []
    period, seeds = Forecast(min(rest.impressions) // days, days), rng.integers(2**31, size=replays).tolist()
    # A test's own rate is too noisy to divide by, so the gains are kept as clicks per visit.
    uniform_rate, rows = float(np.mean(np.divide(rest.clicks, rest.impressions))), []
    for (name, factory), (gain, _) in zip(
        _factories(learners, period).items(), _gains(first, learners, period, seed), strict=True
    ):
        nightly = replace(factory, delay=Delay(period.visits_per_day or 0, "batched"))
        records = ReplayTrial(rest, nightly, None, Replay(deployment=0)).run(seeds)
        scored = np.mean([each["learning_y"] / each["learning_x"] for each in records]) - uniform_rate
        gains = {"forecast": gain.value, "in_sample": gain.in_sample, "scored": scored}
        rows.append({"learner": name, "uniform_rate": uniform_rate, "promised": gain.estimate().low > 0, **gains})
    return rows


def _factories(learners: Sequence[str], period: Forecast) -> dict[str, LearnerFactory]:
    specs = with_ab_test(labelled(learners), period)
    return {name: learner_factory(as_component("algorithm", spec)) for name, spec in specs.items()}


def _gains(log: Log, learners: Sequence[str], period: Forecast, seed: int) -> Iterator[tuple[Gain, float]]:
    """Each learner's gain as `experiment=forecast` finds it, with the mean reward of uniform play."""
    factories = list(_factories(learners, period).values())
    fitting = ForecastTrial(log, factories[0], period).fitting
    n_actions = len(fitting.log.info.actions)
    for factory in factories:
        record = replace(fitting, algorithm=factory).record(seed)
        yield Gain.of(pd.DataFrame([record]), fitting.n_groups, n_actions), fitting.uniform_value


def _ectr_online(site: Site, factory: LearnerFactory, period: Forecast, seeds: Sequence[int]) -> float:
    """Each action is credited with its mean reward, which leaves out the noise of the rewards."""
    nightly = replace(factory, delay=Delay(period.visits_per_day or 0, "batched"))
    trial, (origin, unit) = OnlineTrial(site, nightly, period.visits), site.reward_scale
    blocks = (played for seed in seeds for played in trial.start(seed).play())
    total = sum(each.block.means[np.arange(len(each.actions)), each.actions].sum() for each in blocks)
    return float(origin + unit * total / (len(seeds) * period.visits)) / site.uniform_value
