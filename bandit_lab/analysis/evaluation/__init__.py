"""The report of `experiment=evaluate`, from a stored result. Read `page.py` first. No evaluation imports this."""
