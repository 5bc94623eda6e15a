# @package _global_
# The linear and nearest-neighbour settings: what their assumptions buy, and what happens when they are wrong
title: Linear and nearest-neighbour rewards
question: What does a learner gain by assuming that rewards are linear or smooth, and what does it lose if they are not?
analysis: structure

every_case: {first_seed: 3000000, seeds: 10, checkpoints: 50}
cases:
  linear:
    environment: {name: linear, action_set: sphere, n_actions: 8, n_features: 4}
    algorithm: {suplinucb: suplinucb, lints: lints, uniform: uniform}
    grid:
      horizon: &horizons [2000, 8000, 32000]
  dimension:
    environment: {name: linear, action_set: sphere, n_actions: 8}
    algorithm: {suplinucb: suplinucb, lints: lints, uniform: uniform}
    horizon: 32000
    grid:
      environment.n_features: [3, 6, 12, 24]
  actions:
    environment: {name: linear, action_set: polytope, n_features: 4}
    algorithm: {lints: lints, ucb1: ucb1, uniform: uniform}
    horizon: 10000
    seeds: 40
    grid:
      environment.n_actions: [8, 32, 128, 512]
  misspecified:
    environment: {name: linear, action_set: polytope, n_actions: 16, n_features: 4}
    algorithm: {suplinucb: suplinucb, ucb1: ucb1}
    horizon: 50000
    seeds: 64
    grid:
      environment.misspecification: [0, 0.8]
  # An α of 1 is twice the largest standard deviation of a reward. Null is each paper's own, which is far larger.
  lipschitz:
    environment: {name: lipschitz, n_actions: 16}
    algorithm: &smooth {zooming: zooming, uniform_partition: uniform_partition, uniform: uniform}
    grid:
      horizon: *horizons
      algorithm.zooming.alpha: &alphas [null, 1.0]
      algorithm.uniform_partition.alpha: *alphas
  # With the paper's α, zooming's rate shows only in longer runs.
  long_runs:
    environment: {name: lipschitz, n_actions: 16}
    algorithm: {zooming: zooming, uniform: uniform}
    grid:
      horizon: [32000, 128000, 512000]
  context_dimensions:
    environment: {name: lipschitz, n_actions: 16, n_dimensions: 2}
    algorithm: *smooth
    grid: &short
      horizon: *horizons
  action_dimensions:
    environment: {name: lipschitz, n_actions: 8, action_dimensions: 2}
    algorithm: *smooth
    grid: *short

sizes:
  quick:
    every_case: {seeds: 3}
    cases:
      dimension: false
      actions: false
      misspecified: {horizon: 20000, seeds: 3}
      lipschitz: {seeds: 2}
      long_runs: false
      context_dimensions: false
      action_dimensions: false
  large:
    every_case: {seeds: 50}
    cases:
      linear: {grid: {horizon: &longer [8000, 64000, 512000]}}
      dimension: {horizon: 100000, seeds: 50}
      actions: {horizon: 100000, seeds: 50}
      misspecified: {horizon: 1000000}
      lipschitz: {seeds: 10, environment: {n_actions: 64}, grid: {horizon: *longer}}
      context_dimensions: {seeds: 10, grid: {horizon: *longer}}
      action_dimensions: {seeds: 10, grid: {horizon: *longer}}
