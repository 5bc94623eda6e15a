# @package _global_
# Can a log with no propensities, from deterministic loggers, still evaluate and teach a policy?
title: Logs without propensities
question: How biased is an estimate from learned propensities, and what policy can such a log teach?
analysis: missing_propensities

every_case: {first_seed: 3000000}
cases:
  bias:
    seeds: 100
    measure:
      _target_: bandit_lab.experiments.missing_propensities.measure.bias
      taus: [0.025, 0.05, 0.1, 0.2, 0.3, 0.5, 0.8]
      rows: 4000
  mixture:
    seeds: 10
    measure: {_target_: bandit_lab.experiments.missing_propensities.measure.on_mixture, taus: [0.01, 0.05], rows: 5000}
    grid:
      measure.dataset: [letter, optdigits, pendigits, satimage]
  linucb:
    seeds: 10
    algorithm:
      linucb: {name: linucb}
    measure: {_target_: bandit_lab.experiments.missing_propensities.measure.on_learner, taus: [0.01, 0.05], rows: 5000}
    grid:
      measure.dataset: [letter, optdigits, pendigits, satimage]

sizes:
  quick:
    cases:
      bias: {seeds: 3}
      mixture: {seeds: 2, measure: {rows: 500}, grid: {measure.dataset: [satimage]}}
      linucb: {seeds: 2, measure: {rows: 500}, grid: {measure.dataset: [satimage]}}
  large:
    cases:
      bias: {seeds: 1000}
      mixture: {seeds: 20, measure: {rows: 20000}}
      linucb: {seeds: 20, measure: {rows: 20000}}
