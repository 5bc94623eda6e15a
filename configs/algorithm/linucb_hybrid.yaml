# LinUCB with a model shared through the actions' features too
linucb_hybrid:
  _target_: bandit_lab.algorithms.linucb_hybrid.HybridLinUCB
  alpha: 0.5
  regularization: 1.0
  epsilon: 0.0
  initial_reward: 0.0
