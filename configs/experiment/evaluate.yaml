# @package _global_
# Which policy should I deploy? Estimates what each candidate would earn, from any log.
defaults:
  - override /environment: log

title: Off-policy evaluation
question: What would each policy earn, how sure is that, and can this log tell at all?
analysis: evaluate

evaluate:
  policy: null
  probabilities: null
  learn: [argmax_regression, weighted_classification, offset_tree, doubly_robust]
  holdout: 0.5
  reward_model: null
  propensity_model: null
  classifier: null
  offset: null
  tau: null
  clip: null
  folds: 3
  fit_rows: 100000
  constants: 100
  interval: padded
  confidence: 0.95

cases:
  main:
    seeds: 1
    measure:
      _target_: bandit_lab.experiments.evaluate.measure.evaluation
      settings: ${evaluate}
