"""`python -m benchmarks [name ...]` prints the tables of docs/performance.md."""

import importlib
import sys

RACES = ("linucb", "ucb1", "exp4p", "replay")
MEASURES = ("many_seeds", "own_learners", "bakeoff", "runner", "readers", "estimators", "forecasts", "bounds")
# These take longer than all the others together, so they run only by name.
ON_REQUEST = ("exact_deep_tails", "long_deep_tails")


def main() -> None:
    names = sys.argv[1:] or [*RACES, *MEASURES]
    if unknown := set(names) - {*RACES, *MEASURES, *ON_REQUEST}:
        sys.exit(f"No benchmark {', '.join(unknown)}. Choose from: {', '.join(RACES + MEASURES + ON_REQUEST)}.")
    races = importlib.import_module("benchmarks.races")
    tables = [[row for name in names if name in RACES for row in getattr(races, name)()]]
    tables += [importlib.import_module(f"benchmarks.{name}").measure() for name in names if name not in RACES]

    # Imported here, so that no child process, which imports this module too, pays their memory.
    import pandas as pd

    from bandit_lab import to_markdown

    print("\n".join(to_markdown(pd.DataFrame(rows)) for rows in tables if rows))


if __name__ == "__main__":
    main()
