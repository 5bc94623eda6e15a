# Explore-then-commit, which ignores the context
etc:
  _target_: bandit_lab.algorithms.etc.ExploreThenCommit
  m: null
