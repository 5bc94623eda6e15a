# The worst world found for 'exp4p'
_target_: bandit_lab.environments.piecewise.Piecewise
means:
- [0.9133, 1.0]
- [0.9111, 0.619]
- [0.0, 1.0]
switches: [0.3959, 0.4286]
noisy: false
horizon: 10000
