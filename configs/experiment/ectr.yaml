# @package _global_
# The Exp4.P paper's eCTR table, on simulated news or on the Yahoo! files
defaults:
  - override /environment: news
  - override /algorithm: [presets/ectr]

title: The eCTR table
question: Does replay on our news simulator, with its defaults, give the gaps of the paper's table?
analysis: ectr

every_case:
  first_seed: 3000000
  seeds: 10
  replay: {learning: 0.9, deployment: 0.1}
  grid:
    algorithm.exp4p_greedy.epsilon: [0.1]

sizes:
  quick:
    every_case: {horizon: 2000000}
  large:
    every_case: {seeds: 40, grid: {algorithm.exp4p_greedy.epsilon: [0.1, 0.3, 0.6]}}
