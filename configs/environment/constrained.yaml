# Stochastically constrained adversary: the means shift, and the gap does not
_target_: bandit_lab.environments.piecewise.Constrained
n_actions: 8
gap: 0.125
growth: 1.6
