# @package _global_
# The standard baselines, beside numbers that others have published for them
title: Classic results
question: Do our baselines give the numbers that others have published?
analysis: classics

every_case: {first_seed: 3000000, checkpoints: 1}
cases:
  # Problem 1 in chapter 6 of Besson's thesis. Its window is 2√(T ln T / 4), for the four changes.
  changing:
    environment:
      name: piecewise
      means: [[0.3, 0.5, 0.9], [0.3, 0.2, 0.9], [0.3, 0.2, 0.1], [0.7, 0.2, 0.1], [0.7, 0.5, 0.1]]
      switches: [0.2, 0.4, 0.6, 0.8]
      noisy: true
    algorithm:
      kl_ucb: kl_ucb
      sliding_kl_ucb: {name: kl_ucb, window: 206}
      thompson: thompson
    comparator: dynamic
    horizon: 5000
    seeds: 1000
  # The "uniform" experiment of Bandit Bench.
  random_means:
    environment: {name: random_bernoulli, n_actions: 10, low: 0.0, high: 1.0}
    algorithm:
      uniform: uniform
      ucb1: ucb1
      thompson: thompson
    horizon: 500
    seeds: 5000
  two_gaussians:
    environment: {name: gaussian, means: [0.0, 0.2], sd: 1.0}
    algorithm:
      etc: {name: etc, m: 25}
    horizon: 1000
    seeds: 10000
  constrained:
    environment: {name: constrained, n_actions: 8, gap: 0.125}
    algorithm:
      tsallis_inf: tsallis_inf
      tsallis_inf_weighted: {name: tsallis_inf, estimator: importance_weighted}
      thompson: thompson
      ucb1: ucb1
    horizon: 100000
    seeds: 64
    checkpoints: log

sizes:
  quick:
    cases: {changing: {seeds: 200}, random_means: {seeds: 500}, two_gaussians: {seeds: 500}, constrained: {seeds: 24}}
  large:
    cases: {changing: {seeds: 20000}, random_means: {seeds: 100000}, constrained: {horizon: 10000000}}
