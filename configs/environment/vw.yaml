# A log in Vowpal Wabbit's text or in DSJSON, whose labels are costs. Needs path.
_target_: bandit_lab.logs.vw.VwLog
path: null
adf: null
n_actions: null
reward_range: null
hashed_features: null
skip_bad_rows: false
eval: null
