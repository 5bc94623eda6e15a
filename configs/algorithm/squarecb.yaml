# SquareCB: inverse-gap weighting over online ridge regression
squarecb:
  _target_: bandit_lab.algorithms.squarecb.SquareCB
  gamma: 10.0
  regularization: 1.0
  shared: null
  initial_reward: 0.0
