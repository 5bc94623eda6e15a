"""Supervised learning with scikit-learn, which the oracles and the off-policy methods reduce to."""
