# @package _global_
# Replay on a real log that has too few clicks to rank the learners
defaults:
  - override /environment: open_bandit
  - override /algorithm: [uniform, ucb1, epsilon_greedy_arms, linucb, exp4p]

title: A real log
question: What can replay tell from the Open Bandit Dataset's sample of real traffic (ZOZO, Inc.)?
analysis: open_bandit

every_case: {first_seed: 3000000, seeds: 40}

sizes:
  quick:
    every_case: {seeds: 10}
  large:
    every_case: {seeds: 1000}
