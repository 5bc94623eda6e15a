# @package _global_
# How often regret is large: Exp4 against Exp4.P, and Exp4.P's theorem
defaults:
  - override /algorithm: [exp4, exp4p, presets/exp4p_uniform, presets/exp4p_no_bonus]

title: The tails of regret
question: Exp4 and Exp4.P both have √T regret on average. How often is a single run much worse?
analysis: tails

every_case: {first_seed: 3000000, seeds: 2000, checkpoints: 50}
cases:
  switching:
    environment: {name: switching, gap: 0.2}
    horizon: 100000
  small_gap:
    environment: {name: switching, gap: 0.1}
    horizon: 10000
  iid:
    environment: {name: bernoulli, means: [0.5, 0.55]}
    horizon: 10000

sizes:
  quick:
    every_case: {seeds: 300}
  # Five runs lie beyond the 1 − δ quantile at δ = 10⁻⁴.
  large:
    every_case: {seeds: 50000}
