# iid, unbounded: each action pays its mean plus Gaussian noise
_target_: bandit_lab.environments.gaussian.Gaussian
means: [0.0, 0.2]
sd: 1.0
