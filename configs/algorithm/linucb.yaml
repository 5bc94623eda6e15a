# LinUCB with a ridge model for each action
linucb:
  _target_: bandit_lab.algorithms.linucb.LinUCB
  alpha: 0.5
  regularization: 1.0
  epsilon: 0.0
  initial_reward: 0.0
