# @package _global_
# A fit of the news simulator to the published eCTR table, confirmed on fresh seeds
title: What could explain the eCTR table
question: Can the settings that the paper leaves open give its six figures, and which of them drive Exp4.P's lead?
analysis: ectr_sensitivity

every_case:
  first_seed: 3000000
  seeds: 10
  horizon: 41000000
cases:
  # The point of `search` that came nearest to all six published figures.
  fit:
    environment: &fitted_news {name: news, fade: 0.5, horizon_share: 0.111}
    measure: &fitted {_target_: bandit_lab.experiments.ectr_sensitivity.measure.kept_visits, newcomer: mean_weight}
    algorithm:
      exp4p: &exp4p {name: exp4p, delta: 0.01, floor: raise}
      exp4: &exp4 {name: exp4, tuning: auer}
      exp4p_greedy: {name: exp4p_greedy, delta: 0.01, epsilon: 0.1, bonus: 0}
      exp4p_no_bonus: {<<: *exp4p, bonus: 0}
  # Each of these changes one thing in the fit.
  no_fade:
    environment: {<<: *fitted_news, fade: 0.0}
    measure: *fitted
    algorithm: &two {exp4p: *exp4p, exp4: *exp4}
  whole_horizon:
    environment: {<<: *fitted_news, horizon_share: 1.0}
    measure: *fitted
    algorithm: *two
  mean_score:
    environment: *fitted_news
    measure: &unfitted {<<: *fitted, newcomer: mean_score}
    algorithm: *two
  few_learn:
    environment: *fitted_news
    measure: {<<: *fitted, learning: 0.1}
    algorithm: *two
  defaults_of_ectr:
    environment: {name: news}
    measure: *unfitted
    algorithm: *two
  search: false

sizes:
  quick:
    every_case: {horizon: 4000000}
  large:
    cases:
      # The fit is chosen here, on development seeds. The factors were chosen with the published table in view.
      search:
        first_seed: 0
        environment: {name: news}
        measure: *unfitted
        algorithm: {exp4p: *exp4p, exp4: *exp4, exp4p_greedy: {name: exp4p_greedy, delta: 0.01}}
        grid:
          environment.fade: [0.0, 0.5]
          environment.horizon_share: [1.0, 0.111]
          measure.newcomer: [mean_score, mean_weight]
          algorithm.exp4p_greedy.bonus: [1, 0]
          algorithm.exp4p_greedy.epsilon: [0.1, 0.3]
