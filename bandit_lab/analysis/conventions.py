"""What the studies that ship agree on: how they cite, how near an exponent must be, and how a title counts seeds."""

import pandas as pd

EXP4P_PAPER = "Beygelzimer, Langford, Li, Reyzin and Schapire 2011"
TUTORIAL = "Beygelzimer and Langford 2010, Learning through Exploration"
THIS_STUDY = "This study"

EXPONENT_TOLERANCE = 1 / 12
"""An exponent matches a prediction within this much, which is half the distance between the rates ½ and ⅔."""


def seeds_title(measurements: pd.DataFrame, what: str = "Simulated logs") -> str:
    count = measurements["seed"].nunique()
    return f"{what}, {count:,} seed{'s' * (count > 1)}"
