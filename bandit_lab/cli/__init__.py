"""The `bandit-lab` command. This is the only package that imports Hydra."""

from bandit_lab.cli.command import main

__all__ = ["main"]
