# @package _global_
# How often does experiment=evaluate name a winner that is not there, or miss one that is?
title: Decisions, put to the test
question: On simulated A/B tests whose truth is known, how often is the recommendation wrong, beside Welch's t-test?
analysis: decisions

every_case: {first_seed: 1000000, seeds: 100}

cases:
  no_effect:
    measure: {_target_: bandit_lab.experiments.decisions.measure.decided, rows: 5000}
    grid:
      measure.scenario: [independent_rows, returning_users, ramp_up, thompson_sampled, noise_features, revenue, revenue_96_to_4]
  daily_looks:
    measure: {_target_: bandit_lab.experiments.decisions.measure.daily_looks, rows: 7000}
    seeds: 40
  # These lifts give Welch's test a power of about a half, where a loss of power shows most.
  clicks:
    measure: {_target_: bandit_lab.experiments.decisions.measure.decided, scenario: independent_rows, rows: 4000, lift: 0.02}
  revenue:
    measure: {_target_: bandit_lab.experiments.decisions.measure.decided, scenario: revenue, rows: 4000, lift: 0.06}
  one_best:
    measure: {_target_: bandit_lab.experiments.decisions.measure.decided, scenario: noise_features, rows: 4000, lift: 0.03}
    seeds: 40
  two_segments:
    measure: {_target_: bandit_lab.experiments.decisions.measure.decided, scenario: two_segments, rows: 4000, lift: 0.1}
    seeds: 40
  planned:
    measure: {_target_: bandit_lab.experiments.decisions.measure.planned, rows: 4000, place: 2}

sizes:
  quick:
    every_case: {seeds: 10}
    cases:
      daily_looks: {seeds: 10, measure: {rows: 700}}
      one_best: {seeds: 10}
      two_segments: {seeds: 10}
  large:
    every_case: {seeds: 4000}
    cases: {daily_looks: {seeds: 4000}, one_best: {seeds: 4000}, two_segments: {seeds: 4000}}
