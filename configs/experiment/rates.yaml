# @package _global_
# How worst-case regret grows with T, K and ln N: the regret tables and the lower bound
title: Rates of regret
question: Does regret, in the worst of a family of hard worlds, grow with T, K and ln N as the theorems say?
analysis: rates

every_case:
  first_seed: 3000000
  seeds: 10
  checkpoints: 1
cases:
  # The gap is scale · √(K/T) up to ½, which the last scale reaches at any horizon.
  horizon:
    environment: {name: lower_bound, n_actions: 2}
    algorithm:
      {exp4p: exp4p, exp4: exp4, exp3p: exp3p, ucb1: ucb1, erm: erm,
       eftl: eftl, epsilon_greedy: epsilon_greedy, epoch_greedy: epoch_greedy, uniform: uniform}
    seeds: 64
    grid:
      horizon: [16000, 64000, 256000, 1024000]
      environment.scale: &scales [0.6, 1.5, 3, 8, 1000]
  # A control: Exp4 with a p_min that is not tuned has regret linear in K, or in ln N.
  actions:
    environment: {name: experts, n_policies: 32}
    algorithm: {exp4p: exp4p, exp4: exp4, eftl: eftl, exp4_untuned: {name: exp4, p_min: 0.02}}
    horizon: 30000
    grid:
      environment.n_actions: [3, 6, 12, 24, 48]
      environment.gap: &gaps [0.1, 1.0]
  policies:
    environment: {name: experts, n_actions: 3}
    algorithm: {exp4p: exp4p, exp4: exp4, eftl: eftl, exp4_untuned: {name: exp4, p_min: 0.002}}
    horizon: 20000
    grid:
      environment.n_policies: &classes [4, 12, 36, 108, 324]
      environment.gap: *gaps
  supervised:
    environment: {name: experts, n_actions: 3}
    algorithm: {erm: erm, uniform: uniform}
    horizon: 1000
    seeds: 60
    grid:
      environment.n_policies: *classes
      environment.gap: [0.05, 0.1]
  lower_bound:
    environment: {name: lower_bound}
    algorithm: {ucb1: ucb1, tsallis_inf: tsallis_inf, erm: erm}
    horizon: 10000
    seeds: 64
    grid:
      environment.n_actions: [4, 8, 16, 32, 64]
      environment.scale: [0.5, 1.5, 4]
  confidence:
    environment: {name: lower_bound, n_actions: 2}
    algorithm:
      {exp3p: exp3p, ucb1: ucb1, erm: erm, epsilon_greedy: epsilon_greedy, epoch_greedy: epoch_greedy, uniform: uniform}
    horizon: 20000
    seeds: 448
    class_regret: true
    grid:
      environment.scale: *scales
  explore_first:
    seeds: 1
    measure:
      _target_: bandit_lab.experiments.rates.measure.best_length
      horizons: [1000, 10000, 100000, 1000000]
  deviation:
    seeds: 200
    measure: {_target_: bandit_lab.experiments.rates.measure.largest_deviation, taus: [250, 1000, 4000, 16000]}

sizes:
  quick:
    cases:
      horizon: {seeds: 5, grid: {horizon: [1000, 10000, 100000]}}
      actions: false
      policies: false
      supervised: false
      lower_bound: false
      confidence: false
      deviation: {seeds: 20}
  large:
    every_case: {seeds: 100}
    cases:
      horizon:
        seeds: 512
        grid:
          horizon: [1000, 4000, 16000, 64000, 256000, 1024000]
          environment.scale: [0.25, 0.5, 1, 2, 3, 5, 10, 20, 50, 1000]
      actions: {horizon: 200000, grid: {environment.gap: [0.01, 0.03, 0.1, 0.3, 1.0]}}
      policies: {horizon: 200000, grid: {environment.gap: [0.01, 0.03, 0.1, 0.3, 1.0]}}
      supervised: {seeds: 2000}
      lower_bound: {seeds: 512}
      confidence: {horizon: 100000, seeds: 2048}
