# @package _global_
# Search for the reward sequence on which an algorithm does worst
defaults:
  - override /algorithm: [exp4, exp4p, ftl, ucb1]

title: Worst cases
question: How much regret can a piecewise-constant reward sequence cost each algorithm?
analysis: stress

# `bandit-lab experiment=stress --help` explains these.
stress:
  objective: 0.95
  segments: 3
  n_actions: 2
  noisy: false
  population: 32
  generations: 20
  search_seeds: 40
  searches: 1

every_case: {first_seed: 3000000}
cases:
  search:
    # The fresh seeds on which the winner is confirmed.
    seeds: 1000
    repeats: ${stress.searches}
    horizon: 10000
    measure:
      _target_: bandit_lab.experiments.stress.measure.worst_case
      objective: ${stress.objective}
      segments: ${stress.segments}
      n_actions: ${stress.n_actions}
      noisy: ${stress.noisy}
      population: ${stress.population}
      generations: ${stress.generations}
      search_seeds: ${stress.search_seeds}

sizes:
  quick:
    stress: {generations: 3, search_seeds: 20}
    cases: {search: {horizon: 2000, seeds: 100}}
  large:
    stress: {searches: 4}
    cases: {search: {horizon: 100000}}
