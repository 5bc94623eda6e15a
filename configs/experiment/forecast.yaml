# @package _global_
# Should we run a bandit, and which? What each learner would earn at your own traffic, from any log.
defaults:
  - override /environment: log
  - override /algorithm: [thompson, epsilon_greedy_arms, linucb, lints]

# `bandit-lab experiment=forecast --help` explains these.
forecast:
  visits_per_day: null
  days: null
  updates_per_day: 1
  test_days: null
  worthwhile: 0.05

# One trial already plays the period many times.
every_case: {seeds: 1}
