# @package _global_
# The tail of regret down to one run in a hundred million, for any learner
title: The far tails of regret
question: How bad is the one run in a hundred million, and how does it go wrong?
analysis: deep_tails

# `bandit-lab experiment=deep_tails --help` explains these. Left null, each is the case's own.
deep_tails:
  down_to: null
  measure: null
  plain_trials: null
  chains: null
  samples: null
  redraws: null

# A seed is an independent run of the whole search.
every_case:
  first_seed: 3000000
  seeds: 10
  checkpoints: 50
  horizon: 10000

cases:
  switching:
    environment: &switching {name: switching, gap: 0.1}
    algorithm: {exp4: exp4, exp4p: exp4p}
    deep_tails: {chains: 64, redraws: 3}
  # These need a stronger search than the default size has time for.
  delta_2: false
  delta_4: false
  delta_6: false
  delta_8: false
  gaussian: false

# This takes the place of the study's own questions once you name an environment or an algorithm.
your_own:
  analysis: null
  every_case:
    seeds: 10
    checkpoints: 50
    environment: {name: switching, gap: 0.1}
    algorithm: [exp4, exp4p]
  cases:
    main: {deep_tails: {}}

sizes:
  quick:
    deep_tails: {down_to: 1.0e-4, plain_trials: 2000, chains: 32, redraws: 4}
  large:
    every_case: {seeds: 16}
    cases:
      switching:
        algorithm: {exp4_ix: exp4_ix, exp4p_no_bonus: {name: exp4p, bonus: 0}}
        deep_tails: {chains: 96, redraws: 4, plain_trials: 5000}
      # The theorem's own learner: it has the uniform expert, and is tuned to the δ at which it is judged.
      delta_2:
        environment: *switching
        algorithm: {exp4p_uniform: {name: exp4p, uniform_expert: true, delta: 1.0e-2}}
        deep_tails: {down_to: 1.0e-2}
      delta_4:
        environment: *switching
        algorithm: {exp4p_uniform: {name: exp4p, uniform_expert: true, delta: 1.0e-4}}
        deep_tails: {down_to: 1.0e-4}
      delta_6:
        environment: *switching
        algorithm: {exp4p_uniform: {name: exp4p, uniform_expert: true, delta: 1.0e-6}}
        deep_tails: {down_to: 1.0e-6}
      delta_8:
        environment: *switching
        algorithm: {exp4p_uniform: {name: exp4p, uniform_expert: true, delta: 1.0e-8}}
      # UCB1's bonus suits an sd of 1, so here it explores four times as much as kl-UCB.
      gaussian:
        environment: {name: gaussian, means: [0.35, 0.0], sd: 0.5}
        algorithm: [thompson, kl_ucb, ucb1]
        horizon: 1000
        # A bad run here comes of one or two unlucky rewards, which only many plain trials find.
        deep_tails: {down_to: 1.0e-5, measure: pseudo_regret, plain_trials: 60000, chains: 192, redraws: 2}
