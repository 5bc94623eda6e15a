# @package _global_
# VE over infinite classes against its bound, and labellings counted against Sauer's lemma
title: Infinitely many policies
question: Can Exp4.P compete with an infinite class of finite VC dimension, at the price that the paper states?
analysis: vc

every_case: {first_seed: 3000000}
cases:
  thresholds:
    environment: {name: thresholds, gap: 0.9}
    algorithm: {ve: ve}
    measure: &against_class {_target_: bandit_lab.experiments.vc.measure.against_class}
    seeds: 80
    grid:
      horizon: [5000, 20000, 80000]
  intervals:
    environment: {name: thresholds, family: intervals, gap: 0.9}
    algorithm:
      ve: {name: ve, family: intervals}
    measure: *against_class
    seeds: 10
    grid:
      horizon: [500, 2000, 8000]
  tau:
    environment: {name: thresholds, gap: 0.9}
    algorithm: {ve: ve}
    measure: *against_class
    horizon: 20000
    seeds: 20
    grid:
      algorithm.ve.tau: [3, 10, 30, 100, 300, 2000]
  sauer:
    seeds: 10
    measure: {_target_: bandit_lab.experiments.vc.measure.labellings, sizes: [2, 4, 8, 16, 32, 64]}
    grid:
      measure.family: [thresholds, intervals]

sizes:
  quick:
    cases: {thresholds: {seeds: 10}, intervals: false, tau: {seeds: 3}}
  large:
    cases:
      thresholds: {seeds: 500, grid: {horizon: [5000, 20000, 80000, 320000]}}
      intervals: {seeds: 80, grid: {horizon: [2000, 8000, 32000]}}
      tau: {seeds: 300}
