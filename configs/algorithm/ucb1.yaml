# UCB1, which ignores the context
ucb1:
  _target_: bandit_lab.algorithms.ucb1.UCB1
  alpha: null
  segmented: false
  window: null
