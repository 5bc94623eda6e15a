# kl-UCB, which ignores the context; it takes a sliding window
kl_ucb:
  _target_: bandit_lab.algorithms.kl_ucb.KLUCB
  c: 0.0
  window: null
  sd: null
