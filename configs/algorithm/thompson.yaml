# Thompson sampling: Beta, or Gaussian on unbounded rewards; it ignores the context
thompson:
  _target_: bandit_lab.algorithms.thompson.Thompson
  sd: null
