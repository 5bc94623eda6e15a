# @package _global_
# The tutorial's three missing pieces: an efficient optimal learner, delayed rewards and priors
title: The open problems
question: Can an oracle give Exp4.P's regret cheaply, what does a delay cost, and what is a prior worth?
analysis: open_problems

every_case: {first_seed: 3000000, seeds: 20, checkpoints: 50}
cases:
  class_size:
    environment: {name: experts, n_actions: 3, n_contexts: 16, gap: 0.5}
    algorithm: &oracles
      exp4p: exp4p
      epoch_greedy: epoch_greedy
      iltcb: iltcb
      iltcb_psi_1: {name: iltcb, psi: 1.0}
      squarecb: squarecb
    horizon: 8000
    seeds: 10
    grid:
      environment.n_policies: [10, 100, 1000]
  horizon:
    environment: {name: lower_bound, n_actions: 2, n_contexts: 3}
    algorithm: *oracles
    seeds: 40
    grid:
      horizon: [2000, 8000, 32000]
      environment.scale: [1, 3, 10, 1000]
  delay:
    environment: &world {name: experts, n_actions: 3, n_policies: 16, gap: 0.5}
    algorithm: {exp4p: exp4p}
    horizon: 20000
    grid:
      delay.rounds: [0, 100, 1000, 4000]
      delay.kind: [fixed, random, batched]
  # Policy 0 is the best one. The good prior gives it ½ of the weight, and the bad one 1/1501.
  priors:
    environment: *world
    algorithm:
      exp4p: exp4p
      good prior: {name: exp4p, prior: [15, 1, 1, 1, 1, 1, 1, 1, 1, 1, 1, 1, 1, 1, 1, 1]}
      bad prior: {name: exp4p, prior: [0.01, 1, 1, 1, 1, 1, 1, 1, 1, 1, 1, 1, 1, 1, 1, 1]}
    horizon: 20000

sizes:
  quick:
    every_case: {seeds: 5}
    cases: {class_size: {seeds: 2}, horizon: false}
  large:
    every_case: {seeds: 500}
    cases:
      class_size: {seeds: 50, horizon: 16000, grid: {environment.n_policies: [10, 100, 1000, 10000]}}
      horizon: {seeds: 50, grid: {horizon: [16000, 128000, 1024000], environment.scale: [1, 3, 10, 30, 100, 1000]}}
