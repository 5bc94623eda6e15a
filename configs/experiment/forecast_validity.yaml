# @package _global_
# Is experiment=forecast honest? Simulated sites whose truth is known, and real clicks that it has not seen.
title: Forecasts, put to the test
question: Does a forecast promise gains that are not there, miss those that are, or give intervals that are too narrow?
analysis: forecast_validity

every_case: {first_seed: 1000000}

cases:
  truth:
    seeds: 4
    measure:
      _target_: bandit_lab.experiments.forecast_validity.measure.truth_for_site
      runs: 100
      learners: &two [thompson, linucb]
      visits_per_day: 1000
      days: 14
    grid:
      measure.site: &with_a_gain [one_better, spread, context, revenue]
  # With no effect the true eCTR is 1, and every default learner has a chance to promise a gain.
  no_effect:
    seeds: 30
    measure: &forecast
      _target_: bandit_lab.experiments.forecast_validity.measure.forecast_for_site
      site: no_effect
      learners: [thompson, epsilon_greedy_arms, linucb, lints]
      visits_per_day: 1000
      days: 14
    grid:
      measure.log_length: &lengths [0.25, 1, 4]
  gains:
    seeds: 10
    measure: {<<: *forecast, learners: *two}
    grid:
      measure.site: *with_a_gain
      measure.log_length: *lengths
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
      no_effect: {seeds: 2, grid: {measure.log_length: [0.25, 1]}}
      gains: {seeds: 2, grid: {measure.log_length: [0.25, 1]}}
      headlines: {seeds: 5}
  large:
    cases:
      no_effect: {seeds: 200}
      gains: {seeds: 100}
      headlines: {seeds: 2000}
