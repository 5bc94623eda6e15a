# @package _global_
# Every study, and the ledger of their claims
studies:
  - bad_ideas
  - tails
  - deep_tails
  - ectr
  - ectr_sensitivity
  - upworthy
  - regret
  - replay_validity
  - linucb_news
  - open_bandit
  - ope
  - reductions
  - missing_propensities
  - decisions
  - forecast_validity
  - rates
  - lemmas
  - vc
  - structure
  - open_problems
  - classics
  - bakeoff
  - stress

# scikit-learn rounds to suit the processor, so `verify` allows these studies' numbers to differ a little.
fitted_studies: [open_bandit, ope, reductions, missing_propensities, decisions, bakeoff, forecast_validity]

# These start first, so that no core is left waiting for one of them at the end.
slow_studies: [bakeoff, decisions, upworthy, forecast_validity, ectr, deep_tails, ectr_sensitivity, rates, reductions,
               structure, stress, linucb_news, regret, vc, classics]
