# @package _global_
# The Exp4.P paper's eCTR table on real clicks: Upworthy's headline tests, replayed one by one
defaults:
  - override /environment: upworthy
  - override /algorithm: [presets/ectr]

title: The eCTR table on real clicks
question: On 64M randomised impressions of Upworthy's headlines, does Exp4.P lead Exp4 and ε-greedy as it did on Yahoo!'s?
analysis: upworthy

every_case:
  first_seed: 3000000
  seeds: 10
  checkpoints: 1
  replay: {learning: 0.5, deployment: 0.5}

sizes:
  quick:
    every_case: {horizon: 3000000}
  large:
    every_case: {seeds: 40}
