# @package _global_
# The eCTR table on simulated news, over a grid of what its paper leaves open
defaults:
  - override /environment: news

title: What could explain the eCTR table
question: If a simulator is fitted to the published learning row, how well does it predict the deployment row?
analysis: ectr_sensitivity

every_case: {first_seed: 1000000}
# The factors were chosen with the published table in view. Their levels were fixed before the grid was first run.
cases:
  main:
    seeds: 3
    horizon: 41000000
    measure: {_target_: bandit_lab.experiments.ectr_sensitivity.measure.kept_visits, newcomer: mean_score}
    algorithm:
      exp4p: {name: exp4p, delta: 0.01, floor: raise}
      exp4: {name: exp4, tuning: auer}
      exp4p_greedy: {name: exp4p_greedy, delta: 0.01}
    grid:
      environment.fade: [0.0, 0.5]
      environment.horizon_share: [1.0, 0.111]
      measure.newcomer: [mean_score, mean_weight]
      algorithm.exp4p.bonus: [1, 0]
      algorithm.exp4p_greedy.bonus: [1, 0]
      algorithm.exp4p_greedy.epsilon: [0.1, 0.3]

sizes:
  quick:
    cases: {main: {seeds: 2, horizon: 1000000}}
  large:
    cases:
      main:
        seeds: 10
        grid:
          environment.fade: [0.0, 0.25, 0.5, 0.75]
          environment.horizon_share: [1.0, 0.333, 0.111, 0.037]
          measure.newcomer: [mean_score, mean_weight, weight_one]
          algorithm.exp4p_greedy.epsilon: [0.03, 0.1, 0.3]
