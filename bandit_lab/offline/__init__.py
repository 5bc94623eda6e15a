"""Off-policy evaluation: which policy should be deployed, judged from a log alone. Read `evaluation.py` first.

A log streams `Events`, which `batch.py` cuts into `LoggedBatch`es, the one form that rows take here. `scoring/` scores
every candidate policy on them, with the formulas of `estimators/` and the learners of `learning/`. `decision/` turns
the sums into a verdict, `result.py` holds it, and `export/` saves the recommended policy. The report is made in
`analysis/evaluation/`. `sampled_log.py` holds a log in memory for the learners of a forecast or an agent.
"""
