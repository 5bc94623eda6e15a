# Exp3.S, for a best action that changes; it ignores the context
exp3s:
  _target_: bandit_lab.algorithms.exp3s.Exp3S
  segments: null
  gamma: null
  alpha: null
