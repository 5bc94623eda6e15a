# @package _global_
# The LinUCB paper's comparison at several data fractions, on simulated news
defaults:
  - override /environment: news

title: LinUCB on the news
question: Do features and confidence bounds pay as they did in the LinUCB paper, and how does that depend on the data?
analysis: linucb_news

# The paper's test had 36M visits.
every_case: {first_seed: 3000000, seeds: 10, horizon: 36000000}
# These play only the visits that replay would keep, and score each by its known click rate.
cases:
  # The hybrid learners would take three times as long here as all the rest.
  all_data:
    measure: &kept_visits {_target_: bandit_lab.experiments.ectr_sensitivity.measure.kept_visits, learning: 1.0}
    # α = 0.2 is a click's standard deviation. Nothing is tuned.
    algorithm: &six
      epsilon_greedy_arms: {name: epsilon_greedy_arms, epsilon: 0.1}
      ucb1: {name: ucb1, alpha: 0.2}
      epsilon_greedy_segmented: {name: epsilon_greedy_arms, epsilon: 0.1, segmented: true}
      ucb_segmented: {name: ucb1, alpha: 0.2, segmented: true}
      epsilon_greedy_disjoint: {name: linucb, alpha: 0.0, epsilon: 0.1}
      linucb: {name: linucb, alpha: 0.2}
    grid:
      measure.learning: [1.0]
  little_data:
    measure: *kept_visits
    algorithm: &eight
      <<: *six
      epsilon_greedy_hybrid: {name: linucb_hybrid, alpha: 0.0, epsilon: 0.1}
      linucb_hybrid: {name: linucb_hybrid, alpha: 0.2}
    grid:
      measure.learning: [0.1, 0.01]
  replayed: false

sizes:
  quick:
    every_case: {seeds: 2, horizon: 100000}
  # Replay itself, which also runs on a real log.
  large:
    cases:
      little_data: false
      all_data: false
      replayed:
        algorithm: *eight
        replay: {deployment: 0.4}
        grid:
          replay.learning: [1.0, 0.3, 0.2, 0.1, 0.05, 0.01]
