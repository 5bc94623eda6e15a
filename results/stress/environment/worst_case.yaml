# The worst world found for 'exp4'
_target_: bandit_lab.environments.piecewise.Piecewise
means:
- [0.0, 0.9602]
- [1.0, 0.7059]
- [1.0, 0.0]
switches: [0.2411, 0.7597]
noisy: false
horizon: 10000
