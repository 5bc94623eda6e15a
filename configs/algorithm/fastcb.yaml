# FastCB: inverse-gap weighting over online logistic regression
fastcb:
  _target_: bandit_lab.algorithms.fastcb.FastCB
  gamma: 10.0
  regularization: 1.0
  shared: null
