# @package _global_
# Every applicable learner on the eight UCI sets, tuned on other shuffles, with significant wins and losses
title: A bake-off on real data
question: Which learners win on real classification data, once each has been tuned?
analysis: bakeoff

cases:
  uci:
    seeds: 3
    horizon: 3000
    # A list holds the values that a parameter is tuned over. Null is the learner's own default.
    algorithm:
      uniform: uniform
      ucb1: {name: ucb1, alpha: [0.1, 0.5, null]}
      exp3p: {name: exp3p, delta: [0.01, 0.05, 0.5]}
      epsilon_greedy_arms: {name: epsilon_greedy_arms, epsilon: [0.02, 0.1, 0.3]}
      ftl: ftl
      eftl: {name: eftl, tau: [50, 250, null]}
      epsilon_greedy: {name: epsilon_greedy, epsilon: [0.02, 0.1, null]}
      epoch_greedy: {name: epoch_greedy, exploitation: [1.0, 3.0, 10.0]}
      exp4: {name: exp4, p_min: [0.003, 0.03, null]}
      exp4p: {name: exp4p, p_min: [0.003, 0.03, null]}
      exp4p_greedy: {name: exp4p_greedy, epsilon: [0.02, 0.1, 0.3]}
      exp4_ix: {name: exp4_ix, eta: [0.1, 0.5, null]}
      iltcb: {name: iltcb, psi: [0.01, 1.0, 100.0]}
      linear_greedy: {name: linucb, alpha: 0.0, regularization: [1.0, 10.0, 100.0]}
      linear_epsilon_greedy: {name: linucb, alpha: 0.0, epsilon: [0.02, 0.1, 0.3]}
      linucb: {name: linucb, alpha: [0.1, 0.3, 1.0]}
      linucb_hybrid: {name: linucb_hybrid, alpha: [0.1, 0.3, 1.0]}
      suplinucb: {name: suplinucb, alpha: [0.03, 0.3, null]}
      lints: {name: lints, alpha: [0.03, 0.1, 0.5]}
      squarecb: {name: squarecb, gamma: [3.0, 10.0, 100.0]}
    measure:
      _target_: bandit_lab.experiments.bakeoff.measure.tuned_losses
      datasets: [ecoli, glass, letter, optdigits, pendigits, satimage, vehicle, yeast]

sizes:
  quick:
    cases: {uci: {seeds: 2, measure: {datasets: [glass, vehicle]}}}
  large:
    cases:
      uci:
        seeds: 20
        horizon: 20000
        algorithm:
          uniform_over_actions: uniform_over_actions
          uniform_over_hypotheses: uniform_over_hypotheses
          zooming: {name: zooming, alpha: 1.0, lipschitz: [0.03, 0.1, 0.3]}
