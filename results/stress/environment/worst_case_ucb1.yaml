# The worst world found for 'ucb1'
_target_: bandit_lab.environments.piecewise.Piecewise
means:
- [0.0, 0.0]
- [0.2779, 0.7942]
- [0.1917, 0.9844]
switches: [0.1161, 0.2293]
noisy: false
horizon: 10000
