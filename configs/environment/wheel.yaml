# iid, unbounded: the wheel bandit, whose large rewards are rare
_target_: bandit_lab.environments.gaussian.Wheel
delta: 0.5
sd: 0.01
