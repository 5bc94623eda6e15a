"""The loops, the comparators, and the kinds of trial that are made of them."""
