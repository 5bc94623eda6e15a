# iid: each action pays with a probability that the seed draws
_target_: bandit_lab.environments.piecewise.RandomBernoulli
n_actions: 10
low: 0.0
high: 1.0
