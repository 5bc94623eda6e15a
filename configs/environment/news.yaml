# A simulated, uniformly logged news front page, for replay
_target_: bandit_lab.environments.news.News
visits: 41000000
articles: 253
live: 21
click_rate: 0.04
affinity: 1.0
fade: 0.0
horizon_share: 1.0
