"""Compiles the loops and versions code. This is the only package that imports numba."""
