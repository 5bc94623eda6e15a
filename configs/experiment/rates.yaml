# @package _global_
# How worst-case regret grows with T, K and ln N: the regret tables and the lower bound
title: Rates of regret
question: Does regret, in the worst of a family of hard worlds, grow with T, K and ln N as the theorems say?
analysis: rates

# The gap is scale · √(K/T) up to ½, which the last scale reaches at any horizon.
every_case:
  seeds: 20
  checkpoints: 1
cases:
  horizon:
    environment: {name: lower_bound, n_actions: 2}
    algorithm:
      {exp4p: exp4p, exp4: exp4, exp3p: exp3p, ucb1: ucb1, erm: erm,
       eftl: eftl, epsilon_greedy: epsilon_greedy, epoch_greedy: epoch_greedy}
    grid:
      horizon: [1000, 10000, 100000]
      environment.scale: &scales [0.25, 1, 3, 10, 1000]
  actions:
    environment: {name: lower_bound}
    algorithm: {exp4p: exp4p, eftl: eftl, erm: erm}
    horizon: 20000
    grid:
      environment.n_actions: [2, 8, 32]
      environment.scale: *scales
  policies:
    environment: {name: lower_bound, n_actions: 2}
    algorithm: {exp4p: exp4p, eftl: eftl, erm: erm, ucb1: ucb1}
    horizon: 20000
    grid:
      environment.n_contexts: [1, 3, 6]
      environment.scale: *scales
  confidence:
    environment: {name: lower_bound, n_actions: 2}
    algorithm: {exp3p: exp3p, ucb1: ucb1, erm: erm, epsilon_greedy: epsilon_greedy, epoch_greedy: epoch_greedy}
    horizon: 10000
    seeds: 200
    class_regret: true
    grid:
      environment.scale: *scales
  explore_first:
    seeds: 1
    measure:
      _target_: bandit_lab.experiments.rates.measure.best_length
      horizons: [1000, 10000, 100000, 1000000]

sizes:
  quick:
    every_case: {seeds: 5}
    cases: {actions: false, policies: false, confidence: false}
  large:
    every_case: {seeds: 200}
    cases:
      horizon:
        grid:
          horizon: [1000, 10000, 100000, 1000000]
          environment.scale: [0.25, 0.5, 1, 2, 3, 5, 10, 20, 50, 1000]
      actions: {horizon: 200000}
      policies: {horizon: 200000}
      confidence: {horizon: 100000, seeds: 1000}
