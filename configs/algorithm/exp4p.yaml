# Exp4.P: exponential weights with a confidence bonus; √T regret with high probability
exp4p:
  _target_: bandit_lab.algorithms.exp4p.Exp4P
  delta: 0.05
  p_min: null
  floor: mix
  bonus: 1.0
  policies: null
  uniform_expert: false
  prior: null
