# Exp4.P's update, playing the top vote 1 − ε of the time
exp4p_greedy:
  _target_: bandit_lab.algorithms.exp4p_greedy.Exp4PGreedy
  epsilon: 0.1
  delta: 0.05
  bonus: 1.0
  policies: null
  uniform_expert: false
  prior: null
