# @package _global_
# Is experiment=forecast honest? Simulated sites whose truth is known, and real clicks that it has not seen.
title: Forecasts, put to the test
question: Does a forecast promise gains that are not there, miss those that are, or give intervals that are too narrow?
analysis: forecast_validity

every_case: {first_seed: 3000000}

cases:
  truth:
    seeds: 10
    measure:
      _target_: bandit_lab.experiments.forecast_validity.measure.truth_for_site
      runs: 40
      visits_per_day: 1000
      days: 14
    grid:
      measure.site: &with_a_gain [one_better, spread, context, revenue]
  # With no effect the true eCTR is 1, and every default learner has a chance to promise a gain.
  no_effect:
    seeds: 160
    measure:
      <<: &forecast
        _target_: bandit_lab.experiments.forecast_validity.measure.forecast_for_site
        visits_per_day: 1000
        days: 14
      site: no_effect
      learners: [thompson, epsilon_greedy_arms, linucb, lints]
    grid:
      measure.log_length: [0.25, 1]
  # The other cases forecast the one learner that suits each site.
  gains:
    seeds: 25
    measure: *forecast
    grid:
      measure.site: *with_a_gain
      measure.log_length: [0.25, 1]
  long_logs:
    seeds: 10
    measure: *forecast
    grid:
      measure.site: [no_effect, one_better, spread, context, revenue]
      measure.log_length: [4]
  # A seed is one of Upworthy's tests.
  headlines:
    seeds: 200
    measure:
      _target_: bandit_lab.experiments.forecast_validity.measure.forecast_for_headlines
      share: 0.25
      learners: [thompson]
      days: 7
      replays: 8

sizes:
  quick:
    cases:
      truth: {seeds: 2, measure: {runs: 5}}
      no_effect: {seeds: 2}
      gains: {seeds: 2}
      long_logs: false
      headlines: {seeds: 5}
  large:
    cases:
      no_effect: {seeds: 1000}
      gains: {seeds: 100}
      long_logs: {seeds: 100}
      headlines: {seeds: 2000}
