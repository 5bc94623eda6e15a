# @package _global_
# Which reduction to supervised learning makes the best policy from a log?
title: Reductions to supervised learning
question: Which reduction learns the best policy from a log, and does each keep to its regret bound?
analysis: reductions

every_case: {first_seed: 3000000, seeds: 10}
cases:
  datasets:
    measure: {_target_: bandit_lab.experiments.reductions.measure.on_dataset}
    grid: &every_set
      measure.dataset: [ecoli, glass, letter, optdigits, pendigits, satimage, vehicle, yeast]
      measure.base: [linear, tree]
  slides_rewards:
    measure: {_target_: bandit_lab.experiments.reductions.measure.with_the_slides_rewards}
    grid: *every_set
  bounds:
    measure: {_target_: bandit_lab.experiments.reductions.measure.bounds, problems: 25}
    grid:
      measure.actions: [2, 3, 5, 8]
  online:
    measure: {_target_: bandit_lab.experiments.reductions.measure.online}
    grid:
      measure.dataset: [optdigits, pendigits, satimage, vehicle]
  examples:
    measure: {_target_: bandit_lab.experiments.reductions.measure.examples}

sizes:
  quick:
    cases:
      datasets: {seeds: 2, grid: {measure.dataset: [glass, vehicle]}}
      slides_rewards: {seeds: 2, grid: {measure.dataset: [glass, vehicle]}}
      online: {grid: {measure.dataset: [vehicle]}}
      bounds: {seeds: 1, measure: {problems: 5}}
  large:
    cases:
      datasets: {seeds: 30}
      bounds: {seeds: 100}
