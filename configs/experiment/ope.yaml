# @package _global_
# How good are DM, IPS and DR, and do their intervals cover?
title: Evaluating a fixed policy from a log
question: How far are the off-policy estimators from the truth, and do their intervals hold it as often as they say?
analysis: ope

every_case: {first_seed: 3000000}
cases:
  datasets:
    seeds: 10
    measure: {_target_: bandit_lab.experiments.ope.measure.on_dataset, logs: 50}
    grid:
      measure.dataset: [ecoli, glass, letter, optdigits, pendigits, satimage, vehicle, yeast]
  deviation:
    seeds: 20
    measure: {_target_: bandit_lab.experiments.ope.measure.deviation, logs: 15}
    grid:
      measure.rows: [500, 2000, 8000]
      measure.propensity: [0.02, 0.1, 0.5]
  robustness:
    seeds: 20
    measure: {_target_: bandit_lab.experiments.ope.measure.double_robustness, rows: 1000, logs: 40}
    grid:
      measure.noise: [1.0, 0.1]
  coverage:
    seeds: 20
    measure: {_target_: bandit_lab.experiments.ope.measure.coverage, rows: 1000, logs: 50}
    grid:
      measure.world: [easy, near_logger, rare_clicks, heavy_weights, hidden_reward, no_overlap]

sizes:
  quick:
    cases:
      datasets: {seeds: 2, measure: {logs: 20}, grid: {measure.dataset: [glass, vehicle]}}
      deviation: {seeds: 2, measure: {logs: 3}}
      robustness: {seeds: 2, measure: {logs: 5}}
      coverage: {seeds: 2, measure: {logs: 5}}
  large:
    cases:
      datasets: {measure: {logs: 500}}
      deviation: {seeds: 200}
      robustness: {seeds: 200}
      coverage: {seeds: 200}
