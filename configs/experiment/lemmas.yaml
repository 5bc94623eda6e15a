# @package _global_
# Each step of Exp4.P's proof, checked on runs against iid, oblivious and adaptive worlds
title: The steps of the proof
question: Do Exp4.P's two lemmas, and the martingale inequality under them, hold on real runs, and by how much?
analysis: lemmas

every_case:
  first_seed: 3000000
  seeds: 150
  horizon: 20000
  algorithm:
    exp4p_uniform: {name: exp4p, uniform_expert: true}
cases:
  experts:
    environment: {name: experts, n_actions: 3, n_policies: 20, gap: 0.8}
    measure: &terms {_target_: bandit_lab.experiments.lemmas.measure.proof_terms}
  switching:
    environment: {name: switching}
    measure: *terms
  adaptive:
    environment: {name: adaptive}
    measure: *terms
  # Two controls: estimates with no allowance for their error, and a learner that never leaves uniform play.
  no_bonus:
    environment: &experts {name: experts, n_actions: 3, n_policies: 20, gap: 0.8}
    algorithm: {exp4p_uniform: {name: exp4p, uniform_expert: true, bonus: 0}}
    measure: *terms
    seeds: 20
  no_learning:
    environment: *experts
    algorithm: {exp4p_uniform: {name: exp4p, uniform_expert: true, p_min: 0.3333}}
    measure: *terms
    seeds: 20
  adversary:
    environment: {name: adaptive}
    algorithm: {eftl: eftl}
    seeds: 11
  martingale:
    seeds: 10
    measure: {_target_: bandit_lab.experiments.lemmas.measure.martingale, runs: 5000, steps: 1000}

sizes:
  quick:
    every_case: {seeds: 80}
    cases: {martingale: {seeds: 1}, adversary: false}
  large:
    every_case: {seeds: 5000, horizon: 100000}
    cases: {martingale: {seeds: 200}, adversary: {seeds: 1000}}
