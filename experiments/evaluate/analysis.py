"""Which policy should I deploy? The report is part of the package."""

from bandit_lab.analysis.evaluation.page import write_report as analyse

__all__ = ["analyse"]
