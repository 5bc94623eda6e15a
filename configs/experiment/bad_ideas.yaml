# @package _global_
# Four tempting algorithms, each in the world that defeats it, beside Exp4.P
title: Ideas that fail
question: Do the tempting algorithms fail as badly as is claimed, and when does Exp4.P's √T overtake exploring first?
analysis: bad_ideas

every_case: {first_seed: 3000000, seeds: 1000}
cases:
  defector:
    environment: {name: defector, n_policies: 100}
    algorithm: {uniform_over_actions: {}, exp4p: {}}
    horizon: 5000
    seeds: 100
  needle:
    environment: {name: needle}
    algorithm: {uniform_over_hypotheses: {}, exp4p: {}}
    horizon: 500
  ftl_trap:
    environment: {name: ftl_trap}
    algorithm: {ftl: {}, exp4p: {}}
    horizon: 10000
  # A learner's rate is that of its worst world. The gap is scale · √(K/T) up to ½, and ½ is the worst for
  # Exp4.P. size=large also tries smaller gaps, at which explore-then-FTL's rare mistakes need many seeds.
  crossover:
    environment: {name: lower_bound, n_actions: 2}
    algorithm: {eftl: {}, exp4p: {}}
    seeds: 16
    checkpoints: 1
    grid:
      horizon: [16000, 64000, 256000, 1024000, 4096000, 16384000]
      environment.scale: [10000]

sizes:
  quick:
    every_case: {seeds: 300}
    cases: {crossover: {seeds: 16}}
  large:
    every_case: {seeds: 10000}
    cases:
      defector: {seeds: 2000}
      crossover: {seeds: 256, grid: {environment.scale: [1.5, 3, 8, 30, 10000]}}
