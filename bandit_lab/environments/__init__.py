"""Simulated worlds and labelled data. Each gives its rounds in blocks."""
