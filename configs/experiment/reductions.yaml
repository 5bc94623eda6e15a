# @package _global_
# Which reduction to supervised learning makes the best policy from a log?
title: Reductions to supervised learning
question: Which reduction learns the best policy from a log, and does each keep to its regret bound?
analysis: reductions

every_case: {first_seed: 1000000}
cases:
  datasets:
    seeds: 3
    measure: {_target_: bandit_lab.experiments.reductions.measure.on_dataset}
    grid:
      measure.dataset: [ecoli, glass, letter, optdigits, pendigits, satimage, vehicle, yeast]
      measure.base: [linear, tree]
  bounds:
    seeds: 5
    measure: {_target_: bandit_lab.experiments.reductions.measure.bounds, problems: 50}
    grid:
      measure.actions: [2, 3, 5, 8]
  online:
    seeds: 1
    measure: {_target_: bandit_lab.experiments.reductions.measure.online}
    grid:
      measure.dataset: [optdigits, pendigits, satimage, vehicle]
  examples:
    seeds: 1
    measure: {_target_: bandit_lab.experiments.reductions.measure.examples}

sizes:
  quick:
    cases:
      datasets: {seeds: 2, grid: {measure.dataset: [glass, vehicle]}}
      online: {grid: {measure.dataset: [vehicle]}}
      bounds: {seeds: 1, measure: {problems: 5}}
  large:
    cases:
      datasets: {seeds: 30}
      bounds: {seeds: 100}
