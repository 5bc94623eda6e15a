# The worst world found for 'exp4'
_target_: bandit_lab.environments.piecewise.Piecewise
means:
- [0.0, 0.8056]
- [1.0, 0.9686]
- [1.0, 0.179]
switches: [0.2857, 0.481]
noisy: false
horizon: 10000
