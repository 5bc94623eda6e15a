"""The ways in which a learner meets data. Each is a kind of trial, and `trial.py` has the interface that they share.

Read `online/loop.py` first. The other kinds are in `replay/`, `forecast/`, `deep_tails/` and `measurement.py`, and
`kinds.py` finds the one that a config asks for. `factory.py` builds the learner for them all.
"""
