# Online bagging of ridge regressions
bagging:
  _target_: bandit_lab.algorithms.bagging.Bagging
  n_policies: 4
  greedy_first: false
  regularization: 1.0
  shared: null
  initial_reward: 0.0
