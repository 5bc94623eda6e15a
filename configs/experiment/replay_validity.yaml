# @package _global_
# Replay against true online runs, and the progressive validator against its bound
defaults:
  - override /environment: classification
  - override /algorithm: [linucb]

title: Is replay valid?
question: Does a learner replayed on a log behave as it would have online?
analysis: replay_validity

every_case: {first_seed: 3000000}
cases:
  replay:
    measure: {_target_: bandit_lab.experiments.replay_validity.measure.online_and_replayed, skew: 0.0}
    horizon: 150
    seeds: 700
    grid:
      measure.skew: [0.0, 0.3]
  progressive:
    measure: {_target_: bandit_lab.experiments.replay_validity.measure.progressive}
    horizon: 8100
    seeds: 500
  convergence:
    measure: {_target_: bandit_lab.experiments.replay_validity.measure.convergence}
    horizon: 4000
    seeds: 40

sizes:
  quick:
    cases: {replay: {seeds: 100}, progressive: {seeds: 80}, convergence: {seeds: 10}}
  large:
    cases: {replay: {seeds: 10000}, progressive: {seeds: 5000}, convergence: {seeds: 1000}}
