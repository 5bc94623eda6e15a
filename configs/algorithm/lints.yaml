# Linear Thompson sampling
lints:
  _target_: bandit_lab.algorithms.lints.LinearThompson
  alpha: 0.5
  regularization: 1.0
  shared: null
  initial_reward: 0.0
