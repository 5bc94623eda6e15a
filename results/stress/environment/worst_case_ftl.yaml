# The worst world found for 'ftl'
_target_: bandit_lab.environments.piecewise.Piecewise
means:
- [0.0273, 1.0]
- [0.0, 1.0]
- [0.0, 1.0]
switches: [0.0009, 0.0733]
noisy: false
horizon: 10000
