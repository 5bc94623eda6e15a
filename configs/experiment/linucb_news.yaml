# @package _global_
# The LinUCB paper's comparison at several data fractions, on simulated news
defaults:
  - override /environment: news
  - override /algorithm: [presets/linucb_news]

title: LinUCB on the news
question: Do features and confidence bounds pay as they did in the LinUCB paper, and how does that depend on the data?
analysis: linucb_news

every_case:
  first_seed: 1000000
  seeds: 3
  # The paper's test had 36M visits.
  horizon: 250000
  replay: {deployment: 0.4}
  grid:
    replay.learning: [1.0, 0.3, 0.1]

sizes:
  quick:
    every_case: {seeds: 2, horizon: 100000}
  large:
    every_case:
      horizon: 36000000
      grid:
        replay.learning: [1.0, 0.3, 0.2, 0.1, 0.05, 0.01]
