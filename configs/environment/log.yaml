# Your own log, one row per decision: CSV, Parquet, JSON, a workbook, a folder and more. Needs path, action, reward and propensity.
_target_: bandit_lab.logs.table.TableLog
path: null
action: null
reward: null
propensity: null
features: null
pool: null
time: null
weight: null
reward_range: [0.0, 1.0]
actions: null
action_features: null
keep: []
ignore: []
categorical: []
standardise: true
time_format: null
encoding: utf-8
decimal_comma: null
skip_bad_rows: false
header: null
separator: null
sheet: null
join: null
missing_reward: null
