# Tsallis-INF: near the best on both iid and adversarial rewards; it ignores the context
tsallis_inf:
  _target_: bandit_lab.algorithms.tsallis_inf.TsallisINF
  estimator: reduced_variance
  eta: null
