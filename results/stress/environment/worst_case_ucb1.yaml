# The worst world found for 'ucb1'
_target_: bandit_lab.environments.piecewise.Piecewise
means:
- [0.8473, 1.0]
- [0.3378, 0.2217]
- [0.6548, 1.0]
switches: [0.1889, 0.4787]
noisy: false
horizon: 10000
