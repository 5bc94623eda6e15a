"""Forecasts: what a learner would earn at a site's own traffic, judged from the site's log.

Read `loop.py` first: it plays one period on a log. `cross_fitting.py` repeats that so that no row both teaches and
scores the same learner, `trial.py` stores the result, and `intervals.py` reads it. `requirements.py` refuses the logs
that cannot answer, `ab_test.py` has the rival that every forecast includes, and `traffic.py` varies the traffic.

A learner's *gain* is its mean reward less that of uniform play. A *batch* is the visits between two updates.
"""
