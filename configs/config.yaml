defaults:
  - _self_
  - environment: null
  - algorithm: null
  - experiment: null
  - override hydra/job_logging: none
  - override hydra/hydra_logging: none

# Left null, each of these takes the study's value, or else the default given in docs/configuration.md.
seeds: null
first_seed: null
tune_seeds: null
horizon: null
checkpoints: null
delay: null
class_regret: null
comparator: null
record: null
replay:
  method: null
  learning: null
  deployment: null
grid: {}

baseline: null
legend: {}
figure:
  scale: null
  width: null

size: default
export_logs: 0

out: null
n_jobs: -1
backend: local
scheduler: null
fresh: false
manifest: null
trust: false
verify: false

title: null
question: null
analysis: null

hydra:
  output_subdir: null
  run:
    dir: .
  sweep:
    dir: runs
    subdir: .
  job:
    name: bandit-lab
    chdir: false
