import numpy as np
import pandas as pd
import pytest
from matplotlib.figure import Figure


@pytest.fixture
def users_files(in_tmp):
    """The two files that the docs speak of."""
    rng = np.random.default_rng(0)
    people = pd.DataFrame({"age": rng.integers(18, 80, 600), "city": rng.choice(["Oslo", "Lima", "Pune"], 600)})
    arm = rng.choice(["a", "b", "c"], 600, p=[0.5, 0.25, 0.25])
    clicks = people.assign(
        arm=arm, click=(rng.random(600) < 0.2 + 0.3 * (arm == "b")).astype(int), p=np.where(arm == "a", 0.5, 0.25)
    )
    clicks.to_csv("clicks.csv", index=False)
    people.assign(**{"class": np.where(people["age"] < 40, "young", "old")}).to_csv("my.csv", index=False)
    return in_tmp


@pytest.fixture
def rough_figures(monkeypatch):
    """Each figure is still drawn, but once and small. Laying it out and drawing its PDF take most of a small run."""
    save = Figure.savefig

    def roughly(figure, file, **options):
        figure.set_layout_engine("none")
        if options.get("format") != "pdf":
            save(figure, file, **options | {"dpi": 20})

    monkeypatch.setattr(Figure, "savefig", roughly)
