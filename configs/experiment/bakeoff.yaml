# @package _global_
# Learners across labelled data sets, yours or the eight bundled ones, with wins, ranks and tables for a paper
defaults:
  - override /environment: classification

title: A bake-off on real data
question: Which learners win on real classification data, once each has been tuned on other sets?
analysis: bakeoff
checkpoints: 20

# `bandit-lab experiment=bakeoff --help` explains these.
bakeoff:
  datasets: [ecoli, glass, letter, optdigits, pendigits, satimage, vehicle, yeast]
  tune_on: null

every_case: {first_seed: 3000000}
cases:
  main:
    seeds: 10
    tune_seeds: 1
    algorithm:
      uniform: uniform
      ucb1: {name: ucb1}
      kl_ucb: kl_ucb
      thompson: thompson
      tsallis_inf: tsallis_inf
      exp3: {name: exp3}
      exp3p: {name: exp3p}
      epsilon_greedy_arms: {name: epsilon_greedy_arms}
      ftl: ftl
      eftl: {name: eftl}
      epsilon_greedy: {name: epsilon_greedy}
      epoch_greedy: {name: epoch_greedy}
      exp4: {name: exp4}
      exp4p: {name: exp4p}
      exp4p_greedy: {name: exp4p_greedy}
      exp4_ix: {name: exp4_ix}
      iltcb: {name: iltcb}
      linear_greedy: {name: linucb, alpha: 0.0}
      # ε stays at the bake-off paper's choice, since tuning would take it to 0 and leave a second greedy learner.
      linear_epsilon_greedy: {name: linucb, alpha: 0.0, epsilon: 0.02}
      linucb: {name: linucb}
      linucb_hybrid: {name: linucb_hybrid}
      suplinucb: {name: suplinucb}
      lints: {name: lints}
      squarecb: {name: squarecb}
      fastcb: {name: fastcb}
      bagging: {name: bagging}
      falcon: {name: falcon}
      regcb: {name: regcb}
      cover: {name: cover}
      oful: {name: oful}
      glm_ucb: {name: glm_ucb}
      neural_linear: neural_linear
      falcon_trees:
        name: falcon
        oracle: {_target_: sklearn.ensemble.ExtraTreesRegressor, n_estimators: 8, min_samples_leaf: 2}
      # The five learners of Bietti et al., at that paper's settings. As there, only the learning rate is tuned.
      online_regcb: {name: regcb, oracle: online_linear}
      online_greedy: {name: oracle_greedy, oracle: online_linear}
      online_cover: {name: cover, oracle: online_linear}
      online_bagging: {name: bagging, oracle: online_linear, greedy_first: true}
      online_epsilon_greedy: {name: oracle_greedy, oracle: online_linear, epsilon: 0.02, weighted: true}
    # A grid belongs to its label, so it stays when you choose other algorithms. Null is the learner's own default.
    grid:
      algorithm.ucb1.alpha: [0.01, 0.1, 0.3, 1.0, 3.0, null]
      algorithm.exp3.gamma: [0.03, 0.1, 0.3, 0.6, null]
      algorithm.exp3p.delta: [0.001, 0.05, 0.5, 0.999]
      algorithm.epsilon_greedy_arms.epsilon: [0.0, 0.02, 0.1, 0.3, 1.0]
      algorithm.eftl.tau: [0, 15, 50, 250, 1000, 3000, null]
      algorithm.epsilon_greedy.epsilon: [0.0, 0.02, 0.1, 0.3, 1.0, null]
      algorithm.epoch_greedy.exploitation: [0.3, 1.0, 3.0, 10.0, 30.0, 100.0]
      # A floor cannot pass 1/K, which is 0.0385 on letter.
      algorithm.exp4.p_min: [0.003, 0.01, 0.02, 0.03, 0.038, null]
      algorithm.exp4p.p_min: [0.003, 0.01, 0.02, 0.03, 0.038, null]
      algorithm.exp4p_greedy.epsilon: [0.02, 0.1, 0.3, 0.6, 1.0]
      algorithm.exp4_ix.eta: [0.003, 0.03, 0.1, 0.5, 3.0, 30.0, null]
      algorithm.iltcb.psi: [0.0001, 0.001, 0.01, 1.0, 100.0]
      algorithm.linear_greedy.initial_reward: &starts [-0.25, 0.0, 0.25, 0.5, 1.0, 4.0]
      algorithm.linear_epsilon_greedy.initial_reward: *starts
      algorithm.linucb.alpha: [0.003, 0.03, 0.1, 0.3, 1.0]
      algorithm.linucb.initial_reward: *starts
      algorithm.linucb_hybrid.alpha: [0.003, 0.03, 0.1, 0.3, 1.0]
      algorithm.linucb_hybrid.initial_reward: *starts
      algorithm.suplinucb.alpha: [0.0003, 0.003, 0.01, 0.03, 0.3, null]
      algorithm.lints.alpha: [0.0003, 0.003, 0.03, 0.1, 0.5]
      algorithm.lints.initial_reward: *starts
      algorithm.squarecb.gamma: [1.0, 10.0, 100.0, 1000.0, 10000.0]
      algorithm.squarecb.initial_reward: *starts
      algorithm.fastcb.gamma: [1.0, 10.0, 100.0, 1000.0, 10000.0]
      algorithm.bagging.initial_reward: *starts
      algorithm.falcon.gamma: [0.3, 1.0, 3.0, 10.0, 30.0]
      algorithm.falcon_trees.gamma: [1.0, 3.0, 10.0]
      algorithm.regcb.mellowness: [0.0001, 0.001, 0.003, 0.01, 0.03, 0.1]
      algorithm.cover.psi: [0.0, 0.01, 0.1, 1.0]
      algorithm.cover.initial_reward: [0.0, 0.25, 0.5, 1.0]
      algorithm.oful.alpha: [0.003, 0.01, 0.03, 0.1, 1.0]
      algorithm.glm_ucb.alpha: [0.01, 0.03, 0.1, 0.3, 1.0]
      algorithm.online_regcb.oracle.learning_rate: &rates [0.1, 0.3, 1.0, 3.0, 10.0]
      algorithm.online_greedy.oracle.learning_rate: *rates
      algorithm.online_cover.oracle.learning_rate: *rates
      algorithm.online_bagging.oracle.learning_rate: *rates
      algorithm.online_epsilon_greedy.oracle.learning_rate: *rates

sizes:
  quick:
    bakeoff: {datasets: [glass, vehicle], tune_on: [ecoli]}
    cases: {main: {seeds: 2}}
  large:
    cases:
      main:
        seeds: 20
        tune_seeds: 5
        algorithm:
          uniform_over_actions: uniform_over_actions
          uniform_over_hypotheses: uniform_over_hypotheses
          zooming: {name: zooming, alpha: 1.0}
        grid:
          algorithm.zooming.lipschitz: [0.01, 0.03, 0.1, 0.3, 1.0]
