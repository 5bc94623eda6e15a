# A labelled table as a bandit: a bundled UCI set, or your own with path and label.
_target_: bandit_lab.environments.classification.Classification
dataset: pendigits
path: null
label: null
features: null
ignore: []
categorical: []
encoding: utf-8
decimal_comma: null
skip_bad_rows: false
header: null
separator: null
sheet: null
join: null
held_out: 0.0
