# @package _global_
# Regret curves on iid worlds and on real UCI data
defaults:
  - override /algorithm: [exp4p, exp4, eftl, linucb, ucb1, uniform]

title: Regret curves
question: How fast does each algorithm learn when the world is iid?
analysis: regret

every_case: {first_seed: 3000000, seeds: 10}
cases:
  experts:
    environment: {name: experts}
    horizon: 50000
    seeds: 80
    # The default α is too small for rewards this noisy.
    grid:
      algorithm.linucb.alpha: [1.0]
    class_regret: true
  linear:
    environment: {name: linear}
  uci:
    environment: {name: classification, held_out: 0.1}
    horizon: 30000
    class_regret: true
    grid:
      environment.dataset: [pendigits, satimage, optdigits, letter]

sizes:
  quick:
    cases: {experts: {horizon: 20000, seeds: 20}, linear: false, uci: false}
  large:
    every_case: {seeds: 500}
    cases: {experts: {seeds: 2000, horizon: 100000}, uci: {seeds: 100}}
