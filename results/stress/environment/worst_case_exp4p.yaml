# The worst world found for 'exp4p'
_target_: bandit_lab.environments.piecewise.Piecewise
means:
- [0.9655, 0.5488]
- [1.0, 1.0]
- [1.0, 0.0]
switches: [0.0437, 0.664]
noisy: false
horizon: 10000
