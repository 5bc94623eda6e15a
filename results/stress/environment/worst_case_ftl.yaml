# The worst world found for 'ftl'
_target_: bandit_lab.environments.piecewise.Piecewise
means:
- [0.3642, 0.1535]
- [1.0, 0.0]
- [1.0, 0.0]
switches: [0.0012, 0.3266]
noisy: false
horizon: 10000
